// Reads each value once, or twice if one scale covers the whole tensor or a transposed row.
#include <algorithm>

#include "cuda/tile_arithmetic.h"

namespace numcast::cuda {
namespace {

// Which threads hold the values of one tile.
enum class Reach : std::uint8_t {
  kLanes,
  kBlock,
  kGathering,  // Several blocks. This pass only gathers each row's largest magnitude.
  kKnown,      // Likewise, and the scales are there.
};

struct Job {
  Patches patches;
  ScaleConstants constants;
  Reach reach;
  unsigned lanes;
};

template <Type kValues, typename ValueAt>
__device__ std::uint32_t LargestInRun(const ValueAt& value_at) {
  std::uint32_t largest = 0;
  NUMCAST_UNROLL
  for (int i = 0; i < kRun; ++i) largest = Max(largest, device::Widen<kValues>(value_at(i)) << 1);
  return largest >> 1;
}

// With the default of 0, the assembler spills 16-bit values to make room for one more block.
template <Type kValues>
constexpr int kLeastBlocks = kValues == Type::kF32 ? 0 : 3;

template <Type kValues, bool kTransposed, Type kElement, Type kScale>
__global__ void __launch_bounds__(Share<kValues, kTransposed>::kBlockThreads, kLeastBlocks<kValues>)
    HotPatches(const __grid_constant__ Job job) {
  using Own = Share<kValues, kTransposed>;
  const Own share(job.patches);
  Vector vectors[Own::kVectors] = {};
  NUMCAST_UNROLL
  for (int i = 0; i < Own::kVectors; ++i) {
    if (share.HasVector(i)) vectors[i] = Load<128>(share.VectorAt(i));
  }
  std::uint32_t largest[Own::kRuns], in_block = 0;
  NUMCAST_UNROLL
  for (int run = 0; run < Own::kRuns; ++run) {
    const auto value_at = [&](int i) { return Own::ValueOf(vectors, run, i); };
    largest[run] = LargestAmongLanes(LargestInRun<kValues>(value_at), Min(job.lanes, 8u));
    in_block = Max(in_block, largest[run]);
  }
  if (job.reach == Reach::kBlock) in_block = LargestInBlock(in_block);

  const TileArithmetic<kValues, kElement, kScale> arithmetic(job.constants, job.patches.matrix);
  const bool is_first = threadIdx.x % (job.reach == Reach::kBlock ? blockDim.x : job.lanes) == 0;
  NUMCAST_UNROLL
  for (int run = 0; run < Own::kRuns; ++run) {
    if (!share.Has(run)) break;
    auto* const place = reinterpret_cast<Code<kScale>*>(job.patches.matrix.scales) +
                        job.patches.ScaleIndex(share.row(run), share.column());
    if constexpr (kScale == Type::kF32) {
      if (job.reach == Reach::kGathering) {
        if (is_first) atomicMax(place, largest[run]);
        continue;
      }
    }
    const bool is_known = kScale == Type::kF32 && job.reach == Reach::kKnown;
    const std::uint32_t scale =
        is_known ? *place
                 : arithmetic.ScaleFor(job.reach == Reach::kBlock ? in_block : largest[run]);
    if (is_first && !is_known) *place = static_cast<Code<kScale>>(scale);
    Store(share.template ElementsAt<kElement>(run),
          arithmetic.Encode(scale, [&](int i) { return Own::ValueOf(vectors, run, i); }));
  }
}

// A block takes a row, and keeps two runs for each thread in registers. The rest of a longer row is
// read again, from the cache.
constexpr unsigned kMostRowThreads = 512;

template <Type kValues, Type kElement>
__global__ void __launch_bounds__(kMostRowThreads) HotRows(const __grid_constant__ Job job) {
  constexpr int kBits = BitWidth(kValues), kInVector = 128 / kBits;
  struct Run {
    __device__ Code<kValues> operator()(int i) const {
      return vectors[i / kInVector].template Get<kBits>(i % kInVector);
    }
    Vector vectors[kRun / kInVector];
  };
  const Matrix& matrix = job.patches.matrix;
  const std::size_t runs = matrix.columns / kRun, first = blockIdx.x * runs;
  const auto load = [&](std::size_t index) {
    Run run = {};
    NUMCAST_UNROLL
    for (std::size_t i = 0; i < kRun / kInVector; ++i) {
      if (index < runs)
        run.vectors[i] = Load<128>(matrix.values + (first + index) * sizeof run + i * kVectorBytes);
    }
    return run;
  };
  const Run kept[] = {load(threadIdx.x), load(threadIdx.x + blockDim.x)};
  const std::size_t rest = threadIdx.x + 2 * blockDim.x;
  std::uint32_t largest = Max(LargestInRun<kValues>(kept[0]), LargestInRun<kValues>(kept[1]));
  for (std::size_t i = rest; i < runs; i += blockDim.x)
    largest = Max(largest, LargestInRun<kValues>(load(i)));

  const TileArithmetic<kValues, kElement, Type::kF32> arithmetic(job.constants, matrix);
  const std::uint32_t scale = arithmetic.ScaleFor(LargestInBlock(largest));
  if (threadIdx.x == 0) reinterpret_cast<std::uint32_t*>(matrix.scales)[blockIdx.x] = scale;
  const auto store = [&](std::size_t index, const Run& run) {
    if (index < runs)
      Store(matrix.elements + (first + index) * kRun, arithmetic.Encode(scale, run));
  };
  store(threadIdx.x, kept[0]);
  store(threadIdx.x + blockDim.x, kept[1]);
  for (std::size_t i = rest; i < runs; i += blockDim.x) store(i, load(i));
}

template <Type kElement, Type kScale>
Status RunPatches(const MatrixCall& call, const Job& job) {
  return WithValues(call, [&](auto values, auto transposed) {
    constexpr Type kValues = decltype(values)::value;
    constexpr bool kTransposed = decltype(transposed)::value;
    return Launch(HotPatches<kValues, kTransposed, kElement, kScale>, job.patches.count,
                  Share<kValues, kTransposed>::kBlockThreads, job, call.stream);
  });
}

template <Type kElement>
Status RunWholeRows(const MatrixCall& call, Job job) {
  const Matrix& matrix = call.matrix;
  if (matrix.is_transposed()) {
    NUMCAST_CUDA_TRY(
        StatusOf(cudaMemsetAsync(matrix.scales, 0, matrix.rows * sizeof(float), call.stream)));
    job.reach = Reach::kGathering;
    NUMCAST_CUDA_TRY((RunPatches<kElement, Type::kF32>(call, job)));
    NUMCAST_CUDA_TRY(TurnLargestIntoScales(call));
    job.reach = Reach::kKnown;
    return RunPatches<kElement, Type::kF32>(call, job);
  }
  const auto threads = static_cast<unsigned>(std::min<std::size_t>(
      PartsOf(matrix.columns, std::size_t{2} * kRun * kWarp) * kWarp, kMostRowThreads));
  return WithValues(call, [&](auto values, auto) {
    return Launch(HotRows<decltype(values)::value, kElement>, matrix.rows, threads, job,
                  call.stream);
  });
}

template <Type kElement, Type kScale>
std::optional<Status> Run(const MatrixCall& call, const Patches& patches) {
  const Matrix& matrix = call.matrix;
  const bool fits_across = matrix.tile_columns <= kPatchSide;
  const auto spans_a_patch = [](std::size_t side, std::size_t all) {
    return side == std::min(all, kPatchSide);
  };
  Job job = {patches, ScaleConstants(call), Reach::kLanes, 8};
  if (matrix.tile_rows == 1 && fits_across) {
    if (patches.column_shift != kWholeSide)
      job.lanes = static_cast<unsigned>(matrix.tile_columns / kRun);
    return RunPatches<kElement, kScale>(call, job);
  }
  if (spans_a_patch(matrix.tile_rows, matrix.rows) &&
      spans_a_patch(matrix.tile_columns, matrix.columns)) {
    job.reach = Reach::kBlock;
    return RunPatches<kElement, kScale>(call, job);
  }
  if constexpr (kScale == Type::kF32) {
    if (matrix.scale_columns == 1 && matrix.tile_rows == 1 &&
        (matrix.rows > 1 || matrix.columns <= 1 << 16)) {
      return RunWholeRows<kElement>(call, job);
    }
    if (matrix.scale_columns == 1 && matrix.scale_rows == 1) {
      NUMCAST_CUDA_TRY(ComputeOnlyScale(call));
      job.reach = Reach::kKnown;
      return RunPatches<kElement, kScale>(call, job);
    }
  }
  return std::nullopt;
}

struct HotScheme {
  Type element, scale;
  std::optional<Status> (*run)(const MatrixCall&, const Patches&);
};

template <Type kElement, Type kScale>
constexpr HotScheme kHot = {kElement, kScale, Run<kElement, kScale>};

const HotScheme kHotSchemes[] = {kHot<Type::kF8E4M3FN, Type::kF32>, kHot<Type::kS8, Type::kF32>,
                                 kHot<Type::kF8E4M3FN, Type::kF8E8M0FNU>,
                                 kHot<Type::kF4E2M1FN, Type::kF8E8M0FNU>,
                                 kHot<Type::kF4E2M1FN, Type::kF8E4M3FN>};

}  // namespace

std::optional<Status> QuantizeQuickly(const MatrixCall& call) {
  const std::optional<Patches> patches = Patches::Of(call);
  for (const HotScheme& hot : kHotSchemes) {
    if (patches && hot.element == call.elements.type && hot.scale == call.rules.scale) {
      return hot.run(call, *patches);
    }
  }
  return std::nullopt;
}

}  // namespace numcast::cuda
