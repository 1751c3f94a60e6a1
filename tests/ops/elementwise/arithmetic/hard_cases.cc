#include "ops/elementwise/arithmetic/hard_cases.h"

#include <algorithm>
#include <random>
#include <sstream>

namespace numcast::test {
namespace {

using Code = std::uint64_t;
using Wide = unsigned __int128;

Code Bit(int position) { return Code{1} << position; }

int Length(Wide x) {
  int length = 0;
  for (; x != 0; x >>= 1) ++length;
  return length;
}

// Modulo 2^64.
Code InverseOfOdd(Code x) {
  Code inverse = x;
  for (int i = 0; i < 5; ++i) inverse *= 2 - x * inverse;
  return inverse;
}

class Builder {
 public:
  explicit Builder(PrimitiveType type)
      : precision_(MantissaBits(type) + 1),
        max_exponent_(ExponentBias(type)),
        min_exponent_(1 - max_exponent_),
        sign_(Bit(BitWidth(type) - 1)),
        infinity_(MaxBits(type) + 1) {}

  std::vector<Operands> Build(Op op, int rounds) {
    AddSpecials(op);
    for (int round = 0; round < rounds; ++round) {
      const Operands built = BuildOne(op);
      const Operands x = {built.a | (op == Op::kSqrt ? 0 : RandomSign()), built.b | RandomSign(),
                          built.c | RandomSign()};
      cases_.push_back(x);
      for (const Code step : {Code{1}, ~Code{0}}) {
        Append({x.a + step, x.b, x.c});
        if (op != Op::kSqrt && op != Op::kReciprocal) Append({x.a, x.b + step, x.c});
        if (op == Op::kFma) Append({x.a, x.b, x.c + step});
      }
      Append({random_(), random_(), random_()});
    }
    // Ordinary values in a row: kernels take their fastest route only if a whole vector can.
    for (int round = 0; round < rounds; ++round) {
      near_one_ = true;
      cases_.push_back(BuildOne(op));
      cases_.back().a |= op == Op::kSqrt ? 0 : RandomSign();
    }
    return cases_;
  }

 private:
  int Between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<Code>(high - low + 1));
  }
  Code RandomSign() { return random_() & sign_; }
  Code Odd(int length) { return (random_() & (Bit(length) - 1)) | Bit(length - 1) | 1; }

  void Append(const Operands& x) {
    const Code mask = sign_ | (sign_ - 1);
    cases_.push_back({x.a & mask, x.b & mask, x.c & mask});
  }

  // The number with these digits whose leading one is worth 2^exponent, cut to fit.
  Code Make(Wide digits, int exponent) const {
    if (digits == 0 || exponent <= min_exponent_ - precision_) return 0;
    if (exponent > max_exponent_) return infinity_ - 1;
    const auto significand =
        static_cast<Code>(digits << (128 - Length(digits)) >> (128 - precision_));
    if (exponent < min_exponent_) return significand >> (min_exponent_ - exponent);
    return significand + (static_cast<Code>(exponent - min_exponent_) << (precision_ - 1));
  }

  int ResultExponent() {
    if (near_one_) return Between(-3, 3);
    switch (Between(0, 4)) {
      case 0:
        return Between(min_exponent_ - precision_ - 2, min_exponent_ + 1);
      case 1:  // Here the rounding error underflows.
        return Between(min_exponent_, std::min(min_exponent_ + 2 * precision_ + 2, max_exponent_));
      case 2:
        return Between(max_exponent_ - 1, max_exponent_ + 1);
      default:
        return Between(min_exponent_, max_exponent_);
    }
  }

  // An exponent that leaves `sum` less it in range too, if there is one.
  int PartOf(int sum) {
    if (near_one_) return Between(-3, 3);
    const int lowest = min_exponent_ - (Between(0, 7) == 0 ? precision_ - 1 : 0);
    const int low = std::max(lowest, sum - max_exponent_);
    return Between(low, std::max(low, std::min(max_exponent_, sum - lowest)));
  }

  Code Digits() { return Between(0, 5) == 0 ? Bit(precision_) - 1 : Odd(Between(1, precision_)); }

  // b's last digit lies at or near half a unit of a, or b cancels most of a.
  Operands Sum() {
    const int exponent = ResultExponent();
    const Code a = Make(Between(0, 1) == 0 ? Digits() : Odd(precision_ + 1), exponent);
    if (Between(0, 7) == 0) return {a, a ^ (Odd(Between(1, precision_ - 1)) >> 1)};
    const int length = Between(1, precision_);
    const int offset = Between(0, 3) == 0 ? Between(-2 * precision_, 1) : Between(-1, 1);
    const Code b = Make(Odd(length), exponent - precision_ + length - 1 + offset);
    return Between(0, 1) == 0 ? Operands{a, b} : Operands{b, a};
  }

  // Two factors whose product is short, or has low digits 1 unit or less from 00..0 or 10..0.
  std::pair<Code, Code> Factors() {
    if (Between(0, 1) == 0) {
      const int length = Between(1, precision_);
      return {Odd(length), Odd(std::clamp(precision_ - length + Between(0, 2), 1, precision_))};
    }
    const Code a = Odd(precision_);
    const Code low = Bit(precision_ - Between(1, 2)) * static_cast<Code>(Between(0, 3)) +
                     static_cast<Code>(Between(-1, 1));
    return {a, std::max<Code>(low * InverseOfOdd(a) & (Bit(precision_) - 1), 1)};
  }

  Operands Product(Code a, Code b, int exponent) {
    const int sum = exponent - (Length(Wide{a} * b) - Length(a) - Length(b) + 1);
    const int part = PartOf(sum);
    return {Make(a, part), Make(b, sum - part)};
  }

  // Either b divides a, or q * b is 1 away from a * 2^length for an odd q of about `length` digits.
  Operands Quotient() {
    Code b = Odd(Between(1, precision_));
    Wide a = Wide{b} * Odd(Between(1, std::max(1, precision_ - Length(b))));
    if (Between(0, 1) == 0) {
      const int length = precision_ + Between(0, 1);
      const bool above = Between(0, 1) == 0;
      b = Odd(precision_);
      const Code q = (above ? InverseOfOdd(b) : 0 - InverseOfOdd(b)) & (Bit(length) - 1);
      a = (Wide{q} * b + 1) >> length;
    }
    const int exponent = ResultExponent();
    const int part = PartOf(exponent);
    return {Make(a, part), Make(b, part - exponent)};
  }

  Operands MultiplyAdd() {
    const auto [a, b] = Factors();
    const Wide product = Wide{a} * b;
    const int exponent = ResultExponent();
    const int kind = Between(0, 4);
    // The product is at or near half a unit of c.
    if (kind == 0) {
      const Code power = Bit(Between(1, precision_ - 1));
      Operands x = Product(power + 1, power - 1, exponent - precision_ - Between(1, 2));
      x.c = Make(Digits(), exponent);
      return x;
    }
    Operands x = Product(a, b, exponent);
    const int excess = std::max(0, Length(product) - precision_ - Between(0, 1));
    const Wide low = product & ((Wide{1} << excess) - 1);
    if (kind == 1) x.c = Make(product, exponent);  // Cancels the high digits.
    if (kind == 2) x.c = Make(low, exponent - Length(product) + Length(low));
    if (kind == 3) x.c = Make(Digits(), exponent + Between(-3 * precision_, 2 * precision_));
    if (kind == 4) x.c = Make(Digits(), ResultExponent());
    return x;
  }

  // A short square, or the high digits of a square whose low digits are all but 0.
  Operands Radicand() {
    Code root = Odd(Between(1, precision_ / 2));
    Wide square = Wide{root} * root;
    if (Between(0, 3) != 0) {
      const int length = precision_ + Between(0, 1);
      const auto residue = 8 * static_cast<Code>(Between(-2 * precision_, 2 * precision_)) + 1;
      root = 1;
      for (int bit = 3; bit < precision_ + 2; ++bit) {
        if (((root * root - residue) & Bit(bit)) != 0) root += Bit(bit - 1);
      }
      root = (Between(0, 1) == 0 ? root : 0 - root) & (Bit(length) - 1);
      square = Wide{root} * root + Bit(precision_ - 2);
    }
    return {Make(square, ResultExponent() / 2 * 2 + (Length(square) - 1) % 2)};
  }

  Operands BuildOne(Op op) {
    switch (op) {
      case Op::kAdd:
      case Op::kSubtract:
        return Sum();
      case Op::kMultiply: {
        const auto [a, b] = Factors();
        return Product(a, b, ResultExponent());
      }
      case Op::kDivide:
        return Quotient();
      case Op::kFma:
        return MultiplyAdd();
      case Op::kSqrt:
        return Radicand();
      default:
        return {Make(Digits(), -ResultExponent())};
    }
  }

  void AddSpecials(Op op) {
    const Code normal = Bit(precision_ - 1);
    const Code one = Make(1, 0);
    std::vector<Code> values = {
        0, 1, normal, one, one + 1, Make(1, 1), infinity_ - 1, infinity_, infinity_ + 1};
    if (op != Op::kFma) {
      values.insert(values.end(), {2, 3, normal - 1, normal + 1, one - 1, Make(1, -1), Make(3, 1),
                                   Make(1, max_exponent_ - precision_), Make(1, max_exponent_),
                                   infinity_ + normal / 2, sign_ - 1});
    }
    for (std::size_t i = 0, count = values.size(); i < count; ++i) {
      values.push_back(values[i] | sign_);
    }
    const std::vector<Code> unused = {0};
    for (const Code a : values) {
      for (const Code b : op == Op::kSqrt || op == Op::kReciprocal ? unused : values) {
        for (const Code c : op == Op::kFma ? values : unused) cases_.push_back({a, b, c});
      }
    }
  }

  const int precision_;
  const int max_exponent_;
  const int min_exponent_;
  const Code sign_;
  const Code infinity_;
  bool near_one_ = false;
  std::mt19937_64 random_;
  std::vector<Operands> cases_;
};

}  // namespace

std::vector<Operands> HardCases(Op op, PrimitiveType type, int rounds) {
  return Builder(type).Build(op, rounds);
}

std::string Describe(Op op, PrimitiveType type, Rounding mode, const Operands& operands) {
  constexpr const char* kNames[] = {"add", "subtract", "multiply",  "divide",
                                    "fma", "sqrt",     "reciprocal"};
  std::ostringstream text;
  text << Name(type) << ' ' << kNames[static_cast<int>(op)] << ", " << Name(mode) << ": "
       << std::hex << operands.a << ' ' << operands.b << ' ' << operands.c;
  return text.str();
}

}  // namespace numcast::test
