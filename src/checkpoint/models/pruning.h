// Drops layers from a GGUF model, and numbers the rest without gaps.
#ifndef NUMCAST_CHECKPOINT_MODELS_PRUNING_H_
#define NUMCAST_CHECKPOINT_MODELS_PRUNING_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/models/gguf_model.h"

namespace numcast::checkpoint {

class Pruning {
 public:
  explicit Pruning(std::vector<std::uint64_t> layers);

  std::size_t size() const { return layers_.size(); }

  // Fails unless the model has these layers, and its metadata is still true without them.
  absl::Status Check(const GgufModel& model, const GgufHeader& header) const;

  // Nothing for a tensor that is dropped.
  std::optional<std::string> NewName(const std::string& name) const;
  void Apply(std::deque<Tensor>& tensors) const;

 private:
  std::vector<std::uint64_t> layers_;  // Sorted, and each once.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_PRUNING_H_
