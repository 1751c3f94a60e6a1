// The right results, from MPFR. Nothing here uses the library's rounding.
#ifndef NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_MPFR_ORACLE_H_
#define NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_MPFR_ORACLE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/elementwise/arithmetic/hard_cases.h"

namespace numcast::test {

struct RightResults {
  std::uint64_t In(Rounding mode) const { return codes[static_cast<std::size_t>(mode)]; }

  std::array<std::uint64_t, 7> codes;  // For kDefault to kToOdd.
  bool is_exact;
  bool is_tie;
};

// `type` is one of kArithmeticTypes.
RightResults AskMpfr(Op op, PrimitiveType type, const Operands& operands);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_MPFR_ORACLE_H_
