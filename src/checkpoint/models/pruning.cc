#include "checkpoint/models/pruning.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {

Pruning::Pruning(std::vector<std::uint64_t> layers) : layers_(std::move(layers)) {
  std::sort(layers_.begin(), layers_.end());
  layers_.erase(std::unique(layers_.begin(), layers_.end()), layers_.end());
}

absl::Status Pruning::Check(const GgufModel& model, const GgufHeader& header) const {
  if (layers_.empty()) return absl::OkStatus();
  if (layers_.back() >= model.layers || layers_.size() == model.layers) {
    return BadRequest(Spell(option::kPruneLayers), " counts from 0 and must leave a layer, and ",
                      "the model has ", Counted(model.layers, "layer"));
  }
  for (const GgufKey& key : header.keys) {
    if (key.length != model.layers || !absl::StartsWith(key.name, model.Key(""))) continue;
    return Refusal(Spell(option::kPruneLayers), " would leave ", Quote(key.name),
                   " with an item for each of the old layers");
  }
  return absl::OkStatus();
}

std::optional<std::string> Pruning::NewName(const std::string& name) const {
  const std::optional<std::uint64_t> block = layers_.empty() ? std::nullopt : BlockOf(name);
  if (!block) return name;
  const auto next = std::lower_bound(layers_.begin(), layers_.end(), *block);
  if (next != layers_.end() && *next == *block) return std::nullopt;
  return Concat("blk.", *block - static_cast<std::uint64_t>(next - layers_.begin()),
                name.substr(name.find('.', 4)));
}

void Pruning::Apply(std::deque<Tensor>& tensors) const {
  if (layers_.empty()) return;
  for (Tensor& tensor : std::exchange(tensors, {})) {
    std::optional<std::string> name = NewName(tensor.name);
    if (!name) continue;
    tensor.name = *std::move(name);
    tensors.push_back(std::move(tensor));
  }
}

}  // namespace numcast::checkpoint
