// The C functions for element-wise operations and reductions.
#include "c_api/arguments.h"
#include "numcast/arithmetic.h"
#include "numcast/bitwise.h"
#include "numcast/reduce_precision.h"
#include "numcast/reduction.h"
#include "numcast/relational.h"

namespace numcast::c_api {
namespace {

using In = const numcast_array*;
using Out = const numcast_mutable_array*;

// Each takes a rounding mode last if its operation does. The exact type of `operation` picks the
// function for arrays from among its namesakes for single values.
template <typename Number>
using RoundingFor = std::enable_if_t<std::is_same_v<Number, numcast_rounding>, Rounding>;

template <typename... Mode>
struct Signatures {
  using Unary = absl::Status (*)(ArrayView, MutableArrayView, RoundingFor<Mode>...);
  using Binary = absl::Status (*)(ArrayView, ArrayView, MutableArrayView, RoundingFor<Mode>...);
  using Ternary = absl::Status (*)(ArrayView, ArrayView, ArrayView, MutableArrayView,
                                   RoundingFor<Mode>...);
};

template <typename... Mode>
numcast_status Unary(typename Signatures<Mode...>::Unary operation, In x, Out out, Mode... mode) {
  return Call([&](Arguments& in) {
    return in.Then(operation, in.Array("the operand", x), in.Array("out", out),
                   in.Enum<Rounding>("rounding", mode)...);
  });
}

template <typename... Mode>
numcast_status Binary(typename Signatures<Mode...>::Binary operation, In a, In b, Out out,
                      Mode... mode) {
  return Call([&](Arguments& in) {
    return in.Then(operation, in.Array("operand 1", a), in.Array("operand 2", b),
                   in.Array("out", out), in.Enum<Rounding>("rounding", mode)...);
  });
}

template <typename... Mode>
numcast_status Ternary(typename Signatures<Mode...>::Ternary operation, In a, In b, In c, Out out,
                       Mode... mode) {
  return Call([&](Arguments& in) {
    return in.Then(operation, in.Array("operand 1", a), in.Array("operand 2", b),
                   in.Array("operand 3", c), in.Array("out", out),
                   in.Enum<Rounding>("rounding", mode)...);
  });
}

}  // namespace
}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

// Arithmetic

numcast_status numcast_add(In a, In b, Out out, numcast_rounding rounding) {
  return Binary(Add, a, b, out, rounding);
}
numcast_status numcast_subtract(In a, In b, Out out, numcast_rounding rounding) {
  return Binary(Subtract, a, b, out, rounding);
}
numcast_status numcast_multiply(In a, In b, Out out, numcast_rounding rounding) {
  return Binary(Multiply, a, b, out, rounding);
}
numcast_status numcast_divide(In a, In b, Out out, numcast_rounding rounding) {
  return Binary(Divide, a, b, out, rounding);
}
numcast_status numcast_fused_multiply_add(In a, In b, In c, Out out, numcast_rounding rounding) {
  return Ternary(FusedMultiplyAdd, a, b, c, out, rounding);
}
numcast_status numcast_sqrt(In x, Out out, numcast_rounding rounding) {
  return Unary(Sqrt, x, out, rounding);
}
numcast_status numcast_reciprocal(In x, Out out, numcast_rounding rounding) {
  return Unary(Reciprocal, x, out, rounding);
}
numcast_status numcast_reduce_precision(In x, Out out, int32_t exponent_bits,
                                        int32_t mantissa_bits) {
  const auto reduce = [&](ArrayView operand, MutableArrayView result) {
    return ReducePrecision(operand, result, exponent_bits, mantissa_bits);
  };
  return Call([&](Arguments& in) {
    return in.Then(reduce, in.Array("the operand", x), in.Array("out", out));
  });
}

// Bitwise operations

numcast_status numcast_bitwise_and(In a, In b, Out out) { return Binary(BitwiseAnd, a, b, out); }
numcast_status numcast_bitwise_or(In a, In b, Out out) { return Binary(BitwiseOr, a, b, out); }
numcast_status numcast_bitwise_xor(In a, In b, Out out) { return Binary(BitwiseXor, a, b, out); }
numcast_status numcast_bitwise_not(In x, Out out) { return Unary(BitwiseNot, x, out); }
numcast_status numcast_population_count(In x, Out out) { return Unary(PopulationCount, x, out); }
numcast_status numcast_count_leading_zeros(In x, Out out) {
  return Unary(CountLeadingZeros, x, out);
}
numcast_status numcast_count_trailing_zeros(In x, Out out) {
  return Unary(CountTrailingZeros, x, out);
}
numcast_status numcast_shift_left(In x, In counts, Out out) {
  return Binary(ShiftLeft, x, counts, out);
}
numcast_status numcast_shift_right_logical(In x, In counts, Out out) {
  return Binary(ShiftRightLogical, x, counts, out);
}
numcast_status numcast_shift_right_arithmetic(In x, In counts, Out out) {
  return Binary(ShiftRightArithmetic, x, counts, out);
}
numcast_status numcast_rotate_left(In x, In counts, Out out) {
  return Binary(RotateLeft, x, counts, out);
}
numcast_status numcast_rotate_right(In x, In counts, Out out) {
  return Binary(RotateRight, x, counts, out);
}

// Comparisons, classes and selection

numcast_status numcast_is_equal(In a, In b, Out out) { return Binary(IsEqual, a, b, out); }
numcast_status numcast_is_not_equal(In a, In b, Out out) { return Binary(IsNotEqual, a, b, out); }
numcast_status numcast_is_greater(In a, In b, Out out) { return Binary(IsGreater, a, b, out); }
numcast_status numcast_is_greater_equal(In a, In b, Out out) {
  return Binary(IsGreaterEqual, a, b, out);
}
numcast_status numcast_is_less(In a, In b, Out out) { return Binary(IsLess, a, b, out); }
numcast_status numcast_is_less_equal(In a, In b, Out out) { return Binary(IsLessEqual, a, b, out); }
numcast_status numcast_is_less_greater(In a, In b, Out out) {
  return Binary(IsLessGreater, a, b, out);
}
numcast_status numcast_is_ordered(In a, In b, Out out) { return Binary(IsOrdered, a, b, out); }
numcast_status numcast_is_unordered(In a, In b, Out out) { return Binary(IsUnordered, a, b, out); }
numcast_status numcast_is_finite(In x, Out out) { return Unary(IsFinite, x, out); }
numcast_status numcast_is_inf(In x, Out out) { return Unary(IsInf, x, out); }
numcast_status numcast_is_nan(In x, Out out) { return Unary(IsNaN, x, out); }
numcast_status numcast_is_normal(In x, Out out) { return Unary(IsNormal, x, out); }
numcast_status numcast_sign_bit(In x, Out out) { return Unary(SignBit, x, out); }
numcast_status numcast_select(In if_false, In if_true, In condition, Out out) {
  return Ternary(Select, if_false, if_true, condition, out);
}
numcast_status numcast_bit_select(In if_clear, In if_set, In mask, Out out) {
  return Ternary(BitSelect, if_clear, if_set, mask, out);
}
numcast_status numcast_any(In mask, int32_t* result) { return Query<bool>(Any, mask, result); }
numcast_status numcast_all(In mask, int32_t* result) { return Query<bool>(All, mask, result); }

// Reductions

numcast_status numcast_reduce_min(In x, Out out) { return Unary(ReduceMin, x, out); }
numcast_status numcast_reduce_max(In x, Out out) { return Unary(ReduceMax, x, out); }
numcast_status numcast_reduce_max_magnitude(In x, Out out) {
  return Unary(ReduceMaxMagnitude, x, out);
}
numcast_status numcast_reduce_sum(In x, Out out) { return Unary(ReduceSum, x, out); }
numcast_status numcast_reduce_and(In x, Out out) { return Unary(ReduceAnd, x, out); }
numcast_status numcast_reduce_or(In x, Out out) { return Unary(ReduceOr, x, out); }
numcast_status numcast_reduce_xor(In x, Out out) { return Unary(ReduceXor, x, out); }
numcast_status numcast_count_set_bits(In x, uint64_t* result) {
  return Query<uint64_t>(CountSetBits, x, result);
}
