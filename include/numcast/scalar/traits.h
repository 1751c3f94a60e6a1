// The link between C++ types and PrimitiveType, and between values and their bits.
//
//   static_assert(kPrimitiveTypeOf<float> == PrimitiveType::kF32);
//   static_assert(ToBits(1.0f) == 0x3f800000);
#ifndef NUMCAST_SCALAR_TRAITS_H_
#define NUMCAST_SCALAR_TRAITS_H_

#include <cstdint>
#include <type_traits>

#include "numcast/internal/bit_cast.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"

namespace numcast {

template <PrimitiveType kType>
class Value;

namespace internal {

template <int kBits>
using UnsignedOfWidth = std::conditional_t<
    kBits <= 8, std::uint8_t,
    std::conditional_t<kBits <= 16, std::uint16_t,
                       std::conditional_t<kBits <= 32, std::uint32_t, std::uint64_t>>>;

template <typename T>
constexpr PrimitiveType BuiltInType() {
  if constexpr (std::is_same_v<T, bool>) {
    return PrimitiveType::kPred;
  } else if constexpr (std::is_same_v<T, float>) {
    return PrimitiveType::kF32;
  } else if constexpr (std::is_same_v<T, double>) {
    return PrimitiveType::kF64;
  } else {
    // The sign of plain char, and the sign and size of wchar_t, depend on the platform.
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char> &&
                  !std::is_same_v<T, wchar_t>) {
      for (const PrimitiveType type : kAllPrimitiveTypes) {
        if (IsInteger(type) && HasSign(type) == std::is_signed_v<T> &&
            BitWidth(type) == 8 * static_cast<int>(sizeof(T))) {
          return type;
        }
      }
    }
    return PrimitiveType{};
  }
}

template <typename T>
inline constexpr bool kIsValue = false;
template <PrimitiveType kType>
inline constexpr bool kIsValue<Value<kType>> = true;

}  // namespace internal

// A type as a compile-time value.
template <PrimitiveType kType>
using TypeConstant = std::integral_constant<PrimitiveType, kType>;

// Says which type a C++ type stores. It knows bool, the fixed-width integers, float, double, each
// Value and, with scalar/complex.h, the complex types. One line at global scope, before any use,
// adds another to Convert, the other scalar functions and the views:
//
//   template <>
//   struct numcast::PrimitiveTypeOf<Eigen::half> : TypeConstant<PrimitiveType::kF16> {};
//
// That type must be trivially copyable and hold nothing but the code, in the host's byte order. A
// code of fewer than 8 bits lies in the low bits of a byte.
template <typename T>
struct PrimitiveTypeOf : TypeConstant<internal::BuiltInType<T>()> {};
template <PrimitiveType kType>
struct PrimitiveTypeOf<Value<kType>> : TypeConstant<kType> {};

// The type that T stores, or the invalid type 0.
template <typename T>
inline constexpr PrimitiveType kPrimitiveTypeOf = PrimitiveTypeOf<std::remove_cv_t<T>>::value;

namespace internal {

// kPrimitiveTypeOf, for code that reads the bytes of a T.
template <typename T>
NUMCAST_SCALAR PrimitiveType StoredType() {
  static_assert(
      std::is_trivially_copyable_v<T> && sizeof(T) == (BitWidth(kPrimitiveTypeOf<T>) + 7) / 8,
      "PrimitiveTypeOf needs a trivially copyable type of the format's size");
  return kPrimitiveTypeOf<T>;
}

}  // namespace internal

// Whether T stores one of the real types.
template <typename T>
inline constexpr bool kIsReal = IsValid(kPrimitiveTypeOf<T>) && !IsComplex(kPrimitiveTypeOf<T>);

// The smallest unsigned integer that holds the code of a real T.
template <typename T>
using BitsOf = internal::UnsignedOfWidth<BitWidth(kPrimitiveTypeOf<T>)>;

// The code of a value. Bits above the type's width are zero.
template <typename T, std::enable_if_t<kIsReal<T>, int> = 0>
NUMCAST_SCALAR BitsOf<T> ToBits(T value) {
  if constexpr (internal::kIsValue<T>) {
    return value.bits();
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<BitsOf<T>>(value);
  } else {
    constexpr std::uint64_t kMask = internal::LowBits(BitWidth(internal::StoredType<T>()));
    return static_cast<BitsOf<T>>(internal::BitCast<BitsOf<T>>(value) & kMask);
  }
}

// The value with this code. Bits above the type's width are ignored.
template <typename T, std::enable_if_t<kIsReal<T>, int> = 0>
NUMCAST_SCALAR T FromBits(std::uint64_t code) {
  const auto bits = static_cast<BitsOf<T>>(code);
  if constexpr (internal::kIsValue<T>) {
    return T::FromBits(bits);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else {
    constexpr std::uint64_t kMask = internal::LowBits(BitWidth(internal::StoredType<T>()));
    return internal::BitCast<T>(static_cast<BitsOf<T>>(bits & kMask));
  }
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_TRAITS_H_
