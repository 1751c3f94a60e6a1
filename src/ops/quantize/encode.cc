// Takes a matrix to elements: in one pass where it can, and else the scales first, for a part that
// stays in the cache.
#include <algorithm>

#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "ops/quantize/staging.h"

namespace numcast::internal {
namespace {

void QuantizeInTwoPasses(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  ComputeScalesIn(encoder, matrix, region);
  EncodeRegion(encoder, matrix, region);
}

// At least `wanted` items in whole groups, and enough to fill bytes if one group does not.
std::size_t WholeGroups(std::size_t wanted, std::size_t group, bool group_fills_bytes) {
  const std::size_t groups = (wanted - 1) / group + 1;
  return group * (group_fills_bytes ? groups : RoundUp(groups, 8));
}

// The end of the part that starts at `first`, which may be too long to add to it.
std::size_t PartEnd(std::size_t first, std::size_t wanted, std::size_t group, bool fills_bytes,
                    std::size_t end) {
  if (group > SIZE_MAX / 16) return end;
  return first + std::min(end - first, WholeGroups(wanted, group, fills_bytes));
}

void QuantizeRow(const Encoder& encoder, const Matrix& matrix, const Region& region, bool fuses) {
  const std::size_t span = matrix.tile_columns, end = region.end_column;
  for (std::size_t column = region.column; column < end;) {
    if (fuses) column = QuantizeFused(encoder, matrix, region.row, column, end);
    if (column == end) break;
    const std::size_t stop = PartEnd(column, fuses ? kRefusedValues : kPartValues, span,
                                     span * encoder.element_bits % 8 == 0, end);
    QuantizeInTwoPasses(encoder, matrix, {region.row, region.end_row, column, stop});
    column = stop;
  }
}

// These two take the values where they lie.
void QuantizeInPlace(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  const bool fuses = matrix.tile_rows == 1 && HasOnePass(encoder, matrix.tile_columns) &&
                     !matrix.is_transposed() && SuitsFusedKernels(encoder, matrix);
  if (fuses || matrix.rows == 1) {
    for (std::size_t row = region.row; row < region.end_row; ++row) {
      QuantizeRow(encoder, matrix, {row, row + 1, region.column, region.end_column}, fuses);
    }
    return;
  }
  const std::size_t rows = matrix.is_transposed() ? matrix.rows : kPartValues / matrix.columns + 1;
  const std::size_t unit = matrix.row_unit(Cut::kBetweenTiles);
  for (std::size_t row = region.row, end = 0; row < region.end_row; row = end) {
    end = PartEnd(row, rows, unit, /*fills_bytes=*/true, region.end_row);
    QuantizeInTwoPasses(encoder, matrix, {row, end, region.column, region.end_column});
  }
}

void EncodeInPlace(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  const bool fuses = encoder.encodes_tiles() && SuitsFusedKernels(encoder, matrix);
  const std::size_t width = region.end_column - region.column;
  if (!fuses && width == matrix.columns && matrix.has_dense_elements() &&
      (!matrix.is_transposed() || !RowsStartBytes(encoder, matrix))) {
    return EncodeGenerally(encoder, matrix, {region.row, 0, (region.end_row - region.row) * width});
  }
  const std::size_t strip = matrix.is_transposed() ? kStripColumns : width;
  for (std::size_t start = region.column; start < region.end_column; start += strip) {
    const std::size_t end = std::min(start + strip, region.end_column);
    for (std::size_t row = region.row; row < region.end_row; ++row) {
      for (std::size_t column = start; column < end;) {
        if (fuses) column = EncodeFused(encoder, matrix, row, column, end);
        const std::size_t count = std::min(end - column, fuses ? kRefusedValues : width);
        if (count != 0) EncodeGenerally(encoder, matrix, {row, column, count});
        column += count;
      }
    }
  }
}

void EncodeByColumns(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  // The rows of a block share their factors. More of them would outrun the processor's prefetcher.
  constexpr std::size_t kBlockRows = 32;
  const std::size_t rows = std::max(kBlockRows, kPartValues / matrix.columns);
  for (Region block = region; block.row < region.end_row; block.row = block.end_row) {
    block.end_row = std::min({region.end_row, matrix.EndOfTiles(block.row), block.row + rows});
    if (!EncodeColumns(encoder, matrix, block)) EncodeInPlace(encoder, matrix, block);
  }
}

// A staged row would count its padding among the values that take random bits.
bool CanStage(const Encoder& encoder) {
  return encoder.encodes_tiles() && encoder.round_kind() != kRandom;
}

}  // namespace

void EncodeRegion(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  if (SuitsColumnKernels(encoder, matrix, region)) return EncodeByColumns(encoder, matrix, region);
  const std::optional<Staging> staging =
      CanStage(encoder) ? Staging::For(encoder, matrix) : std::nullopt;
  if (!staging) return EncodeInPlace(encoder, matrix, region);
  staging->ForEachPatch(
      region, [&](const Region& patch) { return staging->Encode(encoder, patch); },
      [&](const Region& rest) { EncodeInPlace(encoder, matrix, rest); });
}

absl::Status QuantizeMatrix(const Encoder& encoder, const Matrix& matrix) {
  if (encoder.codec != nullptr) return EncodeBlocks(encoder, matrix);
  if (matrix.scale_order != ScaleOrder::kRowMajor || encoder.has_zero_points()) {
    ClearPadding(encoder, matrix);
  }
  const std::optional<Staging> staging =
      CanStage(encoder) ? Staging::For(encoder, matrix) : std::nullopt;
  // The zeros that pad a tile would move an offset, or a scale that is searched for a codebook.
  if (staging && staging->has_whole_tiles() && matrix.tile_rows == 1 && encoder.reads_in_place() &&
      HasOnePass(encoder, staging->span()) && !encoder.element.has_offsets &&
      !(encoder.searches() && encoder.rules.has_codebook && staging->pads())) {
    staging->ForEachPatch(
        matrix.region, [&](const Region& patch) { return staging->Quantize(encoder, patch); },
        [&](const Region& rest) { QuantizeInPlace(encoder, matrix, rest); });
  } else {
    QuantizeInPlace(encoder, matrix, matrix.region);
  }
  return absl::OkStatus();
}

}  // namespace numcast::internal
