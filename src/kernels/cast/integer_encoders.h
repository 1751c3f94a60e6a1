// Round f32 or f64 codes to integers. The results stay in their lanes, and their bits above the
// target's width are not cleared.
#ifndef NUMCAST_KERNELS_CAST_INTEGER_ENCODERS_H_
#define NUMCAST_KERNELS_CAST_INTEGER_ENCODERS_H_

#include "kernels/cast/cast_kernel.h"
#include "kernels/cast/rounding.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

// Every mode and policy, for a target no wider than the lane.
template <typename Lane, RuleKind kRule>
class IntegerEncoder {
  using V = Vec<Lane>;
  using Source = LaneFormat<Lane>;

 public:
  NUMCAST_ALWAYS_INLINE explicit IntegerEncoder(const CastParameters& parameters)
      : round_(parameters.rule),
        positive_limit_(Splat<Lane>(parameters.integer_target.max)),
        negative_limit_(Splat<Lane>(0 - parameters.integer_target.min)),
        wraps_(parameters.integer_target.wraps) {}

  NUMCAST_ALWAYS_INLINE V operator()(V codes, const u16* random = nullptr) const {
    constexpr int kTop = kWidth<Lane> - 1;
    const V magnitude = codes & Source::kMagnitudeMask;
    // A subnormal gets a leading bit too: it is still far below every fraction that matters.
    const V significand =
        magnitude == 0 ? V{} : magnitude << (kTop - Source::kMantissaBits) | Lane{1} << kTop;
    const V shift = (Source::kBias + kTop) - (magnitude >> Source::kMantissaBits);
    const auto negative = AsSigned(codes) < 0;
    V rounded = round_(ShiftToFixedPoint(significand, shift), codes, random);
    if (wraps_) {
      rounded |= ShiftLeftEach(significand, 0 - shift);
    } else {
      const V limit = negative ? negative_limit_ : positive_limit_;
      rounded = AsSigned(shift) < 0 ? limit : Min(rounded, limit);
      rounded = AsSigned(magnitude) > Signed<Lane>{Source::kInfinity} ? V{} : rounded;
    }
    return negative ? 0 - rounded : rounded;
  }

 private:
  Rounder<Lane, kRule> round_;
  V positive_limit_, negative_limit_;
  bool wraps_;
};

// Every mode, from f32 to a saturated target of 8 bits or fewer. It takes half the steps of
// IntegerEncoder, but needs a processor that keeps subnormals.
template <RuleKind kRule>
class ByteEncoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit ByteEncoder(const CastParameters& parameters)
      : round_(parameters.rule),
        min_(Splat<s16>(parameters.integer_target.min)),
        max_(Splat<s16>(parameters.integer_target.max)) {}

  // For two vectors. The results are in their order.
  NUMCAST_ALWAYS_INLINE Vec<u16> operator()(Vec<float> a, Vec<float> b, const u16* random) const {
    const Halves<Vec<u16>> fixed = OrderedHalves(ToFixedPoint(a), ToFixedPoint(b));
    const Vec<s16> signs = FromPackOrder(PackSaturated(As<s32>(a), As<s32>(b)));
    const Vec<s16> sizes = AsSigned(round_({fixed.high, fixed.low}, AsUnsigned(signs), random));
    return AsUnsigned(Min(Max((sizes ^ signs >> 15) - (signs >> 15), min_), max_));
  }

 private:
  // With 16 bits of fraction. Those below them count only for the rules that are not random.
  NUMCAST_ALWAYS_INLINE static Vec<u32> ToFixedPoint(Vec<float> values) {
    const Vec<float> scaled =
        IsNumber(values) ? MinOfFloats(Abs(values), Splat<float>(0x1p9f)) * 0x1p16f : Vec<float>{};
    const Vec<s32> fixed = TruncateToS32(scaled);
    return AsUnsigned(kRule == kStochasticRule ? fixed
                                               : fixed | ((IntegerToFloat(fixed) < scaled) & 1));
  }

  Rounder<u16, kRule> round_;
  Vec<s16> min_, max_;
};

// Clamps, and rounds in a common mode, which is also the processor's if it has modes.
template <typename Integer>
class HardwareIntegerEncoder {
  using Lane = Unsigned<Integer>;
  using Float = std::conditional_t<sizeof(Lane) == 4, float, double>;

 public:
  NUMCAST_ALWAYS_INLINE explicit HardwareIntegerEncoder(const CastParameters& parameters)
      : mode_(parameters.rule.mode) {
    const internal::IntegerTarget& target = parameters.integer_target;
    min_ = As<Float>(Splat<Lane>(sizeof(Lane) == 4 ? target.f32_min : target.f64_min));
    max_ = As<Float>(Splat<Lane>(sizeof(Lane) == 4 ? target.f32_max : target.f64_max));
    integer_max_ = Splat<Integer>(target.max);
  }

  NUMCAST_ALWAYS_INLINE Vec<Lane> operator()(Vec<Lane> codes, const u16* = nullptr) const {
    const Vec<Float> value = As<Float>(codes);
    if constexpr (sizeof(Lane) == 8 && kIsa == Isa::kAvx2) {
      // The target has 32 bits or more, so below 2^30 only a negative value can need clamping.
      constexpr auto kSmall = BitCast<s64>(0x1p30);
      const auto large = AsSigned(codes & LaneFormat<Lane>::kMagnitudeMask) > kSmall;
      if (__builtin_expect(!AnyBitSet(large), 1)) {
        return AsUnsigned(RoundSmallToS64(MaxOfFloats(value, min_)));
      }
    }
    return AsUnsigned(value >= max_ ? integer_max_ : RoundToInteger<Integer>(Raised(value)));
  }

  // From two vectors of f64, for a target within s32's range.
  NUMCAST_ALWAYS_INLINE Vec<s32> ToS32(Vec<Float> a, Vec<Float> b) const {
    return RoundToS32(MinOfFloats(Raised(a), max_), MinOfFloats(Raised(b), max_));
  }

 private:
  NUMCAST_ALWAYS_INLINE Vec<Float> Raised(Vec<Float> value) const {
    return WholeIn(mode_, IsNumber(value) ? MaxOfFloats(value, min_) : Vec<Float>{});
  }

  Rounding mode_;
  Vec<Float> min_, max_;
  Vec<Integer> integer_max_;
};

// The same from vectors of f32 codes to one vector of a target of 16 bits or fewer. The spare bits
// of a byte are clear.
class ShortIntegerEncoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit ShortIntegerEncoder(const CastParameters& parameters)
      : min_(As<float>(Splat<u32>(parameters.integer_target.f32_min))),
        max_(As<float>(Splat<u32>(parameters.integer_target.f32_max))),
        mask_(Splat<s16>(parameters.integer_target.mask)),
        byte_min_(Splat<s8>(parameters.integer_target.min)),
        byte_mask_(Splat<u8>(parameters.integer_target.mask)),
        is_signed_(parameters.integer_target.min != 0) {}

  NUMCAST_ALWAYS_INLINE Vec<u16> operator()(Vec<u32> a, Vec<u32> b) const {
    return FromPackOrder(Pack(AsUnsigned(Round(a)), AsUnsigned(Round(b))));
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u32> a, Vec<u32> b, Vec<u32> c, Vec<u32> d) const {
    if constexpr (kVectorBytes == 64) {
      // The lower bound comes last, where one instruction applies it to all four.
      const Vec<s16> first = PackSaturated(Capped(a), Capped(b));
      const Vec<s16> second = PackSaturated(Capped(c), Capped(d));
      return FromPackOrder<4>(is_signed_ ? As<u8>(Max(PackSaturated(first, second), byte_min_)) &
                                               byte_mask_
                                         : PackSaturatedUnsigned(first, second));
    }
    return FromPackOrder<4>(PackSaturatedUnsigned(PackSaturated(Round(a), Round(b)) & mask_,
                                                  PackSaturated(Round(c), Round(d)) & mask_));
  }

 private:
  NUMCAST_ALWAYS_INLINE Vec<s32> Round(Vec<u32> codes) const {
    return RoundClamped(As<float>(codes), min_, max_);
  }

  NUMCAST_ALWAYS_INLINE Vec<s32> Capped(Vec<u32> codes) const {
    return RoundCapped(As<float>(codes), max_);
  }

  Vec<float> min_, max_;
  Vec<s16> mask_;
  Vec<s8> byte_min_;
  Vec<u8> byte_mask_;
  bool is_signed_;
};

// The same with kHasSaturatingConversions, where the clamp can wait until the lanes are narrow.
template <Rounding kMode>
class SaturatingIntegerEncoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit SaturatingIntegerEncoder(const CastParameters& parameters)
      : target_(parameters.integer_target) {}

  NUMCAST_ALWAYS_INLINE Vec<u16> operator()(Vec<u32> a, Vec<u32> b) const {
    const auto clamp = [this](Vec<s32> v) NUMCAST_INLINE_LAMBDA {
      return AsUnsigned(Min(Max(v, Splat<s32>(target_.min)), Splat<s32>(target_.max)));
    };
    return Pack(clamp(Round(a)), clamp(Round(b)));
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u32> a, Vec<u32> b, Vec<u32> c, Vec<u32> d) const {
    const Vec<s16> first = PackSaturated(Round(a), Round(b));
    const Vec<s16> second = PackSaturated(Round(c), Round(d));
    if (target_.min == 0) return Min(PackSaturatedUnsigned(first, second), Splat<u8>(target_.max));
    const Vec<s8> bytes = PackSaturated(first, second);
    if (target_.mask == 0xff) return As<u8>(bytes);
    return As<u8>(Min(Max(bytes, Splat<s8>(target_.min)), Splat<s8>(target_.max))) &
           Splat<u8>(target_.mask);
  }

 private:
  NUMCAST_ALWAYS_INLINE static Vec<s32> Round(Vec<u32> codes) {
    return RoundSaturated<kMode>(As<float>(codes));
  }

  internal::IntegerTarget target_;
};

// Calls run(encoder) with the best of the two.
template <typename Run>
NUMCAST_ALWAYS_INLINE void WithShortIntegerEncoder(const CastParameters& parameters,
                                                   const Run& run) {
  if constexpr (kHasSaturatingConversions) {
    switch (parameters.rule.mode) {
      case Rounding::kTowardZero:
        return run(SaturatingIntegerEncoder<Rounding::kTowardZero>(parameters));
      case Rounding::kUp:
        return run(SaturatingIntegerEncoder<Rounding::kUp>(parameters));
      case Rounding::kDown:
        return run(SaturatingIntegerEncoder<Rounding::kDown>(parameters));
      default:
        return run(SaturatingIntegerEncoder<Rounding::kNearestEven>(parameters));
    }
  } else {
    run(ShortIntegerEncoder(parameters));
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_INTEGER_ENCODERS_H_
