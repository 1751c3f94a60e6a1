// Views of strided tensors, and casts between them.
//
//   // A 2 x 3 matrix of floats, read as its transpose and written as bf16.
//   TensorView from(floats, {3, 2}, {1, 3});
//   MutableTensorView to(PrimitiveType::kBF16, half_bytes, {3, 2});
//   absl::Status status = Cast(from, to);
//
// Element (i, j, ...) of a view is element offset + i * strides[0] + j * strides[1] + ... of the
// array that `bytes` holds. Strides and the offset count elements, also in packed encodings. No
// strides means dense and row-major.
//
// A view borrows its bytes and owns its shape and strides. It is checked by the operation that
// takes it, not when it is made.
#ifndef NUMCAST_TENSOR_H_
#define NUMCAST_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "numcast/array_view.h"
#include "numcast/cast.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"
#include "numcast/shape.h"

namespace numcast {
namespace internal {

// An array's span may be longer than its elements.
template <typename View>
auto UsedBytes(const View& array) {
  return array.bytes.subspan(0, ByteSize(array.encoding, array.count).value_or(0));
}

}  // namespace internal

struct NUMCAST_API TensorView {
  TensorView(Encoding element_encoding, absl::Span<const std::byte> storage,
             absl::Span<const std::int64_t> sizes, absl::Span<const std::int64_t> steps = {},
             std::size_t first = 0)
      : encoding(element_encoding),
        bytes(storage),
        shape(sizes.begin(), sizes.end()),
        strides(steps.begin(), steps.end()),
        offset(first) {}

  // Over the elements of a flat array, such as a std::vector<float>.
  TensorView(ArrayView array, absl::Span<const std::int64_t> sizes,
             absl::Span<const std::int64_t> steps = {}, std::size_t first = 0)
      : TensorView(array.encoding, internal::UsedBytes(array), sizes, steps, first) {}

  // For a framework that gives the address of element (0, 0, ...) and no buffer size. The caller
  // vouches for the memory that the strides reach. Fails for a bad shape, a null address with
  // elements, or strides that leave the address space.
  static absl::StatusOr<TensorView> FromPointer(Encoding encoding, const void* first,
                                                absl::Span<const std::int64_t> shape,
                                                absl::Span<const std::int64_t> strides = {});

  Encoding encoding;
  absl::Span<const std::byte> bytes;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::size_t offset;
};

struct NUMCAST_API MutableTensorView {
  MutableTensorView(Encoding element_encoding, absl::Span<std::byte> storage,
                    absl::Span<const std::int64_t> sizes, absl::Span<const std::int64_t> steps = {},
                    std::size_t first = 0)
      : encoding(element_encoding),
        bytes(storage),
        shape(sizes.begin(), sizes.end()),
        strides(steps.begin(), steps.end()),
        offset(first) {}

  MutableTensorView(MutableArrayView array, absl::Span<const std::int64_t> sizes,
                    absl::Span<const std::int64_t> steps = {}, std::size_t first = 0)
      : MutableTensorView(array.encoding, internal::UsedBytes(array), sizes, steps, first) {}

  // As TensorView::FromPointer.
  static absl::StatusOr<MutableTensorView> FromPointer(Encoding encoding, void* first,
                                                       absl::Span<const std::int64_t> shape,
                                                       absl::Span<const std::int64_t> strides = {});

  operator TensorView() const { return {encoding, bytes, shape, strides, offset}; }

  Encoding encoding;
  absl::Span<std::byte> bytes;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::size_t offset;
};

// Gives each element the bits that the flat Cast would. For kStochastic, an element's index is its
// row-major position in the shape, whatever the strides. Strides may be negative, and in `from`
// zero. `to` may be the same elements as `from` if they take equally many bits.
//
// Returns InvalidArgument, with `to` untouched, for unequal shapes, a shape that ElementCount
// refuses, strides that leave a buffer, a target that overlaps itself or the source, a packed
// target that shares a byte with elements outside it, and options that the flat Cast refuses.
// docs/tensors.md has the exact rules.
NUMCAST_API absl::Status Cast(const TensorView& from, const MutableTensorView& to,
                              const CastOptions& options = {});

}  // namespace numcast

#endif  // NUMCAST_TENSOR_H_
