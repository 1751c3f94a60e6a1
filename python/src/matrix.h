// A quantized tensor as Python hands it over.
#ifndef NUMCAST_PYTHON_MATRIX_H_
#define NUMCAST_PYTHON_MATRIX_H_

#include <cstddef>
#include <optional>

#include "module.h"
#include "numcast/quantize.h"

namespace numcast::python {

// Its views have the counts that QuantizedSizes gives.
struct Matrix {
  Scheme scheme;
  MatrixShape shape;
  MutableArrayView elements, scales, zero_points;
  std::optional<float> tensor_scale;

  std::size_t count() const { return shape.rows * shape.columns; }
  QuantizedMatrix ToRead() const {
    return {scheme, {elements, scales, zero_points, tensor_scale}, shape};
  }
};

// From a tuple of sizes, and an axis that it has.
MatrixShape ShapeOf(nb::handle sizes, nb::handle axis);

// From a list: the scheme, shape, axis, elements, scales, zero points and tensor scale.
Matrix MatrixOf(nb::handle parts, bool writes_elements = false, bool writes_scales = false);

void CheckCount(const ArrayView& values, std::size_t count);

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_MATRIX_H_
