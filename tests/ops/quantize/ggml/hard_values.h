// Finite inputs on which encoders of ggml's types go wrong.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_GGML_HARD_VALUES_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_GGML_HARD_VALUES_H_

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "numcast/internal/bit_cast.h"

namespace numcast::test {

class HardValues {
 public:
  explicit HardValues(unsigned seed) : random_(seed) {}

  // Each block has one shape and magnitude, or one for each 16 or 32 of its values.
  std::vector<float> Blocks(std::size_t blocks, std::size_t block_values) {
    std::vector<float> values;
    for (std::size_t block = 0; block < blocks; ++block) {
      if (block_values == 256 && Below(24) == 0) {
        AppendDwarfed(values);
        continue;
      }
      const std::size_t run = Below(2) == 0 ? block_values : Pick<std::size_t>({16, 32});
      const int exponent = Exponent(), spread = Pick({1, 1, 4, 30});
      for (std::size_t i = 0; i < block_values; i += run) {
        Append(Shape(run), exponent - Below(spread), values);
      }
    }
    return values;
  }

  // Importance, with one character for each 256 weights: mild, wild, sparse, with runs of zeros, or
  // of a size at which sums leave the range of f32.
  std::vector<float> Importance(std::size_t count) {
    std::vector<float> weights;
    while (weights.size() < count) {
      const int spread = Pick({0, 2, 2, 12}), one_in = Pick({1, 1, 1, 2, 12});
      const int exponent = Below(6) == 0 ? Pick({-140, -70, 40, 120}) : 0;
      const bool has_gaps = Below(6) == 0;
      for (int run = 0; run < 8; ++run) {
        const bool is_gap = has_gaps && Below(2) == 0;
        std::vector<double> shape(32);
        for (double& weight : shape) {
          if (!is_gap && Below(one_in) == 0) weight = std::exp2(spread * normal_(random_));
        }
        Append(shape, exponent, weights);
      }
    }
    weights.resize(count);
    return weights;
  }

 private:
  static constexpr double kMax = std::numeric_limits<float>::max();

  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  double Sign() { return Pick({1.0, -1.0}); }
  // Moves a value by so many places of f32.
  static double Stepped(double value, int places) {
    if (value == 0) return value;
    return internal::BitCast<float>(internal::BitCast<std::int32_t>(static_cast<float>(value)) +
                                    places);
  }

  // Those of weights, those at which some scale or reciprocal leaves its range, and any.
  int Exponent() {
    switch (Below(8)) {
      case 0:
        return Below(280) - 150;
      case 1:
        return Pick({-145, -126, -122, -50, -24, -16, 124}) + Below(9) - 4;
      case 2:
        return 8 + Below(24);
      default:
        return Below(16) - 10;
    }
  }

  std::vector<double> Shape(std::size_t count) {
    std::vector<double> x(count);
    for (double& value : x) value = normal_(random_);
    const auto each = [&](auto change) { std::transform(x.begin(), x.end(), x.begin(), change); };
    const auto somewhere = [&]() -> double& { return x[random_() % count]; };
    const double sign = Sign(), first = x[0];
    switch (Below(14)) {
      case 0:  // Heavy tails.
        each([](double v) { return v * v * v; });
        break;
      case 1:  // One sign.
        each([&, least = Below(3)](double v) { return sign * (std::abs(v) + least); });
        break;
      case 2:  // Zeros of both signs.
        each([&](double) { return 0.0 * Sign(); });
        if (Below(2) == 0) somewhere() = first;
        break;
      case 3:  // The same beside values of one sign.
        each([&](double v) { return v < 0 ? 0.0 * Sign() : sign * v; });
        break;
      case 4:  // Constant, or nearly so.
        each([&, places = Pick({1, 2, 5, 300})](double) { return Stepped(first, Below(places)); });
        break;
      case 5:  // Few values, so that both signs have the largest magnitude.
        each([&](double) { return Sign() * Below(4) * first; });
        break;
      case 6:
      case 7: {  // On and beside the ties of a type whose scale is 1.
        const int peak = Pick({6, 8, 15, 16, 31, 32, 127});
        const int parts = peak == 6 ? 4 : 2;
        const bool from_zero = peak == 15 || peak == 31;
        each([&](double) {
          const double tie = Below(peak * parts) / static_cast<double>(parts);
          return Stepped(from_zero ? tie : tie * Sign(), Below(3) - 1);
        });
        somewhere() = 0;
        somewhere() = from_zero ? peak : peak * sign;
        break;
      }
      case 8:  // A peak just below a power of two.
        somewhere() = Stepped(8 * sign, -Below(50));
        break;
      case 9: {  // A peak that puts a scale on or beside a tie of f16 or of e4m3.
        const double scale = Pick({2047.5 / 1024, 1 + 0x1p-11, 1.0625, 1.9375, 1.5, 1.875});
        each([](double v) { return v / 8; });
        somewhere() = Stepped(sign * scale * Pick({1, 6, 127}), Below(5) - 2);
        break;
      }
      case 10:  // The precision of bf16.
        each([](double v) {
          return internal::BitCast<float>(internal::BitCast<std::uint32_t>(static_cast<float>(v)) &
                                          0xffff0000);
        });
        break;
      case 11:
        somewhere() *= 1000;
        break;
      default:
        break;
    }
    return x;
  }

  static void Append(const std::vector<double>& shape, int exponent, std::vector<float>& values) {
    for (const double value : shape) {
      values.push_back(static_cast<float>(std::clamp(std::ldexp(value, exponent), -kMax, kMax)));
    }
  }

  // One group of Q4_K has a large offset, and then none has more than a tiny range.
  void AppendDwarfed(std::vector<float>& values) {
    values.insert(values.end(), 32, -60000);
    for (int group = 1; group < 8; ++group) {
      const double level = -300 - Below(700);
      for (int i = 0; i < 32; ++i) values.push_back(static_cast<float>(Stepped(level, Below(9))));
    }
  }

  std::mt19937 random_;
  std::normal_distribution<double> normal_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_GGML_HARD_VALUES_H_
