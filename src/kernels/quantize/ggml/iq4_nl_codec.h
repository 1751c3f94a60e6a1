// IQ4_NL, whose elements index 16 uneven levels.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_NL_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_NL_CODEC_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/search.h"
#include "kernels/quantize/ggml/weights.h"

namespace numcast::internal::ggml {
namespace {

inline constexpr std::int8_t kLevels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};

// The midpoints of the levels are multiples of 1/2, so values are counted in halves, from -132 up.
// Each 32 halves are a bucket, with two midpoints at most. The first and the last bucket have none.
struct Buckets {
  static constexpr int kOrigin = -264, kBits = 5, kSize = 1 << kBits;

  constexpr Buckets() {
    int index = 0;
    const auto last_before_midpoint = [&](int bucket) {
      const int place = index < 15 ? kLevels[index] + kLevels[index + 1] - kOrigin : 16 * kSize;
      if (place / kSize != bucket) return std::int8_t{kSize};
      ++index;
      return static_cast<std::int8_t>(place % kSize - 1);
    };
    for (int bucket = 0; bucket < 16; ++bucket) {
      first_index[bucket] = static_cast<std::int8_t>(index);
      first_end[bucket] = last_before_midpoint(bucket);
      second_end[bucket] = last_before_midpoint(bucket);
    }
  }

  std::int8_t first_index[16] = {}, first_end[16] = {}, second_end[16] = {};
};
inline constexpr Buckets kBuckets;

// The indices of the nearest levels, the upper one on a tie. twice(i) gives the 32 values from i
// on, doubled.
template <typename Twice>
NUMCAST_LANES Codes NearestLevels(const Twice& twice) {
  Ints halves[kCodeCount / kLaneCount];
  NUMCAST_LANES_UNROLL(8)
  for (std::size_t i = 0; i < kCodeCount; i += kLaneCount) {
    halves[i / kLaneCount] = Floor(twice(i)) - Buckets::kOrigin;
  }
  const Codes buckets = Narrow(
      [&](std::size_t i) NUMCAST_LANES_LAMBDA { return halves[i / kLaneCount] >> Buckets::kBits; });
  const Codes places = Narrow([&](std::size_t i) NUMCAST_LANES_LAMBDA {
    return halves[i / kLaneCount] & (Buckets::kSize - 1);
  });
  const auto index = [](Bytes bucket, Bytes place) NUMCAST_LANES_LAMBDA {
    return LookUp(kBuckets.first_index, bucket) +
           OneIf(place > LookUp(kBuckets.first_end, bucket)) +
           OneIf(place > LookUp(kBuckets.second_end, bucket));
  };
  return Map(index, Held(buckets, 0, 15), places);
}

// Calls use(first, indices) with the NearestLevels of twice(first), twice(first + 1) and so on, for
// as many vectors as make one Codes, until 32 vectors are done.
template <typename Twice, typename Use>
NUMCAST_LANES void ForNearestLevels(const Twice& twice, const Use& use) {
  for (std::size_t first = 0; first < 32; first += kCodeCount / kLaneCount) {
    use(first, NearestLevels([&](std::size_t i)
                                 NUMCAST_LANES_LAMBDA { return twice(first + i / kLaneCount); }));
  }
}

// The first trial puts the peak at 127. After that, the search puts the peak at -134 to -120. No
// two midpoints are as close in ratio as those ends, so each value chooses between two levels at
// most, whose terms are known.
class LevelSearch {
 public:
  static constexpr std::size_t kSize = 32;

  // Without importance, a value's weight is its square. Returns false if a value is unusual.
  NUMCAST_LANES bool Load(Groups<kSize> groups, const Weighting& weighting, std::size_t first) {
    if (!LoadByLane(groups.From(first), x_)) return false;
    if (weighting.importance != nullptr) {
      LoadWeights(weighting, groups, first, x_, w_);
    } else {
      for (std::size_t i = 0; i < kSize; ++i) w_[i] = x_[i] * x_[i];
    }
    return true;
  }

  NUMCAST_LANES Floats Run() {
    const Floats found = PeakOf(x_);
    const auto negligible = Abs(found) < kNegligible;
    const Floats peak = negligible ? FloatsOf(1) : found;

    BestScale best = Try(1.0f / (peak / 127.0f));
    ListChoices(peak);
    for (int first = 0; first < kTrials; first += kTrialsAtOnce) Try(first, peak, best);
    return negligible ? FloatsOf(0) : FittedOr(best.scale, peak / -127.0f);
  }

  // In place of the search, one trial that puts the peak at the lowest level.
  NUMCAST_LANES BestScale RunOnce() const {
    const Floats found = PeakOf(x_);
    const auto negligible = Abs(found) < kNegligible;
    BestScale only = Try(1.0f / ((negligible ? FloatsOf(1) : found) / -127.0f));
    only.scale = negligible ? FloatsOf(0) : only.scale;
    only.multiplier = negligible ? FloatsOf(0) : only.multiplier;
    return only;
  }

 private:
  static constexpr std::int8_t kNextLevels[16] = {-104, -83, -65, -49, -35, -22, -10, 1,
                                                  13,   25,  38,  53,  69,  89,  113, 113};
  static constexpr int kTrials = 15, kTrialsAtOnce = 3;

  struct Choice {
    Floats midpoint;
    Moments lower, upper;
  };

  NUMCAST_LANES static Floats Multiplier(int trial, Floats peak) {
    return ToFloats(IntsOf(trial - 134)) / peak;
  }
  NUMCAST_LANES Moments Terms(std::size_t i, Floats level) const {
    const Floats weighted = w_[i] * level;
    return {weighted * x_[i], weighted * level};
  }

  NUMCAST_LANES BestScale Try(Floats multiplier) const {
    Moments sums;
    const auto add = [&](std::size_t first, const Codes& indices) NUMCAST_LANES_LAMBDA {
      const Codes levels = LookUp(kLevels, indices);
      NUMCAST_LANES_UNROLL(8)
      for (std::size_t i = 0; i < kCodeCount; i += kLaneCount) {
        const Moments terms = Terms(first + i / kLaneCount, ToFloats(Widen(levels, i)));
        sums = {sums.xq + terms.xq, sums.qq + terms.qq};
      }
    };
    ForNearestLevels([&](std::size_t i) NUMCAST_LANES_LAMBDA { return multiplier * 2.0f * x_[i]; },
                     add);
    return BestScale::First(multiplier, sums);
  }

  NUMCAST_LANES void ListChoices(Floats peak) {
    const Floats ends[] = {Multiplier(0, peak) * 2.0f, Multiplier(kTrials - 1, peak) * 2.0f};
    const auto lowest = [&](std::size_t i)
                            NUMCAST_LANES_LAMBDA { return Min(ends[0] * x_[i], ends[1] * x_[i]); };
    ForNearestLevels(lowest, [&](std::size_t first, const Codes& indices) NUMCAST_LANES_LAMBDA {
      const Codes lower_levels = LookUp(kLevels, indices);
      const Codes upper_levels = LookUp(kNextLevels, indices);
      NUMCAST_LANES_UNROLL(8)
      for (std::size_t i = 0; i < kCodeCount; i += kLaneCount) {
        const Floats lower = ToFloats(Widen(lower_levels, i));
        const Floats upper = ToFloats(Widen(upper_levels, i));
        const std::size_t value = first + i / kLaneCount;
        choices_[value] = {(lower + upper) * 0.5f, Terms(value, lower), Terms(value, upper)};
      }
    });
  }

  NUMCAST_LANES void Try(int first, Floats peak, BestScale& best) const {
    Floats multipliers[kTrialsAtOnce];
    Moments sums[kTrialsAtOnce];
    NUMCAST_LANES_UNROLL(3)
    for (int k = 0; k < kTrialsAtOnce; ++k) multipliers[k] = Multiplier(first + k, peak);
    for (std::size_t i = 0; i < kSize; ++i) {
      const Choice& choice = choices_[i];
      NUMCAST_LANES_UNROLL(3)
      for (int k = 0; k < kTrialsAtOnce; ++k) {
        const auto below = multipliers[k] * x_[i] < choice.midpoint;
        sums[k].xq = sums[k].xq + (below ? choice.lower.xq : choice.upper.xq);
        sums[k].qq = sums[k].qq + (below ? choice.lower.qq : choice.upper.qq);
      }
    }
    NUMCAST_LANES_UNROLL(3)
    for (int k = 0; k < kTrialsAtOnce; ++k) best.Consider(multipliers[k], sums[k]);
  }

  Floats x_[kSize], w_[kSize];
  Choice choices_[kSize];
};

inline constexpr std::size_t kLevelGroups = kSearchValues / LevelSearch::kSize;
using LevelScales = Column<kLevelGroups>;

// Returns false if a value is unusual.
NUMCAST_LANES_OWN_FRAME inline bool SearchLevels(Groups<32> groups, const Weighting& weighting,
                                                 LevelScales& scales) {
  for (std::size_t first = 0; first < groups.count; first += kLaneCount) {
    LevelSearch search;
    if (!search.Load(groups, weighting, first)) return false;
    scales.Set(search.Run(), first);
  }
  return true;
}

// The nibble bytes of 32 values. Weights can give a scale that suits only the smallest of them.
NUMCAST_LANES void StoreLevels(const std::byte* in, Floats multiplier, std::byte* out) {
  const auto twice = [&](std::size_t i) NUMCAST_LANES_LAMBDA {
    return AtMost(AtLeast(multiplier * LoadFloats(in, i), -128), 128) * 2.0f;
  };
  StoreNibbles<16>(NearestLevels(twice), out);
}

template <int kCode>
struct NonLinear : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kLevelGroups;
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr Variance kVariance = Variance::kTwiceOfBlock;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t /*lookahead*/) {
    return EncodeWeighted(in, {}, out, blocks);
  }

  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    LevelScales wanted;
    if (!SearchLevels({in, blocks}, weighting, wanted)) return false;
    HalfScales<kBatchBlocks> scales;
    for (std::size_t i = 0; i < blocks; i += kLaneCount) scales.Set(LoadFloats(wanted.lanes, i), i);
    WriteBlocks(in, scales, out, blocks);
    return true;
  }

  template <std::size_t kCount>
  NUMCAST_LANES static void WriteBlocks(const std::byte* in, const HalfScales<kCount>& scales,
                                        std::byte* out, std::size_t blocks) {
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      Write16(scales.halves[i], out);
      StoreLevels(in, scales.multipliers[i], out + 2);
    }
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in))) return false;
    const Floats scale = FromHalf(Read16(in));
    ToScaledValues(LookUp(kLevels, LoadNibbles<16>(in + 2)), scale, scale, out);
    return true;
  }
};

// The elements stay those of the one trial, unless f16 cannot hold its scale.
template <int kCode>
struct NonLinearOnce : Layout<kCode> {
  static constexpr std::size_t kBatchBlocks = kLaneCount;

  NUMCAST_LANES_OWN_FRAME static bool Encode(const std::byte* in, std::byte* out,
                                             std::size_t blocks, std::size_t /*lookahead*/) {
    LevelSearch search;
    if (!search.Load({in, blocks}, {}, 0)) return false;
    const BestScale only = search.RunOnce();
    HalfScales<kBatchBlocks> scales;
    scales.Set(only.scale, 0);
    const Floats held = LoadFloats(scales.multipliers.lanes, 0);
    scales.multipliers.Set(Abs(only.scale) < kHalfOverflow ? only.multiplier : held, 0);
    NonLinear<kCode>::WriteBlocks(in, scales, out, blocks);
    return true;
  }
};

template <>
struct CodecFor<20> : NonLinear<20> {};
template <>
struct X86CodecFor<20> {
  using Type = NonLinearOnce<20>;
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_NL_CODEC_H_
