#include "engine/errors.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/escaping.h"
#include "absl/strings/string_view.h"

namespace numcast::internal {

std::string Quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  const absl::string_view head(text.data(), std::min(text.size(), kLongest));
  return Concat('\'', absl::CHexEscape(head), text.size() > kLongest ? "...'" : "'");
}

}  // namespace numcast::internal
