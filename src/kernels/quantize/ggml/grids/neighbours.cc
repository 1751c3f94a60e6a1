#include "kernels/quantize/ggml/grids/neighbours.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace numcast::internal::grids {
namespace {

constexpr std::size_t kShortlist = 48;
constexpr int kRowBits = 11;

// Whether row a is at least as near as row b to every point of the cell that has these ranks,
// under any weights.
bool Hides(const Grid& grid, const std::size_t* ranks, std::size_t a, std::size_t b) {
  for (std::size_t i = 0; i < grid.columns; ++i) {
    const std::size_t rank = grid.RankOf(grid.rows[a], i), other = grid.RankOf(grid.rows[b], i);
    if (rank < std::min(ranks[i], other) || rank > std::max(ranks[i], other)) return false;
  }
  return true;
}

// The nearest rows in order, each as its squared distance above its number.
void FindNearest(const Grid& grid, const std::size_t* ranks, std::uint32_t (&nearest)[kShortlist]) {
  std::uint32_t distances[4][16] = {};  // Of each nibble of a packed row.
  const std::size_t per_nibble = grid.columns / 4;
  for (std::size_t i = 0; i < grid.columns; ++i) {
    for (std::size_t nibble = 0; nibble < 16; ++nibble) {
      const std::size_t rank = std::min(grid.RankOf(nibble, i % per_nibble), grid.level_count - 1);
      const int gap = grid.levels[rank] - grid.levels[ranks[i]];
      distances[i / per_nibble][nibble] += static_cast<std::uint32_t>(gap * gap) << kRowBits;
    }
  }
  std::fill_n(nearest, kShortlist, UINT32_MAX);
  for (std::uint32_t number = 0; number < grid.row_count; ++number) {
    const std::size_t row = grid.rows[number];
    const std::uint32_t key = distances[0][row & 15] + distances[1][row >> 4 & 15] +
                              distances[2][row >> 8 & 15] + distances[3][row >> 12] + number;
    if (key > nearest[kShortlist - 1]) continue;
    std::size_t place = kShortlist - 1;
    for (; place > 0 && nearest[place - 1] > key; --place) nearest[place] = nearest[place - 1];
    nearest[place] = key;
  }
}

}  // namespace

void ListNeighbours(const Grid& grid, std::size_t number, Cell& cell) {
  std::size_t ranks[kRunValues];
  for (std::size_t i = grid.columns; i-- > 0; number /= grid.level_count) {
    ranks[i] = number % grid.level_count;
  }
  std::uint32_t nearest[kShortlist];
  FindNearest(grid, ranks, nearest);

  std::uint16_t rows[kNeighbours];
  std::size_t count = 0;
  for (std::size_t i = 0; i < kShortlist && count < kNeighbours; ++i) {
    const auto row = static_cast<std::uint16_t>(nearest[i] % (1u << kRowBits));
    const auto hides = [&](std::size_t nearer) { return Hides(grid, ranks, nearer, row); };
    if (std::none_of(rows, rows + count, hides)) rows[count++] = row;
  }
  for (std::size_t i = 0; i < kNeighbours; ++i) {
    cell.rows[i].store(rows[i < count ? i : 0], std::memory_order_relaxed);
  }
  cell.state.store(count == 1 ? Cell::kHasOneRow : Cell::kHasSeveralRows,
                   std::memory_order_release);
}

}  // namespace numcast::internal::grids
