// Chooses the rows of a grid for values whose scale is given.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_FIT_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_FIT_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "kernels/quantize/ggml/grids/fixed_point.h"
#include "kernels/quantize/ggml/grids/neighbours.h"
#include "kernels/quantize/ggml/grids/types.h"

namespace numcast::internal::grids {

// With values x, weights w and levels q, the error at the scale s is a constant less s (2 a - s b).
struct Sums {
  // How far the error lies below that of zeros. The division keeps the gain within 64 bits.
  std::int64_t Gain(std::int64_t scale) const { return (2 * a - scale * b) / 8192 * scale; }
  std::int64_t BestScale() const { return std::max<std::int64_t>(a / b, 1); }
  void Add(const Sums& other) {
    a += other.a;
    b += other.b;
  }

  std::int64_t a = 0;  // The sum of w x q.
  std::int64_t b = 0;  // The sum of w q q.
};

inline constexpr std::size_t kSpan = 16;  // The values of the smallest group.

// The rows of a whole block.
struct Choice {
  std::uint16_t rows[2 * kRuns];
  Sums sums[kRuns];
};

template <const Grid* kWhich>
class RowFinder {
 public:
  // Takes a scale for each kSpan values. The levels are the grid's plus `offset`. Each step is
  // taken for the whole block, so that loads overlap and no branch depends on the values.
  static void Find(const FixedBlock& block, const std::int32_t* scales, int offset,
                   Choice& choice) {
    const Cell* cells[kRows];
    for (std::size_t span = 0; span < kBlockValues / kSpan; ++span) {
      FindCells(block.values + span * kSpan, scales[span], offset, cells + span * kSpan / kColumns);
    }
    std::uint8_t open_rows[kRows];
    std::size_t open_count = 0;
    for (std::size_t i = 0; i < kRows; ++i) {
      choice.rows[i] = cells[i]->Row(0);
      open_rows[open_count] = static_cast<std::uint8_t>(i);
      open_count += cells[i]->state.load(std::memory_order_relaxed) == Cell::kHasOneRow ? 0u : 1u;
    }
    for (std::size_t i = 0; i < open_count; ++i) {
      const std::size_t row = open_rows[i], first = row * kColumns;
      choice.rows[row] = BestRow(*cells[row], block.values + first, block.weights + first,
                                 scales[first / kSpan], offset);
    }
    for (std::size_t run = 0; run < kRuns; ++run) {
      Sums sums;
      for (std::size_t i = 0; i < kRunValues; ++i) {
        const std::size_t row =
            kGrid.rows[choice.rows[run * (kRunValues / kColumns) + i / kColumns]];
        const std::int64_t level = kGrid.levels[kGrid.RankOf(row, i % kColumns)] + offset;
        const std::int64_t weighted = block.weights[run * kRunValues + i] * level;
        sums.Add({weighted * block.values[run * kRunValues + i], weighted * level});
      }
      choice.sums[run] = sums;
    }
  }

 private:
  static constexpr Grid kGrid = *kWhich;
  static constexpr std::size_t kLevels = kGrid.level_count, kColumns = kGrid.columns;
  static constexpr std::size_t kRows = kBlockValues / kColumns;
  // Costs are multiples of this, which leaves their low bits for the neighbour's place.
  static constexpr std::int64_t kPlaces = 16;
  static_assert(kNeighbours <= kPlaces);

  // What a rank in each column of a span is worth in its cell's number.
  static constexpr std::array<std::int32_t, kSpan> DigitWorths() {
    std::array<std::int32_t, kSpan> worths = {};
    for (std::size_t i = kSpan; i-- > 0;) {
      worths[i] = (i + 1) % kColumns == 0 ? 1 : worths[i + 1] * std::int32_t{kLevels};
    }
    return worths;
  }

  // Twice the point that lies halfway between two levels.
  static std::int32_t Bound(std::size_t a, std::size_t b, std::int32_t scale, int offset) {
    return scale * (kGrid.levels[a] + kGrid.levels[b] + 2 * offset);
  }

  static void FindCells(const std::int32_t* values, std::int32_t scale, int offset,
                        const Cell** cells) {
    static constexpr auto kWorths = DigitWorths();
    std::int32_t terms[kSpan];
    for (std::size_t i = 0; i < kSpan; ++i) {
      std::int32_t term = 0;
      for (std::size_t rank = 1; rank < kLevels; ++rank) {
        // The mask, in place of a choice, lets compilers use vectors here.
        term += kWorths[i] & -std::int32_t{2 * values[i] > Bound(rank - 1, rank, scale, offset)};
      }
      terms[i] = term;
    }
    for (std::size_t row = 0; row < kSpan / kColumns; ++row) {
      const std::int32_t* first = terms + row * kColumns;
      const auto number = static_cast<std::size_t>(std::accumulate(first, first + kColumns, 0));
      Cell& cell = cells_[number];
      if (cell.state.load(std::memory_order_acquire) == Cell::kUnlisted) {
        ListNeighbours(kGrid, number, cell);
      }
      cells[row] = &cell;
    }
  }

  static std::uint16_t BestRow(const Cell& cell, const std::int32_t* values,
                               const std::int32_t* weights, std::int32_t scale, int offset) {
    // The error of each level less that of the lowest one, divided by the scale.
    const auto cost = [&](std::size_t i, std::size_t rank) {
      const std::int64_t step = (kGrid.levels[rank] - kGrid.levels[0]) * kPlaces;
      return step * weights[i] * (Bound(0, rank, scale, offset) - 2 * values[i]);
    };
    std::int64_t costs[4][16];  // Of each nibble of a packed row.
    for (std::size_t i = 0; i < 4; ++i) {
      for (std::size_t rank = 0; rank < kLevels; ++rank) {
        if constexpr (kColumns == 4) {
          costs[i][rank] = cost(i, rank);
        } else {
          for (std::size_t second = 0; second < kLevels; ++second) {
            costs[i][rank + 4 * second] = cost(2 * i, rank) + cost(2 * i + 1, second);
          }
        }
      }
    }
    std::int64_t least = INT64_MAX;
    for (std::size_t place = 0; place < kNeighbours; ++place) {
      const std::size_t row = kGrid.rows[cell.Row(place)];
      least =
          std::min(least, costs[0][row & 15] + costs[1][row >> 4 & 15] + costs[2][row >> 8 & 15] +
                              costs[3][row >> 12] + static_cast<std::int64_t>(place));
    }
    return cell.Row(static_cast<std::size_t>(least & (kPlaces - 1)));
  }

  static inline Cell cells_[CellCount(kGrid)];
};

}  // namespace numcast::internal::grids

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_FIT_H_
