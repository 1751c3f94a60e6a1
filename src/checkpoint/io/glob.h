// Shell patterns. Windows has no fnmatch, and a pattern must mean the same on every system.
#ifndef NUMCAST_CHECKPOINT_IO_GLOB_H_
#define NUMCAST_CHECKPOINT_IO_GLOB_H_

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace numcast::checkpoint {

// Whether the whole text fits the pattern, byte by byte. Slashes and dots are not special.
bool Matches(std::string_view pattern, std::string_view text);

template <typename Patterns>
bool MatchesAny(const Patterns& patterns, std::string_view text) {
  return std::any_of(std::begin(patterns), std::end(patterns),
                     [&](const char* pattern) { return Matches(pattern, text); });
}

// Whether a user's pattern is a tensor's name, or matches it as `numcast info` shows it.
bool FitsName(const std::string& pattern, const std::string& name, const std::string& shown);
bool MatchesName(const std::vector<std::string>& patterns, const std::string& name);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_GLOB_H_
