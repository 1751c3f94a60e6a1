// Value types for the formats that C++ lacks. They convert only explicitly, compare by value, also
// with built-in numbers, and have std::numeric_limits. The floats have the arithmetic operators,
// which round to nearest-even. A type of fewer than 8 bits takes a byte.
//
//   constexpr BFloat16 third(1.0 / 3);
//   static_assert(third.bits() == 0x3eab && third > 0.333f && isfinite(third));
#ifndef NUMCAST_SCALAR_VALUE_H_
#define NUMCAST_SCALAR_VALUE_H_

#include <cstdint>
#include <type_traits>

#include "numcast/internal/fast_operators.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/limits.h"
#include "numcast/scalar/relational.h"
#include "numcast/scalar/traits.h"

namespace numcast {

template <PrimitiveType kType>
class Value {
  static_assert((IsFloat(kType) || IsInteger(kType)) && BitWidth(kType) <= 16,
                "use the built-in C++ type for this format");

 public:
  using Bits = internal::UnsignedOfWidth<BitWidth(kType)>;

  // As with float, `Value x;` is uninitialized and `Value{}` has the code 0.
  Value() = default;

  // Both conversions are Convert with its defaults.
  template <typename From, std::enable_if_t<kIsReal<From>, int> = NUMCAST_USES_F16C>
  NUMCAST_SCALAR explicit Value(From from) : Value(Convert<Value>(from)) {}
  template <typename To,
            std::enable_if_t<kIsReal<To> && !std::is_class_v<To>, int> = NUMCAST_USES_F16C>
  NUMCAST_SCALAR explicit operator To() const {
    return Convert<To>(*this);
  }

  NUMCAST_SCALAR static Value FromBits(Bits bits) {
    Value value{};
    value.bits_ = bits & kMask;
    return value;
  }
  NUMCAST_SCALAR Bits bits() const { return bits_ & kMask; }

  // NaN is unordered, and -0 equals +0.
  friend NUMCAST_SCALAR bool operator==(Value a, Value b) {
    return IfOrdered(a, b, a.Rank() == b.Rank());
  }
  friend NUMCAST_SCALAR bool operator<(Value a, Value b) {
    return IfOrdered(a, b, a.Rank() < b.Rank());
  }
  friend NUMCAST_SCALAR bool operator<=(Value a, Value b) {
    return IfOrdered(a, b, a.Rank() <= b.Rank());
  }
  friend NUMCAST_SCALAR bool operator!=(Value a, Value b) { return !(a == b); }
  friend NUMCAST_SCALAR bool operator>(Value a, Value b) { return b < a; }
  friend NUMCAST_SCALAR bool operator>=(Value a, Value b) { return b <= a; }

 private:
  static constexpr auto kMask = static_cast<Bits>(internal::LowBits(BitWidth(kType)));

  // Without a branch, so that the caller's loop vectorizes.
  NUMCAST_SCALAR static bool IfOrdered(Value a, Value b, bool holds) {
    constexpr internal::Format kFormat = internal::FormatOf(kType);
    const bool a_is_nan = kFormat.is_nan(a.bits()), b_is_nan = kFormat.is_nan(b.bits());
    return holds & !(a_is_nan | b_is_nan);
  }

  // An integer that orders as the value does.
  NUMCAST_SCALAR int Rank() const {
    constexpr internal::Format kFormat = internal::FormatOf(kType);
    const auto sign = static_cast<int>(bits() & kFormat.sign_bit());
    const auto rest = static_cast<int>(bits() & kFormat.magnitude_mask());
    return kFormat.is_float() && sign != 0 ? -rest : rest - sign;
  }

  Bits bits_;
};

namespace internal {

// This is long, so the compiler decides whether to inline it.
template <FloatOp kOp, typename T>
NUMCAST_HOST_DEVICE constexpr T ComputeToNearest(T a, T b) {
  return Compute<kOp>(a, b, T{}, Rounding::kNearestEven);
}

// In device code, division takes the general path. The fast one needs double, which some devices
// lack.
template <FloatOp kOp, PrimitiveType kType>
NUMCAST_SCALAR Value<kType> Operate(Value<kType> a, Value<kType> b) {
  if constexpr (BitWidth(kType) == 16 && !(NUMCAST_DEVICE_CODE && kOp == FloatOp::kDivide)) {
    if (!__builtin_is_constant_evaluated()) {
      return FromBits<Value<kType>>(FastOperators<kType>::template Apply<kOp>(a.bits(), b.bits()));
    }
  }
  return ComputeToNearest<kOp>(a, b);
}

template <typename T>
inline constexpr bool kIsBuiltInNumber =
    std::is_arithmetic_v<T>&& kIsReal<T> && !std::is_same_v<T, bool>;

template <typename A, typename B>
using RequireValueAndNumber =
    std::enable_if_t<(kIsValue<A> && kIsBuiltInNumber<B>) || (kIsBuiltInNumber<A> && kIsValue<B>),
                     int>;

// Compares through float. Every Value is a float whose last bit is 0, so rounding the other number
// to odd cannot move it onto or past the Value.
template <typename A, typename B>
NUMCAST_SCALAR bool RelateAsFloats(Relation relation, A a, B b) {
  return Relate(relation, Convert<float>(a, Rounding::kToOdd), Convert<float>(b, Rounding::kToOdd));
}

}  // namespace internal

// A Value and a built-in number compare exactly: Float16(0.1f) != 0.1f.
template <typename A, typename B, internal::RequireValueAndNumber<A, B> = NUMCAST_USES_F16C>
NUMCAST_SCALAR bool operator==(A a, B b) {
  return internal::RelateAsFloats(internal::kEqual, a, b);
}
template <typename A, typename B, internal::RequireValueAndNumber<A, B> = NUMCAST_USES_F16C>
NUMCAST_SCALAR bool operator!=(A a, B b) {
  return internal::RelateAsFloats(internal::kNotEqual, a, b);
}
template <typename A, typename B, internal::RequireValueAndNumber<A, B> = NUMCAST_USES_F16C>
NUMCAST_SCALAR bool operator<(A a, B b) {
  return internal::RelateAsFloats(internal::kLess, a, b);
}
template <typename A, typename B, internal::RequireValueAndNumber<A, B> = NUMCAST_USES_F16C>
NUMCAST_SCALAR bool operator<=(A a, B b) {
  return internal::RelateAsFloats(internal::kLessEqual, a, b);
}
template <typename A, typename B, internal::RequireValueAndNumber<A, B> = NUMCAST_USES_F16C>
NUMCAST_SCALAR bool operator>(A a, B b) {
  return internal::RelateAsFloats(internal::kGreater, a, b);
}
template <typename A, typename B, internal::RequireValueAndNumber<A, B> = NUMCAST_USES_F16C>
NUMCAST_SCALAR bool operator>=(A a, B b) {
  return internal::RelateAsFloats(internal::kGreaterEqual, a, b);
}

// The results of Add, Subtract, Multiply and Divide. A 16-bit division can set the inexact flag.
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> operator+(Value<kType> a, Value<kType> b) {
  return internal::Operate<internal::FloatOp::kAdd>(a, b);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> operator-(Value<kType> a, Value<kType> b) {
  return internal::Operate<internal::FloatOp::kSubtract>(a, b);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> operator*(Value<kType> a, Value<kType> b) {
  return internal::Operate<internal::FloatOp::kMultiply>(a, b);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> operator/(Value<kType> a, Value<kType> b) {
  return internal::Operate<internal::FloatOp::kDivide>(a, b);
}

template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType>& operator+=(Value<kType>& a, Value<kType> b) {
  return a = a + b;
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType>& operator-=(Value<kType>& a, Value<kType> b) {
  return a = a - b;
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType>& operator*=(Value<kType>& a, Value<kType> b) {
  return a = a * b;
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType>& operator/=(Value<kType>& a, Value<kType> b) {
  return a = a / b;
}

template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> operator+(Value<kType> x) {
  return x;
}
// Flips the sign, of a NaN too. The zero and NaN of a fnuz type stay. In a type without a sign,
// all but zero becomes NaN.
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> operator-(Value<kType> x) {
  constexpr internal::Format kFormat = internal::FormatOf(kType);
  const bool has_no_magnitude = kFormat.has_zero() && (x.bits() & kFormat.magnitude_mask()) == 0;
  if (!kFormat.has_negative_zero() && has_no_magnitude) return x;
  if (!kFormat.has_sign()) return FromBits<Value<kType>>(kFormat.nan_code());
  return FromBits<Value<kType>>(x.bits() ^ kFormat.sign_bit());
}

// The names of <cmath>, for generic code. A call without `std::` finds them.
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR bool isnan(Value<kType> x) {
  return IsNaN(x);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR bool isinf(Value<kType> x) {
  return IsInf(x);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR bool isfinite(Value<kType> x) {
  return IsFinite(x);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR bool signbit(Value<kType> x) {
  return SignBit(x);
}
template <PrimitiveType kType, internal::RequireFloat<Value<kType>> = 0>
NUMCAST_SCALAR Value<kType> abs(Value<kType> x) {
  return SignBit(x) ? -x : x;
}

using Int1 = Value<PrimitiveType::kS1>;
using Int2 = Value<PrimitiveType::kS2>;
using Int4 = Value<PrimitiveType::kS4>;
using UInt1 = Value<PrimitiveType::kU1>;
using UInt2 = Value<PrimitiveType::kU2>;
using UInt4 = Value<PrimitiveType::kU4>;
using Float16 = Value<PrimitiveType::kF16>;
using BFloat16 = Value<PrimitiveType::kBF16>;
using Float8E5M2 = Value<PrimitiveType::kF8E5M2>;
using Float8E4M3 = Value<PrimitiveType::kF8E4M3>;
using Float8E4M3FN = Value<PrimitiveType::kF8E4M3FN>;
using Float8E4M3B11FNUZ = Value<PrimitiveType::kF8E4M3B11FNUZ>;
using Float8E5M2FNUZ = Value<PrimitiveType::kF8E5M2FNUZ>;
using Float8E4M3FNUZ = Value<PrimitiveType::kF8E4M3FNUZ>;
using Float8E3M4 = Value<PrimitiveType::kF8E3M4>;
using Float8E8M0FNU = Value<PrimitiveType::kF8E8M0FNU>;
using Float8E5M3FNU = Value<PrimitiveType::kF8E5M3FNU>;
using Float6E2M3FN = Value<PrimitiveType::kF6E2M3FN>;
using Float6E3M2FN = Value<PrimitiveType::kF6E3M2FN>;
using Float4E2M1FN = Value<PrimitiveType::kF4E2M1FN>;

}  // namespace numcast

#endif  // NUMCAST_SCALAR_VALUE_H_
