// Gives the kernels of the search a matrix's importance, in the form that each one takes.
#ifndef NUMCAST_OPS_QUANTIZE_SEARCH_WEIGHTS_H_
#define NUMCAST_OPS_QUANTIZE_SEARCH_WEIGHTS_H_

#include <algorithm>
#include <cstddef>
#include <optional>

#include "kernels/quantize/scale_kernels.h"
#include "numcast/internal/scale_search.h"
#include "ops/quantize/matrix.h"

namespace numcast::internal {

class SearchWeights {
 public:
  explicit SearchWeights(const Matrix& matrix) : matrix_(matrix), weights_(matrix.weights) {}

  // For tiles that are each one column of memory. Nothing if their weights follow no such pattern.
  std::optional<WeightsOfColumns> OfColumns(const Region& area) const {
    if (weights_.empty()) return WeightsOfColumns();
    const std::size_t first = IndexOf(area.row, area.column);
    if (weights_.LeftInRow(first) < area.end_column - area.column ||
        weights_.At(first) != weights_.At(IndexOf(area.end_row - 1, area.column))) {
      return std::nullopt;
    }
    return WeightsOfColumns{weights_.At(first), matrix_.is_transposed()};
  }

  // For a window of short tiles in one row. False if a tile has the weights of two rows.
  bool FindShortTiles(const Region& area) {
    if (weights_.empty()) return true;
    const std::size_t span = matrix_.tile_columns, count = area.end_column - area.column;
    std::size_t tile = 0;
    bool is_found = true;
    const auto add_row = [&](const float* weights, std::size_t done, std::size_t length) {
      is_found = is_found && (length % span == 0 || done + length == count);
      if (!is_found) return;
      for (; length >= span; length -= span, weights += span) tiles_[tile++] = weights;
      if (length == 0) return;
      std::fill(std::copy_n(weights, length, buffer_), buffer_ + span, 0.0f);
      tiles_[tile++] = buffer_;
    };
    weights_.ForEachRow(IndexOf(area.row, area.column), count, add_row);
    return is_found;
  }
  const float* const* short_tiles(std::size_t first) const {
    return weights_.empty() ? nullptr : tiles_ + first;
  }

  const float* OfPiece(const Region& tile, std::size_t piece) {
    const std::size_t width = tile.end_column - tile.column, first = piece * kSearchPieceValues;
    const std::size_t count =
        std::min(kSearchPieceValues, (tile.end_row - tile.row) * width - first);
    std::size_t row = first / width, column = first % width;
    for (std::size_t done = 0; done < count; ++row, column = 0) {
      const std::size_t length = std::min(count - done, width - column);
      const std::size_t index = IndexOf(tile.row + row, tile.column + column);
      if (length == count && weights_.LeftInRow(index) >= count) return weights_.At(index);
      weights_.ForEachRow(index, length,
                          [&](const float* weights, std::size_t at, std::size_t part) {
                            std::copy_n(weights, part, buffer_ + done + at);
                          });
      done += length;
    }
    return buffer_;
  }

 private:
  std::size_t IndexOf(std::size_t row, std::size_t column) const {
    return row * matrix_.columns + column;
  }

  const Matrix& matrix_;
  const ColumnWeights& weights_;
  const float* tiles_[kWindowTiles];
  float buffer_[kSearchPieceValues];
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_SEARCH_WEIGHTS_H_
