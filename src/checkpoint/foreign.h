// Reads the quantized tensors of other tools. A weight's scales may lie in any shard, so all
// headers are looked at first.
#ifndef NUMCAST_CHECKPOINT_FOREIGN_H_
#define NUMCAST_CHECKPOINT_FOREIGN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "checkpoint/checkpoint.h"
#include "checkpoint/layouts/declaration.h"
#include "checkpoint/layouts/other_tools.h"

namespace numcast::checkpoint {

class ForeignTensors {
 public:
  // Of the tensors that `others` claims, finds those of a layout that we know. Fails if one of them
  // disagrees with its scales or with the declaration, or if its tile is open and not stated.
  static absl::StatusOr<ForeignTensors> Find(const Checkpoint& checkpoint,
                                             const OtherQuantization& others,
                                             const std::optional<Declaration>& declaration,
                                             const std::optional<Tile>& stated_tile);

  // By the name of their elements.
  const std::unordered_map<std::string, Tensor>& tensors() const { return tensors_; }
  bool fit_stated_tile() const { return fit_stated_tile_; }

  // Puts each in the place of its elements, and removes what only its quantization needed.
  void Join(Contents& contents) const;

 private:
  friend class ForeignFinder;

  std::unordered_map<std::string, Tensor> tensors_;
  std::unordered_set<std::string> companions_;
  bool fit_stated_tile_ = false;
};

// Whether a tensor came from ForeignTensors. No output has its layout, so it cannot be copied.
bool IsForeign(const Tensor& tensor);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_FOREIGN_H_
