// Takes a matrix of elements to values.
#include <algorithm>

#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "ops/quantize/staging.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// Tiles of 32 with a power of two for their scale reach bf16 by a cast and a sum of exponents.
class MxDecoder {
 public:
  MxDecoder(const Decoder& decoder, const Matrix& matrix) : decoder_(decoder), matrix_(matrix) {
    const TileRules& rules = decoder.rules;
    if (decoder.product_lanes == kNearestBF16 && rules.scale == Type::kF8E8M0FNU &&
        matrix.tile_columns == kMxBlockValues && BitWidth(rules.element) <= 8 &&
        matrix.scale_order == ScaleOrder::kRowMajor && !decoder.has_zero_points() &&
        rules.bias == 0 && !rules.has_codebook && !rules.has_format) {
      cast_ = FindRoute(decoder.isa, decoder.elements, Type::kBF16, Rounding::kNearestEven,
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
    decoder_.decode_kernels->multiply_bf16(scales, decoder_.rules.unit_bits, out);
    return true;
  }

 private:
  const Decoder& decoder_;
  const Matrix& matrix_;
  const Route* cast_ = nullptr;
};

// `out` takes the values from `column` on.
absl::Status DecodeRow(const Decoder& decoder, const Matrix& matrix, bool fuses, std::size_t row,
                       std::size_t column, std::size_t end, std::byte* out) {
  const std::size_t start = column;
  const auto place = [&] { return out + BytesBefore(column - start, decoder.value_bits); };
  while (column < end) {
    if (fuses) column = DecodeFused(decoder, matrix, row, column, end, place());
    const std::size_t count = std::min(end - column, fuses ? kRefusedValues : end);
    if (count == 0) break;
    NUMCAST_RETURN_IF_ERROR(DecodeGenerally(decoder, matrix, {row, column, count}, place()));
    column += count;
  }
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_NOINLINE absl::Status DecodeTransposed(const Decoder& decoder, const Matrix& matrix,
                                                      const Region& region, bool fuses) {
  const std::size_t size = decoder.value_bits / 8;
  alignas(kLineBytes) std::byte strip[kStripColumns * kWidestValue];
  for (std::size_t start = region.column; start < region.end_column; start += kStripColumns) {
    const std::size_t end = std::min(start + kStripColumns, region.end_column);
    for (std::size_t row = region.row; row < region.end_row; ++row) {
      NUMCAST_RETURN_IF_ERROR(DecodeRow(decoder, matrix, fuses, row, start, end, strip));
      CopyStrided(size, end - start, strip, 1, matrix.values + matrix.ValueIndex(row, start) * size,
                  matrix.value_step);
    }
  }
  return absl::OkStatus();
}

absl::Status DecodeInPlace(const Decoder& decoder, const Matrix& matrix, const Region& region) {
  const bool fuses =
      decoder.decode != nullptr && decoder.value_bits >= 8 && SuitsFusedKernels(decoder, matrix);
  if (matrix.is_transposed()) return DecodeTransposed(decoder, matrix, region, fuses);
  const auto values_at = [&](std::size_t row) {
    return matrix.values + BytesBefore(matrix.ValueIndex(row, region.column), decoder.value_bits);
  };
  // One run, since a row of packed values can start inside a byte.
  if (!fuses && matrix.has_dense_values() && region.end_column - region.column == matrix.columns) {
    const Run run = {region.row, 0, (region.end_row - region.row) * matrix.columns};
    return DecodeGenerally(decoder, matrix, run, values_at(region.row));
  }
  for (std::size_t row = region.row; row < region.end_row; ++row) {
    NUMCAST_RETURN_IF_ERROR(
        DecodeRow(decoder, matrix, fuses, row, region.column, region.end_column, values_at(row)));
  }
  return absl::OkStatus();
}

}  // namespace

ABSL_ATTRIBUTE_NOINLINE std::size_t DecodeFused(const Decoder& decoder, const Matrix& matrix,
                                                std::size_t row, std::size_t column,
                                                std::size_t end, std::byte* out) {
  const bool has_zero_points = decoder.has_zero_points();
  const bool casts_elements = decoder.element_lanes == kF32Elements;
  const bool casts_values = !decoder.decodes_to_values;
  ElementReader<kChunkBytes> reader;
  TileReader scales, zero_points;
  ChunkWriter writer;
  if ((casts_elements && !reader.Open(decoder, matrix, Type::kF32).ok()) ||
      !scales.OpenScales(decoder, matrix, Type::kF32).ok() ||
      (has_zero_points && !zero_points.OpenZeroPoints(decoder, matrix, Type::kF32).ok()) ||
      (casts_values &&
       !OpenValues(decoder, matrix, {row, column, end - column}, out, Type::kF32, writer).ok())) {
    return column;
  }
  TileProducts tiles;
  const MxDecoder mx(decoder, matrix);
  const std::size_t span = matrix.tile_columns, scale_row = matrix.ScaleRow(row);
  const StretchShape shape = {decoder.decode_kernels->batch,
                              casts_elements ? 32 : decoder.element_bits,
                              casts_values ? 32 : decoder.value_bits, Packing::kDefault};
  const std::size_t most =
      casts_elements || casts_values || mx.applies() ? kChunkBytes / kLaneBytes : SIZE_MAX;
  for (std::size_t count = 0; column < end; column += count) {
    const Window window(span, column, end, most);
    count = window.count;
    const std::size_t first = matrix.ElementIndex(row, column);
    const std::byte* in = matrix.elements + BytesBefore(first, decoder.element_bits);
    if (!mx.applies() || count != kMxChunkValues || !mx.Run(scale_row, column, in, out)) {
      const auto read = [&](TileReader& tiles) {
        return tiles.Read(scale_row, window.first_tile, window.tiles);
      };
      if (!decoder.decode_kernels->prepare(read(scales),
                                           has_zero_points ? read(zero_points) : nullptr,
                                           window.tiles, decoder.limits, decoder.element, tiles)) {
        break;
      }
      RunWindow(shape, window, span, casts_elements ? reader.Read(first, count, count) : in,
                casts_values ? writer.Reserve(count) : out, [&](const Stretch& stretch) {
                  decoder.decode(stretch, tiles, decoder.element, decoder.skips_rounding_to_odd);
                  return true;
                });
      if (casts_values) writer.Commit(count);
    }
    out += BytesBefore(count, decoder.value_bits);
  }
  return column;
}

bool DecodeOneTile(const Decoder& decoder, const std::byte* elements, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* values) {
  TileProducts tiles;
  if (decoder.decode == nullptr || decoder.element_lanes == kF32Elements ||
      !decoder.decodes_to_values ||
      !decoder.decode_kernels->prepare_one(scale, ByteZeroPoint(decoder, zero_point),
                                           decoder.limits, decoder.element, tiles)) {
    return false;
  }
  const StretchShape shape = {decoder.decode_kernels->batch, decoder.element_bits,
                              decoder.value_bits, Packing::kDefault};
  return RunWindow(shape, Window(count), count, elements, values, [&](const Stretch& stretch) {
    decoder.decode(stretch, tiles, decoder.element, decoder.skips_rounding_to_odd);
    return true;
  });
}

absl::Status DecodeMatrix(const Decoder& decoder, const Matrix& matrix) {
  const std::optional<Staging> staging =
      decoder.decode != nullptr ? Staging::For(decoder, matrix) : std::nullopt;
  if (!staging || decoder.value_rounding == Rounding::kStochastic)
    return DecodeInPlace(decoder, matrix, matrix.region);
  absl::Status status;
  staging->ForEachPatch(
      matrix.region, [&](const Region& patch) { return staging->Decode(decoder, patch); },
      [&](const Region& rest) { status.Update(DecodeInPlace(decoder, matrix, rest)); });
  return status;
}

}  // namespace numcast::internal
