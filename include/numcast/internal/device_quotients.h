// Quotients in the GPU's float arithmetic that round to the elements of tile_rules.h.
#ifndef NUMCAST_INTERNAL_DEVICE_QUOTIENTS_H_
#define NUMCAST_INTERNAL_DEVICE_QUOTIENTS_H_

#include <cstdint>

#include "numcast/internal/device_codes.h"
#include "numcast/internal/device_pairs.h"
#include "numcast/scheme.h"

namespace numcast::internal::device {

NUMCAST_DEVICE float Plus(float a, float b) { return Compute<FloatOp::kAdd>(a, b); }
NUMCAST_DEVICE float Times(float a, float b, Rounding mode = Rounding::kNearestEven) {
  return Compute<FloatOp::kMultiply>(a, b, 0, mode);
}
NUMCAST_DEVICE float Over(float a, float b) { return Compute<FloatOp::kDivide>(a, b); }
NUMCAST_DEVICE float TimesPlus(float a, float b, float c, Rounding mode = Rounding::kNearestEven) {
  return Compute<FloatOp::kFusedMultiplyAdd>(a, b, c, mode);
}

// 1 if a normal f32 has more than 12 significant bits. So then has each of its multiples, which is
// therefore neither a value of 16 bits nor a tie between two.
NUMCAST_DEVICE std::uint32_t IsLong(float scale) { return Min(ToBits(scale) & 0xfff, 1u); }

// Divides by factor * scale, where the factor has at most 4 bits.
//
// The reciprocal is held in two positive parts, whose sum is too large by about 2^-37 of itself. A
// tie between two elements has at most 8 bits, so a quotient that is not that tie differs from it
// by 2^-32 of itself or more. Hence the product, rounded toward zero, is below the tie just if the
// quotient is. If the product equals the tie, a sticky bit must tell whether the quotient does too.
template <bool kHasFactor>
class Divisor {
 public:
  NUMCAST_DEVICE Divisor(float factor, float scale)
      : factor_(factor), scale_(scale), rounded_(kHasFactor ? Times(factor, scale) : scale) {
    const float estimate = EstimateReciprocal(rounded_);
    leading_ = Times(estimate, 1 - 0x1p-20f);
    float shortfall = TimesPlus(Minus(leading_), rounded_, 1);
    if (kHasFactor) {
      shortfall = TimesPlus(Minus(leading_), TimesPlus(factor, scale, Minus(rounded_)), shortfall);
    }
    trailing_ = Times(Plus(shortfall, 0x1p-37f), estimate);
  }

  // Whether Estimate holds for all finite values.
  NUMCAST_DEVICE bool CanEstimate() const { return IsFrom(kHasFactor ? 0x1p-100f : 0x1p-126f); }

  // Whether the other functions do for values up to this magnitude. No step then overflows, and no
  // remainder vanishes. Zeros have no remainder, so they also do with the least computed scale.
  NUMCAST_DEVICE bool CanCorrect(float largest) const {
    return Both(ToBits(largest) == 0 ? CanEstimate() : IsFrom(0x1p-100f),
                ToBits(Times(largest, leading_)) <= ToBits(0x1p100f));
  }

  // The quotient rounded toward zero, or one step more.
  NUMCAST_DEVICE float Estimate(float x) const {
    return TimesPlus(x, leading_, Times(x, trailing_, Rounding::kTowardZero),
                     Rounding::kTowardZero);
  }

  // The sticky bit for all values of 16 bits. A long scale gives them no tie. Under any other, a
  // quotient that is not a tie is at least 2^-20 of itself away from it, which its estimate shows.
  NUMCAST_DEVICE std::uint32_t ShortSticky() const { return IsLong(scale_); }

  // The estimate for any f32, with its own sticky bit.
  NUMCAST_DEVICE std::uint32_t WithSticky(float x) const {
    const float estimate = Estimate(x);
    return ToBits(estimate) | (Exceeds(ToBits(Remainder(x, estimate)), 0) ? 1 : 0);
  }

  // The quotient rounded toward zero. With a factor, only its first 20 bits are right.
  NUMCAST_DEVICE std::uint32_t Truncated(float x) const {
    const float estimate = Estimate(x);
    return ToBits(estimate) - (ToBits(Remainder(x, estimate)) >> 31);
  }

  // For QuotientRule::kReciprocal, and for the function below.
  NUMCAST_DEVICE float Reciprocal() const { return Over(1, rounded_); }

  // QuotientRule::kOnnx. One correction leaves the product off by less than a step. By Markstein's
  // theorem, another one with the nearest reciprocal then gives the nearest quotient.
  NUMCAST_DEVICE std::uint32_t Nearest(float x, float reciprocal) const {
    const float first = Times(x, reciprocal);
    const float second = TimesPlus(TimesPlus(Minus(first), rounded_, x), reciprocal, first);
    const float third = TimesPlus(TimesPlus(Minus(second), rounded_, x), reciprocal, second);
    return Blend(kMagnitudeMask, ToBits(third), ToBits(x));
  }

 private:
  NUMCAST_DEVICE bool IsFrom(float least) const {
    return ToBits(rounded_) - ToBits(least) <= ToBits(0x1p100f) - ToBits(least);
  }

  // Of the magnitudes. Its sign is exact wherever the estimate times the factor is.
  NUMCAST_DEVICE float Remainder(float x, float estimate) const {
    const float steps = kHasFactor ? Times(Abs(estimate), factor_) : Abs(estimate);
    return TimesPlus(Minus(steps), scale_, Abs(x));
  }

  float factor_, scale_, rounded_;
  float leading_, trailing_;
};

// x / (factor * scale) for any operands at all, as a code of f32 that is rounded to odd. f64 holds
// the divisor, and is so precise that rounding to it moves no quotient onto a value of f32.
NUMCAST_DEVICE std::uint32_t QuotientInF64(float x, float factor, float scale) {
  const auto wide = [](std::uint32_t code) {
    return FromBits<double>(Cvt<Type::kF32, Type::kF64>(code, Rounding::kNearestEven));
  };
  const std::uint64_t quotient =
      ToBits(wide(ToBits(x)) / (wide(ToBits(factor)) * wide(ToBits(scale))));
  const std::uint32_t code = Cvt<Type::kF64, Type::kF32>(quotient, Rounding::kTowardZero);
  return code | (ToBits(wide(code)) != quotient ? 1 : 0);
}

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_QUOTIENTS_H_
