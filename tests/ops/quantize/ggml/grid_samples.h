// Values and importance that are the same on every platform, for comparing errors with ggml's.
#ifndef NUMCAST_TESTS_OPS_QUANTIZE_GGML_GRID_SAMPLES_H_
#define NUMCAST_TESTS_OPS_QUANTIZE_GGML_GRID_SAMPLES_H_

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "numcast/internal/bit_cast.h"

namespace numcast::test {

// With random bytes, so many blocks use every row of the largest grid.
inline constexpr std::size_t kBlocksForEveryRow = 1024;

inline std::vector<std::uint8_t> RandomBlocks(std::size_t block_bytes, std::size_t blocks) {
  std::mt19937 random(1);
  std::vector<std::uint8_t> bytes(blocks * block_bytes);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

// Of the finite values and their places.
inline std::uint64_t Checksum(const std::vector<float>& values) {
  std::uint64_t sum = 0;
  for (const float value : values) {
    sum = sum * 1000003 + (std::isfinite(value) ? internal::BitCast<std::uint32_t>(value) : 0);
  }
  return sum;
}

inline constexpr std::size_t kSampleValues = 1 << 14;

enum class Tails { kNormal, kHeavy };

// Of the size of a model's weights. The heavy tails are Student's, with three degrees of freedom.
inline std::vector<float> SampleValues(Tails tails, std::size_t count) {
  std::mt19937 random(1);
  const auto normal = [&] {
    double sum = -6;
    for (int i = 0; i < 12; ++i) sum += std::ldexp(static_cast<double>(random()), -32);
    return sum;
  };
  std::vector<float> values(count);
  for (float& value : values) {
    double squares = 0;
    for (int i = 0; i < 3; ++i) squares += tails == Tails::kHeavy ? std::pow(normal(), 2) : 1;
    value = static_cast<float>(0.02 * normal() / std::sqrt(squares / 3));
  }
  return values;
}

// Powers of two from 1 to 32, and a thousand times that in one column of 200.
inline std::vector<float> SampleImportance(std::size_t count) {
  std::mt19937 random(2);
  std::vector<float> importance(count);
  for (float& weight : importance) {
    weight = static_cast<float>(1 << random() % 6);
    if (random() % 200 == 0) weight *= 1000;
  }
  return importance;
}

// The weighted sum of squared errors, as a share of that of zeros. No importance means equal
// weights.
inline double RelativeError(const std::vector<float>& values, const std::vector<float>& decoded,
                            const std::vector<float>& importance) {
  double error = 0, total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double weight = importance.empty() ? 1 : importance[i];
    error += weight * std::pow(double{values[i]} - decoded[i], 2);
    total += weight * std::pow(double{values[i]}, 2);
  }
  return error / total;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_OPS_QUANTIZE_GGML_GRID_SAMPLES_H_
