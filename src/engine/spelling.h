// Brings the spellings of a name to one form.
#ifndef NUMCAST_ENGINE_SPELLING_H_
#define NUMCAST_ENGINE_SPELLING_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace numcast::internal {

inline constexpr std::size_t kMaxNameBytes = 256;

// A longer text becomes empty, and so names nothing.
inline std::string Lower(std::string_view text) {
  if (text.size() > kMaxNameBytes) return "";
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

inline std::string Squeezed(std::string_view text) {
  return absl::StrReplaceAll(Lower(text), {{"-", ""}, {"_", ""}, {" ", ""}});
}

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_SPELLING_H_
