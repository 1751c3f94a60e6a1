// NVIDIA's Model Optimizer: fp8, and NVFP4 with its scales in row-major order. Stacked experts have
// the shape [experts, inputs, outputs], and are quantized along their inputs.
#include <nlohmann/json.hpp>

#include "checkpoint/io/glob.h"
#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

constexpr const char* kMixed = "MIXED_PRECISION";
constexpr const char *kFp8 = "FP8", *kFp8Rows = "FP8_PER_CHANNEL_PER_TOKEN";
// They differ only in their activations.
constexpr const char* kNvfp4Methods[] = {"NVFP4", "W4A16_NVFP4", "W4A8_NVFP4_FP8"};

void SeeLayer(const Json& layer, Declaration& declared) {
  const Json method = layer.is_object() ? layer.value("quant_algo", Json()) : layer;
  if (method == kFp8 || method == kFp8Rows) {
    declared.AddTile({method == kFp8 ? Tile::kAll : 1, Tile::kAll});
  } else if (!method.is_string() || !MatchesAny(kNvfp4Methods, method.get<std::string>())) {
    declared.Reject("quant_algo", method);
  }
}

void SeeConfig(const Json& config, Declaration& declared) {
  const bool names_cache = !config.value("kv_cache_quant_algo", Json()).empty();
  declared.quantizes_cache |= names_cache;
  const Json layers = config.value("quantized_layers", Json());
  if (declared.method == kMixed) {
    for (const Json& layer : layers) SeeLayer(layer, declared);
  }
  const bool names_no_weights = declared.method == "modelopt" ||
                                (declared.method.empty() && names_cache) ||
                                declared.method == kMixed;
  if (names_no_weights && layers.empty()) {
    declared.is_readable = declared.quantizes_only_cache =
        declared.quantizes_cache && declared.bits.empty();
  }
}

void AsStackedExperts(Weight& weight) {
  weight.coding.has_transposed_parts = weight.is_transposed = true;
  std::swap(weight.shape[1], weight.shape[2]);
}

absl::StatusOr<bool> ReadNvfp4(const Stored& bytes, WeightFinder& finder) {
  const bool is_stack = bytes.shape.size() == 3;
  const std::string name = bytes.name + (is_stack ? "_weight_scale" : "_scale");
  const Stored *scales = finder.Find(name), *tensor_scale = finder.Find(name + "_2");
  if (scales == nullptr || (!is_stack && bytes.shape.size() != 2)) return false;
  if (tensor_scale == nullptr) return finder.Lacks(bytes, name + "_2");
  if (tensor_scale->type != Type::kF32 || tensor_scale->count != 1)
    return finder.Disagrees(*tensor_scale, "is not one f32");
  Weight weight = {bytes,
                   bytes.name,
                   bytes.shape,
                   Coding(*SchemeFromName("nvfp4")),
                   {{kScales, scales}, {kTensorScale, tensor_scale}}};
  if (is_stack) AsStackedExperts(weight);
  weight.shape.back() *= 2;
  return finder.Add(weight);
}

absl::StatusOr<bool> Read(const Stored& elements, WeightFinder& finder) {
  // ComfyUI's NVFP4 has the same names and another order, so the method must be declared.
  const std::string& method = finder.declared().method;
  if (elements.type == Type::kU8 && (method == kMixed || MatchesAny(kNvfp4Methods, method)))
    return ReadNvfp4(elements, finder);
  // Stacked experts of fp8 with a scale for each output.
  const Stored* scales = finder.Find(elements.name + "_weight_scale");
  if (!IsFp8(elements.type) || elements.shape.size() != 3 || scales == nullptr ||
      scales->shape != Shape{elements.shape[0], elements.shape[2]}) {
    return false;
  }
  Weight weight = {
      elements, elements.name, elements.shape, Coding(Scheme{elements.type}), {{kScales, scales}}};
  AsStackedExperts(weight);
  NUMCAST_RETURN_IF_ERROR(finder.FindTile(weight));
  return finder.Add(weight);
}

}  // namespace

Tool ModelOptTool() {
  Tool tool;
  tool.endings = {{".weight_scale_2", Ending::kCertain},
                  {".pre_quant_scale", Ending::kCertain},
                  {".input_scale", Ending::kCompanion}};
  tool.files = {{"hf_quant_config.json", true}};
  tool.method_key = "quant_algo";
  tool.methods = {kFp8, kFp8Rows, kMixed};
  tool.methods.insert(tool.methods.end(), std::begin(kNvfp4Methods), std::end(kNvfp4Methods));
  tool.see_config = SeeConfig;
  tool.read = Read;
  tool.scale_suffixes = {"_weight_scale"};  // Of stacked experts.
  tool.leftovers = {"input_scale", "output_scale"};
  tool.run_scales = {"*.k_proj.k_bias", "*.v_proj.v_bias"};
  return tool;
}

}  // namespace numcast::checkpoint
