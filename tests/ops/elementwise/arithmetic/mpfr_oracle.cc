#include "ops/elementwise/arithmetic/mpfr_oracle.h"

// mpfr.h declares its uintmax_t functions only after this header.
#include <cstdint>
// clang-format off
#include <mpfr.h>
// clang-format on

#include <algorithm>

namespace numcast::test {
namespace {

class Number {
 public:
  explicit Number(int precision) { mpfr_init2(value_, precision); }
  ~Number() { mpfr_clear(value_); }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;
  mpfr_ptr get() { return value_; }

 private:
  mpfr_t value_;
};

// An IEEE 754 interchange format.
struct Layout {
  explicit Layout(PrimitiveType type)
      : precision(MantissaBits(type) + 1),
        max_exponent(ExponentBias(type)),
        unit_exponent(2 - max_exponent - precision),
        leading_bit(std::uint64_t{1} << MantissaBits(type)),
        sign(std::uint64_t{1} << (BitWidth(type) - 1)),
        infinity(sign - leading_bit) {}

  void Decode(std::uint64_t code, mpfr_ptr x) const {
    const std::uint64_t magnitude = code & (sign - 1);
    const std::uint64_t binade = std::max<std::uint64_t>(magnitude / leading_bit, 1) - 1;
    mpfr_set_uj_2exp(x, magnitude - binade * leading_bit, static_cast<int>(binade) + unit_exponent,
                     MPFR_RNDN);
    if (magnitude == infinity) mpfr_set_inf(x, 1);
    if (magnitude > infinity) mpfr_set_nan(x);
    if ((code & sign) != 0) mpfr_neg(x, x, MPFR_RNDN);
  }

  // Changes x.
  std::uint64_t Encode(mpfr_ptr x) const {
    if (mpfr_nan_p(x)) return infinity + leading_bit / 2;
    const std::uint64_t sign_part = mpfr_signbit(x) ? sign : 0;
    if (!mpfr_regular_p(x)) return sign_part | (mpfr_inf_p(x) ? infinity : 0);
    const long binade = std::max(mpfr_get_exp(x) - precision - unit_exponent, 0L);
    mpfr_abs(x, x, MPFR_RNDN);
    mpfr_mul_2si(x, x, -binade - unit_exponent, MPFR_RNDN);
    return sign_part |
           (static_cast<std::uint64_t>(binade) * leading_bit + mpfr_get_uj(x, MPFR_RNDN));
  }

  // Brings a result of the right precision into the format's range, without rounding it twice.
  // MPFR's exponents are 1 more than IEEE 754's.
  int Confine(mpfr_ptr x, int ternary, mpfr_rnd_t mode) const {
    const mpfr_exp_t emin = mpfr_get_emin();
    const mpfr_exp_t emax = mpfr_get_emax();
    mpfr_set_emin(unit_exponent + 1);
    mpfr_set_emax(max_exponent + 1);
    ternary = mpfr_subnormalize(x, mpfr_check_range(x, ternary, mode), mode);
    mpfr_set_emin(emin);
    mpfr_set_emax(emax);
    return ternary;
  }

  int precision;
  int max_exponent;
  int unit_exponent;  // Of the smallest subnormal.
  std::uint64_t leading_bit;
  std::uint64_t sign;
  std::uint64_t infinity;
};

int Run(Op op, mpfr_ptr result, mpfr_ptr a, mpfr_ptr b, mpfr_ptr c, mpfr_rnd_t mode) {
  switch (op) {
    case Op::kAdd:
      return mpfr_add(result, a, b, mode);
    case Op::kSubtract:
      return mpfr_sub(result, a, b, mode);
    case Op::kMultiply:
      return mpfr_mul(result, a, b, mode);
    case Op::kDivide:
      return mpfr_div(result, a, b, mode);
    case Op::kFma:
      return mpfr_fma(result, a, b, c, mode);
    case Op::kSqrt:
      return mpfr_sqrt(result, a, mode);
    default:
      return mpfr_ui_div(result, 1, a, mode);
  }
}

}  // namespace

RightResults AskMpfr(Op op, PrimitiveType type, const Operands& operands) {
  const Layout layout(type);
  Number a(64), b(64), c(64), result(layout.precision), fine(64);
  layout.Decode(operands.a, a.get());
  layout.Decode(operands.b, b.get());
  layout.Decode(operands.c, c.get());

  bool is_exact = false;
  const auto rounded = [&](mpfr_rnd_t mode) {
    const int ternary = Run(op, result.get(), a.get(), b.get(), c.get(), mode);
    is_exact = layout.Confine(result.get(), ternary, mode) == 0;
    return layout.Encode(result.get());
  };
  const std::uint64_t even = rounded(MPFR_RNDN);
  const std::uint64_t up = rounded(MPFR_RNDU);
  const std::uint64_t down = rounded(MPFR_RNDD);
  const std::uint64_t inner = rounded(MPFR_RNDZ);

  // MPFR has no ties-away. A tie is half the sum of its neighbours.
  bool is_tie = false;
  if (!is_exact && Run(op, fine.get(), a.get(), b.get(), c.get(), MPFR_RNDN) == 0) {
    layout.Decode(up, a.get());
    layout.Decode(down, b.get());
    mpfr_add(a.get(), a.get(), b.get(), MPFR_RNDN);
    mpfr_div_2ui(a.get(), a.get(), 1, MPFR_RNDN);
    is_tie = mpfr_equal_p(a.get(), fine.get()) != 0;
  }
  const std::uint64_t away = is_tie ? inner + 1 : even;
  return {{even, even, away, inner, up, down, is_exact ? inner : inner | 1}, is_exact, is_tie};
}

}  // namespace numcast::test
