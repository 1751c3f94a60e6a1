// Round float codes in vector lanes to narrower floats, in integer arithmetic.
#ifndef NUMCAST_KERNELS_CAST_FLOAT_ENCODERS_H_
#define NUMCAST_KERNELS_CAST_FLOAT_ENCODERS_H_

#include "kernels/cast/cast_kernel.h"
#include "kernels/cast/rounding.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

// PackFloat's last steps: overflow, infinity, the sign and NaN.
template <typename Lane, RuleKind kRule>
class FloatFinisher {
  using V = Vec<Lane>;

 public:
  NUMCAST_ALWAYS_INLINE explicit FloatFinisher(const internal::FloatTarget& target)
      : sign_bit_(Splat<Lane>(target.sign_bit)),
        least_signed_(Splat<Lane>(target.least_signed_magnitude)),
        infinity_(Splat<Lane>(target.infinity_magnitude)),
        positive_overflow_(Splat<Lane>(target.overflow_magnitude[0])),
        negative_overflow_(Splat<Lane>(target.overflow_magnitude[1])),
        positive_nan_(Splat<Lane>(target.nan_code[0])),
        negative_nan_(Splat<Lane>(target.nan_code[1])),
        has_top_sign_(target.sign_bit == u64{1} << (kWidth<Lane> - 1) &&
                      target.least_signed_magnitude == 0) {}

  // `special`, as a signed number, is 1 for an infinity, more for a NaN and less for a finite
  // value.
  NUMCAST_ALWAYS_INLINE V operator()(V magnitude, V sign, V special, V payload = V{}) const {
    const auto negative = AsSigned(sign) < 0;
    if constexpr (kRule == kAnyRule) {
      magnitude = Min(magnitude, negative ? negative_overflow_ : positive_overflow_);
      magnitude = special == 1 ? infinity_ : magnitude;
    } else {
      magnitude = Min(magnitude, infinity_);
    }
    const V code = (negative & (magnitude >= least_signed_)) ? magnitude | sign_bit_ : magnitude;
    return AsSigned(special) > 1 ? (negative ? negative_nan_ : positive_nan_) | payload : code;
  }

  // Its two halves, for a rule that treats both signs alike.
  NUMCAST_ALWAYS_INLINE V Number(V magnitude, V sign) const {
    magnitude = Min(magnitude, infinity_);
    if (has_top_sign_) return magnitude | (sign & sign_bit_);
    const V unsigned_zero = AsUnsigned(magnitude == least_signed_ - 1);
    return magnitude | (AsUnsigned(AsSigned(sign) < 0) & ~unsigned_zero & sign_bit_);
  }
  NUMCAST_ALWAYS_INLINE V WithNaNs(V codes, V sign, V special) const {
    return AsSigned(special) > 1 ? (AsSigned(sign) < 0 ? negative_nan_ : positive_nan_) : codes;
  }

 private:
  V sign_bit_, least_signed_, infinity_;
  V positive_overflow_, negative_overflow_, positive_nan_, negative_nan_;
  bool has_top_sign_;  // And a -0.
};

// Rounds f32 or f64 codes to any narrower float that has a zero. The codes stay in their lanes.
template <typename Lane, RuleKind kRule>
class FloatEncoder {
  using V = Vec<Lane>;
  using Source = LaneFormat<Lane>;

 public:
  NUMCAST_ALWAYS_INLINE explicit FloatEncoder(const CastParameters& parameters)
      : round_(parameters.rule),
        finish_(parameters.float_target),
        least_normal_field_(Splat<Lane>(parameters.float_target.min_exponent + Source::kBias)),
        dropped_bits_(Splat<Lane>(Source::kMantissaBits - parameters.float_target.mantissa_bits)),
        payload_mask_(Splat<Lane>(parameters.float_target.payload_mask)) {}

  NUMCAST_ALWAYS_INLINE V operator()(V codes, const u16* random = nullptr) const {
    const V magnitude = codes & Source::kMagnitudeMask;
    // Rebias the exponent. Below the target's normals that leaves the bare significand, which is
    // shifted further for each binade that it falls short.
    const V field =
        AsUnsigned(Min(Max(AsSigned(magnitude >> Source::kMantissaBits), Splat<Signed<Lane>>(1)),
                       AsSigned(least_normal_field_)));
    const FixedPoint<Lane> value =
        ShiftToFixedPoint(magnitude - ((field - 1) << Source::kMantissaBits),
                          dropped_bits_ + least_normal_field_ - field);
    return finish_(round_(value, codes, random), codes, magnitude - (Source::kInfinity - 1),
                   value.kept & payload_mask_);
  }

 private:
  Rounder<Lane, kRule> round_;
  FloatFinisher<Lane, kRule> finish_;
  V least_normal_field_, dropped_bits_, payload_mask_;
};

// Rounds two vectors of f32 codes at random, to a signed float of up to 16 bits whose range is less
// than f32's. Chance looks at 16 bits of the fraction, so the last steps fit lanes of that width.
// It uses the float unit.
class ShortRandomEncoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit ShortRandomEncoder(const CastParameters& parameters)
      : ShortRandomEncoder(parameters, parameters.float_target) {}

  NUMCAST_ALWAYS_INLINE Vec<u16> operator()(Vec<u32> a, Vec<u32> b, const u16* random) const {
    const Vec<u16> tops = OrderedHalves(a, b).high;
    if (__builtin_expect(AnyAbove(tops + tops, 2 * BF16::kInfinity - 1), 0)) {
      return OrderedHalves(general_(a, random), general_(b, random + kLanes<u32>)).low;
    }
    const Halves<Vec<u16>> value = OrderedHalves(ToFixedPoint(a), ToFixedPoint(b));
    return finish_.Number(round_({value.high, value.low}, tops, random), tops);
  }

 private:
  NUMCAST_ALWAYS_INLINE ShortRandomEncoder(const CastParameters& parameters,
                                           const internal::FloatTarget& target)
      : general_(parameters),
        round_(parameters.rule),
        finish_(target),
        least_normal_(Splat<s32>((target.min_exponent + F32::kBias) << F32::kMantissaBits)),
        ceiling_(Splat<s32>(target.f32_ceiling)),
        lift_(Splat<s32>((16 + target.mantissa_bits - target.min_exponent) << F32::kMantissaBits)),
        excess_bits_(F32::kMantissaBits - target.mantissa_bits - 16) {}

  // The target's code times 2^16, cut off. The part of a magnitude up to the least normal value
  // counts by its size, and the rest by its code.
  NUMCAST_ALWAYS_INLINE Vec<u32> ToFixedPoint(Vec<u32> codes) const {
    const Vec<s32> size = AsSigned(codes & F32::kMagnitudeMask);
    const Vec<s32> below = Min(size, least_normal_);
    const Vec<u32> above = AsUnsigned(Min(size, ceiling_) - below);
    return AsUnsigned(TruncateToS32(As<float>(below + lift_))) +
           (excess_bits_ < 0 ? above << -excess_bits_ : above >> excess_bits_);
  }

  FloatEncoder<u32, kStochasticRule> general_;
  Rounder<u16, kStochasticRule> round_;
  FloatFinisher<u16, kStochasticRule> finish_;
  Vec<s32> least_normal_, ceiling_, lift_;
  int excess_bits_;
};

// As FloatEncoder, for a target without a sign, where whatever is below -0 becomes NaN.
template <typename Lane, RuleKind kRule>
class UnsignedFloatEncoder {
 public:
  NUMCAST_ALWAYS_INLINE explicit UnsignedFloatEncoder(const CastParameters& parameters)
      : encode_(parameters) {}

  NUMCAST_ALWAYS_INLINE Vec<Lane> operator()(Vec<Lane> codes, const u16* random = nullptr) const {
    const Vec<Lane> magnitude = codes & LaneFormat<Lane>::kMagnitudeMask;
    // A mask of all ones, less its sign, is a NaN.
    const auto is_below_zero = (magnitude != codes) & (magnitude != 0);
    return encode_((magnitude | As<Lane>(is_below_zero)) & LaneFormat<Lane>::kMagnitudeMask,
                   random);
  }

 private:
  FloatEncoder<Lane, kRule> encode_;
};

// Rounds f32 or f64 codes to e8m0. The codes stay in their lanes.
template <typename Lane, RuleKind kRule>
class PowerOfTwoEncoder {
  using V = Vec<Lane>;
  using Source = LaneFormat<Lane>;

 public:
  NUMCAST_ALWAYS_INLINE explicit PowerOfTwoEncoder(const CastParameters& parameters)
      : round_(parameters.rule),
        finish_(parameters.float_target),
        zero_(Splat<Lane>(parameters.float_target.zero_code)),
        nan_(Splat<Lane>(parameters.float_target.nan_code[0])) {}

  NUMCAST_ALWAYS_INLINE V operator()(V codes, const u16* random = nullptr) const {
    const V magnitude = codes & Source::kMagnitudeMask;
    // The source's code for 2^-127. In f32 that is a subnormal, whose binade has half the codes.
    constexpr Lane kLeast =
        sizeof(Lane) == 4 ? Source::kQuietBit : Lane{Source::kBias - 127} << Source::kMantissaBits;
    V rebased = Max(magnitude, Splat<Lane>(kLeast)) - kLeast;
    if constexpr (sizeof(Lane) == 4) rebased = Min(magnitude, rebased + rebased);
    // The significand is always 1, which is odd, whatever the code.
    const V fraction = rebased << (kWidth<Lane> - Source::kMantissaBits);
    const V rounded =
        (rebased >> Source::kMantissaBits) + round_({Splat<Lane>(1), fraction}, V{}, random) - 1;
    const V code = finish_(rounded, V{}, magnitude - (Source::kInfinity - 1));
    return magnitude == 0 ? zero_ : (AsSigned(codes) < 0 ? nan_ : code);
  }

 private:
  Rounder<Lane, kRule> round_;
  FloatFinisher<Lane, kRule> finish_;
  V zero_, nan_;
};

// Two vectors of f32 codes to bf16 codes, rounded to odd, in pack order.
NUMCAST_ALWAYS_INLINE Vec<u16> ToOddBF16(Halves<Vec<u16>> halves) {
  return halves.high | Min(halves.low, Splat<u16>(1));
}

// Rounds two vectors of f32 codes to bf16. Its exponent is f32's, so overflow needs no code: a
// carry out of the largest value gives infinity.
template <RuleKind kRule, bool kSaturates = false>
class BF16Encoder {
  using Target = LaneFormat<u16>;

 public:
  NUMCAST_ALWAYS_INLINE explicit BF16Encoder(const CastParameters& parameters)
      : round_(parameters.rule) {}

  NUMCAST_ALWAYS_INLINE Vec<u16> operator()(Vec<u32> a, Vec<u32> b,
                                            const u16* random = nullptr) const {
    constexpr bool kOrdered = kRule == kStochasticRule || kVectorBytes == 64;
    const Halves<Vec<u16>> halves = kOrdered ? OrderedHalves(a, b) : PackHalves(a, b);
    Vec<u16> codes = round_({halves.high, halves.low}, halves.high, random);
    if constexpr (kSaturates) {
      codes = (codes & Target::kMagnitudeMask) == Target::kInfinity ? codes - 1 : codes;
    }
    if (__builtin_expect(wary_ || AnyAbove(halves.high + halves.high, 2 * Target::kInfinity - 1),
                         0)) {
      wary_ = true;
      const Vec<u16> magnitude = ToOddBF16(halves) & Target::kMagnitudeMask;
      codes =
          AsSigned(magnitude) > s16{Target::kInfinity} ? halves.high | Target::kQuietBit : codes;
    }
    return kOrdered ? codes : FromPackOrder(codes);
  }

 private:
  Rounder<u16, kRule> round_;
  // Stays set after the first infinity or NaN, since scattered ones would defeat branch prediction.
  mutable bool wary_ = false;
};

// Rounds f32 codes to f16, to nearest-even, where the processor cannot. The codes stay in their
// lanes. It needs a FloatEnvironment.
NUMCAST_ALWAYS_INLINE Vec<u32> NearestF16(Vec<u32> codes) {
  constexpr internal::Format kHalf = internal::FormatOf(PrimitiveType::kF16);
  using Source = LaneFormat<u32>;
  constexpr int kDropped = Source::kMantissaBits - kHalf.mantissa_bits;
  constexpr u32 kRebias = (Source::kBias - kHalf.bias) << Source::kMantissaBits;
  const Vec<u32> magnitude = codes & Source::kMagnitudeMask;
  const Vec<u32> increment = (1 << (kDropped - 1)) - 1 - kRebias + (magnitude >> kDropped & 1);
  const Vec<u32> normal = AsUnsigned(
      Min(AsSigned((magnitude + increment) >> kDropped), Splat<s32>(kHalf.infinity_code())));
  // The last place of 0.5 is the least subnormal.
  const Vec<u32> subnormal = As<u32>(As<float>(magnitude) + 0.5f) - BitCast<u32>(0.5f);
  const Vec<u32> nan =
      (magnitude >> kDropped & Splat<u32>(kHalf.mantissa_mask())) | Splat<u32>(kHalf.nan_code());
  const Vec<u32> number = AsSigned(magnitude) < BitCast<s32>(0x1p-14f) ? subnormal : normal;
  return (AsSigned(magnitude) > s32{Source::kInfinity} ? nan : number) | (codes ^ magnitude) >> 16;
}

// Rounds f32 magnitudes below 2^64 to a float with up to 4 bits of mantissa, to nearest-even and as
// if it had no largest value. It needs the processor's default mode.
//
// Adding 2^(23 - mantissa_bits) times the magnitude's binade leaves the rounded significand in the
// low half of the sum's code, and the exponent in the high half. With 3 bits of mantissa, 1.3 +
// 2^20 has the code 0x4980000a. That is 10 eighths, and 16 * 0xa + 0x4980 is 16 times the result's
// code plus a constant.
class AddingEncoder {
 public:
  NUMCAST_ALWAYS_INLINE AddingEncoder(int mantissa_bits, float least_normal)
      : shift_(BF16::kMantissaBits - mantissa_bits),
        least_normal_(As<s32>(Splat<float>(least_normal))),
        to_magic_(Splat<float>(1 << (F32::kMantissaBits - mantissa_bits))),
        origin_(Splat<s16>(As<s32>(As<float>(least_normal_) * to_magic_)[0] >> 16)) {}

  // The codes of two vectors, in pack order.
  NUMCAST_ALWAYS_INLINE Vec<s16> operator()(Vec<float> a, Vec<float> b) const {
    return (PackSaturated(Scaled(a), Scaled(b)) - origin_) >> shift_;
  }

 private:
  NUMCAST_ALWAYS_INLINE Vec<s32> Scaled(Vec<float> sizes) const {
    const Vec<float> binade = As<float>(Max(As<s32>(sizes), least_normal_) & s32{F32::kInfinity});
    const Vec<float> sum = kHasFma ? Fma(binade, to_magic_, sizes) : binade * to_magic_ + sizes;
    return WeighHalves(As<s32>(sum), 1 << shift_);
  }

  int shift_;
  Vec<s32> least_normal_;
  Vec<float> to_magic_;
  Vec<s16> origin_;
};

// The magnitudes of bf16 codes, and numbers that have their signs.
struct SignedSizes {
  Vec<u16> sizes;
  Vec<s16> signs;
};

// Rounds bf16 codes, exact or rounded to odd, to a float of 8 bits or fewer that has 1 to 4 bits
// of mantissa. It needs no variable shift, and does most of its work in byte lanes.
template <int kMantissaBits, RuleKind kRule>
class SmallFloatEncoder {
  using Source = LaneFormat<u16>;
  static_assert(kRule != kStochasticRule, "bf16 has too few bits of fraction");

 public:
  NUMCAST_ALWAYS_INLINE explicit SmallFloatEncoder(const CastParameters& parameters)
      : round_(parameters.rule),
        finish_(parameters.float_target),
        origin_(
            Splat<u16>((parameters.float_target.min_exponent - kMantissaBits - 2 + Source::kBias)
                       << Source::kMantissaBits)) {}

  // The result is in pack order.
  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u16> a, Vec<u16> b) const {
    return Encode(a, b, PackSigns(a, b));
  }

  // From four vectors of f32 codes, in their order.
  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<u32> a, Vec<u32> b, Vec<u32> c, Vec<u32> d) const {
    const Halves<Vec<u16>> first = PackHalves(a, b);
    const Halves<Vec<u16>> second = PackHalves(c, d);
    return FromPackOrder<4>(
        Encode(ToOddBF16(first), ToOddBF16(second), PackSigns(first.high, second.high)));
  }

  // Divides finite codes by powers of two on the way. To divide by 2^e, give origin() with e added
  // to its exponent, which must stay that of a normal bf16.
  NUMCAST_ALWAYS_INLINE Vec<u8> Scaled(const SignedSizes& a, Vec<u16> a_origin,
                                       const SignedSizes& b, Vec<u16> b_origin) const {
    const Vec<u8> sign = As<u8>(PackSaturated(a.signs, b.signs));
    if constexpr (kUsesFloats) return Finite<true>(a.sizes, a_origin, b.sizes, b_origin, sign);
    return Round(ToFixedPoint(a.sizes, a_origin), ToFixedPoint(b.sizes, b_origin), sign, Vec<u8>{});
  }
  NUMCAST_ALWAYS_INLINE Vec<u16> origin() const { return origin_; }

 private:
  static constexpr bool kUsesFloats = kHasModelessRounding && kRule == kNearestEvenRule;

  // Moves a magnitude to where its last place is 1, and lets the float unit round it there.
  template <bool kScaled>
  NUMCAST_ALWAYS_INLINE static Vec<s16> NearestCodes(Vec<u16> magnitude, Vec<u16> origin) {
    constexpr int kDropped = Source::kMantissaBits - kMantissaBits;
    constexpr u16 kLeastWhole = (Source::kBias + kMantissaBits) << Source::kMantissaBits;
    const Vec<u16> least_normal = origin + u16{(kMantissaBits + 2) << Source::kMantissaBits};
    const Vec<u16> binades = SubtractSaturated(magnitude & Source::kInfinity, least_normal);
    const Vec<u16> moved = kScaled
                               ? SubtractSaturated(magnitude - binades + kLeastWhole, least_normal)
                               : magnitude + (kLeastWhole - least_normal) - binades;
    return PackSaturated(NearestS32InAnyMode(As<float>(Join<0>(Vec<u16>{}, moved))),
                         NearestS32InAnyMode(As<float>(Join<1>(Vec<u16>{}, moved)))) +
           AsSigned(binades >> kDropped);
  }

  // For magnitudes that are not NaN.
  template <bool kScaled>
  NUMCAST_ALWAYS_INLINE Vec<u8> Finite(Vec<u16> a, Vec<u16> a_origin, Vec<u16> b, Vec<u16> b_origin,
                                       Vec<u8> sign) const {
    return finish_.Number(PackSaturatedUnsigned(NearestCodes<kScaled>(a, a_origin),
                                                NearestCodes<kScaled>(b, b_origin)),
                          sign);
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> Encode(Vec<u16> a, Vec<u16> b, Vec<s8> signs) const {
    const Vec<u8> sign = As<u8>(signs);
    const Vec<u16> mask = InRegister(Splat<u16>(Source::kMagnitudeMask));
    a &= mask;
    b &= mask;
    const Vec<u16> max = Splat<u16>(Source::kInfinity - 1);
    if constexpr (kUsesFloats) {
      const Vec<u8> codes = Finite<false>(a, origin_, b, origin_, sign);
      if (__builtin_expect(!wary_ && !AnyAbove(Max(a, b), Source::kInfinity), 1)) return codes;
      wary_ = true;
      return finish_.WithNaNs(codes, sign,
                              As<u8>(PackSaturated(AsSigned(a - max), AsSigned(b - max))));
    }
    // To nearest an infinity needs no mark, so NEON takes the high byte, which is 2 just for NaN.
    constexpr auto kLift = static_cast<u16>(0x200 - (Source::kInfinity + 1));
    const Vec<u8> special = As<u8>(kNeon && kRule == kNearestEvenRule
                                       ? AsSigned(PackHalves(a + kLift, b + kLift).high)
                                       : PackSaturated(AsSigned(a - max), AsSigned(b - max)));
    return Round(ToFixedPoint(a, origin_), ToFixedPoint(b, origin_), sign, special);
  }

  // The target's code times 256. Less origin_, half the least subnormal is 128 and each binade adds
  // 128. The code must instead double with each binade until the normals begin, so the slope
  // doubles at 256, 512 and so on: 3 least subnormals are 448, then 640, then 768.
  NUMCAST_ALWAYS_INLINE Vec<u16> ToFixedPoint(Vec<u16> magnitude, Vec<u16> origin) const {
    Vec<u16> value = SubtractSaturated(magnitude, origin);
    if constexpr (kNeon && kRule == kNearestEvenRule && kMantissaBits > 1) {
      // All below half the least subnormal becomes that tie, which goes to zero too.
      value = SubtractSaturated(magnitude, origin + 128);
      const Vec<u16> doublings = Min(value >> 7, Splat<u16>(kMantissaBits + 1));
      return ShiftLeftSaturated(value + 128 - doublings * InRegister(Splat<u16>(128)), doublings);
    }
    if constexpr (kRule == kAnyRule) value = Max(value, Min(magnitude, Splat<u16>(1)));
#pragma GCC unroll 5
    for (int binade = 0; binade <= kMantissaBits; ++binade) {
      value = AddSaturated(value, SubtractSaturated(value, Splat<u16>(256 << binade)));
    }
    return value;
  }

  NUMCAST_ALWAYS_INLINE Vec<u8> Round(Vec<u16> a, Vec<u16> b, Vec<u8> sign, Vec<u8> special) const {
    const Halves<Vec<u8>> value = PackHalves(a, b);
    // Any code from 0x80 on overflows; the cap keeps 0xff from rounding up to 0.
    return finish_(round_({Min(value.high, Splat<u8>(0x80)), value.low}, sign), sign, special);
  }

  Rounder<u8, kRule> round_;
  FloatFinisher<u8, kRule> finish_;
  Vec<u16> origin_;
  mutable bool wary_ = false;  // As in BF16Encoder.
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_FLOAT_ENCODERS_H_
