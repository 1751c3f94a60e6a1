// The paths that encode and decode a scheme with scales. They all give the same bits:
//
// - The fused one has kernels that take a window of tiles, with a scale for each.
//   kernels/quantize/windows.h defines windows, stretches and spans.
// - The staged one copies short or transposed rows to a buffer that suits the fused one.
// - The general one spreads the scales over the values, chunk by chunk, and leaves types to casts.
// - The scalar one applies numcast/internal/tile_rules.h to each value.
//
// Each hands the values that it cannot take to the next. Called for no values, each function only
// plans its routes. Blocks that hold their own scales have one path, which is their codec.
#ifndef NUMCAST_OPS_QUANTIZE_PATHS_H_
#define NUMCAST_OPS_QUANTIZE_PATHS_H_

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "numcast/internal/element_access.h"
#include "ops/quantize/decoder.h"
#include "ops/quantize/encoder.h"

namespace numcast::internal {

// The scalar path. The region is whole tiles, and `out` takes the run's values.
void ComputeScalesScalar(const Encoder& encoder, const Matrix& matrix, const Region& region);
void EncodeScalar(const Encoder& encoder, const Matrix& matrix, const Run& run);
absl::Status DecodeScalar(const Decoder& decoder, const Matrix& matrix, const Run& run,
                          std::byte* out);

// The general path. A run that is encoded crosses rows only if the elements have no gaps. Decoding
// takes blocks too.
void ComputeScalesIn(const Encoder& encoder, const Matrix& matrix, const Region& region);
void EncodeGenerally(const Encoder& encoder, const Matrix& matrix, const Run& run);
absl::Status DecodeGenerally(const Decoder& decoder, const Matrix& matrix, const Run& run,
                             std::byte* out);

// Whether QuantizeFused takes tiles of one row with this span.
bool HasOnePass(const Encoder& encoder, std::size_t span);

// The fused path. These go along a row from `column` toward `end`, and return the first column that
// the fused kernels cannot take.
std::size_t QuantizeFused(const Encoder& encoder, const Matrix& matrix, std::size_t row,
                          std::size_t column, std::size_t end);
std::size_t EncodeFused(const Encoder& encoder, const Matrix& matrix, std::size_t row,
                        std::size_t column, std::size_t end);
std::size_t DecodeFused(const Decoder& decoder, const Matrix& matrix, std::size_t row,
                        std::size_t column, std::size_t end, std::byte* out);
// For a matrix that SuitsColumnKernels, and a block of it within one row of tiles. False if the
// kernels refuse a part of the block.
bool EncodeColumns(const Encoder& encoder, const Matrix& matrix, const Region& block);

// The codec's path.
absl::Status EncodeBlocks(const Encoder& encoder, const Matrix& matrix);
absl::Status EncodeWeightedBlocks(const Encoder& encoder, const Matrix& matrix);
absl::Status DecodeBlocks(const Decoder& decoder, const Matrix& matrix, const Run& run,
                          std::byte* out);

// The bytes of the blocks of so many values.
inline std::size_t BytesOfBlocks(const Formats& formats, std::size_t values) {
  return (values >> formats.block_shift) * formats.scheme.block_bytes;
}

inline std::byte* BlocksAt(const Formats& formats, const Matrix& matrix, std::size_t row,
                           std::size_t column) {
  return matrix.elements + row * matrix.element_stride + BytesOfBlocks(formats, column);
}

// Writes the zeros that pad the region's scales and zero points. Call it before storing those.
void ClearPadding(const Encoder& encoder, const Matrix& matrix);
void StoreTile(const Encoder& encoder, const Matrix& matrix, std::size_t scale_row,
               std::size_t scale_column, const TileCodes& codes);
void StoreWindow(const Encoder& encoder, const Matrix& matrix, std::size_t scale_row,
                 std::size_t scale_column, std::size_t tiles, const WindowCodes& codes);

// Nothing unless the kernels can read such values where they lie.
inline std::optional<ValueLanes> LanesOf(Encoding values) {
  if (values.order != ByteOrder::kNative) return std::nullopt;
  if (values.type == PrimitiveType::kF32) return kF32Values;
  if (values.type == PrimitiveType::kBF16) return kBF16Values;
  if (values.type == PrimitiveType::kF64) return kF64Values;
  if (values.type == PrimitiveType::kS32) return kS32Values;
  return values.type == PrimitiveType::kF16 ? std::optional(kF16Values) : std::nullopt;
}

// What Extents say of a tile. Without a range, its least value counts as minus its greatest.
struct TileExtent {
  TileExtent(const Extents& extents, std::size_t tile, bool is_wide, bool has_range)
      : greatest(is_wide ? OfWide(extents.wide.high[tile]) : OfKey(extents.keys.high[tile])),
        least(Negated(!has_range ? greatest
                      : is_wide  ? OfWide(extents.wide.low[tile])
                                 : OfKey(extents.keys.low[tile]))) {}

  static Unpacked OfWide(double value) { return ValueOfCode(PrimitiveType::kF64, ToBits(value)); }
  static Unpacked OfKey(std::int32_t key) {
    const auto bits = static_cast<std::uint32_t>(key);
    return ValueOfCode(PrimitiveType::kF32, key < 0 ? bits ^ 0x7fffffff : bits);
  }

  Unpacked greatest, least;
};

// Transposed values pass through a buffer, so many columns of the matrix at a time. The cache lines
// that hold them then serve the next rows too.
inline constexpr std::size_t kStripColumns = 256;
inline constexpr std::size_t kWidestValue = 8;

// So many values stay in the second-level cache between two passes.
inline constexpr std::size_t kPartValues = 16384;

// After the fused kernels refuse a window, the general path takes up to this many values.
inline constexpr std::size_t kRefusedValues = 1024;

inline bool RowsStartBytes(const Formats& formats, const Matrix& matrix) {
  return matrix.rows == 1 || matrix.element_stride * formats.element_bits % 8 == 0;
}

// The zero point of one of the plain tiles of Formats, as it is stored.
inline std::int32_t ByteZeroPoint(const Formats& formats, const std::byte* zero_point) {
  if (!formats.has_zero_points()) return 0;
  const auto code = std::to_integer<std::int32_t>(*zero_point);
  return formats.rules.zero_point_type == PrimitiveType::kS8 ? (code ^ 0x80) - 0x80 : code;
}

constexpr bool IsPowerOfTwo(std::size_t n) { return (n & (n - 1)) == 0; }

// Whether rows and tiles are long enough for the fused kernels, and start on bytes.
inline bool SuitsFusedKernels(const Formats& formats, const Matrix& matrix) {
  const std::size_t span = matrix.tile_columns;
  if (!RowsStartBytes(formats, matrix)) return false;
  if (matrix.rows == 1 && span >= matrix.columns) return true;
  if (span * formats.element_bits % 8 != 0 && span < matrix.columns) return false;
  return matrix.columns >= 2 * kLeastSpan && span >= (IsPowerOfTwo(span) ? 1 : 3) * kLeastSpan;
}

// Whether each tile is a column, with enough values to pay for its factors.
inline bool SuitsColumnKernels(const Encoder& encoder, const Matrix& matrix, const Region& region) {
  constexpr std::size_t kLeastRows = 4;
  return encoder.encode_columns != nullptr && matrix.tile_columns == 1 &&
         matrix.tile_rows >= kLeastRows && !matrix.is_transposed() &&
         region.end_column - region.column >= encoder.encode_kernels->batch &&
         RowsStartBytes(encoder, matrix) &&
         (region.column | region.end_column) * encoder.element_bits % 8 == 0;
}

// The tiles from a column on, or a part of one.
struct Window {
  explicit Window(std::size_t one_tile) : first_tile(0), count(one_tile) {}
  // It ends at `end`, and has at most `most` values.
  Window(std::size_t span, std::size_t column, std::size_t end, std::size_t most) {
    first_tile = Divide(column, span);
    const std::size_t left_in_tile = span - (column - first_tile * span);
    count = std::min(end - column, most);
    if (left_in_tile != span || count <= span) {
      count = std::min(count, left_in_tile);
      return;
    }
    tiles = std::min(Divide(count - 1, span) + 1, kWindowTiles);
    if (tiles * span > count && count != end - column) --tiles;
    count = std::min(count, tiles * span);
  }

  static std::size_t Divide(std::size_t n, std::size_t span) {
    if (n < span) return 0;
    return IsPowerOfTwo(span) ? n >> (63 - LeadingZeros64(span)) : n / span;
  }

  std::size_t first_tile, tiles = 1, count;
};

// How a fused kernel's arrays are laid out.
struct StretchShape {
  std::size_t batch, in_bits, out_bits;
  Packing out_packing;
};

template <typename Kernel>
ABSL_ATTRIBUTE_NOINLINE bool RunShortStretch(const StretchShape& shape, const Stretch& stretch,
                                             const Kernel& kernel) {
  alignas(kLineBytes) std::byte in[kBatchValues * kWidestValue];
  alignas(kLineBytes) std::byte out[kBatchValues * kWidestValue];
  // A constant size for the usual values makes this a few stores.
  std::memset(in, 0, kBatchValues * kLaneBytes);
  if (shape.in_bits == 64) std::memset(in, 0, sizeof in);
  std::memcpy(in, stretch.in, BytesBefore(stretch.count, shape.in_bits));
  if (!kernel(
          Stretch{in, out, shape.batch, stretch.first_tile, stretch.tile_shift, stretch.position}))
    return false;
  ClearSpareBits(out, stretch.count, shape.out_bits, shape.out_packing);
  std::memcpy(stretch.out, out, BytesBefore(stretch.count, shape.out_bits));
  return true;
}

// Calls kernel(stretch) for whole batches until it has done the window or returns false.
template <typename Kernel>
NUMCAST_ALWAYS_INLINE bool RunWindow(const StretchShape& shape, const Window& window,
                                     std::size_t span, const std::byte* in, std::byte* out,
                                     const Kernel& kernel) {
  const bool shifts = window.tiles > 1 && IsPowerOfTwo(span);
  const int shift = shifts ? 63 - LeadingZeros64(span) : kOneTile;
  const std::size_t length = shifts || window.tiles == 1 ? window.count : span;
  for (std::size_t first = 0, tile = 0; first < window.count; first += length, ++tile) {
    const std::size_t count = std::min(length, window.count - first);
    const std::size_t whole = count & (0 - shape.batch);
    const auto from = [&](std::size_t i, std::size_t values) {
      return Stretch{in + (first + i) * shape.in_bits / 8,
                     out + (first + i) * shape.out_bits / 8,
                     values,
                     tile + (i >> shift),
                     shift,
                     first + i};
    };
    if (whole != 0 && !kernel(from(0, whole))) return false;
    if (whole != count && !RunShortStretch(shape, from(whole, count - whole), kernel)) return false;
  }
  return true;
}

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_PATHS_H_
