// IQ4_NL, whose elements index 16 uneven levels.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_NL_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_NL_CODEC_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/search.h"

namespace numcast::internal::ggml {
namespace {

inline constexpr std::int8_t kLevels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};

// The indices of the nearest levels, the upper one on a tie. make(i) gives the 32 values from i on,
// whose magnitudes are below 2^21.
template <typename Make>
NUMCAST_LANES Codes NearestLevels(const Make& make) {
  // Midpoints are multiples of 1/2, so count halves. They take nine bits: one byte serves the
  // negative midpoints, and another the positive ones.
  Ints halves[kCodeCount / kLaneCount];
  NUMCAST_LANES_UNROLL(8)
  for (std::size_t i = 0; i < kCodeCount; i += kLaneCount) {
    const Floats value = make(i), twice = value + value;
    const Ints toward_zero = Truncated(twice);
    halves[i / kLaneCount] = toward_zero - OneIf(twice < ToFloats(toward_zero));
  }
  const auto plus = [&](std::int32_t bias) NUMCAST_LANES_LAMBDA {
    return Narrow([&](std::size_t i)
                      NUMCAST_LANES_LAMBDA { return halves[i / kLaneCount] + bias; });
  };
  const auto count_midpoints = [](Bytes raised, Bytes lowered) NUMCAST_LANES_LAMBDA {
    Bytes index = BytesOf(0);
    NUMCAST_LANES_UNROLL(15)
    for (std::size_t i = 0; i < 15; ++i) {
      const int midpoint = kLevels[i] + kLevels[i + 1];
      index += midpoint < 0 ? OneIf(raised > BytesOf(midpoint + 127))
                            : OneIf(lowered > BytesOf(midpoint - 129));
    }
    return index;
  };
  return Map(count_midpoints, plus(128), plus(-128));
}

// The levels nearest to multiplier * x[i].
inline void RoundToLevels(const Floats (&x)[32], Floats multiplier, Floats (&levels)[32]) {
  for (std::size_t first = 0; first < 32; first += kCodeCount / kLaneCount) {
    const Codes indices = NearestLevels(
        [&](std::size_t i) NUMCAST_LANES_LAMBDA { return multiplier * x[first + i / kLaneCount]; });
    ToScaledValues(LookUp(kLevels, indices), FloatsOf(1), FloatsOf(1),
                   reinterpret_cast<std::byte*>(levels + first));
  }
}

// After its first trial, the search puts the peak at -134 to -120. No two midpoints are as close in
// ratio as those ends, so each value chooses between two levels at most, whose terms are known.
class LevelSearch {
 public:
  static constexpr std::size_t kSize = 32;

  // Returns false if a value is unusual.
  NUMCAST_LANES bool Load(Groups<kSize> groups) { return LoadByLane(groups, x_); }

  NUMCAST_LANES Floats Run() {
    const Floats found = PeakOf(x_);
    const auto negligible = Abs(found) < kNegligible;
    const Floats peak = negligible ? FloatsOf(1) : found;

    Floats levels[kSize], other_levels[kSize];
    const Floats first_multiplier = 1.0f / (peak / 127.0f);
    RoundToLevels(x_, first_multiplier, levels);
    Moments sums;
    for (std::size_t i = 0; i < kSize; ++i) {
      const Moments terms = Terms(x_[i], levels[i]);
      sums = {sums.xq + terms.xq, sums.qq + terms.qq};
    }
    BestScale best(first_multiplier, sums);

    RoundToLevels(x_, Multiplier(0, peak), levels);
    RoundToLevels(x_, Multiplier(kTrials - 1, peak), other_levels);
    for (std::size_t i = 0; i < kSize; ++i) {
      const Ints one = BitsOf(levels[i]), other = BitsOf(other_levels[i]);
      const auto rises = levels[i] < other_levels[i];
      choices_[i] = {(levels[i] + other_levels[i]) * 0.5f,
                     Terms(x_[i], WithBits(rises ? one : other)),
                     Terms(x_[i], WithBits(rises ? other : one))};
    }
    for (int first = 0; first < kTrials; first += kTrialsAtOnce) Try(first, peak, best);
    return negligible ? FloatsOf(0) : best.scale;
  }

 private:
  static constexpr int kTrials = 15, kTrialsAtOnce = 3;

  struct Choice {
    Floats midpoint;
    Moments lower, upper;
  };

  NUMCAST_LANES static Floats Multiplier(int trial, Floats peak) {
    return ToFloats(IntsOf(trial - 134)) / peak;
  }
  NUMCAST_LANES static Moments Terms(Floats x, Floats level) {
    const Floats weighted = x * x * level;
    return {weighted * x, weighted * level};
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

  Floats x_[kSize];
  Choice choices_[kSize];
};

template <int kCode>
struct NonLinear : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kLaneCount;
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;

  static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks) {
    LevelSearch search;
    if (!search.Load({in, blocks})) return false;
    const Floats scales = HeldToHalf(search.Run());
    std::uint16_t halves[kLaneCount];
    StoreHalves(scales, halves);
    Column<> multipliers;
    multipliers.Set(Inverse(scales));
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      const auto scaled = [&](std::size_t j)
                              NUMCAST_LANES_LAMBDA { return multipliers[i] * LoadFloats(in, j); };
      Write16(halves[i], out);
      StoreNibbles<16>(NearestLevels(scaled), out + 2);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in))) return false;
    const Floats scale = FromHalf(Read16(in));
    ToScaledValues(LookUp(kLevels, LoadNibbles<16>(in + 2)), scale, scale, out);
    return true;
  }
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_IQ4_NL_CODEC_H_
