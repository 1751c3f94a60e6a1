// Recognizes the quantized tensors of other tools, whose numbers mean nothing without their scales.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_OTHER_TOOLS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_OTHER_TOOLS_H_

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// Show it every plain tensor of every shard, then ask.
class OtherQuantization {
 public:
  void See(const Tensor& tensor);
  // For a tensor of which only an index tells.
  void SeeName(std::string_view name);

  bool ClaimsAny() const;
  // Whether this is a quantized weight, or one of its scales or other companions.
  bool Claims(std::string_view name) const;

 private:
  struct Evidence {
    bool suffices() const { return is_certain || (has_codes && has_companion); }

    bool has_codes = false, has_companion = false, is_certain = false;
  };

  // By the hash of the name that a weight and its companions share.
  std::unordered_map<std::uint64_t, Evidence> layers_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_OTHER_TOOLS_H_
