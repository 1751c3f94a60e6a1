// The kernels of ReducePrecision.
#ifndef NUMCAST_KERNELS_ARITHMETIC_PRECISION_KERNELS_H_
#define NUMCAST_KERNELS_ARITHMETIC_PRECISION_KERNELS_H_

#include "kernels/elementwise.h"
#include "platform/isa.h"

namespace numcast::internal {

struct PrecisionKernels {
  // By WidthIndex. They take a PrecisionRule.
  ElementwiseKernel reduce[4];

  template <Isa kIsa>
  static const PrecisionKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_ARITHMETIC_PRECISION_KERNELS_H_
