// The scalar back end of the arithmetic operations.
#ifndef NUMCAST_OPS_ELEMENTWISE_SCALAR_ARITHMETIC_H_
#define NUMCAST_OPS_ELEMENTWISE_SCALAR_ARITHMETIC_H_

#include <cstddef>

#include "kernels/elementwise.h"
#include "numcast/scalar/operations.h"

namespace numcast::internal {

// For kArithmeticTypes[type_index]. The kernel takes any count, and a RoundingRule as parameters.
ElementwiseKernel ScalarArithmeticKernel(FloatOp op, std::size_t type_index);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_ELEMENTWISE_SCALAR_ARITHMETIC_H_
