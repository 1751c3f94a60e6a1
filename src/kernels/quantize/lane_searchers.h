// The search for scales with a tile in each lane, so that each sum keeps its order whatever the
// vectors' width.
#ifndef NUMCAST_KERNELS_QUANTIZE_LANE_SEARCHERS_H_
#define NUMCAST_KERNELS_QUANTIZE_LANE_SEARCHERS_H_

#include <cstring>

#include "kernels/quantize/candidates.h"

namespace numcast::simd {
namespace {

using internal::kShortTileValues;

// So many vectors are held at once: values, or half as many and their weights. More would take too
// much of the stack.
inline constexpr std::size_t kHeldVectors = 64;

// For the vector of tiles from `tile` on, which have `count` values each. load(first, count,
// values, weights) gives that many from `first` on, and their weights if it `weighs`. Returns the
// lanes that the encoders take.
template <ElementKind kKind, typename LoadPart>
NUMCAST_ALWAYS_INLINE auto SearchInLanes(const Search& search, std::size_t count, bool weighs,
                                         const LoadPart& load, std::size_t tile,
                                         WindowCodes& window, Factors& factors) {
  const Candidates<kKind> candidates(search,
                                     Load<s32>(factors.zero_point, tile) + search.element.min);
  const Vec<s32> starts = Load<s32>(window.scales, tile);
  Vec<s32> codes = starts;
  const std::size_t part = weighs ? kHeldVectors / 2 : kHeldVectors;
  Vec<float> values[kHeldVectors];
  Vec<float>* const weights = values + kHeldVectors / 2;
  const auto value = [&](std::size_t i) NUMCAST_INLINE_LAMBDA { return values[i]; };
  const auto weight = [&](std::size_t i) NUMCAST_INLINE_LAMBDA { return weights[i]; };
  for (const Round& round : search.rounds.rounds) {
    if (round.count == 0) continue;
    const s32 tries = Min(round.count, kMostCandidates);
    const Vec<s32> centres = codes;
    const auto code_of = [&](s32 i) NUMCAST_INLINE_LAMBDA {
      return candidates.Moved(centres, Splat<s32>(round.first + i), round);
    };
    Vec<float> reciprocals[kMostCandidates], pieces[kMostCandidates], totals[kMostCandidates];
    for (s32 i = 0; i < tries; ++i) {
      reciprocals[i] = 1 / candidates.Quanta(code_of(i));
      pieces[i] = totals[i] = Vec<float>{};
    }
    for (std::size_t first = 0; first < count; first += part) {
      const std::size_t length = Min(part, count - first);
      if (length != count || &round == search.rounds.rounds) load(first, length, values, weights);
      for (s32 i = 0; i < tries; ++i) {
        pieces[i] =
            weighs ? candidates.AddErrors(pieces[i], value, weight, length, reciprocals[i])
                   : candidates.AddErrors(pieces[i], value, Unweighted(), length, reciprocals[i]);
      }
      if (first + length != count && (first + length) % kSearchPieceValues != 0) continue;
      for (s32 i = 0; i < tries; ++i) {
        totals[i] += pieces[i];
        pieces[i] = Vec<float>{};
      }
    }
    const Vec<float> unit = 1 / candidates.Quanta(centres);
    Vec<s32> least = Splat<s32>(F32::kInfinity + 1);
    for (s32 i = 0; i < tries; ++i) {
      const Vec<float> quanta = candidates.Quanta(code_of(i));
      const Vec<s32> errors = candidates.ErrorCodes(totals[i], quanta, unit);
      const auto wins = round.first + i == 0
                            ? errors <= least
                            : (errors < least) & candidates.IsAllowed(code_of(i), quanta);
      least = wins ? errors : least;
      codes = wins ? code_of(i) : codes;
    }
  }
  Store(codes, window.scales, tile);
  // Only a tile of zeros starts with so small a scale, and it keeps the factors of a scale of 1.
  const Vec<float> scales = candidates.Scales(codes);
  const auto is_empty = (codes == starts) & (As<s32>(scales) < s32{internal::kLeastModerate});
  return StoreFactors(is_empty ? Splat<float>(1) : scales, search.element, factors, tile);
}

// Puts load(lane, i), which gives a vector of one tile from its value i on, into that lane.
template <typename LoadTile>
NUMCAST_ALWAYS_INLINE void LoadAcross(std::size_t start, std::size_t count, const LoadTile& load,
                                      Vec<float>* values) {
  for (std::size_t first = 0; first < count; first += kFloatLanes) {
    Vec<float> square[kFloatLanes];
    for (std::size_t lane = 0; lane < kFloatLanes; ++lane) square[lane] = load(lane, start + first);
    TransposeSquare(square);
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kFloatLanes; ++i) values[first + i] = square[i];
  }
}

template <ElementKind kKind>
bool SearchShortTiles(const std::byte* in, const float* const* tile_weights, ValueLanes lanes,
                      std::size_t count, std::size_t span, const Search& search,
                      std::size_t first_tile, WindowCodes& codes, Factors& factors) {
  const std::size_t value_bytes = internal::kBytesOfLanes[lanes], whole = count / span;
  const std::size_t rest = (count - whole * span) * value_bytes,
                    tiles = whole + (rest != 0 ? 1 : 0);
  std::byte filled[kShortTileValues * sizeof(double)];
  if (rest != 0) {
    std::memset(filled, 0, span * value_bytes);
    std::memcpy(filled, in + whole * span * value_bytes, rest);
  }
  Vec<s32> unfit{};
  for (std::size_t tile = 0; tile < tiles; tile += kFloatLanes) {
    const auto value = [&](std::size_t lane, std::size_t i) NUMCAST_INLINE_LAMBDA {
      const std::size_t own = Min(tile + lane, tiles - 1);
      return Candidates<kKind>::Folded(
          LoadValues(lanes, own < whole ? in + own * span * value_bytes : filled, i));
    };
    const auto weight = [&](std::size_t lane, std::size_t i) NUMCAST_INLINE_LAMBDA {
      return Load<float>(tile_weights[Min(tile + lane, tiles - 1)], i);
    };
    const auto load = [&](std::size_t first, std::size_t length, Vec<float>* values,
                          Vec<float>* weights) NUMCAST_INLINE_LAMBDA {
      LoadAcross(first, length, value, values);
      if (tile_weights != nullptr) LoadAcross(first, length, weight, weights);
    };
    const auto fits =
        SearchInLanes<kKind>(search, Min(span, kShortTileValues), tile_weights != nullptr, load,
                             first_tile + tile, codes, factors);
    unfit |= (!fits) & (LaneNumbers() < Splat<s32>(tiles - tile));
  }
  factors.has_short_quotients = false;
  return !AnyBitSet(unfit);
}

template <ElementKind kKind>
bool SearchColumns(const internal::Columns& columns, const internal::WeightsOfColumns& given,
                   ValueLanes lanes, const Search& search, WindowCodes& codes, Factors& factors) {
  Vec<s32> unfit{};
  for (std::size_t tile = 0; tile < columns.count; tile += kFloatLanes) {
    const auto load = [&](std::size_t first, std::size_t count, Vec<float>* values,
                          Vec<float>* weights) NUMCAST_INLINE_LAMBDA {
      for (std::size_t i = 0; i < count; ++i) {
        values[i] = Candidates<kKind>::Folded(
            LoadValues(lanes, columns.values + (first + i) * columns.row_bytes, tile));
        if (given.weights == nullptr) continue;
        weights[i] = given.run_down ? Splat<float>(given.weights[first + i])
                                    : Load<float>(given.weights, tile);
      }
    };
    unfit |= !SearchInLanes<kKind>(search, columns.rows, given.weights != nullptr, load, tile,
                                   codes, factors);
  }
  factors.has_short_quotients = false;
  return !AnyBitSet(unfit);
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_LANE_SEARCHERS_H_
