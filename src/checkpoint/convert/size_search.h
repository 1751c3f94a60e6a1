// Chooses the types of a GGUF model's tensors for a size, so that its predictions change least.
#ifndef NUMCAST_CHECKPOINT_CONVERT_SIZE_SEARCH_H_
#define NUMCAST_CHECKPOINT_CONVERT_SIZE_SEARCH_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "checkpoint/convert/run.h"
#include "checkpoint/models/gguf_model.h"
#include "checkpoint/models/importance.h"

namespace numcast::checkpoint {

struct SizeGoal {
  double bits;  // For each value of the whole model.
  std::uint64_t values = 0;
  std::uint64_t fixed_bytes = 0;         // Of the tensors that are not open.
  std::vector<const Tensor*> open = {};  // They have values, which numcast can read.
  const Tensor* output_norm = nullptr;
};

// The tensor's bytes in that type, or in its fallback.
std::uint64_t SizeAs(const Tensor& tensor, const Format& format);

struct SizeChoice {
  std::vector<Format> types;  // Of each open tensor.
  // llama.cpp seldom collects importance for the weight that gives the logits, and never if that is
  // the embeddings too. This estimate then stands in.
  std::map<std::string, std::vector<float>> estimates;
};

// It tries the types on a sample of each one's rows, and spends bytes
// where they remove the most error. Fails if no choice is small enough.
absl::StatusOr<SizeChoice> SearchForSize(const SizeGoal& goal, const GgufModel& model,
                                         const ImportanceTable& importance,
                                         const Checkpoint& checkpoint, Call& call);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_SIZE_SEARCH_H_
