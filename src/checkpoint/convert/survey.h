// What a choice for one tensor needs to know of all the others, and of the model's config.
#ifndef NUMCAST_CHECKPOINT_CONVERT_SURVEY_H_
#define NUMCAST_CHECKPOINT_CONVERT_SURVEY_H_

#include <optional>
#include <string>

#include "checkpoint/layouts/foreign.h"
#include "checkpoint/models/checkpoint.h"

namespace numcast::checkpoint {

struct Survey {
  // Reads every header.
  absl::Status Take(const FileSystem& system, const Checkpoint& checkpoint,
                    const ConvertOptions& options);

  // Set these two first.
  std::optional<Config> config;
  bool is_model = false;  // The output is to be a whole model.

  bool is_array = false;  // They are not weights, so names and ranks tell nothing.
  PrimitiveType dense = PrimitiveType::kBF16;  // Of the weights that are not quantized.
  bool is_mostly_narrow = false;
  std::optional<Declaration> declaration;
  bool has_unread_account = false;  // Of the quantization. `foreign` then has the error.
  OtherQuantization other_tools;
  absl::StatusOr<ForeignTensors> foreign = ForeignTensors();
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_SURVEY_H_
