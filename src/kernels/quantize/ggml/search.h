// What the encoders that search for their scales share.
//
// The winner of a search turns on the last bits of f32 sums, so they must run in ggml's order and
// round as its do. Each group therefore has a lane of its own, and no product is fused into a sum.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_SEARCH_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_SEARCH_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/extremes.h"
#include "kernels/quantize/ggml/fields.h"

namespace numcast::internal::ggml {
namespace {

// A group or a scale of less counts as zero.
inline constexpr float kNegligible = 1e-15f;

// Each step of a sum waits for the last, so the K-quants search two vectors of groups side by side.
inline constexpr std::size_t kWays = 2;
inline constexpr std::size_t kGroupsAtOnce = kWays * kLaneCount;

template <typename Step>
NUMCAST_LANES void ForEachWay(const Step& step) {
  NUMCAST_LANES_UNROLL(2)
  for (std::size_t way = 0; way < kWays; ++way) step(way);
}

// Puts value i of each group in x[i]. Returns false if one is NaN or past kBeyondAnyScale.
template <std::size_t kSize>
bool LoadByLane(Groups<kSize> groups, Floats (&x)[kSize]) {
  Ints largest = IntsOf(0);
  for (std::size_t first = 0; first < kSize; first += kLaneCount) {
    Ints rows[kLaneCount];
    NUMCAST_LANES_UNROLL(16)
    for (std::size_t i = 0; i < kLaneCount; ++i) rows[i] = LoadInts(groups[i], first);
    Transpose(rows);
    NUMCAST_LANES_UNROLL(16)
    for (std::size_t i = 0; i < kLaneCount; ++i) {
      largest = Max(largest, rows[i] & kMagnitudeBits);
      x[first + i] = WithBits(rows[i]);
    }
  }
  return !Any(largest > kBeyondAnyScale);
}

// The first value of the largest magnitude.
template <std::size_t kSize>
NUMCAST_LANES Floats PeakOf(const Floats (&x)[kSize]) {
  Floats peak = x[0];
  Ints largest = BitsOf(Abs(peak));
  for (std::size_t i = 1; i < kSize; ++i) {
    const Ints magnitude = BitsOf(Abs(x[i]));
    peak = magnitude > largest ? x[i] : peak;
    largest = Max(largest, magnitude);
  }
  return peak;
}

// The weighted sums of one trial, over values x and their elements q.
struct Moments {
  Floats xq = FloatsOf(0), qq = FloatsOf(0);
};

// Where no weight bears on a trial, ggml's scale is 0 and the values are lost. Such a trial keeps
// the scale that it started with.
NUMCAST_LANES Floats FittedOr(Floats fitted, Floats own) {
  return Abs(fitted) > 0.0f ? fitted : own;
}

// The least-squares scale of the best trial so far. A trial's merit is what it takes off the error.
struct BestScale {
  BestScale() = default;
  NUMCAST_LANES BestScale(Floats trial_multiplier, const Moments& sums)
      : multiplier(trial_multiplier), scale(sums.xq / sums.qq), merit(scale * sums.xq) {}

  // A trial without weight has the scale 0, so that any other can beat it.
  NUMCAST_LANES static BestScale First(Floats trial_multiplier, const Moments& sums) {
    return {trial_multiplier, {sums.xq, sums.qq > 0.0f ? sums.qq : FloatsOf(1)}};
  }

  NUMCAST_LANES void Consider(Floats trial_multiplier, const Moments& sums) {
    const BestScale trial(trial_multiplier, sums);
    const auto wins = sums.xq * sums.xq > merit * sums.qq;
    multiplier = wins ? trial.multiplier : multiplier;
    scale = wins ? trial.scale : scale;
    merit = wins ? trial.merit : merit;
  }

  Floats multiplier, scale, merit;
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_SEARCH_H_
