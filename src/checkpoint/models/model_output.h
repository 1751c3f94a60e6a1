// Keeps a conversion from damaging the model, or the project, that lies where it writes.
#ifndef NUMCAST_CHECKPOINT_MODELS_MODEL_OUTPUT_H_
#define NUMCAST_CHECKPOINT_MODELS_MODEL_OUTPUT_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/containers/config.h"
#include "checkpoint/models/destination.h"
#include "checkpoint/models/own_files.h"

namespace numcast::checkpoint {

// For a whole model that is written to another folder than its own. Fails unless that folder has no
// visible file, or is a model whose visible files are all `written`, by their paths from it.
// Returns whether it is such a model.
absl::StatusOr<bool> CheckModelIsReplaced(const FileSystem& system, const std::string& folder,
                                          const std::string& config_name,
                                          const std::set<std::string>& written);

// For a whole model whose quantization changes. Fails if one of the folder's files that are `kept`
// as they are would then disagree with the config.
absl::Status CheckNothingIsOutdated(const std::string& folder,
                                    const std::vector<std::string>& kept);

// Whether a file of that name is another tool's account of a quantization.
bool DescribesQuantization(const std::string& name);

// For weights whose quantization is undone. Fails if a file beside them, other than config.json,
// would still tell their loader of it.
absl::Status CheckNoDeclarationStays(const FileSystem& system, const std::string& weights);

// What a conversion does to safetensors weights that it writes without a config.
struct BareWeights {
  const std::optional<Config>& input_config;
  bool has_numcast_layout;
  bool was_quantized, undoes_quantization;  // By another tool.
};

// For such weights. Fails if the loader of a config beside them would
// misread them.
absl::Status CheckConfigBeside(const FileSystem& system, const Checkpoint& input,
                               const Destination& destination, const BareWeights& weights);

// Fails for a link that leaves the model, unless its file has a member that only a model's config
// has.
absl::Status CheckConfigIsOwn(const OwnFiles& own, const Config& config);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_MODEL_OUTPUT_H_
