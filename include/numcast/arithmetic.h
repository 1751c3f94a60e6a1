// Arithmetic on arrays of f16, bf16, f32 or f64, rounded a chosen way.
//
//   std::vector<float> a = ..., b = ..., lower(a.size());
//   absl::Status status = Divide(a, b, lower, Rounding::kDown);
//
// Each element gets the bits that the function of the same name in scalar/arithmetic.h gives: the
// exact result, rounded once. They do not depend on the CPU or on the caller's floating-point mode,
// which is left as it was found, with its flags. kDefault is kNearestEven.
//
// The operands and `out` have one type, each in any byte order. An operand has the count of `out`,
// or a count of 1 to stand for every element. `out` may be the same memory as an operand of its
// count.
//
// Each function returns InvalidArgument, with `out` untouched, for mixed types, any other type,
// other counts, any other overlap, a buffer that is too short, an enum value out of range, or
// kStochastic.
#ifndef NUMCAST_ARITHMETIC_H_
#define NUMCAST_ARITHMETIC_H_

#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/rounding.h"
#include "numcast/scalar/arithmetic.h"

namespace numcast {

NUMCAST_API absl::Status Add(ArrayView a, ArrayView b, MutableArrayView out,
                             Rounding rounding = Rounding::kDefault);
NUMCAST_API absl::Status Subtract(ArrayView a, ArrayView b, MutableArrayView out,
                                  Rounding rounding = Rounding::kDefault);
NUMCAST_API absl::Status Multiply(ArrayView a, ArrayView b, MutableArrayView out,
                                  Rounding rounding = Rounding::kDefault);
NUMCAST_API absl::Status Divide(ArrayView a, ArrayView b, MutableArrayView out,
                                Rounding rounding = Rounding::kDefault);

// a * b + c.
NUMCAST_API absl::Status FusedMultiplyAdd(ArrayView a, ArrayView b, ArrayView c,
                                          MutableArrayView out,
                                          Rounding rounding = Rounding::kDefault);

NUMCAST_API absl::Status Sqrt(ArrayView x, MutableArrayView out,
                              Rounding rounding = Rounding::kDefault);

// 1 / x.
NUMCAST_API absl::Status Reciprocal(ArrayView x, MutableArrayView out,
                                    Rounding rounding = Rounding::kDefault);

}  // namespace numcast

#endif  // NUMCAST_ARITHMETIC_H_
