// Comparisons and classes of single values: in constant expressions, on the host, and in CUDA, HIP
// and SYCL kernels. numcast/relational.h has the same operations for arrays, and scalar/opencl.h
// has them with OpenCL's names and truth values.
//
//   constexpr auto nan = Float8E4M3FNUZ::FromBits(0x80);
//   static_assert(IsNaN(nan) && !SignBit(nan) && IsNotEqual(nan, Float8E4M3FNUZ(0)));
//
// They read the bits, so they hold under -ffast-math and flush-to-zero, and raise no flag.
#ifndef NUMCAST_SCALAR_RELATIONAL_H_
#define NUMCAST_SCALAR_RELATIONAL_H_

#include <cstdint>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/bitwise.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/unpacked.h"

namespace numcast {
namespace internal {

// Two values are less, equal, greater or unordered. A relation is a set of these outcomes.
enum Relation : std::uint8_t {
  kLess = 1,
  kEqual = 2,
  kGreater = 4,
  kUnordered = 8,
  kLessEqual = kLess | kEqual,
  kGreaterEqual = kGreater | kEqual,
  kLessGreater = kLess | kGreater,
  kOrdered = kLessGreater | kEqual,
  kNotEqual = kLessGreater | kUnordered,
};

enum class FloatClass : std::uint8_t { kFinite, kInfinite, kNaN, kNormal, kSignBit };

// The functions of codes take them with no bits set above the format's width.
//
// An unsigned number that orders as the value does. The two zeros have one rank.
NUMCAST_SCALAR std::uint64_t RankOf(const Format& format, std::uint64_t code) {
  const std::uint64_t sign = format.sign_bit();
  return format.is_float() && (code & sign) != 0 ? sign - (code ^ sign) : code ^ sign;
}

NUMCAST_SCALAR bool CodesRelate(Relation relation, const Format& format, std::uint64_t a,
                                std::uint64_t b) {
  if (format.is_nan(a) || format.is_nan(b)) return (relation & kUnordered) != 0;
  a = RankOf(format, a);
  b = RankOf(format, b);
  return (relation & (a < b ? kLess : a == b ? kEqual : kGreater)) != 0;
}

NUMCAST_SCALAR bool CodeIsIn(FloatClass set, const Format& format, std::uint64_t code) {
  const Unpacked value = UnpackFloat(format, code);
  if (set == FloatClass::kSignBit) return value.negative;
  if (set == FloatClass::kNaN) return value.category == Category::kNaN;
  if (set == FloatClass::kInfinite) return value.category == Category::kInfinity;
  if (set == FloatClass::kFinite) {
    return value.category == Category::kZero || value.category == Category::kFinite;
  }
  return value.category == Category::kFinite && value.exponent >= format.min_exponent();
}

template <typename T>
NUMCAST_SCALAR bool Relate(Relation relation, T a, T b) {
  constexpr Format kFormat = FormatOf(kPrimitiveTypeOf<T>);
  return CodesRelate(relation, kFormat, ToBits(a), ToBits(b));
}

template <typename T>
NUMCAST_SCALAR bool IsIn(FloatClass set, T x) {
  constexpr Format kFormat = FormatOf(kPrimitiveTypeOf<T>);
  return CodeIsIn(set, kFormat, ToBits(x));
}

}  // namespace internal

// For floats, integers and bool. -0 equals +0. With a NaN operand, IsNotEqual and IsUnordered are
// true and the others are false.
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsEqual(T a, T b) {
  return internal::Relate(internal::kEqual, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsNotEqual(T a, T b) {
  return internal::Relate(internal::kNotEqual, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsGreater(T a, T b) {
  return internal::Relate(internal::kGreater, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsGreaterEqual(T a, T b) {
  return internal::Relate(internal::kGreaterEqual, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsLess(T a, T b) {
  return internal::Relate(internal::kLess, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsLessEqual(T a, T b) {
  return internal::Relate(internal::kLessEqual, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsLessGreater(T a, T b) {
  return internal::Relate(internal::kLessGreater, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsOrdered(T a, T b) {
  return internal::Relate(internal::kOrdered, a, b);
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsUnordered(T a, T b) {
  return internal::Relate(internal::kUnordered, a, b);
}

// For floats. Zeros and subnormals are not normal. SignBit is true for -0 and for a NaN with its
// sign set, but the one NaN of an fnuz format has no sign.
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsFinite(T x) {
  return internal::IsIn(internal::FloatClass::kFinite, x);
}
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsInf(T x) {
  return internal::IsIn(internal::FloatClass::kInfinite, x);
}
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsNaN(T x) {
  return internal::IsIn(internal::FloatClass::kNaN, x);
}
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool IsNormal(T x) {
  return internal::IsIn(internal::FloatClass::kNormal, x);
}
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool SignBit(T x) {
  return internal::IsIn(internal::FloatClass::kSignBit, x);
}

// The value for false comes first, as in OpenCL. The condition is a bool, or an integer mask whose
// top bit decides. opencl::select has OpenCL's other rule for a scalar mask.
template <typename T, typename Condition, internal::RequireReal<T> = 0,
          internal::RequireIntegerOrPred<Condition> = 0>
NUMCAST_HOST_DEVICE constexpr T Select(T if_false, T if_true, Condition condition) {
  constexpr int kWidth = internal::kWidthOf<Condition>;
  static_assert(
      std::is_same_v<Condition, bool> || kWidth == internal::kWidthOf<T> || kWidth == 8 * sizeof(T),
      "the condition is a bool, or a mask as wide as the values");
  return FromBits<T>(ToBits(condition) >> (kWidth - 1) != 0 ? ToBits(if_true) : ToBits(if_false));
}

// Each bit comes from if_set where `mask` has a 1, and from if_clear elsewhere.
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr T BitSelect(T if_clear, T if_set, T mask) {
  const std::uint64_t chosen = ToBits(mask);
  return FromBits<T>((ToBits(if_clear) & ~chosen) | (ToBits(if_set) & chosen));
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_RELATIONAL_H_
