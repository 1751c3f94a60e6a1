// What the back ends of linear quantization share.
#ifndef NUMCAST_OPS_QUANTIZE_LINEAR_H_
#define NUMCAST_OPS_QUANTIZE_LINEAR_H_

#include <cstddef>
#include <optional>

#include "absl/status/status.h"
#include "engine/route.h"
#include "numcast/array_view.h"
#include "numcast/rounding.h"
#include "platform/isa.h"

namespace numcast::internal {

// Which scale each value takes, in one form for every granularity. The values are rows of lines,
// and a line of `width` values takes as many consecutive scales. Each run of lines takes the same
// ones, and a row's last run can be short. After the last scale comes the first again.
struct ScaleGrid {
  std::size_t width;
  std::size_t run_lines;
  std::size_t row_lines;
  std::size_t period;  // The values that it takes to use every scale once.

  std::size_t ScaleOf(std::size_t index) const {
    const std::size_t line = index % period / width;
    const std::size_t row_runs = (row_lines - 1) / run_lines + 1;
    return (line / row_lines * row_runs + line % row_lines / run_lines) * width + index % width;
  }
};

// A call's checked arguments. It has at least one value.
struct LinearCall {
  ArrayView in;
  MutableArrayView out;
  ArrayView scales;
  std::optional<ArrayView> zero_points;  // Only of integers of up to 16 bits.
  ScaleGrid grid;
};

// How a quotient is made, and how it becomes an element.
struct QuotientRule {
  PrimitiveType precision;
  Rounding rounding;  // Never kDefault.
  Overflow overflow;
  RandomStream random;
};

void QuantizeLinearScalar(const LinearCall& call, const QuotientRule& rule);
void DequantizeLinearScalar(const LinearCall& call);

// For a vector back end, and operands that f32 holds or that are to be rounded to it. They fail
// only if memory runs out.
absl::Status QuantizeLinearVector(Isa isa, const LinearCall& call, const QuotientRule& rule);
absl::Status DequantizeLinearVector(Isa isa, const LinearCall& call);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_LINEAR_H_
