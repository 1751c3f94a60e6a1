// The layouts that model loaders open. They hold the weights of Linear layers, and say so in the
// model's config. docs/models.md describes them.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUTS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUTS_H_

#include <map>
#include <string>
#include <vector>

#include "checkpoint/containers/json.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// The layers of a converted model whose weights are matrices.
struct Layers {
  std::map<std::string, std::vector<std::string>> quantized;  // By the scheme's name.
  std::vector<std::string> dense;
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

const LoaderLayout& CompressedTensorsLayout(bool quantizes_activations);
const LoaderLayout& Fp8Layout();

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_LOADER_LAYOUTS_H_
