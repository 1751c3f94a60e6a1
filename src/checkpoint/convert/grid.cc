#include "checkpoint/convert/grid.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace numcast::checkpoint {
namespace {

// The first two stay in the second-level cache from read() to write(). The third is for chunks of
// many rows, which would otherwise be read or written in short runs.
constexpr std::uint64_t kPlainValues = 64 << 10;
constexpr std::uint64_t kQuantizedValues = 32 << 10;
constexpr std::uint64_t kTallValues = 1 << 20;

// A chunk of transposed parts is read by columns and written by rows, so both need to be long.
constexpr std::uint64_t kTransposedWidth = 2 << 10;

constexpr std::uint64_t kValuesInWholeBytes = 8;

// A chunk's sizes are multiples of these, but at the far edges.
struct Unit {
  std::uint64_t rows = 1, columns = 1;
};

// The least common multiple, or a number past any chunk's size.
std::uint64_t Common(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t kPast = Grid::kMaxChunkValues + 1;
  return std::lcm(std::min(a, kPast), std::min(b, kPast));
}

Unit UnitOf(const Storage& storage, Stack stack, bool is_source) {
  if (storage.is_transposed) std::swap(stack.row_length, stack.height);
  Unit unit;
  if (storage.coding && !HasOneTile(storage.coding->scheme)) {
    const Tile& tile = storage.coding->scheme.tile;
    if (tile.crosses_rows && stack.height > 1) {
      const std::uint64_t run = Common(tile.columns, kValuesInWholeBytes);
      return {run / std::gcd(run, stack.row_length), stack.row_length};
    }
    // A part of a stored tile can be read alone.
    const auto along = [&](std::uint64_t size, std::uint64_t all) {
      return size == all && is_source ? 1 : size;
    };
    const Geometry matrix = storage.coding->GeometryOf(stack.height, stack.row_length);
    unit = {along(matrix.tile_rows, stack.height), along(matrix.tile_columns, stack.row_length)};
    if (!is_source && storage.coding->zero_point_words.bits != 0) unit.rows = kValuesInWholeBytes;
    // Each chunk reads the scales of all groups, which must not outnumber its values.
    while (storage.Has(kGroupIndices) && unit.columns < matrix.scale_columns) unit.columns *= 2;
  }
  if (unit.columns != stack.row_length) unit.columns = Common(unit.columns, kValuesInWholeBytes);
  if (storage.is_transposed) std::swap(unit.rows, unit.columns);
  return unit;
}

// The most units in `room`, and at least one, but no more than `all`.
std::uint64_t Fill(std::uint64_t room, std::uint64_t unit, std::uint64_t all) {
  return room >= all ? all : std::min(std::max<std::uint64_t>(room / unit, 1) * unit, all);
}

}  // namespace

Stack StackOf(const Job& job) {
  if (job.row_length == 0) return {std::max<std::uint64_t>(job.count, 1), 1};
  return {job.row_length, std::max<std::uint64_t>(job.height, 1)};
}

Grid::Grid(const Job& job)
    : stack_(StackOf(job)), matrices_(job.count / stack_.row_length / stack_.height) {
  const Unit from = UnitOf(job.from, stack_, true);
  Unit to = UnitOf(job.to, stack_, false);
  // With importance, some of ggml's encoders weigh each value against its whole row.
  if (!job.importance.empty() && !HasScales(job.to.coding->scheme)) to.columns = stack_.row_length;
  const Unit unit = {std::min(Common(from.rows, to.rows), stack_.height),
                     std::min(Common(from.columns, to.columns), stack_.row_length)};
  const bool has_transposed_parts = job.from.coding && job.from.coding->has_transposed_parts;
  const std::uint64_t values = job.from.is_transposed || has_transposed_parts ? kTallValues
                               : job.from.coding || job.to.coding             ? kQuantizedValues
                                                                              : kPlainValues;
  std::uint64_t room = unit.rows == 1 ? values : kTallValues / unit.rows;
  if (has_transposed_parts)
    room = std::min(room, std::max(kTransposedWidth, kTallValues / stack_.height));
  width_ = Fill(room, unit.columns, stack_.row_length);
  height_ = Fill(values / width_, unit.rows, stack_.height);
  across_ = DivideUp(stack_.row_length, width_);
  down_ = DivideUp(stack_.height, height_);
}

Chunk Grid::operator[](std::uint64_t number) const {
  const std::uint64_t matrix = number / across_ / down_;
  const std::uint64_t row = number / across_ % down_ * height_, column = number % across_ * width_;
  return {matrix * stack_.height + row, column,
          static_cast<std::size_t>(std::min(height_, stack_.height - row)),
          static_cast<std::size_t>(std::min(width_, stack_.row_length - column))};
}

Runs ElementRuns(const Storage& storage, const Stack& stack, const Chunk& chunk) {
  const std::uint64_t stride =
                          RowBytes(storage, std::max(stack.row_length, storage.stored_row_length)),
                      end = chunk.column + chunk.columns;
  const std::uint64_t first = RowBytes(storage, chunk.column, false);
  return {storage.At(kElements).offset + chunk.row * stride + first, stride, chunk.rows,
          static_cast<std::size_t>(RowBytes(storage, end, end == stack.row_length) - first)};
}

Region TilesOf(const Coding& coding, const Stack& stack, const Chunk& chunk) {
  if (HasOneTile(coding.scheme)) return {0, 1, 0, 1};
  const Geometry matrix = coding.GeometryOf(stack.height, stack.row_length),
                 own = coding.GeometryOf(chunk.rows, chunk.columns);
  const std::size_t row = static_cast<std::size_t>(chunk.row / stack.height) * matrix.scale_rows +
                          matrix.ScaleRow(static_cast<std::size_t>(chunk.row % stack.height));
  const std::size_t column = static_cast<std::size_t>(chunk.column) / matrix.tile_columns;
  return {row, row + own.scale_rows, column, column + own.scale_columns};
}

Runs TileRuns(const Storage& storage, Role role, Encoding encoding, const Stack& stack,
              const Chunk& chunk) {
  const Coding& coding = *storage.coding;
  const Region tiles = TilesOf(coding, stack, chunk);
  const std::uint64_t size = DataSize(encoding, 1);
  const std::uint64_t stride = coding.GeometryOf(1, stack.row_length).scale_columns * size;
  return {storage.At(role).offset + tiles.row * stride + tiles.column * size, stride,
          tiles.end_row - tiles.row,
          static_cast<std::size_t>((tiles.end_column - tiles.column) * size)};
}

}  // namespace numcast::checkpoint
