// What the parts of the engine call in each other. quantizer.h is the way in.
#ifndef NUMCAST_OPS_QUANTIZE_PATHS_H_
#define NUMCAST_OPS_QUANTIZE_PATHS_H_

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "numcast/internal/element_access.h"
#include "ops/quantize/quantizer.h"

namespace numcast::internal {

// The scalar path. The region is whole tiles, and `out` takes the run's values.
void ComputeScalesScalar(const Quantizer& quantizer, const Matrix& matrix, const Region& region);
void EncodeScalar(const Quantizer& quantizer, const Matrix& matrix, const Run& run);
absl::Status DecodeScalar(const Quantizer& quantizer, const Matrix& matrix, const Run& run,
                          std::byte* out);

// The general path, which falls back on the scalar one. A run of no values only plans the routes.
void EncodeGenerally(const Quantizer& quantizer, const Matrix& matrix, const Run& run);
absl::Status DecodeGenerally(const Quantizer& quantizer, const Matrix& matrix, const Run& run,
                             std::byte* out);

// The same holds for these, with a region of no rows and with `column` at `end`. The last two go
// on in a row as far as the fused kernels can, and return that column.
void ComputeScalesIn(const Quantizer& quantizer, const Matrix& matrix, const Region& region);
std::size_t EncodeFused(const Quantizer& quantizer, const Matrix& matrix, std::size_t row,
                        std::size_t column, std::size_t end);
std::size_t DecodeFused(const Quantizer& quantizer, const Matrix& matrix, std::size_t row,
                        std::size_t column, std::size_t end, std::byte* out);

absl::Status EncodeBlocks(const Quantizer& quantizer, const Matrix& matrix);
absl::Status DecodeBlocks(const Quantizer& quantizer, const Matrix& matrix);

// Writes the zeros that pad scales and zero points, before any of those.
void ClearPadding(const Quantizer& quantizer, const Matrix& matrix);
void StoreTile(const Quantizer& quantizer, const Matrix& matrix, std::size_t scale_row,
               std::size_t scale_column, const TileCodes& codes);
void StoreWindow(const Quantizer& quantizer, const Matrix& matrix, std::size_t scale_row,
                 std::size_t scale_column, std::size_t tiles, const WindowCodes& codes);

// Transposed values pass through a buffer, so many columns of the matrix at a time. The lines that
// hold them then serve the next rows too.
inline constexpr std::size_t kStripColumns = 256;
inline constexpr std::size_t kWidestValue = 8;

// What follows a window that the fused kernels refused goes to the general path, up to this many.
inline constexpr std::size_t kRefusedValues = 1024;

inline bool RowsStartBytes(const Quantizer& quantizer, const Matrix& matrix) {
  return matrix.rows == 1 || matrix.element_stride * quantizer.element_bits % 8 == 0;
}

// Of a quantizer that has_plain_tiles, as it is stored.
inline std::int32_t ByteZeroPoint(const Quantizer& quantizer, const std::byte* zero_point) {
  if (!quantizer.has_zero_points()) return 0;
  const auto code = std::to_integer<std::int32_t>(*zero_point);
  return quantizer.rules.zero_point_type == PrimitiveType::kS8 ? (code ^ 0x80) - 0x80 : code;
}

constexpr bool IsPowerOfTwo(std::size_t n) { return (n & (n - 1)) == 0; }

// Whether rows and tiles are long enough for the fused kernels, and start on bytes.
inline bool SuitsFusedKernels(const Quantizer& quantizer, const Matrix& matrix) {
  const std::size_t span = matrix.tile_columns;
  if (!RowsStartBytes(quantizer, matrix)) return false;
  if (matrix.rows == 1 && span >= matrix.columns) return true;
  if (span * quantizer.element_bits % 8 != 0 && span < matrix.columns) return false;
  return matrix.columns >= 2 * kLeastSpan && span >= (IsPowerOfTwo(span) ? 1 : 3) * kLeastSpan;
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
  alignas(kLineBytes) std::byte in[kBatchValues * kLaneBytes] = {};
  alignas(kLineBytes) std::byte out[kBatchValues * kLaneBytes];
  std::memcpy(in, stretch.in, BytesBefore(stretch.count, shape.in_bits));
  if (!kernel(Stretch{in, out, shape.batch, stretch.first_tile, stretch.tile_shift})) return false;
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
      return Stretch{in + (first + i) * shape.in_bits / 8, out + (first + i) * shape.out_bits / 8,
                     values, tile + (i >> shift), shift};
    };
    if (whole != 0 && !kernel(from(0, whole))) return false;
    if (whole != count && !RunShortStretch(shape, from(whole, count - whole), kernel)) return false;
  }
  return true;
}

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_PATHS_H_
