#include <cstdint>
#include <optional>

#include "bridge.h"
#include "numcast/block_scaled.h"
#include "numcast/linear_quantization.h"

using numcast::bridge::Array;
using numcast::bridge::Message;

// The two structures of benchmarks/quantization.py.
struct Blocks {
  const char* format;
  Array elements, scales;
  int rule, rounding;
  float tensor_scale;

  numcast::BlockFormat Format() const {
    return numcast::BlockFormatFromName(format).value_or(numcast::BlockFormat{0xff});
  }
  numcast::BlockOptions Options() const {
    return {static_cast<numcast::ScaleRule>(rule), static_cast<numcast::Rounding>(rounding), 0,
            tensor_scale};
  }
};

struct Linear {
  Array scales;
  const Array* zero_points;
  Array shape;
  int axis;
  std::size_t block_size;
  const char* precision;
  bool saturate;

  std::optional<numcast::ArrayView> ZeroPoints() const {
    if (zero_points == nullptr) return std::nullopt;
    return zero_points->View();
  }
  numcast::LinearOptions Options() const {
    const auto* sizes = reinterpret_cast<const std::int64_t*>(shape.data);
    return {{sizes, sizes + shape.count},
            axis,
            block_size,
            numcast::PrimitiveTypeFromName(precision).value_or(numcast::PrimitiveType{}),
            numcast::Rounding::kDefault,
            saturate};
  }
};

extern "C" const char* BridgeQuantizeBlocks(const Array* values, const Blocks* to) {
  return Message(QuantizeBlocks(to->Format(), values->View(), to->elements.View(),
                                to->scales.View(), to->Options()));
}

extern "C" const char* BridgeDequantizeBlocks(const Blocks* from, const Array* values) {
  return Message(DequantizeBlocks(from->Format(), from->elements.View(), from->scales.View(),
                                  values->View(), from->Options()));
}

extern "C" const char* BridgeTensorScale(const Array* values, Blocks* to) {
  const absl::StatusOr<float> scale = NvFp4TensorScale(values->View());
  to->tensor_scale = scale.value_or(0);
  return Message(scale.status());
}

extern "C" const char* BridgeQuantizeLinear(const Array* from, const Linear* how, const Array* to) {
  return Message(QuantizeLinear(from->View(), how->scales.View(), how->ZeroPoints(), to->View(),
                                how->Options()));
}

extern "C" const char* BridgeDequantizeLinear(const Array* from, const Linear* how,
                                              const Array* to) {
  return Message(DequantizeLinear(from->View(), how->scales.View(), how->ZeroPoints(), to->View(),
                                  how->Options()));
}
