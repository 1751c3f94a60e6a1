#include "checkpoint/layouts/storage.h"

#include <utility>

#include "checkpoint/layouts/gguf_layout.h"
#include "numcast/quantize.h"

namespace numcast::checkpoint {

std::string Format::name() const {
  if (!scheme) return std::string(Name(type));
  if (const GgufType* known = GgufTypeOf(*this)) return known->name;
  for (const auto& [name, named] : kNamedSchemes) {
    if (named.element == scheme->element && named.scale == scheme->scale &&
        named.tile.rows == scheme->tile.rows && named.tile.columns == scheme->tile.columns &&
        named.unit_bits == scheme->unit_bits &&
        named.has_tensor_scale == scheme->has_tensor_scale &&
        (named.codebook == nullptr) == (scheme->codebook == nullptr)) {
      return std::string(name);
    }
  }
  if (scheme->codebook != nullptr) return "nf4-g" + std::to_string(scheme->tile.columns);
  return ToString(internal::PlainScheme(scheme->element, scheme->tile));
}

Coding::Coding(const Scheme& stored) : scheme(stored) {
  if (scheme.has_tensor_scale) extra = kTensorScale;
  if (scheme.zero_point != ZeroPoint::kNone) extra = kZeroPoints;
}

Encoding Coding::elements() const {
  return {EncodingsOf(scheme).elements.type, ByteOrder::kLittle, scheme.layout.packing};
}

Encoding Coding::scales() const { return {EncodingsOf(scheme).scales.type, ByteOrder::kLittle}; }

Encoding Coding::zero_points() const {
  return {HasScales(scheme) ? scheme.element : PrimitiveType::kU8, ByteOrder::kLittle,
          Packing::kOnePerByte};
}

std::shared_ptr<const Coding> Codings::Share(const Coding& coding) {
  constexpr std::size_t kMostKept = 32;
  for (const std::shared_ptr<const Coding>& kept : recent_) {
    if (kept->scheme == coding.scheme && kept->extra == coding.extra &&
        kept->row_unit == coding.row_unit && kept->scale_bias == coding.scale_bias &&
        kept->scale_map == coding.scale_map &&
        kept->has_scales_in_128x4 == coding.has_scales_in_128x4) {
      return kept;
    }
  }
  if (recent_.size() == kMostKept) recent_.clear();
  return recent_.emplace_back(std::make_shared<Coding>(coding));
}

Storage Storage::Plain(Encoding encoding, std::uint64_t offset) {
  return {encoding, false, {}, nullptr, {offset}};
}

Storage Storage::Quantized(std::shared_ptr<const Coding> coding) {
  const Encoding elements = coding->elements();
  return {elements, false, {}, std::move(coding), {}};
}

Format Storage::format() const {
  return coding ? Format(std::shared_ptr<const Scheme>(coding, &coding->scheme))
                : Format(encoding.type);
}

std::uint64_t RowBytes(const Storage& storage, std::uint64_t values, bool ends_row) {
  const Coding* coding = storage.coding.get();
  if (coding != nullptr && !HasScales(coding->scheme)) {
    return values / coding->scheme.tile.columns * coding->scheme.block_bytes;
  }
  if (coding == nullptr || !ends_row) return DataSize(storage.encoding, values);
  const std::uint64_t bytes = DataSize(storage.encoding, PaddedCount(storage.encoding, values));
  return DivideUp(bytes, coding->row_unit) * coding->row_unit;
}

Shape ScaleShape(const Coding& coding, const Shape& shape) {
  if (HasOneTile(coding.scheme)) return {};
  const auto divide = [](std::int64_t& size, std::size_t tile) {
    size = static_cast<std::int64_t>(DivideUp(static_cast<std::uint64_t>(size), tile));
  };
  Shape scales = shape;
  divide(scales.back(), coding.scheme.tile.columns);
  if (scales.size() > 1) divide(scales[scales.size() - 2], coding.scheme.tile.rows);
  return scales;
}

}  // namespace numcast::checkpoint
