// Exact decimal numbers, so that a typed value is rounded once and its error is the true one.
#ifndef NUMCAST_CLI_DECIMAL_H_
#define NUMCAST_CLI_DECIMAL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numcast/primitive_type.h"

namespace numcast::cli {

class Decimal {
 public:
  static constexpr int kLimit = 5000;  // Of a typed number's length and exponent.

  Decimal() = default;
  explicit Decimal(std::uint64_t value);

  // Takes "-1.5e3", ".5" and "0x1.8p1".
  static std::optional<Decimal> Parse(std::string_view text);

  // The value of a code, unless it is infinity or NaN.
  static std::optional<Decimal> OfCode(PrimitiveType type, std::uint64_t code);

  bool is_zero() const { return digits_.empty(); }
  bool is_negative() const { return negative_; }  // True for -0.

  Decimal Magnitude() const;
  Decimal TimesPowerOfTwo(int exponent) const;
  Decimal Fraction() const;              // Of the magnitude.
  std::uint64_t WrappedInteger() const;  // The magnitude's integer part, modulo 2^64.
  double Nearest() const;

  // Digits past `precision` are replaced by "...".
  std::string ToString(std::size_t precision) const;

  friend Decimal operator-(const Decimal& a, const Decimal& b);

 private:
  void MultiplyAdd(int factor, int addend);
  void Trim();

  bool negative_ = false;
  std::string digits_;  // No zero at either end.
  int exponent_ = 0;    // Of the last digit.
};

// -1, 0 or 1, as a is less than, equal to or greater than b.
int Compare(const Decimal& a, const Decimal& b);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_DECIMAL_H_
