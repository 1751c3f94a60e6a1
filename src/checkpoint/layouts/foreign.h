// Reads the quantized tensors of other tools. A weight's scales may lie in any shard, so all
// headers are looked at first.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_FOREIGN_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_FOREIGN_H_

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>

#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {

class ForeignTensors {
 public:
  // Of the tensors that `others` claims, finds those of a layout that we know. Fails if one of them
  // disagrees with its scales or with the declaration, or if its tile is open and not stated.
  static absl::StatusOr<ForeignTensors> Find(const Shards& shards, const OtherQuantization& others,
                                             const std::optional<Declaration>& declaration,
                                             const std::optional<Tile>& stated_tile);

  // By the name of their elements.
  const std::unordered_map<std::string, Tensor>& tensors() const { return found_.tensors; }
  bool fit_stated_tile() const { return found_.fit_stated_tile; }
  // Whether only the cache is quantized, so that there are no tensors but there are scales to drop.
  bool is_only_cache() const { return is_only_cache_; }

  // Puts each in the place of its elements, and removes what only its quantization needed.
  void Join(std::deque<Tensor>& tensors, Metadata& metadata) const;

 private:
  FoundWeights found_;
  bool is_only_cache_ = false;
};

// Whether a tensor came from ForeignTensors. No output has its layout, so it cannot be copied.
bool IsForeign(const Tensor& tensor);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_FOREIGN_H_
