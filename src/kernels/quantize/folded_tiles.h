// Folds a long tile of bf16 values into a short one that has nearly the same error under each
// scale.
//
// Halving a value halves its error in a float element, unless that is clamped or subnormal. So a
// value can stand for its halves, quarters and so on, which add 1/4 and 1/16 to its weight. bf16
// has only 128 values in a binade.
#ifndef NUMCAST_KERNELS_QUANTIZE_FOLDED_TILES_H_
#define NUMCAST_KERNELS_QUANTIZE_FOLDED_TILES_H_

#include "kernels/quantize/tile_pieces.h"

namespace numcast::simd {
namespace {

class FoldedTile {
 public:
  // False if the tile is too short or too long to gain, or if folding would not bound its errors.
  NUMCAST_ALWAYS_INLINE bool Fold(const TilePieces& tile, const ElementParameters& element,
                                  const WeightSummary& weights) {
    // Within these limits no sum overflows, and the clamp to kMostHalvings changes a value's error
    // by less than that of a subnormal element.
    return tile.count >= kLeastCount && tile.count <= kMostCount && tile.largest >= 0x1p-80f &&
           element.least_normal >= 0x1p-14f && element.highest <= 0x1p16f &&
           weights.sum < 0x1p90f && Add(tile);
  }

  NUMCAST_ALWAYS_INLINE TilePieces pieces() {
    return {[](void* self, std::size_t) {
              return reinterpret_cast<const std::byte*>(static_cast<FoldedTile*>(self)->values_);
            },
            [](void* self, std::size_t) -> const float* {
              return static_cast<FoldedTile*>(self)->weights_;
            },
            this, kBins, values_[0]};
  }

  // A scale must not clamp this value, which is the largest that stands for others.
  NUMCAST_ALWAYS_INLINE float largest_folded() const { return values_[kUnfolded]; }

  // How many roundings the weights and the definition's total can have beyond those of one piece.
  NUMCAST_ALWAYS_INLINE static std::size_t Roundings(std::size_t count) {
    return kRunValues + count / kRunValues + count / kSearchPieceValues + 4;
  }

 private:
  // The bins are the codes from the tile's largest down. The first ones, which a candidate may
  // clamp, stand only for themselves.
  static constexpr s32 kUnfolded = 64, kBinade = 1 << BF16::kMantissaBits;
  static constexpr std::size_t kBins = kUnfolded + kBinade;
  static constexpr s32 kMostHalvings = 40;
  // The bounds of a longer tile are too wide to rule out most candidates.
  static constexpr std::size_t kLeastCount = 512, kMostCount = 1 << 21;
  // So many values are summed apart from the earlier ones, which keeps the rounding errors small.
  static constexpr std::size_t kRunValues = 4 * kSearchPieceValues;

  // Not inline, so that its buffers are not on the stack during the search.
  NUMCAST_OWN_FRAME bool Add(const TilePieces& tile) {
    const s32 top = BitCast<s32>(tile.largest) >> 16;
    alignas(64) float run[kBins] = {};
    const auto end_run = [&]() NUMCAST_INLINE_LAMBDA {
      for (std::size_t i = 0; i < kBins; i += kFloatLanes) {
        Store(Load<float>(weights_, i) + Load<float>(run, i), weights_, i);
        Store(Vec<float>{}, run, i);
      }
    };
    for (std::size_t i = 0; i < kBins; i += kFloatLanes) {
      Store((top - static_cast<s32>(i) - LaneNumbers()) << 16, values_, i);
      Store(Vec<float>{}, weights_, i);
    }
    for (std::size_t first = 0; first < tile.count; first += kSearchPieceValues) {
      if (first != 0 && first % kRunValues == 0) end_run();
      if (!AddPiece(tile, first, top, run)) return false;
    }
    end_run();
    return true;
  }

  // False if a value is not one of bf16, or has no bin.
  NUMCAST_ALWAYS_INLINE static bool AddPiece(const TilePieces& tile, std::size_t first, s32 top,
                                             float* run) {
    const std::size_t piece = first / kSearchPieceValues;
    const std::size_t count = Min(kSearchPieceValues, tile.count - first);
    const void* values = tile.read(tile.context, piece);
    const float* importance =
        tile.read_weights == nullptr ? nullptr : tile.read_weights(tile.context, piece);
    alignas(64) u32 bins[kSearchPieceValues];
    alignas(64) float weights[kSearchPieceValues];
    if (count % kFloatLanes != 0) {
      CopyInGroups(values, count, kFloatLanes, reinterpret_cast<float*>(bins));
      values = bins;
      if (importance != nullptr) {
        CopyInGroups(importance, count, kFloatLanes, weights);
        importance = weights;
      }
    }
    Vec<s32> misfits{};
    for (std::size_t i = 0; i < count; i += kFloatLanes) {
      const Vec<s32> codes = As<s32>(Abs(Load<float>(values, i)));
      const Vec<s32> distance = top - (codes >> 16);
      misfits |= (codes & 0xffff) | (distance >> 31);
      const Vec<s32> halvings = Min(Max(distance - kUnfolded, Vec<s32>{}) >> BF16::kMantissaBits,
                                    Splat<s32>(kMostHalvings));
      // Zeros weigh next to nothing in any bin. In one bin, each would wait for the one before.
      const Vec<s32> anywhere = LaneNumbers() + (kUnfolded + static_cast<s32>(i % kBinade));
      Store(halvings == kMostHalvings ? anywhere : distance - (halvings << BF16::kMantissaBits),
            bins, i);
      const Vec<float> weight = As<float>((F32::kBias - 2 * halvings) << F32::kMantissaBits);
      Store(importance == nullptr ? weight : weight * Load<float>(importance, i), weights, i);
    }
    if (AnyBitSet(misfits)) return false;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) run[bins[i]] += weights[i];
    return true;
  }

  alignas(64) float values_[kBins];
  alignas(64) float weights_[kBins];
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_FOLDED_TILES_H_
