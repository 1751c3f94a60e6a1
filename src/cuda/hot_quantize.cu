// Chooses how the hot kernel finds a call's scales.
#include <algorithm>

#include "cuda/encode.h"

namespace numcast::cuda {
namespace {

// The most values of a tile that each of its blocks reads for itself.
constexpr std::size_t kLongestScannedTile = 1 << 16;

// Raises each row's f32 scale to the row's largest magnitude.
template <Type kValues, bool kTransposed>
__global__ void __launch_bounds__(kThreads) HotScanRows(const __grid_constant__ Patches patches) {
  const Share<kValues, kTransposed> share(patches);
  Run<kValues> runs[kRunsOfAThread];
  share.LoadValues(runs);
  const unsigned lanes = Min(patches.width, +kWarp);
  NUMCAST_UNROLL
  for (int k = 0; k < kRunsOfAThread; ++k) {
    const float largest = LargestAmongLanes(share.LargestIn(runs, k), lanes);
    if (share.Has(k) && (threadIdx.x & (lanes - 1)) == 0) {
      atomicMax(reinterpret_cast<std::uint32_t*>(patches.scales) + share.row(k), ToBits(largest));
    }
  }
}

template <Type kValues>
Status ScanRows(const MatrixCall& call, const Patches& patches) {
  return Launch(
      call.matrix.is_transposed() ? HotScanRows<kValues, true> : HotScanRows<kValues, false>,
      patches.blocks, patches.threads, patches, call.stream);
}

// For f32 scales by row or by tensor.
Status ComputeScalesFirst(const MatrixCall& call, const Patches& patches) {
  if (call.matrix.scale_rows == 1) return ComputeOnlyScale(call);
  NUMCAST_CUDA_TRY(ClearScales(call));
  const Type type = call.values.type;
  const auto scan = type == Type::kF32    ? ScanRows<Type::kF32>
                    : type == Type::kBF16 ? ScanRows<Type::kBF16>
                                          : ScanRows<Type::kF16>;
  NUMCAST_CUDA_TRY(scan(call, patches));
  return TurnLargestIntoScales(call);
}

// Where a tile's scale comes from.
enum class Source : std::uint8_t { kCaller, kLanes, kSquare, kRow, kEarlierPass };

std::optional<Source> SourceFor(const MatrixCall& call, unsigned most_lanes) {
  const Matrix& matrix = call.matrix;
  if (call.quantize_options.are_scales_given) return Source::kCaller;
  if (matrix.tile_rows == 1 && matrix.tile_columns / kRun <= most_lanes) return Source::kLanes;
  const auto spans_a_square = [](std::size_t side, std::size_t all) {
    return side == std::min<std::size_t>(all, kSquareSide);
  };
  if (most_lanes > 2 && spans_a_square(matrix.tile_rows, matrix.rows) &&
      spans_a_square(matrix.tile_columns, matrix.columns)) {
    return Source::kSquare;
  }
  if (call.rules.scale != Type::kF32 || matrix.scale_columns != 1 ||
      (matrix.tile_rows != 1 && matrix.scale_rows != 1)) {
    return std::nullopt;
  }
  const bool is_short = matrix.tile_rows * matrix.tile_columns <= kLongestScannedTile;
  return is_short && !matrix.is_transposed() ? Source::kRow : Source::kEarlierPass;
}

}  // namespace

std::optional<Status> QuantizeQuickly(const MatrixCall& call) {
  const Type type = call.values.type;
  const Encoder encoder = type == Type::kF32    ? EncoderOfF32(call)
                          : type == Type::kBF16 ? EncoderOfBf16(call)
                                                : EncoderOfF16(call);
  if (encoder.kernel == nullptr || !SuitsPatches(call)) return std::nullopt;
  const std::optional<Source> source = SourceFor(call, encoder.most_lanes);
  if (!source) return std::nullopt;
  const bool are_scales_given = source == Source::kCaller || source == Source::kEarlierPass;
  PatchKind kind = source == Source::kRow ? PatchKind::kRow : PatchKind::kStrip;
  if (source == Source::kSquare || call.matrix.is_transposed()) kind = PatchKind::kSquare;
  const std::optional<Patches> patches = CutIntoPatches(call, kind, !are_scales_given);
  if (!patches) return std::nullopt;

  if (source == Source::kEarlierPass) NUMCAST_CUDA_TRY(ComputeScalesFirst(call, *patches));
  const EncodeJob job = {*patches,
                         call.constants,
                         call.seed,
                         call.options.first_index,
                         reinterpret_cast<std::uint32_t*>(call.quantize_options.largest),
                         source == Source::kLanes ? patches->run_mask + 1 : 1,
                         are_scales_given,
                         source == Source::kSquare || source == Source::kRow,
                         source == Source::kRow && patches->across > 1};
  return Launch(encoder.kernel, patches->blocks, patches->threads, job, call.stream);
}

}  // namespace numcast::cuda
