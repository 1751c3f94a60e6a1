#include "ops/tensor/layout.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_join.h"
#include "engine/checks.h"
#include "engine/errors.h"

namespace numcast {
namespace internal {
namespace {

// Positions are at most this, so that sums and differences of a few of them cannot overflow, and
// each fits a ptrdiff_t.
constexpr std::int64_t kFarthest = std::min<std::int64_t>(INT64_MAX / 256, PTRDIFF_MAX);

std::string Describe(Sizes shape, Sizes strides) {
  return Concat(
      "shape [", absl::StrJoin(shape, ", "), "]",
      strides.empty() ? "" : Concat(" with strides [", absl::StrJoin(strides, ", "), "]"));
}

// Below this, a product of two numbers needs no check. That spares short casts the divisions.
constexpr std::int64_t kSmall = std::int64_t{1} << (sizeof(std::ptrdiff_t) == 8 ? 24 : 13);

// Sets the count and the bits.
absl::Status Count(Layout& layout) {
  const Encoding& encoding = layout.encoding;
  const int width = BitWidth(encoding.type);
  layout.bits = width < 8 ? StorageBits(encoding) : width;
  bool plainly_fine = width != 0 && IsValid(encoding.order) && IsValid(encoding.packing) &&
                      layout.shape.size() <= kMaxRank;
  std::uint64_t product = 1, largest = 0;
  for (const std::int64_t size : layout.shape) {
    largest |= product | static_cast<std::uint64_t>(size);
    product *= static_cast<std::uint64_t>(size);
  }
  plainly_fine = plainly_fine && largest < kSmall;
  layout.count = static_cast<std::int64_t>(product);
  if (plainly_fine) return absl::OkStatus();
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t count, ElementCount(layout.encoding, layout.shape));
  layout.count = static_cast<std::int64_t>(count);
  return absl::OkStatus();
}

// Measures from element (0, 0, ...).
absl::Status MeasureFromFirst(Layout& layout) {
  NUMCAST_RETURN_IF_ERROR(Count(layout));
  const Sizes shape = layout.shape;
  const Sizes strides = layout.given_strides;
  if (!strides.empty() && strides.size() != shape.size()) {
    return InvalidArgument("there are ", strides.size(), " strides for ", shape.size(),
                           " dimensions");
  }
  if (layout.count == 0) return absl::OkStatus();
  std::int64_t dense_stride = 1;
  std::int64_t lowest = 0, highest = 0;
  for (std::size_t i = shape.size(); i-- > 0; dense_stride *= shape[i]) {
    layout.stride_of[i] = 0;
    if (shape[i] == 1) continue;
    const std::int64_t stride = strides.empty() ? dense_stride : strides[i];
    const std::int64_t room = kFarthest - (highest - lowest);
    const std::int64_t most =
        shape[i] <= kSmall && stride <= kSmall && stride >= -kSmall && room >= kSmall * kSmall
            ? kSmall
            : room / (shape[i] - 1);
    if (stride > most || stride < -most) {
      return InvalidArgument(Describe(shape, strides), " spans a size that overflows");
    }
    layout.stride_of[i] = stride;
    layout.is_dense = layout.is_dense && stride == dense_stride;
    (stride < 0 ? lowest : highest) += stride * (shape[i] - 1);
  }
  layout.lowest = lowest;
  layout.highest = highest;
  return absl::OkStatus();
}

// The bytes that hold the first `elements`, rounded down or up.
std::int64_t BytesBelow(const Layout& layout, std::int64_t elements) {
  return elements * layout.bits / 8;
}
std::int64_t BytesAbove(const Layout& layout, std::int64_t elements) {
  return (elements * layout.bits + 7) / 8;
}

template <typename... Where>
ABSL_ATTRIBUTE_COLD absl::Status LeavesBuffer(std::string_view role, const Layout& layout,
                                              const Where&... where) {
  return InvalidArgument(role, ": ", Describe(layout.shape, layout.given_strides), " at offset ",
                         layout.given_offset, " leaves the buffer: ", where...);
}

// The bytes from a layout's lowest element to its highest.
absl::Span<const std::byte> Extent(const Layout& layout, const std::byte* array) {
  const std::int64_t start = BytesBelow(layout, layout.lowest);
  return {array + start, static_cast<std::size_t>(BytesAbove(layout, layout.highest + 1) - start)};
}

// Modulo `period` bytes, the layout lies within this many bytes from the start of its extent.
std::int64_t WidthModulo(const Layout& layout, std::int64_t period) {
  std::int64_t width = BytesBelow(layout, 1);
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    const std::int64_t step = BytesBelow(layout, std::abs(layout.stride_of[i]));
    if (step % period != 0) width += step * (layout.shape[i] - 1);
  }
  return width;
}

// Whether the two take turns in memory, as the left and right halves of a matrix do.
// `distance` leads from the extent of a to that of b.
bool AreInterleaved(const Layout& a, const Layout& b, std::int64_t distance) {
  if (a.bits < 8 || b.bits < 8) return false;
  return std::any_of(b.strides().begin(), b.strides().end(), [&](std::int64_t stride) {
    const std::int64_t period = BytesBelow(b, std::abs(stride));
    if (period == 0) return false;
    const std::int64_t phase = (distance % period + period) % period;
    return WidthModulo(a, period) <= phase && phase + WidthModulo(b, period) <= period;
  });
}

// For a dense layout, and a shape of its count.
void Reshape(Layout& layout, Sizes shape) {
  layout.shape = shape;
  layout.given_strides = {};
  if (layout.count == 0) return;
  std::int64_t stride = 1;
  for (std::size_t i = shape.size(); i-- > 0; stride *= shape[i]) {
    layout.stride_of[i] = shape[i] == 1 ? 0 : stride;
  }
}

// Cuts the dimensions of each layout where the other has a border. False if those do not nest.
bool Refine(Layout& a, Layout& b) {
  Dimensions first = MergedDimensions(a), second = MergedDimensions(b);
  absl::InlinedVector<std::array<std::int64_t, 3>, kInlineRank> cuts;
  for (std::size_t i = 0, j = 0; i < first.size();) {
    const std::int64_t size = std::min(first[i].size, second[j].size);
    if (std::max(first[i].size, second[j].size) % size != 0) return false;
    cuts.push_back({size, first[i].stride, second[j].stride});
    const auto is_used_up = [size](Dimension& dimension) {
      dimension = {dimension.size / size, dimension.stride * size};
      return dimension.size == 1;
    };
    if (is_used_up(first[i])) ++i;
    if (is_used_up(second[j])) ++j;
  }
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const auto [size, a_stride, b_stride] = cuts[cuts.size() - 1 - i];
    a.own_shape[i] = size;
    a.stride_of[i] = a_stride;
    b.stride_of[i] = b_stride;
  }
  a.shape = b.shape = {a.own_shape, cuts.size()};
  a.given_strides = a.strides();
  b.given_strides = b.strides();
  return true;
}

template <typename View, typename Byte>
absl::StatusOr<View> ViewAround(Encoding encoding, Byte* first, Sizes shape, Sizes strides) {
  Layout layout(encoding, shape, strides, 0);
  NUMCAST_RETURN_IF_ERROR(MeasureFromFirst(layout));
  if (layout.count == 0) return View(encoding, {}, shape, strides);
  if (first == nullptr) return InvalidArgument("the data of ", layout.count, " elements is null");
  std::int64_t offset = -layout.lowest;
  while (!layout.IsWholeBytes(offset)) ++offset;
  const auto before = static_cast<std::uint64_t>(BytesBelow(layout, offset));
  const auto after = static_cast<std::uint64_t>(BytesAbove(layout, layout.highest + 1));
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  if (before >= address || after > UINTPTR_MAX - address) {
    return InvalidArgument(Describe(shape, strides), " leaves the address space");
  }
  return View(encoding, {first - before, static_cast<std::size_t>(before + after)}, shape, strides,
              static_cast<std::size_t>(offset));
}

}  // namespace

Dimensions MergedDimensions(const Layout& layout) {
  Dimensions merged;
  for (std::size_t i = layout.shape.size(); i-- > 0;) {
    if (layout.shape[i] == 1) continue;
    if (!merged.empty() && layout.stride_of[i] == merged.back().size * merged.back().stride) {
      merged.back().size *= layout.shape[i];
    } else {
      merged.push_back({layout.shape[i], layout.stride_of[i]});
    }
  }
  return merged;
}

absl::Status Measure(std::string_view role, Layout& layout) {
  if (const absl::Status status = MeasureFromFirst(layout); !status.ok()) {
    return InvalidArgument(role, ": ", std::string(status.message()));
  }
  if (layout.count == 0) return absl::OkStatus();
  if (layout.given_offset > static_cast<std::uint64_t>(kFarthest - layout.highest)) {
    return LeavesBuffer(role, layout, "the offset overflows");
  }
  layout.offset = static_cast<std::int64_t>(layout.given_offset);
  layout.lowest += layout.offset;
  layout.highest += layout.offset;
  if (layout.lowest < 0) return LeavesBuffer(role, layout, "it reaches element ", layout.lowest);
  return absl::OkStatus();
}

absl::Status CheckBuffer(std::string_view role, const Layout& layout,
                         absl::Span<const std::byte> buffer) {
  if (layout.count == 0) return absl::OkStatus();
  if (buffer.data() == nullptr) return InvalidArgument(role, ": the buffer is null");
  const auto needed = static_cast<std::uint64_t>(BytesAbove(layout, layout.highest + 1));
  if (needed <= buffer.size()) return absl::OkStatus();
  return LeavesBuffer(role, layout, "it needs ", needed, " bytes of ", layout.encoding,
                      ", and there are ", buffer.size());
}

absl::Status MatchShapes(Layout& from, Layout& to) {
  if (from.count == to.count && to.is_dense) {
    Reshape(to, from.shape);
  } else if (from.count == to.count && from.is_dense) {
    Reshape(from, to.shape);
  } else if (from.count != to.count) {
    return InvalidArgument("the source has shape [", absl::StrJoin(from.shape, ", "),
                           "], but the target has [", absl::StrJoin(to.shape, ", "), "]");
  } else if (from.shape != to.shape && !Refine(from, to) && (from.bits < 8 || to.bits < 8)) {
    return InvalidArgument("packed values cannot go from ", Describe(from.shape, from.strides()),
                           " to ", Describe(to.shape, to.strides()),
                           ", since the rows of one cut those of the other");
  }
  return absl::OkStatus();
}

absl::Status CheckWritable(const Layout& to) {
  if (to.is_dense && to.bits >= 8) return absl::OkStatus();
  absl::InlinedVector<std::pair<std::int64_t, std::int64_t>, kInlineRank> steps;
  for (std::size_t i = to.shape.size(); i-- > 0;) {
    if (to.shape[i] != 1) steps.emplace_back(std::abs(to.stride_of[i]), to.shape[i]);
  }
  std::sort(steps.begin(), steps.end());

  std::int64_t span = 1;  // Of the dimensions so far.
  std::int64_t run = 1;   // Of those that leave no gap.
  bool whole_bytes = to.IsWholeBytes(to.lowest);
  for (const auto& [stride, size] : steps) {
    if (stride < span) {
      return InvalidArgument("target: ", Describe(to.shape, to.strides()),
                             " overlaps itself: stride ", stride, " steps into a span of ", span,
                             " elements");
    }
    if (stride == run) {
      run *= size;
    } else {
      whole_bytes = whole_bytes && to.IsWholeBytes(run) && to.IsWholeBytes(stride);
    }
    span += stride * (size - 1);
  }
  if (!whole_bytes) {
    return InvalidArgument("target: ", Describe(to.shape, to.strides()), " at offset ", to.offset,
                           " shares bytes of packed ", to.encoding.type,
                           " with elements outside it; use whole bytes, or one value per byte");
  }
  return absl::OkStatus();
}

absl::Status CheckApart(const Layout& from, const std::byte* source, const Layout& to,
                        const std::byte* target) {
  const absl::Span<const std::byte> in = Extent(from, source);
  const absl::Span<const std::byte> out = Extent(to, target);
  if (!Overlap(in.data(), in.size(), out.data(), out.size()) ||
      AreInterleaved(from, to, out.data() - in.data())) {
    return absl::OkStatus();
  }
  if (in.data() != out.data() || from.shape != to.shape || from.strides() != to.strides() ||
      from.bits != to.bits || !from.IsWholeBytes(from.lowest)) {
    return InvalidArgument("the target (", to.encoding, ") overlaps the source (", from.encoding,
                           ") at byte offset ", out.data() - in.data(),
                           "; working in place needs the same start and strides, and equally wide "
                           "elements");
  }
  // A change of packing moves values within their byte, onto ones that a patch has not read yet.
  if (to.bits < 8 && Canonical(from.encoding).packing != Canonical(to.encoding).packing &&
      !to.is_dense) {
    return InvalidArgument(
        "the target overlaps the source; changing the packing in place needs "
        "dense, row-major views");
  }
  return absl::OkStatus();
}

}  // namespace internal

absl::StatusOr<TensorView> TensorView::FromPointer(Encoding encoding, const void* first,
                                                   absl::Span<const std::int64_t> shape,
                                                   absl::Span<const std::int64_t> strides) {
  return internal::ViewAround<TensorView>(encoding, static_cast<const std::byte*>(first), shape,
                                          strides);
}

absl::StatusOr<MutableTensorView> MutableTensorView::FromPointer(
    Encoding encoding, void* first, absl::Span<const std::int64_t> shape,
    absl::Span<const std::int64_t> strides) {
  return internal::ViewAround<MutableTensorView>(encoding, static_cast<std::byte*>(first), shape,
                                                 strides);
}

}  // namespace numcast
