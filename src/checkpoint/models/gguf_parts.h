// GGUF models that are split into NAME-00001-of-00003.gguf and so on. Any part stands for the whole
// model, which is written as one file unless the split is kept.
#ifndef NUMCAST_CHECKPOINT_MODELS_GGUF_PARTS_H_
#define NUMCAST_CHECKPOINT_MODELS_GGUF_PARTS_H_

#include <string>
#include <vector>

#include "checkpoint/models/checkpoint.h"
#include "checkpoint/models/destination.h"

namespace numcast::checkpoint {

// The paths of all parts of the file's model, in order. None if it is not split.
absl::StatusOr<std::vector<std::string>> FindGgufParts(const std::string& path,
                                                       const GgufHeader& header);

// The first part, with the tensors of all and without the keys that count them. Place::file
// numbers the other parts.
absl::StatusOr<Contents> JoinGgufParts(const FileSystem& system,
                                       const std::vector<std::string>& parts);

// The keys by which a part knows its place. `tensors` is the count of the whole model.
std::vector<GgufNewKey> PartKeys(std::uint64_t number, std::uint64_t count, std::uint64_t tensors);

// For a model that keeps its split: puts a file for each part in the place of the one file. Fails
// if one would replace a part of the input, unless each replaces its own.
absl::Status NameGgufParts(const FileSystem& system, const Checkpoint& input,
                           Destination& destination);

// Gives a split model that goes to a folder the name of the whole. Fails if the output would take
// the place of a part, or pass for one.
absl::Status KeepApartFromGgufParts(const FileSystem& system, const Checkpoint& input,
                                    Destination& destination);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_GGUF_PARTS_H_
