#include "numcast/reduce_precision.h"

#include <cstdint>

#include "engine/errors.h"
#include "kernels/arithmetic/precision_kernels.h"
#include "ops/elementwise/call.h"
#include "ops/elementwise/codes.h"

namespace numcast {

absl::Status ReducePrecision(ArrayView x, MutableArrayView out, int exponent_bits,
                             int mantissa_bits) {
  const PrimitiveType type = out.encoding.type;
  const internal::ElementwiseCall call("ReducePrecision", {x}, out);
  NUMCAST_RETURN_IF_ERROR(call.CheckOneType());
  if (!IsFloat(type) || !HasInfinity(type)) {
    return call.Refuse("it takes floats that have infinities; cast first");
  }
  if (exponent_bits < 1 || mantissa_bits < 0) {
    return call.Refuse(
        internal::Concat("it needs at least 1 exponent bit and 0 mantissa bits, not ",
                         exponent_bits, " and ", mantissa_bits));
  }

  const internal::PrecisionRule rule =
      internal::PrecisionRuleFor(internal::FormatOf(type), exponent_bits, mantissa_bits);
  const auto* kernels = internal::VectorKernels<internal::PrecisionKernels>(internal::ActiveIsa());
  if (kernels == nullptr) {
    return internal::RunOnCodes(call, type, [&](std::uint64_t code, std::uint64_t) {
      return internal::ReduceCode(rule, code);
    });
  }
  return call.Run(kernels->reduce[internal::WidthIndex(BitWidth(type))], &rule, type);
}

}  // namespace numcast
