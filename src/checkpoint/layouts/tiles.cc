#include "checkpoint/layouts/tiles.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

#include "checkpoint/layouts/storage.h"

namespace numcast::checkpoint {
namespace {

Shape Trimmed(Shape shape) {
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  return shape;
}

// Of the last two axes.
Tile Sides(const Shape& shape) {
  return {static_cast<std::size_t>(shape[shape.size() - 2]),
          static_cast<std::size_t>(shape.back())};
}

// The least tile that covers the weight with so many scales.
Tile LeastTile(const Tile& weight, const Tile& scales) {
  return {static_cast<std::size_t>(DivideUp(weight.rows, scales.rows)),
          static_cast<std::size_t>(DivideUp(weight.columns, scales.columns))};
}

// Whether no longer side gives so many tiles.
bool IsOnlySide(std::size_t side, std::size_t size, std::size_t tiles) {
  return tiles == 1 || DivideUp(size, side + 1) != tiles;
}

// Tools use powers of two, or else sides that divide. Of the sides that give so many tiles, at most
// one is either, so a side that is both leaves no second reading.
bool IsWholePowerOfTwo(std::size_t side, std::size_t size) {
  return size % side == 0 && (side & (side - 1)) == 0;
}

}  // namespace

bool ScaledShapes::Fit(const Tile& tile) const {
  const Scheme scheme = {PrimitiveType::kS8, tile};
  return CanStore(scheme) && Trimmed(ScaleShape(Coding(scheme), weight)) == Trimmed(scales);
}

std::vector<Tile> ScaledShapes::Fitting(const std::vector<Tile>& tiles) const {
  const Tile whole = Sides(weight);
  std::vector<Tile> fitting;
  std::set<std::pair<std::size_t, std::size_t>> cuts;
  for (const Tile& tile : tiles) {
    if (Fit(tile) &&
        cuts.emplace(std::min(tile.rows, whole.rows), std::min(tile.columns, whole.columns))
            .second) {
      fitting.push_back(tile);
    }
  }
  return fitting;
}

bool ScaledShapes::AreTiled() const {
  return scales.size() == weight.size() && std::count(scales.begin(), scales.end(), 0) == 0 &&
         Fit(LeastTile(Sides(weight), Sides(scales)));
}

std::optional<Tile> ScaledShapes::Evident() const {
  const Tile whole = Sides(weight);
  for (const Tile& tile : {Tile{Tile::kAll, Tile::kAll}, Tile{1, Tile::kAll}, whole}) {
    if (Fit(tile)) return tile;
  }
  if (!AreTiled()) return std::nullopt;
  const Tile counts = Sides(scales), tile = LeastTile(whole, counts);
  // Other shapes of tiles are more likely scales that were stored transposed.
  const bool is_square = tile.rows == tile.columns;
  const bool is_column = counts.rows == 1 && tile.columns == 1;
  const bool is_strip = counts.columns == 1 || (counts.rows == 1 && counts.columns != whole.rows);
  if (tile.rows != 1 && !is_square && !is_column && !is_strip) return std::nullopt;
  const auto is_evident = [](std::size_t side, std::size_t size, std::size_t tiles) {
    return IsOnlySide(side, size, tiles) || IsWholePowerOfTwo(side, size);
  };
  if (!is_evident(tile.rows, whole.rows, counts.rows) ||
      !is_evident(tile.columns, whole.columns, counts.columns)) {
    return std::nullopt;
  }
  return tile;
}

}  // namespace numcast::checkpoint
