// Which tensors of a model its loaders take quantized. A loader makes up the weights of any other
// layer, so patterns cannot override these rules.
#ifndef NUMCAST_CHECKPOINT_CONVERT_LOADER_RULES_H_
#define NUMCAST_CHECKPOINT_CONVERT_LOADER_RULES_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "checkpoint/convert/targets.h"

namespace numcast::checkpoint {

class LoaderRules {
 public:
  // The targets have a loader's layout. `dense` is the model's type.
  LoaderRules(const Targets& targets, PrimitiveType dense)
      : targets_(targets), family_(*targets.family), layout_(*targets.loader), dense_(dense) {}

  // A layer's fate depends on others, so first show it each tensor that is to get a scheme, with
  // the reason that was found against that. `tensor_scale` has the bits of the stored one, if
  // HasCoding. Then call Settle.
  void See(const Tensor& tensor, const Format& to, bool stays_dense,
           std::optional<std::uint32_t> tensor_scale);
  void Settle();

  // `is_vouched_for` if a pattern spells out the layer's name.
  std::optional<Reason> FindReason(const Tensor& tensor, const Format& to,
                                   bool is_vouched_for) const;

  // Whether the tensor's numbers are stored as the layout stores that scheme.
  bool HasCoding(const Tensor& tensor, const Scheme& scheme) const;
  // Whether they can be copied, too.
  bool CanKeep(const Tensor& tensor, const Scheme& scheme) const;

  // Nothing unless the loaders take this stack of experts as the weights of their layers.
  std::optional<Unstacking> UnstackingOf(const Tensor& tensor) const;

 private:
  std::optional<Reason> FindReasonForStack(const Tensor& tensor, const Scheme& scheme) const;
  bool IsPackedAndTouched(const std::string& layer, const Scheme& scheme) const;

  const Targets& targets_;
  const Family& family_;
  const LoaderLayout& layout_;
  PrimitiveType dense_;
  bool is_settled_ = false;
  // transformers loads several schemes, and some families, only lazily. A packed layer then has no
  // `weight` to touch.
  bool loads_lazily_ = false;
  std::set<std::string> schemes_;  // Without those of experts that transformers joins.
  // Of fused layers: with a part that stays dense, and with one that is packed and touched.
  std::unordered_set<std::uint64_t> dense_groups_, touched_groups_;
  // For each group that shares a tensor scale: the one that all its members have already.
  std::unordered_map<std::uint64_t, std::optional<std::uint32_t>> tensor_scales_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_LOADER_RULES_H_
