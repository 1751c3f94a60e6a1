// Calls the scalar bitwise, relational and reduction functions by number, on codes. This also
// compiles as kernel code.
#ifndef NUMCAST_TESTS_OPS_ELEMENTWISE_SCALAR_CALLS_H_
#define NUMCAST_TESTS_OPS_ELEMENTWISE_SCALAR_CALLS_H_

#include <cstddef>
#include <cstdint>

#include "numcast/core.h"

namespace numcast::test {

enum class BitOp : std::uint8_t {
  kBitwiseAnd,
  kBitwiseOr,
  kBitwiseXor,
  kBitwiseNot,
  kPopulationCount,
  kCountLeadingZeros,
  kCountTrailingZeros,
  kShiftLeft,
  kShiftRightLogical,
  kShiftRightArithmetic,
  kRotateLeft,
  kRotateRight,
  kIsEqual,
  kIsNotEqual,
  kIsGreater,
  kIsGreaterEqual,
  kIsLess,
  kIsLessEqual,
  kIsLessGreater,
  kIsOrdered,
  kIsUnordered,
  kIsFinite,
  kIsInf,
  kIsNaN,
  kIsNormal,
  kSignBit,
  kSelect,
  kBitSelect,
};
inline constexpr int kBitOps = static_cast<int>(BitOp::kBitSelect) + 1;

enum class Reduction : std::uint8_t {
  kMin,
  kMax,
  kMaxMagnitude,
  kSum,
  kAnd,
  kOr,
  kXor,
  kCountSetBits,
  kAny,
  kAll,
};
inline constexpr int kReductions = static_cast<int>(Reduction::kAll) + 1;

// These give 0 for an operation that does not take T. Select's condition is whether c is not 0.
template <typename T>
NUMCAST_HOST_DEVICE std::uint64_t CallBitOp(BitOp op, std::uint64_t a_code, std::uint64_t b_code,
                                            std::uint64_t c) {
  constexpr PrimitiveType kType = kPrimitiveTypeOf<T>;
  const T a = FromBits<T>(a_code);
  const T b = FromBits<T>(b_code);
  if constexpr (IsFloat(kType)) {
    if (op == BitOp::kIsFinite) return IsFinite(a);
    if (op == BitOp::kIsInf) return IsInf(a);
    if (op == BitOp::kIsNaN) return IsNaN(a);
    if (op == BitOp::kIsNormal) return IsNormal(a);
    if (op == BitOp::kSignBit) return SignBit(a);
  } else {
    if (op == BitOp::kBitwiseAnd) return ToBits(BitwiseAnd(a, b));
    if (op == BitOp::kBitwiseOr) return ToBits(BitwiseOr(a, b));
    if (op == BitOp::kBitwiseXor) return ToBits(BitwiseXor(a, b));
    if (op == BitOp::kBitwiseNot) return ToBits(BitwiseNot(a));
  }
  if constexpr (IsInteger(kType)) {
    if (op == BitOp::kPopulationCount) return ToBits(PopulationCount(a));
    if (op == BitOp::kCountLeadingZeros) return ToBits(CountLeadingZeros(a));
    if (op == BitOp::kCountTrailingZeros) return ToBits(CountTrailingZeros(a));
    if (op == BitOp::kShiftLeft) return ToBits(ShiftLeft(a, b));
    if (op == BitOp::kShiftRightLogical) return ToBits(ShiftRightLogical(a, b));
    if (op == BitOp::kShiftRightArithmetic) return ToBits(ShiftRightArithmetic(a, b));
    if (op == BitOp::kRotateLeft) return ToBits(RotateLeft(a, b));
    if (op == BitOp::kRotateRight) return ToBits(RotateRight(a, b));
  }
  if (op == BitOp::kIsEqual) return IsEqual(a, b);
  if (op == BitOp::kIsNotEqual) return IsNotEqual(a, b);
  if (op == BitOp::kIsGreater) return IsGreater(a, b);
  if (op == BitOp::kIsGreaterEqual) return IsGreaterEqual(a, b);
  if (op == BitOp::kIsLess) return IsLess(a, b);
  if (op == BitOp::kIsLessEqual) return IsLessEqual(a, b);
  if (op == BitOp::kIsLessGreater) return IsLessGreater(a, b);
  if (op == BitOp::kIsOrdered) return IsOrdered(a, b);
  if (op == BitOp::kIsUnordered) return IsUnordered(a, b);
  if (op == BitOp::kSelect) return ToBits(Select(a, b, c != 0));
  return op == BitOp::kBitSelect ? ToBits(BitSelect(a, b, FromBits<T>(c))) : 0;
}

template <typename T>
NUMCAST_HOST_DEVICE std::uint64_t CallReduction(Reduction reduction, const T* values,
                                                std::size_t count) {
  if (reduction == Reduction::kMin) return ToBits(ReduceMin(values, count));
  if (reduction == Reduction::kMax) return ToBits(ReduceMax(values, count));
  if (reduction == Reduction::kMaxMagnitude) return ToBits(ReduceMaxMagnitude(values, count));
  if (reduction == Reduction::kSum) return ToBits(ReduceSum(values, count));
  if constexpr (!IsFloat(kPrimitiveTypeOf<T>)) {
    if (reduction == Reduction::kAnd) return ToBits(ReduceAnd(values, count));
    if (reduction == Reduction::kOr) return ToBits(ReduceOr(values, count));
    if (reduction == Reduction::kXor) return ToBits(ReduceXor(values, count));
    if (reduction == Reduction::kCountSetBits) return ToBits(CountSetBits(values, count));
    if (reduction == Reduction::kAny) return ToBits(Any(values, count));
    if (reduction == Reduction::kAll) return ToBits(All(values, count));
  }
  return 0;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_ELEMENTWISE_SCALAR_CALLS_H_
