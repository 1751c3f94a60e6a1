#include "checkpoint/layouts/foreign.h"

#include <algorithm>
#include <utility>

#include "checkpoint/io/glob.h"
#include "checkpoint/layouts/tools.h"

namespace numcast::checkpoint {
namespace {

bool MatchesAnyOf(std::vector<const char*> Tool::*patterns, std::string_view name) {
  return AnyOfTools(patterns, [&](const char* pattern) { return Matches(pattern, name); });
}

}  // namespace

absl::StatusOr<ForeignTensors> ForeignTensors::Find(const Shards& shards,
                                                    const OtherQuantization& others,
                                                    const std::optional<Declaration>& declaration,
                                                    const std::optional<Tile>& stated_tile) {
  ForeignTensors result;
  if (declaration && !declaration->is_readable) return result;
  const Declaration declared = declaration.value_or(Declaration());
  result.is_only_cache_ = declared.quantizes_only_cache;
  std::vector<std::string> owned;
  WeightFinder finder(shards, others.comfy(), declared, stated_tile, result.found_);
  for (std::size_t i = 0; i < shards.paths.size(); ++i) {
    NUMCAST_ASSIGN_OR_RETURN(std::deque<Tensor> tensors, shards.read_tensors(i));
    for (Tensor& tensor : tensors) {
      const Storage& storage = tensor.storage;
      if (storage.coding) continue;
      // Some plain models have vectors of these names.
      if ((tensor.count == 1 || declared.quantizes_cache) &&
          MatchesAnyOf(&Tool::run_scales, tensor.name)) {
        result.found_.companions.insert(tensor.name);
      }
      if (!declared.own_ending.empty() && Without(tensor.name, declared.own_ending))
        owned.push_back(tensor.name);
      if (others.Claims(tensor.name)) {
        finder.Keep({std::move(tensor.name), storage.encoding.type, std::move(tensor.shape),
                     tensor.count, storage.At(kElements).offset, i});
      } else if (declaration && others.NeedsScale(tensor)) {
        return BadInput(shards.paths[i], ": tensor ", Quote(tensor.name), " has no scale, though ",
                        declared.path, " says that the model is quantized");
      }
    }
  }
  NUMCAST_RETURN_IF_ERROR(finder.ReadAll());
  for (const std::string& name : owned) {
    if (result.found_.companions.count(name) != 0) continue;
    return Refusal(declared.path, " has a quantization of ", Quote(declared.method), " in which ",
                   Quote(name), " scales no weight, and a plain model has no place for it");
  }
  return result;
}

void ForeignTensors::Join(std::deque<Tensor>& tensors, Metadata& metadata) const {
  if (found_.tensors.empty() && !is_only_cache_) return;
  const auto is_companion = [this](const Tensor& tensor) {
    return found_.companions.count(tensor.name) != 0 || MatchesAnyOf(&Tool::marks, tensor.name);
  };
  tensors.erase(std::remove_if(tensors.begin(), tensors.end(), is_companion), tensors.end());
  const auto is_mark = [](const auto& pair) {
    return IsDeclarationKey(pair.first) || MatchesAnyOf(&Tool::header_keys, pair.first);
  };
  metadata.erase(std::remove_if(metadata.begin(), metadata.end(), is_mark), metadata.end());
  for (Tensor& tensor : tensors) {
    if (const auto found = found_.tensors.find(tensor.name); found != found_.tensors.end())
      tensor = found->second;
  }
}

bool IsForeign(const Tensor& tensor) { return tensor.layout == &ForeignLayout(); }

}  // namespace numcast::checkpoint
