#include "ops/loss/quantized_sides.h"

#include <algorithm>
#include <cstring>

#include "engine/errors.h"
#include "numcast/internal/element_access.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

double ToF64(const Unpacked& value) { return FromBits<double>(CodeOfValue(Type::kF64, value)); }

template <typename Function>
void ChangeFloats(std::byte* floats, std::size_t count, const Function& function) {
  for (std::size_t i = 0; i < count; ++i) {
    float value;
    std::memcpy(&value, floats + i * sizeof value, sizeof value);
    value = function(value);
    std::memcpy(floats + i * sizeof value, &value, sizeof value);
  }
}

}  // namespace

bool IsScaled(const Decoder& decoder) {
  return HasScales(decoder.scheme) && !decoder.has_zero_points() &&
         FitsF32(decoder.rules.element) && FitsF32(decoder.rules.scale);
}

Unpacked MaxElement(const TileRules& rules) { return LongestSteps(rules, {}); }

absl::Status ScaledSide::Open() {
  factor_ = ToF64(Doubled(decoder_.rules.tensor_scale, -decoder_.rules.unit_bits));
  NUMCAST_RETURN_IF_ERROR(scales_.OpenScales(decoder_, matrix_, Type::kF32));
  return elements_.Open(decoder_, matrix_, Type::kF32);
}

double ScaledSide::max_element() const { return ToF64(MaxElement(decoder_.rules)); }

LossOperand ScaledSide::Read(std::size_t first, std::size_t count, std::size_t padded) {
  const std::byte* scales = scales_.Spread(matrix_.RunFrom(first, count), spread_);
  std::byte* elements = elements_.ReadIntoBuffer(first, count, padded);
  if (decoder_.rules.has_codebook) {
    const float* entries = decoder_.element.entries;
    ChangeFloats(elements, count,
                 [entries](float code) { return entries[static_cast<int>(code)]; });
  } else if (const auto bias = static_cast<float>(decoder_.rules.bias); bias != 0) {
    ChangeFloats(elements, count, [bias](float stored) { return stored - bias; });
  }
  return {elements, scales, factor_};
}

Unpacked ScaledSide::QuantumAt(std::size_t index) const {
  const std::size_t tile = matrix_.ScaleIndex(matrix_.ScaleRow(index / matrix_.columns),
                                              index % matrix_.columns / matrix_.tile_columns);
  return QuantumOf(decoder_.rules, ElementAccess(decoder_.scales).Read(matrix_.scales, tile));
}

Value ScaledSide::At(std::size_t index) const {
  const std::uint64_t code = ElementAccess(decoder_.elements).Read(matrix_.elements, index);
  return {Product(ElementOfCode(decoder_.rules, code), QuantumAt(index))};
}

Unpacked ScaledSide::LimitAt(std::size_t index) const {
  return Product(MaxElement(decoder_.rules), QuantumAt(index));
}

LossOperand DecodedSide::Read(std::size_t first, std::size_t count, std::size_t padded) {
  const Run run = matrix_.RunFrom(first, count);
  // The last resort writes the decoder's type as it is, which needs no route and so cannot fail.
  DecodeGenerally(decoder_, matrix_, run, decoded_).IgnoreError();
  const std::size_t size = decoder_.value_bits / 8;
  std::memset(decoded_ + count * size, 0, (padded - count) * size);
  first_ = first;
  end_ = first + count;
  return {decoded_};
}

Value DecodedSide::At(std::size_t index) {
  if (index >= end_) {
    const std::size_t first = index - index % kDecodedValues;
    const std::size_t length = std::min(kDecodedValues, count() - first);
    Read(first, length, length);
  }
  const Type type = decoder_.values.type;
  return {ValueOfCode(type, ElementAccess(type).Read(decoded_, index - first_))};
}

}  // namespace numcast::internal
