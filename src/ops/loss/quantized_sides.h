// Read the values of a quantized matrix, for a comparison. It has values, and no gaps between them.
#ifndef NUMCAST_OPS_LOSS_QUANTIZED_SIDES_H_
#define NUMCAST_OPS_LOSS_QUANTIZED_SIDES_H_

#include <cstddef>

#include "absl/status/status.h"
#include "engine/chunks.h"
#include "kernels/loss/loss_kernels.h"
#include "numcast/scalar/unpacked.h"
#include "ops/loss/measure.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {

// Whether each value is an element times a scale, both of which f32 holds exactly.
bool IsScaled(const Decoder& decoder);
// The size of the largest element.
Unpacked MaxElement(const TileRules& rules);

// For a scheme that IsScaled. The kernel forms the exact products.
class ScaledSide {
 public:
  using Input = Quantized;

  explicit ScaledSide(const Quantized& quantized)
      : decoder_(quantized.decoder), matrix_(quantized.matrix) {}

  absl::Status Open();

  std::size_t count() const { return matrix_.rows * matrix_.columns; }
  static std::size_t chunk() { return kComparedValues; }
  static LossLanes lanes() { return kScaledLanes; }
  static bool has_wide_integers() { return false; }
  double max_element() const;

  LossOperand Read(std::size_t first, std::size_t count, std::size_t padded);
  Value At(std::size_t index) const;
  // The largest magnitude that the value's tile can hold.
  Unpacked LimitAt(std::size_t index) const;

 private:
  Unpacked QuantumAt(std::size_t index) const;

  ElementReader<kComparedValues * kLaneBytes> elements_;
  alignas(kLineBytes) std::byte spread_[(kComparedValues + kBatchValues) * kLaneBytes];
  TileReader scales_;
  const Decoder& decoder_;
  const Matrix& matrix_;
  double factor_ = 1;
};

// This is small, since dequantizing needs most of the stack that a call may use.
inline constexpr std::size_t kDecodedValues = 256;

// For any other scheme. Values are dequantized to the decoder's type.
class DecodedSide {
 public:
  using Input = Quantized;

  explicit DecodedSide(const Quantized& quantized)
      : decoder_(quantized.decoder), matrix_(quantized.matrix) {}

  static absl::Status Open() { return absl::OkStatus(); }

  std::size_t count() const { return matrix_.rows * matrix_.columns; }
  static std::size_t chunk() { return kDecodedValues; }
  LossLanes lanes() const { return decoder_.has_f32_values ? kF32Lanes : kF64Lanes; }
  static bool has_wide_integers() { return false; }

  LossOperand Read(std::size_t first, std::size_t count, std::size_t padded);
  Value At(std::size_t index);

 private:
  alignas(kLineBytes) std::byte decoded_[kDecodedValues * sizeof(double)];
  const Decoder& decoder_;
  const Matrix& matrix_;
  std::size_t first_ = 0, end_ = 0;  // Of what is decoded.
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_LOSS_QUANTIZED_SIDES_H_
