// Finds the rows of a grid that lie near a point.
//
// A cell is the set of points that round to the same levels, column by column. Most cells hold no
// row of the grid, and the best row for a point in one is then among a few neighbours. These are
// listed when the cell is first met, so there is no set-up.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_NEIGHBOURS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_NEIGHBOURS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/grids/types.h"

namespace numcast::internal::grids {

inline constexpr std::size_t kNeighbours = 11;

// Threads that meet a new cell together all store the same numbers, so they need no lock.
struct Cell {
  enum State : std::uint16_t { kUnlisted, kHasOneRow, kHasSeveralRows };

  std::uint16_t Row(std::size_t i) const { return rows[i].load(std::memory_order_relaxed); }

  std::atomic<State> state;
  std::atomic<std::uint16_t>
      rows[kNeighbours];  // The nearest is first, and fills the spare places.
};

constexpr std::size_t CellCount(const Grid& grid) {
  std::size_t count = 1;
  for (std::size_t i = 0; i < grid.columns; ++i) count *= grid.level_count;
  return count;
}

// Fills the cell. Its number has the ranks as its digits, the first column's highest.
void ListNeighbours(const Grid& grid, std::size_t number, Cell& cell);

}  // namespace numcast::internal::grids

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_NEIGHBOURS_H_
