// Reduces an array to one value. scalar/reduction.h has the same as plain loops for kernel code.
//
//   std::vector<BFloat16> weights = ...;
//   BFloat16 largest[1];
//   absl::Status status = ReduceMaxMagnitude(weights, largest);
//
// `out` has one element, in any byte order and packing. It is written last, so it may lie inside x.
// Every back end gives the same bits, whatever the caller's floating-point mode. A NaN anywhere
// gives the positive quiet NaN with an empty payload, or the format's only NaN.
//
// Each function returns InvalidArgument, with `out` untouched, for a type that it does not take, an
// `out` of another type or count, a buffer that is too short, or an enum value out of range.
#ifndef NUMCAST_REDUCTION_H_
#define NUMCAST_REDUCTION_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/scalar/reduction.h"

namespace numcast {

// For floats, integers and pred; `out` has the type of x. -0 is below +0. The minimum of nothing is
// the type's highest value, infinity if it has one, and the maximum of nothing is its lowest.
NUMCAST_API absl::Status ReduceMin(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status ReduceMax(ArrayView x, MutableArrayView out);

// The largest absolute value, or the code 0 for no elements. `out` has the type of x, except that a
// signed integer's magnitude is unsigned: s8 -128 gives u8 128.
NUMCAST_API absl::Status ReduceMaxMagnitude(ArrayView x, MutableArrayView out);

// `out` is s64 for signed integers, u64 for unsigned ones and pred, f64 for floats, and c128 for
// complex types. Integer sums wrap. The sum of nothing is +0, and that of only -0 is -0.
//
// Floats are added in f64, to nearest-even, in this order: element i goes to partial sum i % 32;
// then the upper half of the partial sums is added to the lower half until one is left. A complex
// array counts as twice as many floats, and two sums are left.
NUMCAST_API absl::Status ReduceSum(ArrayView x, MutableArrayView out);

// For integers and pred; `out` has the type of x. No elements give all ones, 0 and 0.
NUMCAST_API absl::Status ReduceAnd(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status ReduceOr(ArrayView x, MutableArrayView out);
NUMCAST_API absl::Status ReduceXor(ArrayView x, MutableArrayView out);

// The total of PopulationCount over integers, or the number of true preds.
NUMCAST_API absl::StatusOr<std::uint64_t> CountSetBits(ArrayView x);

}  // namespace numcast

#endif  // NUMCAST_REDUCTION_H_
