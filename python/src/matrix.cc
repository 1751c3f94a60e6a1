#include "matrix.h"

#include <nanobind/stl/optional.h>

#include "arrays.h"
#include "errors.h"

namespace numcast::python {
namespace {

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

MatrixShape ShapeOf(nb::handle sizes, nb::handle axis) {
  TensorSizes all;
  for (const nb::handle size : sizes) all.push_back(nb::cast<std::int64_t>(size));
  const std::optional<MatrixShape> shape = ShapeAlong(all.data(), all.size(), nb::cast<int>(axis));
  if (!shape) Raise(PyExc_ValueError, nb::repr(sizes).c_str(), " is not a shape");
  return *shape;
}

Matrix MatrixOf(nb::handle parts, bool writes_elements, bool writes_scales) {
  const auto scheme = nb::cast<Scheme>(parts[0]);
  const MatrixShape shape = ShapeOf(parts[1], parts[2]);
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

}  // namespace numcast::python
