// A quantized matrix, and its pieces, which together give the bytes of one call.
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

  // A piece starts at a multiple of so many values. It may be all of them.
  std::size_t Granule() const;
  // Pieces share the scales of a tile that spans all rows.
  bool SharesScales() const { return scheme.tile.rows == Tile::kAll; }
  Matrix PieceAt(std::size_t start, std::size_t size) const;
};

// From a list: the scheme, rows, columns, elements, scales, zero points and tensor scale.
Matrix MatrixOf(nb::handle parts, bool writes_elements = false, bool writes_scales = false);

void CheckCount(const ArrayView& values, std::size_t count);

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_MATRIX_H_
