// Collects the layers of a model as they will be written, and finds the loaders that open it.
#ifndef NUMCAST_CHECKPOINT_CONVERT_MODEL_LAYERS_H_
#define NUMCAST_CHECKPOINT_CONVERT_MODEL_LAYERS_H_

#include <string>
#include <vector>

#include "checkpoint/convert/targets.h"

namespace numcast::checkpoint {

class ModelLayers {
 public:
  // The targets have a loader's layout. `dense` is the model's type.
  ModelLayers(const Targets& targets, PrimitiveType dense);

  void See(const Tensor& tensor);

  // Fails, with the ways out, unless the required loaders are among them.
  absl::StatusOr<std::vector<Loader>> FindLoaders() const;
  Json Config() const;

 private:
  absl::Status CheckFusedLayers() const;
  absl::Status Check(Loader loader) const;

  const Targets& targets_;
  const Family& family_;
  Layers layers_;
  std::vector<std::string> outside_experts_;
  std::string with_short_tile_;  // A layer whose rows end inside a tile, where a server minds.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_MODEL_LAYERS_H_
