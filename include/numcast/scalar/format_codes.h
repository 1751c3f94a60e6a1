// Converts one value to or from a FloatFormat, rounded once, in constant expressions, on the host
// and in kernel code.
//
//   constexpr FloatFormat kE3M2 = {3, 2};
//   ToCode(0.3f, kE3M2);                      // 0b0'001'01
//   FromCode<float>(0b0'001'01, kE3M2);       // 0.3125
//   RoundTrip(0.3f, kE3M2, {Rounding::kDown});  // 0.25
//
// The format must be valid. Nothing here fails: kWrap acts as kDefault, and a saturation replaces
// the overflow policy. With kStochastic, a value gets the bits of element first_index of an array.
#ifndef NUMCAST_SCALAR_FORMAT_CODES_H_
#define NUMCAST_SCALAR_FORMAT_CODES_H_

#include <cstdint>
#include <type_traits>

#include "numcast/float_format.h"
#include "numcast/internal/format_rules.h"
#include "numcast/internal/random_bits.h"
#include "numcast/macros.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/traits.h"

namespace numcast {

template <typename From, std::enable_if_t<kIsReal<From>, int> = 0>
NUMCAST_HOST_DEVICE constexpr std::uint32_t ToCode(From from, const FloatFormat& format,
                                                   const FormatOptions& options = {}) {
  constexpr internal::Format kFrom = internal::FormatOf(kPrimitiveTypeOf<From>);
  const internal::Unpacked value = internal::Unpack(kFrom, ToBits(from));
  const internal::RoundingRule rule =
      options.rounding == Rounding::kStochastic
          ? internal::StochasticRule(internal::RandomBits(options.seed, options.first_index))
          : internal::RuleFor(options.rounding);
  return internal::PackFormat(format, value, rule,
                              internal::EdgesOf(format, options, value.negative));
}

// The value of a code, rounded to nearest-even if the float type lacks it. double has them all.
template <typename To, std::enable_if_t<IsFloat(kPrimitiveTypeOf<To>), int> = 0>
NUMCAST_HOST_DEVICE constexpr To FromCode(std::uint32_t code, const FloatFormat& format) {
  constexpr internal::Format kTo = internal::FormatOf(kPrimitiveTypeOf<To>);
  return FromBits<To>(internal::PackFloat(kTo, internal::UnpackFormat(format, code),
                                          internal::RuleFor(Rounding::kNearestEven),
                                          Overflow::kDefault));
}

// Rounds to the format, and keeps the value's own type.
template <typename T, std::enable_if_t<IsFloat(kPrimitiveTypeOf<T>), int> = 0>
NUMCAST_HOST_DEVICE constexpr T RoundTrip(T value, const FloatFormat& format,
                                          const FormatOptions& options = {}) {
  return FromCode<T>(ToCode(value, format, options), format);
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_FORMAT_CODES_H_
