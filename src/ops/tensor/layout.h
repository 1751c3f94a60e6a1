// Where a tensor's elements lie, and the checks on that. `role` names the tensor in a message.
#ifndef NUMCAST_OPS_TENSOR_LAYOUT_H_
#define NUMCAST_OPS_TENSOR_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "engine/checks.h"
#include "numcast/tensor.h"

namespace numcast::internal {

using Sizes = absl::Span<const std::int64_t>;

// Positions count elements from the start of the array. It borrows the shape and the strides.
struct Layout {
  Layout(Encoding element_encoding, Sizes sizes, Sizes steps, std::size_t first)
      : encoding(element_encoding), shape(sizes), given_strides(steps), given_offset(first) {}
  template <typename View>
  explicit Layout(const View& view)
      : Layout(view.encoding, view.shape, view.strides, view.offset) {}

  // Whether a byte starts after this many elements.
  bool IsWholeBytes(std::int64_t elements) const { return elements % 8 * bits % 8 == 0; }
  Sizes strides() const { return {stride_of, shape.size()}; }

  Encoding encoding;
  Sizes shape;
  Sizes given_strides;
  std::size_t given_offset;

  // Measure fills in the rest, but only the first two if there are no elements.
  std::int64_t bits = 0;  // That an element takes.
  std::int64_t count = 0;
  std::int64_t offset = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  bool is_dense = true;              // Row-major, without gaps.
  std::int64_t own_shape[kMaxRank];  // Where MatchShapes keeps one that it has made.
  std::int64_t stride_of[kMaxRank];  // 0 where the size is 1. Zeroing it would slow a short cast.
};

struct Dimension {
  std::int64_t size, stride;
};
using Dimensions = absl::InlinedVector<Dimension, kInlineRank>;

// Of a measured layout, the fastest first. Those that continue each other in memory count as one.
Dimensions MergedDimensions(const Layout& layout);

// Checks all that needs no buffer.
absl::Status Measure(std::string_view role, Layout& layout);

// The rest is for measured layouts.
absl::Status CheckBuffer(std::string_view role, const Layout& layout,
                         absl::Span<const std::byte> buffer);

// Gives both sides one shape, in which their elements keep their row-major order. If the strides
// allow none, the shapes stay, and the cast is one for CastInRuns.
absl::Status MatchShapes(Layout& from, Layout& to);

// For a target that has elements, checks that writing each one changes no other element, and
// nothing that lies between them.
absl::Status CheckWritable(const Layout& to);

// For layouts of one shape, checks that no element would be overwritten before it is read.
absl::Status CheckApart(const Layout& from, const std::byte* source, const Layout& to,
                        const std::byte* target);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_LAYOUT_H_
