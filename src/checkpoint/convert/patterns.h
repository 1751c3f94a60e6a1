// The patterns by which the options choose tensors, and whether each took effect.
#ifndef NUMCAST_CHECKPOINT_PATTERNS_H_
#define NUMCAST_CHECKPOINT_PATTERNS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

class NamePatterns {
 public:
  explicit NamePatterns(const ConvertOptions& options);

  bool has_includes() const { return has_includes_; }

  // The number of the tensor's override, or their count if it has none. Nothing if it is left out.
  std::optional<std::size_t> TargetOf(const std::string& name) const;
  // Whether an include or an override ends in the own name of this weight's layer, as
  // '*.table.weight' does.
  bool SpellOut(const std::string& name) const;

  // Tells the patterns that match a tensor what became of it.
  void Record(const std::string& name, std::optional<Reason> left_alone);
  // Fails, with the reason, for a pattern that took effect on no tensor. An include that matched
  // passes unless `converts_any`, since the error for an empty conversion says more.
  absl::Status Check(bool converts_any) const;

 private:
  enum Use : std::uint8_t { kInclude, kExclude, kOverride, kUnscaled };
  struct Pattern {
    std::string text;
    Use use;
    bool took_effect = false;
    std::string obstacle = {};    // What kept it from a tensor.
    bool is_of_low_rank = false;  // Such an obstacle tells least, so a later one replaces it.
  };

  std::vector<Pattern> patterns_;  // The overrides come first.
  std::size_t overrides_;
  bool has_includes_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_PATTERNS_H_
