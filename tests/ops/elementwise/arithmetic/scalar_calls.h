// The public scalar functions behind run-time arguments. Each file that includes this gets its own
// copy, built with that file's compiler and flags.
#ifndef NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_SCALAR_CALLS_H_
#define NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_SCALAR_CALLS_H_

#include <cstdint>

#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/value.h"
#include "ops/elementwise/arithmetic/hard_cases.h"

namespace numcast::test {

template <typename T>
NUMCAST_HOST_DEVICE static constexpr std::uint64_t CallAs(Op op, Rounding mode, const Operands& x) {
  const T a = FromBits<T>(x.a);
  const T b = FromBits<T>(x.b);
  switch (op) {
    case Op::kAdd:
      return ToBits(Add(a, b, mode));
    case Op::kSubtract:
      return ToBits(Subtract(a, b, mode));
    case Op::kMultiply:
      return ToBits(Multiply(a, b, mode));
    case Op::kDivide:
      return ToBits(Divide(a, b, mode));
    case Op::kFma:
      return ToBits(FusedMultiplyAdd(a, b, FromBits<T>(x.c), mode));
    case Op::kSqrt:
      return ToBits(Sqrt(a, mode));
    default:
      return ToBits(Reciprocal(a, mode));
  }
}

// fdiv_rd and its family, and Divide for the two modes that have no such name.
NUMCAST_HOST_DEVICE static constexpr std::uint64_t CallNamedDivision(bool is_double, Rounding mode,
                                                                     const Operands& x) {
  const auto fa = FromBits<float>(x.a), fb = FromBits<float>(x.b);
  const auto da = FromBits<double>(x.a), db = FromBits<double>(x.b);
  switch (mode) {
    case Rounding::kDown:
      return is_double ? ToBits(ddiv_rd(da, db)) : ToBits(fdiv_rd(fa, fb));
    case Rounding::kNearestEven:
      return is_double ? ToBits(ddiv_rn(da, db)) : ToBits(fdiv_rn(fa, fb));
    case Rounding::kUp:
      return is_double ? ToBits(ddiv_ru(da, db)) : ToBits(fdiv_ru(fa, fb));
    case Rounding::kTowardZero:
      return is_double ? ToBits(ddiv_rz(da, db)) : ToBits(fdiv_rz(fa, fb));
    default:
      return is_double ? ToBits(Divide(da, db, mode)) : ToBits(Divide(fa, fb, mode));
  }
}

NUMCAST_HOST_DEVICE static constexpr std::uint64_t CallScalar(Op op, PrimitiveType type,
                                                              Rounding mode, const Operands& x) {
  if (type == PrimitiveType::kF16) return CallAs<Float16>(op, mode, x);
  if (type == PrimitiveType::kBF16) return CallAs<BFloat16>(op, mode, x);
  if (op == Op::kDivide) return CallNamedDivision(type == PrimitiveType::kF64, mode, x);
  return type == PrimitiveType::kF32 ? CallAs<float>(op, mode, x) : CallAs<double>(op, mode, x);
}

// CallScalar as fast_math_calls.cc builds it.
std::uint64_t CallScalarWithFastMath(Op op, PrimitiveType type, Rounding mode, const Operands& x);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_ELEMENTWISE_ARITHMETIC_SCALAR_CALLS_H_
