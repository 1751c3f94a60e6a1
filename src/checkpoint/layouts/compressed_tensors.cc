// compressed-tensors, which transformers, vLLM and SGLang load.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/compressed_tensors_loaders.h"
#include "checkpoint/layouts/compressed_tensors_read.h"
#include "checkpoint/layouts/layer_patterns.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

bool HasZeroPoints(const Scheme& scheme) { return scheme.zero_point != ZeroPoint::kNone; }
bool HasRowTiles(const Scheme& scheme) {
  return scheme.tile.rows == 1 && scheme.tile.columns == Tile::kAll;
}

// transformers takes the first group whose patterns mention experts for all of them.
constexpr const char* kExperts = R"(re:(.*\.)?experts\.\d+\..*)";

// It also takes that group's scheme for every other weight that it joins or splits, and drops a
// dense one unless the scheme is fp8. So a model that has such weights gets a group with no layer.
constexpr const char* kNoExperts = "re:no experts are quantized$";

class CompressedTensors final : public LoaderLayout {
 public:
  explicit CompressedTensors(bool quantizes_activations)
      : quantizes_activations_(quantizes_activations) {}

  absl::Status CheckSchemes(const std::vector<Scheme>& schemes) const override {
    for (const Scheme& scheme : schemes) {
      if (FormatOf(scheme) == nullptr) {
        return Refusal("compressed-tensors cannot hold ", ToString(scheme),
                       "; it has fp8-tensor, fp8-row, fp8-128x128, ",
                       "int8-row, int8-gN, int4-row, int4-gN, those four with uint, mxfp8, "
                       "mxfp6e2m3, mxfp4 and nvfp4. ",
                       Spell(option::kLayout, "numcast"),
                       " holds any scheme, but no loader opens it");
      }
      if (quantizes_activations_ && ActivationsOf(scheme).is_null()) {
        return BadRequest(Spell(option::kActivations),
                          " is for fp8-row, fp8-128x128, int8-row, mxfp8 and mxfp4, not ",
                          ToString(scheme));
      }
    }
    return absl::OkStatus();
  }

  bool Divides(const Scheme& scheme, std::uint64_t, std::uint64_t columns) const override {
    if (scheme.tile.columns == Tile::kAll || (scheme.tile.rows != 1 && !quantizes_activations_))
      return true;
    return columns % scheme.tile.columns == 0;
  }

  // A loader holds float scales in the model's type, so they are chosen among its values.
  Coding CodingOf(const Scheme& scheme, Type dense) const override {
    Coding coding(scheme);
    if (scheme.scale == Type::kF32 && BitWidth(dense) == 16) coding.scheme.scale = dense;
    coding.inverts_tensor_scale = scheme.has_tensor_scale;
    if (PacksIntegers(scheme)) {
      // The loader takes unsigned elements and zero points for signed ones with an offset.
      coding.scheme.layout.offset_binary = !HasZeroPoints(scheme);
      if (HasZeroPoints(scheme))
        coding.zero_point_words = {BitWidth(scheme.element), /*runs_down=*/true};
      coding.row_unit = 4;
    }
    return coding;
  }

  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Coding& coding = *tensor.storage.coding;
    const Scheme& scheme = coding.scheme;
    std::vector<Part> parts;
    if (PacksIntegers(scheme)) {
      parts = {ElementsPart(tensor, "_packed", Type::kS32), {kShape, "_shape", Type::kS64, {2}}};
    } else if (BitWidth(scheme.element) < 8) {
      parts = {ElementsPart(tensor, "_packed", Type::kU8)};
    } else {
      parts = {ElementsPart(tensor, "", scheme.element)};
    }
    parts.push_back({kScales, "_scale", HasPowersOfTwo(scheme) ? Type::kU8 : scheme.scale,
                     HasOneTile(coding.scheme) ? Shape{1} : ScaleShape(coding, tensor.shape)});
    if (HasZeroPoints(scheme)) {
      Shape words = parts.back().shape;
      words[0] = static_cast<std::int64_t>(
          WordCount(static_cast<std::uint64_t>(words[0]), BitWidth(scheme.element)));
      parts.push_back({kZeroPoints, "_zero_point", Type::kS32, std::move(words)});
    }
    if (scheme.has_tensor_scale) parts.push_back({kTensorScale, "_global_scale", Type::kF32, {1}});
    return parts;
  }

  bool Packs(const Scheme& scheme) const override {
    return PacksIntegers(scheme) || BitWidth(scheme.element) < 8;
  }

  absl::Status CheckLayers(const Layers& layers, Loader loader) const override {
    return loader == Loader::kTransformers
               ? ChooseDequantizing(layers, *this, quantizes_activations_).status()
               : CheckServer(loader, layers, quantizes_activations_);
  }

  Json ConfigOf(const Layers& layers) const override {
    Json groups = Json::object();
    const auto add_group = [&](const std::string& name, const std::vector<std::string>& targets) {
      const Scheme scheme = Named(name);
      const std::string key = Concat("group_", groups.size());
      groups[key] = {
          {"format", FormatOf(scheme)},
          {"targets", targets},
          {"weights", WeightsOf(scheme)},
          {"input_activations", quantizes_activations_ ? ActivationsOf(scheme) : Json()}};
    };
    std::set<std::string> formats;
    std::map<std::string, std::vector<std::string>> others;  // Than experts.
    bool packs = false, has_experts = false;
    for (const auto& [name, members] : layers.quantized) {
      formats.insert(FormatOf(Named(name)));
      packs |= Packs(Named(name)) || IsInteger(Named(name).element);
      for (const std::string& layer : members) {
        if (!IsExpert(layer)) others[name].push_back(layer);
      }
      if (std::none_of(members.begin(), members.end(), IsExpert)) continue;
      has_experts = true;
      add_group(name, {layers.quantized.size() > 1 ? kExperts : "Linear"});
    }
    const bool has_dense_experts = std::any_of(layers.dense.begin(), layers.dense.end(), IsExpert);
    if (packs && !has_experts && (layers.reshapes_weights || has_dense_experts))
      add_group("fp8-row", {kNoExperts});
    if (has_experts && layers.quantized.size() == 1) others.clear();
    const auto most = std::max_element(others.begin(), others.end(), [](auto& a, auto& b) {
      return a.second.size() < b.second.size();
    });
    // A loader looks at names before it looks at classes.
    for (const auto& [name, members] : others) {
      add_group(name, name == most->first ? std::vector<std::string>{"Linear"}
                                          : LayerPatterns(layers, name).Find(members));
    }
    Json config = {{"quant_method", "compressed-tensors"},
                   {"quantization_status", "compressed"},
                   {"format", formats.size() == 1 ? *formats.begin() : "mixed-precision"},
                   {"config_groups", std::move(groups)},
                   {"ignore", LayerPatterns(layers).FindDense()}};
    const auto dequantizing = ChooseDequantizing(layers, *this, quantizes_activations_);
    if (dequantizing.ok() && *dequantizing == Dequantizing::kEagerly) config["dequantize"] = true;
    return config;
  }

 private:
  // vLLM takes integers that meet float activations only in words.
  bool PacksIntegers(const Scheme& scheme) const {
    return IsInteger(scheme.element) && !quantizes_activations_;
  }

  // Null if it has none.
  const char* FormatOf(const Scheme& scheme) const {
    const Type element = scheme.element;
    if (!HasScales(scheme) || scheme.unit_bits != 0) return nullptr;
    if (scheme.has_tensor_scale)
      return scheme.scale == Type::kF8E4M3FN ? "nvfp4-pack-quantized" : nullptr;
    if (HasPowersOfTwo(scheme)) {
      if (element == Type::kF8E4M3FN) return "mxfp8-quantized";
      if (element == Type::kF6E2M3FN) return "mxfp6-pack-quantized";
      return element == Type::kF4E2M1FN ? "mxfp4-pack-quantized" : nullptr;
    }
    const Tile& tile = scheme.tile;
    if (element == Type::kF8E4M3FN)
      return tile.rows != 1 || HasRowTiles(scheme) ? "float-quantized" : nullptr;
    if (!IsInteger(element) || (BitWidth(element) != 8 && BitWidth(element) != 4) ||
        scheme.codebook != nullptr || tile.rows != 1)
      return nullptr;
    return PacksIntegers(scheme) ? "pack-quantized" : "int-quantized";
  }

  static Json WeightsOf(const Scheme& scheme) {
    Json weights = {{"num_bits", BitWidth(scheme.element)},
                    {"type", IsFloat(scheme.element) ? "float" : "int"},
                    {"symmetric", !HasZeroPoints(scheme)},
                    {"dynamic", false}};
    const Tile& tile = scheme.tile;
    if (tile.columns == Tile::kAll) {
      weights["strategy"] = tile.rows == 1 ? "channel" : "tensor";
    } else if (tile.rows != 1) {
      weights["strategy"] = "block";
      weights["block_structure"] = {tile.rows, tile.columns};
    } else {
      weights["strategy"] = scheme.has_tensor_scale ? "tensor_group" : "group";
      weights["group_size"] = tile.columns;
    }
    if (BitWidth(scheme.scale) == 8) {
      weights["scale_dtype"] = HasPowersOfTwo(scheme) ? "torch.uint8" : "torch.float8_e4m3fn";
    }
    return weights;
  }

  // Null where the loader would need calibration, or has no kernel.
  static Json ActivationsOf(const Scheme& scheme) {
    Scheme dynamic = scheme;
    dynamic.tile.rows = 1;
    const int bits = BitWidth(scheme.element);
    const bool has_kernel = HasPowersOfTwo(scheme)
                                ? bits != 6
                                : bits == 8 && (HasRowTiles(scheme) || scheme.tile.rows == 128);
    if (!has_kernel || HasZeroPoints(scheme)) return {};
    Json activations = WeightsOf(dynamic);
    activations["dynamic"] = true;
    if (HasRowTiles(scheme)) activations["strategy"] = "token";
    return activations;
  }

  bool quantizes_activations_;
};

const LoaderLayout& LayoutFor(bool quantizes_activations) {
  static const CompressedTensors weights_only(false), with_activations(true);
  return quantizes_activations ? with_activations : weights_only;
}

}  // namespace

Tool CompressedTensorsTool() {
  Tool tool;
  tool.endings = {{".weight_scale", Ending::kCertain},
                  {".weight_global_scale", Ending::kCertain},
                  {".weight_zero_point", Ending::kCertain},
                  {".weight_packed", Ending::kCertain},
                  {".weight_g_idx", Ending::kCertain},
                  {".weight_shape", Ending::kCompanion},
                  {".input_zero_point", Ending::kCompanion},
                  {".input_global_scale", Ending::kCompanion},
                  {"_scale", Ending::kCompanion}};
  tool.methods = {"compressed-tensors"};
  tool.see_config = SeeCompressedTensorsConfig;
  tool.read = ReadCompressedTensors;
  tool.scale_suffixes = {"_scale"};
  tool.leftovers = {"input_global_scale", "input_zero_point"};
  tool.run_scales = {"*.[qkv]_scale", "*.kv_scale", "*.prob_scale", "*.[qkv]_zero_point"};
  tool.output = {OutputLayout::kCompressedTensors, "compressed-tensors", LayoutFor};
  return tool;
}

}  // namespace numcast::checkpoint
