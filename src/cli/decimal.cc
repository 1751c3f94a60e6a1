#include "cli/decimal.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "absl/base/casts.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "cli/table.h"
#include "numcast/scalar/convert.h"

namespace numcast::cli {

Decimal::Decimal(std::uint64_t value) : digits_(std::to_string(value)) { Trim(); }

std::optional<Decimal> Decimal::Parse(std::string_view text) {
  if (text.size() > kLimit) return std::nullopt;
  const std::string lower = absl::AsciiStrToLower({text.data(), text.size()});
  absl::string_view rest = lower;
  Decimal number;
  number.negative_ = absl::ConsumePrefix(&rest, "-");
  if (!number.negative_) absl::ConsumePrefix(&rest, "+");
  const bool is_hex = absl::ConsumePrefix(&rest, "0x");
  const std::string_view alphabet = is_hex ? "0123456789abcdef" : "0123456789";

  int exponent = 0;
  if (const std::size_t mark = rest.find(is_hex ? 'p' : 'e'); mark != absl::string_view::npos) {
    if (!absl::SimpleAtoi(rest.substr(mark + 1), &exponent)) return std::nullopt;
    if (exponent < -kLimit || exponent > kLimit) return std::nullopt;
    rest = rest.substr(0, mark);
  }
  if (rest.empty() || rest == ".") return std::nullopt;
  const std::size_t point = rest.find('.');
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (i == point) continue;
    const std::size_t digit = alphabet.find(rest[i]);
    if (digit == std::string_view::npos) return std::nullopt;
    number.MultiplyAdd(static_cast<int>(alphabet.size()), static_cast<int>(digit));
    if (i > point) exponent -= is_hex ? 4 : 1;
  }
  if (is_hex) return number.TimesPowerOfTwo(exponent);
  number.exponent_ = exponent;
  number.Trim();
  return number;
}

std::optional<Decimal> Decimal::OfCode(PrimitiveType type, std::uint64_t code) {
  const auto value = absl::bit_cast<double>(ConvertBits(type, PrimitiveType::kF64, code));
  if (!std::isfinite(value)) return std::nullopt;
  Decimal number;
  if (IsFloat(type)) {
    int exponent = 0;
    const double significand = std::ldexp(std::frexp(std::abs(value), &exponent), 53);
    number = Decimal(static_cast<std::uint64_t>(significand)).TimesPowerOfTwo(exponent - 53);
  } else {
    const std::uint64_t extended = ConvertBits(type, PrimitiveType::kU64, code);
    number = Decimal(value < 0 ? 0 - extended : extended);
  }
  number.negative_ = std::signbit(value);
  return number;
}

void Decimal::MultiplyAdd(int factor, int addend) {
  int carry = addend;
  for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
    carry += (*digit - '0') * factor;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry != 0) digits_.insert(0, std::to_string(carry));
}

void Decimal::Trim() {
  digits_.erase(0, digits_.find_first_not_of('0'));
  for (; !digits_.empty() && digits_.back() == '0'; digits_.pop_back()) ++exponent_;
  if (digits_.empty()) exponent_ = 0;
}

Decimal Decimal::Magnitude() const {
  Decimal magnitude = *this;
  magnitude.negative_ = false;
  return magnitude;
}

Decimal Decimal::TimesPowerOfTwo(int exponent) const {
  Decimal product = *this;
  for (int i = 0; i < std::abs(exponent); ++i) product.MultiplyAdd(exponent > 0 ? 2 : 5, 0);
  product.exponent_ += std::min(exponent, 0);  // A half is five tenths.
  product.Trim();
  return product;
}

Decimal Decimal::Fraction() const {
  Decimal fraction = Magnitude();
  const auto places = static_cast<std::size_t>(std::max(-exponent_, 0));
  fraction.digits_.erase(0, digits_.size() - std::min(places, digits_.size()));
  fraction.Trim();
  return fraction;
}

std::uint64_t Decimal::WrappedInteger() const {
  std::string whole = digits_;
  whole.resize(static_cast<std::size_t>(std::max(static_cast<int>(whole.size()) + exponent_, 0)),
               '0');
  std::uint64_t integer = 0;
  for (const char digit : whole) integer = integer * 10 + static_cast<std::uint64_t>(digit - '0');
  return integer;
}

double Decimal::Nearest() const {
  return std::strtod(Concat(negative_ ? "-0" : "0", digits_, 'e', exponent_).c_str(), nullptr);
}

std::string Decimal::ToString(std::size_t precision) const {
  const char* const sign = negative_ ? "-" : "";
  if (is_zero()) return Concat(sign, 0);
  std::string text = digits_.substr(0, precision);
  const char* const cut = text.size() < digits_.size() ? "..." : "";
  const int point = static_cast<int>(digits_.size()) + exponent_;
  if (point < -3 || point > static_cast<int>(precision)) {
    return Concat(sign, text[0], text.size() > 1 ? "." : "", text.substr(1), cut, 'e', point - 1);
  }
  const auto places = static_cast<std::size_t>(std::abs(point));
  if (point <= 0) return Concat(sign, "0.", std::string(places, '0'), text, cut);
  if (places < text.size()) text.insert(places, ".");
  text.resize(std::max(text.size(), places), '0');
  return Concat(sign, text, cut);
}

Decimal operator-(const Decimal& a, const Decimal& b) {
  Decimal result;
  result.exponent_ = std::min(a.exponent_, b.exponent_);
  const auto aligned = [&](const Decimal& d) {
    return d.digits_ + std::string(static_cast<std::size_t>(d.exponent_ - result.exponent_), '0');
  };
  std::string x = aligned(a);
  std::string y = aligned(b);
  const std::size_t size = std::max(x.size(), y.size()) + 1;
  x.insert(0, size - x.size(), '0');
  y.insert(0, size - y.size(), '0');
  result.negative_ = x < y ? !b.negative_ : a.negative_;
  if (x < y) std::swap(x, y);

  const int y_sign = a.negative_ == b.negative_ ? -1 : 1;
  int carry = 0;
  for (std::size_t i = size; i-- > 0;) {
    const int biased_sum = 10 + (x[i] - '0') + y_sign * (y[i] - '0') + carry;
    x[i] = static_cast<char>('0' + biased_sum % 10);
    carry = biased_sum / 10 - 1;
  }
  result.digits_ = std::move(x);
  result.Trim();
  if (result.is_zero()) result.negative_ = false;
  return result;
}

int Compare(const Decimal& a, const Decimal& b) {
  const Decimal difference = a - b;
  if (difference.is_zero()) return 0;
  return difference.is_negative() ? -1 : 1;
}

}  // namespace numcast::cli
