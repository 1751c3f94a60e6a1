// Internal. Branch-free +, -, * and / on the codes of f16 and bf16, to nearest-even.
// scalar/operations.h defines the results, and scripts/sweep-values compares these with it on every
// pair of operands.
//
// Plain float arithmetic would obey the caller's rounding mode, flush bf16 subnormals, and lose
// NaNs and signed zeros under -ffast-math. So the significands are combined as integers, and only
// that small exact result becomes a float, which normalizes it.
#ifndef NUMCAST_INTERNAL_FAST_OPERATORS_H_
#define NUMCAST_INTERNAL_FAST_OPERATORS_H_

#include <cstdint>

#include "numcast/internal/fast_conversions.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/operations.h"

namespace numcast::internal {

template <PrimitiveType kType>
class FastOperators {
 public:
  template <FloatOp kOp>
  NUMCAST_C_INLINE std::uint32_t Apply(std::int32_t a, std::int32_t b) {
    if constexpr (kOp == FloatOp::kMultiply) {
      return Product(a, b);
    } else if constexpr (kOp == FloatOp::kDivide) {
      return Quotient(a, b);
    } else {
      return Sum(a, kOp == FloatOp::kSubtract ? b ^ kSign : b);
    }
  }

 private:
  static constexpr int kMantissaBits = FormatOf(kType).mantissa_bits;
  static constexpr int kBias = FormatOf(kType).bias;
  static constexpr auto kSign = static_cast<std::int32_t>(FormatOf(kType).sign_bit());
  static constexpr auto kInfinity = static_cast<std::int32_t>(FormatOf(kType).infinity_code());
  static constexpr auto kNaN = static_cast<std::uint32_t>(FormatOf(kType).nan_code());
  // A finite magnitude stands for Significand * 2^(Field - kUnitField).
  static constexpr int kUnitField = kBias + kMantissaBits;

  NUMCAST_C_INLINE std::uint32_t Sum(std::int32_t a, std::int32_t b) {
    const std::int32_t x = a & ~kSign, y = b & ~kSign;
    const std::int32_t larger = Max(x, y), smaller = Min(x, y);
    // From this gap on, the smaller operand is under a quarter of the larger one's last place, and
    // cannot change it. Up to it, the sum has at most 24 significant bits.
    constexpr std::int32_t kWidestGap = kMantissaBits + 3;
    const std::int32_t gap = Min(Field(larger) - Field(smaller), kWidestGap);
    const std::int32_t addend = Significand(smaller) << (kWidestGap - gap);
    const std::int32_t opposite = (a ^ b) >> 15;
    const std::int32_t sum =
        (Significand(larger) << kWidestGap) + ((addend ^ -opposite) + opposite);
    // The larger operand's sign. Equal magnitudes give a negative sum only if both are negative.
    const std::int32_t sign = ((a & b) | (a & (y - x)) | (b & (x - y))) & kSign;
    // Infinities of opposite signs give NaN.
    return Pack(sign, FloatCode(sum), Field(larger) - kUnitField - kWidestGap, sum == 0,
                larger == kInfinity, Max(larger, smaller + opposite) > kInfinity);
  }

  NUMCAST_C_INLINE std::uint32_t Product(std::int32_t a, std::int32_t b) {
    const std::int32_t x = a & ~kSign, y = b & ~kSign;
    const bool zero = Min(x, y) == 0, infinite = Max(x, y) == kInfinity;
    return Pack((a ^ b) & kSign, FloatCode(Significand(x) * Significand(y)),
                Field(x) + Field(y) - 2 * kUnitField, zero, infinite,
                (Max(x, y) > kInfinity) | (zero & infinite));
  }

  NUMCAST_C_INLINE std::uint32_t Quotient(std::int32_t a, std::int32_t b) {
    const std::int32_t x = a & ~kSign, y = b & ~kSign;
    // A quotient is a tie, or more than 2^-23 of itself away from one. So a double that is a few
    // units off, as a reciprocal or a directed mode leaves it, rounds to an f32 on the right side.
    const double quotient = static_cast<double>(Significand(x)) / Max(Significand(y), 1);
    std::uint64_t wide = 0;
    NUMCAST_COPY_BITS(wide, quotient);
    const auto code = static_cast<std::uint32_t>((wide + (1 << 28)) >> 29) - ((1023u - 127) << 23);
    const bool zero = (x == 0) | (y == kInfinity), infinite = (x == kInfinity) | (y == 0);
    return Pack((a ^ b) & kSign, code, Field(x) - Field(y), zero, infinite,
                (Max(x, y) > kInfinity) | (zero & infinite));
  }

  NUMCAST_C_INLINE std::int32_t Min(std::int32_t a, std::int32_t b) { return a < b ? a : b; }
  NUMCAST_C_INLINE std::int32_t Max(std::int32_t a, std::int32_t b) { return a > b ? a : b; }

  NUMCAST_C_INLINE std::int32_t Field(std::int32_t magnitude) {
    return Max(magnitude >> kMantissaBits, 1);
  }
  NUMCAST_C_INLINE std::int32_t Significand(std::int32_t magnitude) {
    return magnitude - ((Field(magnitude) - 1) << kMantissaBits);
  }
  NUMCAST_C_INLINE std::uint32_t FloatCode(std::int32_t integer) {
    return numcast_internal_bits_of(static_cast<float>(integer));
  }

  // The f32 `code` times 2^scale, unless a flag is set. The last one that is set decides.
  NUMCAST_C_INLINE std::uint32_t Pack(std::int32_t sign, std::uint32_t code, std::int32_t scale,
                                      bool zero, bool infinite, bool nan) {
    const auto rounded = static_cast<std::uint32_t>(
        Min(numcast_internal_round(code, scale, kMantissaBits, kBias), kInfinity));
    const std::uint32_t magnitude =
        numcast_internal_choose(infinite, kInfinity, numcast_internal_choose(zero, 0, rounded));
    return numcast_internal_choose(nan, kNaN, static_cast<std::uint32_t>(sign) | magnitude);
  }
};

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_FAST_OPERATORS_H_
