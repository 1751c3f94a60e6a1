// Reads a long tile and its importance, a piece at a time, for the search.
#ifndef NUMCAST_KERNELS_QUANTIZE_TILE_PIECES_H_
#define NUMCAST_KERNELS_QUANTIZE_TILE_PIECES_H_

#include <cstring>

#include "kernels/quantize/candidates.h"

namespace numcast::simd {
namespace {

using internal::TilePieces;

// What the bounds need to know of a tile's importance. Without any, each weight is 1.
struct WeightSummary {
  float sum, largest;
  float of_largest_value;
};

// Calls add(values, weights, count). The weights are null without importance.
template <typename Add>
NUMCAST_ALWAYS_INLINE void ForEachPiece(const TilePieces& pieces, const Add& add) {
  for (std::size_t first = 0; first < pieces.count; first += kSearchPieceValues) {
    const std::size_t piece = first / kSearchPieceValues;
    add(pieces.read(pieces.context, piece),
        pieces.read_weights == nullptr ? nullptr : pieces.read_weights(pieces.context, piece),
        Min(kSearchPieceValues, pieces.count - first));
  }
}

// Copies floats, and fills the last of the groups with zeros.
NUMCAST_ALWAYS_INLINE void CopyInGroups(const void* in, std::size_t count, std::size_t group,
                                        float* out) {
  std::memset(out + count / group * group, 0, group * sizeof(float));
  std::memcpy(out, in, count * sizeof(float));
}

NUMCAST_ALWAYS_INLINE float LargestLane(Vec<s32> magnitudes) {
  return BitCast<float>(
      FirstLane(MaxOfEach([magnitudes](std::size_t) NUMCAST_INLINE_LAMBDA { return magnitudes; })));
}

inline WeightSummary SummarizeWeights(const TilePieces& pieces) {
  if (pieces.read_weights == nullptr) return {static_cast<float>(pieces.count), 1, 1};
  Vec<float> sums[kFloatLanes] = {};
  Vec<s32> largest{}, of_largest_value{};
  const auto add = [&](Vec<float> values, Vec<float> weights) NUMCAST_INLINE_LAMBDA {
    const Vec<s32> codes = As<s32>(Abs(weights));
    sums[0] += weights;
    largest = Max(largest, codes);
    of_largest_value = Max(of_largest_value, Abs(values) == pieces.largest ? codes : Vec<s32>{});
  };
  ForEachPiece(pieces, [&](const std::byte* values, const float* weights,
                           std::size_t count) NUMCAST_INLINE_LAMBDA {
    const std::size_t whole = count - count % kFloatLanes;
    for (std::size_t i = 0; i < whole; i += kFloatLanes) {
      add(Load<float>(values, i), Load<float>(weights, i));
    }
    if (whole == count) return;
    float last_values[kFloatLanes], last_weights[kFloatLanes];
    CopyInGroups(values + whole * sizeof(float), count - whole, kFloatLanes, last_values);
    CopyInGroups(weights + whole, count - whole, kFloatLanes, last_weights);
    add(Load<float>(last_values), Load<float>(last_weights));
  });
  return {FirstLane(SumOfEach(sums)), LargestLane(largest), LargestLane(of_largest_value)};
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_TILE_PIECES_H_
