// Operands on which rounding goes wrong. They almost never occur by chance, so they are built.
#ifndef NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_HARD_CASES_H_
#define NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_HARD_CASES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"

namespace numcast::test {

enum class Op : std::uint8_t { kAdd, kSubtract, kMultiply, kDivide, kFma, kSqrt, kReciprocal };

inline constexpr Op kAllOps[] = {Op::kAdd, Op::kSubtract, Op::kMultiply,  Op::kDivide,
                                 Op::kFma, Op::kSqrt,     Op::kReciprocal};
inline constexpr PrimitiveType kArithmeticTypes[] = {PrimitiveType::kF16, PrimitiveType::kBF16,
                                                     PrimitiveType::kF32, PrimitiveType::kF64};
inline constexpr Rounding kDeterministicModes[] = {Rounding::kNearestEven, Rounding::kNearestAway,
                                                   Rounding::kTowardZero,  Rounding::kUp,
                                                   Rounding::kDown,        Rounding::kToOdd};

// Codes. An operation with fewer operands takes the first ones.
struct Operands {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
};

// Special values in all combinations. Then, `rounds` times: operands whose result is exact, a tie,
// or as near to either as it can be, mostly at the subnormal and overflow edges; their neighbours;
// and random ones. The same arguments give the same list.
std::vector<Operands> HardCases(Op op, PrimitiveType type, int rounds);

// "f32 divide, up: 3f800000 40400000 0"
std::string Describe(Op op, PrimitiveType type, Rounding mode, const Operands& operands);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_HARD_CASES_H_
