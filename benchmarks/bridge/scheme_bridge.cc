#include <cstddef>

#include "bridge.h"
#include "numcast/quantize.h"

using numcast::bridge::Array;
using numcast::bridge::Message;

// Matrix in benchmarks/schemes.py. A negative number leaves the scheme's own choice.
struct Matrix {
  const char* name;
  const char* scale_type;
  int scale_rule, quotient, zero_point;
  bool is_offset_binary;
  std::size_t rows, columns;
  float tensor_scale;
  std::byte* data[3];
  std::size_t sizes[3];

  numcast::Scheme Scheme() const {
    numcast::Scheme scheme = numcast::SchemeFromName(name).value_or(numcast::Scheme{});
    scheme.scale = numcast::PrimitiveTypeFromName(scale_type).value_or(scheme.scale);
    if (scale_rule >= 0) scheme.scale_rule = static_cast<numcast::ScaleRule>(scale_rule);
    if (quotient >= 0) scheme.quotient = static_cast<numcast::QuotientRule>(quotient);
    if (zero_point >= 0) scheme.zero_point = static_cast<numcast::ZeroPoint>(zero_point);
    scheme.layout.offset_binary = scheme.layout.pads_zero_point_rows = is_offset_binary;
    return scheme;
  }

  numcast::MutableQuantizedView Parts() {
    const numcast::QuantizedSize size = *QuantizedSizes(Scheme(), {rows, columns});
    return {size.elements.View({data[0], sizes[0]}), size.scales.View({data[1], sizes[1]}),
            size.zero_points.View({data[2], sizes[2]}), &tensor_scale};
  }
};

extern "C" const char* BridgeSizes(Matrix* matrix) {
  const auto size = QuantizedSizes(matrix->Scheme(), {matrix->rows, matrix->columns});
  if (!size.ok()) return Message(size.status());
  matrix->sizes[0] = size->elements.bytes;
  matrix->sizes[1] = size->scales.bytes;
  matrix->sizes[2] = size->zero_points.bytes;
  return nullptr;
}

extern "C" const char* BridgeQuantize(const Array* values, Matrix* to) {
  return Message(Quantize(to->Scheme(), values->View(), {to->rows, to->columns}, to->Parts()));
}

extern "C" const char* BridgeDequantize(Matrix* from, const Array* values) {
  const numcast::MutableQuantizedView parts = from->Parts();
  return Message(Dequantize(from->Scheme(),
                            {parts.elements, parts.scales, parts.zero_points, from->tensor_scale},
                            {from->rows, from->columns}, values->View()));
}
