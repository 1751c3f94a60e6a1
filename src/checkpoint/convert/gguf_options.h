// Checks the options that are for GGUF files alone, and reads those that are text.
#ifndef NUMCAST_CHECKPOINT_CONVERT_GGUF_OPTIONS_H_
#define NUMCAST_CHECKPOINT_CONVERT_GGUF_OPTIONS_H_

#include <functional>
#include <string>
#include <vector>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/io/file_system.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// For an output that is not GGUF. Fails if one of these options is set, or the target is a mix.
absl::Status RefuseGgufOptions(const ConvertOptions& options);

struct TensorType {
  std::string text;  // The regular expression.
  Format format;
  std::function<bool(const std::string& name)> is_in;
};

// Those of `tensor_types`, and then those of the file.
absl::StatusOr<std::vector<TensorType>> ReadTensorTypes(const FileSystem& system,
                                                        const ConvertOptions& options);

// KEY=TYPE:VALUE
absl::StatusOr<GgufNewKey> ParseKeyOverride(const std::string& text);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_GGUF_OPTIONS_H_
