#include "checkpoint/convert/patterns.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "checkpoint/io/errors.h"
#include "checkpoint/io/glob.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {
namespace {

constexpr Option kOptions[] = {option::kInclude, option::kExclude, option::kOverrides,
                               option::kUnscaled};

std::string WayOut(Reason reason) {
  switch (reason) {
    case Reason::kEmbeddingHeadOrRouter:
      return Concat("; no model loader quantizes those, and in numcast's layout ",
                    Spell(option::kInclude), " chooses them");
    case Reason::kNotLinear:
      return "; if it is one, spell out its layer's name, as in '*.my_layer.weight'";
    case Reason::kFusedWithDense:
    case Reason::kUndivided:
      return "; smaller blocks may fit";
    case Reason::kLowRank:
    case Reason::kShortRows:
    case Reason::kWouldGrow:
    case Reason::kKeptWide:
    case Reason::kKeptByGgml:
      return Concat("; ", Spell(option::kInclude),
                    " overrides the defaults, where the layout allows");
    default:
      return "";
  }
}

}  // namespace

NamePatterns::NamePatterns(const ConvertOptions& options)
    : overrides_(options.overrides.size()), has_includes_(!options.include.empty()) {
  for (const auto& [text, format] : options.overrides) patterns_.push_back({text, kOverride});
  for (const std::string& text : options.include) patterns_.push_back({text, kInclude});
  for (const std::string& text : options.exclude) patterns_.push_back({text, kExclude});
  for (const std::string& text : options.unscaled) patterns_.push_back({text, kUnscaled});
}

std::optional<std::size_t> NamePatterns::TargetOf(const std::string& name) const {
  std::size_t target = overrides_;
  if (patterns_.empty()) return target;
  const std::string shown = Printable(name);
  bool included = !has_includes_;
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    const Pattern& pattern = patterns_[i];
    if (!FitsName(pattern.text, name, shown)) continue;
    if (pattern.use == kExclude) return std::nullopt;
    target = std::min(target, i);
    included |= pattern.use == kInclude;
  }
  return included ? std::optional(target) : std::nullopt;
}

bool NamePatterns::SpellOut(const std::string& name) const {
  const std::optional<std::string> layer = LayerOf(name);
  if (!layer) return false;
  const std::string ending = name.substr(layer->rfind('.') + 1);
  return std::any_of(patterns_.begin(), patterns_.end(), [&](const Pattern& pattern) {
    return (pattern.use == kInclude || pattern.use == kOverride) &&
           absl::EndsWith(pattern.text, ending) && FitsName(pattern.text, name, Printable(name));
  });
}

void NamePatterns::Record(const std::string& name, std::optional<Reason> left_alone) {
  if (patterns_.empty()) return;
  const std::string shown = Printable(name);
  const Pattern* first_override = nullptr;
  // Another tool's quantization has an error of its own.
  const bool was_ignored = left_alone && left_alone != Reason::kAlreadyInFormat &&
                           left_alone != Reason::kOtherQuantization;
  for (Pattern& pattern : patterns_) {
    if (!FitsName(pattern.text, name, shown)) continue;
    const bool chooses = pattern.use == kInclude || pattern.use == kOverride;
    const bool is_shadowed = pattern.use == kOverride && first_override != nullptr;
    if (pattern.use == kOverride && !is_shadowed) first_override = &pattern;
    if (!chooses || (!was_ignored && !is_shadowed)) {
      pattern.took_effect = true;
    } else if (pattern.obstacle.empty() || pattern.is_of_low_rank) {
      pattern.is_of_low_rank = !is_shadowed && left_alone == Reason::kLowRank;
      pattern.obstacle =
          is_shadowed
              ? Concat(Quote(name), " goes to ", Quote(first_override->text), ", which comes first")
              : Concat(Quote(name), " is a tensor ", *left_alone, WayOut(*left_alone));
    }
  }
}

absl::Status NamePatterns::Check(bool converts_any) const {
  for (const Pattern& pattern : patterns_) {
    if (pattern.took_effect) continue;
    if (pattern.obstacle.empty()) {
      return BadRequest(Spell(kOptions[pattern.use]), " ", Quote(pattern.text),
                        " matches no tensor; a pattern must match a whole name, as in '*.bias'");
    }
    if (pattern.use == kInclude && !converts_any) continue;
    return BadRequest(Spell(kOptions[pattern.use]), " ", Quote(pattern.text),
                      " cannot take effect: ", pattern.obstacle);
  }
  return absl::OkStatus();
}

}  // namespace numcast::checkpoint
