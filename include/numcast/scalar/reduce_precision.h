// XLA's reduce-precision for one value: in constant expressions, on the host, and in kernel code.
// numcast/reduce_precision.h has it for arrays.
//
//   static_assert(ReducePrecision(1.0f + 0x1p-11f, 8, 10) == 1.0f);  // TF32
#ifndef NUMCAST_SCALAR_REDUCE_PRECISION_H_
#define NUMCAST_SCALAR_REDUCE_PRECISION_H_

#include <cstdint>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/traits.h"

namespace numcast {
namespace internal {

// The constants of one ReducePrecision. All but the first two are codes of the format, without a
// sign.
struct PrecisionRule {
  int dropped_bits;
  bool keeps_nan;
  std::uint64_t least;     // A rounded magnitude below this becomes zero,
  std::uint64_t greatest;  // and one above this becomes infinity.
  std::uint64_t infinity;
  std::uint64_t magnitude_mask;
};

NUMCAST_SCALAR PrecisionRule PrecisionRuleFor(const Format& format, int exponent_bits,
                                              int mantissa_bits) {
  const int kept = mantissa_bits > 0 ? mantissa_bits : 0;
  PrecisionRule rule = {kept < format.mantissa_bits ? format.mantissa_bits - kept : 0,
                        kept != 0,
                        0,
                        format.max_code(),
                        format.infinity_code(),
                        format.magnitude_mask()};
  if (exponent_bits < format.exponent_bits) {
    // The normal exponents of the reduced format run from 1 - reach to reach.
    const std::uint64_t reach = LowBits(exponent_bits > 1 ? exponent_bits - 1 : 0);
    const std::uint64_t field_of_two = static_cast<std::uint64_t>(format.bias) + 1;
    rule.least = (field_of_two - reach) << format.mantissa_bits;
    rule.greatest = ((field_of_two + reach) << format.mantissa_bits) - 1;
  }
  return rule;
}

NUMCAST_SCALAR std::uint64_t ReduceCode(const PrecisionRule& rule, std::uint64_t code) {
  const std::uint64_t magnitude = code & rule.magnitude_mask;
  if (magnitude > rule.infinity) return rule.keeps_nan ? code : rule.infinity;
  const std::uint64_t rounded =
      ShiftAndRound(magnitude, rule.dropped_bits, false, RuleFor(Rounding::kNearestEven))
      << rule.dropped_bits;
  if (rounded > rule.greatest) return (code ^ magnitude) | rule.infinity;
  return (code ^ magnitude) | (rounded < rule.least ? 0 : rounded);
}

}  // namespace internal

// Rounds x as if its format had the given widths, and keeps its type, which is any float with
// infinities. The mantissa is rounded to nearest-even first. Then, if the exponent is narrower than
// the type's, a result past its range becomes infinity, and one below its normal range becomes
// zero, each with the sign of x. A NaN keeps its bits, except that with no mantissa it becomes
// +infinity.
//
// With no mantissa, a tie goes to the even exponent field. A width above the type's changes
// nothing. Fewer than 1 exponent bit count as 1, and fewer than 0 mantissa bits as 0.
template <typename T, std::enable_if_t<kIsReal<T> && HasInfinity(kPrimitiveTypeOf<T>), int> = 0>
NUMCAST_SCALAR T ReducePrecision(T x, int exponent_bits, int mantissa_bits) {
  constexpr internal::Format kFormat = internal::FormatOf(kPrimitiveTypeOf<T>);
  return FromBits<T>(internal::ReduceCode(
      internal::PrecisionRuleFor(kFormat, exponent_bits, mantissa_bits), ToBits(x)));
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_REDUCE_PRECISION_H_
