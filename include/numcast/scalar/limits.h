// std::numeric_limits for the value types, computed from their formats. value.h includes this.
#ifndef NUMCAST_SCALAR_LIMITS_H_
#define NUMCAST_SCALAR_LIMITS_H_

#include <cstdint>
#include <limits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {

// floor(exponent * log10(2)), for the small exponents of the value types.
constexpr int DecimalExponentOfPowerOfTwo(int exponent) {
  const int scaled = exponent * 30103;
  return (scaled - (scaled < 0 ? 99999 : 0)) / 100000;
}

// floor(log10(x)) for x >= 1.
constexpr int DecimalExponent(double x) { return x < 10 ? 0 : 1 + DecimalExponent(x / 10); }

}  // namespace numcast::internal

template <numcast::PrimitiveType kType>
class std::numeric_limits<numcast::Value<kType>> {
  using T = numcast::Value<kType>;
  static constexpr numcast::internal::Format kFormat = numcast::internal::FormatOf(kType);
  static constexpr bool kFloat = kFormat.is_float();
  static constexpr int kMantissaBits = kFormat.mantissa_bits;
  static constexpr std::uint64_t kInfinity = kFormat.has_infinity() ? kFormat.infinity_code() : 0;
  static constexpr std::uint64_t kQuietNaN = kFormat.has_nan() ? kFormat.nan_code() : 0;

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = kFormat.has_sign();
  static constexpr bool is_integer = !kFloat;
  static constexpr bool is_exact = !kFloat;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = !kFloat && !is_signed;
  static constexpr bool is_iec559 = kType == numcast::PrimitiveType::kF16;
  static constexpr bool has_infinity = kFormat.has_infinity();
  static constexpr bool has_quiet_NaN = kFormat.has_nan();
  static constexpr bool has_signaling_NaN = kFormat.has_infinity();
  static constexpr std::float_denorm_style has_denorm =
      kMantissaBits > 0 ? std::denorm_present : std::denorm_absent;
  static constexpr bool has_denorm_loss = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = false;
  static constexpr std::float_round_style round_style =
      kFloat ? std::round_to_nearest : std::round_toward_zero;

  static constexpr int radix = 2;
  static constexpr int digits = kFloat ? kMantissaBits + 1 : kFormat.bits - (is_signed ? 1 : 0);
  static constexpr int digits10 =
      numcast::internal::DecimalExponentOfPowerOfTwo(kFloat ? kMantissaBits : digits);
  static constexpr int max_digits10 =
      kFloat ? numcast::internal::DecimalExponentOfPowerOfTwo(digits) + 2 : 0;
  static constexpr int min_exponent = kFloat ? kFormat.min_exponent() + 1 : 0;
  static constexpr int max_exponent = kFloat ? kFormat.max_exponent() + 1 : 0;
  static constexpr int min_exponent10 =
      kFloat ? -numcast::internal::DecimalExponentOfPowerOfTwo(-kFormat.min_exponent()) : 0;
  static constexpr int max_exponent10 =
      kFloat ? numcast::internal::DecimalExponent(numcast::FromBits<double>(
                   numcast::ConvertBits(kType, numcast::PrimitiveType::kF64, kFormat.max_code())))
             : 0;

  // The parentheses keep off the macros of windows.h.
  NUMCAST_SCALAR static T(max)() noexcept { return Code(numcast::MaxBits(kType)); }
  NUMCAST_SCALAR static T lowest() noexcept { return Code(numcast::LowestBits(kType)); }
  NUMCAST_SCALAR static T(min)() noexcept {
    return kFloat ? Code(numcast::MinNormalBits(kType)) : lowest();
  }
  NUMCAST_SCALAR static T denorm_min() noexcept {
    return Code(kFloat ? numcast::MinPositiveBits(kType) : 0);
  }
  NUMCAST_SCALAR static T epsilon() noexcept { return T(kFloat ? 1.0 / (1 << kMantissaBits) : 0); }
  NUMCAST_SCALAR static T round_error() noexcept { return T(kFloat ? 0.5 : 0); }
  NUMCAST_SCALAR static T infinity() noexcept { return Code(kInfinity); }
  NUMCAST_SCALAR static T quiet_NaN() noexcept { return Code(kQuietNaN); }
  NUMCAST_SCALAR static T signaling_NaN() noexcept {
    return Code(has_signaling_NaN ? kInfinity + 1 : kQuietNaN);
  }

 private:
  NUMCAST_SCALAR static T Code(std::uint64_t code) { return numcast::FromBits<T>(code); }
};

#endif  // NUMCAST_SCALAR_LIMITS_H_
