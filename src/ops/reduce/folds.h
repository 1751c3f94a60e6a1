// The work behind the reductions, for views that are checked. They fail only if there is no memory
// to plan a cast.
#ifndef NUMCAST_OPS_REDUCE_FOLDS_H_
#define NUMCAST_OPS_REDUCE_FOLDS_H_

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/scalar/reduction.h"

namespace numcast::internal {

// The result's code. kAnd and kOr stop early once they know its `wanted` bits, and may leave the
// others wrong.
absl::StatusOr<std::uint64_t> FoldArray(Fold fold, const ArrayView& x,
                                        std::uint64_t wanted = ~std::uint64_t{0});

// The f64 codes of the sum of floats, and of the imaginary parts if there are any.
absl::StatusOr<std::array<std::uint64_t, 2>> SumFloats(const ArrayView& x);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_REDUCE_FOLDS_H_
