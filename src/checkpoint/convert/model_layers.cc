#include "checkpoint/convert/model_layers.h"

#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>

#include "absl/algorithm/container.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/models/layer_names.h"
#include "engine/spelling.h"

namespace numcast::checkpoint {

ModelLayers::ModelLayers(const Targets& targets, PrimitiveType dense)
    : targets_(targets), family_(*targets.family), layers_(family_.NewLayers()) {
  layers_.dtype = dense;
}

void ModelLayers::See(const Tensor& tensor) {
  const Storage& storage = tensor.storage;
  const std::optional<std::string> layer = LayerOf(tensor.name);
  const bool is_matrix = layer && tensor.shape.size() == 2;
  const bool is_stack = !is_matrix && tensor.shape.size() >= 2 && IsOfExperts(tensor.name) &&
                        tensor.name.find("bias") == std::string::npos;
  if (!is_matrix && !is_stack) return;
  const std::string& name = is_matrix ? *layer : tensor.name;
  if (is_matrix && !IsExpert(name)) outside_experts_.push_back(name);
  if (!storage.coding) {
    if (is_matrix) layers_.dense.push_back(name);
    layers_.has_dense_stacks |= is_stack;
    if (const std::optional<Unstacking> stack = family_.UnstackingOf(tensor)) {
      layers_.dense_experts.insert(stack->experts);
    } else if (const std::size_t end = name.find(".experts."); end != std::string::npos) {
      if (is_stack || IsExpert(name))
        layers_.dense_experts.insert(name.substr(0, end) + ".experts");
    }
    return;
  }
  layers_.quantized[storage.format().name()].push_back(name);
  // A server lays the parts of a fused layer, which a file may also have as one, end to end.
  const std::size_t height = storage.coding->scheme.tile.rows;
  if (height != Tile::kAll && static_cast<std::uint64_t>(tensor.shape[0]) % height != 0 &&
      (IsExpert(name) || !family_.IsLastOfFused(name)) && with_short_tile_.empty()) {
    with_short_tile_ = name;
  }
}

absl::Status ModelLayers::CheckFusedLayers() const {
  std::unordered_map<std::uint64_t, std::pair<const std::string*, std::string_view>> first_parts;
  const auto check = [&](const std::vector<std::string>& layers, std::string_view format) {
    for (const std::string& layer : layers) {
      const std::uint64_t group = family_.FusedGroupOf(layer);
      if (group == 0) continue;
      const auto& [other, its_format] =
          first_parts.try_emplace(group, &layer, format).first->second;
      if (its_format == format) continue;
      return Refusal(Quote(*other), " would be ", its_format, " and ", Quote(layer), " ", format,
                     ", but loaders run them as one fused layer, in one scheme; give the same "
                     "target to all of its parts");
    }
    return absl::OkStatus();
  };
  for (const auto& [scheme, layers] : layers_.quantized)
    NUMCAST_RETURN_IF_ERROR(check(layers, scheme));
  return check(layers_.dense, "dense");
}

absl::Status ModelLayers::Check(Loader loader) const {
  // Where the experts have a layout of their own, no Linear layer needs a scheme.
  if (!family_.IsIn(loader) && !targets_.loader->HoldsOnlyStacks())
    return Refusal(Name(loader), " does not run the family ", Quote(family_.name()), " quantized");
  const std::set<std::string> experts = ExpertSchemes(layers_);
  if (loader != Loader::kVllm && family_.Has("unstacks-for-vllm") &&
      experts.size() > experts.count("")) {
    return Refusal(Name(loader), " takes the experts of ", Quote(family_.name()),
                   " only stacked and dense");
  }
  NUMCAST_RETURN_IF_ERROR(targets_.loader->CheckLayers(layers_, loader));
  const bool is_server = loader != Loader::kTransformers;
  if (is_server && !with_short_tile_.empty()) {
    return Refusal(Name(loader), " needs whole tiles in layers that it fuses, and the rows of ",
                   Quote(with_short_tile_), " end inside one; use fp8-row");
  }
  if ((is_server || layers_.fails.count("new-names") != 0) &&
      family_.AreRenamed(outside_experts_)) {
    return Refusal(Name(loader), " reads this family quantized only under the names of ",
                   "transformers 4; save the model with save_original_format=True");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Loader>> ModelLayers::FindLoaders() const {
  if (ExpertSchemes(layers_).size() > 1) {
    return Refusal(
        "the experts of a mixture must all be dense or all get one scheme, in blocks that divide "
        "all of their rows");
  }
  NUMCAST_RETURN_IF_ERROR(CheckFusedLayers());
  std::vector<Loader> loaders;
  absl::Status unmet;
  for (const Loader loader : kLoaders) {
    const absl::Status status = Check(loader);
    if (status.ok()) loaders.push_back(loader);
    if (absl::c_linear_search(targets_.required, loader)) unmet.Update(status);
  }
  if (unmet.ok()) return loaders;
  if (loaders.empty() || loaders.front() == Loader::kTransformers) return unmet;
  return Refusal(unmet.message(), ". ", Name(loaders.front()), " would open it, and ",
                 Spell(option::kLoader, internal::Squeezed(Name(loaders.front()))),
                 " asks for no other loader");
}

Json ModelLayers::Config() const { return targets_.loader->ConfigOf(layers_); }

}  // namespace numcast::checkpoint
