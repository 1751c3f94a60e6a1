#include "numcast/array_view.h"

#include "engine/checks.h"
#include "engine/errors.h"

namespace numcast {
namespace {

template <typename View>
absl::StatusOr<View> SliceOf(const View& view, std::size_t offset, std::size_t length) {
  NUMCAST_RETURN_IF_ERROR(internal::CheckView("view", view));
  if (offset > view.count || length > view.count - offset) {
    return internal::InvalidArgument("a slice of ", length, " elements at offset ", offset,
                                     " leaves a view of ", view.count);
  }
  const auto bits = static_cast<std::size_t>(StorageBits(view.encoding));
  const std::size_t end = offset + length;
  const bool bad_start = offset * bits % 8 != 0;
  if (bad_start || (end * bits % 8 != 0 && end != view.count)) {
    return internal::InvalidArgument(
        "a slice of packed ", view.encoding.type, " cannot ", bad_start ? "start" : "end",
        " at element ", bad_start ? offset : end, ", inside a byte; split at a multiple of 8");
  }
  return View(view.encoding,
              view.bytes.subspan(ByteSize(view.encoding, offset).value_or(0),
                                 ByteSize(view.encoding, length).value_or(0)),
              length);
}

}  // namespace

absl::StatusOr<ArrayView> ArrayView::Slice(std::size_t offset, std::size_t length) const {
  return SliceOf(*this, offset, length);
}

absl::StatusOr<MutableArrayView> MutableArrayView::Slice(std::size_t offset,
                                                         std::size_t length) const {
  return SliceOf(*this, offset, length);
}

}  // namespace numcast
