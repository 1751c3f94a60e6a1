// What a tensor's name tells about its layer.
#ifndef NUMCAST_CHECKPOINT_LAYER_NAMES_H_
#define NUMCAST_CHECKPOINT_LAYER_NAMES_H_

#include <cstdint>
#include <string>
#include "checkpoint/layouts/loader_layout.h"

namespace numcast::checkpoint {

// Models lose the most, for the bytes saved, when these are quantized.
bool IsEmbeddingHeadOrRouter(const std::string& name);

// Whether transformers' models give this name to a Linear layer, which is all that its loaders
// quantize. GPT-2 and its kin give some of these names to a Conv1D.
bool IsKnownLinear(const std::string& layer);
bool IsConv1D(const std::string& layer, const std::string& model_type);

// The same number for the layers that vLLM fuses into one matrix, and 0 for any other.
std::uint64_t FusedGroupOf(const std::string& layer);

// Those of a model of that type, with only what its family tells.
Layers LayersOf(const std::string& model_type);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYER_NAMES_H_
