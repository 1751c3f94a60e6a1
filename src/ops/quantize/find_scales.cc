// Finds the scales of a matrix, in a pass of its own.
#include <algorithm>
#include <cstring>

#include "absl/base/attributes.h"
#include "numcast/internal/scale_search.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "ops/quantize/search_weights.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

static_assert(kSearchPieceValues <= kStripColumns);

// The memory of a window: so many lines of values, which are cut into tiles.
struct Lines {
  std::size_t first, count, stride, length, span;
};

// A window of tiles lies along the memory, so for transposed values it runs down the matrix.
struct Tiles {
  Region area;
  std::size_t count;
};

template <typename T>
void Merge(const ExtentsOf<T>& more, std::size_t count, bool has_range, std::size_t first,
           bool starts, ExtentsOf<T>& all) {
  const auto merge = [&](const T* from, T* to) {
    for (std::size_t i = 0; i < count; ++i) to[i] = starts ? from[i] : std::max(to[i], from[i]);
  };
  merge(more.high, all.high + first);
  if (has_range) merge(more.low, all.low + first);
}

// The search for the scale of one tile after another.
class TileSearcher {
 public:
  TileSearcher(const Encoder& encoder, const Matrix& matrix)
      : weights_(matrix), encoder_(encoder), matrix_(matrix) {}

  bool Open() { return reader_.Open(encoder_, matrix_, Type::kF32).ok(); }

  std::uint64_t Search(const Region& tile, const TileExtent& extent, const TileCodes& start) {
    tile_ = tile;
    const Unpacked zero_point =
        encoder_.has_range() ? ZeroPointOf(encoder_.rules, start.zero_point) : Unpacked{};
    const std::uint32_t largest =
        std::max(F32Code(Absolute(extent.least)), F32Code(Absolute(extent.greatest)));
    const TilePieces pieces = {ReadPiece, matrix_.weights.empty() ? nullptr : ReadWeights, this,
                               (tile.end_row - tile.row) * (tile.end_column - tile.column),
                               FromBits<float>(largest)};
    return encoder_.search_kernels().tile(
        pieces, encoder_.search(), static_cast<std::int32_t>(CodeOfValue(Type::kS32, zero_point)),
        static_cast<std::uint32_t>(start.scale));
  }

 private:
  static const float* ReadWeights(void* context, std::size_t piece) {
    auto& self = *static_cast<TileSearcher*>(context);
    return self.weights_.OfPiece(self.tile_, piece);
  }

  static const std::byte* ReadPiece(void* context, std::size_t piece) {
    auto& self = *static_cast<TileSearcher*>(context);
    const Region& tile = self.tile_;
    const std::size_t width = tile.end_column - tile.column, first = piece * kSearchPieceValues;
    const std::size_t count =
        std::min(kSearchPieceValues, (tile.end_row - tile.row) * width - first);
    const std::size_t step = self.matrix_.value_step;
    if (width == 1 && self.matrix_.is_transposed() &&
        tile.row / step == (tile.end_row - 1) / step) {
      return self.reader_.ReadDown(tile.row + first, tile.column, count);
    }
    std::size_t row = Window::Divide(first, width), column = first - row * width;
    for (std::size_t done = 0; done < count; ++row, column = 0) {
      const std::size_t length = std::min(count - done, width - column);
      const std::byte* values =
          self.reader_.Read(tile.row + row, tile.column + column, length, length);
      if (length == count) return values;
      std::memcpy(self.piece_ + done * kLaneBytes, values, length * kLaneBytes);
      done += length;
    }
    return self.piece_;
  }

  ValueReader reader_;
  SearchWeights weights_;
  alignas(kLineBytes) std::byte piece_[kSearchPieceValues * kLaneBytes];
  const Encoder& encoder_;
  const Matrix& matrix_;
  Region tile_ = {};
};

ABSL_ATTRIBUTE_NOINLINE bool CanSearchTiles(const Encoder& encoder, const Matrix& matrix) {
  return TileSearcher(encoder, matrix).Open();
}

// The scales of one window of tiles after another.
class ScaleFinder {
 public:
  ScaleFinder(const Encoder& encoder, const Matrix& matrix)
      : encoder_(encoder), matrix_(matrix), goes_down_(matrix.is_transposed()) {}

  bool Open() {
    const TileRules& rules = encoder_.rules;
    if (encoder_.scan == nullptr ||
        (encoder_.searches() && (!FitsF32(rules.scale) || !HasUsualElements(rules)))) {
      return false;
    }
    const std::size_t count = matrix_.ValueIndex(matrix_.rows - 1, matrix_.columns - 1) + 1;
    return reader_.Open(ViewOf(encoder_.values, matrix_.values, count), encoder_.value_lanes)
               .ok() &&
           (!encoder_.searches() || CanSearchTiles(encoder_, matrix_));
  }

  void Run(const Tiles& tiles) {
    FindExtents(tiles);
    const auto [is_chosen, searched] = ChooseInLanes(tiles);
    std::size_t stored = 0;
    if (is_chosen && !goes_down_) {
      StoreWindow(encoder_, matrix_, matrix_.ScaleRow(tiles.area.row),
                  Window::Divide(tiles.area.column, matrix_.tile_columns), searched, codes_);
      stored = searched;
    }
    if (stored != tiles.count) FinishOneByOne(tiles, is_chosen, stored, searched);
  }

 private:
  struct Chosen {
    bool has_codes;
    std::size_t searched;  // So many of the first tiles need no more search.
  };

  // These two are not inlined, so that their buffers are never on the stack together.
  ABSL_ATTRIBUTE_NOINLINE Chosen ChooseInLanes(const Tiles& tiles) {
    Factors factors;
    const bool has_codes =
        encoder_.choose != nullptr &&
        encoder_.choose(extents_, tiles.count, encoder_.scale, encoder_.element, codes_, factors);
    if (!encoder_.searches()) return {has_codes, tiles.count};
    return {has_codes, has_codes ? SearchInLanes(tiles, factors) : 0};
  }

  ABSL_ATTRIBUTE_NOINLINE void FinishOneByOne(const Tiles& tiles, bool is_chosen,
                                              std::size_t stored, std::size_t searched) {
    TileSearcher searcher(encoder_, matrix_);
    // Open has planned its route.
    if (searched != tiles.count) searcher.Open();
    const std::size_t scale_row = matrix_.ScaleRow(tiles.area.row);
    const std::size_t scale_column = Window::Divide(tiles.area.column, matrix_.tile_columns);
    for (std::size_t i = stored; i < tiles.count; ++i) {
      const TileExtent extent(extents_, i, encoder_.is_wide(), encoder_.has_range());
      TileCodes codes =
          is_chosen ? CodesAt(i) : ChooseScale(encoder_.rules, extent.least, extent.greatest);
      if (i >= searched) codes.scale = searcher.Search(TileAt(tiles, i), extent, codes);
      StoreTile(encoder_, matrix_, scale_row + (goes_down_ ? i : 0),
                scale_column + (goes_down_ ? 0 : i), codes);
    }
  }

  TileCodes CodesAt(std::size_t tile) const {
    if (!encoder_.has_zero_points()) return {codes_.scales[tile]};
    return {codes_.scales[tile],
            codes_.zero_points[tile] & LowBits(BitWidth(encoder_.zero_points.type))};
  }

  Region TileAt(const Tiles& tiles, std::size_t i) const {
    Region tile = tiles.area;
    if (goes_down_) {
      tile.row += i * matrix_.tile_rows;
      tile.end_row = std::min(tile.row + matrix_.tile_rows, tile.end_row);
    } else {
      tile.column += i * matrix_.tile_columns;
      tile.end_column = std::min(tile.column + matrix_.tile_columns, tile.end_column);
    }
    return tile;
  }

  // The lines that start at `row`. They end before the area does only in a tile that takes in
  // several matrices of a transposed stack.
  Lines LinesFrom(const Region& area, std::size_t row) const {
    const std::size_t first = matrix_.ValueIndex(row, area.column),
                      width = area.end_column - area.column;
    if (!goes_down_)
      return {first, area.end_row - row, matrix_.value_stride, width, matrix_.tile_columns};
    const std::size_t step = matrix_.value_step;
    return {first, width, step, std::min(area.end_row - row, step - row % step), matrix_.tile_rows};
  }

  std::size_t capacity() const { return reader_.copies() ? SIZE_MAX : reader_.capacity(); }

  // Whether each tile is one column of memory that the kernels can read where it lies.
  bool AreColumns(const Lines& lines) const {
    return lines.span == 1 && lines.length >= kLeastSpan && reader_.copies();
  }
  Columns ColumnsOf(const Lines& lines, std::size_t count) const {
    const std::size_t bytes = encoder_.value_bits / 8;
    return {matrix_.values + lines.first * bytes, count, lines.count, lines.stride * bytes};
  }

  void FindExtents(const Tiles& tiles) {
    const Lines lines = LinesFrom(tiles.area, tiles.area.row);
    if (AreColumns(lines)) {
      return encoder_.scale_kernels
          ->scan_columns[encoder_.has_range() ? kRange : kMagnitude][encoder_.lanes](
              ColumnsOf(lines, lines.length), extents_);
    }
    const bool is_whole = !goes_down_ || lines.length == tiles.area.end_row - tiles.area.row;
    if (is_whole && lines.count == 1 && lines.length <= capacity()) {
      return encoder_.scan(reader_.Read(lines.first, lines.length, lines.length), lines.length,
                           lines.span, extents_);
    }
    std::memset(&extents_, 0, sizeof extents_);
    for (std::size_t row = tiles.area.row; row < tiles.area.end_row;) {
      const Lines part = LinesFrom(tiles.area, row);
      AddLines(part, row == tiles.area.row);
      row += goes_down_ ? part.length : part.count;
    }
  }

  ABSL_ATTRIBUTE_NOINLINE void AddLines(Lines lines, bool starts) {
    if (lines.span >= lines.length && lines.stride == lines.length) {
      lines = {lines.first, 1, 0, lines.count * lines.length, lines.count * lines.length};
    }
    Extents more;
    for (std::size_t line = 0; line < lines.count; ++line) {
      for (std::size_t done = 0; done < lines.length;) {
        const Window part(lines.span, done, lines.length, capacity());
        encoder_.scan(
            reader_.Read(lines.first + line * lines.stride + done, part.count, part.count),
            part.count, lines.span, more);
        const bool is_first = starts && line == 0 && done == part.first_tile * lines.span;
        if (encoder_.is_wide()) {
          Merge(more.wide, part.tiles, encoder_.has_range(), part.first_tile, is_first,
                extents_.wide);
        } else {
          Merge(more.keys, part.tiles, encoder_.has_range(), part.first_tile, is_first,
                extents_.keys);
        }
        done += part.count;
      }
    }
  }

  // Returns how many of the first tiles it has taken.
  std::size_t SearchInLanes(const Tiles& tiles, Factors& factors) {
    SearchWeights importance(matrix_);
    const Lines lines = LinesFrom(tiles.area, tiles.area.row);
    const SearchKernels& kernels = encoder_.search_kernels();
    if (AreColumns(lines)) {
      const std::size_t count = tiles.count - tiles.count % kLeastSpan;
      const std::optional<WeightsOfColumns> weights = importance.OfColumns(tiles.area);
      if (!weights) return 0;
      kernels.columns(ColumnsOf(lines, count), *weights, encoder_.lanes, encoder_.search(), codes_,
                      factors);
      return count;
    }
    if (goes_down_ || lines.count != 1 || !encoder_.SearchesInLanes(lines.span, lines.length))
      return 0;
    // A call takes whole vectors of tiles.
    const std::size_t step =
        std::min(capacity() / lines.span, kWindowTiles) / kLeastSpan * kLeastSpan;
    if (step == 0 || !importance.FindShortTiles(tiles.area)) return 0;
    for (std::size_t tile = 0; tile < tiles.count; tile += step) {
      const std::size_t count = std::min(step * lines.span, lines.length - tile * lines.span);
      kernels.short_tiles(reader_.Read(lines.first + tile * lines.span, count, count),
                          importance.short_tiles(tile), encoder_.lanes, count, lines.span,
                          encoder_.search(), tile, codes_, factors);
    }
    return tiles.count;
  }

  HalfChunkReader reader_;

  Extents extents_;
  WindowCodes codes_;

  const Encoder& encoder_;
  const Matrix& matrix_;
  bool goes_down_;
};

// The window that starts at `row`, in a column of tiles of transposed values.
Tiles TilesDownFrom(const Matrix& matrix, const Region& area) {
  const auto left_in = [&area](std::size_t rows) { return rows - area.row % rows; };
  const std::size_t span = matrix.tile_rows;
  std::size_t rows = std::min(area.end_row - area.row, left_in(matrix.height));
  if (rows > left_in(matrix.value_step)) {
    rows = std::min(rows, std::max(span, left_in(matrix.value_step) / span * span));
  }
  const Window window(span, 0, rows, SIZE_MAX);
  return {{area.row, area.row + window.count, area.column, area.end_column}, window.tiles};
}

}  // namespace

ABSL_ATTRIBUTE_NOINLINE void ComputeScalesIn(const Encoder& encoder, const Matrix& matrix,
                                             const Region& region) {
  ScaleFinder finder(encoder, matrix);
  if (!finder.Open()) return ComputeScalesScalar(encoder, matrix, region);
  const std::size_t span = matrix.tile_columns;
  if (matrix.is_transposed()) {
    for (std::size_t column = region.column; column < region.end_column; column += span) {
      const std::size_t end = std::min(column + span, region.end_column);
      for (std::size_t row = region.row; row < region.end_row;) {
        const Tiles tiles = TilesDownFrom(matrix, {row, region.end_row, column, end});
        finder.Run(tiles);
        row = tiles.area.end_row;
      }
    }
    return;
  }
  for (std::size_t row = region.row, end_row = 0; row < region.end_row; row = end_row) {
    end_row = matrix.EndOfTiles(row);
    for (std::size_t column = region.column; column < region.end_column;) {
      const Window window(span, column, region.end_column, SIZE_MAX);
      finder.Run({{row, end_row, column, column + window.count}, window.tiles});
      column += window.count;
    }
  }
}

void ComputeMatrixScales(const Encoder& encoder, const Matrix& matrix) {
  ClearPadding(encoder, matrix);
  ComputeScalesIn(encoder, matrix, matrix.region);
}

}  // namespace numcast::internal
