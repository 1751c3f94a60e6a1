// Takes a matrix of elements to values.
#include <algorithm>

#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// Tiles of 32 with a power of two for their scale reach bf16 by a cast and a sum of exponents.
class MxDecoder {
 public:
  MxDecoder(const Quantizer& quantizer, const Matrix& matrix)
      : quantizer_(quantizer), matrix_(matrix) {
    const TileRules& rules = quantizer.rules;
    if (quantizer.product_lanes == kNearestBF16 && rules.scale == Type::kF8E8M0FNU &&
        matrix.tile_columns == kMxBlockValues && BitWidth(rules.element) <= 8 &&
        matrix.scale_order == ScaleOrder::kRowMajor && !quantizer.has_zero_points() &&
        rules.bias == 0 && !rules.has_codebook) {
      cast_ = FindRoute(quantizer.isa, quantizer.elements, Type::kBF16, Rounding::kNearestEven,
                        Overflow::kDefault);
    }
  }

  bool applies() const { return cast_ != nullptr; }

  // For kMxChunkValues from the start of a tile. False if a product might not be a normal bf16.
  bool Run(std::size_t scale_row, std::size_t column, const std::byte* in, std::byte* out) const {
    // Elements that are finite and not zero lie between 2^-17 and 2^16.
    constexpr std::uint8_t kLeast = 18, kMost = 239;
    const std::byte* scales =
        matrix_.scales + matrix_.ScaleIndex(scale_row, column / kMxBlockValues);
    // Without an early exit the loop becomes a few vector instructions.
    std::uint8_t farthest = 0;
    for (std::size_t i = 0; i < kMxChunkValues / kMxBlockValues; ++i) {
      farthest =
          std::max(farthest, static_cast<std::uint8_t>(static_cast<int>(scales[i]) - kLeast));
    }
    if (farthest > kMost - kLeast) return false;
    RunRoute(*cast_, in, out, kMxChunkValues);
    quantizer_.decode_kernels->multiply_bf16(scales, quantizer_.rules.unit_bits, out);
    return true;
  }

 private:
  const Quantizer& quantizer_;
  const Matrix& matrix_;
  const Route* cast_ = nullptr;
};

// `out` takes the values from `column` on.
absl::Status DecodeRow(const Quantizer& quantizer, const Matrix& matrix, bool fuses,
                       std::size_t row, std::size_t column, std::size_t end, std::byte* out) {
  const std::size_t start = column;
  const auto place = [&] { return out + BytesBefore(column - start, quantizer.value_bits); };
  while (column < end) {
    if (fuses) column = DecodeFused(quantizer, matrix, row, column, end, place());
    const std::size_t count = std::min(end - column, fuses ? kRefusedValues : end);
    if (count == 0) break;
    NUMCAST_RETURN_IF_ERROR(DecodeGenerally(quantizer, matrix, {row, column, count}, place()));
    column += count;
  }
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_NOINLINE absl::Status DecodeTransposed(const Quantizer& quantizer,
                                                      const Matrix& matrix, bool fuses) {
  const std::size_t size = quantizer.value_bits / 8;
  alignas(kLineBytes) std::byte strip[kStripColumns * kWidestValue];
  for (std::size_t start = 0; start < matrix.columns; start += kStripColumns) {
    const std::size_t end = std::min(start + kStripColumns, matrix.columns);
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      NUMCAST_RETURN_IF_ERROR(DecodeRow(quantizer, matrix, fuses, row, start, end, strip));
      CopyStrided(size, end - start, strip, 1, matrix.values + matrix.ValueIndex(row, start) * size,
                  matrix.value_step);
    }
  }
  return absl::OkStatus();
}

}  // namespace

ABSL_ATTRIBUTE_NOINLINE std::size_t DecodeFused(const Quantizer& quantizer, const Matrix& matrix,
                                                std::size_t row, std::size_t column,
                                                std::size_t end, std::byte* out) {
  const bool has_zero_points = quantizer.has_zero_points();
  const bool casts_elements = quantizer.element_lanes == kF32Elements;
  const bool casts_values = !quantizer.decodes_to_values;
  ChunkReader reader;
  TileReader scales, zero_points;
  ChunkWriter writer;
  if ((casts_elements && !reader.Open(ElementsOf(quantizer, matrix), Type::kF32).ok()) ||
      !scales.OpenScales(quantizer, matrix, Type::kF32).ok() ||
      (has_zero_points && !zero_points.OpenZeroPoints(quantizer, matrix, Type::kF32).ok()) ||
      (casts_values &&
       !OpenValues(quantizer, matrix, {row, column, end - column}, out, Type::kF32, writer).ok())) {
    return column;
  }
  TileProducts tiles;
  const MxDecoder mx(quantizer, matrix);
  const std::size_t span = matrix.tile_columns, scale_row = matrix.ScaleRow(row);
  const StretchShape shape = {quantizer.decode_kernels->batch,
                              casts_elements ? 32 : quantizer.element_bits,
                              casts_values ? 32 : quantizer.value_bits, Packing::kDefault};
  const std::size_t most =
      casts_elements || casts_values || mx.applies() ? kChunkBytes / kLaneBytes : SIZE_MAX;
  for (std::size_t count = 0; column < end; column += count) {
    const Window window(span, column, end, most);
    count = window.count;
    const std::size_t first = matrix.ElementIndex(row, column);
    const std::byte* in = matrix.elements + BytesBefore(first, quantizer.element_bits);
    if (!mx.applies() || count != kMxChunkValues || !mx.Run(scale_row, column, in, out)) {
      const auto read = [&](TileReader& tiles) {
        return tiles.Read(scale_row, window.first_tile, window.tiles);
      };
      if (!quantizer.decode_kernels->prepare(
              read(scales), has_zero_points ? read(zero_points) : nullptr, window.tiles,
              quantizer.limits, quantizer.element, tiles)) {
        break;
      }
      RunWindow(shape, window, span, casts_elements ? reader.Read(first, count, count) : in,
                casts_values ? writer.Reserve(count) : out, [&](const Stretch& stretch) {
                  quantizer.decode(stretch, tiles, quantizer.element,
                                   quantizer.skips_rounding_to_odd);
                  return true;
                });
      if (casts_values) writer.Commit(count);
    }
    out += BytesBefore(count, quantizer.value_bits);
  }
  return column;
}

bool DecodeOneTile(const Quantizer& quantizer, const std::byte* elements, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* values) {
  TileProducts tiles;
  if (quantizer.decode == nullptr || quantizer.element_lanes == kF32Elements ||
      !quantizer.decodes_to_values ||
      !quantizer.decode_kernels->prepare_one(scale, ByteZeroPoint(quantizer, zero_point),
                                             quantizer.limits, quantizer.element, tiles)) {
    return false;
  }
  const StretchShape shape = {quantizer.decode_kernels->batch, quantizer.element_bits,
                              quantizer.value_bits, Packing::kDefault};
  return RunWindow(shape, Window(count), count, elements, values, [&](const Stretch& stretch) {
    quantizer.decode(stretch, tiles, quantizer.element, quantizer.skips_rounding_to_odd);
    return true;
  });
}

absl::Status DecodeMatrix(const Quantizer& quantizer, const Matrix& matrix) {
  if (quantizer.codec != nullptr) return DecodeBlocks(quantizer, matrix);
  const bool fuses = quantizer.decode != nullptr && quantizer.value_bits >= 8 &&
                     SuitsFusedKernels(quantizer, matrix);
  if (matrix.value_step != 1) return DecodeTransposed(quantizer, matrix, fuses);
  // One run, since a row of packed values can start inside a byte.
  if (!fuses && matrix.has_dense_values()) {
    return DecodeGenerally(quantizer, matrix, {0, 0, matrix.rows * matrix.columns}, matrix.values);
  }
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    std::byte* out = matrix.values + BytesBefore(matrix.ValueIndex(row, 0), quantizer.value_bits);
    NUMCAST_RETURN_IF_ERROR(DecodeRow(quantizer, matrix, fuses, row, 0, matrix.columns, out));
  }
  return absl::OkStatus();
}

}  // namespace numcast::internal
