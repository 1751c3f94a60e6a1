#include "checkpoint/convert/loader_rules.h"

#include "absl/algorithm/container.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/models/layer_names.h"

namespace numcast::checkpoint {

void LoaderRules::See(const Tensor& tensor, const Format& to, bool stays_dense,
                      std::optional<std::uint32_t> tensor_scale) {
  const std::optional<std::string> layer = LayerOf(tensor.name);
  const bool is_matrix = layer && tensor.shape.size() == 2;
  const bool is_expert = !is_matrix || IsExpert(*layer);
  if (!stays_dense && !(is_expert && family_.Has("joins-experts"))) schemes_.insert(to.name());
  if (!is_matrix) return;
  if (const std::uint64_t group = family_.FusedGroupOf(*layer)) {
    if (stays_dense) dense_groups_.insert(group);
    if (IsPackedAndTouched(*layer, *to.scheme)) touched_groups_.insert(group);
  }
  const std::uint64_t group = to.scheme->has_tensor_scale ? family_.ScaleGroupOf(*layer) : 0;
  if (group == 0 || stays_dense) return;
  std::optional<std::uint32_t>& shared = tensor_scales_.emplace(group, tensor_scale).first->second;
  if (shared != tensor_scale) shared.reset();
}

void LoaderRules::Settle() {
  const bool has_no_eager_way =
      family_.Fails("eager-packed") && !family_.Fails("lazy") && !family_.Fails("lazy-packed");
  is_settled_ = true;
  loads_lazily_ = (schemes_.size() > 1 || has_no_eager_way) &&
                  absl::c_linear_search(targets_.required, Loader::kTransformers);
}

bool LoaderRules::IsPackedAndTouched(const std::string& layer, const Scheme& scheme) const {
  return layout_.Packs(scheme) && family_.IsTouched(layer);
}

std::optional<Reason> LoaderRules::FindReason(const Tensor& tensor, const Format& to,
                                              bool is_vouched_for) const {
  const Scheme& scheme = *to.scheme;
  if (tensor.shape.size() < 2) return Reason::kLowRank;
  if (IsEmbeddingHeadOrRouter(tensor.name)) return Reason::kEmbeddingHeadOrRouter;
  if (tensor.shape.size() == 3 && IsOfExperts(tensor.name))
    return FindReasonForStack(tensor, scheme);
  const std::optional<std::string> layer = LayerOf(tensor.name);
  if (!layer || tensor.shape.size() != 2) return Reason::kNotLinear;
  const Family::Kind kind = family_.KindOf(*layer);
  if (kind == Family::kConv1D) return Reason::kConv1D;
  if (kind == Family::kKept || layout_.HoldsOnlyStacks()) return Reason::kKeptByLoader;
  if (kind == Family::kUnknown && !is_vouched_for) return Reason::kNotLinear;
  if (!layout_.Divides(scheme, static_cast<std::uint64_t>(tensor.shape[0]),
                       static_cast<std::uint64_t>(tensor.shape[1]))) {
    return Reason::kUndivided;
  }
  if (!is_settled_) return std::nullopt;
  if (loads_lazily_ && IsPackedAndTouched(*layer, scheme)) return Reason::kNeededUnpacked;
  const std::uint64_t group = family_.FusedGroupOf(*layer);
  if (dense_groups_.count(group) != 0 || (loads_lazily_ && touched_groups_.count(group) != 0))
    return Reason::kFusedWithDense;
  return std::nullopt;
}

std::optional<Reason> LoaderRules::FindReasonForStack(const Tensor& tensor,
                                                      const Scheme& scheme) const {
  // Such a layout holds each matrix transposed.
  std::uint64_t rows = static_cast<std::uint64_t>(tensor.shape[2]),
                columns = static_cast<std::uint64_t>(tensor.shape[1]);
  if (const std::optional<Unstacking> unstacking = UnstackingOf(tensor)) {
    rows = unstacking->rows;
    columns = unstacking->columns;
  } else if (!layout_.HoldsOnlyStacks() || !Matches("*.experts.*_proj", tensor.name)) {
    return Reason::kStacked;
  }
  if (!layout_.Divides(scheme, rows, columns)) return Reason::kUndivided;
  return std::nullopt;
}

std::optional<Unstacking> LoaderRules::UnstackingOf(const Tensor& tensor) const {
  const Storage& storage = tensor.storage;
  if (storage.coding || BitWidth(storage.encoding.type) < 8 || !targets_.unstacks_experts)
    return std::nullopt;
  return family_.UnstackingOf(tensor);
}

bool LoaderRules::HasCoding(const Tensor& tensor, const Scheme& scheme) const {
  const Storage& storage = tensor.storage;
  if (!storage.coding || storage.is_transposed != layout_.HoldsOnlyStacks() ||
      storage.factors != Storage::kNoFactor || storage.Has(kGroupIndices)) {
    return false;
  }
  const Scheme& stored = storage.coding->scheme;
  Coding wanted = layout_.CodingOf(scheme, dense_);
  wanted.scheme.scale_rule = stored.scale_rule;
  // Loaders take float scales in f32 as well as in the model's type.
  if (scheme.scale == PrimitiveType::kF32 &&
      (stored.scale == scheme.scale || stored.scale == dense_))
    wanted.scheme.scale = stored.scale;
  return wanted == *storage.coding;
}

bool LoaderRules::CanKeep(const Tensor& tensor, const Scheme& scheme) const {
  if (!HasCoding(tensor, scheme)) return false;
  const auto shared = tensor_scales_.find(family_.ScaleGroupOf(LayerOf(tensor.name).value_or("")));
  return !scheme.has_tensor_scale || shared == tensor_scales_.end() || shared->second.has_value();
}

}  // namespace numcast::checkpoint
