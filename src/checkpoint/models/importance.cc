#include "checkpoint/models/importance.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/input_file.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/layer_patterns.h"
#include "checkpoint/models/pruning.h"

namespace numcast::checkpoint {
namespace {

bool ContainsAny(const std::string& name, const std::vector<std::string>& parts) {
  return absl::c_any_of(parts,
                        [&](const std::string& part) { return absl::StrContains(name, part); });
}

// llama-quantize records a path's last step, cut to 127 bytes. Readers expect UTF-8 there.
std::string Recorded(const std::string& path) {
  std::string name = NameOf(path).substr(0, 127);
  while (!IsUtf8(name)) name.pop_back();
  return name;
}

}  // namespace

bool HasImportance(const ConvertOptions& options) {
  return options.importance_file || !options.importance.empty();
}

absl::StatusOr<ImportanceTable> ImportanceTable::Open(const FileSystem& system,
                                                      const ConvertOptions& options,
                                                      std::optional<Family> family) {
  ImportanceTable table;
  table.family_ = std::move(family);
  table.source_ = options.importance_file.value_or(Spell(option::kImportance));
  if (options.importance_file) {
    NUMCAST_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(system, *options.importance_file));
    NUMCAST_ASSIGN_OR_RETURN(const Source source, SourceOf(input));
    NUMCAST_ASSIGN_OR_RETURN(table.file_, ReadImportance(source));
  }
  const GgufOptions& gguf = options.gguf;
  const Pruning pruning(gguf.prune_layers);
  for (const auto& [name, entry] :
       options.importance_file ? table.file_.entries : options.importance) {
    const bool is_included =
        gguf.include_weights.empty() || ContainsAny(name, gguf.include_weights);
    if (!is_included || ContainsAny(name, gguf.exclude_weights)) continue;
    const std::optional<std::string> new_name = pruning.NewName(name);
    if (!new_name) {
      ++table.pruned_;
      continue;
    }
    const absl::Status status = table.Add(*new_name, entry);
    if (status.ok()) continue;
    return options.importance_file ? BadInput(table.source_, ": ", status.message()) : status;
  }
  if (HasImportance(options) && table.empty())
    return BadRequest(table.source_, " matches no tensor, since it has no entry to use");
  return table;
}

absl::Status ImportanceTable::Add(const std::string& name, const TensorImportance& entry) {
  const std::vector<float>& weights = entry.weights;
  if (weights.empty() || entry.matrices == 0 || weights.size() % entry.matrices != 0) {
    return BadRequest("the importance of ", Quote(name), " has ", Counted(weights.size(), "weight"),
                      " for ", entry.matrices, " matrices");
  }
  for (const float weight : weights) {
    if (weight >= 0 && std::isfinite(weight)) continue;
    return BadRequest("the importance of ", Quote(name), " has the weight ", absl::StrCat(weight),
                      ", but weights are finite and not negative");
  }
  entries_.emplace(name, &entry);
  const auto [place, is_new] = by_essence_.emplace(EssenceOf(name), &entry);
  if (!is_new) place->second = nullptr;
  return absl::OkStatus();
}

// A name without what loaders change freely: the wrappers at its start, and the module that holds a
// layer's experts.
std::string ImportanceTable::EssenceOf(const std::string& name) const {
  std::vector<std::string> words =
      absl::StrSplit(WithoutWrappers(name, family_ ? family_->wrappers() : UsualWrappers()), '.');
  const auto experts = absl::c_find(words, "experts");
  const auto index = std::find_if(std::make_reverse_iterator(experts), words.rend(), IsIndex);
  if (experts != words.end() && index != words.rend()) words.erase(index.base(), experts);
  return absl::StrJoin(words, ".");
}

const TensorImportance* ImportanceTable::FindLoaded(const std::string& name) const {
  if (const auto exact = entries_.find(name); exact != entries_.end()) return exact->second;
  const auto found = by_essence_.find(EssenceOf(name));
  return found != by_essence_.end() ? found->second : nullptr;
}

ImportanceTable::Match ImportanceTable::Find(const std::string& name) const {
  if (empty() || name.size() > ImportanceLimits::kNameBytes) return {};
  if (const TensorImportance* entry = FindLoaded(name)) return {entry};
  const std::optional<std::string> layer = LayerOf(name);
  if (!family_ || !layer) return {};
  // The parts of a fused layer meet the same inputs.
  for (const std::string& loaded : family_->NamesOf(*layer)) {
    if (const TensorImportance* entry = FindLoaded(loaded + ".weight")) return {entry};
  }
  for (const auto& [stack, expert] : family_->StacksOf(*layer)) {
    if (const TensorImportance* entry = FindLoaded(stack)) return {entry, expert};
  }
  return {};
}

absl::StatusOr<Importance> ImportanceTable::Of(const Tensor& tensor) const {
  const auto [entry, expert] = Find(tensor.name);
  if (entry == nullptr || tensor.count == 0 || tensor.shape.empty()) return Importance();
  const std::vector<float>& weights = entry->weights;
  const auto columns = static_cast<std::size_t>(tensor.shape.back());
  std::size_t matrices = 1;
  for (std::size_t axis = 0; axis + 2 < tensor.shape.size(); ++axis)
    matrices *= static_cast<std::size_t>(tensor.shape[axis]);
  if (file_.is_imatrix) {
    if (weights.size() == matrices * columns) return Importance(weights);
    // Old matrices hold that of the output under this name, and llama-quantize goes without it.
    if (absl::EndsWith(tensor.name, "token_embd.weight")) return Importance();
  } else if (weights.size() / entry->matrices == columns) {
    if (entry->matrices == 1 || (!expert && entry->matrices == matrices))
      return Importance(weights);
    if (expert && *expert < entry->matrices)
      return Importance(&weights[*expert * columns], columns);
  }
  return Refusal(source_, " has ", entry->matrices == 1 ? "" : Concat(entry->matrices, " times "),
                 Counted(weights.size() / entry->matrices, "weight"), " for ", Quote(tensor.name),
                 ", which has ", matrices == 1 ? "" : Concat(matrices, " matrices of "),
                 Counted(columns, "column"), "; is it of another model?");
}

std::vector<GgufNewKey> ImportanceTable::Keys() const {
  std::vector<GgufNewKey> keys;
  if (empty()) return keys;
  if (!file_.entries.empty()) keys.push_back(TextKey("quantize.imatrix.file", Recorded(source_)));
  if (file_.dataset) keys.push_back(TextKey("quantize.imatrix.dataset", Recorded(*file_.dataset)));
  keys.push_back(
      NumberKey("quantize.imatrix.entries_count", PrimitiveType::kU32, entries_.size() + pruned_));
  if (file_.chunks != 0)
    keys.push_back(NumberKey("quantize.imatrix.chunks_count", PrimitiveType::kU32, file_.chunks));
  return keys;
}

}  // namespace numcast::checkpoint
