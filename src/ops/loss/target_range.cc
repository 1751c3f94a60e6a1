#include "ops/loss/target_range.h"

#include "numcast/scalar/convert.h"
#include "ops/loss/squares.h"

namespace numcast::internal {

TargetRange::TargetRange(PrimitiveType type, Rounding rounding)
    : format_(PartFormat(type)), rule_(RuleFor(ResolveRounding(format_, rounding))) {
  // Every value that could overflow is counted, so that the count does not depend on the seed.
  if (rounding == Rounding::kStochastic) rule_ = {rounding, 0, 0, 0};
}

TargetRange::TargetRange(const Formats& formats) : first_overflow_(formats.FirstOverflow()) {}

bool TargetRange::Overflows(const Unpacked& value) const {
  if (value.category == Category::kZero || format_.kind == Kind::kPred) return false;
  if (format_.kind == Kind::kInvalid) return !IsLarger(first_overflow_, value);
  const auto rounded = [&](int shift) {
    return ShiftAndRound(value.significand, shift, value.negative, rule_);
  };
  if (!format_.is_float()) {
    const std::uint64_t limit = value.negative ? format_.sign_bit() : format_.max_code();
    return value.exponent > 63 || rounded(63 - value.exponent) > limit;
  }
  if (value.negative && !format_.has_sign()) return false;  // It becomes NaN at any size.
  const Unpacked max = UnpackFloat(format_, format_.max_code());
  if (value.exponent != max.exponent) return value.exponent > max.exponent;
  const int dropped_bits = 63 - format_.mantissa_bits;
  return rounded(dropped_bits) > max.significand >> dropped_bits;
}

double TargetRange::FirstOverflow(bool negative) const {
  constexpr Format kDouble = FormatOf(PrimitiveType::kF64);
  const std::uint64_t sign = negative ? kDouble.sign_bit() : 0;
  std::uint64_t fits = 0;
  std::uint64_t overflows = kDouble.infinity_code();
  while (overflows - fits > 1) {
    const std::uint64_t middle = fits + (overflows - fits) / 2;
    (Overflows(UnpackFloat(kDouble, sign | middle)) ? overflows : fits) = middle;
  }
  return FromBits<double>(sign | overflows);
}

}  // namespace numcast::internal
