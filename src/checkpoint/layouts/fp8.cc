// transformers' own fp8 and mxfp8, and FBGEMM's fp8: a matrix of bytes times its scales.
#include <nlohmann/json.hpp>

#include "absl/strings/strip.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/layouts/declaration.h"
#include "checkpoint/layouts/layer_patterns.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

using Type = PrimitiveType;

// SGLang drops "model." from each listed name, and takes the rest for any part of a name.
absl::Status CheckEndings(const Layers& layers) {
  const LayerPatterns patterns(layers);
  for (const std::string& layer : layers.dense) {
    if (!patterns.EndsAName('.' + std::string(absl::StripPrefix(layer, "model.")))) continue;
    return Refusal("SGLang would also leave dense another layer whose name ends as ", Quote(layer),
                   " does; use compressed-tensors");
  }
  return absl::OkStatus();
}

class Fp8 final : public LoaderLayout {
 public:
  absl::Status CheckSchemes(const std::vector<Scheme>& schemes) const override {
    for (const Scheme& scheme : schemes) {
      if (scheme.element != Type::kF8E4M3FN || (scheme.tile.rows == 1 && !HasPowersOfTwo(scheme))) {
        return Refusal(Spell(option::kLayout, "fp8"),
                       " holds fp8-128x128 and other tiles, fp8-tensor and mxfp8, not ",
                       ToString(scheme), "; leave the option out for compressed-tensors");
      }
      if (ToString(scheme) != ToString(schemes[0]))
        return Refusal(Spell(option::kLayout, "fp8"), " holds one scheme for the whole model");
    }
    return absl::OkStatus();
  }

  // Its loader works out the tile from the shapes, and gets a short one wrong.
  bool Divides(const Scheme& scheme, std::uint64_t rows, std::uint64_t columns) const override {
    return scheme.tile.rows == Tile::kAll ||
           (rows % scheme.tile.rows == 0 && columns % scheme.tile.columns == 0);
  }

  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Coding& coding = *tensor.storage.coding;
    return {ElementsPart(tensor, "", coding.scheme.element),
            {kScales, "_scale_inv", HasPowersOfTwo(coding.scheme) ? Type::kU8 : coding.scheme.scale,
             HasOneTile(coding.scheme) ? Shape{1, 1} : ScaleShape(coding, tensor.shape)}};
  }

  absl::Status CheckLayers(const Layers& layers, Loader loader) const override {
    const std::string& scheme = layers.quantized.begin()->first;
    // The servers look for a tensor's one scale under another name, as vLLM does for those of MX.
    const bool opens =
        loader == Loader::kTransformers
            ? layers.fails.count("fp8") == 0
            : scheme == "fp8-128x128" || (scheme == "mxfp8e4m3" && loader == Loader::kSglang);
    if (opens) return loader == Loader::kSglang ? CheckEndings(layers) : absl::OkStatus();
    return Refusal(Name(loader), " does not load ", Quote(layers.model_type), " in ", scheme,
                   " with ", Spell(option::kLayout, "fp8"),
                   "; leave the option out for compressed-tensors");
  }

  Json ConfigOf(const Layers& layers) const override {
    const Scheme scheme = Named(layers.quantized.begin()->first);
    const Tile& tile = scheme.tile;
    return {{"quant_method", HasPowersOfTwo(scheme) ? "mxfp8" : "fp8"},
            {"activation_scheme", "dynamic"},
            {"weight_block_size", tile.rows == Tile::kAll ? Json() : Json{tile.rows, tile.columns}},
            {"modules_to_not_convert", LayerPatterns(layers).ListDense()}};
  }
};

const LoaderLayout& LayoutFor(bool /*quantizes_activations*/) {
  static const Fp8 layout;
  return layout;
}

void SeeConfig(const Json& config, Declaration& declared) {
  ForEachMember(config, [&](std::string_view key, const Json& value) {
    if (key == "weight_block_size") declared.AddTile(key, value);
  });
}

}  // namespace

Tool Fp8Tool() {
  Tool tool;
  tool.endings = {{".weight_scale_inv", Ending::kCertain},
                  {"_scale_inv", Ending::kCompanion},
                  {".scale", Ending::kCompanion},
                  {".activation_scale", Ending::kCompanion}};
  tool.methods = {"fp8", "mxfp8", "fbgemm_fp8"};
  tool.see_config = SeeConfig;
  tool.scale_suffixes = {"_scale_inv"};  // Despite the name, these multiply.
  tool.scale_names = {"scale"};
  tool.leftovers = {"activation_scale"};
  tool.output = {OutputLayout::kFp8, "fp8", LayoutFor};
  return tool;
}

}  // namespace numcast::checkpoint
