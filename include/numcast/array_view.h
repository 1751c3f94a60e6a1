// Views of flat arrays. They borrow their bytes, as absl::Span does.
//
//   std::vector<float> floats(n);
//   ArrayView typed = floats;
//   ArrayView raw({PrimitiveType::kBF16, ByteOrder::kBig}, bytes, n);
//   ArrayView row = ArrayView::FromPointer(PrimitiveType::kF16, pointer, n);
//
// The bytes need no alignment, and may be more than the count needs; the rest is never touched. A
// view is checked by the operation that takes it, not when it is made.
#ifndef NUMCAST_ARRAY_VIEW_H_
#define NUMCAST_ARRAY_VIEW_H_

#include <complex>  // core.h only declares the types of c64 and c128.
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"
#include "numcast/scalar/complex.h"
#include "numcast/scalar/traits.h"

namespace numcast {
namespace internal {

template <typename Container>
using ElementOf = std::remove_pointer_t<decltype(std::data(std::declval<Container&>()))>;

// Eigen's sizes are signed.
template <typename Container>
constexpr std::size_t CountOf(const Container& values) {
  return static_cast<std::size_t>(std::size(values));
}

template <typename Element>
inline constexpr Encoding kEncodingOf = Canonical({StoredType<Element>(), ByteOrder::kNative,
                                                   Packing::kOnePerByte});

}  // namespace internal

struct NUMCAST_API ArrayView {
  ArrayView(Encoding element_encoding, absl::Span<const std::byte> storage,
            std::size_t element_count)
      : encoding(element_encoding), bytes(storage), count(element_count) {}

  // From a vector, array or span of a type that has a kPrimitiveTypeOf.
  template <typename Container, typename Element = internal::ElementOf<const Container>,
            std::enable_if_t<IsValid(kPrimitiveTypeOf<Element>), int> = 0>
  ArrayView(const Container& values)
      : ArrayView(internal::kEncodingOf<Element>,
                  {reinterpret_cast<const std::byte*>(std::data(values)),
                   internal::CountOf(values) * sizeof(Element)},
                  internal::CountOf(values)) {}

  // `count` elements at `data`, for which the caller vouches.
  static ArrayView FromPointer(Encoding encoding, const void* data, std::size_t count) {
    const std::size_t size = ByteSize(encoding, count).value_or(0);
    return {encoding, {static_cast<const std::byte*>(data), size}, count};
  }

  // The `length` elements from `offset` on. Fails unless they lie in the view, start on a byte
  // boundary, and end on one or at the view's end, so slices that do not overlap share no byte.
  // A multiple of 8 elements is a byte boundary in every encoding.
  absl::StatusOr<ArrayView> Slice(std::size_t offset, std::size_t length) const;

  Encoding encoding;
  absl::Span<const std::byte> bytes;
  std::size_t count;
};

struct NUMCAST_API MutableArrayView {
  MutableArrayView(Encoding element_encoding, absl::Span<std::byte> storage,
                   std::size_t element_count)
      : encoding(element_encoding), bytes(storage), count(element_count) {}

  template <
      typename Container, typename Element = internal::ElementOf<Container>,
      std::enable_if_t<IsValid(kPrimitiveTypeOf<Element>) && !std::is_const_v<Element>, int> = 0>
  MutableArrayView(Container&& values)  // NOLINT(bugprone-forwarding-reference-overload)
      : MutableArrayView(internal::kEncodingOf<Element>,
                         {reinterpret_cast<std::byte*>(std::data(values)),
                          internal::CountOf(values) * sizeof(Element)},
                         internal::CountOf(values)) {}

  static MutableArrayView FromPointer(Encoding encoding, void* data, std::size_t count) {
    const std::size_t size = ByteSize(encoding, count).value_or(0);
    return {encoding, {static_cast<std::byte*>(data), size}, count};
  }

  operator ArrayView() const { return {encoding, bytes, count}; }

  // As ArrayView::Slice.
  absl::StatusOr<MutableArrayView> Slice(std::size_t offset, std::size_t length) const;

  Encoding encoding;
  absl::Span<std::byte> bytes;
  std::size_t count;
};

}  // namespace numcast

#endif  // NUMCAST_ARRAY_VIEW_H_
