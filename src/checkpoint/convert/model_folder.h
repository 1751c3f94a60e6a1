// The files of a model other than its weights: the config, the tokenizer and so on.
#ifndef NUMCAST_CHECKPOINT_CONVERT_MODEL_FOLDER_H_
#define NUMCAST_CHECKPOINT_CONVERT_MODEL_FOLDER_H_

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/convert/model_layers.h"
#include "checkpoint/convert/run.h"
#include "checkpoint/convert/selection.h"
#include "checkpoint/models/own_files.h"
#include "checkpoint/models/weight_copies.h"

namespace numcast::checkpoint {

class ModelFolder {
 public:
  ModelFolder(Call& call, const Checkpoint& checkpoint, const Selection& selection);

  // Show it every tensor as it will be written. Check then fails if a loader would get the model
  // wrong. Prepare works out the config and lists the files, and fails if the destination holds
  // what must not be overwritten, or what must not stay beside the new model.
  void See(const std::deque<Tensor>& tensors);
  absl::Status Check();
  absl::Status Prepare(Destination& destination);

  const std::vector<Loader>& loaders() const { return loaders_; }  // After Check.

  // After the weights. It does nothing without Prepare.
  absl::Status Write(Outputs& outputs, Progress& progress) const;

 private:
  std::string NewConfig() const;
  absl::Status ListFiles();
  absl::Status CheckOutput(const std::set<std::string>& written);
  absl::Status CheckNoQuantizedFileStays(bool is_in_place) const;
  absl::Status CheckKeptFiles(bool is_in_place) const;

  Call& call_;
  const Checkpoint& checkpoint_;
  const Selection& selection_;
  std::string from_, to_;  // The two folders.
  const std::string config_name_;
  const OwnFiles own_;
  WeightCopies weight_copies_;
  std::set<std::string> converted_;    // The names of the config and the weights, old and new.
  std::optional<ModelLayers> layers_;  // Only with schemes.
  std::vector<Loader> loaders_;
  std::map<PrimitiveType, double> plain_values_;
  std::string config_;
  std::vector<std::string> copies_;  // Paths from either folder.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_MODEL_FOLDER_H_
