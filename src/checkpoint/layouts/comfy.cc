#include "checkpoint/layouts/comfy.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkpoint/glob.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layer_names.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kFp8Formats[] = {"float8_e4m3fn", "float8_e5m2", "float8_e4m3fn_rowwise"};

// Any other setting may change what the codes mean, as "convrot" does by rotating them.
constexpr const char* kKnownSettings[] = {"format", "full_precision_matrix_mult", "group_size",
                                          "orig_dtype", "orig_shape"};

// ComfyUI drops these from the tensors' names before it looks at the list.
constexpr std::string_view kPrefixes[] = {"", "model.diffusion_model.", "model.", "net."};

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
    if (key != kComfyMetadataKey) continue;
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

}  // namespace numcast::checkpoint
