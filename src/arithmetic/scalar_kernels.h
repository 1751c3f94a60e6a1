// The scalar back end of the arithmetic operations.
#ifndef NUMCAST_ARITHMETIC_SCALAR_KERNELS_H_
#define NUMCAST_ARITHMETIC_SCALAR_KERNELS_H_

#include <cstddef>

#include "kernels/elementwise.h"
#include "numcast/scalar/operations.h"

namespace numcast::internal {

// For kArithmeticTypes[type_index]. The kernel takes any count, and a RoundingRule as parameters.
ElementwiseKernel ScalarArithmeticKernel(FloatOp op, std::size_t type_index);

}  // namespace numcast::internal

#endif  // NUMCAST_ARITHMETIC_SCALAR_KERNELS_H_
