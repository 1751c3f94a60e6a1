// What the layouts that model loaders open have in common. They hold the weights of Linear layers,
// and say so in the model's config. docs/models.md describes them.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUT_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUT_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/containers/json.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// The layers of a converted model whose weights are matrices.
struct Layers {
  std::map<std::string, std::vector<std::string>> quantized;  // By the scheme's name.
  std::vector<std::string> dense;
  std::set<std::string> dense_experts;  // Their modules, whether they are stacked or not.
  bool has_dense_stacks = false;
  PrimitiveType dtype = PrimitiveType::kBF16;

  // The rest is what the model's family tells. models/family_row.h explains it.
  std::string model_type;
  std::vector<std::string> wrappers;
  std::set<std::string> kept;
  std::function<std::vector<std::string>(const std::string& layer)> names_of;
  std::function<bool(const std::string& layer)> is_touched;
  bool joins_experts = false, reshapes_weights = false, wants_unstacked = false;
  // The ways in which transformers gets the family wrong: "fp8" for that layout, and "eager",
  // "lazy", "eager-packed" or "lazy-packed" for compressed-tensors.
  std::set<std::string> fails;
};

class LoaderLayout : public Layout {
 public:
  // Fails, with the ways out, unless a model can have all of these schemes.
  virtual absl::Status CheckSchemes(const std::vector<Scheme>& schemes) const = 0;
  virtual bool Divides(const Scheme& scheme, std::uint64_t rows, std::uint64_t columns) const = 0;
  // Whether a layer then has no tensor called `weight`.
  virtual bool Packs(const Scheme& /*scheme*/) const { return false; }
  // Whether it holds no Linear layer, but stacks of experts, with each matrix transposed.
  virtual bool HoldsOnlyStacks() const { return false; }
  // Fails, with the ways out, if the loader would not run these layers as they were meant.
  virtual absl::Status CheckLayers(const Layers& layers, Loader loader) const = 0;
  virtual Json ConfigOf(const Layers& layers) const = 0;
};

// For the families that have it. It holds only mxfp4.
const LoaderLayout& Mxfp4StacksLayout();

bool IsExpert(const std::string& layer);
// The schemes that a mixture's experts have, with "" for dense ones.
std::set<std::string> ExpertSchemes(const Layers& layers);

// For a key of Layers::quantized.
inline Scheme Named(const std::string& name) { return SchemeFromName(name).value_or(Scheme{}); }

inline bool HasPowersOfTwo(const Scheme& scheme) {
  return scheme.scale == PrimitiveType::kF8E8M0FNU;
}

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUT_H_
