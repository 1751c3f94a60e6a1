// The digest of the codecs of ggml's types.
#include <cstring>
#include <initializer_list>

#include "digest.h"
#include "digest_inputs.h"
#include "numcast/quantize.h"

namespace numcast::test {
namespace {

// Codes of f32. Each 256 have another magnitude: the usual one, or one where scales, reciprocals or
// the searches' sums leave their range. The first 256 are wild.
std::vector<std::uint32_t> FixedValues(unsigned seed) {
  constexpr int kShifts[] = {0, 0, 0, -5, -10, -15, -20, -30, -64, -130, -140, 5, 10, 14, 112};
  constexpr std::size_t kRun = 256, kCount = kRun * std::size(kShifts);
  std::vector<std::uint32_t> values;
  for (const std::uint64_t code : FixedCodes(PrimitiveType::kF32, kRun, seed, Values::kWild)) {
    values.push_back(static_cast<std::uint32_t>(code));
  }
  const auto tame = FixedCodes(PrimitiveType::kF32, kCount, seed, Values::kTame);
  for (std::size_t i = 0; i < kCount; ++i) {
    // Four binades, so that few elements are zero.
    const auto code = static_cast<std::uint32_t>(tame[i]);
    const int exponent = 127 + static_cast<int>(code >> 23 & 3) + kShifts[i / kRun];
    const std::uint32_t mantissa = code & 0x7fffff;
    const std::uint32_t magnitude = exponent > 0
                                        ? static_cast<std::uint32_t>(exponent) << 23 | mantissa
                                        : mantissa >> -exponent;
    values.push_back((code & 0x80000000) | magnitude);
  }
  return values;
}

// Weights within 16 binades. Each eleventh run of 32 is zeros, and one run of 256 is huge and one
// tiny.
std::vector<float> FixedImportance(std::size_t count) {
  std::mt19937 random(2);
  std::vector<float> weights(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t least = i / 256 == 2 ? 230 : i / 256 == 3 ? 0 : 119;
    const auto code = static_cast<std::uint32_t>(random() % (16 << 23)) + (least << 23);
    if (random() % 16 != 0 && i / 32 % 11 != 0) std::memcpy(&weights[i], &code, sizeof code);
  }
  return weights;
}

void RecordTypes(Digest& digest, std::initializer_list<const char*> names, bool weighs) {
  for (const char* name : names) {
    const Scheme scheme = *SchemeFromName(name);
    std::vector<std::uint32_t> values = FixedValues(static_cast<unsigned>(scheme.ggml_type));
    const std::size_t columns = weighs ? values.size() / 4 : values.size();
    const std::vector<float> importance = FixedImportance(weighs ? columns : 0);
    QuantizeOptions options;
    options.importance = importance;
    const QuantizePlan plan = *QuantizePlan::Create(scheme, PrimitiveType::kF32, options);
    const std::size_t blocks = values.size() / scheme.tile.columns;
    std::vector<std::byte> bytes(blocks * scheme.block_bytes);
    const auto record = [&] {
      digest.results += blocks;
      for (const std::byte byte : bytes) digest.Mix(byte);
      plan.DequantizeUnchecked(bytes.data(), nullptr, nullptr, 1, values.size(), values.data());
      for (const std::uint32_t value : values) {
        for (int shift = 0; shift < 32; shift += 8)
          digest.Mix(static_cast<std::byte>(value >> shift));
      }
    };
    plan.QuantizeUnchecked(values.data(), values.size() / columns, columns, bytes.data());
    record();
    if (weighs) continue;
    std::mt19937 random(1);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    record();
  }
}

}  // namespace

void GgmlCodecs(Digest& digest) {
  RecordTypes(digest,
              {"q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q8_1", "q4_k", "q5_k", "q6_k", "q8_k",
               "iq4_nl", "ggml-mxfp4", "ggml-nvfp4"},
              /*weighs=*/false);
}

void MoreGgmlCodecs(Digest& digest) {
  RecordTypes(digest, {"q2_k", "q3_k", "iq4_xs", "tq1_0", "tq2_0", "q1_0", "q2_0"},
              /*weighs=*/false);
}

void WeightedGgmlCodecs(Digest& digest) {
  RecordTypes(
      digest,
      {"q4_0", "q4_1", "q5_0", "q5_1", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"},
      /*weighs=*/true);
}

void GridCodecs(Digest& digest) {
  for (const bool weighs : {false, true}) {
    RecordTypes(digest, {"iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"},
                weighs);
  }
}

}  // namespace numcast::test
