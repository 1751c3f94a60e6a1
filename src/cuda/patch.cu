#include "cuda/patch.h"

#include <algorithm>
#include <cstdint>

namespace numcast::cuda {
namespace {

constexpr std::size_t kLongestSide = std::size_t{1} << 28;

// The exponent of the least power of two that is not below `count`.
unsigned ShiftFor(std::size_t count) {
  return count <= 1 ? 0 : static_cast<unsigned>(64 - internal::LeadingZeros64(count - 1));
}

std::size_t BlocksOf(const Patches& patches) {
  return PartsOf(patches.covered_rows, patches.height) *
         PartsOf(patches.covered_runs, patches.width);
}

// A thread has one run or all of them, which then lie so many rows and runs apart.
void SetOffsets(bool is_one_run, std::uint32_t rows, std::uint32_t runs, Patches& patches) {
  constexpr std::uint32_t kOutside = 1u << 30;
  for (std::uint32_t k = 1; k < kRunsOfAThread; ++k) {
    patches.offsets[k] = {is_one_run ? kOutside : k * rows, k * runs, 0, 0};
  }
}

void SetRectangle(unsigned threads, unsigned width, unsigned runs_of_a_thread, Patches& patches) {
  patches.threads = threads;
  patches.width = width;
  patches.lane_shift = ShiftFor(width);
  patches.height = runs_of_a_thread * threads / width;
  SetOffsets(runs_of_a_thread == 1, threads / width, 0, patches);
}

void SetSquare(const MatrixCall& call, Patches& patches) {
  SetRectangle(kThreads, kSquareRuns, kRunsOfAThread, patches);
  if (!call.matrix.is_transposed() || call.values.type == Type::kF32) return;
  // Values of 16 bits come out of shared memory in pairs.
  patches.offsets[1].rows = 1;
  patches.offsets[3].rows = patches.offsets[2].rows + 1;
}

// A strip has at least `least_width` runs across.
void SetStrip(unsigned least_width, unsigned processors, Patches& patches) {
  const auto try_with = [&](unsigned threads, unsigned runs_of_a_thread) {
    // A strip is wider than a warp only for lack of rows, and wastes few lanes at a row's end.
    const std::size_t runs = patches.covered_runs;
    unsigned width =
        std::clamp(runs_of_a_thread * threads >> ShiftFor(patches.covered_rows), kWarp, threads);
    while (width > least_width && PartsOf(runs, width) * width > runs + runs / 16) width /= 2;
    SetRectangle(threads, width, runs_of_a_thread, patches);
    return BlocksOf(patches) >= processors;
  };
  if (patches.covered_rows > 1 && try_with(kThreads, kRunsOfAThread)) return;
  unsigned threads = kThreads;
  while (!try_with(threads, 1) && threads > kWarp) threads /= 2;
}

// Each block reads its whole row for the largest magnitude, so a row has at most 8 parts.
void SetRow(unsigned processors, Patches& patches) {
  const bool is_one_run = patches.rows * PartsOf(patches.runs, kMostRowThreads) <= processors;
  const unsigned runs_of_a_thread = is_one_run ? 1 : kRunsOfAThread;
  const std::size_t parts = PartsOf(patches.runs, std::size_t{runs_of_a_thread} * kMostRowThreads);
  patches.threads =
      static_cast<unsigned>(PartsOf(patches.runs, parts * runs_of_a_thread * kWarp) * kWarp);
  patches.width = runs_of_a_thread * patches.threads;
  patches.lane_shift = ShiftFor(kMostRowThreads);
  patches.height = 1;
  SetOffsets(is_one_run, 0, patches.threads, patches);
}

}  // namespace

bool SuitsPatches(const MatrixCall& call) {
  const Matrix& matrix = call.matrix;
  const auto is_regular = [](std::size_t side, std::size_t all) {
    return side == all || (side & (side - 1)) == 0;
  };
  return is_regular(matrix.tile_rows, matrix.rows) &&
         is_regular(matrix.tile_columns, matrix.columns) && matrix.tile_columns % kRun == 0 &&
         matrix.columns % kRun == 0 && matrix.height == matrix.rows &&
         (!matrix.is_transposed() || (matrix.value_step == matrix.rows && matrix.rows % 8 == 0)) &&
         call.options.overflow == Overflow::kDefault && call.values == call.values.type &&
         call.elements == call.elements.type && IsAligned(matrix.values, kVectorBytes) &&
         IsAligned(matrix.elements, kVectorBytes) &&
         IsAligned(matrix.scales, call.rules.scale == Type::kF32 ? sizeof(float) : 1);
}

std::optional<Patches> CutIntoPatches(const MatrixCall& call, PatchKind kind, bool writes_scales) {
  const Matrix& matrix = call.matrix;
  const bool is_one_row = kind == PatchKind::kRow && matrix.scale_rows == 1;
  const std::size_t rows = is_one_row ? 1 : matrix.rows, runs = matrix.count() / rows / kRun;
  const std::size_t in_run = matrix.is_transposed()
                                 ? static_cast<std::size_t>(BitWidth(call.values.type)) * kRun / 128
                                 : 1;
  if (rows > kLongestSide || runs > kLongestSide ||
      std::max(matrix.scale_count(), rows * runs * in_run) > UINT32_MAX) {
    return std::nullopt;
  }
  const auto word = [](std::size_t count) { return static_cast<std::uint32_t>(count); };
  Patches patches = {};
  patches.values = matrix.values;
  patches.elements = matrix.elements;
  patches.scales = matrix.scales;
  patches.tensor_scale = matrix.tensor_scale;
  patches.covered_rows = patches.rows = word(rows);
  patches.covered_runs = patches.runs = word(runs);
  patches.row_shift = is_one_row ? 0 : ShiftFor(matrix.tile_rows);
  patches.run_shift = ShiftFor(is_one_row ? runs : matrix.tile_columns / kRun);
  if (kind == PatchKind::kSquare && writes_scales && matrix.tile_rows > 1) {
    patches.row_shift = ShiftFor(kSquareSide);
    patches.run_shift = ShiftFor(kSquareRuns);
  }
  patches.row_mask = (1u << patches.row_shift) - 1;
  patches.run_mask = (1u << patches.run_shift) - 1;
  if (writes_scales) {
    // Up to the first run of the last tile of padding.
    const auto cover = [&](std::size_t length, std::size_t tiles, unsigned shift) {
      return word(std::max(length, ((tiles - 1) << shift) + 1));
    };
    patches.covered_rows = cover(rows, matrix.padded_scale_rows(), patches.row_shift);
    patches.covered_runs = cover(runs, matrix.padded_scale_columns(), patches.run_shift);
  }
  const auto index = [&](std::size_t row, std::size_t column) {
    return word(matrix.ScaleIndex(row, column));
  };
  patches.row_steps[0] = index(1, 0);
  patches.row_steps[1] = index(32, 0) - 32 * index(1, 0);
  patches.row_steps[2] = index(128, 0) - 4 * index(32, 0);
  patches.column_steps[0] = index(0, 1);
  patches.column_steps[1] = index(0, 4) - 4 * index(0, 1);

  if (kind == PatchKind::kSquare) {
    SetSquare(call, patches);
  } else if (kind == PatchKind::kRow) {
    SetRow(call.processors, patches);
  } else {
    // The lanes of a tile lie side by side, and so do two that swap their values.
    SetStrip(std::max(writes_scales ? patches.run_mask + 1 : 0, 2u), call.processors, patches);
  }
  if (BlocksOf(patches) > INT32_MAX) return std::nullopt;
  patches.blocks = word(BlocksOf(patches));
  for (Patches::Offset& offset : patches.offsets) {
    offset.index = offset.rows * patches.runs + offset.runs;
    // The first run's row has none of the offset's bits, so their indices add up.
    offset.scale = patches.ScaleIndex(offset.rows, 0);
  }
  patches.lane_mask = (1u << patches.lane_shift) - 1;
  patches.across = word(PartsOf(patches.covered_runs, patches.width));
  patches.across_shift = 31 + ShiftFor(patches.across);
  patches.across_reciprocal = static_cast<std::uint32_t>(
      ((std::uint64_t{1} << patches.across_shift) - 1) / patches.across + 1);
  return patches;
}

}  // namespace numcast::cuda
