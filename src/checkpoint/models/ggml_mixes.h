// llama-quantize's mixes: the type that each gives to each tensor of a GGUF model.
#ifndef NUMCAST_CHECKPOINT_MODELS_GGML_MIXES_H_
#define NUMCAST_CHECKPOINT_MODELS_GGML_MIXES_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "checkpoint/models/gguf_model.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

struct Mix {
  const char* name;
  std::uint32_t file_type;  // Its general.file_type.
  const char* base;         // The type of the tensors that no rule is for.
};

// Null if there is none. Case and separators do not count.
const Mix* FindMix(std::string_view name);

// llama-quantize's name for a conversion that changes no tensor.
inline constexpr const char* kCopyMix = "copy";

// Some rules count tensors, so it must get a model's in llama-quantize's order.
class MixChooser {
 public:
  MixChooser(const Mix& mix, const GgufModel& model, bool has_importance)
      : mix_(mix), model_(model), has_importance_(has_importance) {}

  // The name of a type, which need not divide the tensor's rows.
  const char* Next(const Tensor& tensor);

 private:
  unsigned FactsOf(const Tensor& tensor, Duty duty);

  const Mix& mix_;
  const GgufModel& model_;
  bool has_importance_;
  std::map<Duty, std::uint64_t> seen_;
};

// That order: by layer, and then by name.
bool ComesBefore(const Tensor& a, const Tensor& b);

// What llama-quantize gives rows of that length in place of one of ggml's types.
Format FallBack(const Format& format, std::uint64_t row_length);

// Whether the type's encoder cannot work without importance.
bool NeedsImportance(const std::string& type);
// Whether llama-quantize also refuses this weight without it. `mix` may be null.
bool NeedsImportance(const std::string& type, Duty duty, const Mix* mix);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_GGML_MIXES_H_
