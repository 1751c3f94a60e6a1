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
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "ggml_peer.h"
#include "numcast/quantize.h"
#include "ops/quantize/ggml/hard_values.h"
#include "platform/isa.h"

namespace numcast::test {
namespace {

using internal::Isa;
using timing::GgmlPeer;

constexpr std::size_t kValues = 1 << 20;
constexpr std::size_t kScalarValues = 1 << 16;  // That back end is slow.

constexpr const char* kOverflow = "ggml decodes to infinity or NaN";
constexpr const char* kHuge = "a value is past 2^30";
constexpr const char* kTiny = "a reciprocal or an exponent leaves its range";
constexpr const char* kTopScales = "ggml skips the scales 256 to 416";
constexpr const char* kLargeQuotient = "a quotient is past 2^22";

std::map<std::string, std::size_t> departures = {
    {kOverflow, 0}, {kHuge, 0}, {kTiny, 0}, {kTopScales, 0}, {kLargeQuotient, 0}};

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

// Why one block differs, or null if it should not.
const char* Departure(const GgmlType& format, const float* x, const std::byte* ours,
                      const std::byte* theirs) {
  const auto [least, most] = std::minmax_element(x, x + format.block_values);
  const float largest = std::max(-*least, *most);
  const GgmlPeer peer(format.code);
  std::vector<float> decoded(format.block_values, Half(theirs));
  if (peer.decodes()) peer.Decode(theirs, decoded.data(), decoded.size());

  const auto is = [&](ggml_type type) { return format.code == type; };
  if (is(GGML_TYPE_MXFP4) && largest < 0x1p-125f) return kTiny;
  if (!AllFinite(decoded)) return kOverflow;
  if (is(GGML_TYPE_MXFP4) || is(GGML_TYPE_IQ4_NL) || is(GGML_TYPE_Q6_K)) {
    return largest > 0x1p30f && !is(GGML_TYPE_MXFP4) ? kHuge : nullptr;
  }
  if (largest > 0x1p30f && !is(GGML_TYPE_Q8_K)) return kHuge;
  if (is(GGML_TYPE_NVFP4)) return DiffersInTopScales(ours, theirs) ? kTopScales : nullptr;
  if (is(GGML_TYPE_Q4_K) || is(GGML_TYPE_Q5_K)) {
    const bool same_scales = std::memcmp(ours, theirs, 16) == 0;
    return same_scales && largest > 0x1p21f * Half(theirs) ? kLargeQuotient : nullptr;
  }
  const bool has_offset = is(GGML_TYPE_Q4_1) || is(GGML_TYPE_Q5_1);
  return (has_offset ? *most - *least : largest) < 0x1p-121f ? kTiny : nullptr;
}

// Returns the number of faults.
std::size_t Compare(const GgmlType& format, const char* source, const std::vector<float>& values,
                    bool may_depart) {
  const GgmlPeer peer(format.code);
  const std::size_t all_blocks = values.size() / format.block_values;
  std::vector<std::byte> theirs(all_blocks * format.block_bytes), ours(theirs.size());
  peer.Encode(values.data(), theirs.data(), values.size());

  std::size_t faults = 0, departed = 0;
  for (const Isa isa : {Isa::kScalar, Isa::kPortable, Isa::kAvx2, Isa::kAvx512}) {
    internal::active_isa_if_known = isa;
    const QuantizePlan plan =
        *QuantizePlan::Create(*SchemeFromGgmlType(format.code), PrimitiveType::kF32);
    const std::size_t count = isa == Isa::kScalar ? kScalarValues : values.size();
    const std::size_t blocks = count / format.block_values;
    plan.QuantizeUnchecked(values.data(), 1, count, ours.data());
    departed = 0;
    for (std::size_t i = 0; i < blocks; ++i) {
      const std::byte* const our_block = &ours[i * format.block_bytes];
      const std::byte* const their_block = &theirs[i * format.block_bytes];
      if (std::memcmp(our_block, their_block, format.block_bytes) == 0) continue;
      const char* const why =
          Departure(format, &values[i * format.block_values], our_block, their_block);
      if (why != nullptr && may_depart) {
        ++departures[why];
        ++departed;
      } else if (++faults <= 3) {
        std::printf("%s: block %zu differs on %s\n", format.name.data(), i,
                    internal::BackendName(isa));
      }
    }

    std::vector<float> decoded(count), expected(count);
    plan.DequantizeUnchecked(ours.data(), nullptr, nullptr, 1, count, decoded.data());
    if (peer.decodes()) peer.Decode(ours.data(), expected.data(), count);
    if (!AllFinite(decoded) ||
        (peer.decodes() && std::memcmp(decoded.data(), expected.data(), 4 * count) != 0)) {
      std::printf("%s: wrong values on %s\n", format.name.data(), internal::BackendName(isa));
      ++faults;
    }
    if (isa == internal::BestIsa()) break;
  }
  std::printf("%-10s %-7s %7zu blocks, %5zu departures, %zu faults\n", format.name.data(), source,
              all_blocks, departed, faults);
  return faults;
}

// Runs of 4,096 weights from all over the file.
std::vector<float> ReadWeights(const char* path) {
  constexpr std::size_t kRun = 4096, kRuns = 1024;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const auto size = static_cast<std::uint64_t>(file.tellg());
  std::uint64_t header = 0;
  file.seekg(0).read(reinterpret_cast<char*>(&header), sizeof header);
  const std::uint64_t start = sizeof header + header;
  const std::uint64_t step = (size - start) / kRuns / (2 * kRun) * (2 * kRun);
  std::vector<float> weights;
  for (std::size_t run = 0; run < kRuns; ++run) {
    std::uint16_t codes[kRun];
    file.seekg(static_cast<std::streamoff>(start + run * step));
    if (!file.read(reinterpret_cast<char*>(codes), sizeof codes)) return {};
    for (const std::uint32_t code : codes) weights.push_back(internal::BitCast<float>(code << 16));
  }
  return weights;
}

int Run(const char* path) {
  const std::vector<float> weights = path == nullptr ? std::vector<float>() : ReadWeights(path);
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
    if (!format.has_codec()) continue;
    faults += Compare(format, "normal", normals, false);
    const std::size_t blocks = kValues / format.block_values;
    faults += Compare(format, "hard", HardValues(1).Blocks(blocks, format.block_values), true);
    if (!weights.empty()) faults += Compare(format, "weights", weights, false);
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
