#include "checkpoint/foreign.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "absl/strings/match.h"
#include "checkpoint/io/errors.h"
#include "numcast/cast.h"
#include "numcast/shape.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

// It only tells sizes.
class Foreign final : public Layout {
 public:
  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Coding& coding = *tensor.storage.coding;
    Tensor stored = tensor;
    Shape& shape = stored.shape;
    if (tensor.storage.is_transposed) std::swap(shape.back(), shape[shape.size() - 2]);
    if (coding.scheme.tile.crosses_rows) shape = {static_cast<std::int64_t>(tensor.count)};
    const Type scale = coding.extra == Coding::kNestedScales ? Type::kU8 : coding.scheme.scale;
    return {ElementsPart(stored, "", Type::kU8), {kScales, "", scale, ScaleShape(coding, shape)}};
  }
};

const Layout& ForeignLayout() {
  static const Foreign layout;
  return layout;
}

// What a model's config says of its quantization.
struct Declared {
  explicit Declared(const Json* config) : exists(config != nullptr) {
    if (!exists) return;
    const Json method = config->value("quant_method", Json());
    for (const char* known :
         {"compressed-tensors", "fp8", "mxfp8", "fbgemm_fp8", "mxfp4", "bitsandbytes"}) {
      is_readable |= method == known;
    }
    ForEachMember(*config, [this](std::string_view key, const Json& value) {
      // Rotated or sparse weights need more than their scales.
      if (key == "transform_config" && !value.empty()) is_readable = false;
      if (key == "sparsity_config" && value.is_object() &&
          value.value("format", Json("dense")) != "dense") {
        is_readable = false;
      }
      if (key == "weight_block_size") AddTile(value);
      if (key == "weights" && value.is_object()) AddWeights(value);
    });
  }

  void AddTile(const Json& sizes) {
    const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size != 0; };
    if (sizes.is_array() && sizes.size() == 2 && is_size(sizes[0]) && is_size(sizes[1])) {
      tiles.push_back({sizes[0].get<std::size_t>(), sizes[1].get<std::size_t>()});
    }
  }

  void AddWeights(const Json& weights) {
    const Json strategy = weights.value("strategy", Json());
    if (strategy == "tensor") tiles.push_back({Tile::kAll, Tile::kAll});
    if (strategy == "channel") tiles.push_back({1, Tile::kAll});
    AddTile(weights.value("block_structure", Json()));
    AddTile(Json::array({1U, weights.value("group_size", Json())}));
    const Json width = weights.value("num_bits", Json());
    if (width.is_number_unsigned()) bits.insert(width.get<std::int64_t>());
  }

  bool exists;
  bool is_readable = !exists;
  std::vector<Tile> tiles;      // Empty if any will do.
  std::set<std::int64_t> bits;  // The same.
};

bool IsFp8(Type type) { return IsFloat(type) && BitWidth(type) == 8 && HasSign(type); }

std::optional<std::string> Without(const std::string& name, absl::string_view ending) {
  if (!absl::EndsWith(name, ending)) return std::nullopt;
  return name.substr(0, name.size() - ending.size());
}

}  // namespace

class ForeignFinder {
 public:
  ForeignFinder(const Checkpoint& checkpoint, const Config* config)
      : checkpoint_(checkpoint),
        config_(config),
        declared_(config != nullptr ? config->quantization() : nullptr) {}

  absl::StatusOr<ForeignTensors> Run(const OtherQuantization& others) {
    if (!declared_.is_readable) return ForeignTensors();
    for (std::size_t i = 0; i < checkpoint_.files().size(); ++i) {
      NUMCAST_ASSIGN_OR_RETURN(Contents contents, checkpoint_.ReadWholeFile(i));
      for (Tensor& tensor : contents.tensors) {
        if (tensor.storage.coding) continue;
        const Type type = tensor.storage.encoding.type;
        if (others.Claims(tensor.name)) {
          entries_[tensor.name] = {type, std::move(tensor.shape), tensor.count,
                                   tensor.storage.offsets[kElements], i};
        } else if (declared_.exists && IsFp8(type) && tensor.shape.size() >= 2) {
          return BadInput(checkpoint_.files()[i].path, ": tensor ", Quote(tensor.name),
                          " has no scale, though ", config_->path(),
                          " says that the model is quantized");
        }
      }
    }
    for (const auto& [name, entry] : entries_) {
      if (entry.count != 0) NUMCAST_RETURN_IF_ERROR(Try(name, entry));
    }
    return std::move(found_);
  }

 private:
  struct Stored {
    Type type;
    Shape shape;
    std::uint64_t count, offset;
    std::size_t file;
  };
  using Named = std::pair<const std::string, Stored>;

  // A weight, as far as it has been worked out.
  struct Weight {
    const std::string& stored_name;
    const Stored& elements;
    std::string name;
    Shape shape;
    Coding coding;
    const Named* scales = nullptr;
    const Named* extra = nullptr;
    bool is_transposed = false;
  };

  const Named* Find(const std::string& name) const {
    const auto found = entries_.find(name);
    return found != entries_.end() ? &*found : nullptr;
  }

  template <typename... Pieces>
  absl::Status Disagrees(const Named& entry, const Pieces&... why) const {
    return BadInput(checkpoint_.files()[entry.second.file].path, ": tensor ", Quote(entry.first),
                    ", of type ", entry.second.type, " and shape ", entry.second.shape, ", ",
                    why...);
  }

  // A layout that we do not know is no error here: its tensors stay, and are refused by name.
  absl::Status Try(const std::string& name, const Stored& entry) {
    if (const auto weight = Without(name, "_packed")) return TryPacked(name, entry, *weight);
    if (entry.type != Type::kU8) return TryBytes(name, entry);
    if (const Named* state = Find(name + ".quant_state.bitsandbytes__nf4"))
      return TryNf4(name, entry, *state);
    for (const char* separator : {"_", "."}) {
      const auto weight = Without(name, Concat(separator, "blocks"));
      const Named* scales = weight ? Find(Concat(*weight, separator, "scales")) : nullptr;
      if (scales == nullptr || entry.shape.size() < 3 || entry.shape.back() != 16) continue;
      // gpt-oss. transformers, whose names have the underscore, multiplies by the transpose.
      Shape shape(entry.shape.begin(), entry.shape.end() - 1);
      shape.back() *= 32;
      return Add({name, entry, *weight, shape, Coding(*SchemeFromName("mxfp4")), scales, nullptr,
                  *separator == '_'});
    }
    return absl::OkStatus();
  }

  // DeepSeek, Qwen, ComfyUI, and the 8-bit formats of compressed-tensors.
  absl::Status TryBytes(const std::string& name, const Stored& entry) {
    if (entry.shape.size() < 2 ||
        (!IsFp8(entry.type) && (entry.type != Type::kS8 || declared_.bits.empty()))) {
      return absl::OkStatus();
    }
    const std::string layer = Without(name, "weight").value_or(name + ".");
    for (const std::string& scale_name :
         {name + "_scale_inv", name + "_scale", layer + "scale_weight", layer + "scale"}) {
      const Named* scales = Find(scale_name);
      // ComfyUI's scales for blocks are in the order of a kernel, and have no config.
      if (scales == nullptr ||
          (Find(layer + "comfy_quant") != nullptr && scales->second.count != 1))
        continue;
      Weight weight = {name, entry, name, entry.shape, Coding(Scheme{entry.type}), scales};
      NUMCAST_RETURN_IF_ERROR(FindTile(weight));
      return Add(weight);
    }
    return absl::OkStatus();
  }

  // compressed-tensors.
  absl::Status TryPacked(const std::string& name, const Stored& entry,
                         const std::string& weight_name) {
    const Named* scales = Find(weight_name + "_scale");
    if (scales == nullptr || entry.shape.size() != 2) return absl::OkStatus();
    const Named self(name, entry);
    const std::int64_t rows = entry.shape[0], items = entry.shape[1];
    if (entry.type == Type::kU8) {
      const Named* global = Find(weight_name + "_global_scale");
      const bool is_fp6 = global == nullptr && scales->second.count * 24 == entry.count;
      Coding coding(*SchemeFromName(global != nullptr ? "nvfp4" : is_fp6 ? "mxfp6e2m3" : "mxfp4"));
      if (global != nullptr) {
        if (global->second.type != Type::kF32 || global->second.count != 1)
          return Disagrees(*global, "is not one f32");
        coding.extra = Coding::kInverseTensorScale;
      }
      return Add({name,
                  entry,
                  weight_name,
                  {rows, is_fp6 ? items / 3 * 4 : items * 2},
                  coding,
                  scales,
                  global});
    }
    const Named* shape = Find(weight_name + "_shape");
    if (entry.type != Type::kS32 || shape == nullptr) return absl::OkStatus();
    if (shape->second.count != 2 || !IsInteger(shape->second.type))
      return Disagrees(*shape, "is not two integers");
    NUMCAST_ASSIGN_OR_RETURN(const Shape sizes, ReadAs<std::int64_t>(shape->second));
    for (const Type element : {Type::kS8, Type::kS4, Type::kS2}) {
      const std::int64_t per_word = 32 / BitWidth(element);
      if (sizes[0] != rows || sizes[1] <= 0 || (sizes[1] - 1) / per_word + 1 != items ||
          !HasBits(element))
        continue;
      Weight weight = {name, entry, weight_name, sizes, Coding(Scheme{element}), scales};
      weight.coding.scheme.layout.offset_binary = true;
      weight.coding.row_unit = 4;
      found_.companions_.insert(shape->first);
      NUMCAST_RETURN_IF_ERROR(FindTile(weight));
      return Add(weight);
    }
    return Disagrees(self, "does not hold a matrix of ", sizes, " in the config's 2, 4 or 8 bits");
  }

  // bitsandbytes, which keeps the shape and the sizes of its blocks as JSON in a tensor.
  absl::Status TryNf4(const std::string& name, const Stored& entry, const Named& state) {
    const Named *scales = Find(name + ".absmax"), *codebook = Find(name + ".quant_map");
    if (scales == nullptr || codebook == nullptr) return absl::OkStatus();
    NUMCAST_ASSIGN_OR_RETURN(const auto entries, ReadAs<float>(codebook->second));
    if (!std::equal(entries.begin(), entries.end(), std::begin(kNf4Codebook),
                    std::end(kNf4Codebook))) {
      return Disagrees(*codebook, "is not NF4's codebook");
    }
    NUMCAST_ASSIGN_OR_RETURN(const auto text, ReadAs<std::uint8_t>(state.second));
    JsonBuilder builder;
    const auto add = [&](const JsonValue& value) {
      builder.Add(value);
      return absl::OkStatus();
    };
    const std::string json_text(text.begin(), text.end());
    const bool is_json = ReadJson(SourceOf(name, json_text), {kMaxRank, kMaxRank}, add).ok();
    const Json& json = *builder.document();
    const Json sizes = json.value("shape", Json()), block = json.value("blocksize", Json());
    const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size != 0; };
    if (!is_json || !sizes.is_array() || sizes.empty() ||
        !std::all_of(sizes.begin(), sizes.end(), is_size) || !is_size(block) || block > 1 << 20) {
      return Disagrees(state, "does not give a shape and a block size");
    }
    Weight weight = {name, entry, name, sizes.get<Shape>(), Coding(*SchemeFromName("nf4")), scales};
    Tile& tile = weight.coding.scheme.tile;
    tile.columns = block.get<std::size_t>();
    tile.crosses_rows = static_cast<std::uint64_t>(weight.shape.back()) % tile.columns != 0;
    const absl::StatusOr<std::size_t> count = ElementCount(Type::kF64, weight.shape);
    if (!count.ok() || DivideUp(*count, 2) != entry.count)
      return Disagrees({name, entry}, "does not hold ", weight.shape, " values");
    found_.companions_.insert({state.first, codebook->first});

    if (const Named* map = Find(name + ".nested_quant_map")) {
      weight.extra = Find(name + ".nested_absmax");
      const Json bias = json.value("nested_offset", Json());
      if (weight.extra == nullptr || weight.extra->second.type != Type::kF32 ||
          map->second.count != 256 ||
          weight.extra->second.count != DivideUp(scales->second.count, Coding::kNestedRun) ||
          !bias.is_number() || json.value("nested_blocksize", Json()) != Coding::kNestedRun) {
        return Disagrees(*scales, "does not have nested scales in runs of ", Coding::kNestedRun);
      }
      weight.coding.extra = Coding::kNestedScales;
      weight.coding.scale_bias = bias.get<float>();
      NUMCAST_ASSIGN_OR_RETURN(weight.coding.scale_map, ReadAs<float>(map->second));
      found_.companions_.insert(map->first);
    }
    return Add(weight);
  }

  bool HasBits(Type element) const {
    return declared_.bits.empty() || declared_.bits.count(BitWidth(element)) != 0;
  }

  // Whether the scales are those of such tiles. Sizes of 1 may be left out at the end.
  static bool HasScalesFor(const Weight& weight, const Coding& coding) {
    const auto trimmed = [](Shape shape) {
      while (!shape.empty() && shape.back() == 1) shape.pop_back();
      return shape;
    };
    return trimmed(ScaleShape(coding, weight.shape)) == trimmed(weight.scales->second.shape);
  }

  // For a format whose tile and scale type are free.
  absl::Status FindTile(Weight& weight) const {
    const Stored& scales = weight.scales->second;
    Scheme& scheme = weight.coding.scheme;
    const bool has_exponents =
        scales.type == Type::kF8E8M0FNU || (scales.type == Type::kU8 && !declared_.tiles.empty());
    scheme.scale = has_exponents ? Type::kF8E8M0FNU : scales.type;
    if (!has_exponents && (!IsFloat(scales.type) || BitWidth(scales.type) < 16)) {
      return Disagrees(*weight.scales, "does not have a type of scales");
    }
    const auto rows = static_cast<std::size_t>(weight.shape[weight.shape.size() - 2]);
    std::vector<Tile> tiles = declared_.tiles;
    // Without a config, only the shapes tell. Edge tiles are short only in DeepSeek's size.
    if (tiles.empty())
      tiles = {{Tile::kAll, Tile::kAll}, {1, Tile::kAll}, {rows, Tile::kAll}, {128, 128}};
    if (declared_.tiles.empty() && scales.shape.size() == weight.shape.size() &&
        scales.count != 0) {
      const auto scale_rows = static_cast<std::size_t>(scales.shape[scales.shape.size() - 2]);
      const auto columns = static_cast<std::size_t>(weight.shape.back());
      const auto scale_columns = static_cast<std::size_t>(scales.shape.back());
      if (rows % scale_rows == 0 && columns % scale_columns == 0)
        tiles.push_back({rows / scale_rows, columns / scale_columns});
    }
    for (const Tile& tile : tiles) {
      scheme.tile = tile;
      if (CanStore(scheme) && HasScalesFor(weight, weight.coding)) return absl::OkStatus();
    }
    return Disagrees(*weight.scales, "does not have a scale for each ",
                     declared_.tiles.empty() ? "" : "of the config's ",
                     declared_.tiles.empty() ? "tensor, row or tile" : "tiles", " of ",
                     weight.shape);
  }

  absl::Status Add(const Weight& weight) {
    const Coding& coding = weight.coding;
    const Scheme& scheme = coding.scheme;
    const Stored& scales = weight.scales->second;
    NUMCAST_ASSIGN_OR_RETURN(const std::size_t count,
                             InFile(weight.stored_name, ElementCount(Type::kF64, weight.shape)));
    const bool takes_bytes =
        scheme.scale == Type::kF8E8M0FNU || coding.extra == Coding::kNestedScales;
    const bool has_type = scales.type == Type::kU8 ? takes_bytes
                                                   : scales.type == scheme.scale &&
                                                         coding.extra != Coding::kNestedScales;
    const bool has_shape = scheme.codebook != nullptr
                               ? scales.count == DivideUp(count, scheme.tile.columns)
                               : HasScalesFor(weight, coding);
    if (!has_type || !has_shape) {
      return Disagrees(*weight.scales, "does not hold the scales of ", Format(scheme).name(),
                       " for ", weight.shape);
    }
    if (!HasBits(scheme.element)) {
      return Disagrees({weight.stored_name, weight.elements}, "has elements of ",
                       BitWidth(scheme.element), " bits, which ", config_->path(),
                       " does not name");
    }

    Tensor tensor = {weight.name,
                     weight.shape,
                     count,
                     Storage::Quantized(codings_.Share(coding)),
                     &ForeignLayout(),
                     ""};
    tensor.storage.is_transposed = weight.is_transposed;
    if (weight.is_transposed) std::swap(tensor.shape.back(), tensor.shape[tensor.shape.size() - 2]);
    tensor.storage.offsets[kElements] = weight.elements.offset;
    for (const auto& [role, part] :
         {std::pair(kScales, weight.scales), std::pair(kExtra, weight.extra)}) {
      if (part == nullptr) continue;
      const std::size_t file = part->second.file;
      tensor.storage.offsets[role] = part->second.offset;
      tensor.storage.files[role] =
          static_cast<std::uint16_t>(file == weight.elements.file ? 0 : file + 1);
      found_.companions_.insert(part->first);
    }
    if (weight.name != weight.stored_name && Find(weight.name) != nullptr) {
      return Disagrees(*Find(weight.name), "is also stored as ", Quote(weight.stored_name));
    }
    // These are for the layer's input, or describe what is being undone.
    const std::string layer = Without(weight.name, "weight").value_or(weight.name + "_");
    for (const char* ending : {"input_scale", "input_global_scale", "input_zero_point",
                               "activation_scale", "scale_input", "comfy_quant"}) {
      if (Find(layer + ending) != nullptr) found_.companions_.insert(layer + ending);
    }
    found_.tensors_.emplace(weight.stored_name, std::move(tensor));
    return absl::OkStatus();
  }

  // The values of a small tensor.
  template <typename T>
  absl::StatusOr<std::vector<T>> ReadAs(const Stored& entry) {
    constexpr std::uint64_t kMost = 4096;
    if (!open_ || open_number_ != entry.file) {
      NUMCAST_ASSIGN_OR_RETURN(open_, checkpoint_.OpenFile(entry.file));
      open_number_ = entry.file;
    }
    std::vector<T> values(static_cast<std::size_t>(std::min(entry.count, kMost)));
    std::vector<std::byte> bytes(static_cast<std::size_t>(DataSize(entry.type, values.size())));
    NUMCAST_RETURN_IF_ERROR(open_->Read(entry.offset, absl::MakeSpan(bytes)));
    NUMCAST_RETURN_IF_ERROR(
        Cast(ArrayView({entry.type, ByteOrder::kLittle}, bytes, values.size()), values));
    return values;
  }

  const Checkpoint& checkpoint_;
  const Config* config_;
  const Declared declared_;
  std::map<std::string, Stored> entries_;
  Codings codings_;
  std::optional<InputFile> open_;
  std::size_t open_number_ = 0;
  ForeignTensors found_;
};

absl::StatusOr<ForeignTensors> ForeignTensors::Find(const Checkpoint& checkpoint,
                                                    const OtherQuantization& others,
                                                    const Config* config) {
  return ForeignFinder(checkpoint, config).Run(others);
}

void ForeignTensors::Join(Contents& contents) const {
  if (tensors_.empty()) return;
  std::deque<Tensor>& tensors = contents.tensors;
  // ComfyUI marks a model with a tensor, or with a key.
  const auto is_companion = [this](const Tensor& tensor) {
    return companions_.count(tensor.name) != 0 || absl::EndsWith("." + tensor.name, ".scaled_fp8");
  };
  tensors.erase(std::remove_if(tensors.begin(), tensors.end(), is_companion), tensors.end());
  Metadata& metadata = contents.header.metadata;
  const auto is_mark = [](const auto& pair) { return pair.first == "_quantization_metadata"; };
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_mark), metadata.end());
  for (Tensor& tensor : tensors) {
    if (const auto found = tensors_.find(tensor.name); found != tensors_.end())
      tensor = found->second;
  }
}

bool IsForeign(const Tensor& tensor) { return tensor.layout == &ForeignLayout(); }

}  // namespace numcast::checkpoint
