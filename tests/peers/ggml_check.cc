// Compares the codecs of ggml's types with ggml itself, on every back end:
//
//   ggml_check [WEIGHTS.safetensors]    The file's tensors must all be bf16.
//
// Bytes may differ only where docs/quantization.md says so, and each such difference must occur.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "ggml_peer.h"
#include "numcast/quantize.h"
#include "ops/quantize/ggml/hard_values.h"
#include "peers/model_weights.h"
#include "support/backends.h"

#if defined(__AVX2__)
// What ggml's from_float is on x86.
extern "C" void quantize_row_q8_0(const float* values, void* blocks, std::int64_t count);
extern "C" void quantize_row_q8_1(const float* values, void* blocks, std::int64_t count);
#endif

namespace numcast::test {
namespace {

using timing::GgmlPeer;

constexpr std::size_t kValues = 1 << 20;
constexpr std::size_t kReferenceValues = 1 << 14;  // That back end is slow.
constexpr std::size_t kWeightedValues = 1 << 18;   // So are these searches in ggml.
constexpr std::size_t kColumns = 256;

constexpr const char* kOverflow = "ggml decodes to infinity or NaN";
constexpr const char* kHuge = "a value is past 2^30";
constexpr const char* kTiny = "a reciprocal or an exponent leaves its range";
constexpr const char* kTopScales = "ggml skips the scales 256 to 416";
constexpr const char* kLargeQuotient = "a quotient is past 2^22";
constexpr const char* kHugeWeight = "a weight is past 2^60";
constexpr const char* kWeightless = "ggml loses values that have no weight";
constexpr const char* kUnwritten = "ggml leaves the elements of the block before";

std::map<std::string, std::size_t> departures = {
    {kOverflow, 0},      {kHuge, 0},       {kTiny, 0},       {kTopScales, 0},
    {kLargeQuotient, 0}, {kHugeWeight, 0}, {kWeightless, 0}, {kUnwritten, 0}};

float Half(const std::byte* at) {
  ggml_fp16_t code;
  std::memcpy(&code, at, sizeof code);
  return ggml_fp16_to_fp32(code);
}

bool AllFinite(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float v) { return std::isfinite(v); });
}

// Whether each group of an NVFP4 block is ggml's, or has a scale that ggml skips.
bool DiffersInTopScales(const std::byte* ours, const std::byte* theirs) {
  for (std::size_t group = 0; group < 4; ++group) {
    const bool same = ours[group] == theirs[group] &&
                      std::memcmp(ours + 4 + 8 * group, theirs + 4 + 8 * group, 8) == 0;
    const bool skipped = ours[group] >= std::byte{0x78} && ours[group] < theirs[group];
    if (!same && !skipped) return false;
  }
  return true;
}

// Rows of kColumns values, each with weights of its own if there are any.
struct Input {
  const char* name;
  std::vector<float> values;
  bool may_depart;
  std::vector<float> importance = {};
};

float LargestOf(const float* x, std::size_t count) {
  const auto [least, most] = std::minmax_element(x, x + count);
  return std::max(-*least, *most);
}

// Where d and dmin are in a K-quant that has both.
std::optional<std::size_t> PlaceOfUnits(const GgmlType& format) {
  if (format.code == GGML_TYPE_Q2_K) return 80;
  if (format.code == GGML_TYPE_Q4_K || format.code == GGML_TYPE_Q5_K) return 0;
  return std::nullopt;
}

// Why the block from value `first` on differs with importance, or null if that is not the cause.
const char* WeightedDeparture(const GgmlType& format, const Input& input, std::size_t first,
                              const std::byte* theirs, const std::vector<float>& decoded) {
  const float* const x = &input.values[first];
  const float largest = LargestOf(x - first % kColumns, kColumns);
  if (largest > 0x1p30f) return kHuge;
  const float size = format.code == GGML_TYPE_Q6_K ? 1 : 2 * largest;
  if (LargestOf(&input.importance[first], format.block_values) * size > 0x1p56f) return kHugeWeight;
  if (const std::optional<std::size_t> units = PlaceOfUnits(format)) {
    return Half(theirs + *units) == 0 || Half(theirs + *units + 2) == 0 ? kWeightless : nullptr;
  }
  for (std::size_t i = 0; i < format.block_values; i += 16) {
    if (LargestOf(&decoded[i], 16) == 0 && LargestOf(x + i, 16) != 0) return kWeightless;
  }
  return nullptr;
}

// Why that block differs, or null if it should not.
const char* Departure(const GgmlType& format, const Input& input, std::size_t first, bool like_x86,
                      const std::byte* ours, const std::byte* theirs) {
  const float* const x = &input.values[first];
  const auto [least, most] = std::minmax_element(x, x + format.block_values);
  const float largest = std::max(-*least, *most);
  const GgmlPeer peer(format.code);
  std::vector<float> decoded(format.block_values, Half(theirs));
  if (peer.decodes()) peer.Decode(theirs, decoded.data(), decoded.size());

  const auto is = [&](ggml_type type) { return format.code == type; };
  if (is(GGML_TYPE_MXFP4) && largest < 0x1p-125f) return kTiny;
  if (!AllFinite(decoded)) return kOverflow;
  if (is(GGML_TYPE_MXFP4)) return nullptr;
  if (largest > 0x1p30f && !is(GGML_TYPE_Q8_K)) return kHuge;
  if (is(GGML_TYPE_IQ4_NL) && like_x86 && largest < 1e-15f) return kUnwritten;
  if (is(GGML_TYPE_NVFP4)) return DiffersInTopScales(ours, theirs) ? kTopScales : nullptr;
  const std::optional<std::size_t> units = PlaceOfUnits(format);
  if (units && std::memcmp(ours, theirs, 16) == 0 &&
      std::memcmp(ours + *units, theirs + *units, 4) == 0 &&
      largest > 0x1p21f * Half(theirs + *units)) {
    return kLargeQuotient;
  }
  if (!input.importance.empty()) {
    if (const char* why = WeightedDeparture(format, input, first, theirs, decoded)) return why;
  }
  if (units || is(GGML_TYPE_IQ4_NL) || is(GGML_TYPE_IQ4_XS) || is(GGML_TYPE_Q3_K) ||
      is(GGML_TYPE_Q6_K)) {
    return nullptr;
  }
  const bool has_offset = is(GGML_TYPE_Q4_1) || is(GGML_TYPE_Q5_1);
  return (has_offset ? *most - *least : largest) < 0x1p-121f ? kTiny : nullptr;
}

// `like_x86` is null for the encoder that writes files.
std::vector<std::byte> EncodedByGgml(const GgmlType& format, const Input& input,
                                     ggml_from_float_t like_x86) {
  const std::size_t row_bytes = kColumns / format.block_values * format.block_bytes;
  std::vector<std::byte> bytes(input.values.size() / kColumns * row_bytes);
  for (std::size_t first = 0; first < input.values.size(); first += kColumns) {
    const float* const values = &input.values[first];
    std::byte* const out = &bytes[first / kColumns * row_bytes];
    if (like_x86 != nullptr) {
      like_x86(values, out, kColumns);
    } else if (input.importance.empty()) {
      GgmlPeer(format.code).Encode(values, out, kColumns);
    } else {
      ggml_quantize_chunk(static_cast<ggml_type>(format.code), values, out, 0, 1, kColumns,
                          &input.importance[first]);
    }
  }
  return bytes;
}

// Returns the number of faults.
std::size_t Compare(const GgmlType& format, const Input& input,
                    ggml_from_float_t like_x86 = nullptr) {
  const GgmlPeer peer(format.code);
  const std::vector<std::byte> theirs = EncodedByGgml(format, input, like_x86);
  std::vector<std::byte> ours(theirs.size());
  std::vector<Build> builds = BuildsUpTo(Build::Best());
  builds.insert(builds.begin(), kReferenceBuild);

  std::size_t faults = 0, departed = 0;
  for (const Build build : builds) {
    faults += !build.Activate();
    const std::size_t count =
        build.backend == Backend::kReference ? kReferenceValues : input.values.size();
    QuantizeOptions options;
    options.ggml_encoder = like_x86 != nullptr ? GgmlEncoder::kX86 : GgmlEncoder::kFile;
    options.importance = {input.importance.data(), std::min(count, input.importance.size())};
    const QuantizePlan plan =
        *QuantizePlan::Create(*SchemeFromGgmlType(format.code), PrimitiveType::kF32, options);
    const std::size_t blocks = count / format.block_values;
    const MutableArrayView elements(PrimitiveType::kU8, absl::MakeSpan(ours),
                                    blocks * format.block_bytes);
    const MatrixShape stack_of_rows = {count / kColumns, kColumns, 0, 0, 1};
    faults +=
        !plan.Quantize(ArrayView::FromPointer(PrimitiveType::kF32, input.values.data(), count),
                       stack_of_rows, {elements})
             .ok();
    departed = 0;
    for (std::size_t i = 0; i < blocks; ++i) {
      const std::byte* const our_block = &ours[i * format.block_bytes];
      const std::byte* const their_block = &theirs[i * format.block_bytes];
      if (std::memcmp(our_block, their_block, format.block_bytes) == 0) continue;
      const char* const why = Departure(format, input, i * format.block_values, like_x86 != nullptr,
                                        our_block, their_block);
      if (why != nullptr && input.may_depart) {
        ++departures[why];
        ++departed;
      } else if (++faults <= 3) {
        std::printf("%s: block %zu differs on %s\n", format.name.data(), i, build.name().c_str());
      }
    }

    std::vector<float> decoded(count), expected(count);
    plan.DequantizeUnchecked(ours.data(), nullptr, nullptr, 1, count, decoded.data());
    if (peer.decodes()) peer.Decode(ours.data(), expected.data(), count);
    if (!AllFinite(decoded) ||
        (peer.decodes() && std::memcmp(decoded.data(), expected.data(), 4 * count) != 0)) {
      std::printf("%s: wrong values on %s\n", format.name.data(), build.name().c_str());
      ++faults;
    }
  }
  const char* const how = like_x86 != nullptr        ? "x86"
                          : input.importance.empty() ? ""
                                                     : "importance";
  std::printf("%-10s %-7s %-10s %7zu blocks, %5zu departures, %zu faults\n", format.name.data(),
              input.name, how, theirs.size() / format.block_bytes, departed, faults);
  return faults;
}

// Its first values, with weights as in a model or with hard ones.
Input WithImportance(Input input) {
  input.values.resize(input.may_depart ? kWeightedValues : input.values.size() / 4);
  if (input.may_depart) {
    input.importance = HardValues(2).Importance(input.values.size());
    return input;
  }
  std::mt19937 random(2);
  std::lognormal_distribution<float> lognormal(0, 2);
  for (std::size_t i = 0; i < input.values.size(); ++i) {
    input.importance.push_back(random() % 32 == 0 ? 0 : lognormal(random));
  }
  return input;
}

// Null where GgmlEncoder::kX86 changes nothing, or where this machine cannot run ggml's.
ggml_from_float_t X86EncoderOf(ggml_type type) {
#if defined(__AVX2__)
  if (type == GGML_TYPE_Q8_0) return quantize_row_q8_0;
  if (type == GGML_TYPE_Q8_1) return quantize_row_q8_1;
#endif
  return type == GGML_TYPE_IQ4_NL ? ggml_get_type_traits(type)->from_float_ref : nullptr;
}

int Run(const char* path) {
  const std::vector<float> weights =
      path == nullptr ? std::vector<float>() : ReadWeights(path, 1024);
  if (path != nullptr && weights.empty()) {
    std::printf("cannot read weights from %s\n", path);
    return 1;
  }
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> normals(kValues);
  for (float& value : normals) value = normal(random);

  std::size_t faults = 0;
  for (const GgmlType& format : kGgmlTypes) {
    const auto type = static_cast<ggml_type>(format.code);
    faults += format.block_bytes != ggml_type_size(type) ||
              format.block_values != static_cast<std::size_t>(ggml_blck_size(type));
    if (timing::IsGridType(format.code)) continue;  // ggml_grid_check has those.
    const std::size_t blocks = kValues / format.block_values;
    std::vector<Input> inputs = {{"normal", normals, false},
                                 {"hard", HardValues(1).Blocks(blocks, format.block_values), true}};
    if (!weights.empty()) inputs.push_back({"weights", weights, false});
    const auto& weighted = timing::kWeightedGgmlTypes;
    for (const Input& input : inputs) {
      faults += Compare(format, input);
      if (X86EncoderOf(type) != nullptr) faults += Compare(format, input, X86EncoderOf(type));
      if (std::count(std::begin(weighted), std::end(weighted), type) != 0) {
        faults += Compare(format, WithImportance(input));
      }
    }
  }
  for (const auto& [why, count] : departures) {
    std::printf("%7zu times %s\n", count, why.c_str());
    faults += count == 0;
  }
  std::puts(faults == 0 ? "passed" : "FAILED");
  return faults == 0 ? 0 : 1;
}

}  // namespace
}  // namespace numcast::test

int main(int argc, char** argv) { return numcast::test::Run(argc > 1 ? argv[1] : nullptr); }
