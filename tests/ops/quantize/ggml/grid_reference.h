// The values of ggml's grid types, one at a time. It shares only the grids' rows with the library.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_GGML_GRID_REFERENCE_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_GGML_GRID_REFERENCE_H_

#include <bitset>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

#include "kernels/quantize/ggml/grids/rows.h"

namespace numcast::test {

class GridBlock {
 public:
  GridBlock(std::string_view type, const std::uint8_t* bytes) : type_(type), bytes_(bytes) {}

  float Value(unsigned i) const {
    const unsigned d = type_ != "iq1_m" ? Bits(0, 0, 16)
                                        : Bits(49, 4, 4) | Bits(51, 4, 4) << 4 |
                                              Bits(53, 4, 4) << 8 | Bits(55, 4, 4) << 12;
    const int exponent = static_cast<int>(d >> 10 & 31), fraction = static_cast<int>(d & 1023);
    if (exponent == 31) return std::numeric_limits<float>::quiet_NaN();
    const double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    return static_cast<float>((d >> 15 != 0 ? -size : size) * InUnitsOfD(i));
  }

 private:
  // `count` bits from bit `first` of the little-endian number that starts at `byte`.
  unsigned Bits(unsigned byte, unsigned first, unsigned count) const {
    unsigned bits = 0;
    for (unsigned i = 0; i < count; ++i) {
      bits |= (unsigned{bytes_[byte + (first + i) / 8]} >> (first + i) % 8 & 1) << i;
    }
    return bits;
  }

  double InUnitsOfD(unsigned i) const {
    namespace grids = internal::grids;
    const unsigned r = i / 8, k = i % 8, j = r / 4, l = r % 4, m = i / 4;
    const auto odd = [](unsigned factor) { return 2.0 * factor + 1; };
    const auto sign = [&](unsigned signs) { return (signs >> k & 1) != 0 ? -1 : 1; };
    const auto even_sign = [&](unsigned seven) {
      return sign(std::bitset<7>(seven).count() % 2 == 1 ? seven + 128 : seven);
    };
    const auto two_bit = [&](unsigned row) {
      constexpr double kLevels[] = {1, 3.125, 5.375};
      return kLevels[row >> 2 * k & 3];
    };
    const auto trit = [&](unsigned row, unsigned flag) {
      return (grids::kIq1Rows[row] >> 2 * k & 3) - (flag != 0 ? 1.125 : 0.875);
    };
    if (type_ == "iq1_s") {
      const unsigned row = bytes_[2 + r] + 256 * Bits(34 + 2 * j, 3 * l, 3);
      return odd(Bits(34 + 2 * j, 12, 3)) * trit(row, Bits(34 + 2 * j, 15, 1));
    }
    if (type_ == "iq1_m") {
      const unsigned row = bytes_[r] + 256 * Bits(32, 4 * r, 3);
      return odd(Bits(48 + r / 8 * 2, r / 2 % 4 * 3, 3)) * trit(row, Bits(32, 4 * r + 3, 1));
    }
    if (type_ == "iq2_xxs") {
      return odd(Bits(6 + 8 * j, 28, 4)) * two_bit(grids::kIq2XxsRows[bytes_[2 + 8 * j + l]]) *
             even_sign(Bits(6 + 8 * j, 7 * l, 7));
    }
    if (type_ == "iq2_xs") {
      return odd(Bits(66, r / 2 * 4, 4)) * two_bit(grids::kIq2XsRows[Bits(2 + 2 * r, 0, 9)]) *
             even_sign(Bits(2 + 2 * r, 9, 7));
    }
    if (type_ == "iq2_s") {
      const unsigned row = bytes_[2 + r] + 256 * Bits(66, 2 * r, 2);
      return odd(Bits(74, r / 2 * 4, 4)) * two_bit(grids::kIq2SRows[row]) * sign(bytes_[34 + r]);
    }
    if (type_ == "iq3_xxs") {
      const int rank = grids::kIq3XxsRows[bytes_[2 + m]] >> i % 4 * 4 & 15;
      return odd(Bits(66 + 4 * j, 28, 4)) * (rank == 7 ? 15.5 : 2 * rank + 1) *
             even_sign(Bits(66 + 4 * j, 7 * l, 7));
    }
    const int rank = grids::kIq3SRows[bytes_[2 + m] + 256 * Bits(66, m, 1)] >> i % 4 * 4 & 15;
    return odd(Bits(106, 4 * j, 4)) * (2 * rank + 1) * sign(bytes_[74 + r]);
  }

  std::string_view type_;
  const std::uint8_t* bytes_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_GGML_GRID_REFERENCE_H_
