// Gives each tensor that gets a scheme its importance, and keeps count of those that go without.
#ifndef NUMCAST_CHECKPOINT_CONVERT_WEIGHTING_H_
#define NUMCAST_CHECKPOINT_CONVERT_WEIGHTING_H_

#include <string>
#include <vector>

#include "checkpoint/convert/gguf_recipe.h"
#include "checkpoint/convert/targets.h"
#include "checkpoint/io/name_list.h"
#include "checkpoint/models/importance.h"

namespace numcast::checkpoint {

class Weighting {
 public:
  // `recipe` is null unless the output is GGUF.
  Weighting(const ImportanceTable& table, const Targets& targets, const GgufRecipe* recipe)
      : table_(table), targets_(targets), recipe_(recipe) {}

  // Call it for every tensor, with the shape in which it is written. `to` is null for one that is
  // copied. The result may be empty, but it fails if the type needs more.
  absl::StatusOr<Importance> For(const Tensor& tensor, const Format* to);

  // Call it when For has seen every tensor once. Fails if the importance was for none of them.
  absl::Status Conclude(std::vector<std::string>& notes) const;

 private:
  bool HasInputsAlongRows(const Tensor& tensor) const;

  const ImportanceTable& table_;
  const Targets& targets_;
  const GgufRecipe* recipe_;
  bool matches_any_ = false, weights_any_ = false;
  NameList unmatched_, transposed_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_WEIGHTING_H_
