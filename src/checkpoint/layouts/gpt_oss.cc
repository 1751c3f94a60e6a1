// The MXFP4 experts of gpt-oss, in blocks of 16 bytes.
#include <nlohmann/json.hpp>

#include "checkpoint/layouts/loader_layout.h"
#include "checkpoint/layouts/tools.h"
#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {
namespace {

absl::StatusOr<bool> Read(const Stored& blocks, WeightFinder& finder) {
  if (blocks.type != PrimitiveType::kU8 || blocks.shape.size() < 3 || blocks.shape.back() != 16)
    return false;
  for (const char separator : {'_', '.'}) {
    const auto name = Without(blocks.name, Concat(separator, "blocks"));
    const Stored* scales = name ? finder.Find(Concat(*name, separator, "scales")) : nullptr;
    if (scales == nullptr) continue;
    Shape shape(blocks.shape.begin(), blocks.shape.end() - 1);
    shape.back() *= 32;
    // transformers, whose names have the underscore, multiplies by the transpose.
    return finder.Add({blocks,
                       *name,
                       shape,
                       Coding(*SchemeFromName("mxfp4")),
                       {{kScales, scales}},
                       separator == '_'});
  }
  return false;
}

class Mxfp4Stacks final : public LoaderLayout {
 public:
  absl::Status CheckSchemes(const std::vector<Scheme>&) const override { return absl::OkStatus(); }
  bool HoldsOnlyStacks() const override { return true; }

  bool Divides(const Scheme& scheme, std::uint64_t, std::uint64_t columns) const override {
    return columns % scheme.tile.columns == 0;
  }

  std::vector<Part> PartsOf(const Tensor& tensor) const override {
    const Shape scales = ScaleShape(*tensor.storage.coding, tensor.shape);
    Shape blocks = scales;
    blocks.push_back(16);
    return {{kElements, "_blocks", PrimitiveType::kU8, blocks},
            {kScales, "_scales", PrimitiveType::kU8, scales}};
  }

  absl::Status CheckLayers(const Layers& layers, Loader) const override {
    if (layers.dense_experts.empty()) return absl::OkStatus();
    return Refusal("the experts of ", Quote(layers.model_type), " must all be in mxfp4, and ",
                   Quote(*layers.dense_experts.begin()), " would have dense ones");
  }

  Json ConfigOf(const Layers& layers) const override {
    return {{"quant_method", "mxfp4"}, {"modules_to_not_convert", layers.dense}};
  }
};

}  // namespace

const LoaderLayout& Mxfp4StacksLayout() {
  static const Mxfp4Stacks layout;
  return layout;
}

Tool GptOssTool() {
  Tool tool;
  tool.endings = {
      {"_blocks", Ending::kWeight}, {".blocks", Ending::kWeight}, {"_scales", Ending::kCompanion}};
  tool.methods = {"mxfp4"};
  tool.read = Read;
  return tool;
}

}  // namespace numcast::checkpoint
