// Where a view's elements lie, and the checks on that.
#ifndef NUMCAST_OPS_TENSOR_LAYOUT_H_
#define NUMCAST_OPS_TENSOR_LAYOUT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/tensor.h"

namespace numcast::internal {

// A checked view. Positions count elements from `data`.
struct Layout {
  Encoding encoding;
  const std::byte* data;
  absl::Span<const std::int64_t> shape;
  std::int64_t count = 0;
  // The rest is set only if there are elements.
  std::array<std::int64_t, kMaxRank> strides = {};  // 0 where the size is 1.
  std::int64_t offset = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;

  // Whether a byte starts after this many elements.
  bool IsWholeBytes(std::int64_t elements) const {
    return elements % 8 * StorageBits(encoding) % 8 == 0;
  }
};

// Checks that the view's elements lie in its buffer. The result points into `view`.
absl::StatusOr<Layout> CheckLayout(std::string_view role, const TensorView& view);
absl::StatusOr<Layout> CheckLayout(std::string_view role, const MutableTensorView& view);

// For layouts of one shape that have elements: each element of `to` can be written without harm to
// another, to the source or to what lies between them.
absl::Status CheckTarget(const Layout& from, const Layout& to);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_LAYOUT_H_
