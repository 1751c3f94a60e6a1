// Converts one value, rounded once, in constant expressions, on the host and in kernel code.
//
//   Convert<BFloat16>(0.1);                                           // nearest-even
//   Convert<Float8E4M3FN>(1e6f, Rounding::kUp, Overflow::kSaturate);  // 448
//
// Nothing here fails. kStochastic, and kWrap with a float target, act as kDefault.
#ifndef NUMCAST_SCALAR_CONVERT_H_
#define NUMCAST_SCALAR_CONVERT_H_

#include <cstdint>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/unpacked.h"

namespace numcast {
namespace internal {

// The deterministic mode that `rounding` stands for with this target.
NUMCAST_SCALAR Rounding ResolveRounding(const Format& to, Rounding rounding) {
  if (rounding >= Rounding::kNearestEven && rounding <= Rounding::kToOdd) return rounding;
  return to.is_float() ? Rounding::kNearestEven : Rounding::kTowardZero;
}

// Whether an integer target keeps the low bits of a value that it cannot hold.
NUMCAST_SCALAR bool Wraps(const Format& from, Overflow overflow) {
  return overflow == Overflow::kWrap || (overflow != Overflow::kSaturate && !from.is_float());
}

NUMCAST_SCALAR std::uint64_t ConvertCode(const Format& from, const Format& to, bool same_type,
                                         std::uint64_t code, const RoundingRule& rule,
                                         Overflow overflow) {
  const Unpacked value = Unpack(from, code);
  if (to.kind == Kind::kPred) return value.category != Category::kZero ? 1 : 0;
  if (same_type && value.category != Category::kInfinity) return code & LowBits(to.bits);
  if (to.is_float()) return PackFloat(to, value, rule, overflow);
  return PackInteger(to, value, rule, Wraps(from, overflow));
}

template <typename To, typename From>
NUMCAST_SCALAR To ConvertByRule(From from, const RoundingRule& rule, Overflow overflow) {
  constexpr Format kFrom = FormatOf(kPrimitiveTypeOf<From>);
  constexpr Format kTo = FormatOf(kPrimitiveTypeOf<To>);
  constexpr bool kSameType = kPrimitiveTypeOf<From> == kPrimitiveTypeOf<To>;
  return FromBits<To>(ConvertCode(kFrom, kTo, kSameType, ToBits(from), rule, overflow));
}

}  // namespace internal

template <typename To, typename From, std::enable_if_t<kIsReal<To> && kIsReal<From>, int> = 0>
NUMCAST_SCALAR To Convert(From from, Rounding rounding = Rounding::kDefault,
                          Overflow overflow = Overflow::kDefault) {
  constexpr internal::Format kTo = internal::FormatOf(kPrimitiveTypeOf<To>);
  return internal::ConvertByRule<To>(
      from, internal::RuleFor(internal::ResolveRounding(kTo, rounding)), overflow);
}

// Rounds away from zero with the probability of the dropped fraction, if the low 16 of
// `random_bits` are uniform. The others are ignored. An exact value never changes.
template <typename To, typename From, std::enable_if_t<kIsReal<To> && kIsReal<From>, int> = 0>
NUMCAST_SCALAR To ConvertStochastic(From from, std::uint64_t random_bits,
                                    Overflow overflow = Overflow::kDefault) {
  return internal::ConvertByRule<To>(
      from, internal::StochasticRule(static_cast<std::uint16_t>(random_bits)), overflow);
}

// Convert for types known only at run time: takes a code of `from` and returns a code of `to`.
// A complex type stands for its part type, and an invalid type gives 0.
NUMCAST_HOST_DEVICE constexpr std::uint64_t ConvertBits(PrimitiveType from, PrimitiveType to,
                                                        std::uint64_t code,
                                                        Rounding rounding = Rounding::kDefault,
                                                        Overflow overflow = Overflow::kDefault) {
  const internal::Format target = internal::PartFormat(to);
  return internal::ConvertCode(internal::PartFormat(from), target, PartType(from) == PartType(to),
                               code, internal::RuleFor(internal::ResolveRounding(target, rounding)),
                               overflow);
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_CONVERT_H_
