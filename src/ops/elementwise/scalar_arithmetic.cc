#include "ops/elementwise/scalar_arithmetic.h"

#include <utility>

#include "kernels/arithmetic/arithmetic_kernels.h"
#include "numcast/scalar/traits.h"
#include "ops/elementwise/scalar_kernel.h"

namespace numcast::internal {
namespace {

template <FloatOp kOp, PrimitiveType kType>
struct OnCodes {
  using Code = UnsignedOfWidth<BitWidth(kType)>;

  static Code Ternary(const RoundingRule& rule, Code a, Code b, Code c) {
    constexpr Format kFormat = FormatOf(kType);
    return static_cast<Code>(ComputeCode<kOp>(kFormat, a, b, c, rule));
  }
  static Code Binary(const RoundingRule& rule, Code a, Code b) { return Ternary(rule, a, b, 0); }
  static Code Unary(const RoundingRule& rule, Code a) { return Ternary(rule, a, 0, 0); }

  static constexpr ElementwiseKernel Kernel() {
    if constexpr (kOp == FloatOp::kSqrt) {
      return kScalarKernel<Unary>;
    } else if constexpr (kOp == FloatOp::kFusedMultiplyAdd) {
      return kScalarKernel<Ternary>;
    } else {
      return kScalarKernel<Binary>;
    }
  }
};

template <std::size_t... kIndex>
ElementwiseKernel KernelAt(std::size_t index, std::index_sequence<kIndex...>) {
  static constexpr ElementwiseKernel kKernels[] = {
      OnCodes<static_cast<FloatOp>(kIndex / kArithmeticTypeCount),
              kArithmeticTypes[kIndex % kArithmeticTypeCount]>::Kernel()...};
  return kKernels[index];
}

}  // namespace

ElementwiseKernel ScalarArithmeticKernel(FloatOp op, std::size_t type_index) {
  return KernelAt(static_cast<std::size_t>(op) * kArithmeticTypeCount + type_index,
                  std::make_index_sequence<kFloatOpCount * kArithmeticTypeCount>());
}

}  // namespace numcast::internal
