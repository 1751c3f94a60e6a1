// XLA's reduce-precision for arrays: each value is rounded as if its format were narrower, and
// keeps its type.
//
//   std::vector<float> weights = ...;
//   absl::Status status = ReducePrecision(weights, weights, 8, 10);  // TF32, in place
#ifndef NUMCAST_REDUCE_PRECISION_H_
#define NUMCAST_REDUCE_PRECISION_H_

#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/scalar/reduce_precision.h"

namespace numcast {

// Each element gets the bits that the function in scalar/reduce_precision.h gives. `x` and `out`
// have one float type with infinities, each in any byte order. `x` has the count of `out` or a
// count of 1, and `out` may be the same memory as an `x` of its count.
//
// Returns InvalidArgument, with `out` untouched, for mixed types, any other type, other counts, any
// other overlap, a buffer that is too short, fewer than 1 exponent bit, or negative mantissa bits.
NUMCAST_API absl::Status ReducePrecision(ArrayView x, MutableArrayView out, int exponent_bits,
                                         int mantissa_bits);

}  // namespace numcast

#endif  // NUMCAST_REDUCE_PRECISION_H_
