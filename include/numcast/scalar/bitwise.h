// Bit operations on single integers: in constant expressions, on the host, and in CUDA, HIP and
// SYCL kernels. numcast/bitwise.h has the same operations for arrays.
//
//   static_assert(PopulationCount(Int4(-1)) == 4);
//   static_assert(ShiftRightArithmetic<std::uint8_t>(251, 8) == 255);
//
// They take any of the 14 integer types, and work on the bits that the type stores: nothing is
// promoted to int first. Every argument has a defined result.
#ifndef NUMCAST_SCALAR_BITWISE_H_
#define NUMCAST_SCALAR_BITWISE_H_

#include <cstdint>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/unpacked.h"

namespace numcast {
namespace internal {

template <typename T>
using RequireInteger = std::enable_if_t<IsInteger(kPrimitiveTypeOf<T>), int>;
template <typename T>
using RequireIntegerOrPred =
    std::enable_if_t<IsInteger(kPrimitiveTypeOf<T>) || std::is_same_v<T, bool>, int>;
template <typename T>
using RequireReal = std::enable_if_t<kIsReal<T>, int>;

template <typename T>
inline constexpr int kWidthOf = BitWidth(kPrimitiveTypeOf<T>);

enum class BitCount : std::uint8_t { kPopulation, kLeadingZeros, kTrailingZeros };
enum class Shift : std::uint8_t {
  kLeft,
  kRightLogical,
  kRightArithmetic,
  kRotateLeft,
  kRotateRight,
};

NUMCAST_SCALAR int PopulationCount64(std::uint64_t x) {
#if (defined(__GNUC__) || defined(__clang__)) && !defined(__CUDA_ARCH__)
  return __builtin_popcountll(x);
#else
#if defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) return __popcll(x);
#endif
  int count = 0;
  for (; x != 0; x &= x - 1) ++count;
  return count;
#endif
}

// These two take codes with no bits set above `width`, which is a power of two.
NUMCAST_SCALAR int CountBits(BitCount what, int width, std::uint64_t code) {
  if (what == BitCount::kLeadingZeros) return LeadingZeros64(code) - (64 - width);
  if (what == BitCount::kTrailingZeros) code = ~code & (code - 1) & LowBits(width);
  return PopulationCount64(code);
}

NUMCAST_SCALAR std::uint64_t ShiftCode(Shift shift, int width, std::uint64_t code,
                                       std::uint64_t count) {
  const auto bits = static_cast<std::uint64_t>(width);
  const std::uint64_t all = LowBits(width);
  if (shift == Shift::kRotateLeft || shift == Shift::kRotateRight) {
    const std::uint64_t left = (shift == Shift::kRotateLeft ? count : 0 - count) & (bits - 1);
    return (code << left | code >> ((0 - left) & (bits - 1))) & all;
  }
  // The code of a negative count is at least the width.
  const std::uint64_t fill = shift == Shift::kRightArithmetic && code > all / 2 ? all : 0;
  if (count >= bits) return fill;
  return shift == Shift::kLeft ? code << count & all : ((code ^ fill) >> count) ^ fill;
}

template <typename T>
NUMCAST_SCALAR T ShiftValue(Shift shift, T x, T count) {
  return FromBits<T>(ShiftCode(shift, kWidthOf<T>, ToBits(x), ToBits(count)));
}

}  // namespace internal

// These four also take bool.
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T BitwiseAnd(T a, T b) {
  return FromBits<T>(ToBits(a) & ToBits(b));
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T BitwiseOr(T a, T b) {
  return FromBits<T>(ToBits(a) | ToBits(b));
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T BitwiseXor(T a, T b) {
  return FromBits<T>(ToBits(a) ^ ToBits(b));
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T BitwiseNot(T x) {
  return FromBits<T>(ToBits(x) ^ internal::LowBits(internal::kWidthOf<T>));
}

// Counts the stored bits, not those of the magnitude: an int8_t of -1 has 8.
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int PopulationCount(T x) {
  return internal::CountBits(internal::BitCount::kPopulation, internal::kWidthOf<T>, ToBits(x));
}

// Both give the type's width for 0.
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int CountLeadingZeros(T x) {
  return internal::CountBits(internal::BitCount::kLeadingZeros, internal::kWidthOf<T>, ToBits(x));
}
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr int CountTrailingZeros(T x) {
  return internal::CountBits(internal::BitCount::kTrailingZeros, internal::kWidthOf<T>, ToBits(x));
}

// A count that is negative, or at least the width, shifts every bit out. The arithmetic shift
// fills with copies of the top bit, also in an unsigned type, and the others with zeros.
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ShiftLeft(T x, T count) {
  return internal::ShiftValue(internal::Shift::kLeft, x, count);
}
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ShiftRightLogical(T x, T count) {
  return internal::ShiftValue(internal::Shift::kRightLogical, x, count);
}
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ShiftRightArithmetic(T x, T count) {
  return internal::ShiftValue(internal::Shift::kRightArithmetic, x, count);
}

// The count is taken modulo the width, so a negative one rotates the other way.
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr T RotateLeft(T x, T count) {
  return internal::ShiftValue(internal::Shift::kRotateLeft, x, count);
}
template <typename T, internal::RequireInteger<T> = 0>
NUMCAST_HOST_DEVICE constexpr T RotateRight(T x, T count) {
  return internal::ShiftValue(internal::Shift::kRotateRight, x, count);
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_BITWISE_H_
