#include "checkpoint/foreign.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/match.h"
#include "checkpoint/glob.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/tiles.h"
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

// The scales of attention's cache. Some plain models have vectors of these names.
constexpr const char* kCacheScales[] = {"*.[qkv]_scale", "*.kv_scale", "*.prob_scale",
                                        "*.[qkv]_zero_point", "*.qscale_act"};

std::optional<std::string> Without(const std::string& name, absl::string_view ending) {
  if (!absl::EndsWith(name, ending)) return std::nullopt;
  return name.substr(0, name.size() - ending.size());
}

}  // namespace

class ForeignFinder {
 public:
  ForeignFinder(const Checkpoint& checkpoint, const OtherQuantization& others,
                const std::optional<Declaration>& declaration,
                const std::optional<Tile>& stated_tile)
      : checkpoint_(checkpoint),
        others_(others),
        is_declared_(declaration.has_value()),
        declared_(declaration.value_or(Declaration())),
        stated_tile_(stated_tile) {}

  absl::StatusOr<ForeignTensors> Run() {
    if (is_declared_ && !declared_.is_readable) return ForeignTensors();
    for (std::size_t i = 0; i < checkpoint_.files().size(); ++i) {
      NUMCAST_ASSIGN_OR_RETURN(Contents contents, checkpoint_.ReadWholeFile(i));
      for (Tensor& tensor : contents.tensors) {
        if (tensor.storage.coding) continue;
        const Type type = tensor.storage.encoding.type;
        if ((tensor.count == 1 || declared_.quantizes_cache) &&
            MatchesAny(kCacheScales, tensor.name))
          found_.companions_.insert(tensor.name);
        if (others_.Claims(tensor.name)) {
          entries_[tensor.name] = {type, std::move(tensor.shape), tensor.count,
                                   tensor.storage.offsets[kElements], i};
        } else if (is_declared_ && others_.NeedsScale(tensor)) {
          return BadInput(checkpoint_.files()[i].path, ": tensor ", Quote(tensor.name),
                          " has no scale, though ", declared_.path,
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

  // DeepSeek, Qwen, ComfyUI, Mistral, ModelOpt, and the 8-bit formats of compressed-tensors.
  absl::Status TryBytes(const std::string& name, const Stored& entry) {
    if (entry.shape.size() < 2 ||
        (!IsFp8(entry.type) && (entry.type != Type::kS8 || declared_.bits.empty()))) {
      return absl::OkStatus();
    }
    const std::string layer = Without(name, "weight").value_or(name + ".");
    for (const std::string& scale_name :
         {name + "_scale_inv", name + "_scale", name + "_weight_scale", layer + "scale_weight",
          layer + "qscale_weight", layer + "scale"}) {
      const Named* scales = Find(scale_name);
      if (scales == nullptr) continue;
      Weight weight = {name, entry, name, entry.shape, Coding(Scheme{entry.type}), scales};
      NUMCAST_ASSIGN_OR_RETURN(const std::optional<ComfyLayer> comfy, FindComfyLayer(name, layer));
      if (comfy) {
        if (comfy->kind == ComfyLayer::kUnknown ||
            comfy->shape.value_or(entry.shape) != entry.shape)
          break;
        if (comfy->kind == ComfyLayer::kMxfp8) return AddComfyMxfp8(weight);
      }
      // Nothing tells the order of ComfyUI's other scales of one byte.
      if ((comfy || others_.comfy().exists()) && BitWidth(scales->second.type) == 8) break;
      NUMCAST_RETURN_IF_ERROR(FindTile(weight));
      return Add(weight);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<ComfyLayer>> FindComfyLayer(const std::string& weight,
                                                           const std::string& layer) {
    if (const ComfyLayer* listed = others_.comfy().Find(weight)) return *listed;
    const Named* account = Find(layer + "comfy_quant");
    if (account == nullptr) return std::nullopt;
    NUMCAST_ASSIGN_OR_RETURN(const Json json, ReadObject(*account));
    return ComfyLayer::Parse(json);
  }

  absl::Status AddComfyMxfp8(Weight& weight) {
    Scheme& scheme = weight.coding.scheme;
    scheme.scale = Type::kF8E8M0FNU;
    scheme.tile = {1, 32};
    weight.coding.has_scales_in_128x4 = true;
    return Add(weight);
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
    NUMCAST_ASSIGN_OR_RETURN(const Json json, ReadObject(state));
    const Json sizes = json.value("shape", Json()), block = json.value("blocksize", Json());
    const auto is_size = [](const Json& size) { return size.is_number_unsigned() && size != 0; };
    if (!sizes.is_array() || sizes.empty() || !std::all_of(sizes.begin(), sizes.end(), is_size) ||
        !is_size(block) || block > 1 << 20) {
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

  static bool HasScalesFor(const Weight& weight, std::uint64_t values) {
    const Tile& tile = weight.coding.scheme.tile;
    const Stored& scales = weight.scales->second;
    if (weight.coding.scheme.codebook != nullptr)
      return scales.count == DivideUp(values, tile.columns);
    if (!weight.coding.has_scales_in_128x4)
      return ScaledShapes{weight.shape, scales.shape}.Fit(tile);
    const auto blocks = [&](std::size_t axis, std::uint64_t size) {
      return DivideUp(static_cast<std::uint64_t>(weight.shape[axis]), size);
    };
    return weight.shape.size() == 2 &&
           scales.count == blocks(0, 128) * blocks(1, 4 * tile.columns) * 128 * 4;
  }

  // For a format whose tile and scale type are free.
  absl::Status FindTile(Weight& weight) {
    const Stored& scales = weight.scales->second;
    Scheme& scheme = weight.coding.scheme;
    const bool has_exponents =
        scales.type == Type::kF8E8M0FNU || (scales.type == Type::kU8 && !declared_.tiles.empty());
    scheme.scale = has_exponents ? Type::kF8E8M0FNU : scales.type;
    if (!has_exponents && (!IsFloat(scales.type) || BitWidth(scales.type) < 16)) {
      return Disagrees(*weight.scales, "does not have a type of scales");
    }
    const ScaledShapes shapes = {weight.shape, scales.shape};
    std::vector<Tile> tiles = shapes.Fitting(declared_.tiles);
    if (tiles.empty() && !declared_.tiles.empty()) {
      return Disagrees(*weight.scales, "does not have a scale for each of the config's tiles of ",
                       weight.shape);
    }
    if (stated_tile_ && shapes.Fit(*stated_tile_)) {
      const std::size_t declared = tiles.size();
      tiles.push_back(*stated_tile_);
      if (declared != 0 && shapes.Fitting(tiles).size() != declared)
        return Disagrees(*weight.scales, "has another tile in ", declared_.path,
                         " than --from-tile");
      tiles = {*stated_tile_};
      found_.fit_stated_tile_ = true;
    }
    const std::optional<Tile> tile = tiles.empty() ? shapes.Evident() : tiles[0];
    if (!tile && !shapes.AreTiled()) {
      return Disagrees(*weight.scales, "does not have a scale for each tensor, row or tile of ",
                       weight.shape);
    }
    if (!tile || tiles.size() > 1) {
      return Refusal(checkpoint_.files()[scales.file].path, ": the scales ",
                     Quote(weight.scales->first), " of shape ", scales.shape, " fit ", weight.shape,
                     " in more than one way; state their tile as ROWSxCOLUMNS with --from-tile");
    }
    scheme.tile = *tile;
    return absl::OkStatus();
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
    if (!has_type || !HasScalesFor(weight, count)) {
      return Disagrees(*weight.scales, "does not hold the scales of ", Format(scheme).name(),
                       " for ", weight.shape);
    }
    if (!HasBits(scheme.element)) {
      return Disagrees({weight.stored_name, weight.elements}, "has elements of ",
                       BitWidth(scheme.element), " bits, which ", declared_.path, " does not name");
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
                               "activation_scale", "scale_input", "output_scale", "comfy_quant"}) {
      if (Find(layer + ending) != nullptr) found_.companions_.insert(layer + ending);
    }
    found_.tensors_.emplace(weight.stored_name, std::move(tensor));
    return absl::OkStatus();
  }

  // The JSON object in a small tensor of bytes. It is empty if the tensor holds none.
  absl::StatusOr<Json> ReadObject(const Named& entry) {
    NUMCAST_ASSIGN_OR_RETURN(const auto bytes, ReadAs<std::uint8_t>(entry.second));
    const auto json = ParseJson(entry.first, std::string(bytes.begin(), bytes.end()));
    return json.ok() ? **json : Json::object();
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
  const OtherQuantization& others_;
  const bool is_declared_;
  const Declaration declared_;  // Empty unless is_declared_.
  const std::optional<Tile> stated_tile_;
  std::map<std::string, Stored> entries_;
  Codings codings_;
  std::optional<InputFile> open_;
  std::size_t open_number_ = 0;
  ForeignTensors found_;
};

absl::StatusOr<ForeignTensors> ForeignTensors::Find(const Checkpoint& checkpoint,
                                                    const OtherQuantization& others,
                                                    const std::optional<Declaration>& declaration,
                                                    const std::optional<Tile>& stated_tile) {
  return ForeignFinder(checkpoint, others, declaration, stated_tile).Run();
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
  const auto is_mark = [](const auto& pair) {
    return pair.first == kComfyMetadataKey || IsDeclarationKey(pair.first);
  };
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_mark), metadata.end());
  for (Tensor& tensor : tensors) {
    if (const auto found = tensors_.find(tensor.name); found != tensors_.end())
      tensor = found->second;
  }
}

bool IsForeign(const Tensor& tensor) { return tensor.layout == &ForeignLayout(); }

}  // namespace numcast::checkpoint
