// What the layouts that model loaders open have in common. They hold the weights of Linear layers,
// and say so in the model's config. docs/models.md describes them.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUT_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUT_H_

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
  // The rest is what the model's family tells.
  std::vector<std::string> wrappers;  // Words that a class adds or drops at the start of names.
  std::string tied_heads;             // A pattern of Python's for heads that files may lack.
  bool reads_dense_weights = false;   // Its code looks at a layer's weight before the first call.
  std::string model_type;
  bool is_causal_lm = false;
  PrimitiveType dtype = PrimitiveType::kBF16;
};

class LoaderLayout : public Layout {
 public:
  // Fails, with the ways out, unless a model can have all of these schemes.
  virtual absl::Status CheckSchemes(const std::vector<Scheme>& schemes) const = 0;
  virtual bool Divides(const Scheme& scheme, std::uint64_t rows, std::uint64_t columns) const = 0;
  // Fails, with the ways out, if transformers would not load these layers as they were meant.
  virtual absl::Status CheckLayers(const Layers& layers) const = 0;
  virtual Json ConfigOf(const Layers& layers) const = 0;
};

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
