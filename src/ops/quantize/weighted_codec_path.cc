// Runs the encoder of one of ggml's types with importance. Its search takes far longer than a copy,
// so the values and their weights are gathered in chunks, which may span rows.
#include <algorithm>

#include "absl/base/attributes.h"
#include "engine/errors.h"
#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/convert.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {
namespace {

constexpr std::size_t kChunkValues = kChunkBytes / sizeof(float);
constexpr std::size_t kPieceValues = RowWeightedKernels::kPieceValues;
constexpr std::size_t kLeastBlockValues = 32;

// Writes the values of a run that lies in one row of the matrix, as f32.
ABSL_ATTRIBUTE_NOINLINE absl::Status ReadFloats(const Encoder& encoder, const Matrix& matrix,
                                                const Run& run, std::byte* out) {
  alignas(kLineBytes) std::byte strip[kStripColumns * kWidestValue];
  const std::size_t step = matrix.is_transposed() ? kStripColumns : run.count;
  for (std::size_t done = 0; done < run.count; done += step) {
    const std::size_t count = std::min(step, run.count - done);
    std::byte* values = matrix.values + BytesBefore(matrix.ValueIndex(run.row, run.column + done),
                                                    encoder.value_bits);
    if (matrix.is_transposed()) {
      CopyStrided(encoder.value_bits / 8, count, values, matrix.value_step, strip, 1);
      values = strip;
    }
    BasicChunkReader<0> reader;
    NUMCAST_RETURN_IF_ERROR(
        reader.Open(ViewOf(encoder.values, values, count), PrimitiveType::kF32));
    reader.ReadTo(0, count, out + done * sizeof(float));
  }
  return absl::OkStatus();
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

// The mean squares of the rows as the caller gave them, before they were merged. A row is read in
// full, also where the region has only a part of it. Each step of its sum waits for the last, so
// several rows are summed together.
class RowMeanSquares {
 public:
  RowMeanSquares(const Encoder& encoder, const Matrix& matrix)
      : encoder_(encoder), matrix_(matrix), columns_(matrix.weights.columns()) {
    const Region& region = matrix.region;
    end_row_ = ((region.end_row - 1) * matrix.columns + region.end_column - 1) / columns_ + 1;
  }

  // Writes one for each block of the chunk. Calls come in the order of their indices.
  absl::Status OfBlocks(std::size_t index, std::size_t count, std::byte* scratch, float* out) {
    for (std::size_t done = 0, length = 0; done < count; done += length) {
      const std::size_t row = (index + done) / columns_;
      if (row >= first_row_ + rows_) NUMCAST_RETURN_IF_ERROR(SumFrom(row, scratch));
      length = std::min(count - done, matrix_.weights.LeftInRow(index + done));
      std::fill_n(out + (done >> encoder_.block_shift), length >> encoder_.block_shift,
                  means_[row - first_row_]);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr std::size_t kRows = kChunkValues / kPieceValues;

  absl::Status SumFrom(std::size_t row, std::byte* scratch) {
    first_row_ = row;
    rows_ = std::min(kRows, end_row_ - row);
    std::fill_n(means_, kRows, 0.0f);
    for (std::size_t column = 0; column < columns_; column += kPieceValues) {
      const std::size_t length = std::min(kPieceValues, columns_ - column);
      for (std::size_t i = 0; i < rows_; ++i) {
        const Run piece = matrix_.RunFrom((row + i) * columns_ + column, length);
        NUMCAST_RETURN_IF_ERROR(
            ReadFloats(encoder_, matrix_, piece, scratch + i * kPieceValues * sizeof(float)));
      }
      encoder_.codec->by_rows.add_squares(scratch, rows_, length, means_);
    }
    const float count = Convert<float>(std::uint64_t{columns_});
    for (std::size_t i = 0; i < rows_; ++i) means_[i] = Divide(means_[i], count);
    return absl::OkStatus();
  }

  const Encoder& encoder_;
  const Matrix& matrix_;
  std::size_t columns_, end_row_;
  std::size_t first_row_ = 0, rows_ = 0;
  float means_[kRows] = {};
};

}  // namespace

absl::Status EncodeWeightedBlocks(const Encoder& encoder, const Matrix& matrix) {
  const GgmlCodec& codec = *encoder.codec;
  const Region& region = matrix.region;
  RowMeanSquares rows(encoder, matrix);
  alignas(kLineBytes) std::byte values[kChunkBytes];
  alignas(kLineBytes) float gathered[kChunkValues];
  float mean_squares[kChunkValues / kLeastBlockValues];
  for (std::size_t row = region.row; row < region.end_row; ++row) {
    for (std::size_t column = region.column, count = 0; column < region.end_column;
         column += count) {
      count = std::min(kChunkValues, region.end_column - column);
      const std::size_t index = row * matrix.columns + column,
                        blocks = count >> encoder.block_shift;
      if (codec.encode_weighted == nullptr) {
        NUMCAST_RETURN_IF_ERROR(rows.OfBlocks(index, count, values, mean_squares));
      }
      NUMCAST_RETURN_IF_ERROR(ReadFloats(encoder, matrix, {row, column, count}, values));
      const float* const weights = WeightsOf(matrix.weights, index, count, gathered);
      std::byte* const out = BlocksAt(encoder, matrix, row, column);
      if (codec.encode_weighted != nullptr) {
        codec.encode_weighted(values, weights, out, blocks);
      } else {
        codec.by_rows.encode(values, weights, mean_squares, out, blocks);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace numcast::internal
