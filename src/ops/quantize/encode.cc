// Takes a matrix to elements: in one pass where it can, and else the scales first, for a part that
// stays in the cache.
#include <algorithm>
#include <cstring>

#include "absl/base/attributes.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "platform/tuning.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// A window is read twice, and stays in the first-level cache in between.
constexpr std::size_t kWindowValues = 2048;
// The same for two passes and the second level.
constexpr std::size_t kPartValues = 16384;

NUMCAST_ALWAYS_INLINE bool EncodeWindow(const Encoder& encoder, const Window& window,
                                        std::size_t span, const Factors& factors,
                                        const std::byte* in, std::size_t in_bits, std::byte* out,
                                        std::size_t ahead) {
  const StretchShape shape = {encoder.encode_kernels->batch, in_bits, encoder.element_bits,
                              encoder.elements.packing};
  return RunWindow(shape, window, span, in, out,
                   [&encoder, &factors, ahead](const Stretch& stretch) {
                     return encoder.encode(stretch, factors, encoder.element, ahead);
                   });
}

// How far to prefetch in so many values. Few are in the cache already, or over too soon.
std::size_t AheadFor(std::size_t count) {
  return count > kPartValues ? tuning.prefetch_distance : 0;
}

std::byte* ElementsAt(const Encoder& encoder, const Matrix& matrix, std::size_t row,
                      std::size_t column) {
  return matrix.elements + BytesBefore(matrix.ElementIndex(row, column), encoder.element_bits);
}

// These two go along a row toward `end`, and return the first column that they cannot take.
ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeMxChunks(const Encoder& encoder, const Matrix& matrix,
                                                     std::size_t row, std::size_t column,
                                                     std::size_t end) {
  constexpr std::size_t kBlocks = kMxChunkValues / kMxBlockValues;
  const std::size_t value_bytes = encoder.value_bits / 8;
  const bool repacks = !encoder.repack_mx->copies;
  const bool reorders = matrix.scale_order != ScaleOrder::kRowMajor;
  MxChunk chunk;
  std::byte packed[kMxChunkValues], codes[kBlocks];
  for (; end - column >= kMxChunkValues; column += kMxChunkValues) {
    const std::byte* in = matrix.values + matrix.ValueIndex(row, column) * value_bytes;
    const std::size_t block = column / kMxBlockValues;
    std::byte* scales = reorders ? codes : matrix.scales + matrix.ScaleIndex(row, block);
    if (!encoder.scan_mx(in, encoder.scale, encoder.element, scales, chunk)) break;
    for (std::size_t i = 0; reorders && i < kBlocks; ++i) {
      matrix.scales[matrix.ScaleIndex(row, block + i)] = codes[i];
    }
    std::byte* out = ElementsAt(encoder, matrix, row, column);
    encoder.encode_mx(encoder.values.type == Type::kBF16 ? in : chunk.codes, chunk.origins,
                      encoder.element, repacks ? packed : out,
                      reinterpret_cast<std::uintptr_t>(in) + kMxChunkValues * value_bytes);
    if (repacks) RunRoute(*encoder.repack_mx, packed, out, kMxChunkValues);
  }
  return column;
}

ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeWindows(const Encoder& encoder, const Matrix& matrix,
                                                    std::size_t row, std::size_t column,
                                                    std::size_t end) {
  const std::size_t span = matrix.tile_columns, value_bytes = encoder.value_bits / 8;
  Extents extents;
  WindowCodes codes;
  Factors factors;
  while (column < end) {
    const Window window(span, column, end, std::max(span, kWindowValues));
    const std::byte* in = matrix.values + matrix.ValueIndex(row, column) * value_bytes;
    encoder.scan(in, window.count, span, extents);
    // While one window is encoded, the next is fetched.
    const std::size_t ahead =
        column + window.count < end && window.count <= kPartValues ? window.count * value_bytes : 0;
    if (!encoder.choose(extents, window.tiles, encoder.scale, encoder.element, codes, factors) ||
        !EncodeWindow(encoder, window, span, factors, in, encoder.value_bits,
                      ElementsAt(encoder, matrix, row, column), ahead)) {
      break;
    }
    StoreWindow(encoder, matrix, row, window.first_tile, window.tiles, codes);
    column += window.count;
  }
  return column;
}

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

// One pass reads the values where they lie, so those of a row must follow each other.
bool SuitsOnePass(const Encoder& encoder, const Matrix& matrix) {
  return !matrix.is_transposed() && SuitsFusedKernels(encoder, matrix);
}

void QuantizeRow(const Encoder& encoder, const Matrix& matrix, std::size_t row) {
  const std::size_t span = matrix.tile_columns, end = matrix.region.end_column;
  const bool suits = SuitsOnePass(encoder, matrix);
  // Short rows that follow each other make tiles of another length than the scheme's.
  const bool has_mx = suits && encoder.scan_mx != nullptr && span == kMxBlockValues;
  const bool has_windows = suits && encoder.has_one_pass;
  for (std::size_t column = matrix.region.column; column < end;) {
    std::size_t stop = end;
    if (has_mx && end - column >= kMxChunkValues) {
      column = QuantizeMxChunks(encoder, matrix, row, column, end);
      stop = std::min(end, column + kMxChunkValues);
    }
    if (has_windows) column = QuantizeWindows(encoder, matrix, row, column, stop);
    if (column == stop) continue;
    stop = PartEnd(column, has_windows ? kRefusedValues : kPartValues, span,
                   span * encoder.element_bits % 8 == 0, stop);
    QuantizeInTwoPasses(encoder, matrix, {row, row + 1, column, stop});
    column = stop;
  }
}

}  // namespace

ABSL_ATTRIBUTE_NOINLINE std::size_t EncodeFused(const Encoder& encoder, const Matrix& matrix,
                                                std::size_t row, std::size_t column,
                                                std::size_t end) {
  const bool has_zero_points = encoder.has_zero_points();
  ValueReader values;
  TileReader scales, zero_points;
  if (!values.Open(encoder, matrix, encoder.value_lanes).ok() ||
      !scales.OpenScales(encoder, matrix, Type::kF32).ok() ||
      (has_zero_points &&
       !zero_points
            .OpenZeroPoints(encoder, matrix, encoder.element.has_offsets ? Type::kF32 : Type::kS32)
            .ok())) {
    return column;
  }
  const std::size_t span = matrix.tile_columns, scale_row = matrix.ScaleRow(row);
  const auto lane_bits = static_cast<std::size_t>(BitWidth(encoder.value_lanes.type));
  Factors factors;
  while (column < end) {
    const Window window(span, column, end, std::min(values.capacity(), kPartValues));
    const auto read = [&](TileReader& reader) {
      return reader.Read(scale_row, window.first_tile, window.tiles);
    };
    if (!encoder.scale_kernels->prepare(read(scales), has_zero_points ? read(zero_points) : nullptr,
                                        window.tiles, encoder.element, factors) ||
        !EncodeWindow(encoder, window, span, factors,
                      values.Read(row, column, window.count, window.count), lane_bits,
                      ElementsAt(encoder, matrix, row, column), tuning.prefetch_distance)) {
      break;
    }
    column += window.count;
  }
  return column;
}

void EncodeRegion(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  const bool fuses = encoder.encode != nullptr && SuitsFusedKernels(encoder, matrix);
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

bool QuantizeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                     std::byte* elements, std::byte* scale, std::byte* zero_point) {
  if (!encoder.has_one_pass) return false;
  Extents extents;
  WindowCodes codes;
  Factors factors;
  encoder.scan(values, count, count, extents);
  if (!encoder.choose(extents, 1, encoder.scale, encoder.element, codes, factors)) return false;
  std::memcpy(scale, codes.scales, sizeof(float));
  if (encoder.has_zero_points()) *zero_point = static_cast<std::byte>(codes.zero_points[0]);
  return EncodeWindow(encoder, Window(count), count, factors, values, encoder.value_bits, elements,
                      AheadFor(count));
}

bool EncodeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* elements) {
  if (encoder.encode == nullptr || !IsSpelledAlike(encoder.values, encoder.value_lanes))
    return false;
  Factors factors;
  return encoder.scale_kernels->prepare_one(scale, ByteZeroPoint(encoder, zero_point),
                                            encoder.element, factors) &&
         EncodeWindow(encoder, Window(count), count, factors, values, encoder.value_bits, elements,
                      AheadFor(count));
}

absl::Status QuantizeMatrix(const Encoder& encoder, const Matrix& matrix) {
  if (encoder.codec != nullptr) return EncodeBlocks(encoder, matrix);
  if (matrix.scale_order != ScaleOrder::kRowMajor || encoder.has_zero_points()) {
    ClearPadding(encoder, matrix);
  }
  const bool has_one_pass = (encoder.has_one_pass || encoder.scan_mx != nullptr) &&
                            matrix.tile_rows == 1 && SuitsOnePass(encoder, matrix);
  const Region& region = matrix.region;
  if (has_one_pass || matrix.rows == 1) {
    for (std::size_t row = region.row; row < region.end_row; ++row)
      QuantizeRow(encoder, matrix, row);
    return absl::OkStatus();
  }
  const std::size_t rows = matrix.is_transposed() ? matrix.rows : kPartValues / matrix.columns + 1;
  const std::size_t unit = matrix.row_unit(Cut::kBetweenTiles);
  for (std::size_t row = region.row, end = 0; row < region.end_row; row = end) {
    end = PartEnd(row, rows, unit, /*fills_bytes=*/true, region.end_row);
    QuantizeInTwoPasses(encoder, matrix, {row, end, region.column, region.end_column});
  }
  return absl::OkStatus();
}

}  // namespace numcast::internal
