// The digest of the codecs of ggml's types.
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

}  // namespace

void GgmlCodecs(Digest& digest) {
  for (const NamedScheme& named : kNamedSchemes) {
    const Scheme& scheme = named.scheme;
    if (scheme.ggml_type == 0) continue;
    const QuantizePlan plan = *QuantizePlan::Create(scheme, PrimitiveType::kF32);
    std::vector<std::uint32_t> values = FixedValues(static_cast<unsigned>(scheme.ggml_type));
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
    plan.QuantizeUnchecked(values.data(), 1, values.size(), bytes.data());
    record();
    std::mt19937 random(1);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    record();
  }
}

}  // namespace numcast::test
