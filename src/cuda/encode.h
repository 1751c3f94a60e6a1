// The hot kernel of quantization. Each type of values has a source file of its own for it, so that
// they compile side by side.
#ifndef NUMCAST_CUDA_ENCODE_H_
#define NUMCAST_CUDA_ENCODE_H_

#include <cstdint>

#include "cuda/hot_schemes.h"
#include "cuda/largest.h"
#include "cuda/patch.h"

namespace numcast::cuda {

struct EncodeJob {
  Patches patches;
  device::TileConstants constants;
  Seed seed;
  std::uint64_t first_index;
  std::uint32_t* largest;  // Null unless it is wanted.
  // Unless the scales are given, a tile is held by so many lanes, or by the block.
  std::uint32_t lanes = 1;
  bool are_scales_given = false, is_tile_in_block = false;
  bool scans_row = false;  // Whether other blocks hold the rest of the tile, which is a row.
};

struct Encoder {
  void (*kernel)(EncodeJob) = nullptr;
  unsigned most_lanes = 0;
};

Encoder EncoderOfBf16(const MatrixCall& call);
Encoder EncoderOfF16(const MatrixCall& call);
Encoder EncoderOfF32(const MatrixCall& call);

template <Type kValues>
NUMCAST_RARE float LargestInRow(const Run<kValues>* row, std::uint32_t runs) {
  float largest = 0;
  NUMCAST_KEEP_LOOP
  for (std::uint32_t run = threadIdx.x; run < runs; run += blockDim.x) {
    largest = Larger(largest, LargestMagnitude(Run<kValues>::Load(row + run)));
  }
  return largest;
}

template <Type kValues, bool kTransposed, Type kElement, Type kScale, TileRounding kRounding,
          unsigned kMostLanes>
__global__ void __launch_bounds__(kMostRowThreads)
    HotEncode(const __grid_constant__ EncodeJob job) {
  using Quantizer = TileQuantizer<kValues, kElement, kScale, kRounding>;
  using Scale = typename Quantizer::Scale;
  const Patches& patches = job.patches;
  constexpr bool kHasRows = kScale == Type::kF32 && !kTransposed;
  const Share<kValues, kTransposed, kHasRows> share(patches);
  const TensorScale tensor_scale = kScale == Type::kF8E4M3FN ? *patches.tensor_scale : 1;
  const std::uint64_t seed = kRounding == TileRounding::kStochastic ? job.seed.Get() : 0;
  Run<kValues> runs[kRunsOfAThread];
  share.LoadValues(runs);

  float largest[kRunsOfAThread], of_all = 0;
  NUMCAST_UNROLL
  for (int k = 0; k < kRunsOfAThread; ++k) {
    largest[k] = share.LargestIn(runs, k);
    of_all = Larger(of_all, largest[k]);
  }
  if (job.largest != nullptr) RaiseToLargestInBlock(job.largest, of_all);
  if (kMostLanes > 2 && job.is_tile_in_block) {
    if (kHasRows && job.scans_row && share.row(0) < patches.rows) {
      of_all = LargestInRow(
          reinterpret_cast<const Run<kValues>*>(patches.values) + share.row(0) * patches.runs,
          patches.runs);
    }
    of_all = LargestInBlock(of_all);
    NUMCAST_UNROLL
    for (float& own : largest) own = of_all;
  } else {
    // As LargestAmongLanes, with one test for all runs.
    NUMCAST_UNROLL
    for (unsigned distance = 1; distance < kMostLanes; distance *= 2) {
      if (distance >= job.lanes) break;
      NUMCAST_UNROLL
      for (float& own : largest) {
        own = Larger(own, __shfl_xor_sync(~0u, own, static_cast<int>(distance)));
      }
    }
  }

  const Quantizer quantizer(job.constants);
  std::uint32_t scales[kRunsOfAThread] = {};
  Code<kScale>* places[kRunsOfAThread];
  NUMCAST_UNROLL
  for (int k = 0; k < kRunsOfAThread; ++k) places[k] = Kept(share.template ScaleAt<kScale>(k));
  if (job.are_scales_given) {
    NUMCAST_UNROLL
    for (int k = 0; k < kRunsOfAThread; ++k) {
      if (share.Has(k)) scales[k] = *places[k];
    }
  } else {
    NUMCAST_UNROLL
    for (int k = 0; k < kRunsOfAThread; ++k) {
      scales[k] = ToBits(quantizer.ScaleFor(largest[k], tensor_scale));
      if (share.template StartsTile<(kMostLanes > 2)>(k)) {
        *places[k] = static_cast<Code<kScale>>(share.Has(k) ? scales[k] : 0);
      }
    }
  }
  NUMCAST_UNROLL
  for (int k = 0; k < kRunsOfAThread; ++k) {
    if (!share.Has(k)) return;
    const RandomPlace random = {seed, job.first_index + std::uint64_t{share.Index(k)} * kRun};
    quantizer.Elements(runs[k], largest[k], FromBits<Scale>(scales[k]), tensor_scale, random)
        .Store(share.template ElementsAt<kElement>(k));
  }
}

template <Type kValues>
struct Encoders {
  template <std::size_t kRow>
  struct OfRow {
    static constexpr HotScheme kHot = kHotSchemes[kRow];

    template <TileRounding kRounding>
    static Encoder With(const MatrixCall& call) {
      constexpr Type kElement = kHot.element, kScale = kHot.scale;
      constexpr unsigned kLanes = kHot.most_lanes, kInSquare = std::min(kLanes, kSquareRuns);
      if (call.matrix.is_transposed()) {
        return {HotEncode<kValues, true, kElement, kScale, kRounding, kInSquare>, kInSquare};
      }
      return {HotEncode<kValues, false, kElement, kScale, kRounding, kLanes>, kLanes};
    }

    static Encoder For(const MatrixCall& call) {
      const std::optional<TileRounding> rounding =
          TileRoundingOf(call.scheme, call.quantize_options);
      if constexpr (kHot.scale != Type::kF8E8M0FNU) {
        if (rounding == TileRounding::kInF32) return With<TileRounding::kInF32>(call);
      }
      if constexpr (kHot.has_stochastic) {
        if (rounding == TileRounding::kStochastic) return With<TileRounding::kStochastic>(call);
      }
      return rounding == TileRounding::kExact ? With<TileRounding::kExact>(call) : Encoder();
    }
  };
};

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_ENCODE_H_
