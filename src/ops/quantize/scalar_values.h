// Arrays as the scalar back end of the scaled operations sees them: one unpacked number at a time.
#ifndef NUMCAST_OPS_QUANTIZE_SCALAR_VALUES_H_
#define NUMCAST_OPS_QUANTIZE_SCALAR_VALUES_H_

#include <cstddef>
#include <cstdint>

#include "engine/route.h"
#include "numcast/array_view.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/unpacked.h"

namespace numcast::internal {

// These two round as the exact result would, for operands of up to 53 bits.
Unpacked Product(const Unpacked& a, const Unpacked& b);
Unpacked Quotient(const Unpacked& a, const Unpacked& b);

Unpacked ValueOfCode(PrimitiveType type, std::uint64_t code);
// The code of `value` in a real type. An integer is clamped.
std::uint64_t CodeOfValue(PrimitiveType type, const Unpacked& value,
                          const RoundingRule& rule = RuleFor(Rounding::kNearestEven),
                          Overflow overflow = Overflow::kDefault);

// The rule for element `index`, which has its own if the rounding is stochastic.
RoundingRule RuleAt(Rounding rounding, RandomStream random, std::size_t index);

Unpacked ReadValue(const ArrayView& view, std::size_t index);
// Writing the last element also clears the spare bits after it.
void WriteCode(const MutableArrayView& view, std::size_t index, std::uint64_t code);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_SCALAR_VALUES_H_
