#include "matrix.h"

#include <nanobind/stl/optional.h>

#include <algorithm>

#include "arrays.h"
#include "errors.h"
#include "threads.h"

namespace numcast::python {
namespace {

// Whether the matrix has the same bytes as one long row would.
bool IsLikeOneRow(const Scheme& scheme, const MatrixShape& shape) {
  const Tile& tile = scheme.tile;
  if (tile.columns == Tile::kAll) return tile.rows == Tile::kAll;
  return tile.rows == 1 && (tile.crosses_rows || shape.columns % tile.columns == 0) &&
         scheme.layout.scale_order == ScaleOrder::kRowMajor && !scheme.layout.pads_zero_point_rows;
}

// Bytes stand for narrow values, and for an 8-bit float that a framework lacks.
MutableArrayView PartOf(nb::handle array, const char* name, const ArraySize& size, bool writes) {
  if (array.is_none() && size.count == 0) return size.View({});
  if (array.is_none()) Raise(PyExc_ValueError, "the scheme needs ", name);
  const MutableArrayView part = (writes ? Array::ToWrite(array) : Array::ToRead(array)).Flat();
  const PrimitiveType type = size.encoding.type;
  const bool may_be_bytes = BitWidth(type) < 8 || (IsFloat(type) && BitWidth(type) == 8);
  if (may_be_bytes && part.encoding.type == PrimitiveType::kU8 && part.count == size.bytes) {
    return size.View(part.bytes);
  }
  if (part.count != size.count) {
    Raise(PyExc_ValueError, "the scheme and shape need ", size.count, " ", name, " of ",
          size.encoding, " in ", size.bytes, " bytes, not ", part.count, " of ",
          part.encoding.type);
  }
  return part;
}

}  // namespace

Matrix MatrixOf(nb::handle parts, bool writes_elements, bool writes_scales) {
  const auto scheme = nb::cast<Scheme>(parts[0]);
  const MatrixShape shape = {nb::cast<std::size_t>(parts[1]), nb::cast<std::size_t>(parts[2])};
  const QuantizedSize size = ValueOf(QuantizedSizes(scheme, shape));
  return {scheme,
          shape,
          PartOf(parts[3], "elements", size.elements, writes_elements),
          PartOf(parts[4], "scales", size.scales, writes_scales),
          PartOf(parts[5], "zero_points", size.zero_points, writes_scales),
          nb::cast<std::optional<float>>(parts[6])};
}

void CheckCount(const ArrayView& values, std::size_t count) {
  if (values.count != count)
    Raise(PyExc_ValueError, "expected ", count, " values, not ", values.count);
}

std::size_t Matrix::Granule() const {
  const Tile& tile = scheme.tile;
  if (scheme.layout.transposed || count() == 0) return count();
  if (IsLikeOneRow(scheme, shape)) return SharesScales() ? kGranule : 8 * tile.columns;
  if (tile.crosses_rows) return count();
  std::size_t tiles = IsPacked(elements.encoding) || IsPacked(zero_points.encoding) ? 8 : 1;
  if (scheme.layout.scale_order == ScaleOrder::k128x4) tiles = 128;
  return std::min(tiles * (SharesScales() ? 1 : tile.rows), shape.rows) * shape.columns;
}

Matrix Matrix::PieceAt(std::size_t start, std::size_t size) const {
  if (size == count()) return *this;
  const auto shape_of = [&](std::size_t values) {
    return IsLikeOneRow(scheme, shape) ? MatrixShape{1, values}
                                       : MatrixShape{values / shape.columns, shape.columns};
  };
  Matrix piece = *this;
  piece.shape = shape_of(size);
  // A part of a valid shape is valid.
  const QuantizedSize before =
      start == 0 ? QuantizedSize() : *QuantizedSizes(scheme, shape_of(start));
  const QuantizedSize own = *QuantizedSizes(scheme, piece.shape);
  piece.elements = Piece(elements, before.elements.count, own.elements.count);
  if (!SharesScales()) {
    piece.scales = Piece(scales, before.scales.count, own.scales.count);
    piece.zero_points = Piece(zero_points, before.zero_points.count, own.zero_points.count);
  }
  return piece;
}

}  // namespace numcast::python
