// The second level of Q2_K, Q4_K and Q5_K. The scales of a block's groups are multiples of one f16,
// and their depths are multiples of another.
//
// Rounding errors can make a scale negative. ggml then keeps the low byte of its factor.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_UNSIGNED_FACTORS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_UNSIGNED_FACTORS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/line_search.h"
#include "kernels/quantize/ggml/refinement.h"

namespace numcast::internal::ggml {
namespace {

// kCount numbers as multiples of an f16. A factor is at most kTop, unless its number is negative.
template <std::size_t kCount, int kTop>
struct Multiples {
  static constexpr float kMost = kTop;

  NUMCAST_LANES static Floats Nearest(Floats exact) {
    return NearestWhole(AtMost(AtLeast(exact, -0x1p22f), kMost));
  }
  NUMCAST_LANES static Floats LowByte(Floats whole) { return ToFloats(Truncated(whole) & 0xff); }

  // Gives the largest of the f32 codes in `numbers` the largest factor.
  void Round(const std::int32_t* numbers) {
    std::int32_t largest = 0;
    for (std::size_t i = 0; i < kCount; ++i) largest = numbers[i] > largest ? numbers[i] : largest;
    Floats top = WithBits(IntsOf(largest));
    top = top / kMost < kHalfOverflow ? top : FloatsOf(kMost * kMaxHalf);
    const Floats multiplier = ZeroIfInfinite(kMost / top);
    for (std::size_t i = 0; i < kCount; ++i) {
      of[i] = FirstLane(Truncated(Nearest(WithBits(IntsOf(numbers[i])) * multiplier))) & 0xff;
    }
    unit = ToHalf(top / kMost);
  }

  std::uint16_t unit;
  int of[kCount];
};

// With importance, the multiples are searched, with the groups' weights. Each lane has one list.
template <std::size_t kCount, int kTop>
class MultiplesSearch {
 public:
  using Result = Multiples<kCount, kTop>;

  // List 2 i is the scales of block i, and the next one is its depths.
  NUMCAST_LANES void Load(const Lines& lines, std::size_t first, std::size_t lists) {
    Column<kLaneCount> numbers[kCount], weights[kCount];
    for (std::size_t lane = 0; lane < kLaneCount; ++lane) {
      const std::size_t list = first + lane < lists ? first + lane : first;
      const std::int32_t* const source = list % 2 == 0 ? lines.scales.lanes : lines.depths.lanes;
      for (std::size_t i = 0; i < kCount; ++i) {
        numbers[i].lanes[lane] = source[list / 2 * kCount + i];
        weights[i].lanes[lane] = lines.weights.lanes[list / 2 * kCount + i];
      }
    }
    for (std::size_t i = 0; i < kCount; ++i) {
      x_[i] = AtMost(LoadFloats(numbers[i].lanes, 0), Result::kMost * kHalfOverflow);
      w_[i] = LoadFloats(weights[i].lanes, 0);
    }
  }

  NUMCAST_LANES void Run(Result* results, std::size_t count) {
    Floats largest = FloatsOf(0);
    for (const Floats x : x_) largest = Max(x, largest);
    const auto negligible = largest < kNegligible;
    const Floats best = BestMultiplier(negligible ? FloatsOf(1) : largest);
    const Floats multiplier = negligible ? FloatsOf(0) : best;
    Moments sums;
    for (std::size_t i = 0; i < kCount; ++i) {
      const Floats q = Result::Nearest(multiplier * x_[i]);
      sums = {sums.xq + w_[i] * x_[i] * q, sums.qq + w_[i] * q * q};
      q_[i] = Result::LowByte(q);
    }
    for (int sweep = 0; sweep < kMostSweeps && Sweep(sums); ++sweep) continue;

    std::uint16_t units[kLaneCount];
    StoreHalves(HeldToHalf(FittedOr(sums.xq / sums.qq, Inverse(multiplier))), units);
    std::int32_t factors[kCount][kLaneCount];
    for (std::size_t i = 0; i < kCount; ++i) StoreInts(Truncated(q_[i]), factors[i], 0);
    for (std::size_t lane = 0; lane < kLaneCount && lane < count; ++lane) {
      results[lane].unit = units[lane];
      for (std::size_t i = 0; i < kCount; ++i) results[lane].of[i] = factors[i][lane];
    }
  }

 private:
  // The largest number is put within 0.4 of kTop. Only the first trial sees factors as bytes.
  NUMCAST_LANES Floats BestMultiplier(Floats largest) const {
    Floats best = FloatsOf(0), least_error = FloatsOf(0);
    for (const int tenths : {0, -4, -3, -2, -1, 1, 2, 3, 4}) {
      const Floats multiplier = (ToFloats(IntsOf(tenths)) * 0.1f + Result::kMost) / largest;
      const Floats scale = 1.0f / multiplier;
      Floats error = FloatsOf(0);
      for (std::size_t i = 0; i < kCount; ++i) {
        const Floats q = Result::Nearest(multiplier * x_[i]);
        const Floats difference = x_[i] - scale * (tenths == 0 ? Result::LowByte(q) : q);
        error = error + w_[i] * difference * difference;
      }
      if (tenths == 0) best = multiplier, least_error = error;
      const auto wins = error < least_error;
      best = wins ? multiplier : best;
      least_error = wins ? error : least_error;
    }
    return best;
  }

  // Returns whether a factor changed.
  NUMCAST_LANES bool Sweep(Moments& sums) {
    Ints changed = IntsOf(0);
    for (std::size_t i = 0; i < kCount; ++i) {
      const Substitution step(sums, x_[i], w_[i], q_[i]);
      // Unlike AtLeast, Max drops a NaN.
      const Floats q = Result::Nearest(Max(step.exact, FloatsOf(-0x1p22f)));
      const auto wins = step.Take(q, Min(step.rest.qq, step.rest.xq), sums);
      q_[i] = wins ? Result::LowByte(q) : step.old;
      changed = wins ? IntsOf(1) : changed;
    }
    return Any(changed > 0);
  }

  Floats x_[kCount], w_[kCount], q_[kCount];
};

// Gives each block two items of `multiples`: for its scales, and for its depths.
template <std::size_t kCount, int kTop>
NUMCAST_LANES_OWN_FRAME void ChooseMultiples(const Lines& lines, bool searches, std::size_t blocks,
                                             Multiples<kCount, kTop>* multiples) {
  if (!searches) {
    for (std::size_t i = 0; i < blocks; ++i) {
      multiples[2 * i].Round(lines.scales.lanes + i * kCount);
      multiples[2 * i + 1].Round(lines.depths.lanes + i * kCount);
    }
    return;
  }
  for (std::size_t first = 0; first < 2 * blocks; first += kLaneCount) {
    MultiplesSearch<kCount, kTop> search;
    search.Load(lines, first, 2 * blocks);
    search.Run(multiples + first, 2 * blocks - first);
  }
}

// A group's scale and depth as they are stored.
struct StoredLine {
  // Under a scale of zero the elements mean nothing, and ggml leaves those of the search.
  NUMCAST_LANES Ints Elements(Floats x, float top, const Lines& lines, std::size_t group) const {
    const Floats steps =
        FirstLane(BitsOf(scale)) == 0 ? lines.Steps(group, x) : (x + depth) / scale;
    return Nearest(AtMost(AtLeast(steps, 0), top));
  }
  NUMCAST_LANES Floats Value(Floats q) const { return scale * q - depth; }

  Floats scale, depth;
};

// The two f16 of a block.
struct Units {
  NUMCAST_LANES static bool AreFinite(const std::byte* in) {
    return IsFiniteHalf(Read16(in)) && IsFiniteHalf(Read16(in + 2));
  }
  NUMCAST_LANES explicit Units(const std::byte* in)
      : scale(FromHalf(Read16(in))), depth(FromHalf(Read16(in + 2))) {}

  NUMCAST_LANES StoredLine Times(int scale_factor, int depth_factor) const {
    return {scale * ToFloats(IntsOf(scale_factor)), depth * ToFloats(IntsOf(depth_factor))};
  }

  Floats scale, depth;
};

// The encoders of a type that has kGroups, kSearch, kError, Factors and WriteBlock.
template <int kCode, typename Codec>
struct TwoLevelLines : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kSearchValues / Block::kValues;
  static constexpr FloatUse kDecodeUse = FloatUse::kMode;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t /*lookahead*/) {
    return EncodeWeighted(in, {}, out, blocks);
  }

  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    const Groups<Block::kValues / Codec::kGroups> groups = {in, blocks * Codec::kGroups};
    const bool weighs = weighting.importance != nullptr;
    constexpr LineSearch kWeighted = LineSearch::WithImportance(Codec::kSearch.top);
    Lines lines;
    if (weighs ? !SearchLines<Error::kSquared>(groups, weighting, kWeighted, lines)
               : !SearchLines<Codec::kError>(groups, weighting, Codec::kSearch, lines)) {
      return false;
    }
    typename Codec::Factors factors[2 * kBatchBlocks];
    ChooseMultiples(lines, weighs, blocks, factors);
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      Codec::WriteBlock(in, lines, i * Codec::kGroups, factors + 2 * i, weighs, out);
    }
    return true;
  }
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_UNSIGNED_FACTORS_H_
