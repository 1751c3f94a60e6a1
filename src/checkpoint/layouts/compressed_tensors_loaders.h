// What each loader does with a model in compressed-tensors. The sweep of models confirms it.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_COMPRESSED_TENSORS_LOADERS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_COMPRESSED_TENSORS_LOADERS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "checkpoint/layouts/loader_layout.h"

namespace numcast::checkpoint {

// When transformers dequantizes the weights.
enum class Dequantizing : std::uint8_t {
  // While it loads, in any class and type. It then takes one scheme beside that of the experts
  // which it joins, and leaves activations as they are.
  kEagerly,
  // In the model's first call, in the layers that the config's patterns find.
  kLazily,
};

// Fails, with the ways out, if neither way would give the model as it is meant.
absl::StatusOr<Dequantizing> ChooseDequantizing(const Layers& layers, const LoaderLayout& layout,
                                                bool quantizes_activations);

// Fails, with the ways out, unless vLLM or SGLang has a scheme for each layer.
absl::Status CheckServer(Loader server, const Layers& layers, bool quantizes_activations);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_COMPRESSED_TENSORS_LOADERS_H_
