// Finds fp8 and integer weights whose layer has a tensor that we cannot account for. Whatever it is
// called, that tensor may be their scale.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_STRAY_TENSORS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_STRAY_TENSORS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// Show every plain tensor to SeeWeight, then each to SeeNeighbour, and then ask. A layer is a name
// up to its last dot or slash.
class StrayTensors {
 public:
  void SeeWeight(const Tensor& tensor);
  bool has_weights() const { return !weights_.empty(); }
  // A tensor of which only an index tells has no type.
  void SeeNeighbour(std::string_view name, std::optional<PrimitiveType> type);

  bool ClaimsAny() const { return !strays_.empty(); }
  // Whether this is such a weight, or such a tensor beside one.
  bool Claims(std::string_view name) const;

  // The tensors of its layer that put a weight in doubt. Each includes the ones before it.
  enum Doubt : std::uint8_t {
    kOfScales,      // Those that are named like scales.
    kOfUnknowns,    // All but usual parameters, sublayers, and more weights of its type.
    kOfAllButBias,  // All but biases, buffers, and the weights of sublayers.
  };

 private:
  struct Suspect {
    Doubt doubt;
    PrimitiveType type;
    bool has_stray = false;
  };

  // All by the hashes of their names.
  std::unordered_map<std::uint64_t, Suspect> weights_, layers_;
  std::unordered_set<std::uint64_t> strays_;
  // Whether a scale outside the layer repeats the words of a weight's name.
  std::unordered_map<std::uint64_t, bool> stems_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_STRAY_TENSORS_H_
