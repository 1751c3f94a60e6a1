#include "checkpoint/layouts/layer_patterns.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "checkpoint/io/errors.h"

namespace numcast::checkpoint {
namespace {

constexpr const char* kAnyPath = R"(re:(.*\.)?)";

std::string Reversed(const std::string& name) { return {name.rbegin(), name.rend()}; }

std::string Escaped(const std::string& text) {
  std::string pattern;
  for (const char c : text) {
    if (absl::ascii_ispunct(static_cast<unsigned char>(c)) && c != '_') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

// Keeps the order of first appearance.
class UniqueList {
 public:
  void Add(const std::string& text) {
    if (seen_.insert(text).second) list_.push_back(text);
  }
  std::vector<std::string> Take() { return std::move(list_); }

 private:
  std::set<std::string> seen_;
  std::vector<std::string> list_;
};

}  // namespace

std::string WithoutWrappers(std::string_view layer, const std::vector<std::string>& wrappers) {
  for (std::size_t dot = layer.find('.'); dot != std::string::npos; dot = layer.find('.')) {
    if (!absl::c_linear_search(wrappers, layer.substr(0, dot))) break;
    layer.remove_prefix(dot + 1);
  }
  return std::string(layer);
}

bool IsIndex(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
}

std::string GeneralName(const std::string& layer, const std::vector<std::string>& wrappers) {
  std::vector<std::string> words = absl::StrSplit(WithoutWrappers(layer, wrappers), '.');
  absl::c_replace_if(words, IsIndex, "#");
  return absl::StrJoin(words, ".");
}

bool Fits(const std::string& pattern, const std::string& general_name) {
  if (pattern.front() == '^') return pattern.compare(1, std::string::npos, general_name) == 0;
  const std::string name = '.' + general_name, words = '.' + pattern;
  return pattern.back() == '.' ? absl::StrContains(name, words) : absl::EndsWith(name, words);
}

LayerPatterns::LayerPatterns(const Layers& layers, const std::string& except) : layers_(layers) {
  for (const auto& [scheme, members] : layers.quantized) {
    if (scheme == except) continue;
    for (const std::string& layer : members) {
      // There may be 100,000 experts, and the names of the others differ only in their number.
      if (IsExpert(layer) && !absl::StrContains(layer, ".experts.0.")) continue;
      std::vector<std::string> names = layers.names_of(layer);
      // Servers ask about experts under these names, whatever a file calls them.
      for (const char* usual : {"gate_proj", "up_proj", "down_proj"}) {
        if (IsExpert(layer)) names.push_back(layer.substr(0, layer.rfind('.') + 1) + usual);
      }
      for (const std::string& name : names) {
        avoided_.insert(Reversed(WithoutWrappers(name, layers.wrappers)));
        general_.insert(GeneralName(name, layers.wrappers));
        // SGLang also tries each part of a fused layer under this name.
        general_.insert(GeneralName(name, layers.wrappers) + ".linear");
      }
    }
  }
}

bool LayerPatterns::EndsAName(const std::string& ending) const {
  const std::string start = Reversed(ending);
  const auto next = avoided_.lower_bound(start);
  return next != avoided_.end() && absl::StartsWith(*next, start);
}

std::string LayerPatterns::AnyWrappers() const {
  return Concat("re:((", absl::StrJoin(layers_.wrappers, "|"), R"()\.)*)");
}

std::vector<std::string> LayerPatterns::Find(const std::vector<std::string>& layers) const {
  UniqueList list;
  for (const std::string& layer : layers) {
    // SGLang also takes a name for the end of others.
    if (!absl::StartsWith(layer, "re:") && !EndsAName('.' + layer)) list.Add(layer);
  }
  for (const std::string& layer : layers) {
    for (const std::string& name : layers_.names_of(layer)) {
      const std::string ending = WithoutWrappers(name, layers_.wrappers);
      if (avoided_.count(Reversed(ending)) != 0) continue;
      list.Add(Concat(EndsAName('.' + ending) ? AnyWrappers() : kAnyPath, Escaped(ending), '$'));
    }
  }
  return list.Take();
}

std::vector<std::string> LayerPatterns::FindDense() const {
  std::vector<std::string> dense;
  absl::c_remove_copy_if(layers_.dense, std::back_inserter(dense), IsExpert);
  const bool has_dense_experts = dense.size() != layers_.dense.size() || layers_.has_dense_stacks;
  if (!absl::c_linear_search(dense, "lm_head")) dense.insert(dense.begin(), "lm_head");
  std::vector<std::string> list = Find(dense);
  if (has_dense_experts && ExpertSchemes(layers_).size() < 2)
    list.push_back(Concat(kAnyPath, R"(experts(\..*)?$)"));
  for (const std::string& pattern : layers_.kept) {
    if (absl::c_any_of(general_, [&](const std::string& name) { return Fits(pattern, name); }))
      continue;
    const bool is_whole = pattern.front() == '^';
    const std::string words =
        absl::StrReplaceAll(Escaped(pattern.substr(is_whole ? 1 : 0)), {{R"(\#)", R"(\d+)"}});
    std::string text =
        Concat(is_whole ? AnyWrappers() : kAnyPath, words, pattern.back() == '.' ? ".*" : "$");
    if (!absl::c_linear_search(list, text)) list.push_back(std::move(text));
  }
  return list;
}

std::vector<std::string> LayerPatterns::ListDense() const {
  UniqueList list;
  for (const std::string& layer : layers_.dense) list.Add(layer);
  list.Add("lm_head");
  const auto add_names = [&](const std::string& layer) {
    for (const std::string& name : layers_.names_of(layer)) {
      const std::string ending = WithoutWrappers(name, layers_.wrappers);
      if (avoided_.count(Reversed(ending)) != 0) continue;
      if (ending != name || !EndsAName(ending)) list.Add(name);
      if (!EndsAName(ending)) list.Add(ending);
    }
  };
  for (const std::string& layer : layers_.dense) {
    if (!IsExpert(layer)) add_names(layer);
  }
  for (const std::string& module : layers_.dense_experts) add_names(module);
  // A word also finds the names that start with it.
  for (const std::string& pattern : layers_.kept) {
    const auto has_it = [&](const std::string& name) { return absl::StrContains(name, pattern); };
    if (pattern.find_first_of("^#") == std::string::npos && pattern.back() != '.' &&
        absl::c_none_of(general_, has_it) && !absl::c_any_of(layers_.wrappers, has_it)) {
      list.Add(pattern);
    }
  }
  return list.Take();
}

}  // namespace numcast::checkpoint
