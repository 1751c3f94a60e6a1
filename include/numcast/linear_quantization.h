// Affine quantization, as in ONNX's QuantizeLinear and DequantizeLinear: a value is
// (element - zero point) * scale, with one scale for the tensor, for each index along an axis, or
// for each block along an axis.
//
//   std::vector<float> weights(rows * columns), scales(rows);
//   std::vector<std::int8_t> elements(weights.size());
//   LinearOptions options;
//   options.shape = {rows, columns};
//   options.axis = 0;
//   absl::Status status = QuantizeLinear(weights, scales, std::nullopt, elements, options);
//
// No value or scale is an error, and a scale of zero makes each quotient infinite or NaN. A NaN
// quotient gives an integer its zero point, fp8 a NaN, and fp6 and fp4 +0. Float elements keep the
// sign of a zero. The results do not depend on the CPU or on the caller's floating-point mode.
#ifndef NUMCAST_LINEAR_QUANTIZATION_H_
#define NUMCAST_LINEAR_QUANTIZATION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/primitive_type.h"
#include "numcast/quantize_options.h"
#include "numcast/rounding.h"

namespace numcast {

struct LinearOptions {
  static constexpr int kNoAxis = INT32_MIN;

  // Of the values, which are dense and row-major. Empty means one dimension.
  std::vector<std::int64_t> shape;
  // A negative axis counts from the end. It may be left out if the number of scales fits only one
  // axis, or if every axis that it fits gives the same result.
  int axis = kNoAxis;
  // With 0 there is one scale, or one for each index along the axis. Otherwise the scales have the
  // values' shape, with the axis divided by this and rounded up.
  std::size_t block_size = 0;

  // The next five have an effect only on QuantizeLinear.

  // The value, the scale and their quotient are each rounded to nearest-even in this type: f16,
  // bf16, f32 or f64. f32 gives the bits of ONNX Runtime, and f64 the exact quotient of f32
  // operands. For an ONNX node without this attribute, pass the type of its scales.
  PrimitiveType precision = PrimitiveType::kF32;
  // How a quotient is rounded to an element. The default is nearest-even.
  Rounding rounding = Rounding::kDefault;
  // If false, an 8-bit float overflows to infinity or NaN. All other elements always saturate.
  bool saturate = true;
  // For kStochastic, as in CastOptions.
  std::uint64_t seed = 0;
  std::uint64_t first_index = 0;

  // The part of the work that this call does.
  Slice slice = {};
};

// Stores round(value / scale) + zero point, saturated.
//
// `values` and `scales` have any real float or integer type. `elements` has the count of `values`,
// and is an integer of up to 16 bits, s32, or a signed float of up to 8 bits. `zero_points` has the
// type of `elements` and the count of `scales`; those of s32 and of floats must all be zero.
//
// Returns InvalidArgument, with the output untouched, for any other type or count, a buffer that is
// too short, an output that overlaps an input, or an invalid option.
NUMCAST_API absl::Status QuantizeLinear(ArrayView values, ArrayView scales,
                                        std::optional<ArrayView> zero_points,
                                        MutableArrayView elements,
                                        const LinearOptions& options = {});

// Stores (element - zero point) * scale, rounded once to nearest-even. As in ONNX, an s32 element
// is first rounded to f32, unless the values are f64.
//
// `values` and `scales` have any real float type. Otherwise it fails as QuantizeLinear does.
NUMCAST_API absl::Status DequantizeLinear(ArrayView elements, ArrayView scales,
                                          std::optional<ArrayView> zero_points,
                                          MutableArrayView values,
                                          const LinearOptions& options = {});

}  // namespace numcast

#endif  // NUMCAST_LINEAR_QUANTIZATION_H_
