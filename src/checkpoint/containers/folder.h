// The checkpoints in a folder, by the names that loaders look for.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_FOLDER_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_FOLDER_H_

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/containers/index.h"
#include "checkpoint/io/file_system.h"

namespace numcast::checkpoint {

// "model.fp16-00001-of-00002.safetensors" and "model.safetensors.index.fp16.json" both have the
// stem "model" and the variant "fp16".
struct WeightsName {
  enum Kind { kWhole, kNumbered, kIndex };

  Kind kind;
  std::string stem, variant;

  bool IsSameModel(const WeightsName& other) const {
    return stem == other.stem && variant == other.variant;
  }
};

// Nothing for a hidden file, or one that is neither safetensors nor their index.
std::optional<WeightsName> ParseWeightsName(const std::string& name);

// The same for a file that is known to be an index, whatever it is called.
WeightsName IndexName(const std::string& name);

// Counts from 1.
std::string ShardName(const WeightsName& index, std::size_t number, std::size_t count);

struct WeightsFile {
  std::string name;
  WeightsName parsed;
  bool is_listed = false;                // By an index in the folder.
  bool is_unreadable = false;            // Of an index.
  std::vector<std::string> shards = {};  // Of an index: those that exist.

  // An index whose shards are all gone hides nothing.
  bool is_live_index() const { return is_unreadable || !shards.empty(); }
};

// Sorted. `visit` sees each index that can be read, except the one called `known`, which counts as
// listing nothing. A folder that cannot be listed has no files.
std::vector<WeightsFile> ListWeights(
    const FileSystem& system, const std::string& folder, const std::string& known = "",
    const std::function<void(const std::string& path, const Index&)>& visit = nullptr);

// The path itself if it is a folder, else the folder that it lies in.
std::string FolderAt(const FileSystem& system, const std::string& path);

// The index or file that a loader would take from a folder. Any other path is returned as it is.
absl::StatusOr<std::string> FindInput(const FileSystem& system, const std::string& path);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_FOLDER_H_
