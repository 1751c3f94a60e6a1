// The arithmetic of numcast/internal/scale_search.h on one vector of candidate scales.
#ifndef NUMCAST_KERNELS_QUANTIZE_CANDIDATES_H_
#define NUMCAST_KERNELS_QUANTIZE_CANDIDATES_H_

#include <type_traits>

#include "kernels/quantize/scale_choosers.h"
#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/value_lanes.h"
#include "numcast/internal/scale_search.h"

namespace numcast::simd {
namespace {

using internal::ElementKind;
using internal::kMostCandidates;
using internal::kSearchPieceValues;
using internal::Search;
using Round = internal::SearchRounds::Round;

// In place of a function that gives the weights of importance.
struct Unweighted {};

template <typename Weight>
NUMCAST_ALWAYS_INLINE Vec<float> Weighted(Vec<float> squares, const Weight& weight, std::size_t i) {
  if constexpr (std::is_same_v<Weight, Unweighted>) {
    return squares;
  } else {
    return squares * weight(i);
  }
}

template <ElementKind kKind>
class Candidates {
 public:
  NUMCAST_ALWAYS_INLINE Candidates(const Search& search, Vec<s32> zero_points)
      : scale_(search.scale),
        element_(search.element),
        low_(element_.lowest - IntegerToFloat(zero_points)),
        high_(element_.highest - IntegerToFloat(zero_points)),
        least_normal_(As<s32>(Splat<float>(element_.least_normal))),
        to_magic_(Splat<float>(1 << (F32::kMantissaBits - element_.mantissa_bits))),
        entries_(element_.entries) {}

  // Floats lie evenly around zero.
  NUMCAST_ALWAYS_INLINE static Vec<float> Folded(Vec<float> values) {
    return kKind == internal::kFloats ? Abs(values) : values;
  }

  NUMCAST_ALWAYS_INLINE static Vec<s32> Moved(Vec<s32> codes, Vec<s32> distance,
                                              const Round& round) {
    return AsSigned(AsUnsigned(codes) + AsUnsigned(distance * round.step));
  }

  NUMCAST_ALWAYS_INLINE Vec<float> Scales(Vec<s32> codes) const {
    const internal::ScaleType32& type = scale_.type;
    const Vec<u32> normal =
        (AsUnsigned(codes) << (F32::kMantissaBits - type.mantissa_bits)) + type.rebias;
    const auto is_subnormal = codes >> type.mantissa_bits == 0;
    // Only then, since a processor can be slow to make subnormals.
    if (!AnyBitSet(is_subnormal)) return As<float>(normal);
    const Vec<float> subnormal =
        IntegerToFloat(Max(codes, Splat<s32>(1))) * BitCast<float>(type.least_subnormal);
    return is_subnormal ? subnormal : As<float>(normal);
  }
  NUMCAST_ALWAYS_INLINE Vec<float> Quanta(Vec<s32> codes) const {
    return Scales(codes) * element_.factor;
  }

  NUMCAST_ALWAYS_INLINE auto IsAllowed(Vec<s32> codes, Vec<float> quanta) const {
    return (quanta * farthest() < BitCast<float>(scale_.safe_limit)) &
           (codes >= Splat<s32>(scale_.type.least_code)) &
           (codes <= Splat<s32>(scale_.type.max_code));
  }

  // How far from zero the elements reach on their longer and on their shorter side.
  NUMCAST_ALWAYS_INLINE Vec<float> farthest() const { return MaxOfFloats(high_, -low_); }
  NUMCAST_ALWAYS_INLINE Vec<float> nearest() const { return MinOfFloats(high_, -low_); }

  NUMCAST_ALWAYS_INLINE Vec<float> Clamped(Vec<float> quotients) const {
    quotients = MinOfFloats(quotients, high_);
    return kKind == internal::kFloats ? quotients : MaxOfFloats(quotients, low_);
  }

  // What a Folded value's quotient exceeds its element by. Without kClamps it is within the range.
  template <bool kClamps = true>
  NUMCAST_ALWAYS_INLINE Vec<float> Error(Vec<float> quotients) const {
    if constexpr (kKind == internal::kCodebook) {
      return quotients - entries_(FindEntries(quotients, element_.midpoints));
    } else if constexpr (kKind == internal::kFloats) {
      // The last place of the binade times to_magic_ is that of the elements near the quotient.
      const Vec<float> held = kClamps ? Clamped(quotients) : quotients;
      const Vec<float> binade = As<float>(Max(As<s32>(held), least_normal_) & s32{F32::kInfinity});
      return quotients - MultiplyAdd(-binade, to_magic_, MultiplyAdd(binade, to_magic_, held));
    } else if constexpr (kClamps) {
      constexpr float kMagic = 0x1.8p23f;
      const Vec<float> nearest =
          MultiplyAdd(Clamped(quotients), one_, Splat<float>(kMagic)) - kMagic;
      return MultiplyAdd(-nearest, one_, quotients);
    } else {
      return OffNearestWhole(quotients);
    }
  }

  // Adds the squared errors of value(i) for each i below `count`, in that order.
  template <typename Value, typename Weight>
  NUMCAST_ALWAYS_INLINE Vec<float> AddErrors(Vec<float> sums, const Value& value,
                                             const Weight& weight, std::size_t count,
                                             Vec<float> reciprocals) const {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const Vec<float> errors = Error(value(i) * reciprocals);
      sums += Weighted(errors * errors, weight, i);
    }
    return sums;
  }

  // The f32 code of each sum in the units of the centre, whose reciprocal is `unit`.
  NUMCAST_ALWAYS_INLINE static Vec<s32> ErrorCodes(Vec<float> sums, Vec<float> quanta,
                                                   Vec<float> unit) {
    const Vec<float> ratio = quanta * unit;
    return Min(As<s32>(Abs(sums * (ratio * ratio))), Splat<s32>(F32::kInfinity));
  }

 private:
  const ScaleParameters scale_;
  const ElementParameters& element_;
  Vec<float> low_, high_;
  Vec<s32> least_normal_;
  Vec<float> to_magic_, one_ = HiddenOne();
  SixteenFloats entries_;
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_CANDIDATES_H_
