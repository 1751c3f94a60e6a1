// Finds the tile that each of a weight's scales covers. The shapes alone may leave it open: 96 rows
// have two scales in tiles of any height from 48 to 95.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_TILES_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_TILES_H_

#include <optional>
#include <vector>

#include "checkpoint/containers/header.h"
#include "numcast/scheme.h"

namespace numcast::checkpoint {

// The shapes of a weight of rank 2 or more that has values, and of its scales.
struct ScaledShapes {
  // Whether the scales are those of such tiles. Sizes of 1 may be left out at their end.
  bool Fit(const Tile& tile) const;
  // Those of the tiles that fit, without any that cuts the weight as an earlier one does.
  std::vector<Tile> Fitting(const std::vector<Tile>& tiles) const;
  // The tile, if the shapes need no declaration to tell it.
  std::optional<Tile> Evident() const;
  // Whether any tile fits.
  bool AreTiled() const;

  const Shape& weight;
  const Shape& scales;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_TILES_H_
