// Internal. The rounding instructions of NVIDIA GPUs, for float and double. They are written as PTX
// because --use_fast_math makes __fdiv_rd and its family flush subnormals.
#ifndef NUMCAST_SCALAR_PTX_H_
#define NUMCAST_SCALAR_PTX_H_

#if defined(__CUDA_ARCH__)

#include "numcast/rounding.h"
#include "numcast/scalar/operations.h"

namespace numcast::internal {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NUMCAST_PTX(name, rest, reg) asm(name rest : "=" reg(result) : reg(a), reg(b), reg(c))

#define NUMCAST_PTX_IN_MODE(name, rest, reg) \
  if (mode == Rounding::kTowardZero) {       \
    NUMCAST_PTX(name ".rz", rest, reg);      \
  } else if (mode == Rounding::kUp) {        \
    NUMCAST_PTX(name ".rp", rest, reg);      \
  } else if (mode == Rounding::kDown) {      \
    NUMCAST_PTX(name ".rm", rest, reg);      \
  } else {                                   \
    NUMCAST_PTX(name ".rn", rest, reg);      \
  }

#define NUMCAST_DEFINE_PTX_COMPUTE(T, type, reg)                          \
  template <FloatOp kOp>                                                  \
  __device__ __forceinline__ T PtxCompute(T a, T b, T c, Rounding mode) { \
    T result;                                                             \
    if constexpr (kOp == FloatOp::kAdd) {                                 \
      NUMCAST_PTX_IN_MODE("add", type " %0, %1, %2;", reg)                \
    } else if constexpr (kOp == FloatOp::kSubtract) {                     \
      NUMCAST_PTX_IN_MODE("sub", type " %0, %1, %2;", reg)                \
    } else if constexpr (kOp == FloatOp::kMultiply) {                     \
      NUMCAST_PTX_IN_MODE("mul", type " %0, %1, %2;", reg)                \
    } else if constexpr (kOp == FloatOp::kDivide) {                       \
      NUMCAST_PTX_IN_MODE("div", type " %0, %1, %2;", reg)                \
    } else if constexpr (kOp == FloatOp::kFusedMultiplyAdd) {             \
      NUMCAST_PTX_IN_MODE("fma", type " %0, %1, %2, %3;", reg)            \
    } else {                                                              \
      NUMCAST_PTX_IN_MODE("sqrt", type " %0, %1;", reg)                   \
    }                                                                     \
    return result;                                                        \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Any other mode than these three directed ones gives nearest-even. A NaN is the GPU's own.
NUMCAST_DEFINE_PTX_COMPUTE(float, ".f32", "f")
NUMCAST_DEFINE_PTX_COMPUTE(double, ".f64", "d")

#undef NUMCAST_DEFINE_PTX_COMPUTE
#undef NUMCAST_PTX_IN_MODE
#undef NUMCAST_PTX

}  // namespace numcast::internal

#endif  // defined(__CUDA_ARCH__)

#endif  // NUMCAST_SCALAR_PTX_H_
