// Packs and unpacks the codes of a FloatFormat, with the rounding routine of scalar/round.h. This
// defines the results for single values, arrays and a scheme's elements.
#ifndef NUMCAST_INTERNAL_FORMAT_RULES_H_
#define NUMCAST_INTERNAL_FORMAT_RULES_H_

#include <cstdint>

#include "numcast/float_format.h"
#include "numcast/macros.h"
#include "numcast/rounding.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/unpacked.h"

namespace numcast::internal {

// The codes that the values of one sign get at the edges of a format.
struct EdgeCodes {
  std::uint32_t most = 0;  // The largest rounded magnitude that does not overflow.
  std::uint32_t overflow = 0, infinity = 0, nan = 0, zero = 0;
  std::uint32_t underflow = 0;  // For a value other than zero whose magnitude rounds to code 0.
};

// For negative values in a format that has none.
NUMCAST_SCALAR void SetEdgesBelowRange(const FloatFormat& format, const FormatOptions& options,
                                       EdgeCodes& edges) {
  const Rounding mode = options.rounding;
  const bool by_policy = options.saturation == Saturation::kDefault;
  const bool gives_nan = format.has_nan() && (by_policy || options.saturation == Saturation::kNone);
  const bool stays_finite = !by_policy && (mode == Rounding::kTowardZero || mode == Rounding::kUp);
  edges.most = 0;
  edges.infinity = gives_nan ? format.nan_code() : 0;
  edges.overflow = stays_finite ? 0 : edges.infinity;
  edges.underflow = by_policy || !format.has_zero ? edges.overflow : 0;
}

NUMCAST_SCALAR EdgeCodes EdgesOf(const FloatFormat& format, const FormatOptions& options,
                                 bool negative) {
  const Rounding mode = options.rounding;
  const Saturation saturation = options.saturation;
  const bool by_policy = saturation == Saturation::kDefault;
  const bool saturates =
      by_policy ? Saturates(options.overflow) : saturation == Saturation::kFinite;
  const std::uint32_t sign = negative ? format.sign_bit() : 0, max = format.max_code();

  EdgeCodes edges;
  edges.most = max;
  if (format.has_nan()) {
    edges.nan = format.nan_code() | (options.overflow == Overflow::kSaturateUnsignedNaN ? 0 : sign);
  } else if (by_policy && saturates) {
    edges.nan = max;
  }
  const bool stands_in_nan = by_policy && !saturates && format.has_nan();
  edges.underflow = format.nans == NanCodes::kNegativeZero ? 0 : sign;
  edges.zero = !format.has_zero && stands_in_nan ? edges.nan : edges.underflow;
  if (format.has_infinity && !saturates) {
    edges.infinity = sign | (max + 1);
  } else {
    edges.infinity = stands_in_nan ? edges.nan : sign | max;
  }
  // In P3109 a signed format's infinity has an odd code, and rounding to odd reaches it.
  const bool stays_finite = saturation == Saturation::kPropagate || mode == Rounding::kTowardZero ||
                            mode == (negative ? Rounding::kUp : Rounding::kDown) ||
                            (mode == Rounding::kToOdd && (by_policy || !format.has_sign));
  edges.overflow = stays_finite ? sign | max : edges.infinity;
  if (negative && !format.has_sign) SetEdgesBelowRange(format, options, edges);
  return edges;
}

// The bits of a code that take the top of a NaN's payload. Formats of a byte or less get none.
NUMCAST_SCALAR std::uint32_t PayloadMask(const FloatFormat& format) {
  return format.nans == NanCodes::kIeee && format.bits() > 8 ? format.mantissa_mask() : 0;
}

// The rule for a value that counts as odd.
NUMCAST_SCALAR RoundingRule ForOdd(const RoundingRule& rule) {
  return {rule.mode, rule.positive_limit ^ rule.odd_flip, rule.negative_limit ^ rule.odd_flip, 0};
}

// The code of a finite value's magnitude, as if the format had no largest value. Without a mantissa
// every significand is 1. The parity is then the code's, as in P3109, if the format has a zero, and
// otherwise odd, as in f8e8m0fnu.
NUMCAST_SCALAR std::uint64_t RoundedMagnitude(const FloatFormat& format, const Unpacked& value,
                                              RoundingRule rule) {
  const int mantissa_bits = format.mantissa_bits;
  const int shortfall = format.min_exponent() - value.exponent;
  if (shortfall > 0) {
    if (!format.has_zero) return 0;
    const int missing_bits = format.has_subnormals ? 0 : mantissa_bits;
    return ShiftAndRound(value.significand, 63 - mantissa_bits + missing_bits + shortfall,
                         value.negative, rule)
           << missing_bits;
  }
  const int field = value.exponent + format.bias;
  if (mantissa_bits == 0 && format.has_zero && field % 2 == 0) rule.odd_flip = 0;
  // The leading bit of the rounded significand adds the last 1 to the exponent field.
  return (static_cast<std::uint64_t>(field - 1) << mantissa_bits) +
         ShiftAndRound(value.significand, 63 - mantissa_bits, value.negative, rule);
}

// `edges` are those for the value's sign.
NUMCAST_SCALAR std::uint32_t PackFormat(const FloatFormat& format, const Unpacked& value,
                                        const RoundingRule& rule, const EdgeCodes& edges) {
  if (value.category == Category::kZero) return edges.zero;
  if (value.category == Category::kInfinity) return edges.infinity;
  if (value.category == Category::kNaN) {
    const std::uint64_t payload = value.significand >> 1 >> (63 - format.mantissa_bits);
    return edges.nan | static_cast<std::uint32_t>(payload & PayloadMask(format));
  }
  const std::uint64_t magnitude = RoundedMagnitude(format, value, rule);
  if (magnitude == 0) return edges.underflow;
  if (magnitude > edges.most) return edges.overflow;
  return static_cast<std::uint32_t>(magnitude) | (value.negative ? format.sign_bit() : 0);
}

// Bits above the format's width are ignored.
NUMCAST_SCALAR Unpacked UnpackFormat(const FloatFormat& format, std::uint64_t code) {
  const bool negative = (code & format.sign_bit()) != 0;
  const std::uint64_t magnitude = code & format.magnitude_mask();
  const std::uint64_t mantissa = code & format.mantissa_mask();
  const int mantissa_bits = format.mantissa_bits;
  if (magnitude > format.max_code()) {
    if (format.has_infinity && magnitude - 1 == format.max_code()) {
      return {Category::kInfinity, negative};
    }
    const std::uint64_t payload = format.nans == NanCodes::kIeee ? mantissa : 0;
    return {Category::kNaN, negative, 0, payload << 1 << (63 - mantissa_bits)};
  }
  const int field = static_cast<int>(magnitude >> mantissa_bits);
  if (field != 0 || !format.has_zero) {
    return Normalize(negative, mantissa + format.mantissa_mask() + 1,
                     field - format.bias - mantissa_bits);
  }
  if (negative && magnitude == 0 && !format.has_negative_zero()) return {Category::kNaN};
  return Normalize(negative, format.has_subnormals ? mantissa : 0,
                   format.min_exponent() - mantissa_bits);
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_FORMAT_RULES_H_
