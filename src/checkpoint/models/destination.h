// The files that a conversion writes, and the checkpoints that they must not break.
#ifndef NUMCAST_CHECKPOINT_MODELS_DESTINATION_H_
#define NUMCAST_CHECKPOINT_MODELS_DESTINATION_H_

#include <map>
#include <string>
#include <vector>

#include "checkpoint/models/checkpoint.h"

namespace numcast::checkpoint {

struct Destination {
  std::string index;  // Empty for a single file.
  std::vector<std::string> files;
  bool creates_folder = false;  // OUT was a folder or an index, so the names are ours.
  bool replaces_input = false;
  std::vector<std::string> others = {};  // A model's config, tokenizer and so on.

  const std::string& first() const { return index.empty() ? files[0] : index; }
};

// `output` is OUT as the user typed it.
absl::StatusOr<Destination> ChooseDestination(const FileSystem& system, const Checkpoint& input,
                                              const std::string& output);
absl::StatusOr<Destination> ChooseDestination(const FileSystem& system, const InputFile& array,
                                              const std::string& output);

// What else lies where a checkpoint is to be written.
class Neighbours {
 public:
  Neighbours() = default;

  // Fails if the new files would take the place of a model's other files, or if a loader would
  // then read old weights.
  static absl::StatusOr<Neighbours> Check(const FileSystem& system, const Destination& destination);

  // Fails if another checkpoint needs tensors at `path` that the new file lacks.
  absl::Status CheckFile(const std::string& path, const Header& header) const;

 private:
  struct Need {
    std::string whose;  // Words that come before a tensor's name.
    std::vector<std::string> tensors;
  };

  std::multimap<std::string, Need> needs_;  // By the file's name.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_DESTINATION_H_
