// Which casts lose nothing, worked out from the types' definitions. Host only.
//
//   static_assert(KeepsEveryValue(PrimitiveType::kU8, PrimitiveType::kBF16));
//   static_assert(CommonType(PrimitiveType::kF16, PrimitiveType::kBF16) == PrimitiveType::kF32);
#ifndef NUMCAST_SCALAR_LOSSLESS_H_
#define NUMCAST_SCALAR_LOSSLESS_H_

#include <cstdint>
#include <optional>

#include "numcast/primitive_type.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/unpacked.h"

namespace numcast {
namespace internal {

constexpr bool KeepsCode(PrimitiveType from, PrimitiveType to, std::uint64_t code) {
  const Unpacked before = Unpack(PartFormat(from), code);
  const Unpacked after = Unpack(PartFormat(to), ConvertBits(from, to, code));
  if (before.category != after.category) return false;
  return before.category == Category::kNaN ||
         (before.negative == after.negative && before.exponent == after.exponent &&
          before.significand == after.significand);
}

// The order in which CommonType prefers types.
constexpr bool IsBetterHolder(PrimitiveType a, PrimitiveType b) {
  if (BitWidth(a) != BitWidth(b)) return BitWidth(a) < BitWidth(b);
  if (IsInteger(a) != IsInteger(b)) return IsInteger(a);
  if (MantissaBits(a) != MantissaBits(b)) return MantissaBits(a) > MantissaBits(b);
  return ConvertBits(a, PrimitiveType::kF64, MaxBits(a)) >
         ConvertBits(b, PrimitiveType::kF64, MaxBits(b));
}

}  // namespace internal

// Whether a cast with the default options gives every value of `from` unchanged. That includes -0
// and the infinities. A NaN has to stay a NaN, but not to keep its sign or payload. It is false for
// an invalid type.
constexpr bool KeepsEveryValue(PrimitiveType from, PrimitiveType to) {
  if (!IsValid(from) || !IsValid(to) || (IsComplex(from) && !IsComplex(to))) return false;
  // The codes that ask most of a target: the extremes, a pair of neighbours of which one needs
  // every digit, and the special values. One that a format lacks is just another of its codes.
  const internal::Format format = internal::PartFormat(from);
  const std::uint64_t hardest[] = {0,
                                   MinPositiveBits(from),
                                   LowestBits(from),
                                   format.max_code() - 1,
                                   format.max_code(),
                                   format.sign_bit(),
                                   format.infinity_code(),
                                   format.nan_code()};
  for (const std::uint64_t code : hardest) {
    if (!internal::KeepsCode(from, to, code)) return false;
  }
  return true;
}

// The narrowest type that keeps every value of both, or nothing, as for s64 and u64. Two equal
// types give that type. Among equally wide types it prefers an integer, then the longer mantissa,
// then the larger range.
constexpr std::optional<PrimitiveType> CommonType(PrimitiveType a, PrimitiveType b) {
  if (a == b && IsValid(a)) return a;
  PrimitiveType best = {};
  for (const PrimitiveType type : kAllPrimitiveTypes) {
    if ((!IsValid(best) || internal::IsBetterHolder(type, best)) && KeepsEveryValue(a, type) &&
        KeepsEveryValue(b, type)) {
      best = type;
    }
  }
  return IsValid(best) ? std::optional(best) : std::nullopt;
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_LOSSLESS_H_
