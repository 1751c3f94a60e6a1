// The tensors that --include and --exclude choose.
#ifndef NUMCAST_CLI_CHECKPOINT_SELECTION_H_
#define NUMCAST_CLI_CHECKPOINT_SELECTION_H_

#include <fnmatch.h>

#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/error.h"

namespace numcast::cli {

class Selection {
 public:
  explicit Selection(const ConvertOptions& options) : includes_all_(options.include.empty()) {
    for (const std::string& text : options.include) patterns_.push_back({text, true});
    for (const std::string& text : options.exclude) patterns_.push_back({text, false});
  }

  bool Has(const std::string& name) {
    if (patterns_.empty()) return true;
    const std::string shown = Printable(name);
    bool included = includes_all_, excluded = false;
    for (Pattern& pattern : patterns_) {
      const bool is_exact = pattern.text == name || pattern.text == shown;
      if (!is_exact && fnmatch(pattern.text.c_str(), shown.c_str(), 0) != 0) continue;
      pattern.matched = true;
      (pattern.includes ? included : excluded) = true;
    }
    included_any_ |= included;
    return included && !excluded;
  }

  // Call it when Has has seen every name. A pattern that matched none may be a slip, which is an
  // error if nothing is left to convert or if the original is about to be lost.
  void CheckPatterns(bool replaces_input) const {
    for (const Pattern& pattern : patterns_) {
      if (pattern.matched) continue;
      const std::string message =
          Cat(pattern.includes ? "--include " : "--exclude ", Quoted(pattern.text),
              " matches no tensor; a pattern must match a whole name, as in '*.bias'");
      if (replaces_input || (pattern.includes && !included_any_)) FailUsage(message);
      Warn(message);
    }
  }

 private:
  struct Pattern {
    std::string text;
    bool includes;
    bool matched = false;
  };

  std::vector<Pattern> patterns_;
  bool includes_all_;
  bool included_any_ = false;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_SELECTION_H_
