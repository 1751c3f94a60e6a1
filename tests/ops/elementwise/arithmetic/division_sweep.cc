// Checks bulk f16 and bf16 division on all 2^32 pairs of operands, in all six modes, on the active
// back end. scripts/sweep-division runs it.
//
// The oracle neither divides nor rounds. For one divisor, it walks up the dividends and the
// candidate quotients together, and compares products, which a double holds exactly.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "numcast/arithmetic.h"
#include "numcast/backend.h"
#include "ops/elementwise/arithmetic/hard_cases.h"

namespace numcast::test {
namespace {

using Code = std::uint16_t;
constexpr std::size_t kSign = 0x8000;
constexpr std::size_t kCodes = 0x10000;
// Kernels treat neighbouring vectors differently. The dividends of a negative divisor are moved by
// the widest vector, so that each pair of magnitudes goes both ways.
constexpr std::size_t kShift = 16;

enum Rest : Code { kExact, kBelowHalf, kHalf, kAboveHalf, kNever };

class Oracle {
 public:
  explicit Oracle(PrimitiveType type)
      : infinity_(static_cast<Code>(MaxBits(type) + 1)),
        nan_(static_cast<Code>(infinity_ + MinNormalBits(type) / 2)) {
    // The code of infinity gets the power of two that would follow the largest value.
    const int bits = MantissaBits(type);
    for (int code = 0; code <= infinity_; ++code) {
      const int binade = std::max(code >> bits, 1);
      values_.push_back(
          std::ldexp(code - ((binade - 1) << bits), binade - ExponentBias(type) - bits));
    }
  }

  void SetDivisor(std::size_t b) {
    std::fill(rests_.begin(), rests_.end(), kExact);
    std::fill(inner_.begin(), inner_.end(), nan_);
    if (b == 0) std::fill_n(inner_.begin() + 1, infinity_, infinity_);
    if (b == infinity_) std::fill_n(inner_.begin(), infinity_, 0);
    if (b == 0 || b >= infinity_) return;

    const double divisor = values_[b];
    std::size_t q = 0;
    for (std::size_t a = 0; a < infinity_; ++a) {
      const double dividend = values_[a];
      while (q + 1 < infinity_ && values_[q + 1] * divisor <= dividend) ++q;
      const double half = (values_[q] + values_[q + 1]) * 0.5 * divisor;
      inner_[a] = static_cast<Code>(q);
      rests_[a] = static_cast<Code>((dividend > values_[q] * divisor) + (dividend >= half) +
                                    (dividend > half));
    }
    inner_[infinity_] = infinity_;
  }

  // The quotient of each dividend's code, and then of the first kShift again.
  const std::vector<Code>& Quotients(Rounding mode) {
    for (const bool negative : {false, true}) {
      const Rest if_even = LeastRestRoundedAway(mode, negative, false);
      const Rest if_odd = LeastRestRoundedAway(mode, negative, true);
      const Code sign = negative ? kSign : 0;
      const Code nan = nan_;
      Code* out = quotients_.data() + sign;
      for (std::size_t a = 0; a < kSign; ++a) {
        const Code inner = inner_[a];
        const bool away = rests_[a] >= ((inner & 1) != 0 ? if_odd : if_even);
        out[a] = static_cast<Code>((inner + away) | (inner == nan ? 0 : sign));
      }
    }
    std::copy_n(quotients_.begin(), kShift, quotients_.begin() + kCodes);
    return quotients_;
  }

 private:
  static Rest LeastRestRoundedAway(Rounding mode, bool negative, bool odd) {
    if (mode == Rounding::kNearestEven) return odd ? kHalf : kAboveHalf;
    if (mode == Rounding::kNearestAway) return kHalf;
    const bool away =
        mode == (negative ? Rounding::kDown : Rounding::kUp) || (mode == Rounding::kToOdd && !odd);
    return away ? kBelowHalf : kNever;
  }

  const Code infinity_;
  const Code nan_;
  std::vector<double> values_;
  std::vector<Code> inner_ = std::vector<Code>(kSign);  // Rounded toward zero.
  std::vector<Code> rests_ = std::vector<Code>(kSign);
  std::vector<Code> quotients_ = std::vector<Code>(kCodes + kShift);
};

bool Sweep(PrimitiveType type) {
  const auto view = [type](Code* codes, std::size_t count) {
    return MutableArrayView(type, {reinterpret_cast<std::byte*>(codes), 2 * count}, count);
  };
  std::vector<Code> dividends(2 * kCodes);
  for (std::size_t i = 0; i < dividends.size(); ++i) dividends[i] = static_cast<Code>(i);
  std::vector<Code> out(kCodes);
  Oracle oracle(type);
  std::uintmax_t checked = 0;

  for (std::size_t magnitude = 0; magnitude < kSign; ++magnitude) {
    oracle.SetDivisor(magnitude);
    for (const Rounding mode : kDeterministicModes) {
      const std::vector<Code>& quotients = oracle.Quotients(mode);
      // -a / -b is a / b.
      for (const std::size_t sign : {std::size_t{0}, kSign}) {
        const std::size_t shift = sign != 0 ? kShift : 0;
        auto b = static_cast<Code>(sign | magnitude);
        Code* a = &dividends[sign + shift];
        const Code* right = &quotients[shift];
        if (!Divide(view(a, kCodes), view(&b, 1), view(out.data(), kCodes), mode).ok())
          return false;
        checked += kCodes;
        if (std::equal(out.begin(), out.end(), right)) continue;
        const auto [got, expected] = std::mismatch(out.begin(), out.end(), right);
        std::printf("%s gives %x, not %x\n",
                    Describe(Op::kDivide, type, mode, {a[got - out.begin()], b}).c_str(), *got,
                    *expected);
        return false;
      }
    }
  }
  std::printf("%s on %s: all %ju quotients are right\n", Name(type).data(),
              Name(ActiveBackend()).data(), checked);
  return true;
}

}  // namespace
}  // namespace numcast::test

int main() {
  if (const absl::Status status = numcast::CheckBackendCap(); !status.ok()) {
    std::printf("%s\n", status.ToString().c_str());
    return 2;
  }
  using numcast::PrimitiveType;
  using numcast::test::Sweep;
  return Sweep(PrimitiveType::kF16) && Sweep(PrimitiveType::kBF16) ? 0 : 1;
}
