// The one engine behind every quantizing operation. A Quantizer is a scheme worked out into rules
// and kernels, and a Matrix says where the arrays of one call lie. Three paths give the same bits:
//
// - The scalar one applies numcast/internal/tile_rules.h to each value.
// - The general one spreads the scales over the values, chunk by chunk, and leaves types to casts.
// - The fused one has a single kernel for a window of tiles.
//
// Each hands the stretch that it cannot take to the one before.
#ifndef NUMCAST_OPS_QUANTIZE_QUANTIZER_H_
#define NUMCAST_OPS_QUANTIZE_QUANTIZER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "engine/route.h"
#include "kernels/quantize/decode_kernels.h"
#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/ggml/codecs.h"
#include "kernels/quantize/scale_kernels.h"
#include "numcast/internal/tile_rules.h"
#include "numcast/quantize.h"

namespace numcast::internal {

// Whether f32 holds every value of a real type.
constexpr bool FitsF32(PrimitiveType type) {
  return BitWidth(type) <= 16 || type == PrimitiveType::kF32;
}

// The length of a row of items that is padded to whole bytes.
constexpr std::size_t PaddedRowLength(std::size_t length, std::size_t bits) {
  while (length * bits % 8 != 0) ++length;
  return length;
}

// Whether f32 holds each dequantized value that does not overflow it.
bool HasExactProducts(const TileRules& rules);

// Those of a scheme's arrays. One that it lacks has a type all the same.
struct Encodings {
  Encoding elements, scales, zero_points;
};
Encodings EncodingsOf(const Scheme& scheme);

struct Quantizer {
  // For a checked scheme. The members up to `random` may be changed before a Prepare call.
  Quantizer(const Scheme& checked, Encoding value_encoding, const Encodings& encodings,
            float tensor_scale = 1);

  void PrepareToEncode();
  void PrepareToDecode();

  bool has_zero_points() const { return rules.zero_point != ZeroPoint::kNone; }

  bool IsOneTile(std::size_t rows, std::size_t columns) const {
    return has_plain_tiles && rows <= scheme.tile.rows && columns <= scheme.tile.columns;
  }

  Scheme scheme;
  TileRules rules;
  Encoding values, elements, scales, zero_points;
  Rounding rounding = Rounding::kNearestEven;        // To elements. Never kDefault.
  Rounding value_rounding = Rounding::kNearestEven;  // These two are for the cast to values.
  Overflow value_overflow = Overflow::kDefault;
  bool rounds_elements_to_f32 = false;  // Before they are multiplied.
  RandomStream random;

  std::size_t value_bits, element_bits, scale_bits, zero_point_bits;  // As they are stored.
  Isa isa;
  const GgmlCodec* codec = nullptr;
  int block_shift = 0;  // The codec's blocks have 2^block_shift values.
  bool has_f32_values;  // In the host's byte order.

  // Native f32 scales, and no zero points or ones of a byte: a single tile needs no reader for
  // them.
  bool has_plain_tiles = false;

  // All that follows is null on the scalar back end, and each kernel where it does not apply.
  const ScaleKernels* scale_kernels = nullptr;
  const EncodeKernels* encode_kernels = nullptr;
  const DecodeKernels* decode_kernels = nullptr;
  ElementParameters element = {};
  ScaleParameters scale = {};
  SearchParameters search = {};

  // What these kernels read: the values' own encoding, or else f32.
  Encoding value_lanes = PrimitiveType::kF32;
  ValueLanes lanes = kF32Values;
  ScanKernel scan = nullptr;
  ChooseKernel choose = nullptr;
  EncodeKernel encode = nullptr;
  bool has_one_pass =
      false;  // Those three make the scales and elements from values where they lie.
  TileKernel quantize_tile = nullptr;  // All three in one, for a single tile.
  ScanMxChunk scan_mx = nullptr;
  EncodeMxChunk encode_mx = nullptr;
  const Route* repack_mx = nullptr;

  ElementLanes element_lanes = kF32Elements;
  ProductLanes product_lanes = kNearestF32;
  DecodeKernel decode = nullptr;
  TileLimits limits = {};
  bool has_exact_products = false;
  bool skips_rounding_to_odd = false;  // DecodeKernel's is_exact.
  bool has_plain_values = false;   // A float of up to 32 bits, to nearest-even and not saturated.
  bool decodes_to_values = false;  // The kernel's results need no cast.
};

// A part of a Matrix.
struct Region {
  std::size_t row, end_row, column, end_column;
};

// `count` values in row-major order. The first element starts a byte, and the last one ends a byte
// or its row. Only rows without gaps are crossed.
struct Run {
  std::size_t row, column, count;
};

// The values as they are stored, so after any transposition. There is at least one.
struct Matrix {
  // Rows whose tiles follow each other without a gap become one.
  Matrix(const Quantizer& quantizer, const MatrixShape& shape, const void* value_data,
         const void* element_data, const void* scale_data, const void* zero_point_data);

  Region all() const { return {0, rows, 0, columns}; }
  bool has_dense_values() const { return value_step == 1 && value_stride == columns; }
  bool has_dense_elements() const { return element_stride == columns; }
  std::size_t ValueIndex(std::size_t row, std::size_t column) const {
    return row * value_stride + column * value_step;
  }
  std::size_t ElementIndex(std::size_t row, std::size_t column) const {
    return row * element_stride + column;
  }
  std::size_t ScaleRow(std::size_t row) const {
    if (tile_rows == 1) return row;
    return row / slab_rows * ((slab_rows - 1) / tile_rows + 1) + row % slab_rows / tile_rows;
  }
  std::size_t ScaleIndex(std::size_t scale_row, std::size_t scale_column) const {
    return scale_order == ScaleOrder::k128x4
               ? ScaleIndex128x4(scale_row, scale_column, scale_columns)
               : scale_row * scale_columns + scale_column;
  }

  std::size_t rows, columns;
  std::size_t tile_rows, tile_columns;  // At most the matrix's.
  // Given scales may start new tiles after every so many rows.
  std::size_t slab_rows;
  std::size_t value_stride, value_step, element_stride;
  std::size_t scale_columns, zero_point_stride;
  ScaleOrder scale_order;
  // A call writes only those that are its outputs.
  std::byte *values, *elements, *scales, *zero_points;
};

// These need the processor's default mode. Those that return a status fail only if there is no
// memory for a route.
absl::Status QuantizeMatrix(const Quantizer& quantizer, const Matrix& matrix);
void ComputeMatrixScales(const Quantizer& quantizer, const Matrix& matrix);
void EncodeRegion(const Quantizer& quantizer, const Matrix& matrix, const Region& region);
absl::Status DecodeMatrix(const Quantizer& quantizer, const Matrix& matrix);
// The shortest ways, for a matrix that IsOneTile. False if it needs the functions above.
bool QuantizeOneTile(const Quantizer& quantizer, const std::byte* values, std::size_t count,
                     std::byte* elements, std::byte* scale, std::byte* zero_point);
bool EncodeOneTile(const Quantizer& quantizer, const std::byte* values, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* elements);
bool DecodeOneTile(const Quantizer& quantizer, const std::byte* elements, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* values);
// The largest finite magnitude among the values, or 0.
Unpacked LargestMagnitude(const ArrayView& values);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_QUANTIZER_H_
