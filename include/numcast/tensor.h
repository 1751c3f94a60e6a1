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
// A view borrows its bytes and owns its shape and strides, without allocating for up to 8
// dimensions. It is checked by the operation that takes it, not when it is made. The stride of a
// dimension of size 1 is ignored, and so are the bytes and strides of an empty view.
#ifndef NUMCAST_TENSOR_H_
#define NUMCAST_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/container/inlined_vector.h"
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

struct TensorRoute;

inline constexpr std::size_t kInlineRank = 8;

// Only the bytes that hold the array's elements, since its buffer may be longer.
template <typename View>
auto UsedBytes(const View& array) {
  return array.bytes.subspan(0, ByteSize(array.encoding, array.count).value_or(0));
}

}  // namespace internal

using TensorSizes = absl::InlinedVector<std::int64_t, internal::kInlineRank>;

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
  TensorSizes shape;
  TensorSizes strides;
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
  TensorSizes shape;
  TensorSizes strides;
  std::size_t offset;
};

// Gives each element the bits that the flat Cast would. For kStochastic, an element's index is its
// row-major position in the shape, whatever the strides. Strides may be negative, and in `from`
// zero. `to` may be the same elements as `from` if they take equally many bits. The shapes may
// differ if their counts are equal: elements then pair up in row-major order.
//
// Returns InvalidArgument, with `to` untouched, for unequal counts, a shape that ElementCount
// refuses, strides that leave a buffer, a target that overlaps itself or the source, a packed
// target that shares a byte with elements outside it, and options that the flat Cast refuses.
//
// The target does not overlap itself if each of its strides, in order of magnitude, steps past all
// that the smaller ones reach. That holds for every slice, reversal and permutation of a dense
// tensor. It does not overlap the source if their address ranges are apart, or if unpacked views
// take turns at one of the target's strides, as two column blocks of a matrix do.
//
// In a packed target, each contiguous run must be whole bytes, or the view must be one run that
// starts on a byte. To change the packing in place, both views must be dense and row-major. A
// packed source may have any strides and offset. If neither side is dense and one is packed, no row
// of one side may end inside a row of the other unless it divides that row.
NUMCAST_API absl::Status Cast(const TensorView& from, const MutableTensorView& to,
                              const CastOptions& options = {});

// A view without its bytes.
struct TensorLayout {
  TensorLayout(Encoding element_encoding, absl::Span<const std::int64_t> sizes,
               absl::Span<const std::int64_t> steps = {}, std::size_t first = 0)
      : encoding(element_encoding),
        shape(sizes.begin(), sizes.end()),
        strides(steps.begin(), steps.end()),
        offset(first) {}

  Encoding encoding;
  TensorSizes shape;
  TensorSizes strides;
  std::size_t offset;
};

// A strided cast prepared once for a pair of layouts. It is cheap to copy, and threads can share
// it. A run that succeeds allocates nothing and takes no lock.
class NUMCAST_API TensorCastPlan {
 public:
  // Fails as Cast does, for all that does not depend on the buffers.
  static absl::StatusOr<TensorCastPlan> Create(const TensorLayout& from, const TensorLayout& to,
                                               Rounding rounding = Rounding::kDefault,
                                               Overflow overflow = Overflow::kDefault);

  // Copying stands in for moving, so that no plan is ever empty.
  TensorCastPlan(const TensorCastPlan&) = default;
  TensorCastPlan& operator=(const TensorCastPlan&) = default;

  // Takes the flat arrays that the layouts index. Fails, with `to` untouched, if one has another
  // encoding than its layout, is too short for it, or overlaps the other as Cast forbids.
  absl::Status Run(ArrayView from, MutableArrayView to, std::uint64_t seed = 0,
                   std::uint64_t first_index = 0) const;

  // Takes the starts of those arrays. The caller vouches for what Run checks, and the call treats
  // the floating-point state as CastPlan::RunUnchecked does.
  void RunUnchecked(const void* from, void* to, std::uint64_t seed = 0,
                    std::uint64_t first_index = 0) const;

 private:
  explicit TensorCastPlan(std::shared_ptr<const internal::TensorRoute> route)
      : route_(std::move(route)) {}

  std::shared_ptr<const internal::TensorRoute> route_;
};

}  // namespace numcast

#endif  // NUMCAST_TENSOR_H_
