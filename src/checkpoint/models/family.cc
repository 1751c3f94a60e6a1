#include "checkpoint/models/family.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/paths.h"
#include "checkpoint/layouts/layer_patterns.h"
#include "engine/spelling.h"

namespace numcast::checkpoint {
namespace {

using Words = std::vector<std::string>;

// Renamings of one name multiply, and a real one has two or three.
constexpr std::size_t kMostNames = 16;

// Servers that lack a family may run it by transformers' class, and then fuse these.
constexpr std::pair<const char*, const char*> kUsualFusions[] = {
    {"q_proj", "qkv"}, {"k_proj", "qkv"}, {"v_proj", "qkv"},        {"query", "qkv"},
    {"key", "qkv"},    {"value", "qkv"},  {"gate_proj", "gate_up"}, {"up_proj", "gate_up"}};

Words Split(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

std::vector<std::pair<Words, Words>> RulesIn(const char* column, char sign, char separator) {
  std::vector<std::pair<Words, Words>> rules;
  for (const std::string& rule : Split(column, ' ')) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(rule, sign);
    rules.emplace_back(Split(sides.first, separator), Split(sides.second, separator));
  }
  return rules;
}

const FamilyRow* RowOf(const Json& model_type) {
  if (!model_type.is_string()) return nullptr;
  for (const FamilyRow& row : FamilyRows()) {
    if (model_type.get_ref<const std::string&>() == row.model_type) return &row;
  }
  return nullptr;
}

std::string ParentOf(const std::string& layer) { return layer.substr(0, layer.rfind('.') + 1); }
std::string LastWord(const std::string& layer) { return layer.substr(layer.rfind('.') + 1); }

// Of a name as the table has it.
std::string OwnName(const std::string& name) {
  const std::size_t end = name.find_last_not_of(".#");
  return end == std::string::npos ? name : name.substr(name.rfind('.', end) + 1);
}

bool FitsAny(const Words& patterns, const std::string& name) {
  return absl::c_any_of(patterns, [&](const std::string& pattern) { return Fits(pattern, name); });
}

// Where `run` makes up all the words between two indices, or after the last. Before the first index
// it needs only to be their end.
Words::const_iterator FindRun(const Words& words, const Words& run) {
  const auto first_index = absl::c_find_if(words, IsIndex);
  for (auto start = words.begin(); words.end() - start >= static_cast<std::ptrdiff_t>(run.size());
       ++start) {
    const auto end = start + static_cast<std::ptrdiff_t>(run.size());
    if ((start <= first_index || IsIndex(start[-1])) && (end == words.end() || IsIndex(*end)) &&
        std::equal(start, end, run.begin())) {
      return start;
    }
  }
  return words.end();
}

}  // namespace

absl::StatusOr<const FamilyRow*> FindFamily(std::string_view name) {
  if (const FamilyRow* row = RowOf(name)) return row;
  const std::string squeezed = internal::Squeezed(name);
  for (const FamilyRow& row : FamilyRows()) {
    if (internal::Squeezed(row.model_type) == squeezed) return &row;
  }
  return BadRequest("unknown family ", Quote(name), "; ", Spell(option::kLike),
                    " takes a model_type of transformers, such as llama, qwen3_moe or bert");
}

Family::Row::Row(const FamilyRow& row)
    : model_type(row.model_type),
      traits(Split(row.traits, ' ')),
      linear(Split(row.linear, ' ')),
      conv1d(Split(row.conv1d, ' ')),
      kept(Split(row.kept, ' ')),
      touched(Split(row.touched, ' ')),
      fails(Split(row.fails, ' ')),
      fused(RulesIn(row.fused, '=', ',')),
      renamed(RulesIn(row.renamed, '>', '.')),
      stacked(RulesIn(row.stacked, '=', ',')) {}

void Family::Add(const FamilyRow& row) {
  if (absl::c_any_of(rows_, [&](const Row& old) { return old.model_type == row.model_type; }))
    return;
  if (rows_.empty() && *row.wrapper != '\0') wrappers_.emplace_back(row.wrapper);
  rows_.emplace_back(row);
}

absl::StatusOr<Family> Family::Of(const Config& config, const std::string& like) {
  const Json type = config.json().value("model_type", Json());
  Family family;
  const FamilyRow* own = RowOf(type);
  if (own == nullptr && like.empty()) {
    return Refusal(config.path(), " has ",
                   type.is_string() ? "the model_type " + Quote(type.get<std::string>()) : "",
                   type.is_string() ? ", a family that numcast does not know" : "no model_type",
                   ", so it is open which layers a loader takes quantized; if they are those of a "
                   "known family, name it, as in ",
                   Spell(option::kLike, "llama"), ". Else use a float type, or ",
                   Spell(option::kLayout, "numcast"));
  }
  family.is_assumed_ = own == nullptr;
  if (own != nullptr) family.Add(*own);
  if (!like.empty()) {
    NUMCAST_ASSIGN_OR_RETURN(const FamilyRow* const other, FindFamily(like));
    family.Add(*other);
  }
  ForEachMember(config.json(), [&](std::string_view key, const Json& value) {
    if (const FamilyRow* inner = key == "model_type" ? RowOf(value) : nullptr) family.Add(*inner);
  });
  const Json& whole = config.json();
  const Json& text = whole.contains("text_config") ? whole["text_config"] : whole;
  if (const auto size = text.find("hidden_size"); size != text.end() && size->is_number_integer())
    family.hidden_size_ = size->get<std::int64_t>();
  return family;
}

bool Family::IsIn(Loader loader) const {
  return loader == Loader::kTransformers ||
         absl::c_linear_search(rows_.front().traits, internal::Squeezed(Name(loader)));
}

bool Family::Has(std::string_view trait) const {
  return absl::c_any_of(rows_,
                        [&](const Row& row) { return absl::c_linear_search(row.traits, trait); });
}

bool Family::Fails(std::string_view way) const {
  return absl::c_any_of(rows_,
                        [&](const Row& row) { return absl::c_linear_search(row.fails, way); });
}

Family::Kind Family::KindOf(const std::string& layer) const {
  const std::string name = GeneralName(layer, wrappers_), own = OwnName(name);
  for (const Row& row : rows_) {
    if (absl::c_linear_search(row.conv1d, own)) return kConv1D;
    if (FitsAny(row.kept, name)) return kKept;
    if (absl::c_linear_search(row.linear, own)) return kLinear;
  }
  return kUnknown;
}

bool Family::IsTouched(const std::string& layer) const {
  // The patterns of an inner model would also find the layers of the others.
  const auto row = absl::c_find_if(rows_, [](const Row& each) { return !each.touched.empty(); });
  return row != rows_.end() && FitsAny(row->touched, GeneralName(layer, wrappers_));
}

const Family::Rules::value_type* Family::FusionOf(const std::string& layer) const {
  const std::string own = LastWord(layer);
  for (const Row& row : rows_) {
    for (const auto& fusion : row.fused) {
      if (absl::c_linear_search(fusion.second, own)) return &fusion;
    }
  }
  return nullptr;
}

std::uint64_t Family::FusedGroupOf(const std::string& layer) const {
  const auto* fusion = FusionOf(layer);
  return fusion != nullptr ? HashOf(ParentOf(layer) + fusion->second.back()) : 0;
}

bool Family::IsLastOfFused(const std::string& layer) const {
  const auto* fusion = FusionOf(layer);
  return fusion != nullptr && fusion->second.back() == LastWord(layer);
}

std::uint64_t Family::ScaleGroupOf(const std::string& layer) const {
  // An unknown family may fuse any siblings, and so may any family those that it lacks.
  if (is_assumed_ || KindOf(layer) == kUnknown) return HashOf(ParentOf(layer));
  if (const std::uint64_t group = FusedGroupOf(layer)) return group;
  for (const auto& [part, whole] : kUsualFusions) {
    if (LastWord(layer) == part) return HashOf(ParentOf(layer) + whole);
  }
  return 0;
}

std::vector<std::string> Family::NamesOf(const std::string& layer) const {
  std::vector<Words> forms = {absl::StrSplit(layer, '.')};
  for (const Row& row : rows_) {
    for (const auto& [old, renamed] : row.renamed) {
      for (std::size_t i = 0, count = forms.size(); i < count && forms.size() < kMostNames; ++i) {
        const Words& form = forms[i];
        const auto start = FindRun(form, old);
        if (start == form.end()) continue;
        Words next(form.begin(), start);
        next.insert(next.end(), renamed.begin(), renamed.end());
        next.insert(next.end(), start + static_cast<std::ptrdiff_t>(old.size()), form.end());
        if (!absl::c_linear_search(forms, next)) forms.push_back(std::move(next));
      }
    }
  }
  Words names;
  for (const Words& form : forms) {
    const std::string name = absl::StrJoin(form, ".");
    names.push_back(name);
    const auto* fusion = FusionOf(name);
    if (fusion == nullptr) continue;
    for (const std::string& whole : fusion->first) names.push_back(ParentOf(name) + whole);
  }
  return names;
}

bool Family::AreRenamed(const std::vector<std::string>& layers) const {
  const auto is_in_a_block = [&](const Words& run) {
    const std::string ending = Concat("#.", absl::StrJoin(run, "."));
    return absl::c_any_of(layers, [&](const std::string& layer) {
      return Fits(ending, GeneralName(layer, wrappers_));
    });
  };
  // Several old names may become one, and a file has only one of them.
  const Rules& rules = rows_.front().renamed;
  return absl::c_any_of(rules, [&](const auto& rule) { return is_in_a_block(rule.second); }) &&
         absl::c_none_of(rules, [&](const auto& rule) { return is_in_a_block(rule.first); });
}

std::optional<Unstacking> Family::UnstackingOf(const Tensor& tensor) const {
  if (tensor.shape.size() != 3) return std::nullopt;
  for (const Row& row : rows_) {
    for (const auto& [ending, parts] : row.stacked) {
      if (!absl::EndsWith(tensor.name, '.' + ending[0])) continue;
      const std::int64_t height = tensor.shape[1], width = tensor.shape[2];
      bool is_transposed = Has("wants-unstacked");
      if (Has("transposes-experts")) {
        // The hidden state goes into the pair of layers, and comes out of the single one.
        if ((height == hidden_size_) == (width == hidden_size_)) return std::nullopt;
        is_transposed = (parts.size() == 1 ? width : height) == hidden_size_;
      }
      const auto rows = static_cast<std::uint64_t>(is_transposed ? width : height);
      if (rows % parts.size() != 0) return std::nullopt;
      return Unstacking{tensor.name.substr(0, tensor.name.size() - ending[0].size()) + "experts",
                        parts, is_transposed, rows / parts.size(),
                        static_cast<std::uint64_t>(is_transposed ? height : width)};
    }
  }
  return std::nullopt;
}

std::vector<std::pair<std::string, std::size_t>> Family::StacksOf(const std::string& layer) const {
  std::vector<std::pair<std::string, std::size_t>> stacks;
  const std::string expert = layer.substr(0, layer.rfind('.'));
  const std::string experts = expert.substr(0, expert.rfind('.'));
  std::size_t number = 0;
  if (LastWord(experts) != "experts" || !absl::SimpleAtoi(LastWord(expert), &number)) return stacks;
  for (const Row& row : rows_) {
    for (const auto& [ending, parts] : row.stacked) {
      if (absl::c_linear_search(parts, LastWord(layer)))
        stacks.emplace_back(ParentOf(experts) + ending[0], number);
    }
  }
  return stacks;
}

Layers Family::NewLayers() const {
  Layers layers;
  layers.model_type = name();
  layers.wrappers = wrappers_;
  layers.names_of = [this](const std::string& layer) { return NamesOf(layer); };
  layers.is_touched = [this](const std::string& layer) { return IsTouched(layer); };
  layers.joins_experts = Has("joins-experts");
  layers.reshapes_weights = Has("reshapes-weights");
  layers.wants_unstacked = Has("wants-unstacked");
  for (const Row& row : rows_) {
    layers.kept.insert(row.kept.begin(), row.kept.end());
    layers.fails.insert(row.fails.begin(), row.fails.end());
  }
  return layers;
}

}  // namespace numcast::checkpoint
