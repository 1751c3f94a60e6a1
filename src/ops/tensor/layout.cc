#include "ops/tensor/layout.h"

#include <algorithm>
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

using Sizes = absl::Span<const std::int64_t>;

// Positions are at most this, so that sums and differences of a few of them cannot overflow, and
// each fits a ptrdiff_t.
constexpr std::int64_t kFarthest = std::min<std::int64_t>(INT64_MAX / 256, PTRDIFF_MAX);

std::string Describe(Sizes shape, Sizes strides) {
  return Concat(
      "shape [", absl::StrJoin(shape, ", "), "]",
      strides.empty() ? "" : Concat(" with strides [", absl::StrJoin(strides, ", "), "]"));
}

// The layout relative to element (0, 0, ...), with no buffer.
absl::StatusOr<Layout> Measure(Encoding encoding, Sizes shape, Sizes strides) {
  NUMCAST_ASSIGN_OR_RETURN(const std::size_t count, ElementCount(encoding, shape));
  if (!strides.empty() && strides.size() != shape.size()) {
    return InvalidArgument("there are ", strides.size(), " strides for ", shape.size(),
                           " dimensions");
  }
  Layout layout{encoding, nullptr, shape, static_cast<std::int64_t>(count)};
  if (count == 0) return layout;
  std::int64_t dense_stride = 1;
  for (std::size_t i = shape.size(); i-- > 0; dense_stride *= shape[i]) {
    if (shape[i] == 1) continue;
    const std::int64_t stride = strides.empty() ? dense_stride : strides[i];
    const std::int64_t most = (kFarthest - (layout.highest - layout.lowest)) / (shape[i] - 1);
    if (stride > most || stride < -most) {
      return InvalidArgument(Describe(shape, strides), " spans a size that overflows");
    }
    layout.strides[i] = stride;
    (stride < 0 ? layout.lowest : layout.highest) += stride * (shape[i] - 1);
  }
  return layout;
}

// The bytes that hold the first `elements`, rounded down or up.
std::int64_t BytesBelow(const Layout& layout, std::int64_t elements) {
  return elements * StorageBits(layout.encoding) / 8;
}
std::int64_t BytesAbove(const Layout& layout, std::int64_t elements) {
  return (elements * StorageBits(layout.encoding) + 7) / 8;
}

template <typename View>
absl::StatusOr<Layout> CheckBounds(std::string_view role, const View& view) {
  absl::StatusOr<Layout> layout = Measure(view.encoding, view.shape, view.strides);
  if (!layout.ok()) return InvalidArgument(role, ": ", std::string(layout.status().message()));
  if (layout->count == 0) return layout;
  if (view.bytes.data() == nullptr) return InvalidArgument(role, ": the buffer is null");
  const auto leaves = [&](const auto&... where) {
    return InvalidArgument(role, ": ", Describe(view.shape, view.strides), " at offset ",
                           view.offset, " leaves the buffer: ", where...);
  };
  if (view.offset > static_cast<std::uint64_t>(kFarthest - layout->highest)) {
    return leaves("the offset overflows");
  }
  layout->data = view.bytes.data();
  layout->offset = static_cast<std::int64_t>(view.offset);
  layout->lowest += layout->offset;
  layout->highest += layout->offset;
  if (layout->lowest < 0) return leaves("it reaches element ", layout->lowest);
  const auto needed = static_cast<std::uint64_t>(BytesAbove(*layout, layout->highest + 1));
  if (needed > view.bytes.size()) {
    return leaves("it needs ", needed, " bytes of ", view.encoding, ", and there are ",
                  view.bytes.size());
  }
  return layout;
}

// The bytes from a layout's lowest element to its highest.
absl::Span<const std::byte> Extent(const Layout& layout) {
  const std::int64_t start = BytesBelow(layout, layout.lowest);
  return {layout.data + start,
          static_cast<std::size_t>(BytesAbove(layout, layout.highest + 1) - start)};
}

// Modulo `period` bytes, the layout lies within this many bytes from the start of its extent.
std::int64_t WidthModulo(const Layout& layout, std::int64_t period) {
  std::int64_t width = BytesBelow(layout, 1);
  for (std::size_t i = 0; i < layout.shape.size(); ++i) {
    const std::int64_t step = BytesBelow(layout, std::abs(layout.strides[i]));
    if (step % period != 0) width += step * (layout.shape[i] - 1);
  }
  return width;
}

// Whether the two take turns in memory, as the left and right halves of a matrix do.
bool AreInterleaved(const Layout& a, const Layout& b) {
  if (IsPacked(a.encoding) || IsPacked(b.encoding)) return false;
  const std::int64_t distance = Extent(b).data() - Extent(a).data();
  return std::any_of(b.strides.begin(), b.strides.end(), [&](std::int64_t stride) {
    const std::int64_t period = BytesBelow(b, std::abs(stride));
    if (period == 0) return false;
    const std::int64_t phase = (distance % period + period) % period;
    return WidthModulo(a, period) <= phase && phase + WidthModulo(b, period) <= period;
  });
}

absl::Status CheckApart(const Layout& from, const Layout& to, bool dense) {
  const absl::Span<const std::byte> in = Extent(from);
  const absl::Span<const std::byte> out = Extent(to);
  if (!Overlap(in.data(), in.size(), out.data(), out.size()) || AreInterleaved(from, to)) {
    return absl::OkStatus();
  }
  if (in.data() != out.data() || from.strides != to.strides ||
      StorageBits(from.encoding) != StorageBits(to.encoding) || !from.IsWholeBytes(from.lowest)) {
    return InvalidArgument("the target (", to.encoding, ") overlaps the source (", from.encoding,
                           ") at byte offset ", out.data() - in.data(),
                           "; working in place needs the same start and strides, and equally wide "
                           "elements");
  }
  // A change of packing moves values within their byte, onto ones that a patch has not read yet.
  if (IsPacked(to.encoding) && Canonical(from.encoding).packing != Canonical(to.encoding).packing &&
      !dense) {
    return InvalidArgument(
        "the target overlaps the source; changing the packing in place needs "
        "dense, row-major views");
  }
  return absl::OkStatus();
}

template <typename View, typename Byte>
absl::StatusOr<View> ViewAround(Encoding encoding, Byte* first, Sizes shape, Sizes strides) {
  NUMCAST_ASSIGN_OR_RETURN(const Layout layout, Measure(encoding, shape, strides));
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

absl::StatusOr<Layout> CheckLayout(std::string_view role, const TensorView& view) {
  return CheckBounds(role, view);
}

absl::StatusOr<Layout> CheckLayout(std::string_view role, const MutableTensorView& view) {
  return CheckBounds(role, view);
}

absl::Status CheckTarget(const Layout& from, const Layout& to) {
  absl::InlinedVector<std::pair<std::int64_t, std::int64_t>, 6> steps;
  bool row_major = true;
  for (std::size_t i = to.shape.size(); i-- > 0;) {
    if (to.shape[i] == 1) continue;
    row_major = row_major && to.strides[i] > (steps.empty() ? 0 : steps.back().first);
    steps.emplace_back(std::abs(to.strides[i]), to.shape[i]);
  }
  std::sort(steps.begin(), steps.end());

  std::int64_t span = 1;  // Of the dimensions so far.
  std::int64_t run = 1;   // Of those that leave no gap.
  bool whole_bytes = to.IsWholeBytes(to.lowest);
  for (const auto& [stride, size] : steps) {
    if (stride < span) {
      return InvalidArgument("target: ", Describe(to.shape, {to.strides.data(), to.shape.size()}),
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
    return InvalidArgument("target: ", Describe(to.shape, {to.strides.data(), to.shape.size()}),
                           " at offset ", to.offset, " shares bytes of packed ", to.encoding.type,
                           " with elements outside it; use whole bytes, or one value per byte");
  }
  return CheckApart(from, to, row_major && run == to.count);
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
