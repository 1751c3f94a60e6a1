// Brings a block's values and weights into integers, and its scale back into an f16.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_FIXED_POINT_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_FIXED_POINT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "kernels/quantize/ggml/grids/types.h"
#include "numcast/scalar/unpacked.h"

namespace numcast::internal::grids {

inline constexpr std::uint32_t kFloatMagnitude = 0x7fffffff;
inline constexpr std::uint32_t kMaxHalfCode = 0x7bff;
inline constexpr int kFloatBias = 127, kFractionBits = 23, kHalfFractionBits = 10;
inline constexpr int kLeastHalfExponent = -24;

// No value of a FixedBlock is above 2^kFixedBits, and no weight above twice that.
inline constexpr int kFixedBits = 20;

struct FixedBlock {
  std::int32_t values[kBlockValues];
  std::int32_t weights[kBlockValues];  // At least 1, so that no value is given up.
};

inline std::uint32_t FloatCodeAt(const void* floats, std::size_t index) {
  std::uint32_t code;
  std::memcpy(&code, static_cast<const char*>(floats) + index * sizeof code, sizeof code);
  return code;
}

inline std::uint32_t LargestMagnitude(const void* floats) {
  std::int32_t largest = 0;
  for (std::size_t i = 0; i < kBlockValues; ++i) {
    largest =
        std::max(largest, static_cast<std::int32_t>(FloatCodeAt(floats, i) & kFloatMagnitude));
  }
  return static_cast<std::uint32_t>(largest);
}

// Subnormals have the exponent of the least normal numbers.
inline int BiasedExponent(std::uint32_t magnitude) {
  return std::max(static_cast<int>(magnitude >> kFractionBits), 1);
}

// The magnitude of an f32 in units that put `largest`, if it is normal, just below 2^kFixedBits.
inline std::int32_t ToFixed(std::uint32_t magnitude, std::uint32_t largest) {
  const int exponent = BiasedExponent(magnitude);
  const std::uint32_t digits =
      magnitude - (static_cast<std::uint32_t>(exponent - 1) << kFractionBits);
  const int shift = BiasedExponent(largest) - exponent + kFractionBits + 1 - kFixedBits;
  return static_cast<std::int32_t>(digits >> std::min(shift, 31));
}

// What 1 is worth in those units, as a power of two.
inline int FixedExponent(std::uint32_t largest) {
  return BiasedExponent(largest) - kFloatBias + 1 - kFixedBits;
}

// For a root below 2^12.
inline std::int32_t FloorSquareRoot(std::int32_t square) {
  std::int32_t root = 0;
  for (std::int32_t bit = 1 << 11; bit != 0; bit >>= 1) {
    root += (root + bit) * (root + bit) <= square ? bit : 0;
  }
  return root;
}

// Holds magnitudes to `largest`. As in ggml, a value x with the importance u gets the weight
// u sqrt(2 mean(x x) + x x), which favours the large values.
inline void MakeFixed(const std::byte* in, std::uint32_t largest, const float* importance,
                      FixedBlock& block) {
  for (std::size_t i = 0; i < kBlockValues; ++i) {
    const std::uint32_t code = FloatCodeAt(in, i);
    const std::int32_t magnitude = ToFixed(std::min(code & kFloatMagnitude, largest), largest);
    block.values[i] = magnitude * (1 - 2 * static_cast<std::int32_t>(code >> 31));
  }
  const std::uint32_t heaviest = importance != nullptr ? LargestMagnitude(importance) : 0;
  if (heaviest == 0) {
    std::fill_n(block.weights, kBlockValues, 1 << kFixedBits);
  } else {
    for (std::size_t i = 0; i < kBlockValues; ++i) {
      block.weights[i] = ToFixed(FloatCodeAt(importance, i) & kFloatMagnitude, heaviest);
    }
  }
  // The root is taken of the top bits, which keeps the sum and the products within 32 bits.
  constexpr int kTopBits = 11;
  std::int16_t tops[kBlockValues];
  std::int32_t squares = 0;
  for (std::size_t i = 0; i < kBlockValues; ++i) {
    tops[i] = static_cast<std::int16_t>(std::abs(block.values[i]) >> (kFixedBits - kTopBits));
    squares += tops[i] * tops[i];
  }
  const auto spread = static_cast<std::int16_t>(FloorSquareRoot(squares / int{kBlockValues / 2}));
  for (std::size_t i = 0; i < kBlockValues; ++i) {
    const std::int16_t longer = std::max(tops[i], spread), shorter = std::min(tops[i], spread);
    // The hypotenuse of these two sides, within 3%.
    const int root = longer + std::max(0, (shorter >> 1) - (longer >> 3));
    const auto weight = static_cast<std::uint32_t>(block.weights[i]) * static_cast<unsigned>(root);
    block.weights[i] = static_cast<std::int32_t>(weight >> kTopBits) + 1;
  }
}

// number * 2^exponent, to the nearest integer, for a number that is not negative.
inline std::int64_t ScaleByPower(std::int64_t number, int exponent) {
  return exponent >= 0 ? number << exponent : ((number >> (-exponent - 1)) + 1) >> 1;
}

// The code of the finite f16 that is nearest to number * 2^exponent, for a number above 0.
inline std::uint32_t NearestHalf(std::int64_t number, int exponent) {
  const int length = 64 - LeadingZeros64(static_cast<std::uint64_t>(number));
  const int last_place = std::max(exponent + length - 1 - kHalfFractionBits, kLeastHalfExponent);
  const std::int64_t code = (std::int64_t{last_place - kLeastHalfExponent} << kHalfFractionBits) +
                            ScaleByPower(number, exponent - last_place);
  return static_cast<std::uint32_t>(std::min<std::int64_t>(code, kMaxHalfCode));
}

// The value of such a code, in units of 2^exponent.
inline std::int64_t HalfInUnits(std::uint32_t code, int exponent) {
  const int binade = std::max(static_cast<int>(code >> kHalfFractionBits), 1) - 1;
  const std::int64_t digits = std::int64_t{code} - (binade << kHalfFractionBits);
  return ScaleByPower(digits, binade + kLeastHalfExponent - exponent);
}

}  // namespace numcast::internal::grids

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_FIXED_POINT_H_
