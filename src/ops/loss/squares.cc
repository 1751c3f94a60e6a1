#include "ops/loss/squares.h"

#include <algorithm>

#include "numcast/scalar/operations.h"
#include "numcast/scalar/traits.h"

namespace numcast {
namespace internal {
namespace {

constexpr Format kDouble = FormatOf(PrimitiveType::kF64);
constexpr int kPrecision = kDouble.mantissa_bits + 1;
constexpr RoundingRule kNearest = RuleFor(Rounding::kNearestEven);

Unpacked Rounded(const Unpacked& a) {
  if (a.category != Category::kFinite) return a;
  return Normalize(a.negative, ShiftAndRound(a.significand, 64 - kPrecision, a.negative, kNearest),
                   a.exponent - kDouble.mantissa_bits);
}

double ToDouble(const Unpacked& a, Overflow overflow = Overflow::kDefault) {
  return FromBits<double>(PackFloat(kDouble, a, kNearest, overflow));
}

Unpacked FromSumOfSquares(const SumOfSquares& sum) {
  // Far beyond any true sum. It keeps a record that the caller made up from overflowing an int.
  constexpr std::int32_t kFarthest = 1 << 20;
  Unpacked value = UnpackFloat(kDouble, ToBits(sum.fraction));
  value.exponent += std::clamp(sum.exponent, -kFarthest, kFarthest);
  return value;
}

double Norm(const SumOfSquares& sum) {
  return ToDouble(UnpackedRoot(FromSumOfSquares(sum), kPrecision), Overflow::kSaturate);
}

void Add(SumOfSquares& sum, const SumOfSquares& more) {
  sum = ToSumOfSquares(Plus(FromSumOfSquares(sum), FromSumOfSquares(more)));
}

}  // namespace

Unpacked Difference(const Unpacked& a, const Unpacked& b) {
  Unpacked minus_b = b;
  minus_b.negative = !b.negative;
  // UnpackedSum would drop the last bit of a 64-bit integer.
  return Rounded(UnpackedMultiplyAdd(a, PowerOfTwo(0), minus_b, 64, kNearest.mode));
}

Unpacked Square(const Unpacked& a) { return Times(Rounded(a), Rounded(a)); }

Unpacked Plus(const Unpacked& a, const Unpacked& b) {
  return Rounded(UnpackedSum(a, b, kNearest.mode));
}

Unpacked Times(const Unpacked& a, const Unpacked& b) {
  return Rounded(UnpackedProduct(a, b, kPrecision));
}

SumOfSquares ToSumOfSquares(const Unpacked& sum) {
  if (sum.category == Category::kZero) return {};
  return {ToDouble({sum.category, false, 0, sum.significand}), sum.exponent};
}

}  // namespace internal

using namespace internal;

double Loss::error_norm() const { return Norm(error_squares); }

double Loss::source_norm() const { return Norm(source_squares); }

double Loss::relative_error() const {
  const Unpacked error = FromSumOfSquares(error_squares);
  if (error.category == Category::kZero) return 0;
  const Unpacked square = UnpackedQuotient(error, FromSumOfSquares(source_squares), kPrecision);
  return ToDouble(UnpackedRoot(Rounded(square), kPrecision));
}

Loss& Loss::operator+=(const Loss& other) {
  overflowed += other.overflowed;
  lost_infinities += other.lost_infinities;
  lost_nans += other.lost_nans;
  became_nan += other.became_nan;
  clipped += other.clipped;
  lost_imaginary += other.lost_imaginary;
  became_zero += other.became_zero;
  Add(error_squares, other.error_squares);
  Add(source_squares, other.source_squares);
  screened = screened || other.screened;
  return *this;
}

}  // namespace numcast
