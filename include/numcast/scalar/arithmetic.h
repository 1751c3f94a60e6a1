// Arithmetic on single floats, rounded a chosen way: in constant expressions, on the host, and in
// CUDA, HIP and SYCL kernels. numcast/arithmetic.h has the same operations for arrays.
//
//   static_assert(ToBits(fdiv_rd(1.0f, 3.0f)) == 0x3eaaaaaa);
//   BFloat16 scale = Divide(largest, BFloat16(448), Rounding::kUp);
//
// The operands have one type: float, double, or a float type of scalar/value.h. The result is the
// exact one, rounded once as Convert would round it. Zeros, infinities and overflow follow IEEE
// 754, and a NaN result is the positive quiet NaN with an empty payload.
//
// Nothing here fails, or reads or changes the floating-point mode and flags. kDefault and
// kStochastic act as kNearestEven.
#ifndef NUMCAST_SCALAR_ARITHMETIC_H_
#define NUMCAST_SCALAR_ARITHMETIC_H_

#include <cstdint>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/operations.h"
#include "numcast/scalar/ptx.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/traits.h"

namespace numcast {
namespace internal {

template <typename T>
using RequireFloat = std::enable_if_t<IsFloat(kPrimitiveTypeOf<T>), int>;

template <FloatOp kOp, typename T>
NUMCAST_SCALAR T Compute(T a, T b, T c, Rounding rounding) {
  constexpr Format kFormat = FormatOf(kPrimitiveTypeOf<T>);
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_floating_point_v<T>) {
    if (!__builtin_is_constant_evaluated() && rounding != Rounding::kNearestAway &&
        rounding != Rounding::kToOdd) {
      const std::uint64_t code = ToBits(PtxCompute<kOp>(a, b, c, rounding));
      const bool is_nan = (code & kFormat.magnitude_mask()) > kFormat.infinity_code();
      return FromBits<T>(is_nan ? kFormat.nan_code() : code);
    }
  }
#endif
  return FromBits<T>(ComputeCode<kOp>(kFormat, ToBits(a), ToBits(b), ToBits(c), RuleFor(rounding)));
}

}  // namespace internal

template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T Add(T a, T b, Rounding rounding = Rounding::kDefault) {
  return internal::Compute<internal::FloatOp::kAdd>(a, b, T{}, rounding);
}

template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T Subtract(T a, T b, Rounding rounding = Rounding::kDefault) {
  return internal::Compute<internal::FloatOp::kSubtract>(a, b, T{}, rounding);
}

template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T Multiply(T a, T b, Rounding rounding = Rounding::kDefault) {
  return internal::Compute<internal::FloatOp::kMultiply>(a, b, T{}, rounding);
}

template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T Divide(T a, T b, Rounding rounding = Rounding::kDefault) {
  return internal::Compute<internal::FloatOp::kDivide>(a, b, T{}, rounding);
}

// a * b + c.
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T FusedMultiplyAdd(T a, T b, T c, Rounding rounding = Rounding::kDefault) {
  return internal::Compute<internal::FloatOp::kFusedMultiplyAdd>(a, b, c, rounding);
}

template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T Sqrt(T x, Rounding rounding = Rounding::kDefault) {
  return internal::Compute<internal::FloatOp::kSqrt>(x, T{}, T{}, rounding);
}

// 1 / x.
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_SCALAR T Reciprocal(T x, Rounding rounding = Rounding::kDefault) {
  constexpr T kOne = Convert<T>(1);
  return Divide(kOne, x, rounding);
}

// Divide under the names that CUDA and Intel's SYCL library use.
NUMCAST_SCALAR float fdiv_rd(float a, float b) { return Divide(a, b, Rounding::kDown); }
NUMCAST_SCALAR float fdiv_rn(float a, float b) { return Divide(a, b, Rounding::kNearestEven); }
NUMCAST_SCALAR float fdiv_ru(float a, float b) { return Divide(a, b, Rounding::kUp); }
NUMCAST_SCALAR float fdiv_rz(float a, float b) { return Divide(a, b, Rounding::kTowardZero); }
NUMCAST_SCALAR double ddiv_rd(double a, double b) { return Divide(a, b, Rounding::kDown); }
NUMCAST_SCALAR double ddiv_rn(double a, double b) { return Divide(a, b, Rounding::kNearestEven); }
NUMCAST_SCALAR double ddiv_ru(double a, double b) { return Divide(a, b, Rounding::kUp); }
NUMCAST_SCALAR double ddiv_rz(double a, double b) { return Divide(a, b, Rounding::kTowardZero); }

}  // namespace numcast

#endif  // NUMCAST_SCALAR_ARITHMETIC_H_
