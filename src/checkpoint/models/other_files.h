// Lists the files of a folder that a conversion copies as they are.
#ifndef NUMCAST_CHECKPOINT_MODELS_OTHER_FILES_H_
#define NUMCAST_CHECKPOINT_MODELS_OTHER_FILES_H_

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "checkpoint/models/own_files.h"

namespace numcast::checkpoint {

// The configs of an adapter's folder and of a diffusers pipeline, in place of config.json.
inline constexpr const char* kAdapterConfigName = "adapter_config.json";
inline constexpr const char* kPipelineConfigName = "model_index.json";

inline constexpr std::size_t kMaxOtherFiles = 10'000, kMaxFolderDepth = 16;

// Names are paths from the folder `from`.
struct OtherFilesQuery {
  const FileSystem& system;
  const OwnFiles& own;
  std::string from, to;
  std::function<bool(const std::string& name)> is_replaced;  // The conversion writes or drops it.
  std::function<bool(const std::string& name, bool is_folder)> is_copy_of_weights;
  std::size_t weights_files = 0;  // These do not count toward the limit.
};

// Also leaves out hidden files, the folder `to`, and links that leave the model. `notes` hears of
// such links, and of the copies of the weights.
absl::StatusOr<std::vector<std::string>> ListOtherFiles(const OtherFilesQuery& query,
                                                        std::vector<std::string>& notes);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_OTHER_FILES_H_
