// Says why a shape has no Geometry in a scheme.
#ifndef NUMCAST_INTERNAL_SHAPE_ERROR_H_
#define NUMCAST_INTERNAL_SHAPE_ERROR_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "numcast/geometry.h"
#include "numcast/internal/text.h"

namespace numcast::internal {

// Whether an array can have a * b + c items.
constexpr bool FitsAnArray(std::size_t a, std::size_t b, std::size_t c = 0) {
  constexpr std::size_t kMost = PTRDIFF_MAX, kSurelyFits = std::size_t{1} << (4 * sizeof a - 1);
  return (a | b | c) < kSurelyFits || (c <= kMost && (b == 0 || a <= (kMost - c) / b));
}

// The items of the view of values, with its gaps.
constexpr std::size_t ValueCount(const MatrixShape& shape) {
  if (shape.rows == 0 || shape.columns == 0) return 0;
  return (shape.rows - 1) * std::max(shape.value_stride, shape.columns) + shape.columns;
}

inline std::optional<std::string> StrideError(const char* role, std::size_t stride,
                                              std::size_t length, std::size_t bits) {
  if (stride != 0 && stride < length) {
    return Concat(role, ": the stride ", stride, " is less than a row of ", length);
  }
  if (stride % 8 * bits % 8 == 0) return std::nullopt;
  return Concat(role, ": with a stride of ", stride, " and ", bits,
                " bits each, rows would start inside a byte");
}

inline std::optional<std::string> StackError(const Scheme& scheme, const MatrixShape& shape) {
  for (const std::size_t group : {shape.height, shape.column_step}) {
    if (group != 0 && shape.rows % group != 0) {
      return Concat("the height and the column step must divide the ", shape.rows, " rows, and ",
                    group, " does not");
    }
  }
  if (shape.column_step > 1 && shape.value_stride != 0) {
    return "values: a column step and a stride do not go together";
  }
  const bool is_stack = shape.height != 0 && shape.height != shape.rows;
  if (!scheme.layout.transposed || (!is_stack && shape.column_step <= 1)) return std::nullopt;
  return "a transposed scheme takes one matrix whose rows run along its last axis";
}

inline std::optional<std::string> ScaleOrderError(const Scheme& scheme) {
  const ScaleOrder order = scheme.layout.scale_order;
  if (order == ScaleOrder::kRowMajor) return std::nullopt;
  const bool needs_f32 = order == ScaleOrder::kPaddedColumns;
  const bool needs_bytes = order == ScaleOrder::k128x4 || order == ScaleOrder::kPackedColumns;
  if (!scheme.tile.crosses_rows && (!needs_f32 || scheme.scale == PrimitiveType::kF32) &&
      (!needs_bytes || BitWidth(scheme.scale) == 8)) {
    return std::nullopt;
  }
  return Concat("the order ", order, " is for ", needs_f32 ? "f32 " : "", "scales",
                needs_bytes ? " of one byte," : "", " of tiles that do not cross rows");
}

// For a valid scheme.
inline std::optional<std::string> ShapeError(const Scheme& scheme, const MatrixShape& shape,
                                             PartBits bits) {
  const auto too_large = [&] {
    return Concat("a matrix of ", shape.rows, " x ", shape.columns, " is too large");
  };
  if (shape.rows == 0 || shape.columns == 0) return std::nullopt;
  if (shape.value_stride != 0) {
    if (auto error = StrideError("values", shape.value_stride, shape.columns, bits.values)) {
      return error;
    }
  }
  if (!FitsAnArray(shape.rows - 1, std::max(shape.value_stride, shape.columns), shape.columns)) {
    return too_large();
  }
  if (shape.height != 0 || shape.column_step > 1) {
    if (auto error = StackError(scheme, shape)) return error;
  }

  const bool is_transposed = scheme.layout.transposed;
  const std::size_t rows = is_transposed ? shape.columns : shape.rows;
  const std::size_t columns = is_transposed ? shape.rows : shape.columns;
  const std::size_t span = scheme.tile.columns;
  const bool is_dense = shape.value_stride <= shape.columns && shape.element_stride <= columns &&
                        !is_transposed && shape.column_step <= 1;
  if ((!HasScales(scheme) || (scheme.tile.crosses_rows && !is_dense)) && columns % span != 0) {
    return Concat("rows of ", columns, " values are not whole blocks of ", span, ", which ",
                  ToString(scheme), " needs", HasScales(scheme) ? " in this layout" : "");
  }
  if (!HasScales(scheme) && !FitsAnArray(columns / span, scheme.block_bytes)) return too_large();
  const std::size_t items = HasScales(scheme) ? columns : columns / span * scheme.block_bytes;
  if (shape.element_stride != 0) {
    if (auto error = StrideError("elements", shape.element_stride, items, bits.elements)) {
      return error;
    }
  }
  if (!FitsAnArray(rows - 1, std::max(shape.element_stride, items), items)) return too_large();

  // Padding adds less than 128 to each side of the scales and the zero points.
  if (FitsAnArray(rows + 128, columns + 128)) return std::nullopt;
  const Geometry geometry(scheme, shape, bits);
  if (!FitsAnArray(geometry.padded_scale_rows(),
                   std::max(geometry.zero_point_stride, geometry.padded_scale_columns()))) {
    return too_large();
  }
  return std::nullopt;
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_SHAPE_ERROR_H_
