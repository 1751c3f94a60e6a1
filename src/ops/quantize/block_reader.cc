#include "ops/quantize/block_reader.h"

#include "engine/element_access.h"
#include "engine/errors.h"

namespace numcast::internal {

BlockReader::BlockReader(const BlockView& blocks)
    : blocks_(blocks),
      quantizer_(QuantizerOf(blocks, PrimitiveType::kF32)),
      matrix_(MatrixOf(quantizer_, blocks, nullptr)) {}

Unpacked BlockReader::QuantumAt(std::size_t index) const {
  const std::size_t block =
      matrix_.ScaleIndex(index / matrix_.columns, index % matrix_.columns / matrix_.tile_columns);
  return QuantumOf(quantizer_.rules, std::to_integer<std::uint64_t>(matrix_.scales[block]));
}

Unpacked BlockReader::ValueAt(std::size_t index) const {
  const std::uint64_t code = ElementAccess(quantizer_.elements).Read(matrix_.elements, index);
  return Product(ElementOfCode(quantizer_.rules, code), QuantumAt(index));
}

Unpacked BlockReader::factor() const {
  return Doubled(quantizer_.rules.tensor_scale, -quantizer_.rules.unit_bits);
}

absl::Status BlockReader::Open() {
  NUMCAST_RETURN_IF_ERROR(scales_.OpenScales(quantizer_, matrix_, PrimitiveType::kF32));
  return elements_.Open(blocks_.elements, PrimitiveType::kF32);
}

BlockReader::Lanes BlockReader::Read(std::size_t first, std::size_t count, std::size_t padded) {
  scales_.Spread({first / matrix_.columns, first % matrix_.columns, count}, spread_);
  return {elements_.Read(first, count, padded), spread_};
}

}  // namespace numcast::internal
