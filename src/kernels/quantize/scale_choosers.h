// From the extents of a vector of tiles to their scales, and from scales to what the encoders need.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALE_CHOOSERS_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALE_CHOOSERS_H_

#include "kernels/quantize/lane_extents.h"
#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

using internal::Choice;
using internal::ScaleParameters;
using internal::WindowCodes;
using Scales = MagnitudeRounder::Result;

NUMCAST_ALWAYS_INLINE bool IsF32(const internal::ScaleType32& type) {
  return type.mantissa_bits == F32::kMantissaBits;
}

// Rounds magnitudes that are moderate, and exact or rounded to odd, to nearest-even.
NUMCAST_ALWAYS_INLINE Scales RoundToType(Vec<float> exact, const internal::ScaleType32& type) {
  if (IsF32(type)) return {exact, As<u32>(exact)};
  return MagnitudeRounder(type.mantissa_bits, BitCast<float>(type.least_normal))(exact);
}

NUMCAST_ALWAYS_INLINE Scales HeldToType(Vec<float> quotient, const internal::ScaleType32& type) {
  return RoundToType(
      As<float>(Min(Max(As<s32>(quotient), Splat<s32>(type.least)), Splat<s32>(type.max))), type);
}

// These two are SpanningScale, to nearest-even. The f64 quotient is no tie unless the exact one is.
NUMCAST_ALWAYS_INLINE Scales WideSpanning(const Doubles& length, float steps,
                                          const internal::ScaleType32& type,
                                          const ElementParameters& element) {
  const Doubles quotient = DividedBy(length, double{steps} * element.factor);
  return HeldToType(IsF32(type) ? Narrowed(quotient) : NarrowedToOdd<16>(quotient), type);
}
NUMCAST_ALWAYS_INLINE Scales Spanning(Vec<float> length, float steps,
                                      const internal::ScaleType32& type,
                                      const ElementParameters& element) {
  if (IsF32(type)) return HeldToType(length / steps, type);
  return WideSpanning(Widened(length), steps, type, element);
}

// Returns which lanes the encoders take.
NUMCAST_ALWAYS_INLINE auto StoreFactors(Vec<float> scales, const ElementParameters& element,
                                        Factors& factors, std::size_t tile) {
  constexpr u32 kTop18Bits = ~u32{0x3f};
  const Vec<float> quanta = scales * element.factor;
  Vec<float> high = As<float>(As<u32>(quanta) & kTop18Bits);
  Vec<float> low = quanta - high;
  if (element.has_tensor_scale) {
    high = scales * element.factor_high;
    low = scales * element.factor_low;
  }
  const Vec<float> reciprocals = 1 / quanta;
  Store(reciprocals, factors.reciprocal, tile);
  Store(SlopeOf(reciprocals), factors.slope, tile);
  Store(high, factors.high, tile);
  Store(low, factors.low, tile);
  return IsModerate(quanta);
}

NUMCAST_ALWAYS_INLINE void StoreZeroPoints(Vec<s32> above_least, Factors& factors,
                                           std::size_t tile) {
  Store(above_least, factors.zero_point, tile);
  Store(IntegerToFloat(AsSigned(AddendOf(AsUnsigned(above_least)))), factors.addend, tile);
}

// The two parts of 1 / scale, moved as short_quotient_encoders.h says. The leading one is a little
// too small, so that the trailing one is positive and a product keeps the sign of a zero.
NUMCAST_ALWAYS_INLINE void StoreShortFactors(Vec<float> scales, Vec<float> length, float steps,
                                             Factors& factors, std::size_t tile) {
  const Vec<float> reciprocals = Load<float>(factors.reciprocal, tile);
  const Vec<float> leading = reciprocals * (1 - 0x1p-19f);
  const Vec<float> shortfall = Fma(-scales, Splat<float>(steps), length);
  const Vec<float> nudge = shortfall > 0   ? Splat<float>(0x1p-21f)
                           : shortfall < 0 ? Splat<float>(-0x1p-21f)
                                           : Vec<float>{};
  Store(leading, factors.leading, tile);
  Store((Fma(-leading, scales, Splat<float>(1)) + nudge) * reciprocals, factors.trailing, tile);
}

// Wide extents, less their negative part.
NUMCAST_ALWAYS_INLINE Doubles LoadPositive(const double* extents, std::size_t tile) {
  return Each([](Vec<double> v) NUMCAST_INLINE_LAMBDA { return v > 0 ? v : Vec<double>{}; },
              LoadDoubles(extents, tile));
}

// The f32 codes of such numbers, rounded to odd. One that is too small for that gets a code that
// is not zero.
NUMCAST_ALWAYS_INLINE Vec<s32> KeysOf(const Doubles& sizes) {
  const auto raised = [](Vec<double> v) NUMCAST_INLINE_LAMBDA {
    return v > 0 ? MaxOfFloats(v, Splat<double>(0x1p-149)) : v;
  };
  return As<s32>(NarrowedToOdd<24>(Each(raised, sizes)));
}

// The sum of two such numbers, rounded once to f32.
NUMCAST_ALWAYS_INLINE Vec<float> NearestSum(const Doubles& a, const Doubles& b) {
  const auto to_odd = [](Vec<double> x, Vec<double> y) NUMCAST_INLINE_LAMBDA {
    const Vec<double> sum = x + y;
    return WithError(sum, (MaxOfFloats(x, y) - sum) + MinOfFloats(x, y));
  };
  return Narrowed(Each(to_odd, a, b));
}

// What a vector of tiles gets.
struct Chosen {
  Scales scales;
  Vec<float> length;  // What the elements span.
  Vec<s32> size;      // A code of f32 that is 0 just for a tile of zeros, and finite if it is.
  Vec<s32> zero_points = {};
  Vec<float> offsets = {};
};

template <Choice kChoice, bool kWide>
NUMCAST_ALWAYS_INLINE Chosen ChooseByMagnitude(const Extents& extents, std::size_t tile,
                                               const ScaleParameters& scale,
                                               const ElementParameters& element) {
  const Vec<s32> keys =
      kWide ? KeysOf(LoadDoubles(extents.wide.high, tile)) : Load<s32>(extents.keys.high, tile);
  Scales scales;
  if constexpr (kChoice == internal::kPowerOfTwo) {
    const Vec<u32> fields =
        AsUnsigned(Max(PowerOfTwoCodes(Min(keys, Splat<s32>(F32::kInfinity - 1)), scale),
                       Splat<s32>(scale.type.least_code)));
    scales = {As<float>(fields << F32::kMantissaBits), fields};
  } else if constexpr (kWide) {
    scales =
        WideSpanning(LoadDoubles(extents.wide.high, tile), element.highest, scale.type, element);
  } else {
    scales = Spanning(As<float>(keys), element.highest, scale.type, element);
  }
  return {scales, As<float>(keys), keys};
}

template <bool kWide>
NUMCAST_ALWAYS_INLINE Chosen ChooseWithZeroPoints(const Extents& extents, std::size_t tile,
                                                  const ScaleParameters& scale,
                                                  const ElementParameters& element) {
  const float steps = element.highest - element.lowest;
  Chosen chosen;
  Vec<float> steps_below_zero;
  if constexpr (kWide) {
    const Doubles height = LoadPositive(extents.wide.high, tile);
    const Doubles depth = LoadPositive(extents.wide.low, tile);
    chosen.length = NearestSum(height, depth);
    chosen.size = KeysOf(Each(kLarger, height, depth));
    chosen.scales = Spanning(chosen.length, steps, scale.type, element);
    const auto over = [](Vec<double> a, Vec<double> b) NUMCAST_INLINE_LAMBDA { return a / b; };
    steps_below_zero = Narrowed(Each(over, depth, Widened(chosen.scales.values)));
  } else {
    const Vec<s32> height = Max(Load<s32>(extents.keys.high, tile), Vec<s32>{});
    const Vec<s32> depth = Max(Load<s32>(extents.keys.low, tile), Vec<s32>{});
    chosen.length = As<float>(height) + As<float>(depth);
    chosen.size = Max(height, depth);
    chosen.scales = Spanning(chosen.length, steps, scale.type, element);
    steps_below_zero = As<float>(depth) / chosen.scales.values;
  }
  chosen.zero_points = RoundClamped(element.lowest + steps_below_zero, Splat<float>(element.lowest),
                                    Splat<float>(element.highest));
  return chosen;
}

// It also stores the offsets' codes.
NUMCAST_ALWAYS_INLINE Chosen ChooseWithOffsets(const Extents& extents, std::size_t tile,
                                               const ScaleParameters& scale,
                                               const ElementParameters& element,
                                               WindowCodes& codes) {
  const internal::ScaleType32& type = scale.type;
  const Vec<float> greatest = As<float>(Keys(Load<s32>(extents.keys.high, tile)));
  const Vec<float> least = 0.0f - As<float>(Keys(Load<s32>(extents.keys.low, tile)));
  const Scales sizes = RoundToType(Abs(least), type);
  const Vec<u32> negative = AsUnsigned(As<s32>(least) >> 31);
  Store(sizes.codes | (negative & type.sign_bit), codes.zero_points, tile);
  Chosen chosen;
  chosen.offsets = As<float>(As<u32>(sizes.values) | negative << 31);
  chosen.length = Abs(MaxOfFloats(greatest - chosen.offsets, Vec<float>{}));
  chosen.scales = Spanning(chosen.length, element.highest, type, element);
  chosen.size = As<s32>(Abs(least)) < Splat<s32>(Min(type.max, internal::kMostModerate))
                    ? Max(As<s32>(Abs(greatest)), As<s32>(Abs(least)))
                    : Splat<s32>(F32::kInfinity);
  return chosen;
}

template <Choice kChoice, bool kWide>
bool Choose(const Extents& extents, std::size_t tiles, const ScaleParameters& scale,
            const ElementParameters& element, WindowCodes& codes, Factors& factors) {
  constexpr bool kHasRange =
      kChoice == internal::kWithZeroPoint || kChoice == internal::kWithOffset;
  const float steps = kHasRange ? element.highest - element.lowest : element.highest;
  const float farthest = Max(steps, -element.lowest);
  const bool shortens = kHasFma && !kWide && scale.long_length_bits != 0;
  Vec<s32> unfit{};
  Vec<u32> lengths{};
  for (std::size_t tile = 0; tile < tiles; tile += kFloatLanes) {
    Chosen chosen;
    if constexpr (kChoice == internal::kWithZeroPoint) {
      chosen = ChooseWithZeroPoints<kWide>(extents, tile, scale, element);
      Store(chosen.zero_points + element.zero_point_bias, codes.zero_points, tile);
    } else if constexpr (kChoice == internal::kWithOffset) {
      chosen = ChooseWithOffsets(extents, tile, scale, element, codes);
      Store(chosen.offsets, factors.offset, tile);
    } else {
      chosen = ChooseByMagnitude<kChoice, kWide>(extents, tile, scale, element);
    }
    Store(chosen.scales.codes, codes.scales, tile);
    StoreZeroPoints(AsSigned(AsUnsigned(chosen.zero_points) - Splat<u32>(element.min)), factors,
                    tile);
    // Any scale gives the same elements for a tile of zeros, and its own is seldom moderate.
    const Vec<float> scales =
        ((chosen.size == 0) & (As<s32>(chosen.scales.values) < s32{internal::kLeastModerate}))
            ? Splat<float>(1)
            : chosen.scales.values;
    auto fits = StoreFactors(scales, element, factors, tile) & (chosen.size < s32{F32::kInfinity});
    if constexpr (kChoice != internal::kPowerOfTwo) {
      fits &= (chosen.length < kInfinite<float>)&(
          chosen.scales.values * (element.factor * farthest) + Abs(chosen.offsets) <
          BitCast<float>(scale.safe_limit));
      if (shortens) StoreShortFactors(scales, chosen.length, steps, factors, tile);
      lengths |= As<u32>(chosen.length);
    }
    unfit |= (!fits) & (LaneNumbers() < Splat<s32>(tiles - tile));
  }
  factors.has_short_quotients = shortens && !AnyBitSet(lengths & scale.long_length_bits);
  return !AnyBitSet(unfit);
}

bool Prepare(const std::byte* scales, const std::byte* zero_points, std::size_t tiles,
             const ElementParameters& element, Factors& factors) {
  Vec<s32> unfit{};
  for (std::size_t tile = 0; tile < tiles; tile += kFloatLanes) {
    auto fits = StoreFactors(Load<float>(scales, tile), element, factors, tile);
    Vec<u32> above_least = Splat<u32>(-element.min);
    if (element.has_offsets) {
      Store(Load<float>(zero_points, tile), factors.offset, tile);
    } else if (zero_points != nullptr) {
      above_least += Load<u32>(zero_points, tile) - Splat<u32>(element.zero_point_bias);
      fits &= above_least >> 8 == 0;
    }
    StoreZeroPoints(AsSigned(above_least), factors, tile);
    unfit |= (!fits) & (LaneNumbers() < Splat<s32>(tiles - tile));
  }
  factors.has_short_quotients = false;
  return !AnyBitSet(unfit);
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALE_CHOOSERS_H_
