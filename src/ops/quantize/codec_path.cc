// Runs the codec of a scheme whose blocks hold their own scales. It takes f32, so other values pass
// through a buffer.
#include <algorithm>

#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

// The bytes of the blocks of so many values.
std::size_t BytesOfBlocks(const Formats& formats, std::size_t values) {
  return (values >> formats.block_shift) * formats.scheme.block_bytes;
}

std::byte* BlocksAt(const Formats& formats, const Matrix& matrix, std::size_t row,
                    std::size_t column) {
  return matrix.elements + row * matrix.element_stride + BytesOfBlocks(formats, column);
}

// The weights of a chunk of values: where they lie if the chunk is in one row, and else in
// `buffer`.
const float* WeightsOf(const ColumnWeights& weights, std::size_t index, std::size_t count,
                       float* buffer) {
  if (weights.LeftInRow(index) >= count) return weights.At(index);
  weights.ForEachRow(index, count, [&](const float* row, std::size_t done, std::size_t length) {
    std::copy_n(row, length, buffer + done);
  });
  return buffer;
}

ABSL_ATTRIBUTE_NOINLINE absl::Status EncodeWeighted(const Encoder& encoder, const Matrix& matrix,
                                                    const Run& run, std::byte* values) {
  std::byte* blocks = BlocksAt(encoder, matrix, run.row, run.column);
  const std::size_t index = run.row * matrix.columns + run.column;
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(
      reader.Open(ViewOf(encoder.values, values, run.count), PrimitiveType::kF32));
  alignas(kLineBytes) float buffer[kChunkBytes / sizeof(float)];
  reader.ForEach([&](const std::byte* floats, std::size_t first, std::size_t length) {
    encoder.codec->encode_weighted(floats, WeightsOf(matrix.weights, index + first, length, buffer),
                                   blocks + BytesOfBlocks(encoder, first),
                                   length >> encoder.block_shift);
  });
  return absl::OkStatus();
}

// The run lies in one row of the matrix, and its values follow each other from `values` on.
absl::Status Encode(const Encoder& encoder, const Matrix& matrix, const Run& run,
                    std::byte* values) {
  if (encoder.weighs && encoder.codec->encode_weighted != nullptr) {
    return EncodeWeighted(encoder, matrix, run, values);
  }
  const std::size_t count = run.count;
  std::byte* blocks = BlocksAt(encoder, matrix, run.row, run.column);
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
      NUMCAST_RETURN_IF_ERROR(Encode(encoder, matrix, {row, start, count}, strip));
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
  if (matrix.is_transposed()) return EncodeTransposed(encoder, matrix);
  const Region& region = matrix.region;
  for (std::size_t row = region.row; row < region.end_row; ++row) {
    std::byte* values =
        matrix.values + BytesBefore(matrix.ValueIndex(row, region.column), encoder.value_bits);
    NUMCAST_RETURN_IF_ERROR(
        Encode(encoder, matrix, {row, region.column, region.end_column - region.column}, values));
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
