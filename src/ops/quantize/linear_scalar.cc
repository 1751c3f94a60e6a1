// Linear quantization in integer arithmetic, one value at a time. This defines its results.
#include "numcast/scalar/operations.h"
#include "ops/quantize/linear.h"
#include "ops/quantize/scalar_values.h"

namespace numcast::internal {
namespace {

Unpacked RoundedTo(PrimitiveType type, const Unpacked& value,
                   const RoundingRule& rule = RuleFor(Rounding::kNearestEven)) {
  return ValueOfCode(type, CodeOfValue(type, value, rule));
}

// Exact for integers of up to 32 bits.
Unpacked Sum(const Unpacked& a, const Unpacked& b) {
  return UnpackedSum(a, b, Rounding::kNearestEven);
}

}  // namespace

void QuantizeLinearScalar(const LinearCall& call, const QuotientRule& rule) {
  for (std::size_t i = 0; i < call.in.count; ++i) {
    const std::size_t at = call.grid.ScaleOf(i);
    const RoundingRule rounding = RuleAt(rule.rounding, rule.random, i);
    const Unpacked value = RoundedTo(rule.precision, ReadValue(call.in, i));
    const Unpacked scale = RoundedTo(rule.precision, ReadValue(call.scales, at));
    Unpacked element = RoundedTo(rule.precision, Quotient(value, scale));
    if (call.zero_points) {
      element =
          Sum(RoundedTo(PrimitiveType::kS32, element, rounding), ReadValue(*call.zero_points, at));
    }
    WriteCode(call.out, i, CodeOfValue(call.out.encoding.type, element, rounding, rule.overflow));
  }
}

void DequantizeLinearScalar(const LinearCall& call) {
  const PrimitiveType type = call.out.encoding.type;
  for (std::size_t i = 0; i < call.in.count; ++i) {
    const std::size_t at = call.grid.ScaleOf(i);
    Unpacked element = ReadValue(call.in, i);
    if (type != PrimitiveType::kF64) element = RoundedTo(PrimitiveType::kF32, element);
    if (call.zero_points) {
      Unpacked offset = ReadValue(*call.zero_points, at);
      offset.negative = !offset.negative;
      element = Sum(element, offset);
    }
    WriteCode(call.out, i, CodeOfValue(type, Product(element, ReadValue(call.scales, at))));
  }
}

}  // namespace numcast::internal
