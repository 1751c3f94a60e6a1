// What a tensor's name tells about its layer.
#ifndef NUMCAST_CHECKPOINT_LAYER_NAMES_H_
#define NUMCAST_CHECKPOINT_LAYER_NAMES_H_

#include <string>

namespace numcast::checkpoint {

// Models lose the most, for the bytes saved, when these are quantized.
bool IsEmbeddingHeadOrRouter(const std::string& name);

// Whether the tensor belongs to a mixture's experts. It only chooses among ways to leave it dense.
bool IsOfExperts(const std::string& name);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYER_NAMES_H_
