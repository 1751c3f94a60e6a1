// IQ4_XS. Each group of 32 has the levels of IQ4_NL, and a 6-bit factor of the block's scale.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_XS_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_XS_CODEC_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/iq4_nl_codec.h"

namespace numcast::internal::ggml {
namespace {

template <int kCode>
struct NonLinearK : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kGroups = 8;
  static constexpr std::size_t kBatchBlocks = kSearchValues / Block::kValues;
  static constexpr std::size_t kFactorTopsAt = 2, kFactorsAt = 4, kNibblesAt = 8;
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr Variance kVariance = Variance::kTwiceOfBlock;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t /*lookahead*/) {
    return EncodeWeighted(in, {}, out, blocks);
  }

  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    const Groups<32> groups = {in, blocks * kGroups};
    LevelScales scales;
    if (!SearchLevels(groups, weighting, scales)) return false;

    LevelScales units = {};  // Each group has its block's.
    for (std::size_t first = 0; first < groups.count; first += kGroups) {
      std::int32_t peak = 0;
      for (std::size_t i = first; i < first + kGroups; ++i) {
        if ((scales.lanes[i] & kMagnitudeBits) > (peak & kMagnitudeBits)) peak = scales.lanes[i];
      }
      for (std::size_t i = first; i < first + kGroups; ++i) units.lanes[i] = peak;
    }
    // As in ggml, the elements come from the block's scale before it is rounded to f16.
    std::uint16_t halves[kLevelGroups];
    std::int32_t factors[kLevelGroups];
    LevelScales multipliers;
    for (std::size_t i = 0; i < groups.count; i += kLaneCount) {
      const Floats unit = HeldToHalf(LoadFloats(units.lanes, i) * (-1.0f / 32));
      const Ints factor =
          Nearest(AtMost(AtLeast(Inverse(unit) * LoadFloats(scales.lanes, i), -32), 31));
      StoreHalves(unit, halves + i);
      StoreInts(factor + 32, factors, i);
      multipliers.Set(Inverse(unit * ToFloats(factor)), i);
    }

    for (std::size_t first = 0; first < groups.count; first += kGroups, out += Block::kBytes) {
      const std::int32_t* const factor = factors + first;
      int tops = 0;
      for (std::size_t i = 0; i < kGroups; ++i) {
        tops |= factor[i] >> 4 << 2 * i;
        StoreLevels(groups[first + i], multipliers[first + i], out + kNibblesAt + 16 * i);
      }
      for (std::size_t i = 0; i < kGroups; i += 2) {
        out[kFactorsAt + i / 2] = static_cast<std::byte>((factor[i] & 15) | factor[i + 1] << 4);
      }
      Write16(halves[first], out);
      Write16(tops, out + kFactorTopsAt);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in))) return false;
    const Floats unit = FromHalf(Read16(in));
    const int tops = Read16(in + kFactorTopsAt);
    NUMCAST_LANES_UNROLL(8)
    for (std::size_t i = 0; i < kGroups; ++i, out += kCodeCount * sizeof(float)) {
      const int low = static_cast<int>(in[kFactorsAt + i / 2]) >> i % 2 * 4 & 15;
      const Floats scale = unit * ToFloats(IntsOf((low | (tops >> 2 * i & 3) << 4) - 32));
      ToScaledValues(LookUp(kLevels, LoadNibbles<16>(in + kNibblesAt + 16 * i)), scale, scale, out);
    }
    return true;
  }
};

template <>
struct CodecFor<23> : NonLinearK<23> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_XS_CODEC_H_
