// Q4_0 to Q5_1 with importance. They then search, and keep the elements of the winning trial unless
// f16 cannot hold its scale or offset.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_ROW_WEIGHTED_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_ROW_WEIGHTED_ENCODERS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/integer_codecs.h"
#include "kernels/quantize/ggml/line_search.h"
#include "kernels/quantize/ggml/symmetric_search.h"

namespace numcast::internal::ggml {
namespace {

template <int kCode, int kBits>
struct SearchedCentred : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr Variance kVariance = Variance::kOfRow;
  static constexpr int kReach = 1 << (kBits - 1);

  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    Winners winners;
    if (!SearchSymmetric<kReach>(Groups<32>{in, blocks}, weighting, winners)) return false;
    std::uint16_t halves[kSearchValues / Block::kValues];
    for (std::size_t i = 0; i < blocks; i += kLaneCount) {
      const Floats wanted = LoadFloats(winners.scales.lanes, i), scale = HeldToHalf(wanted);
      StoreHalves(scale, halves + i);
      winners.multipliers.Set(
          scale == wanted ? LoadFloats(winners.multipliers.lanes, i) : 1.0f / scale, i);
    }
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      const auto element = [&](Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        return winners.Elements<kReach>(i, x) + kReach;
      };
      Write16(halves[i], out);
      StoreElements<kBits>(ToCodes(in, element), out + 2);
    }
    return true;
  }
};

template <int kCode, int kBits>
struct SearchedShifted : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr Variance kVariance = Variance::kOfRow;
  static constexpr float kTop = (1 << kBits) - 1;

  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    Lines lines;
    if (!SearchLines<Error::kSquared>(Groups<32>{in, blocks}, weighting,
                                      LineSearch::WithImportance(kTop), lines)) {
      return false;
    }
    std::uint16_t scales[kSearchValues / Block::kValues], offsets[kSearchValues / Block::kValues];
    for (std::size_t i = 0; i < blocks; i += kLaneCount) {
      const Floats scale = LoadFloats(lines.scales.lanes, i);
      const Floats offset = Negated(LoadFloats(lines.depths.lanes, i));
      StoreHalves(HeldToHalf(scale), scales + i);
      StoreHalves(HeldToHalf(offset), offsets + i);
      const auto fits = Max(Abs(scale), Abs(offset)) < kHalfOverflow;
      lines.origins.Set(fits ? LoadFloats(lines.origins.lanes, i) : HeldToHalf(offset), i);
      lines.multipliers.Set(
          fits ? LoadFloats(lines.multipliers.lanes, i) : Inverse(HeldToHalf(scale)), i);
    }
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      const auto element = [&](Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        return Nearest(AtMost(AtLeast(lines.Steps(i, x), 0), kTop));
      };
      Write16(scales[i], out);
      Write16(offsets[i], out + 2);
      StoreElements<kBits>(ToCodes(in, element), out + 4);
    }
    return true;
  }
};

template <>
struct WeightedCodecFor<2> {
  using Type = SearchedCentred<2, 4>;
};
template <>
struct WeightedCodecFor<3> {
  using Type = SearchedShifted<3, 4>;
};
template <>
struct WeightedCodecFor<6> {
  using Type = SearchedCentred<6, 5>;
};
template <>
struct WeightedCodecFor<7> {
  using Type = SearchedShifted<7, 5>;
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_ROW_WEIGHTED_ENCODERS_H_
