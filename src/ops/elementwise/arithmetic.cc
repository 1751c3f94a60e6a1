#include "numcast/arithmetic.h"

#include <array>
#include <iterator>

#include "engine/checks.h"
#include "engine/chunks.h"
#include "engine/errors.h"
#include "engine/route.h"
#include "kernels/arithmetic/arithmetic_kernels.h"
#include "kernels/rows.h"
#include "numcast/internal/element_access.h"
#include "ops/elementwise/call.h"
#include "ops/elementwise/scalar_arithmetic.h"
#include "platform/float_environment.h"
#include "platform/tuning.h"

namespace numcast {
namespace internal {
namespace {

// These parameters are kept, since working them out would take a quarter of a short call.
const CastParameters& F16Rounding(Rounding mode) {
  static constexpr Rounding kModes[] = {Rounding::kNearestEven, Rounding::kNearestAway,
                                        Rounding::kTowardZero, Rounding::kUp, Rounding::kDown};
  static const auto by_mode = [] {
    std::array<CastParameters, std::size(kModes)> all = {};
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] =
          ParametersFor(PrimitiveType::kF32, PrimitiveType::kF16, kModes[i], Overflow::kDefault);
    }
    return all;
  }();
  return by_mode[IndexOf(kModes, mode)];
}

// Whether to estimate some quotients. Zen 4's divider is faster alone. Only Intel has AVX-512
// without VBMI, so estimating on that back end lets the tests take both paths on any CPU.
bool SparesTheDivider() { return ActiveIsa() == Isa::kAvx512 || tuning.has_slow_divider; }

// A vector kernel with all that it needs, for any deterministic mode but kToOdd.
struct Pass {
  Pass(const ArithmeticKernels& kernels, FloatOp op, std::size_t type_index, Rounding mode)
      : parameters{&F16Rounding(mode), ScalarArithmeticKernel(op, type_index), SparesTheDivider()} {
    const ModeClass mode_class = mode == Rounding::kNearestEven   ? kTiesToEven
                                 : mode == Rounding::kNearestAway ? kTiesAway
                                                                  : kDirected;
    const ArithmeticKernel& found =
        kernels.compute[static_cast<std::size_t>(op)][type_index][mode_class];
    kernel = found.run;
    processor_mode = found.needs_nearest_even ? Rounding::kNearestEven : mode;
  }

  ArithmeticParameters parameters;
  ElementwiseKernel kernel;
  Rounding processor_mode;
};

struct ToOddPasses {
  Pass down;
  Pass up;
  ElementwiseKernel choose_odd;
};

// Of the results rounded down and up, an inexact pair has one odd member, and an exact pair is
// equal. The exception is x - x, where both are even and rounding up gives the +0 that is wanted.
// The processor is in the mode of the upward pass.
void ComputeToOdd(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* out,
                  std::size_t count, const void* parameters) {
  const auto& [down, up, choose_odd] = *static_cast<const ToOddPasses*>(parameters);
  alignas(kLineBytes) std::byte lower[kChunkBytes];
  {
    const FloatEnvironment environment(down.processor_mode);
    down.kernel(a, b, c, lower, count, &down.parameters);
  }
  up.kernel(a, b, c, out, count, &up.parameters);
  choose_odd(lower, out, nullptr, out, count, nullptr);
}

// Returns the type's place in kArithmeticTypes.
absl::StatusOr<std::size_t> CheckCall(const ElementwiseCall& call, PrimitiveType type,
                                      Rounding rounding) {
  NUMCAST_RETURN_IF_ERROR(call.CheckOneType());
  NUMCAST_RETURN_IF_ERROR(CheckRounding(rounding));
  if (rounding == Rounding::kStochastic) {
    return call.Refuse("stochastic rounding is for casts only; compute in a wider type, then cast");
  }
  for (std::size_t i = 0; i < kArithmeticTypeCount; ++i) {
    if (kArithmeticTypes[i] == type) return i;
  }
  return call.Refuse("arithmetic takes f16, bf16, f32 or f64; cast first");
}

absl::Status RunCall(const ElementwiseCall& call, FloatOp op, std::size_t type_index,
                     Rounding rounding) {
  const PrimitiveType type = kArithmeticTypes[type_index];
  const RoundingRule rule = RuleFor(rounding);
  const auto* kernels = VectorKernels<ArithmeticKernels>(ActiveIsa());
  const bool needs_modes =
      rule.mode != Rounding::kNearestEven && rule.mode != Rounding::kNearestAway;
  if (kernels == nullptr || (needs_modes && !kHasRoundingModes))
    return call.Run(ScalarArithmeticKernel(op, type_index), &rule, type);
  if (rule.mode == Rounding::kToOdd) {
    const ToOddPasses passes = {Pass(*kernels, op, type_index, Rounding::kDown),
                                Pass(*kernels, op, type_index, Rounding::kUp),
                                kernels->choose_odd[type_index]};
    const FloatEnvironment environment(passes.up.processor_mode);
    return call.Run(ComputeToOdd, &passes, type, Reach::kOneChunk);
  }
  const Pass pass(*kernels, op, type_index, rule.mode);
  const FloatEnvironment environment(pass.processor_mode);
  return call.Run(pass.kernel, &pass.parameters, type);
}

template <std::size_t kCount>
absl::Status Perform(std::string_view name, FloatOp op, const ArrayView (&operands)[kCount],
                     const MutableArrayView& out, Rounding rounding) {
  const ElementwiseCall call(name, operands, out);
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t type_index,
                           CheckCall(call, out.encoding.type, rounding));
  return RunCall(call, op, type_index, rounding);
}

}  // namespace
}  // namespace internal

using internal::FloatOp;
using internal::Perform;

absl::Status Add(ArrayView a, ArrayView b, MutableArrayView out, Rounding rounding) {
  return Perform("Add", FloatOp::kAdd, {a, b}, out, rounding);
}

absl::Status Subtract(ArrayView a, ArrayView b, MutableArrayView out, Rounding rounding) {
  return Perform("Subtract", FloatOp::kSubtract, {a, b}, out, rounding);
}

absl::Status Multiply(ArrayView a, ArrayView b, MutableArrayView out, Rounding rounding) {
  return Perform("Multiply", FloatOp::kMultiply, {a, b}, out, rounding);
}

absl::Status Divide(ArrayView a, ArrayView b, MutableArrayView out, Rounding rounding) {
  return Perform("Divide", FloatOp::kDivide, {a, b}, out, rounding);
}

absl::Status FusedMultiplyAdd(ArrayView a, ArrayView b, ArrayView c, MutableArrayView out,
                              Rounding rounding) {
  return Perform("FusedMultiplyAdd", FloatOp::kFusedMultiplyAdd, {a, b, c}, out, rounding);
}

absl::Status Sqrt(ArrayView x, MutableArrayView out, Rounding rounding) {
  return Perform("Sqrt", FloatOp::kSqrt, {x}, out, rounding);
}

absl::Status Reciprocal(ArrayView x, MutableArrayView out, Rounding rounding) {
  const PrimitiveType type = out.encoding.type;
  const internal::ElementwiseCall call("Reciprocal", {x}, out);
  NUMCAST_RETURN_IF_ERROR(internal::CheckCall(call, type, rounding).status());
  std::byte one[sizeof(double)] = {};
  internal::ElementAccess(type).Write(one, 0, ConvertBits(PrimitiveType::kU8, type, 1));
  return Divide({type, one, 1}, x, out, rounding);
}

}  // namespace numcast
