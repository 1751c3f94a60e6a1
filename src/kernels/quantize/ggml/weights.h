// Turns importance into the weights of a search.
//
// With the importance u, most types give a value x the weight u sqrt(variance + x x). The variance
// is a multiple of the mean square of the value's block, or of its whole row.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_WEIGHTS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_WEIGHTS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/search.h"

namespace numcast::internal::ggml {
namespace {

// The blocks of one call of a codec's EncodeWeighted have at most so many values.
inline constexpr std::size_t kSearchValues = 1024;
// A larger weight counts as this one, so that the sums of a trial stay finite.
inline constexpr float kMostWeight = 0x1p60f;

struct Weighting {
  Weighting From(std::size_t block) const {
    return {importance + block * block_values, variances != nullptr ? variances + block : nullptr,
            block_values};
  }

  const float* importance = nullptr;  // For each value. Without it, a type has weights of its own.
  const float* variances = nullptr;   // For each block. Without them, the importance is the weight.
  std::size_t block_values = 0;
};

// Puts weight i of each group from `first` on in w[i]. The groups' values are in x.
template <std::size_t kSize>
void LoadWeights(const Weighting& weighting, Groups<kSize> groups, std::size_t first,
                 const Floats (&x)[kSize], Floats (&w)[kSize]) {
  groups.in = reinterpret_cast<const std::byte*>(weighting.importance);
  LoadByLane(groups.From(first), w);
  if (weighting.variances != nullptr) {
    const std::size_t block_groups = weighting.block_values / kSize;
    std::int32_t codes[kLaneCount];
    std::size_t block = 0, end = block_groups;
    for (std::size_t lane = 0; lane < kLaneCount; ++lane) {
      for (; end <= first + lane && end < groups.count; end += block_groups) ++block;
      std::memcpy(&codes[lane], weighting.variances + block, sizeof(float));
    }
    const Floats variance = LoadFloats(codes, 0);
    for (std::size_t i = 0; i < kSize; ++i) w[i] = w[i] * SquareRoot(variance + x[i] * x[i]);
  }
  for (Floats& weight : w) weight = AtMost(weight, kMostWeight);
}

// Adds term(|x|) to the lane of x's group, for the first `length` values of each group in order.
// NaN and anything past kBeyondAnyScale count as that.
template <std::size_t kSize, typename Term>
NUMCAST_LANES Floats AddInOrder(Groups<kSize> groups, std::size_t length, Floats sums,
                                const Term& term) {
  for (std::size_t first = 0; first < length; first += kLaneCount) {
    Ints rows[kLaneCount];
    NUMCAST_LANES_UNROLL(16)
    for (std::size_t i = 0; i < kLaneCount; ++i) {
      const Ints magnitudes = LoadInts(groups[i], first) & kMagnitudeBits;
      rows[i] = BitsOf(term(WithBits(Min(magnitudes, IntsOf(kBeyondAnyScale)))));
    }
    Transpose(rows);
    NUMCAST_LANES_UNROLL(16)
    for (std::size_t i = 0; i < kLaneCount; ++i) sums = sums + WithBits(rows[i]);
  }
  return sums;
}

// Adds the squares of each group's first `length` values to its sum, and multiplies by `factor`.
template <std::size_t kSize>
NUMCAST_LANES_OWN_FRAME void AddSquares(Groups<kSize> groups, std::size_t length, float factor,
                                        float* sums) {
  const auto square = [](Floats x) NUMCAST_LANES_LAMBDA { return x * x; };
  for (std::size_t first = 0; first < groups.count; first += kLaneCount) {
    const std::size_t count = groups.count - first < kLaneCount ? groups.count - first : kLaneCount;
    std::int32_t codes[kLaneCount] = {};
    for (std::size_t i = 0; i < count; ++i) std::memcpy(codes + i, sums + first + i, sizeof(float));
    StoreFloats(AddInOrder(groups.From(first), length, LoadFloats(codes, 0), square) * factor,
                codes, 0);
    for (std::size_t i = 0; i < count; ++i) std::memcpy(sums + first + i, codes + i, sizeof(float));
  }
}

inline void AddSquaresOfRows(const std::byte* in, std::size_t pieces, std::size_t length,
                             float* sums) {
  AddSquares(Groups<RowWeightedKernels::kPieceValues>{in, pieces}, length, 1, sums);
}

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_WEIGHTS_H_
