// A binary float format of up to 32 bits that its user defines.
//
//   constexpr FloatFormat kTf32 = {8, 10};  // IEEE-like
//   FloatFormat e3m2 = {3, 2};
//   e3m2.has_infinity = false;
//   e3m2.nans = NanCodes::kNone;
//   const FloatFormat p4 = *FloatFormatFromName("binary8p4se");
//
// scalar/format_codes.h converts single values, and format_cast.h converts arrays.
#ifndef NUMCAST_FLOAT_FORMAT_H_
#define NUMCAST_FLOAT_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"

namespace numcast {

// Which codes are NaN.
enum class NanCodes : std::uint8_t {
  kIeee,          // Those of the top exponent, apart from infinity.
  kAllOnes,       // The largest magnitude.
  kNegativeZero,  // The code of -0.
  kNone,
};

// The three kinds of saturation in the draft of IEEE P3109. Each acts on the rounded value, and
// none overflows to NaN. In a format without a sign, the least value is the lower limit.
enum class Saturation : std::uint8_t {
  kDefault,    // The Overflow policy applies instead.
  kNone,       // Overflow gives infinity where the format has it and the mode rounds that way.
  kPropagate,  // Infinities stay where the format has them, and finite values are clamped.
  kFinite,     // Everything is clamped.
};

constexpr bool IsValid(NanCodes nans) { return nans <= NanCodes::kNone; }
constexpr bool IsValid(Saturation saturation) { return saturation <= Saturation::kFinite; }

// "all-ones", "sat-finite" and so on; "invalid" outside the enum.
constexpr std::string_view Name(NanCodes nans) {
  constexpr std::string_view kNames[] = {"ieee", "all-ones", "negative-zero", "none"};
  return IsValid(nans) ? kNames[static_cast<int>(nans)] : "invalid";
}
constexpr std::string_view Name(Saturation saturation) {
  constexpr std::string_view kNames[] = {"default", "sat-none", "sat-propagate", "sat-finite"};
  return IsValid(saturation) ? kNames[static_cast<int>(saturation)] : "invalid";
}

// A code is the sign, the exponent field and the mantissa, from the top bit down. A normal value is
// 1.mantissa * 2^(field - bias). The methods need a format for which IsValid holds.
struct FloatFormat {
  int exponent_bits = 0;
  int mantissa_bits = 0;  // Without the implicit leading bit.
  int bias = exponent_bits < 1 || exponent_bits > 31 ? 0 : (1 << (exponent_bits - 1)) - 1;
  bool has_sign = true;
  // Without subnormals, each code with an exponent field of 0 stands for zero. Without a zero
  // either, those codes are normal numbers, as in f8e8m0fnu.
  bool has_subnormals = true;
  bool has_zero = true;
  bool has_infinity = true;  // It is the largest magnitude that is not NaN.
  NanCodes nans = NanCodes::kIeee;

  NUMCAST_SCALAR int bits() const { return (has_sign ? 1 : 0) + exponent_bits + mantissa_bits; }
  NUMCAST_SCALAR bool has_nan() const { return nans != NanCodes::kNone; }
  NUMCAST_SCALAR bool has_negative_zero() const {
    return has_sign && has_zero && nans != NanCodes::kNegativeZero;
  }
  // The exponent of the least normal value.
  NUMCAST_SCALAR int min_exponent() const { return (has_zero ? 1 : 0) - bias; }

  NUMCAST_SCALAR std::uint32_t mantissa_mask() const {
    return static_cast<std::uint32_t>(internal::LowBits(mantissa_bits));
  }
  NUMCAST_SCALAR std::uint32_t magnitude_mask() const {
    return static_cast<std::uint32_t>(internal::LowBits(exponent_bits + mantissa_bits));
  }
  NUMCAST_SCALAR std::uint32_t sign_bit() const { return has_sign ? magnitude_mask() + 1 : 0; }
  // How many of the largest magnitudes are infinite or NaN.
  NUMCAST_SCALAR std::uint32_t special_codes() const {
    if (nans == NanCodes::kIeee) return mantissa_mask() + 1;
    return (has_infinity ? 1u : 0u) + (nans == NanCodes::kAllOnes ? 1u : 0u);
  }

  // The codes of the largest value, the least positive one, and the least normal one.
  NUMCAST_SCALAR std::uint32_t max_code() const { return magnitude_mask() - special_codes(); }
  NUMCAST_SCALAR std::uint32_t min_positive_code() const {
    return has_subnormals ? 1 : min_normal_code();
  }
  NUMCAST_SCALAR std::uint32_t min_normal_code() const {
    return has_zero ? mantissa_mask() + 1 : 0;
  }
  // The quiet NaN without sign or payload, if has_nan().
  NUMCAST_SCALAR std::uint32_t nan_code() const {
    if (nans == NanCodes::kNegativeZero) return sign_bit();
    return magnitude_mask() - (nans == NanCodes::kIeee ? mantissa_mask() / 2 : 0);
  }
};

constexpr bool operator==(const FloatFormat& a, const FloatFormat& b) {
  return a.exponent_bits == b.exponent_bits && a.mantissa_bits == b.mantissa_bits &&
         a.bias == b.bias && a.has_sign == b.has_sign && a.has_subnormals == b.has_subnormals &&
         a.has_zero == b.has_zero && a.has_infinity == b.has_infinity && a.nans == b.nans;
}
constexpr bool operator!=(const FloatFormat& a, const FloatFormat& b) { return !(a == b); }

// How values are rounded to a FloatFormat. The default rounding is nearest-even. Give an overflow
// policy or a saturation, but not both. The last two members are as in CastOptions.
struct FormatOptions {
  Rounding rounding = Rounding::kDefault;
  Overflow overflow = Overflow::kDefault;
  Saturation saturation = Saturation::kDefault;
  std::uint64_t seed = 0;
  std::uint64_t first_index = 0;
};

// Null for a format that makes sense. Otherwise a sentence that names the wrong field.
constexpr const char* WhyInvalid(const FloatFormat& format) {
  const int exponent_bits = format.exponent_bits, mantissa_bits = format.mantissa_bits;
  if (exponent_bits < 0 || exponent_bits > 11) return "exponent_bits is from 0 to 11, as in f64";
  if (mantissa_bits < 0) return "mantissa_bits cannot be negative";
  if (mantissa_bits > 32 || format.bits() > 32) {
    return "mantissa_bits, exponent_bits and the sign add up to more than 32 bits";
  }
  if (!IsValid(format.nans)) return "nans is not a valid NanCodes";
  if (!format.has_zero && format.has_subnormals) {
    return "has_zero is false, so has_subnormals must be false too";
  }
  if (format.nans == NanCodes::kIeee &&
      (exponent_bits == 0 || (mantissa_bits == 0 && format.has_infinity))) {
    return "nans is ieee, which needs an exponent bit and a mantissa bit; use all-ones, "
           "negative-zero or none";
  }
  if (format.nans == NanCodes::kNegativeZero && (!format.has_sign || !format.has_zero)) {
    return "nans is negative-zero, which needs a sign and a zero";
  }
  if (format.special_codes() > format.magnitude_mask() ||
      format.max_code() < (format.has_subnormals ? 1 : internal::LowBits(mantissa_bits) + 1) *
                              (format.has_zero ? 1 : 0)) {
    return "exponent_bits and mantissa_bits leave no code for a positive number";
  }
  constexpr int kMostExponent = 1023, kLeastPlace = -1074;
  const std::int64_t bias = format.bias;
  const auto top_field =
      static_cast<std::int64_t>(std::uint64_t{format.max_code()} >> mantissa_bits);
  if (top_field - bias > kMostExponent) return "bias is so low that f64 lacks the largest values";
  if ((format.has_zero ? 1 : 0) - bias - mantissa_bits < kLeastPlace) {
    return "bias is so high that f64 lacks the least values";
  }
  return nullptr;
}

constexpr bool IsValid(const FloatFormat& format) { return WhyInvalid(format) == nullptr; }

// Nothing for f64, and for a type that is not a real float.
constexpr std::optional<FloatFormat> FloatFormatOf(PrimitiveType type) {
  using internal::Specials;
  const internal::Format row = internal::FormatOf(type);
  if (!row.is_float() || row.bits > 32) return std::nullopt;
  FloatFormat format = {row.exponent_bits, row.mantissa_bits, row.bias,          row.has_sign(),
                        row.has_zero(),    row.has_zero(),    row.has_infinity()};
  if (row.specials == Specials::kNone) format.nans = NanCodes::kNone;
  if (row.specials == Specials::kNanIsAllOnes) format.nans = NanCodes::kAllOnes;
  if (row.specials == Specials::kNanIsNegativeZero) format.nans = NanCodes::kNegativeZero;
  return format;
}

// A format of P3109. The precision counts the implicit bit, and an extended format has infinities.
constexpr FloatFormat P3109Format(int bits, int precision, bool has_sign, bool is_extended) {
  FloatFormat format = {bits - precision + (has_sign ? 0 : 1), precision - 1};
  ++format.bias;
  format.has_sign = has_sign;
  format.has_infinity = is_extended;
  format.nans = has_sign ? NanCodes::kNegativeZero : NanCodes::kAllOnes;
  return format;
}

namespace internal {

// 0 unless the text is a number of up to nine digits.
constexpr std::size_t SizeFromDigits(std::string_view digits) {
  if (digits.size() > 9) return 0;
  std::size_t size = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return 0;
    size = 10 * size + static_cast<std::size_t>(digit - '0');
  }
  return size;
}

// The format may be one that f64 cannot hold.
constexpr std::optional<FloatFormat> P3109FormatFromName(std::string_view name) {
  constexpr std::string_view kPrefix = "binary";
  if (name.substr(0, kPrefix.size()) != kPrefix) return std::nullopt;
  const std::size_t p = name.substr(0, kPrefix.size() + 10).find('p');
  if (p == name.npos || name.size() < p + 4) return std::nullopt;
  const auto bits =
      static_cast<int>(SizeFromDigits(name.substr(kPrefix.size(), p - kPrefix.size())));
  const auto precision = static_cast<int>(SizeFromDigits(name.substr(p + 1, name.size() - p - 3)));
  const char sign = name[name.size() - 2], domain = name.back();
  if ((sign != 's' && sign != 'u') || (domain != 'e' && domain != 'f') || bits < 3 ||
      precision < 1 || precision > bits - (sign == 's' ? 1 : 0)) {
    return std::nullopt;
  }
  return P3109Format(bits, precision, sign == 's', domain == 'e');
}

}  // namespace internal

// P3109's name for a valid format, or the name of a float type other than f64. The former is
// "binary", the bits, "p", the precision, s or u for signed or unsigned, and e or f for extended or
// finite. Only these exact spellings are accepted.
constexpr std::optional<FloatFormat> FloatFormatFromName(std::string_view name) {
  const std::optional<FloatFormat> format = internal::P3109FormatFromName(name);
  if (format) return IsValid(*format) ? format : std::nullopt;
  return FloatFormatOf(PrimitiveTypeFromName(name).value_or(PrimitiveType{}));
}

// P3109's name for the format if it has one, and otherwise just the widths, as in "e3m2".
template <typename String = std::string>
String ToString(const FloatFormat& format) {
  const int precision = IsValid(format) ? format.mantissa_bits + 1 : 0;
  if (precision != 0 && format.bits() >= 3 && format.exponent_bits != 0 &&
      format == P3109Format(format.bits(), precision, format.has_sign, format.has_infinity)) {
    return "binary" + String(std::to_string(format.bits())) + "p" + std::to_string(precision) +
           (format.has_sign ? "s" : "u") + (format.has_infinity ? "e" : "f");
  }
  return "e" + String(std::to_string(format.exponent_bits)) + "m" +
         std::to_string(format.mantissa_bits);
}

}  // namespace numcast

#endif  // NUMCAST_FLOAT_FORMAT_H_
