// A double's arithmetic with an exponent that cannot overflow, in integer code. Within a double's
// normal range it gives the processor's bits.
#ifndef NUMCAST_OPS_LOSS_SQUARES_H_
#define NUMCAST_OPS_LOSS_SQUARES_H_

#include "numcast/loss.h"
#include "numcast/scalar/unpacked.h"

namespace numcast::internal {

// The operands of Difference have up to 64 bits, and those of the others come from these functions.
Unpacked Difference(const Unpacked& a, const Unpacked& b);
Unpacked Square(const Unpacked& a);
Unpacked Plus(const Unpacked& a, const Unpacked& b);
Unpacked Times(const Unpacked& a, const Unpacked& b);

constexpr Unpacked PowerOfTwo(int exponent) { return Normalize(false, 1, exponent); }

// Whether |a| > |b|, for finite numbers and zeros.
constexpr bool IsLarger(const Unpacked& a, const Unpacked& b) {
  if (a.category == Category::kZero) return false;
  if (b.category == Category::kZero) return true;
  return a.exponent != b.exponent ? a.exponent > b.exponent : a.significand > b.significand;
}

SumOfSquares ToSumOfSquares(const Unpacked& sum);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_LOSS_SQUARES_H_
