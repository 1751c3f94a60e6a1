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

NUMCAST_ALWAYS_INLINE bool EncodeWindow(const Quantizer& quantizer, const Window& window,
                                        std::size_t span, const Factors& factors,
                                        const std::byte* in, std::size_t in_bits, std::byte* out,
                                        std::size_t ahead) {
  const StretchShape shape = {quantizer.encode_kernels->batch, in_bits, quantizer.element_bits,
                              quantizer.elements.packing};
  return RunWindow(shape, window, span, in, out,
                   [&quantizer, &factors, ahead](const Stretch& stretch) {
                     return quantizer.encode(stretch, factors, quantizer.element, ahead);
                   });
}

// How far to prefetch in so many values. Few are in the cache already, or over too soon.
std::size_t AheadFor(std::size_t count) {
  return count > kPartValues ? tuning.prefetch_distance : 0;
}

std::byte* ElementsAt(const Quantizer& quantizer, const Matrix& matrix, std::size_t row,
                      std::size_t column) {
  return matrix.elements + BytesBefore(matrix.ElementIndex(row, column), quantizer.element_bits);
}

// These two go on in a row as far as they can, and return that column.
ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeMxChunks(const Quantizer& quantizer,
                                                     const Matrix& matrix, std::size_t row,
                                                     std::size_t column) {
  constexpr std::size_t kBlocks = kMxChunkValues / kMxBlockValues;
  const std::size_t value_bytes = quantizer.value_bits / 8;
  const bool repacks = !quantizer.repack_mx->copies;
  const bool reorders = matrix.scale_order != ScaleOrder::kRowMajor;
  MxChunk chunk;
  std::byte packed[kMxChunkValues], codes[kBlocks];
  for (; matrix.columns - column >= kMxChunkValues; column += kMxChunkValues) {
    const std::byte* in = matrix.values + matrix.ValueIndex(row, column) * value_bytes;
    const std::size_t block = column / kMxBlockValues;
    std::byte* scales = reorders ? codes : matrix.scales + matrix.ScaleIndex(row, block);
    if (!quantizer.scan_mx(in, quantizer.scale, quantizer.element, scales, chunk)) break;
    for (std::size_t i = 0; reorders && i < kBlocks; ++i) {
      matrix.scales[matrix.ScaleIndex(row, block + i)] = codes[i];
    }
    std::byte* out = ElementsAt(quantizer, matrix, row, column);
    quantizer.encode_mx(quantizer.values.type == Type::kBF16 ? in : chunk.codes, chunk.origins,
                        quantizer.element, repacks ? packed : out,
                        reinterpret_cast<std::uintptr_t>(in) + kMxChunkValues * value_bytes);
    if (repacks) RunRoute(*quantizer.repack_mx, packed, out, kMxChunkValues);
  }
  return column;
}

ABSL_ATTRIBUTE_NOINLINE std::size_t QuantizeWindows(const Quantizer& quantizer,
                                                    const Matrix& matrix, std::size_t row,
                                                    std::size_t column, std::size_t end) {
  const std::size_t span = matrix.tile_columns, value_bytes = quantizer.value_bits / 8;
  Extents extents;
  WindowCodes codes;
  Factors factors;
  while (column < end) {
    const Window window(span, column, end, std::max(span, kWindowValues));
    const std::byte* in = matrix.values + matrix.ValueIndex(row, column) * value_bytes;
    quantizer.scan(in, window.count, span, extents);
    // While one window is encoded, the next is fetched.
    const std::size_t ahead =
        column + window.count < end && window.count <= kPartValues ? window.count * value_bytes : 0;
    if (!quantizer.choose(extents, window.tiles, quantizer.scale, quantizer.element, codes,
                          factors) ||
        !EncodeWindow(quantizer, window, span, factors, in, quantizer.value_bits,
                      ElementsAt(quantizer, matrix, row, column), ahead)) {
      break;
    }
    StoreWindow(quantizer, matrix, row, window.first_tile, window.tiles, codes);
    column += window.count;
  }
  return column;
}

void QuantizeInTwoPasses(const Quantizer& quantizer, const Matrix& matrix, const Region& region) {
  ComputeScalesIn(quantizer, matrix, region);
  EncodeRegion(quantizer, matrix, region);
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

void QuantizeRow(const Quantizer& quantizer, const Matrix& matrix, std::size_t row) {
  const std::size_t span = matrix.tile_columns, end = matrix.columns;
  const bool suits = SuitsFusedKernels(quantizer, matrix);
  // Short rows that follow each other make tiles of another length than the scheme's.
  const bool has_mx = suits && quantizer.scan_mx != nullptr && span == kMxBlockValues;
  const bool has_windows = suits && quantizer.has_one_pass;
  for (std::size_t column = 0; column < end;) {
    std::size_t stop = end;
    if (has_mx && end - column >= kMxChunkValues) {
      column = QuantizeMxChunks(quantizer, matrix, row, column);
      stop = std::min(end, column + kMxChunkValues);
    }
    if (has_windows) column = QuantizeWindows(quantizer, matrix, row, column, stop);
    if (column == stop) continue;
    stop = PartEnd(column, has_windows ? kRefusedValues : kPartValues, span,
                   span * quantizer.element_bits % 8 == 0, stop);
    QuantizeInTwoPasses(quantizer, matrix, {row, row + 1, column, stop});
    column = stop;
  }
}

}  // namespace

ABSL_ATTRIBUTE_NOINLINE std::size_t EncodeFused(const Quantizer& quantizer, const Matrix& matrix,
                                                std::size_t row, std::size_t column,
                                                std::size_t end) {
  const bool has_zero_points = quantizer.has_zero_points();
  ValueReader values;
  TileReader scales, zero_points;
  if (!values.Open(quantizer, matrix, quantizer.value_lanes).ok() ||
      !scales.OpenScales(quantizer, matrix, Type::kF32).ok() ||
      (has_zero_points &&
       !zero_points
            .OpenZeroPoints(quantizer, matrix,
                            quantizer.element.has_offsets ? Type::kF32 : Type::kS32)
            .ok())) {
    return column;
  }
  const std::size_t span = matrix.tile_columns, scale_row = matrix.ScaleRow(row);
  const auto lane_bits = static_cast<std::size_t>(BitWidth(quantizer.value_lanes.type));
  Factors factors;
  while (column < end) {
    const Window window(span, column, end, std::min(values.capacity(), kPartValues));
    const auto read = [&](TileReader& reader) {
      return reader.Read(scale_row, window.first_tile, window.tiles);
    };
    if (!quantizer.scale_kernels->prepare(read(scales),
                                          has_zero_points ? read(zero_points) : nullptr,
                                          window.tiles, quantizer.element, factors) ||
        !EncodeWindow(quantizer, window, span, factors,
                      values.Read(row, column, window.count, window.count), lane_bits,
                      ElementsAt(quantizer, matrix, row, column), tuning.prefetch_distance)) {
      break;
    }
    column += window.count;
  }
  return column;
}

void EncodeRegion(const Quantizer& quantizer, const Matrix& matrix, const Region& region) {
  const bool fuses = quantizer.encode != nullptr && SuitsFusedKernels(quantizer, matrix);
  const std::size_t width = region.end_column - region.column;
  if (!fuses && width == matrix.columns && matrix.has_dense_elements() &&
      (matrix.value_step == 1 || !RowsStartBytes(quantizer, matrix))) {
    return EncodeGenerally(quantizer, matrix,
                           {region.row, 0, (region.end_row - region.row) * width});
  }
  const std::size_t strip = matrix.value_step != 1 ? kStripColumns : width;
  for (std::size_t start = region.column; start < region.end_column; start += strip) {
    const std::size_t end = std::min(start + strip, region.end_column);
    for (std::size_t row = region.row; row < region.end_row; ++row) {
      for (std::size_t column = start; column < end;) {
        if (fuses) column = EncodeFused(quantizer, matrix, row, column, end);
        const std::size_t count = std::min(end - column, fuses ? kRefusedValues : width);
        if (count != 0) EncodeGenerally(quantizer, matrix, {row, column, count});
        column += count;
      }
    }
  }
}

bool QuantizeOneTile(const Quantizer& quantizer, const std::byte* values, std::size_t count,
                     std::byte* elements, std::byte* scale, std::byte* zero_point) {
  if (!quantizer.has_one_pass) return false;
  Extents extents;
  WindowCodes codes;
  Factors factors;
  quantizer.scan(values, count, count, extents);
  if (!quantizer.choose(extents, 1, quantizer.scale, quantizer.element, codes, factors))
    return false;
  std::memcpy(scale, codes.scales, sizeof(float));
  if (quantizer.has_zero_points()) *zero_point = static_cast<std::byte>(codes.zero_points[0]);
  return EncodeWindow(quantizer, Window(count), count, factors, values, quantizer.value_bits,
                      elements, AheadFor(count));
}

bool EncodeOneTile(const Quantizer& quantizer, const std::byte* values, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* elements) {
  if (quantizer.encode == nullptr || !IsSpelledAlike(quantizer.values, quantizer.value_lanes))
    return false;
  Factors factors;
  return quantizer.scale_kernels->prepare_one(scale, ByteZeroPoint(quantizer, zero_point),
                                              quantizer.element, factors) &&
         EncodeWindow(quantizer, Window(count), count, factors, values, quantizer.value_bits,
                      elements, AheadFor(count));
}

absl::Status QuantizeMatrix(const Quantizer& quantizer, const Matrix& matrix) {
  if (quantizer.codec != nullptr) return EncodeBlocks(quantizer, matrix);
  if (matrix.scale_order != ScaleOrder::kRowMajor || quantizer.has_zero_points()) {
    ClearPadding(quantizer, matrix);
  }
  const bool has_one_pass = (quantizer.has_one_pass || quantizer.scan_mx != nullptr) &&
                            matrix.tile_rows == 1 && SuitsFusedKernels(quantizer, matrix);
  if (has_one_pass || matrix.rows == 1) {
    for (std::size_t row = 0; row < matrix.rows; ++row) QuantizeRow(quantizer, matrix, row);
    return absl::OkStatus();
  }
  const std::size_t rows = matrix.value_step != 1 ? matrix.rows : kPartValues / matrix.columns + 1;
  for (std::size_t row = 0, end = 0; row < matrix.rows; row = end) {
    end = PartEnd(row, rows, matrix.tile_rows, RowsStartBytes(quantizer, matrix), matrix.rows);
    QuantizeInTwoPasses(quantizer, matrix, {row, end, 0, matrix.columns});
  }
  return absl::OkStatus();
}

}  // namespace numcast::internal
