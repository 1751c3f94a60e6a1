// The search for the scale of groups whose elements run from -kReach to kReach - 1. Each trial puts
// the peak within one step of the lowest element.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_SYMMETRIC_SEARCH_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_SYMMETRIC_SEARCH_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/search.h"
#include "kernels/quantize/ggml/weights.h"

namespace numcast::internal::ggml {
namespace {

// What the search found for each group of a batch.
struct Winners {
  static constexpr std::size_t kCount = kSearchValues / 16;

  // The elements of a group's winning trial, before they are held to their range.
  template <int kReach>
  NUMCAST_LANES Ints Elements(std::size_t group, Floats x) const {
    return multipliers.lanes[group] == 0 ? IntsOf(-kReach) : Nearest(x * multipliers[group]);
  }

  Column<kCount> multipliers, scales;  // A negligible group has 0 for both.
  Column<kCount> weights;              // The sum of the group's.
};

// Two vectors of groups. Without importance, a value's weight is its square.
template <std::size_t kSize, int kReach>
class SymmetricSearch {
 public:
  // Returns false if a value is unusual.
  NUMCAST_LANES bool Load(Groups<kSize> groups, const Weighting& weighting, std::size_t first) {
    for (std::size_t way = 0; way < kWays; ++way, first += kLaneCount) {
      if (!LoadByLane(groups.From(first), x_[way])) return false;
      peaks_[way] = PeakOf(x_[way]);
      if (weighting.importance != nullptr) {
        LoadWeights(weighting, groups, first, x_[way], w_[way]);
      } else {
        for (std::size_t i = 0; i < kSize; ++i) w_[way][i] = x_[way][i] * x_[way][i];
      }
      Floats sum = FloatsOf(0);
      for (std::size_t i = 0; i < kSize; ++i) {
        wx_[way][i] = w_[way][i] * x_[way][i];
        sum = sum + w_[way][i];
      }
      sums_of_weights_[way] = sum;
    }
    return true;
  }

  NUMCAST_LANES void Run(Winners& winners, std::size_t first) const {
    // A trial would wait for its division, so that starts a trial early.
    Floats next[kWays];
    const auto prepare = [&](std::size_t trial) NUMCAST_LANES_LAMBDA {
      const Floats steps = ToFloats(IntsOf(kTenths[trial])) * -0.1f - FloatsOf(kReach);
      ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { next[way] = steps / peaks_[way]; });
    };
    prepare(0);
    BestScale best[kWays] = {};
    for (std::size_t trial = 0; trial < kTrials; ++trial) {
      const Floats current[kWays] = {next[0], next[1]};
      if (trial + 1 < kTrials) prepare(trial + 1);
      Moments sums[kWays];
      // Most trials cannot pass both ends of the elements' range.
      if (kTenths[trial] >= 5) {
        AddUp<true, true>(current, sums);
      } else if (kTenths[trial] >= -5) {
        AddUp<true, false>(current, sums);
      } else {
        AddUp<false, false>(current, sums);
      }
      ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
        if (trial == 0) {
          best[way] = BestScale::First(current[way], sums[way]);
        } else {
          best[way].Consider(current[way], sums[way]);
        }
      });
    }

    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
      const std::size_t group = first + way * kLaneCount;
      const auto negligible = Abs(peaks_[way]) < kNegligible;
      const Floats scale = FittedOr(best[way].scale, 1.0f / best[way].multiplier);
      winners.multipliers.Set(negligible ? FloatsOf(0) : best[way].multiplier, group);
      winners.scales.Set(negligible ? FloatsOf(0) : scale, group);
      winners.weights.Set(sums_of_weights_[way], group);
    });
  }

 private:
  // How far below the lowest element each trial puts the peak, in tenths of a step.
  static constexpr std::size_t kTrials = 19;
  static constexpr int kTenths[kTrials] = {0, -9, -8, -7, -6, -5, -4, -3, -2, -1,
                                           1, 2,  3,  4,  5,  6,  7,  8,  9};

  template <bool kMayPassHighest, bool kMayPassLowest>
  NUMCAST_LANES void AddUp(const Floats (&multipliers)[kWays], Moments (&sums)[kWays]) const {
    // Unrolled in full, this spills its products.
    constexpr std::size_t kStep = 4;
    NUMCAST_LANES_UNROLL(1)
    for (std::size_t first = 0; first < kSize; first += kStep) {
      NUMCAST_LANES_UNROLL(4)
      for (std::size_t j = 0; j < kStep; ++j) {
        ForEachWay([&, i = first + j](std::size_t way) NUMCAST_LANES_LAMBDA {
          Floats q = x_[way][i] * multipliers[way];
          if constexpr (kMayPassHighest) q = AtMost(q, kReach - 1);
          if constexpr (kMayPassLowest) q = AtLeast(q, -kReach);
          q = NearestWhole(q);
          sums[way].xq = sums[way].xq + wx_[way][i] * q;
          sums[way].qq = sums[way].qq + w_[way][i] * q * q;
        });
      }
    }
  }

  Floats x_[kWays][kSize], w_[kWays][kSize], wx_[kWays][kSize];
  Floats peaks_[kWays], sums_of_weights_[kWays];
};

// Returns false if a value is unusual.
template <int kReach, std::size_t kSize>
NUMCAST_LANES_OWN_FRAME bool SearchSymmetric(Groups<kSize> groups, const Weighting& weighting,
                                             Winners& winners) {
  for (std::size_t first = 0; first < groups.count; first += kGroupsAtOnce) {
    SymmetricSearch<kSize, kReach> search;
    if (!search.Load(groups, weighting, first)) return false;
    search.Run(winners, first);
  }
  return true;
}

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_SYMMETRIC_SEARCH_H_
