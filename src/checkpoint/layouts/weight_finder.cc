#include "checkpoint/layouts/weight_finder.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "checkpoint/layouts/tiles.h"
#include "checkpoint/layouts/tools.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

class Foreign final : public Layout {
 public:
  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Coding& coding = *tensor.storage.coding;
    Tensor stored = tensor;
    Shape& shape = stored.shape;
    if (tensor.storage.is_transposed) std::swap(shape.back(), shape[shape.size() - 2]);
    if (coding.scheme.tile.crosses_rows) shape = {static_cast<std::int64_t>(tensor.count)};
    const Type scale = coding.has_nested_scales() ? Type::kU8 : coding.scheme.scale;
    const Shape tiles = ScaleShape(coding, shape);
    std::vector<Part> parts = {ElementsPart(stored, "", Type::kU8), {kScales, "", scale, tiles}};
    const auto words = [](std::uint64_t codes, const Words& packing) {
      return Shape{static_cast<std::int64_t>(WordCount(codes, packing.bits))};
    };
    if (coding.element_words.bits != 0)
      parts[0] = {kElements, "", Type::kS32, words(tensor.count, coding.element_words)};
    if (coding.zero_point_words.bits != 0) {
      parts.push_back(
          {kZeroPoints, "", Type::kS32, words(parts[1].count(), coding.zero_point_words)});
    } else if (tensor.storage.Has(kZeroPoints)) {
      parts.push_back({kZeroPoints, "", Type::kU8, tiles});
    }
    if (tensor.storage.Has(kGroupIndices))
      parts.push_back({kGroupIndices, "", Type::kS32, {shape.back()}});
    return parts;
  }
};

bool HasScalesFor(const Weight& weight, std::uint64_t values) {
  const Coding& coding = weight.coding;
  const Stored& scales = weight.scales();
  if (coding.scheme.codebook != nullptr)
    return scales.count == coding.GeometryOf(1, values).scale_count();
  if (coding.scheme.layout.scale_order == ScaleOrder::kRowMajor)
    return ScaledShapes{weight.shape, weight.ScalesShape()}.Fit(coding.scheme.tile);
  const auto columns = static_cast<std::uint64_t>(weight.shape.back());
  return weight.shape.size() == 2 &&
         scales.count == coding.GeometryOf(values / columns, columns).scale_count();
}

}  // namespace

const Layout& ForeignLayout() {
  static const Foreign layout;
  return layout;
}

Shape Weight::ScalesShape() const {
  Shape sizes = scales().shape;
  if (!coding.has_transposed_parts) return sizes;
  if (sizes.size() + 1 == shape.size())
    sizes.push_back(1);  // One for each row.
  else if (sizes.size() > 1)
    std::swap(sizes.back(), sizes[sizes.size() - 2]);
  return sizes;
}

std::optional<std::string> Without(const std::string& name, std::string_view ending) {
  if (!absl::EndsWith(name, {ending.data(), ending.size()})) return std::nullopt;
  return name.substr(0, name.size() - ending.size());
}

std::string LayerPrefix(const std::string& weight) {
  return Without(weight, "weight").value_or(weight + ".");
}

// Of two shards' tensors of one name, the later counts.
void WeightFinder::Keep(Stored tensor) {
  stored_.erase(tensor);
  stored_.insert(std::move(tensor));
}

absl::Status WeightFinder::ReadAll() {
  for (const Stored& tensor : stored_) {
    if (tensor.count != 0) NUMCAST_RETURN_IF_ERROR(Offer(tensor));
  }
  return absl::OkStatus();
}

absl::Status WeightFinder::Offer(const Stored& elements) {
  for (const Tool& tool : Tools()) {
    if (tool.read == nullptr) continue;
    const absl::StatusOr<bool> is_taken = tool.read(elements, *this);
    if (is_taken.value_or(true)) return is_taken.status();
  }
  std::optional<Weight> weight = FindScaledBytes(elements);
  if (!weight) return absl::OkStatus();
  NUMCAST_RETURN_IF_ERROR(FindTile(*weight));
  return Add(*weight).status();
}

const Stored* WeightFinder::Find(std::string_view name) const {
  const auto found = stored_.find(name);
  return found != stored_.end() ? &*found : nullptr;
}

std::optional<Weight> WeightFinder::FindScaledBytes(const Stored& elements) const {
  if (elements.shape.size() < 2 ||
      (!IsFp8(elements.type) && (elements.type != Type::kS8 || declared_.bits.empty()))) {
    return std::nullopt;
  }
  const Stored* scales = nullptr;
  const auto finds_after = [&](const std::string& start) {
    return [&scales, start, this](const char* end) {
      scales = Find(start + end);
      return scales != nullptr;
    };
  };
  if (!AnyOfTools(&Tool::scale_suffixes, finds_after(elements.name)) &&
      !AnyOfTools(&Tool::scale_names, finds_after(LayerPrefix(elements.name)))) {
    return std::nullopt;
  }
  return Weight{
      elements, elements.name, elements.shape, Coding(Scheme{elements.type}), {{kScales, scales}}};
}

absl::Status WeightFinder::FindTile(Weight& weight) {
  const Stored& scales = weight.scales();
  Scheme& scheme = weight.coding.scheme;
  const bool has_exponents =
      scales.type == Type::kF8E8M0FNU || (scales.type == Type::kU8 && !declared_.tiles.empty());
  scheme.scale = has_exponents ? Type::kF8E8M0FNU : scales.type;
  if (!has_exponents && (!IsFloat(scales.type) || BitWidth(scales.type) < 16)) {
    return Disagrees(scales, "does not have a type of scales");
  }
  const Shape scales_shape = weight.ScalesShape();
  const ScaledShapes shapes = {weight.shape, scales_shape};
  std::vector<Tile> tiles = shapes.Fitting(declared_.tiles);
  if (tiles.empty() && !declared_.tiles.empty()) {
    return Disagrees(scales, "does not have a scale for each of the config's tiles of ",
                     weight.shape);
  }
  if (stated_tile_ && shapes.Fit(*stated_tile_)) {
    const std::size_t declared = tiles.size();
    tiles.push_back(*stated_tile_);
    if (declared != 0 && shapes.Fitting(tiles).size() != declared)
      return Disagrees(scales, "has another tile in ", declared_.path, " than ",
                       Spell(option::kSourceTile));
    tiles = {*stated_tile_};
    found_.fit_stated_tile = true;
  }
  const std::optional<Tile> tile = tiles.empty() ? shapes.Evident() : tiles[0];
  if (!tile && !shapes.AreTiled()) {
    return Disagrees(scales, "does not have a scale for each tensor, row or tile of ",
                     weight.shape);
  }
  if (!tile || tiles.size() > 1) {
    return Refusal(shards_.paths[scales.file], ": the scales ", Quote(scales.name), " of shape ",
                   scales.shape, " fit ", weight.shape,
                   " in more than one way; state their tile as ROWSxCOLUMNS with ",
                   Spell(option::kSourceTile));
  }
  scheme.tile = *tile;
  return absl::OkStatus();
}

absl::Status WeightFinder::AddGroupIndices(Weight& weight, const Stored& indices) {
  NUMCAST_RETURN_IF_ERROR(Expect(indices, Type::kS32, {weight.shape.back()}));
  if (weight.shape.size() != 2 || weight.coding.scheme.tile.rows != 1)
    return Disagrees(indices, "is for a weight that has no groups of columns");
  // The product of an f64 would be rounded twice.
  if (weight.scales().type == Type::kF64)
    return Disagrees(weight.scales(), "is too wide for group indices");
  const Geometry row = weight.coding.GeometryOf(1, indices.count);
  bool is_in_order = true;
  for (std::size_t column = 0; column < indices.count;) {
    NUMCAST_ASSIGN_OR_RETURN(const auto groups, ReadAs<std::int32_t>(indices, column));
    for (const std::int32_t group : groups) {
      if (group < 0 || static_cast<std::size_t>(group) >= row.scale_columns)
        return Disagrees(indices, "has the group index ", group, ", but there are ",
                         Counted(row.scale_columns, "group"));
      is_in_order &= static_cast<std::size_t>(group) == column++ / row.tile_columns;
    }
  }
  Spend(indices);
  if (is_in_order) return absl::OkStatus();
  constexpr std::size_t kLeastGroup = 8;  // Bounds the memory for a chunk's scales.
  if (row.tile_columns < kLeastGroup)
    return Disagrees(indices, "is for groups under the limit of ", kLeastGroup, " columns");
  weight.parts[kGroupIndices] = &indices;
  return absl::OkStatus();
}

absl::Status WeightFinder::Expect(const Stored& tensor, PrimitiveType type,
                                  const Shape& shape) const {
  if (tensor.type == type && tensor.shape == shape) return absl::OkStatus();
  return Disagrees(tensor, "should have type ", type, " and shape ", shape);
}

absl::Status WeightFinder::Lacks(const Stored& elements, const std::string& name) const {
  return Disagrees(elements, "lacks ", Quote(name), ", which ", declared_.path,
                   " calls for; if the file is one shard, name its folder");
}

absl::StatusOr<bool> WeightFinder::Add(const Weight& weight) {
  const Coding& coding = weight.coding;
  const Scheme& scheme = coding.scheme;
  const Stored &elements = weight.elements, &scales = weight.scales();
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t count,
                           InFile(elements.name, ElementCount(Type::kF64, weight.shape)));
  const bool has_type = scales.type == Type::kU8
                            ? scheme.scale == Type::kF8E8M0FNU || coding.has_nested_scales()
                            : scales.type == scheme.scale && !coding.has_nested_scales();
  if (!has_type || !HasScalesFor(weight, count)) {
    return Disagrees(scales, "does not hold the scales of ", Format(scheme).name(), " for ",
                     weight.shape);
  }
  const int bits =
      coding.element_words.bits != 0 ? coding.element_words.bits : BitWidth(scheme.element);
  if (!HasBits(bits)) {
    return Disagrees(elements, "has elements of ", bits, " bits, which ", declared_.path,
                     " does not name");
  }
  if (const Stored* twin = Find(weight.name); twin != nullptr && twin != &elements)
    return Disagrees(*twin, "is also stored as ", Quote(elements.name));

  Tensor tensor = {weight.name,
                   weight.shape,
                   count,
                   Storage::Quantized(codings_.Share(coding)),
                   &ForeignLayout(),
                   ""};
  tensor.storage.is_transposed = weight.is_transposed;
  if (weight.is_transposed) std::swap(tensor.shape.back(), tensor.shape[tensor.shape.size() - 2]);
  tensor.storage.Set(kElements, elements.offset);
  for (const auto& [role, part] : weight.parts) {
    const auto file = static_cast<std::uint16_t>(part->file == elements.file ? 0 : part->file + 1);
    tensor.storage.Set({role, file, part->offset});
    Spend(*part);
  }
  const std::string layer = Without(weight.name, "weight").value_or(weight.name + "_");
  for (const Tool& tool : Tools()) {
    for (const char* name : tool.leftovers) {
      if (const Stored* leftover = Find(layer + name)) Spend(*leftover);
    }
  }
  found_.tensors.emplace(elements.name, std::move(tensor));
  return true;
}

absl::StatusOr<Json> WeightFinder::ReadObject(const Stored& tensor) {
  NUMCAST_ASSIGN_OR_RETURN(const auto bytes, ReadAs<std::uint8_t>(tensor));
  const auto json = ParseJson(tensor.name, std::string(bytes.begin(), bytes.end()));
  return json.ok() ? **json : Json::object();
}

absl::Status WeightFinder::Read(const Stored& tensor, std::uint64_t first,
                                MutableArrayView values) {
  if (!open_ || open_number_ != tensor.file) {
    NUMCAST_ASSIGN_OR_RETURN(open_, shards_.open(tensor.file));
    open_number_ = tensor.file;
  }
  std::vector<std::byte> bytes(static_cast<std::size_t>(DataSize(tensor.type, values.count)));
  NUMCAST_RETURN_IF_ERROR(
      open_->Read(tensor.offset + DataSize(tensor.type, first), absl::MakeSpan(bytes)));
  return Cast(ArrayView({tensor.type, ByteOrder::kLittle}, bytes, values.count), values);
}

}  // namespace numcast::checkpoint
