// Runs the codec of a scheme whose blocks hold their own scales. It takes f32, so other values pass
// through a buffer.
#include "engine/errors.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

// Calls convert(values, blocks, row) for each row, or once if the rows follow each other.
template <typename Convert>
absl::Status ForEachRow(const Quantizer& quantizer, const Matrix& matrix, const Convert& convert) {
  const std::size_t row_bytes =
      (matrix.columns >> quantizer.block_shift) * quantizer.scheme.block_bytes;
  const bool is_one_row = matrix.has_dense_values() && matrix.element_stride == row_bytes;
  const std::size_t count = is_one_row ? matrix.rows * matrix.columns : matrix.columns;
  for (std::size_t row = 0; row < (is_one_row ? 1 : matrix.rows); ++row) {
    std::byte* values =
        matrix.values + BytesBefore(matrix.ValueIndex(row, 0), quantizer.value_bits);
    NUMCAST_RETURN_IF_ERROR(convert(ViewOf(quantizer.values, values, count),
                                    matrix.elements + matrix.ElementIndex(row, 0), row));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status EncodeBlocks(const Quantizer& quantizer, const Matrix& matrix) {
  const GgmlKernel encode = quantizer.codec->encode;
  const int shift = quantizer.block_shift;
  return ForEachRow(
      quantizer, matrix, [&](const ArrayView& values, std::byte* blocks, std::size_t) {
        if (quantizer.has_f32_values) {
          encode(values.bytes.data(), blocks, values.count >> shift);
          return absl::OkStatus();
        }
        ChunkReader reader;
        NUMCAST_RETURN_IF_ERROR(reader.Open(values, PrimitiveType::kF32));
        reader.ForEach([&](const std::byte* floats, std::size_t first, std::size_t count) {
          encode(floats, blocks + (first >> shift) * quantizer.scheme.block_bytes, count >> shift);
        });
        return absl::OkStatus();
      });
}

absl::Status DecodeBlocks(const Quantizer& quantizer, const Matrix& matrix) {
  const GgmlKernel decode = quantizer.codec->decode;
  const int shift = quantizer.block_shift;
  return ForEachRow(
      quantizer, matrix,
      [&](const MutableArrayView& values, const std::byte* blocks, std::size_t row) {
        if (quantizer.has_f32_values && quantizer.value_overflow == Overflow::kDefault) {
          decode(blocks, values.bytes.data(), values.count >> shift);
          return absl::OkStatus();
        }
        ChunkWriter writer;
        NUMCAST_RETURN_IF_ERROR(OpenValues(quantizer, matrix, {row, 0, values.count},
                                           values.bytes.data(), PrimitiveType::kF32, writer));
        writer.Fill([&](std::byte* floats, std::size_t first, std::size_t count) {
          decode(blocks + (first >> shift) * quantizer.scheme.block_bytes, floats, count >> shift);
        });
        return absl::OkStatus();
      });
}

}  // namespace numcast::internal
