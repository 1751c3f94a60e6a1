// What llama.cpp makes of a GGUF model's metadata, and of the names of its tensors.
#ifndef NUMCAST_CHECKPOINT_MODELS_GGUF_MODEL_H_
#define NUMCAST_CHECKPOINT_MODELS_GGUF_MODEL_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// What a weight does in its model. kValue takes in the tensors that fuse it with others, and
// kDelicate is for small ones that some architectures keep at 8 bits.
enum class Duty : std::uint8_t {
  kOutput,
  kEmbedding,
  kValue,
  kKey,
  kQuery,
  kAttentionOutput,
  kUp,
  kGate,
  kDown,
  kDelicate,
  kOther,
};

inline constexpr const char* kOutputNormName = "output_norm.weight";

// The N of a name that starts with "blk.N.".
std::optional<std::uint64_t> BlockOf(const std::string& name);

struct GgufModel {
  static GgufModel Of(const GgufHeader& header, const std::deque<Tensor>& tensors);

  Duty DutyOf(const std::string& name) const;
  bool GivesLogits(const std::string& name) const;
  // About how far the model's predictions diverge, in nats, for noise in the weight's outputs that
  // is as strong as they are.
  double SensitivityOf(const std::string& name) const;
  // Why llama-quantize leaves the tensor as it is, if it does.
  std::optional<Reason> WhyKept(const Tensor& tensor) const;
  // Whether llama.cpp multiplies this weight by a NAME.scale tensor. It loads one for most weights
  // of any model, but many architectures then leave it out of their computation.
  bool AppliesScaleOf(const std::string& name) const;

  // The key of that name which belongs to the architecture.
  std::string Key(const char* name) const { return architecture + '.' + name; }

  std::string architecture;
  bool follows_conventions = false;  // llama-quantize could open it.
  std::uint64_t layers = 0, experts = 0;
  std::uint64_t heads = 0, value_heads = 0;  // Of the first layer.
  std::uint64_t value_tensors = 0;
  bool has_output = false;  // Otherwise the embeddings are the output's weights too.
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_GGUF_MODEL_H_
