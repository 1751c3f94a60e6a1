// What a conversion lost, worked out from the oracle's values in plain doubles, and the checks of a
// record against it.
#ifndef NUMCAST_TESTS_OPS_LOSS_EXPECTED_LOSS_H_
#define NUMCAST_TESTS_OPS_LOSS_EXPECTED_LOSS_H_

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "numcast/loss.h"
#include "ops/quantize/arrays.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {

// high + low. Only a 64-bit integer has a low part.
struct Number {
  double value() const { return high + low; }

  double high;
  double low = 0;
};

inline Number NumberOf(PrimitiveType type, std::uint64_t code) {
  if (IsFloat(type) || BitWidth(type) < 64) return {ValueOf(type, code)};
  const bool negative = type == PrimitiveType::kS64 && code >> 63 != 0;
  const std::uint64_t size = negative ? 0 - code : code;
  const double sign = negative ? -1 : 1;
  return {sign * static_cast<double>(size >> 32 << 32),
          sign * static_cast<double>(size << 32 >> 32)};
}

// For a finite value.
inline bool Overflows(PrimitiveType from, std::uint64_t code, PrimitiveType to, Rounding mode) {
  const Number x = NumberOf(from, code);
  if (mode == Rounding::kStochastic) mode = x.value() < 0 ? Rounding::kDown : Rounding::kUp;
  const double max = ValueOf(to, MaxBits(to));
  if (to == PrimitiveType::kPred) return false;
  if (IsFloat(to)) {
    // Half the value rounds alike, and has room to do so.
    const double half = ValueOf(to, CodeOf(to, x.value() / 2, mode, Overflow::kSaturate));
    return std::abs(half) > max / 2;
  }
  const auto rounded = static_cast<std::int64_t>(
      Oracle(from, PrimitiveType::kS64, code).Result(mode, Overflow::kSaturate));
  if (to == PrimitiveType::kS64) return x.high >= 0x1p63 || x.high < -0x1p63;
  if (to == PrimitiveType::kU64) return x.high >= 0x1p64 || rounded < 0;
  const auto whole = static_cast<double>(rounded);
  return whole > max || whole < ValueOf(to, LowestBits(to));
}

using Counts = std::array<std::uint64_t, 7>;

inline Counts CountsOf(const Loss& loss) {
  return {loss.overflowed,     loss.lost_infinities, loss.lost_nans,  loss.became_nan,
          loss.lost_imaginary, loss.clipped,         loss.became_zero};
}

inline auto BitsOf(const Loss& loss) {
  return std::tuple(CountsOf(loss), loss.error_squares.fraction, loss.error_squares.exponent,
                    loss.source_squares.fraction, loss.source_squares.exponent, loss.screened);
}

// The norm of the numbers, over 2^exponent.
inline double ScaledNorm(const std::vector<double>& numbers, int exponent) {
  double norm = 0;
  for (const double number : numbers) norm = std::hypot(norm, std::ldexp(number, -exponent));
  return norm;
}

inline void ExpectSumOf(const std::vector<double>& numbers, const SumOfSquares& sum) {
  if (sum.fraction == 0) {
    EXPECT_EQ(ScaledNorm(numbers, 0), 0);
    return;
  }
  EXPECT_TRUE(sum.fraction >= 1 && sum.fraction < 2) << sum.fraction;
  EXPECT_NEAR(ScaledNorm(numbers, sum.exponent / 2),
              std::sqrt(std::ldexp(sum.fraction, sum.exponent % 2)), 1e-12);
}

class ExpectedLoss {
 public:
  void Add(Number from, Number to, bool overflows, bool is_past_scale = false,
           double imaginary = 0) {
    const double x = from.value(), y = to.value();
    const bool is_finite = std::isfinite(x);
    counts_.overflowed += is_finite && overflows;
    counts_.lost_infinities += std::isinf(x) && y != x;
    counts_.lost_nans += std::isnan(x) && !std::isnan(y);
    counts_.became_nan += is_finite && !overflows && std::isnan(y);
    counts_.clipped += is_finite && !overflows && is_past_scale;
    counts_.lost_imaginary += imaginary != 0;
    counts_.became_zero += is_finite && (x != 0 || imaginary != 0) && y == 0;
    if (is_finite && std::isfinite(y)) {
      errors_.push_back((to.high - from.high) + (to.low - from.low));
      sources_.push_back(x);
    }
    if (std::isfinite(imaginary)) {
      errors_.push_back(imaginary);
      sources_.push_back(imaginary);
    }
  }

  using Function = std::function<absl::StatusOr<Loss>()>;

  // On every back end, `measure` gives this loss, and `screen` keeps its promises. Returns whether
  // it screened.
  bool Check(const Function& measure, const Function& screen) const {
    const Loss measured = OnEveryBackend(measure);
    EXPECT_EQ(CountsOf(measured), CountsOf(counts_));
    ExpectSumOf(errors_, measured.error_squares);
    ExpectSumOf(sources_, measured.source_squares);
    EXPECT_FALSE(measured.screened);

    const Loss screened = OnEveryBackend(screen);
    if (!screened.screened) {
      EXPECT_EQ(BitsOf(screened), BitsOf(measured));
      return false;
    }
    EXPECT_EQ(CountsOf(screened), Counts{});
    EXPECT_EQ(CountsOf(measured), (Counts{0, 0, 0, 0, 0, counts_.clipped, counts_.became_zero}));
    // Sums over chunks are safe if no record claims more room below one half than there is.
    const int exponent = measured.source_squares.exponent;
    EXPECT_GE(Room(screened, exponent), 0);
    EXPECT_LE(Room(screened, exponent), Room(measured, exponent) + 1e-12);
    return true;
  }

 private:
  static Loss OnEveryBackend(const Function& function) {
    std::optional<Loss> first;
    ForEachBackend([&] {
      const absl::StatusOr<Loss> loss = [&] {
        const HostileFloatMode mode;
        return function();
      }();
      ASSERT_TRUE(IsOk(loss));
      if (!first) first = *loss;
      EXPECT_EQ(BitsOf(*loss), BitsOf(*first));
    });
    return first.value_or(Loss{});
  }

  static double Room(const Loss& loss, int exponent) {
    const auto scaled = [&](const SumOfSquares& sum) {
      return std::ldexp(sum.fraction, sum.exponent - exponent);
    };
    return scaled(loss.source_squares) / 4 - scaled(loss.error_squares);
  }

  Loss counts_;
  std::vector<double> errors_, sources_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_LOSS_EXPECTED_LOSS_H_
