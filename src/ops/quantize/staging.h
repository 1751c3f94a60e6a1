// The fused kernels want one long row of tiles that start on vectors. This copies a patch of short
// or transposed rows into such a row, with zeros after each, and copies the results back.
#ifndef NUMCAST_OPS_QUANTIZE_STAGING_H_
#define NUMCAST_OPS_QUANTIZE_STAGING_H_

#include <algorithm>
#include <cstddef>
#include <optional>

#include "engine/chunks.h"
#include "ops/quantize/paths.h"

namespace numcast::internal {

class Staging {
 public:
  // Nothing if the matrix needs no staging, or does not allow it.
  static std::optional<Staging> For(const Formats& formats, const Matrix& matrix);

  // Of a staged tile. A tile that is longer is staged in parts, each with a copy of its scale.
  std::size_t span() const { return span_; }
  bool has_whole_tiles() const { return span_ >= matrix_.tile_columns; }
  bool pads() const { return (cuts_row_ ? matrix_.tile_columns : matrix_.columns) % span_ != 0; }

  // Calls stage(patch) for each patch of the region, and otherwise(part) for what is left and for
  // the patches that were refused.
  template <typename Try, typename Otherwise>
  void ForEachPatch(const Region& region, const Try& stage, const Otherwise& otherwise) const {
    for (std::size_t column = region.column, end = 0; column < region.end_column; column = end) {
      const bool is_aligned = column % unit() == 0 && region.end_column - column >= least_width();
      end = std::min(region.end_column,
                     is_aligned ? EndOfPatches(column, region) : RoundUp(column + 1, unit()));
      for (std::size_t row = region.row, end_row = 0; row < region.end_row; row = end_row) {
        end_row = std::min(region.end_row, EndOfRows(row));
        const Region patch = {row, end_row, column, end};
        if (!is_aligned || !stage(patch)) otherwise(patch);
      }
    }
  }

  // False if the fused kernels refuse the patch.
  bool Quantize(const Encoder& encoder, const Region& patch) const;
  bool Encode(const Encoder& encoder, const Region& patch) const;
  bool Decode(const Decoder& decoder, const Region& patch) const;

 private:
  class Stage;

  Staging(const Formats& formats, const Matrix& matrix, std::size_t span, std::size_t width,
          bool cuts_row);

  // A patch starts at a multiple of so many columns.
  std::size_t unit() const { return cuts_row_ ? width_ : std::min(span_, matrix_.tile_columns); }
  std::size_t least_width() const { return cuts_row_ ? width_ : 1; }
  std::size_t EndOfPatches(std::size_t column, const Region& region) const;
  std::size_t EndOfRows(std::size_t row) const;

  const Formats& formats_;
  const Matrix& matrix_;
  std::size_t span_;
  // A patch has up to `lines_` lines of up to `width_` values. They are the matrix's rows, or with
  // `cuts_row_` the tiles of its only row.
  std::size_t width_, lines_;
  bool cuts_row_;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_STAGING_H_
