// Arithmetic on arrays of f16, bf16, f32 and f64.
#ifndef NUMCAST_KERNELS_ARITHMETIC_ARITHMETIC_KERNELS_H_
#define NUMCAST_KERNELS_ARITHMETIC_ARITHMETIC_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/cast/cast_kernel.h"
#include "kernels/elementwise.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/operations.h"
#include "platform/isa.h"

namespace numcast::internal {

inline constexpr PrimitiveType kArithmeticTypes[] = {PrimitiveType::kF16, PrimitiveType::kBF16,
                                                     PrimitiveType::kF32, PrimitiveType::kF64};
inline constexpr std::size_t kArithmeticTypeCount =
    sizeof(kArithmeticTypes) / sizeof(PrimitiveType);
inline constexpr std::size_t kFloatOpCount = static_cast<std::size_t>(FloatOp::kSqrt) + 1;

// No kernel rounds to odd: that result is the odd one of those rounded down and up.
enum ModeClass : std::uint8_t { kTiesToEven, kTiesAway, kDirected, kModeClasses };

struct ArithmeticParameters {
  // The rule is the operation's. The rest describes the rounding of f32 lanes to f16.
  const CastParameters* rounding;
  // The same operation in the scalar layer, for the rare values that a kernel passes on. It takes
  // any count, and the rule as its parameters.
  ElementwiseKernel scalar;
  // Whether every second vector of quotients is estimated, where the back end can do that.
  bool spares_the_divider;
};

struct ArithmeticKernel {
  ElementwiseKernel run;  // Takes ArithmeticParameters.
  // Otherwise the processor must be in the operation's mode, or in nearest-even if it lacks that.
  bool needs_nearest_even;
};

struct ArithmeticKernels {
  ArithmeticKernel compute[kFloatOpCount][kArithmeticTypeCount][kModeClasses];
  // The first operand where its code is odd, else the second.
  ElementwiseKernel choose_odd[kArithmeticTypeCount];

  template <Isa kIsa>
  static const ArithmeticKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_ARITHMETIC_ARITHMETIC_KERNELS_H_
