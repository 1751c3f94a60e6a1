// Encodes the grid types, by a search for the least weighted error:
//
// 1. The signs are taken from the values.
// 2. Each group tries a few scales, and keeps the rows that fit best once their scale is refined.
// 3. The largest of those scales gives d.
// 4. Each group takes the nearest scale that d allows, and chooses its rows again for that.
// 5. d is refined for all the rows.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "kernels/quantize/ggml/grids/bit_fields.h"
#include "kernels/quantize/ggml/grids/blocks.h"
#include "kernels/quantize/ggml/grids/fit.h"
#include "kernels/quantize/ggml/grids/fixed_point.h"
#include "kernels/quantize/ggml/grids/types.h"
#include "numcast/internal/bit_cast.h"

namespace numcast::internal::grids {
namespace {

constexpr std::uint32_t kFloatInfinity = 0x7f800000;
constexpr std::uint32_t kHalfNaN = 0x7e00;
constexpr float kMaxHalf = 65504;

// The unit is the scale of the factor 0. It has so many more bits than the other scales.
constexpr int kUnitBits = 8;

// A scale to try. It puts the top level at a blend of the group's largest magnitude and its
// weighted mean magnitude, in sixty-fourths of each.
struct Guess {
  int of_peak, of_mean;
};

struct Guesses {
  std::size_t count;
  Guess guesses[4];
};

// By index of kGridTypes. They were tuned on normal and heavy-tailed values, and on the weights of
// GPT-2 and SmolLM2.
constexpr Guesses kGuesses[] = {
    {2, {{47, 28}, {30, 40}}},                      // iq2_xxs
    {3, {{49, 24}, {29, 34}, {18, 126}}},           // iq2_xs
    {4, {{48, 46}, {42, 42}, {38, 34}, {57, 58}}},  // iq3_xxs
    {1, {{21, 54}}},                                // iq1_s
    {3, {{55, 24}, {53, 10}, {36, 96}}},            // iq3_s
    {2, {{56, 4}, {9, 112}}},                       // iq2_s
    {1, {{27, 42}}},                                // iq1_m
};
static_assert(std::size(kGuesses) == std::size(kGridTypes));

// The choices for one group.
struct Fit {
  Sums sums;
  std::uint16_t rows[8] = {};
  std::uint8_t negative_offsets[4] = {};  // By run.
};

template <std::size_t kIndex>
class BlockSearch {
 public:
  // `largest` is the code of the largest magnitude that the block is to hold.
  BlockSearch(const std::byte* in, std::uint32_t largest, const float* importance)
      : exponent_(FixedExponent(largest) + kType.scale_shift - kUnitBits) {
    MakeFixed(in, largest, importance, block_);
  }

  // Writes all but d into a cleared block, and returns d.
  std::uint32_t Run(std::byte* out) {
    if constexpr (!kType.has_offsets()) {
      for (std::size_t run = 0; run < kRuns; ++run) {
        WriteNumber(kType.sign_bits, out, run, TakeSigns(run));
      }
    }
    FindScales();
    ChooseFactors(ChooseUnit());
    Sums total;
    for (std::size_t group = 0; group < kGroups; ++group) {
      const std::int64_t factor = factors_[group], multiple = 2 * factor + 1;
      const Fit& fit = fits_[group];
      total.Add({fit.sums.a * multiple, fit.sums.b * multiple * multiple});
      Write(fit, factor, group, out);
    }
    if (total.a <= 0) return 0;
    const std::int64_t refined =
        (total.a / total.b << kUnitBits) + (total.a % total.b << kUnitBits) / total.b;
    return NearestHalf(std::max<std::int64_t>(refined, 1), exponent_);
  }

 private:
  static constexpr GridType kType = kGridTypes[kIndex];
  static constexpr Grid kGrid = *kType.grid;
  static constexpr std::size_t kGroups = kType.groups();
  static constexpr std::size_t kGroupValues = kBlockValues / kGroups;
  static constexpr std::size_t kGroupRows = kGroupValues / kGrid.columns;

  // Leaves magnitudes. Where the signs must be even, the value that loses least takes the wrong
  // sign, and is left negative.
  std::uint32_t TakeSigns(std::size_t run) {
    std::int32_t* values = block_.values + run * kRunValues;
    std::uint32_t signs = 0;
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < kRunValues; ++i) {
      signs |= (values[i] < 0 ? 1u : 0u) << i;
      values[i] = std::abs(values[i]);
      sum += values[i];
    }
    if (kType.signs == Signs::kEight || !HasOddBits(signs)) return signs;
    std::int64_t least = INT64_MAX;
    for (std::size_t i = 0; i < kRunValues; ++i) {
      // The loss is in proportion to a small value, and to the square of a large one.
      const std::int64_t loss = values[i] * (values[i] + sum / 8) / 256;
      least = std::min(
          least, loss * block_.weights[run * kRunValues + i] * 8 + static_cast<std::int64_t>(i));
    }
    values[least % 8] = -values[least % 8];
    return signs ^ 1u << least % 8;
  }

  // Where the levels have an offset, tries both for each set of runs that shares one.
  void FitGroups(const std::int64_t* scales, Fit* fits) const {
    std::int32_t span_scales[kBlockValues / kSpan];
    for (std::size_t span = 0; span < kBlockValues / kSpan; ++span) {
      span_scales[span] = static_cast<std::int32_t>(scales[span * kSpan / kGroupValues]);
    }
    constexpr std::size_t kOffsets = kType.has_offsets() ? 2 : 1;
    Choice choices[kOffsets];
    for (std::size_t i = 0; i < kOffsets; ++i) {
      const int offset = !kType.has_offsets() ? 0 : i == 0 ? 1 : -1;
      RowFinder<kType.grid>::Find(block_, span_scales, offset, choices[i]);
    }
    constexpr std::size_t kSharing = kType.signs == Signs::kRunOffset ? 1 : kType.group_runs;
    std::fill_n(fits, kGroups, Fit());
    for (std::size_t first = 0; first < kRuns; first += kSharing) {
      const std::size_t group = first / kType.group_runs, run = first % kType.group_runs;
      Sums sums[kOffsets];
      for (std::size_t i = 0; i < kOffsets; ++i) {
        for (std::size_t j = first; j < first + kSharing; ++j) sums[i].Add(choices[i].sums[j]);
      }
      const std::uint8_t better =
          sums[kOffsets - 1].Gain(scales[group]) > sums[0].Gain(scales[group]) ? 1 : 0;
      fits[group].sums.Add(sums[better]);
      std::copy_n(choices[better].rows + first * kType.run_rows(), kSharing * kType.run_rows(),
                  fits[group].rows + run);
      std::fill_n(fits[group].negative_offsets + run, kSharing, better);
    }
  }

  void FindScales() {
    std::int64_t peaks[kGroups], means[kGroups];
    for (std::size_t group = 0; group < kGroups; ++group) {
      std::int64_t peak = 0, weighted = 0, weight = 0;
      for (std::size_t i = group * kGroupValues; i < (group + 1) * kGroupValues; ++i) {
        const std::int64_t magnitude = std::abs(block_.values[i]);
        peak = std::max(peak, magnitude);
        weighted += magnitude * block_.weights[i];
        weight += block_.weights[i];
      }
      peaks[group] = peak;
      means[group] = weighted / weight;
    }
    for (std::size_t i = 0; i < kGuesses[kIndex].count; ++i) {
      const Guess& guess = kGuesses[kIndex].guesses[i];
      std::int64_t scales[kGroups];
      for (std::size_t group = 0; group < kGroups; ++group) {
        const std::int64_t top = (guess.of_peak * peaks[group] + guess.of_mean * means[group]) / 64;
        scales[group] = top / kType.top_level() + 1;
      }
      Fit fits[kGroups];
      FitGroups(scales, fits);
      for (std::size_t group = 0; group < kGroups; ++group) {
        const std::int64_t scale = fits[group].sums.BestScale();
        if (i == 0 || fits[group].sums.Gain(scale) > fits_[group].sums.Gain(scales_[group])) {
          fits_[group] = fits[group];
          scales_[group] = scale;
        }
      }
    }
  }

  // d is rounded up, since a subnormal one would otherwise cut the largest scale short.
  std::int64_t ChooseUnit() const {
    const std::int64_t largest = *std::max_element(scales_, scales_ + kGroups);
    const std::int64_t wanted = (largest << kUnitBits) / (2 * kType.top_factor() + 1);
    const std::uint32_t d = NearestHalf(wanted, exponent_);
    return HalfInUnits(d < kMaxHalfCode && HalfInUnits(d, exponent_) < wanted ? d + 1 : d,
                       exponent_);
  }

  void ChooseFactors(std::int64_t unit) {
    for (std::size_t group = 0; group < kGroups; ++group) {
      factors_[group] =
          std::min<std::int64_t>((scales_[group] << kUnitBits) / (2 * unit), kType.top_factor());
      scales_[group] = ScaleByPower((2 * factors_[group] + 1) * unit, -kUnitBits);
    }
    Fit fits[kGroups];
    FitGroups(scales_, fits);
    for (std::size_t group = 0; group < kGroups; ++group) {
      if (fits[group].sums.Gain(scales_[group]) > fits_[group].sums.Gain(scales_[group])) {
        fits_[group] = fits[group];
      }
    }
  }

  static void Write(const Fit& fit, std::int64_t factor, std::size_t group, std::byte* out) {
    WriteNumber(kType.factors, out, group, static_cast<std::uint32_t>(factor));
    for (std::size_t i = 0; i < kGroupRows; ++i) {
      const std::size_t index = group * kGroupRows + i;
      WriteNumber(kType.rows_low, out, index, fit.rows[i]);
      WriteNumber(kType.rows_high, out, index, std::uint32_t{fit.rows[i]} >> 8);
      if constexpr (kType.has_offsets()) {
        WriteNumber(kType.sign_bits, out, index, fit.negative_offsets[i]);
      }
    }
  }

  int exponent_;  // d is the unit times this power of two.
  FixedBlock block_;
  Fit fits_[kGroups];
  std::int64_t scales_[kGroups];
  std::int64_t factors_[kGroups];
};

}  // namespace

template <std::size_t kIndex>
void Searcher<kIndex>::EncodeWeighted(const std::byte* in, const float* weights, std::byte* out,
                                      std::size_t blocks) {
  constexpr GridType kType = kGridTypes[kIndex];
  constexpr std::size_t kBytes = FindGgmlType(kType.code)->block_bytes;
  constexpr float kUnit = 1.0f / (1 << kType.scale_shift);
  constexpr auto kMost = BitCast<std::uint32_t>(
      kMaxHalf * kUnit * static_cast<float>((2 * kType.top_factor() + 1) * kType.top_level()));
  // Up to half of the least magnitude that the type has, zeros are nearest.
  constexpr auto kNegligible = BitCast<std::uint32_t>(kType.has_offsets() ? 0x1p-28f : 0x1p-25f);

  for (std::size_t i = 0; i < blocks; ++i, in += kBlockValues * sizeof(float), out += kBytes) {
    std::memset(out, 0, kBytes);
    const std::uint32_t largest = LargestMagnitude(in);
    if (largest <= kNegligible) continue;
    const float* importance = weights != nullptr ? weights + i * kBlockValues : nullptr;
    const std::uint32_t d =
        largest >= kFloatInfinity
            ? kHalfNaN
            : BlockSearch<kIndex>(in, std::min(largest, kMost), importance).Run(out);
    for (std::size_t part = 0; part * kType.d_parts.width < 16; ++part) {
      WriteNumber(kType.d_parts, out, part, d >> part * kType.d_parts.width);
    }
  }
}

template <std::size_t kIndex>
void Searcher<kIndex>::Encode(const std::byte* in, std::byte* out, std::size_t blocks) {
  EncodeWeighted(in, nullptr, out, blocks);
}

template struct Searcher<0>;
template struct Searcher<1>;
template struct Searcher<2>;
template struct Searcher<3>;
template struct Searcher<4>;
template struct Searcher<5>;
template struct Searcher<6>;

}  // namespace numcast::internal::grids
