#include "checkpoint/layouts/storage.h"

#include <algorithm>
#include <utility>

#include "checkpoint/layouts/gguf.h"
#include "numcast/quantize.h"

namespace numcast::checkpoint {

std::string Format::name() const {
  if (mix != nullptr) return mix;
  if (!scheme) return std::string(Name(type));
  if (HasCustomElements(*scheme)) return ToString(*scheme);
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

bool Coding::operator==(const Coding& other) const {
  return scheme == other.scheme && inverts_tensor_scale == other.inverts_tensor_scale &&
         row_unit == other.row_unit && scale_bias == other.scale_bias &&
         scale_map == other.scale_map && element_words == other.element_words &&
         zero_point_words == other.zero_point_words &&
         has_transposed_parts == other.has_transposed_parts;
}

Encoding Coding::elements() const {
  return {EncodingsOf(scheme).elements.type, ByteOrder::kLittle, scheme.layout.packing};
}

Encoding Coding::scales() const { return {EncodingsOf(scheme).scales.type, ByteOrder::kLittle}; }

Encoding Coding::zero_points() const {
  return {EncodingsOf(scheme).zero_points.type, ByteOrder::kLittle, Packing::kOnePerByte};
}

Geometry Coding::GeometryOf(std::uint64_t rows, std::uint64_t columns) const {
  Scheme by_rows = scheme;
  by_rows.tile.crosses_rows = false;
  return {by_rows, {static_cast<std::size_t>(rows), static_cast<std::size_t>(columns)}};
}

std::shared_ptr<const Coding> Codings::Share(const Coding& coding) {
  constexpr std::size_t kMostKept = 32;
  for (const std::shared_ptr<const Coding>& kept : recent_) {
    if (*kept == coding) return kept;
  }
  if (recent_.size() == kMostKept) recent_.clear();
  return recent_.emplace_back(std::make_shared<Coding>(coding));
}

Storage Storage::Plain(Encoding encoding, std::uint64_t offset) {
  return {encoding, false, kNoFactor, nullptr, {{kElements, 0, offset}}};
}

Storage Storage::Quantized(std::shared_ptr<const Coding> coding) {
  const Encoding elements = coding->elements();
  return {elements, false, kNoFactor, std::move(coding), {}};
}

Format Storage::format() const {
  return coding ? Format(std::shared_ptr<const Scheme>(coding, &coding->scheme))
                : Format(encoding.type);
}

const Place* Storage::Find(Role role) const {
  const auto found = std::find_if(places.begin(), places.end(),
                                  [&](const Place& place) { return place.role == role; });
  return found != places.end() ? &*found : nullptr;
}

Place Storage::At(Role role) const {
  const Place* place = Find(role);
  return place != nullptr ? *place : Place{role};
}

void Storage::Set(const Place& place) {
  if (!Has(place.role)) places.push_back(place);
  for (Place& old : places) {
    if (old.role == place.role) old = place;
  }
}

std::uint64_t RowBytes(const Storage& storage, std::uint64_t values, bool ends_row) {
  const Coding* coding = storage.coding.get();
  if (coding == nullptr) return DataSize(storage.encoding, values);
  const std::uint64_t items = coding->GeometryOf(1, values).element_columns;
  if (!ends_row) return DataSize(storage.encoding, items);
  const std::uint64_t bytes = DataSize(storage.encoding, PaddedCount(storage.encoding, items));
  return DivideUp(bytes, coding->row_unit) * coding->row_unit;
}

Shape ScaleShape(const Coding& coding, const Shape& shape) {
  if (HasOneTile(coding.scheme)) return {};
  const std::size_t rank = shape.size();
  const Geometry matrix =
      coding.GeometryOf(rank > 1 ? static_cast<std::uint64_t>(shape[rank - 2]) : 1,
                        static_cast<std::uint64_t>(shape.back()));
  Shape scales = shape;
  scales.back() = static_cast<std::int64_t>(matrix.scale_columns);
  if (rank > 1) scales[rank - 2] = static_cast<std::int64_t>(matrix.scale_rows);
  return scales;
}

}  // namespace numcast::checkpoint
