// Finds the scales of a matrix, and stores them.
#include <algorithm>
#include <cstring>
#include <limits>

#include "absl/base/attributes.h"
#include "numcast/internal/scale_search.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

static_assert(kSearchPieceValues <= kStripColumns);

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
  for (std::size_t i = 0; i < count; ++i) access.Write(base, first + i, codes[i] & mask);
}

// The scales of one window of tiles after another.
class ScaleFinder {
 public:
  ScaleFinder(const Encoder& encoder, const Matrix& matrix)
      : encoder_(encoder),
        matrix_(matrix),
        searches_(encoder.rules.scale_rule == ScaleRule::kSearch),
        has_range_(encoder.has_zero_points() && !encoder.rules.is_float) {}

  bool Open() {
    if (encoder_.scan == nullptr || (searches_ && !FitsF32(encoder_.rules.scale))) return false;
    return reader_.Open(encoder_, matrix_, encoder_.value_lanes).ok() &&
           (!searches_ || f32_reader_.Open(encoder_, matrix_, Type::kF32).ok());
  }

  // `area` holds the window's tiles.
  void Run(const Region& area, const Window& window) {
    FindExtents(area, window);
    const std::size_t scale_row = matrix_.ScaleRow(area.row);
    const bool is_chosen =
        encoder_.choose != nullptr &&
        encoder_.choose(extents_, window.tiles, encoder_.scale, encoder_.element, codes_, factors_);
    if (is_chosen && (!searches_ || SearchRow(area, window))) {
      return StoreWindow(encoder_, matrix_, scale_row, window.first_tile, window.tiles, codes_);
    }
    for (std::size_t tile = 0; tile < window.tiles; ++tile) {
      const Unpacked greatest = ValueOfKey(extents_.high[tile]);
      TileCodes codes =
          ChooseScale(encoder_.rules,
                      Negated(has_range_ ? ValueOfKey(extents_.low[tile]) : greatest), greatest);
      if (searches_) {
        const std::size_t column = area.column + tile * matrix_.tile_columns;
        const std::size_t end = std::min(column + matrix_.tile_columns, area.end_column);
        codes.scale = SearchTile({area.row, area.end_row, column, end}, codes);
      }
      StoreTile(encoder_, matrix_, scale_row, window.first_tile + tile, codes);
    }
  }

 private:
  void FindExtents(const Region& area, const Window& window) {
    const std::size_t span = matrix_.tile_columns;
    if (area.end_row == area.row + 1 && window.count <= reader_.capacity()) {
      const std::byte* values = reader_.Read(area.row, area.column, window.count, window.count);
      return encoder_.scan(values, window.count, span, extents_);
    }
    extents_ = {};
    std::fill_n(extents_.high, window.tiles, std::numeric_limits<std::int32_t>::min());
    std::fill_n(extents_.low, window.tiles, std::numeric_limits<std::int32_t>::min());
    Extents more;
    for (std::size_t row = area.row; row < area.end_row; ++row) {
      for (std::size_t column = area.column; column < area.end_column;) {
        const Window part(span, column, area.end_column, reader_.capacity());
        encoder_.scan(reader_.Read(row, column, part.count, part.count), part.count, span, more);
        const auto merge = [&](const std::int32_t* from, std::int32_t* to) {
          to += part.first_tile - window.first_tile;
          for (std::size_t i = 0; i < part.tiles; ++i) to[i] = std::max(to[i], from[i]);
        };
        merge(more.high, extents_.high);
        if (has_range_) merge(more.low, extents_.low);
        column += part.count;
      }
    }
  }

  const SearchKernels& search() const {
    return encoder_.scale_kernels->search[encoder_.element.kind];
  }

  // False unless each tile is one array.
  bool SearchRow(const Region& area, const Window& window) {
    const std::size_t span = matrix_.tile_columns;
    if (area.end_row != area.row + 1 || span > f32_reader_.capacity()) return false;
    for (std::size_t i = 0; i < window.tiles; ++i) factors_.zero_point[i] += encoder_.element.min;
    std::size_t done = 0;
    if (window.count <= reader_.capacity()) {
      done =
          search().short_tiles(reader_.Read(area.row, area.column, window.count, window.count),
                               encoder_.lanes, window.count, span, encoder_.search, encoder_.scale,
                               encoder_.element, factors_.zero_point, codes_.scales);
    }
    for (std::size_t column = area.column + done * span; column < area.end_column;) {
      const Window part(span, column, area.end_column, f32_reader_.capacity());
      const std::size_t tile = part.first_tile - window.first_tile;
      search().row(f32_reader_.Read(area.row, column, part.count, part.count), part.count, span,
                   encoder_.search, encoder_.scale, encoder_.element, factors_.zero_point + tile,
                   codes_.scales + tile);
      column += part.count;
    }
    return true;
  }

  std::uint64_t SearchTile(const Region& tile, const TileCodes& start) {
    tile_ = tile;
    const Unpacked zero_point =
        has_range_ ? ZeroPointOf(encoder_.rules, start.zero_point) : Unpacked{};
    return search().tile({ReadPiece, this}, encoder_.search, encoder_.scale, encoder_.element,
                         static_cast<std::int32_t>(CodeOfValue(Type::kS32, zero_point)),
                         static_cast<std::uint32_t>(start.scale));
  }

  static const std::byte* ReadPiece(void* context, std::size_t piece, std::size_t* count) {
    auto& self = *static_cast<ScaleFinder*>(context);
    const Region& tile = self.tile_;
    const std::size_t width = tile.end_column - tile.column;
    const std::size_t size = (tile.end_row - tile.row) * width;
    const std::size_t first = piece * kSearchPieceValues;
    if (first >= size) return nullptr;
    *count = std::min(kSearchPieceValues, size - first);
    for (std::size_t done = 0, length = 0; done < *count; done += length) {
      const std::size_t row = (first + done) / width, column = (first + done) % width;
      length = std::min(*count - done, width - column);
      std::memcpy(self.piece_ + done * kLaneBytes,
                  self.f32_reader_.Read(tile.row + row, tile.column + column, length, length),
                  length * kLaneBytes);
    }
    return self.piece_;
  }

  ValueReader reader_, f32_reader_;
  Extents extents_;
  WindowCodes codes_;
  Factors factors_;
  std::byte piece_[kSearchPieceValues * kLaneBytes];
  const Encoder& encoder_;
  const Matrix& matrix_;
  Region tile_ = {};
  bool searches_, has_range_;
};

}  // namespace

void ClearPadding(const Encoder& encoder, const Matrix& matrix) {
  const Region& region = matrix.region;
  if (matrix.scale_order == ScaleOrder::k128x4 && region.row == 0 && region.column == 0) {
    // Only the padding, since other slices may have written their scales.
    const std::size_t rows = RoundUp(matrix.scale_rows, 128),
                      columns = RoundUp(matrix.scale_columns, 4);
    for (std::size_t row = columns == matrix.scale_columns ? matrix.scale_rows : 0; row < rows;
         ++row) {
      for (std::size_t column = row < matrix.scale_rows ? matrix.scale_columns : 0;
           column < columns; ++column) {
        matrix.scales[matrix.ScaleIndex(row, column)] = std::byte{0};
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
  } else {
    for (std::size_t i = 0; i < tiles; ++i) {
      matrix.scales[matrix.ScaleIndex(scale_row, scale_column + i)] =
          static_cast<std::byte>(codes.scales[i]);
    }
  }
  if (!encoder.has_zero_points()) return;
  StoreCodes(encoder.zero_points, encoder.zero_point_bits, codes.zero_points, tiles,
             matrix.zero_points, scale_row * matrix.zero_point_stride + scale_column);
}

void ComputeScalesIn(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  ScaleFinder finder(encoder, matrix);
  if (!finder.Open()) return ComputeScalesScalar(encoder, matrix, region);
  // The rows of transposed values share their cache lines, which a strip keeps in the cache.
  const std::size_t span = matrix.tile_columns;
  const std::size_t strip = matrix.is_transposed() ? RoundUp(kStripColumns, span) : matrix.columns;
  for (std::size_t start = region.column; start < region.end_column; start += strip) {
    const std::size_t end = std::min(start + strip, region.end_column);
    for (std::size_t row = region.row, end_row = 0; row < region.end_row; row = end_row) {
      end_row = matrix.EndOfTiles(row);
      for (std::size_t column = start; column < end;) {
        const Window window(span, column, end, SIZE_MAX);
        finder.Run({row, end_row, column, column + window.count}, window);
        column += window.count;
      }
    }
  }
}

void ComputeMatrixScales(const Encoder& encoder, const Matrix& matrix) {
  ClearPadding(encoder, matrix);
  ComputeScalesIn(encoder, matrix, matrix.region);
}

}  // namespace numcast::internal
