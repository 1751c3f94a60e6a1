// Where the arrays of one call lie, and which part of them it works on.
#ifndef NUMCAST_OPS_QUANTIZE_MATRIX_H_
#define NUMCAST_OPS_QUANTIZE_MATRIX_H_

#include <cstddef>

#include "numcast/geometry.h"
#include "ops/quantize/column_weights.h"
#include "ops/quantize/formats.h"

namespace numcast::internal {

struct Addresses {
  const void *values, *elements, *scales, *zero_points;
  ColumnWeights weights = {};
};

// `count` values in row-major order. The first element starts a byte, and the last one ends a byte
// or its row.
struct Run {
  std::size_t row, column, count;
};

// It has at least one value, and its rows are merged where they can be.
struct Matrix : Geometry {
  Matrix(const Geometry& geometry, const Addresses& addresses)
      : Geometry(geometry),
        values(Writable(addresses.values)),
        elements(Writable(addresses.elements)),
        scales(Writable(addresses.scales)),
        zero_points(Writable(addresses.zero_points)),
        weights(addresses.weights) {
    MergeRows();
    region = all();
  }
  Matrix(const Formats& formats, const MatrixShape& shape, const Addresses& addresses)
      : Matrix(Geometry(formats.scheme, shape, formats.bits()), addresses) {}

  // A dense row of whole tiles.
  static Matrix OneRow(std::size_t count, std::size_t span, PartBits part_bits,
                       const Addresses& addresses) {
    const Scheme tiles = {PrimitiveType::kS8, {1, span}};
    return {Geometry(tiles, {1, count}, part_bits), addresses};
  }

  // `length` values from the one with this index on.
  Run RunFrom(std::size_t index, std::size_t length) const {
    return index < columns ? Run{0, index, length} : Run{index / columns, index % columns, length};
  }
  // The end of the row of tiles that starts at `row`.
  std::size_t EndOfTiles(std::size_t row) const {
    return tile_rows == 1 ? row + 1 : FirstRow(ScaleRow(row) + 1);
  }
  // The column of tiles after the region's last.
  std::size_t end_scale_column() const {
    return region.end_column == columns ? scale_columns
                                        : (region.end_column - 1) / tile_columns + 1;
  }

  // A call writes only those that are its outputs, and only for its region.
  std::byte *values, *elements, *scales, *zero_points;
  ColumnWeights weights;
  Region region = {};

 private:
  static std::byte* Writable(const void* data) {
    // NOLINTNEXTLINE(*-const-cast): one Matrix serves both directions.
    return static_cast<std::byte*>(const_cast<void*>(data));
  }
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_MATRIX_H_
