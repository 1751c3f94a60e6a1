// Q3_K. Each group of 16 has a 6-bit factor of the block's scale.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_Q3_K_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_Q3_K_CODEC_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/refinement.h"
#include "kernels/quantize/ggml/signed_factors.h"
#include "kernels/quantize/ggml/symmetric_search.h"

namespace numcast::internal::ggml {
namespace {

// The search without importance. It refines the one trial that puts the peak at -4, with the
// weights x x. Each step waits long for the last, so four vectors of groups go side by side.
class RefinedSearch {
 public:
  static constexpr std::size_t kSize = 16, kVectors = 4;

  struct Results {
    Column<Winners::kCount> scales, elements[kSize];
  };

  // Returns false if a value is unusual.
  NUMCAST_LANES bool Run(Groups<kSize> groups, std::size_t first, Results& results) {
    Moments sums[kVectors];
    Floats peaks[kVectors];
    for (std::size_t k = 0; k < kVectors; ++k) {
      if (!LoadByLane(groups.From(first + k * kLaneCount), x_[k])) return false;
      peaks[k] = PeakOf(x_[k]);
      const Floats multiplier = Abs(peaks[k]) < kNegligible ? FloatsOf(0) : -4.0f / peaks[k];
      Moments sum;
      for (std::size_t i = 0; i < kSize; ++i) {
        const Floats x = x_[k][i], w = x * x, q = NearestWhole(AtMost(x * multiplier, 3));
        sum = {sum.xq + w * x * q, sum.qq + w * q * q};
        q_[k][i] = q;
      }
      sums[k] = sum;
    }
    for (int sweep = 0; sweep < kMostSweeps && Sweep(sums); ++sweep) continue;
    for (std::size_t k = 0; k < kVectors; ++k, first += kLaneCount) {
      const auto negligible = Abs(peaks[k]) < kNegligible;
      results.scales.Set(sums[k].qq > 0.0f ? sums[k].xq / sums[k].qq : FloatsOf(0), first);
      for (std::size_t i = 0; i < kSize; ++i) {
        results.elements[i].Set(negligible ? FloatsOf(-4) : q_[k][i], first);
      }
    }
    return true;
  }

 private:
  // Returns whether an element changed.
  NUMCAST_LANES bool Sweep(Moments (&sums)[kVectors]) {
    Ints changed = IntsOf(0);
    NUMCAST_LANES_UNROLL(1)
    for (std::size_t i = 0; i < kSize; ++i) {
      NUMCAST_LANES_UNROLL(4)
      for (std::size_t k = 0; k < kVectors; ++k) {
        const Floats x = x_[k][i];
        const Substitution step(sums[k], x, x * x, q_[k][i]);
        const Floats q = NearestWhole(AtMost(AtLeast(step.exact, -4), 3));
        const auto wins = step.Try(q, step.rest.xq, sums[k]);
        q_[k][i] = wins ? q : step.old;
        changed = wins ? IntsOf(1) : changed;
      }
    }
    return Any(changed > 0);
  }

  Floats x_[kVectors][kSize], q_[kVectors][kSize];
};

template <int kCode>
struct ThreeBitK : Layout<kCode> {
  using Block = Layout<kCode>;
  using Factors = SignedFactors<32>;
  static constexpr std::size_t kGroups = Factors::kGroups;
  static constexpr std::size_t kBatchBlocks = kSearchValues / Block::kValues;
  static constexpr std::size_t kPairsAt = 32, kFactorsAt = 96, kFactorTopsAt = 104, kScaleAt = 108;
  static constexpr NaNMark kNaN = {kScaleAt, 2, {0x00, 0x7e}};
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr Variance kVariance = Variance::kTwiceOfBlock;

  NUMCAST_LANES_OWN_FRAME static bool Encode(const std::byte* in, std::byte* out,
                                             std::size_t blocks, std::size_t /*lookahead*/) {
    const Groups<16> groups = {in, blocks * kGroups};
    RefinedSearch::Results results;
    for (std::size_t first = 0; first < groups.count;
         first += RefinedSearch::kVectors * kLaneCount) {
      RefinedSearch search;
      if (!search.Run(groups, first, results)) return false;
    }
    for (std::size_t first = 0; first < groups.count; first += kGroups, out += Block::kBytes) {
      const auto searched = [&](std::size_t group, Floats, std::size_t i) NUMCAST_LANES_LAMBDA {
        std::int32_t codes[kLaneCount];
        for (std::size_t j = 0; j < kLaneCount; ++j) {
          codes[j] = results.elements[i + j].lanes[first + group];
        }
        return Truncated(LoadFloats(codes, 0));
      };
      const std::int32_t* const scales = results.scales.lanes + first;
      const Floats multiplier = ZeroIfInfinite(-32.0f / Factors::PeakOf(scales));
      WriteBlock(groups[first], scales, Inverse(multiplier), multiplier, searched, out);
    }
    return true;
  }

  // The groups' scales are searched in their turn, with the groups' weights.
  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    const Groups<16> groups = {in, blocks * kGroups};
    Winners of_groups, of_blocks;
    if (!SearchSymmetric<4>(groups, weighting, of_groups)) return false;
    // No scale is as large as its group's peak, so none is unusual.
    SearchSymmetric<32>(
        Groups<kGroups>{reinterpret_cast<const std::byte*>(of_groups.scales.lanes), blocks},
        {reinterpret_cast<const float*>(of_groups.weights.lanes)}, of_blocks);
    for (std::size_t i = 0; i < blocks; ++i, out += Block::kBytes) {
      const std::size_t first = i * kGroups;
      const auto searched = [&](std::size_t group, Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        return of_groups.Elements<4>(first + group, x);
      };
      WriteBlock(groups[first], of_groups.scales.lanes + first, of_blocks.scales[i],
                 of_blocks.multipliers[i], searched, out);
    }
    return true;
  }

  // Without a multiplier, each factor is the lowest.
  template <typename Searched>
  NUMCAST_LANES static void WriteBlock(const std::byte* in, const std::int32_t* scales, Floats unit,
                                       Floats multiplier, const Searched& searched,
                                       std::byte* out) {
    const Factors factors(scales, unit, multiplier);
    Write16(factors.half, out + kScaleAt);
    const int bias = FirstLane(BitsOf(multiplier)) == 0 ? 0 : 32;
    const auto stored = [&](std::size_t i) { return factors.of[i] + bias; };
    for (std::size_t i = 0; i < 8; ++i) {
      out[kFactorsAt + i] = static_cast<std::byte>((stored(i) & 15) | stored(i + 8) << 4);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      int tops = 0;
      for (std::size_t j = 0; j < 4; ++j) tops |= stored(i + 4 * j) >> 4 << 2 * j;
      out[kFactorTopsAt + i] = static_cast<std::byte>(tops);
    }

    Codes codes[kGroups / 2], third_bits = {};
    factors.ToElements<4>(in, searched, codes);
    StorePairs(codes, 0, out + kPairsAt);
    NUMCAST_LANES_UNROLL(8)
    for (int i = 0; i < 8; ++i) third_bits = third_bits | MoveBits(codes[i], 2, 1, i);
    StoreCodes(third_bits, out);
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in + kScaleAt))) return false;
    const Floats unit = FromHalf(Read16(in + kScaleAt));
    const auto scale = [&](std::size_t i) NUMCAST_LANES_LAMBDA {
      const int low = static_cast<int>(in[kFactorsAt + i % 8]) >> i / 8 * 4 & 15;
      const int top = static_cast<int>(in[kFactorTopsAt + i % 4]) >> i / 4 * 2 & 3;
      return unit * ToFloats(IntsOf((low | top << 4) - 32));
    };
    const Codes third_bits = LoadCodes(in);
    NUMCAST_LANES_UNROLL(8)
    for (std::size_t run = 0; run < 8; ++run, out += kCodeCount * sizeof(float)) {
      const Codes codes =
          LoadPairs(in + kPairsAt, run) | MoveBits(third_bits, static_cast<int>(run), 1, 2);
      ToScaledValues(codes + -4, scale(2 * run), scale(2 * run + 1), out);
    }
    return true;
  }
};

template <>
struct CodecFor<11> : ThreeBitK<11> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_Q3_K_CODEC_H_
