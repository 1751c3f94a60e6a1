#include "ops/elementwise/arithmetic/scalar_calls.h"

#if defined(__GNUC__) && !defined(__FAST_MATH__)
#error "This file is for the compiler's fast-math mode."
#endif

namespace numcast::test {

std::uint64_t CallScalarWithFastMath(Op op, PrimitiveType type, Rounding mode, const Operands& x) {
  return CallScalar(op, type, mode, x);
}

}  // namespace numcast::test
