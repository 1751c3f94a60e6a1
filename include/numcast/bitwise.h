// Bit operations over arrays of any of the 14 integer types. scalar/bitwise.h has them for single
// values.
//
//   std::vector<std::uint32_t> words = ...;
//   std::vector<std::uint8_t> counts(words.size());
//   absl::Status status = PopulationCount(words, counts);
//
// Each array has its own byte order and packing, and needs no alignment. An operand of one element
// is broadcast. `out` may be the same memory as an operand whose elements take equally many bits.
//
// Each function returns InvalidArgument, with `out` untouched, for a type that it does not take,
// mixed types, an operand whose count is neither 1 nor that of `out`, a buffer that is too short,
// any other overlap, or an enum value out of range.
#ifndef NUMCAST_BITWISE_H_
#define NUMCAST_BITWISE_H_

#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/scalar/bitwise.h"

namespace numcast {

// These four also take pred, where any byte but 0 is true and the results are 0 or 1.
NUMCAST_API absl::Status BitwiseAnd(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status BitwiseOr(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status BitwiseXor(ArrayView a, ArrayView b, MutableArrayView out);
NUMCAST_API absl::Status BitwiseNot(ArrayView x, MutableArrayView out);

// `out` is u8, or has the type of x. The stored bits are counted, so s8 -1 has 8 set, and 0 has as
// many leading and trailing zeros as its type has bits. s1 and s2 cannot hold their own width, and
// get its bits: 1 reads as -1 in s1, and 2 as -2 in s2.
NUMCAST_API absl::Status PopulationCount(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status CountLeadingZeros(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status CountTrailingZeros(ArrayView x, MutableArrayView out);

// All three arrays have one type. A count that is negative, or at least the width, shifts every bit
// out, as in NumPy, PyTorch and XLA. TensorFlow clamps such a count, and OpenCL takes it modulo the
// width. The arithmetic shift fills with copies of the top bit, also in an unsigned type.
NUMCAST_API absl::Status ShiftLeft(ArrayView x, ArrayView counts, MutableArrayView out);
NUMCAST_API absl::Status ShiftRightLogical(ArrayView x, ArrayView counts, MutableArrayView out);
NUMCAST_API absl::Status ShiftRightArithmetic(ArrayView x, ArrayView counts, MutableArrayView out);

// The count is taken modulo the width, so a negative one rotates the other way.
NUMCAST_API absl::Status RotateLeft(ArrayView x, ArrayView counts, MutableArrayView out);
NUMCAST_API absl::Status RotateRight(ArrayView x, ArrayView counts, MutableArrayView out);

}  // namespace numcast

#endif  // NUMCAST_BITWISE_H_
