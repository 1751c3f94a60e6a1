#include "ops/quantize/block_reader.h"

#include <cstring>

#include "ops/quantize/scalar_values.h"

namespace numcast::internal {

Unpacked BlockReader::QuantumAt(std::size_t index) const {
  return Quantum(blocks_, std::to_integer<std::uint64_t>(blocks_.scales.bytes[grid_.Block(index)]));
}

Unpacked BlockReader::ValueAt(std::size_t index) const {
  return Product(ReadValue(blocks_.elements, index), QuantumAt(index));
}

absl::Status BlockReader::Open() {
  kernels_ = VectorKernels<ScaledKernels>(ActiveIsa());
  return elements_.Open(blocks_.elements, PrimitiveType::kF32);
}

BlockReader::Lanes BlockReader::Read(std::size_t first, std::size_t count, std::size_t padded) {
  kernels_->spread_scales(
      {blocks_.scales.bytes.data() + grid_.Block(first), ScaleValues(blocks_.format),
       grid_.block_size(), grid_.row_length(), first % grid_.row_length()},
      count, scales_);
  std::memset(scales_ + count * kLaneBytes, 0, (padded - count) * kLaneBytes);
  return {elements_.Read(first, count, padded), scales_};
}

}  // namespace numcast::internal
