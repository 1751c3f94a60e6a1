// The files of a model other than its weights: the config, the tokenizer and so on.
#ifndef NUMCAST_CHECKPOINT_MODEL_FOLDER_H_
#define NUMCAST_CHECKPOINT_MODEL_FOLDER_H_

#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/run.h"
#include "checkpoint/selection.h"

namespace numcast::checkpoint {

class ModelFolder {
 public:
  static constexpr std::size_t kMaxFiles = 10'000, kMaxDepth = 16;

  ModelFolder(Call& call, const Checkpoint& checkpoint, const Selection& selection);

  // Show it every tensor as it will be written. Check then fails if a loader would get the model
  // wrong. Prepare works out the config and lists the
  // files, and fails if the new config would misdescribe other weights in the destination.
  void See(const std::deque<Tensor>& tensors);
  absl::Status Check() const;
  absl::Status Prepare(Destination& destination);

  // After the weights. It does nothing without Prepare.
  absl::Status Write(Outputs& outputs, Progress& progress) const;

 private:
  std::string NewConfig() const;
  absl::Status ListFiles(const std::string& subfolder, std::vector<std::string>& names);
  bool IsOwnLink(const std::string& path) const;

  Call& call_;
  const Checkpoint& checkpoint_;
  const Selection& selection_;
  std::string from_, to_;  // The two folders.
  Layers layers_;
  std::map<PrimitiveType, double> plain_values_;
  std::string config_;
  std::vector<std::string> copies_;  // Paths from either folder.
  std::size_t entries_seen_ = 0;
  NameList left_out_;
};

// For weights that are written without a config: fails if the one beside them would then be wrong.
absl::Status CheckConfigBeside(const FileSystem& system, const Destination& destination,
                               const Selection& selection, bool is_unloadable_model);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODEL_FOLDER_H_
