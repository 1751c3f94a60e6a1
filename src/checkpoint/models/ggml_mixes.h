// What llama-quantize does with each tensor of a GGUF model.
#ifndef NUMCAST_CHECKPOINT_MODELS_GGML_MIXES_H_
#define NUMCAST_CHECKPOINT_MODELS_GGML_MIXES_H_

#include <cstdint>
#include <string>

#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

// Whether llama-quantize leaves this tensor of a GGUF file as it is, whatever its shape.
bool IsKeptByGgml(const std::string& name);

// What llama-quantize gives rows of that length in place of one of ggml's types.
Format FallBack(const Format& format, std::uint64_t row_length);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_MODELS_GGML_MIXES_H_
