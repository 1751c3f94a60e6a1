#include "numcast/shape.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "engine/checks.h"
#include "engine/errors.h"

namespace numcast {

absl::StatusOr<std::size_t> ElementCount(Encoding encoding, absl::Span<const std::int64_t> shape) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckEncoding("", encoding));
  if (shape.size() > kMaxRank) {
    return internal::InvalidArgument("the shape has ", shape.size(),
                                     " dimensions, over the limit of ", kMaxRank);
  }
  const auto refuse = [shape](const auto&... why) {
    return internal::InvalidArgument("shape [", absl::StrJoin(shape, ", "), "] ", why...);
  };
  const std::int64_t smallest = shape.empty() ? 1 : *std::min_element(shape.begin(), shape.end());
  if (smallest < 0) return refuse("has a negative size");
  if (smallest == 0) return 0;

  const std::int64_t most = PTRDIFF_MAX / std::max(StorageBits(encoding) / 8, 1);
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size > most / count) return refuse("of ", encoding.type, " has a size that overflows");
    count *= size;
  }
  return static_cast<std::size_t>(count);
}

}  // namespace numcast
