// Tells other copies of a model's weights from the model's further parts, such as a head or a
// speech tokenizer. What is not known to be a copy counts as a part.
#ifndef NUMCAST_CHECKPOINT_MODELS_WEIGHT_COPIES_H_
#define NUMCAST_CHECKPOINT_MODELS_WEIGHT_COPIES_H_

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/containers/config.h"
#include "checkpoint/containers/folder.h"
#include "checkpoint/models/checkpoint.h"

namespace numcast::checkpoint {

class WeightCopies {
 public:
  WeightCopies(const FileSystem& system, const Checkpoint& model);

  // Both take a name in the model's folder.
  bool IsCopy(const std::string& file);
  bool IsFolderOfCopies(const std::string& subfolder, const Config& config);

  // Whether the folder has the model's config and layers, whatever their format and values.
  bool HoldsSameModel(const std::string& folder, const Config& config);
  // For such a folder: whether its weights are not the model's.
  bool HasOtherValues(const std::string& folder) const;

 private:
  struct Original {
    Entry entry;
    std::size_t file;
  };
  enum Likeness { kDifferent, kOtherType, kSameBytes };

  void ReadOriginals();
  Likeness Compare(const std::string& path, const Entry& entry, const Original& original) const;
  bool HoldsCopiesOfTensors(const std::string& file, const WeightsName& name);

  const FileSystem& system_;
  const Checkpoint& model_;
  const std::string folder_;
  const WeightsName name_;
  // Read when they are first needed, since most models have no second safetensors file.
  std::map<std::string, Original> originals_;
  std::set<std::string> layers_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_WEIGHT_COPIES_H_
