// Recognizes the quantized tensors of other tools, whose numbers mean nothing without their scales.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_CLAIMS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_CLAIMS_H_

#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "checkpoint/layouts/comfy.h"
#include "checkpoint/layouts/stray_tensors.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// Show it every plain tensor of every shard. If it then has_codes, show it each header and each
// tensor again. Then ask.
class OtherQuantization {
 public:
  // The user vouches that the tensors which match these patterns are plain.
  explicit OtherQuantization(std::vector<std::string> unscaled = {})
      : unscaled_(std::move(unscaled)) {}

  void See(const Tensor& tensor);
  bool has_codes() const { return strays_.has_weights() || ClaimsAny(); }
  absl::Status SeeHeader(const Metadata& metadata, const std::string& path);
  void SeeAgain(const Tensor& tensor);
  // For a tensor of which only an index tells, in place of SeeAgain.
  void SeeName(const std::string& name);

  bool ClaimsAny() const;
  // Whether this is a quantized weight, or one of its scales or other companions.
  bool Claims(const std::string& name) const;
  // Whether it is a matrix of fp8, which in a model that declares a quantization has a scale.
  bool NeedsScale(const Tensor& tensor) const;
  const ComfyLayers& comfy() const { return comfy_; }

 private:
  struct Evidence {
    bool suffices() const { return is_certain || (has_codes && has_companion); }

    bool has_codes = false, has_companion = false, is_certain = false;
  };

  void SeeEnding(const std::string& name);

  std::vector<std::string> unscaled_;
  // By the hash of the name that a weight and its companions share.
  std::unordered_map<std::uint64_t, Evidence> layers_;
  StrayTensors strays_;
  ComfyLayers comfy_;
};

inline bool IsFp8(PrimitiveType type) {
  return IsFloat(type) && BitWidth(type) == 8 && HasSign(type);
}

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_CLAIMS_H_
