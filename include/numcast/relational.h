// Comparisons, classes and selection over arrays. scalar/relational.h has them for single values.
//
//   std::vector<float> x = ...;
//   const float limit[] = {448};
//   std::vector<std::int32_t> mask(x.size());
//   absl::Status status = IsGreater(x, limit, mask);    // -1 where x > 448, else 0
//   if (status.ok()) status = Select(x, limit, mask, x);
//
// The encoding of `out` chooses how a predicate writes true; false is always 0:
//
//   pred                                     1, in a byte
//   pred, kLowFirst or kHighFirst            1, in a bit
//   a signed integer as wide as the operand  -1, as for OpenCL's vectors
//   s8, for an operand of under 8 bits       -1
//
// Broadcasting, layouts, working in place and errors are as in numcast/bitwise.h. The results do
// not depend on the caller's floating-point mode, and no flag is raised.
#ifndef NUMCAST_RELATIONAL_H_
#define NUMCAST_RELATIONAL_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/scalar/relational.h"

namespace numcast {

// For floats, integers and pred. -0 equals +0. With a NaN operand, IsNotEqual and IsUnordered are
// true and the others are false.
NUMCAST_API absl::Status IsEqual(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsNotEqual(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsGreater(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsGreaterEqual(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsLess(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsLessEqual(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsLessGreater(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsOrdered(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status IsUnordered(ArrayView a, ArrayView b, MutableArrayView out);

// For floats. Zeros and subnormals are not normal. SignBit is true for -0 and for a NaN with its
// sign set, but the one NaN of an fnuz format has no sign.
NUMCAST_API absl::Status IsFinite(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status IsInf(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status IsNaN(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status IsNormal(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status SignBit(ArrayView x, MutableArrayView out);

// For values of any type, whose bits are kept. Those for false come first, as in OpenCL. The
// condition is pred, or a mask whose top bit decides: an integer of either sign and of a width that
// a predicate on the values could write.
NUMCAST_API absl::Status Select(ArrayView if_false, ArrayView if_true, ArrayView condition,
                                MutableArrayView out);

// Each bit comes from if_set where `mask` has a 1, and from if_clear elsewhere. All four arrays
// have one type, which may be any.
NUMCAST_API absl::Status BitSelect(ArrayView if_clear, ArrayView if_set, ArrayView mask,
                                   MutableArrayView out);

// Whether some element, or every element, is true. An integer is true if its top bit is set, so 1
// is false unless the type has one bit. For no elements, Any is false and All is true. Both stop
// reading soon after the answer is known, and fail unless the type is pred or an integer.
NUMCAST_API absl::StatusOr<bool> Any(ArrayView mask);
NUMCAST_API absl::StatusOr<bool> All(ArrayView mask);

}  // namespace numcast

#endif  // NUMCAST_RELATIONAL_H_
