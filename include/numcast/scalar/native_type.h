// From a PrimitiveType to its C++ type, at compile time and at run time. Host only. To use the
// types of c64 and c128, include <complex>.
//
//   static_assert(std::is_same_v<NativeType<PrimitiveType::kBF16>, BFloat16>);
//   std::optional<std::size_t> size =
//       VisitType(type, [](auto constant) { return sizeof(NativeType<constant>); });
#ifndef NUMCAST_SCALAR_NATIVE_TYPE_H_
#define NUMCAST_SCALAR_NATIVE_TYPE_H_

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include "numcast/primitive_type.h"
#include "numcast/scalar/complex.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/value.h"

namespace numcast {

namespace internal {

template <typename T>
struct TypeTag {
  using Type = T;
};

template <PrimitiveType kType>
auto NativeTag() {
  using Bits = UnsignedOfWidth<BitWidth(kType)>;
  if constexpr (IsComplex(kType)) {
    using Part = typename decltype(NativeTag<PartType(kType)>())::Type;
    return TypeTag<
        std::conditional_t<kIsValue<Part>, ComplexValue<PartType(kType)>, std::complex<Part>>>();
  } else if constexpr (kType == PrimitiveType::kPred) {
    return TypeTag<bool>();
  } else if constexpr (IsInteger(kType) && BitWidth(kType) >= 8) {
    return TypeTag<std::conditional_t<HasSign(kType), std::make_signed_t<Bits>, Bits>>();
  } else if constexpr (BitWidth(kType) >= 32) {
    return TypeTag<std::conditional_t<BitWidth(kType) == 32, float, double>>();
  } else {
    return TypeTag<Value<kType>>();
  }
}

template <typename Result, PrimitiveType kType, typename Visitor>
constexpr Result VisitOne(Visitor& visitor) {
  return visitor(TypeConstant<kType>());
}

template <typename Visitor, std::size_t... kIndex>
constexpr auto VisitListed(PrimitiveType type, Visitor& visitor, std::index_sequence<kIndex...>) {
  using Result =
      std::common_type_t<decltype(visitor(TypeConstant<kAllPrimitiveTypes[kIndex]>()))...>;
  constexpr Result (*kCalls[])(Visitor&) = {
      VisitOne<Result, kAllPrimitiveTypes[kIndex], Visitor>...};
  // The types are numbered from 1.
  const std::size_t index = static_cast<std::size_t>(type) - 1;
  if constexpr (std::is_void_v<Result>) {
    if (IsValid(type)) kCalls[index](visitor);
    return IsValid(type);
  } else {
    return IsValid(type) ? std::optional<Result>(kCalls[index](visitor)) : std::nullopt;
  }
}

}  // namespace internal

// The inverse of kPrimitiveTypeOf: bool, std::int8_t, float, BFloat16, std::complex<float>...
template <PrimitiveType kType>
using NativeType = typename decltype(internal::NativeTag<kType>())::Type;

// Calls visitor(TypeConstant<type>()), and returns its result in a std::optional, or true if it has
// none. For an invalid type there is no call, and the result is empty or false. The visitor is
// compiled for every type; `if constexpr (IsFloat(constant))` and the like leave some out.
template <typename Visitor>
constexpr auto VisitType(PrimitiveType type, Visitor&& visitor) {
  return internal::VisitListed(type, visitor,
                               std::make_index_sequence<kAllPrimitiveTypes.size()>());
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_NATIVE_TYPE_H_
