#include "checkpoint/layouts/comfy.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kMetadataList = "_quantization_metadata";

constexpr const char* kFp8Formats[] = {"float8_e4m3fn", "float8_e5m2", "float8_e4m3fn_rowwise"};

// Any other setting may change what the codes mean, as "convrot" does by rotating them.
constexpr const char* kKnownSettings[] = {"format", "full_precision_matrix_mult", "group_size",
                                          "orig_dtype", "orig_shape"};

// ComfyUI drops these from the tensors' names before it looks at the list.
constexpr std::string_view kPrefixes[] = {"", "model.diffusion_model.", "model.", "net."};

absl::StatusOr<std::optional<ComfyLayer>> FindLayer(const std::string& weight,
                                                    WeightFinder& finder) {
  if (const ComfyLayer* listed = finder.comfy().Find(weight)) return *listed;
  const Stored* account = finder.Find(LayerPrefix(weight) + "comfy_quant");
  if (account == nullptr) return std::nullopt;
  NUMCAST_ASSIGN_OR_RETURN(const Json json, finder.ReadObject(*account));
  return ComfyLayer::Parse(json);
}

// Leaves plain fp8 to the reader that all tools share.
absl::StatusOr<bool> Read(const Stored& elements, WeightFinder& finder) {
  std::optional<Weight> weight = finder.FindScaledBytes(elements);
  if (!weight && elements.type != PrimitiveType::kU8) return false;
  NUMCAST_ASSIGN_OR_RETURN(const std::optional<ComfyLayer> layer, FindLayer(elements.name, finder));
  if (!weight) return layer.has_value();  // Such as its NVFP4, which is not ModelOpt's.
  if (!layer && !finder.comfy().exists()) return false;
  if (layer && (layer->kind == ComfyLayer::kUnknown ||
                layer->shape.value_or(elements.shape) != elements.shape))
    return true;
  // Nothing tells the order of other scales of one byte.
  if (!layer || layer->kind != ComfyLayer::kMxfp8) return BitWidth(weight->scales().type) == 8;
  Scheme& scheme = weight->coding.scheme;
  scheme.scale = PrimitiveType::kF8E8M0FNU;
  scheme.tile = {1, 32};
  scheme.layout.scale_order = ScaleOrder::k128x4;
  return finder.Add(*weight);
}

}  // namespace

ComfyLayer ComfyLayer::Parse(const Json& json) {
  ComfyLayer layer;
  const Json format = json.is_object() ? json.value("format", Json()) : json;
  if (!format.is_string()) return layer;
  if (json.is_object()) {
    for (const auto& setting : json.items()) {
      const bool is_off = setting.value().empty() || setting.value() == false;
      if (!is_off && !MatchesAny(kKnownSettings, setting.key())) return layer;
    }
    const Json shape = json.value("orig_shape", Json());
    const auto is_size = [](const Json& size) { return size.is_number_unsigned(); };
    if (shape.is_array() && std::all_of(shape.begin(), shape.end(), is_size))
      layer.shape = shape.get<Shape>();
  }
  if (MatchesAny(kFp8Formats, format.get<std::string>())) layer.kind = kFp8;
  if (format == "mxfp8") layer.kind = kMxfp8;
  return layer;
}

absl::Status ComfyLayers::See(const Metadata& metadata, const std::string& path) {
  for (const auto& [key, text] : metadata) {
    if (key != kMetadataList) continue;
    exists_ = true;
    NUMCAST_ASSIGN_OR_RETURN(const auto json,
                             ParseJson(Concat(path, ": metadata ", Quote(key)), text));
    const auto layers = json->find("layers");
    if (layers == json->end() || !layers->is_object()) continue;
    for (const auto& layer : layers->items())
      layers_[layer.key()] = ComfyLayer::Parse(layer.value());
  }
  return absl::OkStatus();
}

const ComfyLayer* ComfyLayers::Find(const std::string& weight) const {
  if (layers_.empty()) return nullptr;
  const std::string layer = LayerOf(weight).value_or(weight);
  for (const std::string_view prefix : kPrefixes) {
    if (layer.compare(0, prefix.size(), prefix) != 0) continue;
    const auto found = layers_.find(layer.substr(prefix.size()));
    if (found != layers_.end()) return &found->second;
  }
  return nullptr;
}

Tool ComfyTool() {
  Tool tool;
  tool.endings = {{".scale_weight", Ending::kCertain},
                  {".comfy_quant", Ending::kCertain},
                  {".scale_input", Ending::kCompanion}};
  tool.read = Read;
  tool.scale_names = {"scale_weight"};
  tool.leftovers = {"scale_input", "comfy_quant"};
  tool.marks = {"scaled_fp8", "*.scaled_fp8"};
  tool.header_keys = {kMetadataList};
  return tool;
}

}  // namespace numcast::checkpoint
