// Internal. IEEE 754's operations on unpacked numbers. Each result rounds as the exact one would,
// to any format of up to `precision` significant bits, which is also the most that operands have.
#ifndef NUMCAST_SCALAR_OPERATIONS_H_
#define NUMCAST_SCALAR_OPERATIONS_H_

#include <cstdint>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/significand.h"
#include "numcast/scalar/unpacked.h"

namespace numcast::internal {

enum class FloatOp : std::uint8_t { kAdd, kSubtract, kMultiply, kDivide, kFusedMultiplyAdd, kSqrt };

NUMCAST_SCALAR bool BothFinite(const Unpacked& a, const Unpacked& b) {
  return a.category == Category::kFinite && b.category == Category::kFinite;
}

// What x - x gives.
NUMCAST_SCALAR Unpacked Cancelled(Rounding mode) {
  return {Category::kZero, mode == Rounding::kDown};
}

// significand * 2^(exponent - 63), where one of the top two bits is set.
NUMCAST_SCALAR Unpacked NormalizeByOne(bool negative, std::uint64_t significand, int exponent) {
  const int shift = 1 - static_cast<int>(significand >> 63);
  return {Category::kFinite, negative, exponent - shift, significand << shift};
}

NUMCAST_SCALAR Unpacked UnpackedSum(const Unpacked& a, const Unpacked& b, Rounding mode) {
  if (!BothFinite(a, b)) {
    if (a.category == Category::kNaN || b.category == Category::kNaN) return {Category::kNaN};
    if (a.category == b.category && a.negative != b.negative) {
      return a.category == Category::kZero ? Cancelled(mode) : Unpacked{Category::kNaN};
    }
    return a.category == Category::kInfinity || b.category == Category::kZero ? a : b;
  }
  // One bit is left free for a carry. Bits are dropped only where at most one can cancel.
  const int exponent = (a.exponent > b.exponent ? a.exponent : b.exponent) + 1;
  const std::uint64_t x = ShiftRightSticky(a.significand, exponent - a.exponent);
  const std::uint64_t y = ShiftRightSticky(b.significand, exponent - b.exponent);
  const std::uint64_t sum = a.negative == b.negative ? x + y : (x < y ? y - x : x - y);
  if (sum == 0) return Cancelled(mode);
  return Normalize(x < y ? b.negative : a.negative, sum, exponent - 63);
}

// Exact for a precision of up to 32 bits.
NUMCAST_SCALAR Unpacked UnpackedProduct(const Unpacked& a, const Unpacked& b, int precision) {
  const bool negative = a.negative != b.negative;
  if (!BothFinite(a, b)) {
    const bool zero = a.category == Category::kZero || b.category == Category::kZero;
    const bool infinite = a.category == Category::kInfinity || b.category == Category::kInfinity;
    if (a.category == Category::kNaN || b.category == Category::kNaN || (zero && infinite)) {
      return {Category::kNaN};
    }
    return {zero ? Category::kZero : Category::kInfinity, negative};
  }
  const DoubleWord product = precision <= 32
                                 ? DoubleWord{(a.significand >> 32) * (b.significand >> 32)}
                                 : FullProduct(a.significand, b.significand);
  return NormalizeByOne(negative, product.high | StickyBit(product.low),
                        a.exponent + b.exponent + 1);
}

NUMCAST_SCALAR Unpacked UnpackedQuotient(const Unpacked& a, const Unpacked& b, int precision) {
  const bool negative = a.negative != b.negative;
  if (!BothFinite(a, b)) {
    if (a.category == Category::kNaN || b.category == Category::kNaN || a.category == b.category) {
      return {Category::kNaN};
    }
    const bool zero = a.category == Category::kZero || b.category == Category::kInfinity;
    return {zero ? Category::kZero : Category::kInfinity, negative};
  }
  return NormalizeByOne(negative, DivideSignificands(a.significand, b.significand, precision),
                        a.exponent - b.exponent);
}

NUMCAST_SCALAR Unpacked UnpackedMultiplyAdd(const Unpacked& a, const Unpacked& b, const Unpacked& c,
                                            int precision, Rounding mode) {
  if (2 * precision <= 53 || !BothFinite(a, b) || c.category != Category::kFinite) {
    return UnpackedSum(UnpackedProduct(a, b, precision), c, mode);
  }
  // As UnpackedSum, with all the bits of the product.
  const bool product_negative = a.negative != b.negative;
  const int product_exponent = a.exponent + b.exponent + 1;
  const int exponent = (product_exponent > c.exponent ? product_exponent : c.exponent) + 1;
  const DoubleWord x =
      ShiftRightSticky(FullProduct(a.significand, b.significand), exponent - product_exponent);
  const DoubleWord y = ShiftRightSticky(DoubleWord{c.significand}, exponent - c.exponent);
  const DoubleWord sum = product_negative == c.negative ? x + y : (x < y ? y - x : x - y);
  if (sum.high == 0 && sum.low == 0) return Cancelled(mode);
  const int excess = 64 - LeadingZeros64(sum.high);
  return Normalize(x < y ? c.negative : product_negative, ShiftRightSticky(sum, excess).low,
                   exponent - 127 + excess);
}

NUMCAST_SCALAR Unpacked UnpackedRoot(const Unpacked& a, int precision) {
  if (a.category == Category::kZero) return a;
  if (a.category == Category::kNaN || a.negative) return {Category::kNaN};
  if (a.category == Category::kInfinity) return a;
  const int odd = a.exponent % 2 != 0 ? 1 : 0;
  return {Category::kFinite, false, (a.exponent - odd) / 2,
          RootOfSignificand(a.significand >> (3 - odd), precision) << 1};
}

// The code of the result, from the codes of the operands. Those that kOp lacks are ignored.
template <FloatOp kOp>
NUMCAST_SCALAR std::uint64_t ComputeCode(const Format& format, std::uint64_t a_code,
                                         std::uint64_t b_code, std::uint64_t c_code,
                                         const RoundingRule& rule) {
  const int precision = format.mantissa_bits + 1;
  const Unpacked a = UnpackFloat(format, a_code);
  Unpacked b = UnpackFloat(format, b_code);
  Unpacked result;
  if constexpr (kOp == FloatOp::kAdd || kOp == FloatOp::kSubtract) {
    b.negative = b.negative != (kOp == FloatOp::kSubtract);
    result = UnpackedSum(a, b, rule.mode);
  } else if constexpr (kOp == FloatOp::kMultiply) {
    result = UnpackedProduct(a, b, precision);
  } else if constexpr (kOp == FloatOp::kDivide) {
    result = UnpackedQuotient(a, b, precision);
  } else if constexpr (kOp == FloatOp::kFusedMultiplyAdd) {
    result = UnpackedMultiplyAdd(a, b, UnpackFloat(format, c_code), precision, rule.mode);
  } else {
    result = UnpackedRoot(a, precision);
  }
  return PackFloat(format, result, rule, Overflow::kDefault);
}

}  // namespace numcast::internal

#endif  // NUMCAST_SCALAR_OPERATIONS_H_
