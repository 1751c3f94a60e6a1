// Runs the codec of a scheme whose blocks hold their own scales. It takes f32, so other values pass
// through a buffer.
#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

absl::Status Encode(const Encoder& encoder, std::byte* values, std::size_t count,
                    std::byte* blocks) {
  const GgmlKernel encode = encoder.EncoderOf(count >> encoder.block_shift);
  if (encoder.has_f32_values) {
    encode(values, blocks, count >> encoder.block_shift);
    return absl::OkStatus();
  }
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(ViewOf(encoder.values, values, count), PrimitiveType::kF32));
  reader.ForEach([&](const std::byte* floats, std::size_t first, std::size_t length) {
    encode(floats, blocks + BytesOfBlocks(encoder, first), length >> encoder.block_shift);
  });
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_NOINLINE absl::Status EncodeTransposed(const Encoder& encoder,
                                                      const Matrix& matrix) {
  const Region& region = matrix.region;
  const std::size_t size = encoder.value_bits / 8;
  alignas(kLineBytes) std::byte strip[kStripColumns * kWidestValue];
  for (std::size_t start = region.column; start < region.end_column; start += kStripColumns) {
    const std::size_t count = std::min(kStripColumns, region.end_column - start);
    for (std::size_t row = region.row; row < region.end_row; ++row) {
      CopyStrided(size, count, matrix.values + matrix.ValueIndex(row, start) * size,
                  matrix.value_step, strip, 1);
      NUMCAST_RETURN_IF_ERROR(Encode(encoder, strip, count, BlocksAt(encoder, matrix, row, start)));
    }
  }
  return absl::OkStatus();
}

ABSL_ATTRIBUTE_NOINLINE absl::Status DecodeAndCast(const Decoder& decoder, const Matrix& matrix,
                                                   const Run& run, std::byte* out) {
  const std::byte* blocks = BlocksAt(decoder, matrix, run.row, run.column);
  ChunkWriter writer;
  NUMCAST_RETURN_IF_ERROR(OpenValues(decoder, matrix, run, out, PrimitiveType::kF32, writer));
  writer.Fill([&](std::byte* floats, std::size_t first, std::size_t count) {
    decoder.codec->decode(blocks + BytesOfBlocks(decoder, first), floats,
                          count >> decoder.block_shift);
  });
  return absl::OkStatus();
}

}  // namespace

absl::Status EncodeBlocks(const Encoder& encoder, const Matrix& matrix) {
  if (encoder.weighs && encoder.codec->takes_importance()) {
    return EncodeWeightedBlocks(encoder, matrix);
  }
  if (matrix.is_transposed()) return EncodeTransposed(encoder, matrix);
  const Region& region = matrix.region;
  for (std::size_t row = region.row; row < region.end_row; ++row) {
    std::byte* values =
        matrix.values + BytesBefore(matrix.ValueIndex(row, region.column), encoder.value_bits);
    NUMCAST_RETURN_IF_ERROR(Encode(encoder, values, region.end_column - region.column,
                                   BlocksAt(encoder, matrix, row, region.column)));
  }
  return absl::OkStatus();
}

absl::Status DecodeBlocks(const Decoder& decoder, const Matrix& matrix, const Run& run,
                          std::byte* out) {
  std::size_t row = run.row, column = run.column, left = run.count;
  do {
    const std::size_t count = std::min(left, matrix.columns - column);
    if (decoder.has_f32_values && decoder.value_overflow == Overflow::kDefault) {
      decoder.codec->decode(BlocksAt(decoder, matrix, row, column), out,
                            count >> decoder.block_shift);
    } else {
      NUMCAST_RETURN_IF_ERROR(DecodeAndCast(decoder, matrix, {row, column, count}, out));
    }
    out += BytesBefore(count, decoder.value_bits);
    left -= count;
    column = 0;
    ++row;
  } while (left != 0);
  return absl::OkStatus();
}

}  // namespace numcast::internal
