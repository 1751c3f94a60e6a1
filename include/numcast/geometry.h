// Where the tiles of a quantized tensor lie, how large its parts are, and where its work may be
// split. The CPU, the GPU, checkpoints and Python all use this one description.
//
//   const std::int64_t sizes[] = {8, 192, 128};
//   const Geometry geometry(*SchemeFromName("fp8-128x128"), *ShapeAlong(sizes, 3));
//   assert(geometry.scale_rows == 8 * 2 && geometry.scale_count() == 16);
#ifndef NUMCAST_GEOMETRY_H_
#define NUMCAST_GEOMETRY_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "numcast/encoding.h"
#include "numcast/macros.h"
#include "numcast/scheme.h"

namespace numcast {

// The shape of the values, which are row-major. A stride is the distance from one row to the next,
// in items of its view; 0 means no gap. With a stride, each row starts on a byte, the view may have
// more items than are needed, and the bytes between rows are not touched.
struct MatrixShape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t value_stride = 0;
  std::size_t element_stride = 0;
  // For a stack of matrices, the number of rows in each; 0 means one matrix. Tiles start anew with
  // each matrix, unless they cross rows or one tile covers the whole tensor.
  std::size_t height = 0;
  // If above 1, the distance between the values of a row, so that memory has the shape [rows /
  // step][columns][step]. The elements of a row still follow each other.
  std::size_t column_step = 0;
};

// The shape of a dense, row-major tensor whose rows run along `axis`. A negative axis counts from
// the end. The tensor is quantized as if that axis were moved to the end, and the last two axes
// then make its matrices. Returns nothing for an axis that the tensor lacks, a negative size, or
// more than PTRDIFF_MAX values.
constexpr std::optional<MatrixShape> ShapeAlong(const std::int64_t* sizes, std::size_t rank,
                                                int axis = -1) {
  const auto axes = static_cast<std::int64_t>(rank == 0 ? 1 : rank);
  if (axis < -axes || axis >= axes) return std::nullopt;
  const auto along = static_cast<std::size_t>((axis + axes) % axes);
  MatrixShape shape = {1, 1, 0, 0, 0, 1};
  std::int64_t product = 1;  // Of the sizes other than 0.
  for (std::size_t i = 0; i < rank; ++i) {
    if (sizes[i] < 0 || sizes[i] > PTRDIFF_MAX / product) return std::nullopt;
    product *= sizes[i] == 0 ? 1 : sizes[i];
    const auto size = static_cast<std::size_t>(sizes[i]);
    if (i == along) {
      shape.columns = size;
      continue;
    }
    shape.rows *= size;
    shape.height = size;
    if (i > along) shape.column_step *= size;
  }
  return shape;
}

// How a scheme stores its parts, in the host's byte order. Even a part that the scheme lacks has a
// valid encoding here.
struct PartEncodings {
  Encoding elements, scales, zero_points;
};

constexpr PartEncodings EncodingsOf(const Scheme& scheme) {
  constexpr PrimitiveType kBytes = PrimitiveType::kU8;
  if (!HasScales(scheme)) return {kBytes, kBytes, kBytes};
  const Packing packing = scheme.layout.packing;
  return {{internal::StoredElementType(scheme), ByteOrder::kNative, packing},
          scheme.scale,
          {internal::StoredZeroPointType(scheme), ByteOrder::kNative, packing}};
}

// The bits that an item of each array takes.
struct PartBits {
  static constexpr PartBits Of(const PartEncodings& parts, Encoding values = PrimitiveType::kF32) {
    const auto bits = [](Encoding encoding) {
      return static_cast<std::uint8_t>(StorageBits(encoding));
    };
    return {bits(values), bits(parts.elements), bits(parts.zero_points)};
  }

  std::uint8_t values, elements, zero_points;
};

// A rectangle of a Geometry's rows and columns.
struct Region {
  constexpr bool empty() const { return row == end_row || column == end_column; }

  std::size_t row, end_row, column, end_column;
};

// Where work may be cut into slices. Computing scales needs whole tiles, and other work does not.
enum class Cut : std::uint8_t { kBetweenTiles, kAnywhere };

// The tiles and parts of one tensor, for a scheme and a shape that QuantizedSizes accepts. Rows and
// columns are those of the elements, so they come after any transposition. If tiles cross rows, all
// the values may count as one row.
struct Geometry {
  Geometry() = default;
  constexpr Geometry(const Scheme& scheme, const MatrixShape& shape)
      : Geometry(scheme, shape, PartBits::Of(EncodingsOf(scheme))) {}
  constexpr Geometry(const Scheme& scheme, const MatrixShape& shape, PartBits part_bits)
      : rows(scheme.layout.transposed ? shape.columns : shape.rows),
        columns(scheme.layout.transposed ? shape.rows : shape.columns),
        value_stride(shape.value_stride != 0 ? shape.value_stride : shape.columns),
        bits(part_bits),
        scale_order(scheme.layout.scale_order),
        has_scales(HasScales(scheme)),
        has_zero_points(scheme.zero_point != ZeroPoint::kNone) {
    if (rows == 0 || columns == 0) return;
    if (scheme.layout.transposed || shape.column_step > 1) {
      value_step = scheme.layout.transposed ? value_stride : shape.column_step;
      value_stride = columns;
    }
    const Tile& tile = scheme.tile;
    const bool is_one_row = tile.crosses_rows && columns % tile.columns != 0;
    if (is_one_row) {
      value_stride = columns *= rows;
      rows = 1;
    }
    const bool is_stack = shape.height != 0 && !scheme.layout.transposed;
    height = !is_stack || is_one_row || HasOneTile(scheme) ? rows : shape.height;
    tile_rows = tile.rows < height ? tile.rows : height;
    tile_columns = tile.columns < columns ? tile.columns : columns;
    if (height != rows && height % tile_rows == 0) height = rows;
    scale_rows = ScaleRow(rows - 1) + 1;
    scale_columns = PartsIn(columns, tile_columns);
    element_columns = has_scales ? columns : scale_columns * scheme.block_bytes;
    element_stride =
        shape.element_stride == 0 || is_one_row ? element_columns : shape.element_stride;
    zero_point_stride = scale_columns;
    while (scheme.layout.pads_zero_point_rows && !EndsAByte(zero_point_stride, bits.zero_points)) {
      ++zero_point_stride;
    }
  }

  // The items of each part, with its gaps and padding.
  constexpr std::size_t element_count() const {
    return element_columns == 0 ? 0 : (rows - 1) * element_stride + element_columns;
  }
  constexpr std::size_t scale_count() const {
    return has_scales ? padded_scale_rows() * padded_scale_columns() : 0;
  }
  NUMCAST_HOST_DEVICE constexpr std::size_t padded_scale_rows() const {
    if (scale_order == ScaleOrder::kRowMajor || scale_order == ScaleOrder::kColumnMajor) {
      return scale_rows;
    }
    return scale_order == ScaleOrder::k128x4 ? (scale_rows + 127) / 128 * 128
                                             : (scale_rows + 3) / 4 * 4;
  }
  NUMCAST_HOST_DEVICE constexpr std::size_t padded_scale_columns() const {
    const bool has_words =
        scale_order == ScaleOrder::k128x4 || scale_order == ScaleOrder::kPackedColumns;
    return has_words ? (scale_columns + 3) / 4 * 4 : scale_columns;
  }
  constexpr std::size_t zero_point_count() const {
    return has_zero_points ? scale_rows * zero_point_stride : 0;
  }

  NUMCAST_HOST_DEVICE constexpr std::size_t count() const { return rows * columns; }
  NUMCAST_HOST_DEVICE constexpr bool is_transposed() const { return value_step != 1; }
  constexpr bool has_dense_values() const { return value_step == 1 && value_stride == columns; }
  constexpr bool has_dense_elements() const { return element_stride == element_columns; }
  constexpr Region all() const { return {0, rows, 0, columns}; }

  NUMCAST_HOST_DEVICE constexpr std::size_t ValueIndex(std::size_t row, std::size_t column) const {
    if (value_step == 1) return row * value_stride + column;
    const std::size_t first_row = row < value_step ? 0 : row - row % value_step;
    return first_row * columns + (row - first_row) + column * value_step;
  }
  // For a scheme that HasScales. The others' elements are the bytes of their blocks.
  constexpr std::size_t ElementIndex(std::size_t row, std::size_t column) const {
    return row * element_stride + column;
  }
  // The row of tiles that a row of elements lies in.
  NUMCAST_HOST_DEVICE constexpr std::size_t ScaleRow(std::size_t row) const {
    if (tile_rows == 1) return row;
    if (height == rows) return row / tile_rows;
    return row / height * PartsIn(height, tile_rows) + row % height / tile_rows;
  }
  // The first row of elements in a row of tiles, and `rows` for the one after the last.
  NUMCAST_HOST_DEVICE constexpr std::size_t FirstRow(std::size_t scale_row) const {
    if (height == rows) return scale_row == scale_rows ? rows : scale_row * tile_rows;
    const std::size_t in_matrix = PartsIn(height, tile_rows);
    return scale_row / in_matrix * height + scale_row % in_matrix * tile_rows;
  }
  NUMCAST_HOST_DEVICE constexpr std::size_t ScaleIndex(std::size_t scale_row,
                                                       std::size_t scale_column) const {
    if (scale_order == ScaleOrder::kRowMajor) return scale_row * scale_columns + scale_column;
    if (scale_order == ScaleOrder::k128x4) {
      return ScaleIndex128x4(scale_row, scale_column, scale_columns);
    }
    if (scale_order == ScaleOrder::kPackedColumns) {
      return 4 * (scale_column / 4 * padded_scale_rows() + scale_row) + scale_column % 4;
    }
    return scale_column * padded_scale_rows() + scale_row;
  }

  // Joins all rows into one if that moves no byte of any part. Kernels are faster on long rows.
  constexpr void MergeRows() {
    const bool has_whole_rows = tile_columns == columns && has_scales;
    if (rows <= 1 || !has_dense_values() || !has_dense_elements() || height != rows ||
        scale_order != ScaleOrder::kRowMajor || zero_point_stride != scale_columns ||
        !(has_whole_rows || (tile_rows == 1 && scale_columns * tile_columns == columns))) {
      return;
    }
    if (has_whole_rows) tile_columns *= tile_rows;
    value_stride = columns *= rows;
    element_stride = element_columns *= rows;
    zero_point_stride = scale_columns *= scale_rows;
    rows = height = tile_rows = scale_rows = 1;
  }

  // Work may be split at multiples of row_unit or column_unit. The two sides then share no byte.
  constexpr std::size_t row_unit(Cut cut) const {
    const bool is_free = cut == Cut::kAnywhere;
    const std::size_t unit = is_free ? 1 : (height == rows ? tile_rows : height);
    const bool ends_bytes = RowsStartBytes() && (is_free || !has_zero_points ||
                                                 EndsAByte(zero_point_stride, bits.zero_points));
    return ends_bytes ? unit : TimesEight(unit, rows);
  }
  constexpr std::size_t column_unit(Cut cut) const {
    if (!RowsStartBytes() || (cut == Cut::kBetweenTiles && scale_rows > 1)) return columns;
    // Whole cache lines in any encoding, and whole blocks of any of ggml's types.
    constexpr std::size_t kLineValues = 512;
    return cut == Cut::kAnywhere ? kLineValues : TimesEight(tile_columns, columns);
  }

  // Splits the values about evenly into `slices` regions, and returns the one at `index`. It may be
  // empty.
  constexpr Region SliceOf(std::size_t index, std::size_t slices, Cut cut) const {
    if (slices == 1 || count() == 0) return all();
    const std::size_t down = row_unit(cut), across = column_unit(cut);
    const bool splits_rows =
        PartsIn(rows, down) >= slices || PartsIn(rows, down) >= PartsIn(columns, across);
    const std::size_t length = splits_rows ? rows : columns, unit = splits_rows ? down : across;
    const auto start = [&](std::size_t slice) {
      const std::size_t units = PartsIn(length, unit), extra = units % slices;
      const std::size_t before = units / slices * slice + (slice < extra ? slice : extra);
      return before == units ? length : before * unit;
    };
    return splits_rows ? Region{start(index), start(index + 1), 0, columns}
                       : Region{0, rows, start(index), start(index + 1)};
  }

  std::size_t rows = 0, columns = 0;
  // Tiles start anew after this many rows. It equals `rows` wherever that gives the same tiles.
  std::size_t height = 0;
  std::size_t tile_rows = 1, tile_columns = 1;    // No more than a matrix has.
  std::size_t scale_rows = 0, scale_columns = 0;  // The number of tiles, without padding.
  std::size_t value_stride = 0, value_step = 1;   // To the next row, and to the next column.
  std::size_t element_columns = 0;                // The items of a row of elements.
  std::size_t element_stride = 0, zero_point_stride = 0;
  PartBits bits = {};
  ScaleOrder scale_order = ScaleOrder::kRowMajor;
  bool has_scales = false, has_zero_points = false;

 private:
  NUMCAST_HOST_DEVICE static constexpr std::size_t PartsIn(std::size_t length, std::size_t part) {
    return length <= part ? (length == 0 ? 0 : 1) : (length - 1) / part + 1;
  }
  static constexpr bool EndsAByte(std::size_t items, std::size_t item_bits) {
    return items % 8 * item_bits % 8 == 0;
  }
  static constexpr std::size_t TimesEight(std::size_t unit, std::size_t all) {
    return unit > all / 8 ? all : 8 * unit;
  }
  constexpr bool RowsStartBytes() const {
    return rows == 1 ||
           (EndsAByte(element_stride, bits.elements) && EndsAByte(value_stride, bits.values));
  }
};

}  // namespace numcast

#endif  // NUMCAST_GEOMETRY_H_
