// What a FloatFormat's codes stand for and what values round to, from the manual and the draft of
// P3109. It reads only the format's fields, and searches among the codes for a value's neighbours.
#ifndef NUMCAST_TESTS_SUPPORT_FORMAT_ORACLE_H_
#define NUMCAST_TESTS_SUPPORT_FORMAT_ORACLE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "numcast/float_format.h"

namespace numcast::test {

class FormatOracle {
 public:
  explicit FormatOracle(const FloatFormat& format)
      : format_(format),
        binade_(std::uint64_t{1} << format.mantissa_bits),
        end_(binade_ << format.exponent_bits),
        sign_(format.has_sign ? end_ : 0),
        max_(end_ - 1) {
    if (format.nans == NanCodes::kIeee) {
      max_ -= binade_;
      nan_ = end_ - (binade_ + 1) / 2;
    } else {
      max_ -= (format.nans == NanCodes::kAllOnes ? 1u : 0u) + (format.has_infinity ? 1u : 0u);
      nan_ = format.nans == NanCodes::kAllOnes ? end_ - 1 : sign_;
    }
  }

  std::uint64_t max() const { return max_; }

  // The value of a magnitude, as if no code were special, and the distance to the next value.
  double Size(std::uint64_t magnitude) const {
    if (magnitude < binade_ && format_.has_zero) {
      return format_.has_subnormals ? static_cast<double>(magnitude) * Step(0) : 0;
    }
    return static_cast<double>(binade_ + magnitude % binade_) * Step(magnitude);
  }
  double Step(std::uint64_t magnitude) const {
    const int field = std::max(static_cast<int>(magnitude / binade_), format_.has_zero ? 1 : 0);
    return std::ldexp(1, field - format_.bias - (IsFlushed(magnitude) ? 0 : format_.mantissa_bits));
  }

  double Value(std::uint64_t code) const {
    const std::uint64_t magnitude = code % end_;
    const bool negative = (code & sign_) != 0;
    if (format_.nans == NanCodes::kNegativeZero && negative && magnitude == 0) return NAN;
    double size = Size(magnitude);
    if (magnitude > max_) size = format_.has_infinity && magnitude == max_ + 1 ? HUGE_VAL : NAN;
    return std::copysign(size, negative ? -1.0 : 1.0);
  }

  // A NaN has no payload.
  std::uint64_t Code(double x, const FormatOptions& options, std::uint16_t random = 0) const {
    const bool negative = std::signbit(x), has_nan = format_.nans != NanCodes::kNone;
    const bool by_policy = options.saturation == Saturation::kDefault;
    const bool clamps = options.overflow != Overflow::kDefault;
    const std::uint64_t sign = negative ? sign_ : 0;
    const std::uint64_t nan =
        nan_ | (options.overflow == Overflow::kSaturateUnsignedNaN ? 0 : sign);
    if (std::isnan(x)) return has_nan ? nan : clamps ? max_ : 0;
    if (x == 0 && !format_.has_zero && by_policy && !clamps && has_nan) return nan;

    const std::uint64_t magnitude = Rounded(x, options.rounding, random);
    if (x < 0 && !format_.has_sign) return has_nan && BecomesNaN(x, magnitude, options) ? nan : 0;
    if (magnitude == 0 && format_.nans == NanCodes::kNegativeZero) return 0;
    if (magnitude <= max_) return sign | magnitude;
    if (IsClamped(x, options)) return sign | max_;
    if (format_.has_infinity) return sign | (max_ + 1);
    return by_policy && has_nan ? nan : sign | max_;
  }

 private:
  bool IsFlushed(std::uint64_t magnitude) const {
    return magnitude < binade_ && format_.has_zero && !format_.has_subnormals;
  }

  // Anything above max_ is an overflow.
  std::uint64_t Rounded(double x, Rounding mode, std::uint16_t random) const {
    const double size = std::fabs(x);
    if (std::isinf(x)) return max_ + 1;
    std::uint64_t below = 0;
    for (std::uint64_t limit = max_ + 1; below < limit;) {
      const std::uint64_t middle = limit - (limit - below) / 2;
      Size(middle) <= size ? below = middle : limit = middle - 1;
    }
    if (IsFlushed(below)) below = 0;
    if (size <= Size(below) || below > max_) return below;
    const double part = (size - Size(below)) / Step(below);
    const bool is_odd = below % 2 == 1 || (binade_ == 1 && !format_.has_zero);
    bool goes_up = part > 0.5 || (part == 0.5 && (is_odd || mode == Rounding::kNearestAway));
    if (mode == Rounding::kTowardZero) goes_up = false;
    if (mode == Rounding::kUp || mode == Rounding::kDown)
      goes_up = (mode == Rounding::kUp) == (x > 0);
    if (mode == Rounding::kToOdd) goes_up = !is_odd;
    if (mode == Rounding::kStochastic) goes_up = std::floor(part * 65536) + random >= 65536;
    return !goes_up ? below : IsFlushed(below) ? binade_ : below + 1;
  }

  // For a negative value in a format without a sign.
  bool BecomesNaN(double x, std::uint64_t magnitude, const FormatOptions& options) const {
    if (options.saturation != Saturation::kNone) return options.saturation == Saturation::kDefault;
    if (std::isinf(x)) return true;
    return (magnitude != 0 || !format_.has_zero) && options.rounding != Rounding::kTowardZero &&
           options.rounding != Rounding::kUp;
  }

  // For a value past the largest.
  bool IsClamped(double x, const FormatOptions& options) const {
    const Rounding mode = options.rounding;
    if (options.overflow != Overflow::kDefault || options.saturation == Saturation::kFinite) {
      return true;
    }
    if (std::isinf(x)) return false;
    if (options.saturation == Saturation::kPropagate) return true;
    if (mode == Rounding::kToOdd) {
      return options.saturation == Saturation::kDefault || !format_.has_sign;
    }
    return mode == Rounding::kTowardZero || mode == (x > 0 ? Rounding::kDown : Rounding::kUp);
  }

  FloatFormat format_;
  std::uint64_t binade_, end_, sign_, max_, nan_ = 0;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_FORMAT_ORACLE_H_
