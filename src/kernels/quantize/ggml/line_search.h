// The search for the scale and the offset of groups whose elements run from 0 up.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_LINE_SEARCH_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_LINE_SEARCH_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/search.h"
#include "kernels/quantize/ggml/weights.h"

namespace numcast::internal::ggml {
namespace {

// A vector of groups, and the elements of their latest trial.
template <std::size_t kSize>
struct WeightedGroups {
  // The weights without importance: |x|, and in a group of 32 also its root mean square.
  void WeighByMagnitude() {
    Floats base = FloatsOf(0);
    if constexpr (kSize == 32) {
      for (const Floats value : x) base = base + value * value;
      base = SquareRoot(base * (1.0f / kSize));
    }
    for (std::size_t i = 0; i < kSize; ++i) w[i] = base + Abs(x[i]);
  }

  // Once x and w are there.
  void Summarize() {
    Floats low = x[0], high = x[0], weights = FloatsOf(0), values = FloatsOf(0);
    for (std::size_t i = 0; i < kSize; ++i) {
      low = Min(x[i], low);
      high = Max(x[i], high);
      weights = weights + w[i];
      values = values + w[i] * x[i];
    }
    least = Min(FloatsOf(0), low), most = high, sum_w = weights, sum_wx = values;
  }

  Floats x[kSize], w[kSize], q[kSize];
  Floats least, most;  // The least is at most 0.
  Floats sum_w, sum_wx;
};

enum class Error : std::uint8_t { kSquared, kAbsolute };

// Elements are (x - origin) * multiplier, rounded, and stand for scale * q + offset.
template <std::size_t kSize, Error kError>
struct LineTrial {
  using Values = WeightedGroups<kSize>;

  LineTrial() = default;
  NUMCAST_LANES LineTrial(const Values& groups, Floats from, Floats steps)
      : origin(from), multiplier(ZeroIfInfinite(steps / (groups.most - from))) {}

  NUMCAST_LANES void AddElement(Values& groups, std::size_t i, float top) {
    const Floats q = NearestWhole(AtMost(AtLeast((groups.x[i] - origin) * multiplier, 0), top));
    const Floats wq = groups.w[i] * q;
    groups.q[i] = q;
    sum_wq = sum_wq + wq;
    sums.qq = sums.qq + wq * q;
    sums.xq = sums.xq + wq * groups.x[i];
  }

  // By least squares, with an offset of at most 0. Elements that are all alike cannot win.
  NUMCAST_LANES void Fit(const Values& groups) {
    const Floats determinant = groups.sum_w * sums.qq - sum_wq * sum_wq;
    const Floats free_scale = (groups.sum_w * sums.xq - groups.sum_wx * sum_wq) / determinant;
    const Floats free_offset = (sums.qq * groups.sum_wx - sum_wq * sums.xq) / determinant;
    const auto positive = free_offset > 0.0f;
    scale = positive ? sums.xq / sums.qq : free_scale;
    offset = positive ? FloatsOf(0) : free_offset;
    error = determinant > 0.0f ? FloatsOf(0) : WithBits(IntsOf(kMaxFinite + 1));
  }

  NUMCAST_LANES void AddError(const Values& groups, std::size_t i) {
    const Floats difference = scale * groups.q[i] + offset - groups.x[i];
    error = error +
            groups.w[i] * (kError == Error::kSquared ? difference * difference : Abs(difference));
  }

  NUMCAST_LANES void KeepIfBetter(const LineTrial& trial) {
    const auto wins = trial.error < error;
    origin = wins ? trial.origin : origin;
    multiplier = wins ? trial.multiplier : multiplier;
    scale = wins ? trial.scale : scale;
    offset = wins ? trial.offset : offset;
    error = wins ? trial.error : error;
  }

  Floats origin, multiplier;
  Floats sum_wq = FloatsOf(0);
  Moments sums;
  Floats scale = FloatsOf(0), offset = FloatsOf(0), error = FloatsOf(0);
};

// Elements run from 0 to `top`. Trial k spreads a group over top + first_excess + k stride steps.
struct LineSearch {
  static constexpr LineSearch WithImportance(float top) { return {top, -0.9f, 0.05f, 37}; }

  float top, first_excess, stride;
  int trials;
};

// The winners of a batch.
struct Lines {
  static constexpr std::size_t kCount = kSearchValues / 16;

  // The elements of a group's winning trial, before they are rounded and held to their range.
  NUMCAST_LANES Floats Steps(std::size_t group, Floats x) const {
    return (x - origins[group]) * multipliers[group];
  }

  Column<kCount> origins, multipliers, scales, depths;  // A depth is an offset negated.
  Column<kCount> weights;                               // The sum of the group's.
};

// Searches the groups from `first` on. Returns false if a value is unusual.
template <Error kError, std::size_t kSize>
NUMCAST_LANES_OWN_FRAME bool SearchSomeLines(Groups<kSize> all, const Weighting& weighting,
                                             std::size_t first, const LineSearch search,
                                             Lines& lines) {
  using Trial = LineTrial<kSize, kError>;
  WeightedGroups<kSize> groups[kWays];
  for (std::size_t way = 0; way < kWays; ++way) {
    const std::size_t group = first + way * kLaneCount;
    if (!LoadByLane(all.From(group), groups[way].x)) return false;
    if (weighting.importance != nullptr) {
      LoadWeights(weighting, all, group, groups[way].x, groups[way].w);
    } else {
      groups[way].WeighByMagnitude();
    }
    groups[way].Summarize();
  }
  const auto for_each_value = [](const auto& step) NUMCAST_LANES_LAMBDA {
    NUMCAST_LANES_UNROLL(2)
    for (std::size_t i = 0; i < kSize; ++i) {
      ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { step(way, i); });
    }
  };

  Trial best[kWays];
  ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
    best[way] = Trial(groups[way], groups[way].least, FloatsOf(search.top));
    best[way].scale = Inverse(best[way].multiplier);
    best[way].offset = groups[way].least;
  });
  for_each_value([&](std::size_t way, std::size_t i) NUMCAST_LANES_LAMBDA {
    best[way].AddElement(groups[way], i, search.top);
    best[way].AddError(groups[way], i);
  });

  for (int k = 0; k < search.trials; ++k) {
    const Floats steps = ToFloats(IntsOf(k)) * search.stride + search.first_excess + search.top;
    Trial trial[kWays];
    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
      trial[way] = Trial(groups[way], best[way].offset, steps);
    });
    for_each_value([&](std::size_t way, std::size_t i)
                       NUMCAST_LANES_LAMBDA { trial[way].AddElement(groups[way], i, search.top); });
    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { trial[way].Fit(groups[way]); });
    for_each_value([&](std::size_t way, std::size_t i)
                       NUMCAST_LANES_LAMBDA { trial[way].AddError(groups[way], i); });
    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { best[way].KeepIfBetter(trial[way]); });
  }

  ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
    const std::size_t group = first + way * kLaneCount;
    lines.origins.Set(best[way].origin, group);
    lines.multipliers.Set(best[way].multiplier, group);
    lines.scales.Set(best[way].scale, group);
    lines.depths.Set(Negated(best[way].offset), group);
    lines.weights.Set(groups[way].sum_w, group);
  });
  return true;
}

// Returns false if a value is unusual.
template <Error kError, std::size_t kSize>
NUMCAST_LANES bool SearchLines(Groups<kSize> groups, const Weighting& weighting,
                               const LineSearch search, Lines& lines) {
  for (std::size_t first = 0; first < groups.count; first += kGroupsAtOnce) {
    if (!SearchSomeLines<kError>(groups, weighting, first, search, lines)) return false;
  }
  return true;
}

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_LINE_SEARCH_H_
