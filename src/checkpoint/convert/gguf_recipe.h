// What the options make of a whole GGUF model: each tensor's type, and the metadata.
#ifndef NUMCAST_CHECKPOINT_CONVERT_GGUF_RECIPE_H_
#define NUMCAST_CHECKPOINT_CONVERT_GGUF_RECIPE_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/convert/gguf_options.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/convert/targets.h"
#include "checkpoint/models/importance.h"
#include "checkpoint/models/pruning.h"

namespace numcast::checkpoint {

class GgufRecipe {
 public:
  // Reads every header, and for a mix of a given size also a sample of the values.
  static absl::StatusOr<GgufRecipe> Make(Call& call, const Checkpoint& checkpoint,
                                         const Targets& targets, const ImportanceTable& importance);

  const GgufModel& model() const { return model_; }
  const Pruning& pruning() const { return pruning_; }

  // Whether an option has the tensor copied.
  bool LeavesOut(const std::string& name) const;
  // For a tensor that no override matches. The type need not divide its rows.
  const Format& TypeOf(const std::string& name) const;
  // For a tensor that was given none. It is empty unless numcast chose the types.
  Importance EstimatedImportanceOf(const std::string& name) const;
  // Whether the weight is stored divided by a NAME.scale tensor, which the conversion adds.
  bool GetsScale(const std::string& name, const Format& format) const;

  // Of the file with that number. A part of a split model states how many tensors all have.
  std::vector<GgufNewKey> KeysOf(std::size_t number) const;
  void set_tensor_count(std::uint64_t count) { tensor_count_ = count; }

 private:
  GgufRecipe(const ConvertOptions& options, const Targets& targets)
      : options_(options), targets_(targets), pruning_(options.gguf.prune_layers) {}

  absl::StatusOr<std::deque<Tensor>> ReadModel(const Checkpoint& checkpoint);
  absl::Status ChooseTypes(Call& call, const std::deque<Tensor>& tensors, bool has_importance);
  absl::Status ChooseForSize(Call& call, const Checkpoint& checkpoint,
                             const std::deque<Tensor>& tensors, const ImportanceTable& importance);
  absl::Status ChooseKeys(const ImportanceTable& importance);

  const ConvertOptions& options_;
  const Targets& targets_;
  Pruning pruning_;
  GgufModel model_;
  std::map<std::string, Format> types_;  // Of the tensors for which an option or a rule chose.
  std::set<std::string> scaled_layers_;  // Those that have a scale in the input.
  std::optional<std::uint64_t> file_type_;
  std::vector<GgufNewKey> keys_;
  std::uint64_t parts_ = 1, tensor_count_ = 0;
  std::map<std::string, std::vector<float>> estimates_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_GGUF_RECIPE_H_
