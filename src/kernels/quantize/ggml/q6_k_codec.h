// Q6_K. Each group of 16 has a signed 8-bit factor of the block's scale.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_Q6_K_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_Q6_K_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/search.h"

namespace numcast::internal::ggml {
namespace {

// Two vectors of groups, with the weights w = x * x.
class SixBitSearch {
 public:
  static constexpr std::size_t kSize = 16;

  // Returns false if a value is unusual.
  NUMCAST_LANES bool Load(Groups<kSize> groups) {
    for (std::size_t way = 0; way < kWays; ++way) {
      if (!LoadByLane(groups.From(way * kLaneCount), x_[way])) return false;
      peaks_[way] = PeakOf(x_[way]);
      for (std::size_t i = 0; i < kSize; ++i) {
        w_[way][i] = x_[way][i] * x_[way][i];
        wx_[way][i] = w_[way][i] * x_[way][i];
      }
    }
    return true;
  }

  // A negligible group gets 0 for both.
  template <typename Results>
  NUMCAST_LANES void Run(Results& multipliers, Results& scales, std::size_t first) const {
    // A trial would wait for its division, so that starts a trial early.
    Floats next[kWays];
    const auto prepare = [&](std::size_t trial) NUMCAST_LANES_LAMBDA {
      const Floats steps = FloatsOf(kPeakAt[trial]);
      ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA { next[way] = steps / peaks_[way]; });
    };
    prepare(0);
    BestScale best[kWays] = {};
    for (std::size_t trial = 0; trial < kTrials; ++trial) {
      const Floats current[kWays] = {next[0], next[1]};
      if (trial + 1 < kTrials) prepare(trial + 1);
      Moments sums[kWays];
      // Elements go from -32 to 31, and most trials cannot pass both ends.
      if (trial >= kFirstPastLowest) {
        AddUp<true, true>(current, sums);
      } else if (trial == 0 || trial >= kFirstPastHighest) {
        AddUp<true, false>(current, sums);
      } else {
        AddUp<false, false>(current, sums);
      }
      ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
        if (trial == 0) {
          best[way] = BestScale(current[way], sums[way]);
        } else {
          best[way].Consider(current[way], sums[way]);
        }
      });
    }

    ForEachWay([&](std::size_t way) NUMCAST_LANES_LAMBDA {
      const auto negligible = Abs(peaks_[way]) < kNegligible;
      multipliers.Set(negligible ? FloatsOf(0) : best[way].multiplier, first + way * kLaneCount);
      scales.Set(negligible ? FloatsOf(0) : best[way].scale, first + way * kLaneCount);
    });
  }

 private:
  // Where each trial puts the peak.
  static constexpr std::size_t kTrials = 19, kFirstPastHighest = 5, kFirstPastLowest = 14;
  static constexpr float kPeakAt[kTrials] = {-32.0f, -31.1f, -31.2f, -31.3f, -31.4f, -31.5f, -31.6f,
                                             -31.7f, -31.8f, -31.9f, -32.1f, -32.2f, -32.3f, -32.4f,
                                             -32.5f, -32.6f, -32.7f, -32.8f, -32.9f};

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
          if constexpr (kMayPassHighest) q = AtMost(q, 31);
          if constexpr (kMayPassLowest) q = AtLeast(q, -32);
          q = NearestWhole(q);
          sums[way].xq = sums[way].xq + wx_[way][i] * q;
          sums[way].qq = sums[way].qq + w_[way][i] * q * q;
        });
      }
    }
  }

  Floats x_[kWays][kSize], w_[kWays][kSize], wx_[kWays][kSize];
  Floats peaks_[kWays];
};

template <int kCode>
struct SixBitK : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kGroups = 16;
  static constexpr std::size_t kBatchBlocks = (kGroupsAtOnce + kGroups - 1) / kGroups;
  static constexpr std::size_t kTopBitsAt = 128, kFactorsAt = 192, kScaleAt = 208;
  static constexpr NaNMark kNaN = {kScaleAt, 2, {0x00, 0x7e}};
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;

  using Results = Column<kBatchBlocks * kGroups>;

  NUMCAST_LANES_OWN_FRAME static bool Encode(const std::byte* in, std::byte* out,
                                             std::size_t blocks, std::size_t /*lookahead*/) {
    const Groups<16> groups = {in, blocks * kGroups};
    Results multipliers, scales;
    for (std::size_t first = 0; first < groups.count; first += kGroupsAtOnce) {
      SixBitSearch search;
      if (!search.Load(groups.From(first))) return false;
      search.Run(multipliers, scales, first);
    }
    for (std::size_t i = 0; i < blocks; ++i) {
      WriteBlock(groups, multipliers, scales, i * kGroups, out + i * Block::kBytes);
    }
    return true;
  }

  NUMCAST_LANES static void WriteBlock(Groups<16> groups, const Results& multipliers,
                                       const Results& scales, std::size_t first, std::byte* out) {
    const Extremes<kGroups> extremes({reinterpret_cast<const std::byte*>(scales.lanes + first), 1});
    const Floats peak = WithBits(IntsOf(FirstLane(BitsOf(extremes.peaks()))));
    if (Any(Abs(peak) < kNegligible)) {
      std::memset(out, 0, Block::kBytes);
      return;
    }
    const Floats wanted = 1.0f / (-128.0f / peak), unit = HeldToHalf(wanted);
    const Floats to_factors = unit == wanted ? -128.0f / peak : 1.0f / unit;
    const std::uint16_t half = ToHalf(unit);
    Write16(half, out + kScaleAt);
    std::int32_t factors[kGroups];
    Column<kGroups> divisors;
    for (std::size_t i = 0; i < kGroups; i += kLaneCount) {
      const Floats exact = LoadFloats(scales.lanes, first + i) * to_factors;
      const Ints factor = Nearest(AtMost(AtLeast(exact, -128), 127));
      StoreInts(factor, factors, i);
      divisors.Set(FromHalf(half) * ToFloats(factor), i);
    }
    for (std::size_t i = 0; i < kGroups; ++i) {
      out[kFactorsAt + i] = static_cast<std::byte>(factors[i]);
    }

    Codes codes[kGroups / 2];
    for (std::size_t pair = 0; pair < kGroups / 2; ++pair) {
      const auto element = [&](Floats x, std::size_t i) NUMCAST_LANES_LAMBDA {
        const std::size_t group = 2 * pair + i / 16;
        if ((divisors.lanes[group] & kMagnitudeBits) != 0) return Nearest(x / divisors[group]);
        // Under a scale of zero the elements mean nothing, and ggml leaves those of the search.
        if (multipliers.lanes[first + group] == 0) return IntsOf(-32);
        return Nearest(x * multipliers[first + group]);
      };
      codes[pair] = Held(ToCodes(groups[first + 2 * pair], element), -32, 31) + 32;
    }
    for (std::size_t i = 0; i < 2; ++i) {
      const Codes* const run = codes + 4 * i;
      StoreCodes(MoveBits(run[0], 0, 4, 0) | MoveBits(run[2], 0, 4, 4), out + 64 * i);
      StoreCodes(MoveBits(run[1], 0, 4, 0) | MoveBits(run[3], 0, 4, 4), out + 64 * i + 32);
      StoreCodes(MoveBits(run[0], 4, 2, 0) | MoveBits(run[1], 4, 2, 2) | MoveBits(run[2], 4, 2, 4) |
                     MoveBits(run[3], 4, 2, 6),
                 out + kTopBitsAt + 32 * i);
    }
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in + kScaleAt))) return false;
    const Floats unit = FromHalf(Read16(in + kScaleAt));
    // The factors are the second half of these 32 bytes.
    const Codes factors = LoadCodes(in + kFactorsAt - kGroups);
    Column<kGroups> scales;
    NUMCAST_LANES_UNROLL(4)
    for (std::size_t i = 0; i < kGroups; i += kLaneCount) {
      scales.Set(unit * ToFloats(Widen(factors, kGroups + i)), i);
    }
    for (std::size_t half = 0; half < 2; ++half) {
      const Codes top_bits = LoadCodes(in + kTopBitsAt + 32 * half);
      NUMCAST_LANES_UNROLL(4)
      for (std::size_t run = 0; run < 4; ++run, out += kCodeCount * sizeof(float)) {
        const int k = static_cast<int>(run);
        const Codes nibbles = MoveBits(LoadCodes(in + 64 * half + run % 2 * 32), k / 2 * 4, 4, 0);
        const std::size_t group = 8 * half + 2 * run;
        ToScaledValues((nibbles | MoveBits(top_bits, 2 * k, 2, 4)) + -32, scales[group],
                       scales[group + 1], out);
      }
    }
    return true;
  }
};

template <>
struct CodecFor<14> : SixBitK<14> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_Q6_K_CODEC_H_
