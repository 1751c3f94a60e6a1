// Internal. A number taken apart, so that one rounding routine serves every format.
#ifndef NUMCAST_SCALAR_UNPACKED_H_
#define NUMCAST_SCALAR_UNPACKED_H_

#include <cstdint>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"

namespace numcast::internal {

// 64 for 0.
NUMCAST_SCALAR int LeadingZeros64(std::uint64_t x) {
  if (x == 0) return 64;
#if (defined(__GNUC__) || defined(__clang__)) && !defined(__CUDA_ARCH__)
  return __builtin_clzll(x);
#else
#if defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) return __clzll(static_cast<long long>(x));
#endif
  int zeros = 0;
  for (int step = 32; step > 0; step /= 2) {
    if ((x << zeros) >> (64 - step) == 0) zeros += step;
  }
  return zeros;
#endif
}

enum class Category : std::uint8_t { kZero, kFinite, kInfinity, kNaN };

// kFinite is significand * 2^(exponent - 63), with the significand's top bit set. A producer that
// drops bits sets the lowest one instead. For kNaN the significand is the left-aligned payload.
struct Unpacked {
  Category category = Category::kZero;
  bool negative = false;
  int exponent = 0;
  std::uint64_t significand = 0;
};

// The value magnitude * 2^scale.
NUMCAST_SCALAR Unpacked Normalize(bool negative, std::uint64_t magnitude, int scale) {
  if (magnitude == 0) return {Category::kZero, negative};
  const int zeros = LeadingZeros64(magnitude);
  return {Category::kFinite, negative, scale + 63 - zeros, magnitude << zeros};
}

NUMCAST_SCALAR Unpacked UnpackFloat(const Format& format, std::uint64_t code) {
  const bool negative = (code & format.sign_bit()) != 0;
  const std::uint64_t magnitude = code & format.magnitude_mask();
  const std::uint64_t mantissa = code & format.mantissa_mask();
  if (magnitude > format.max_code()) {
    if (!format.has_infinity()) return {Category::kNaN, negative};
    if (mantissa == 0) return {Category::kInfinity, negative};
    return {Category::kNaN, negative, 0, mantissa << 1 << (63 - format.mantissa_bits)};
  }
  const int field = static_cast<int>(magnitude >> format.mantissa_bits);
  if (field != 0 || !format.has_zero()) {
    const std::uint64_t significand = mantissa + format.mantissa_mask() + 1;
    return {Category::kFinite, negative, field - format.bias,
            significand << (63 - format.mantissa_bits)};
  }
  if (negative && magnitude == 0 && !format.has_negative_zero()) return {Category::kNaN};
  return Normalize(negative, mantissa, format.min_exponent() - format.mantissa_bits);
}

// Reads a code of a real type. Bits above its width are ignored, except that any makes pred true.
NUMCAST_SCALAR Unpacked Unpack(const Format& format, std::uint64_t code) {
  if (format.is_float()) return UnpackFloat(format, code);
  if (format.kind == Kind::kPred) return Normalize(false, code != 0 ? 1 : 0, 0);
  const bool negative = (code & format.sign_bit()) != 0;
  return Normalize(negative, (negative ? 0 - code : code) & LowBits(format.bits), 0);
}

}  // namespace numcast::internal

#endif  // NUMCAST_SCALAR_UNPACKED_H_
