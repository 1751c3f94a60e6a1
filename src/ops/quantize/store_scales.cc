// Stores the scales and zero points of tiles.
#include <algorithm>
#include <cstring>

#include "engine/chunks.h"
#include "ops/quantize/paths.h"

namespace numcast::internal {
namespace {

template <typename Code>
void StoreAs(const std::uint32_t* codes, std::size_t count, std::byte* out) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto code = static_cast<Code>(codes[i]);
    std::memcpy(out + i * sizeof code, &code, sizeof code);
  }
}

void StoreCodes(Encoding encoding, std::size_t bits, const std::uint32_t* codes, std::size_t count,
                std::byte* base, std::size_t first) {
  if (encoding.order == ByteOrder::kNative) {
    if (bits == 32) return StoreAs<std::uint32_t>(codes, count, base + 4 * first);
    if (bits == 16) return StoreAs<std::uint16_t>(codes, count, base + 2 * first);
  }
  if (BitWidth(encoding.type) == 8) return StoreAs<std::uint8_t>(codes, count, base + first);
  const ElementAccess access(encoding);
  const std::uint64_t mask = LowBits(BitWidth(encoding.type));
  std::size_t i = 0;
  if (bits == 4 && first % 2 == 0) {
    const int shift = encoding.packing == Packing::kHighFirst ? 4 : 0;
    for (; i + 2 <= count; i += 2) {
      base[(first + i) / 2] =
          static_cast<std::byte>((codes[i] & 15) << shift | (codes[i + 1] & 15) << (4 - shift));
    }
  }
  for (; i < count; ++i) access.Write(base, first + i, codes[i] & mask);
}

}  // namespace

void ClearPadding(const Encoder& encoder, const Matrix& matrix) {
  const Region& region = matrix.region;
  if (matrix.scale_order != ScaleOrder::kRowMajor && region.row == 0 && region.column == 0) {
    // Only the padding, since other slices may have written their scales.
    const std::size_t rows = matrix.padded_scale_rows(), columns = matrix.padded_scale_columns();
    const std::size_t size = encoder.scale_bits / 8;
    for (std::size_t row = columns == matrix.scale_columns ? matrix.scale_rows : 0; row < rows;
         ++row) {
      for (std::size_t column = row < matrix.scale_rows ? matrix.scale_columns : 0;
           column < columns; ++column) {
        std::fill_n(matrix.scales + matrix.ScaleIndex(row, column) * size, size, std::byte{0});
      }
    }
  }
  if (encoder.has_zero_points() && encoder.zero_point_bits < 8) {
    // The region has whole rows of tiles, or a part of the only one.
    const std::size_t stride = matrix.zero_point_stride, bits = encoder.zero_point_bits;
    const std::size_t first =
        matrix.ScaleRow(region.row) * stride + region.column / matrix.tile_columns;
    const std::size_t end =
        matrix.ScaleRow(region.end_row - 1) * stride +
        (region.end_column == matrix.columns ? stride : matrix.end_scale_column());
    std::memset(matrix.zero_points + BytesBefore(first, bits), 0, BytesBefore(end - first, bits));
  }
}

void StoreTile(const Encoder& encoder, const Matrix& matrix, std::size_t scale_row,
               std::size_t scale_column, const TileCodes& codes) {
  ElementAccess(encoder.scales)
      .Write(matrix.scales, matrix.ScaleIndex(scale_row, scale_column), codes.scale);
  if (!encoder.has_zero_points()) return;
  ElementAccess(encoder.zero_points)
      .Write(matrix.zero_points, scale_row * matrix.zero_point_stride + scale_column,
             codes.zero_point);
}

void StoreWindow(const Encoder& encoder, const Matrix& matrix, std::size_t scale_row,
                 std::size_t scale_column, std::size_t tiles, const WindowCodes& codes) {
  if (matrix.scale_order == ScaleOrder::kRowMajor) {
    StoreCodes(encoder.scales, encoder.scale_bits, codes.scales, tiles, matrix.scales,
               matrix.ScaleIndex(scale_row, scale_column));
  } else if (encoder.scale_bits == 8) {
    for (std::size_t i = 0; i < tiles; ++i) {
      matrix.scales[matrix.ScaleIndex(scale_row, scale_column + i)] =
          static_cast<std::byte>(codes.scales[i]);
    }
  } else {
    for (std::size_t i = 0; i < tiles; ++i) {
      StoreCodes(encoder.scales, encoder.scale_bits, codes.scales + i, 1, matrix.scales,
                 matrix.ScaleIndex(scale_row, scale_column + i));
    }
  }
  if (!encoder.has_zero_points()) return;
  StoreCodes(encoder.zero_points, encoder.zero_point_bits, codes.zero_points, tiles,
             matrix.zero_points, scale_row * matrix.zero_point_stride + scale_column);
}

}  // namespace numcast::internal
