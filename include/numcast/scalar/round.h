// Internal. The one rounding routine, and the packing of its result. This defines every result of
// the library; it is all integer arithmetic, so no compiler flag or CPU mode can change it.
#ifndef NUMCAST_SCALAR_ROUND_H_
#define NUMCAST_SCALAR_ROUND_H_

#include <cstdint>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/unpacked.h"

namespace numcast::internal {

// A mode as three numbers. A magnitude is rounded away from zero if its dropped fraction, in units
// of 2^-64, exceeds the limit for its sign; if the kept part is odd, the limit is first xored with
// odd_flip. Nearest-even has the limit 0x80..0, so a tie stays; flipped it is 0x7f..f, so a tie
// goes up. The top bits of the three numbers are the same rule for a narrower fraction.
struct RoundingRule {
  Rounding mode;
  std::uint64_t positive_limit;
  std::uint64_t negative_limit;
  std::uint64_t odd_flip;
};

// kDefault and kStochastic give nearest-even.
NUMCAST_SCALAR RoundingRule RuleFor(Rounding mode) {
  constexpr std::uint64_t kAlways = 0;
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  constexpr std::uint64_t kNever = ~kAlways;
  switch (mode) {
    case Rounding::kNearestAway:
      return {mode, kHalf - 1, kHalf - 1, 0};
    case Rounding::kTowardZero:
      return {mode, kNever, kNever, 0};
    case Rounding::kUp:
      return {mode, kAlways, kNever, 0};
    case Rounding::kDown:
      return {mode, kNever, kAlways, 0};
    case Rounding::kToOdd:
      return {mode, kAlways, kAlways, kNever};
    default:
      return {Rounding::kNearestEven, kHalf, kHalf, kNever};
  }
}

// Rounds away from zero if the fraction plus random / 2^16 reaches 1.
NUMCAST_SCALAR RoundingRule StochasticRule(std::uint16_t random) {
  const std::uint64_t limit = ~(std::uint64_t{random} << 48);
  return {Rounding::kStochastic, limit, limit, 0};
}

// significand / 2^shift, rounded to an integer. The shift is not negative.
NUMCAST_SCALAR std::uint64_t ShiftAndRound(std::uint64_t significand, int shift, bool negative,
                                           const RoundingRule& rule) {
  std::uint64_t kept = 0;
  std::uint64_t fraction = 1;
  if (shift < 64) {
    kept = significand >> shift;
    fraction = significand << 1 << (63 - shift);
  } else if (shift < 128) {
    fraction = significand >> (shift - 64) | ((significand & LowBits(shift - 64)) != 0 ? 1 : 0);
  }
  const std::uint64_t limit = negative ? rule.negative_limit : rule.positive_limit;
  return kept + (fraction > (limit ^ (rule.odd_flip & (0 - (kept & 1)))) ? 1 : 0);
}

// The code, without its sign, that an infinity becomes.
NUMCAST_SCALAR std::uint64_t InfinityMagnitude(const Format& format, Overflow overflow) {
  return format.max_code() + (format.has_nan() && !Saturates(overflow) ? 1 : 0);
}

// The code, without its sign, that a finite value past the largest becomes.
NUMCAST_SCALAR std::uint64_t OverflowMagnitude(const Format& format, bool negative, Rounding mode,
                                               Overflow overflow) {
  const bool stays_finite = mode == Rounding::kTowardZero || mode == Rounding::kToOdd ||
                            mode == (negative ? Rounding::kUp : Rounding::kDown);
  return stays_finite ? format.max_code() : InfinityMagnitude(format, overflow);
}

// A NaN is made quiet and keeps the top of its payload, as x86 and Arm conversions do. Formats of
// a byte or less get no payload.
NUMCAST_SCALAR std::uint64_t PackNaN(const Format& format, const Unpacked& value,
                                     Overflow overflow) {
  if (!format.has_nan()) return Saturates(overflow) ? format.max_code() : 0;
  const std::uint64_t payload =
      format.bits > 8 ? value.significand >> 1 >> (63 - format.mantissa_bits) : 0;
  const bool negative = value.negative && overflow != Overflow::kSaturateUnsignedNaN;
  return (negative ? format.sign_bit() : 0) | format.nan_code() | payload;
}

NUMCAST_SCALAR std::uint64_t PackFloat(const Format& format, const Unpacked& value,
                                       const RoundingRule& rule, Overflow overflow) {
  if (value.category == Category::kNaN) return PackNaN(format, value, overflow);
  if (value.category == Category::kZero && !format.has_zero()) {
    return Saturates(overflow) ? 0 : format.nan_code();
  }
  if (value.negative && !format.has_sign() && value.category != Category::kZero) {
    return format.nan_code();
  }

  std::uint64_t magnitude = 0;
  if (value.category == Category::kInfinity) {
    magnitude = InfinityMagnitude(format, overflow);
  } else if (value.category == Category::kFinite) {
    const int shortfall =
        value.exponent < format.min_exponent() ? format.min_exponent() - value.exponent : 0;
    if (shortfall > 0 && !format.has_zero()) return 0;
    // The leading bit of the rounded significand adds the last 1 to the exponent field, so a carry
    // out of the mantissa, or out of the subnormals, needs no case of its own.
    const int field = value.exponent + shortfall + format.bias - 1;
    magnitude = (static_cast<std::uint64_t>(field) << format.mantissa_bits) +
                ShiftAndRound(value.significand, 63 - format.mantissa_bits + shortfall,
                              value.negative, rule);
    if (value.exponent > format.max_exponent() || magnitude > format.max_code()) {
      magnitude = OverflowMagnitude(format, value.negative, rule.mode, overflow);
    }
  }
  const bool negative = value.negative && (magnitude != 0 || format.has_negative_zero());
  return (negative ? format.sign_bit() : 0) | magnitude;
}

NUMCAST_SCALAR std::uint64_t PackInteger(const Format& format, const Unpacked& value,
                                         const RoundingRule& rule, bool wrap) {
  if (value.category == Category::kZero || value.category == Category::kNaN) return 0;
  const bool finite = value.category == Category::kFinite;
  const bool fits_64_bits = finite && value.exponent < 64;
  std::uint64_t magnitude = 0;
  if (fits_64_bits) {
    magnitude = ShiftAndRound(value.significand, 63 - value.exponent, value.negative, rule);
  } else if (finite && value.exponent < 127) {
    magnitude = value.significand << (value.exponent - 63);
  }
  const std::uint64_t limit = value.negative ? format.sign_bit() : format.max_code();
  if (!wrap && (!fits_64_bits || magnitude > limit)) magnitude = limit;
  return (value.negative ? 0 - magnitude : magnitude) & LowBits(format.bits);
}

}  // namespace numcast::internal

#endif  // NUMCAST_SCALAR_ROUND_H_
