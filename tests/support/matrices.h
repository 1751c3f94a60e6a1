// Makes the arguments that describe a quantized matrix.
#ifndef NUMCAST_TESTS_SUPPORT_MATRICES_H_
#define NUMCAST_TESTS_SUPPORT_MATRICES_H_

#include <vector>

#include "numcast/block_scaled.h"
#include "numcast/quantize.h"

namespace numcast::test {

inline QuantizedMatrix MatrixOf(BlockFormat format, const ArrayView& elements,
                                const ArrayView& scales, std::size_t row_length = 0,
                                float tensor_scale = 1) {
  const MatrixShape shape = row_length == 0 ? MatrixShape{1, elements.count}
                                            : MatrixShape{elements.count / row_length, row_length};
  return {SchemeOf(format), {elements, scales, std::nullopt, tensor_scale}, shape};
}

// For ScreenLoss, which looks only at these two.
inline QuantizeOptions RulesIn(const BlockOptions& options) {
  QuantizeOptions rules;
  if (options.scale_rule != ScaleRule::kFloor) rules.scale_rule = options.scale_rule;
  rules.rounding = options.rounding;
  return rules;
}

inline absl::Status Decode(const QuantizedMatrix& matrix, const MutableArrayView& values,
                           const CastOptions& options = {}) {
  return Dequantize(matrix.scheme, matrix.parts, matrix.shape, values, options);
}

// Room for a matrix in a scheme, whose tensor scale is 1 until a call sets it.
class QuantizedStorage {
 public:
  QuantizedStorage(const Scheme& scheme, const MatrixShape& shape)
      : scheme_(scheme),
        shape_(shape),
        size_(*QuantizedSizes(scheme, shape)),
        elements_(size_.elements.bytes),
        scales_(size_.scales.bytes),
        zero_points_(size_.zero_points.bytes) {}

  MutableQuantizedView parts() {
    return {size_.elements.View(absl::MakeSpan(elements_)),
            size_.scales.View(absl::MakeSpan(scales_)),
            size_.zero_points.View(absl::MakeSpan(zero_points_)), &tensor_scale_};
  }
  QuantizedMatrix matrix() {
    const MutableQuantizedView all = parts();
    return {scheme_, {all.elements, all.scales, all.zero_points, tensor_scale_}, shape_};
  }

 private:
  Scheme scheme_;
  MatrixShape shape_;
  QuantizedSize size_;
  std::vector<std::byte> elements_, scales_, zero_points_;
  float tensor_scale_ = 1;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_MATRICES_H_
