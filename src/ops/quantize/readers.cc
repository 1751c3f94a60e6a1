#include "ops/quantize/readers.h"

#include <algorithm>
#include <cstring>

namespace numcast::internal {
namespace {

template <std::size_t kSize>
void CopyItems(std::size_t count, const std::byte* in, std::size_t in_step, std::byte* out,
               std::size_t out_step) {
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(out + i * out_step * kSize, in + i * in_step * kSize, kSize);
  }
}

}  // namespace

void CopyStrided(std::size_t size, std::size_t count, const std::byte* in, std::size_t in_step,
                 std::byte* out, std::size_t out_step) {
  if (size == 1) CopyItems<1>(count, in, in_step, out, out_step);
  if (size == 2) CopyItems<2>(count, in, in_step, out, out_step);
  if (size == 4) CopyItems<4>(count, in, in_step, out, out_step);
  if (size == 8) CopyItems<8>(count, in, in_step, out, out_step);
}

absl::Status ValueReader::Open(const Formats& formats, const Matrix& matrix, Encoding lanes) {
  matrix_ = &matrix;
  if (matrix.is_transposed()) {
    return reader_.Open(ViewOf(formats.values, gathered_, kStripColumns), lanes);
  }
  const std::size_t count = matrix.ValueIndex(matrix.rows - 1, matrix.columns);
  return reader_.Open(ViewOf(formats.values, matrix.values, count), lanes);
}

const std::byte* ValueReader::Read(std::size_t row, std::size_t column, std::size_t count,
                                   std::size_t padded) {
  const std::size_t first = matrix_->ValueIndex(row, column);
  if (!matrix_->is_transposed()) return reader_.Read(first, count, padded);
  const std::size_t size = reader_.from_bits() / 8;
  CopyStrided(size, count, matrix_->values + first * size, matrix_->value_step, gathered_, 1);
  std::memset(gathered_ + count * size, 0, (padded - count) * size);
  return reader_.Read(0, count, padded);
}

const std::byte* ValueReader::ReadDown(std::size_t row, std::size_t column, std::size_t count) {
  const std::size_t size = reader_.from_bits() / 8;
  std::memcpy(gathered_, matrix_->values + matrix_->ValueIndex(row, column) * size, count * size);
  return reader_.Read(0, count, count);
}

absl::Status TileReader::Open(const Formats& formats, const Matrix& matrix, Encoding encoding,
                              std::byte* data, std::size_t stride, Encoding lanes,
                              Overflow overflow) {
  matrix_ = &matrix;
  stride_ = stride;
  // Another thread may be writing the tiles after the region.
  count_ = gathers_
               ? kWindowTiles
               : matrix.ScaleRow(matrix.region.end_row - 1) * stride + matrix.end_scale_column();
  lane_bytes_ = static_cast<std::size_t>(BitWidth(lanes.type)) / 8;
  const DecodeKernels& kernels = *formats.decode_kernels;
  repeat_ = lane_bytes_ == 8 ? kernels.repeat_64_bits : kernels.repeat_32_bits;
  return reader_.Open(ViewOf(encoding, data, count_), lanes, Rounding::kDefault, overflow);
}

absl::Status TileReader::OpenScales(const Formats& formats, const Matrix& matrix, Encoding lanes) {
  gathers_ = matrix.scale_order != ScaleOrder::kRowMajor;
  return Open(formats, matrix, formats.scales, gathers_ ? gathered_ : matrix.scales,
              matrix.scale_columns, lanes, Overflow::kDefault);
}

absl::Status TileReader::OpenZeroPoints(const Formats& formats, const Matrix& matrix,
                                        Encoding lanes) {
  const bool clamps = IsInteger(lanes.type) && formats.zero_points.type != lanes.type;
  return Open(formats, matrix, formats.zero_points, matrix.zero_points, matrix.zero_point_stride,
              lanes, clamps ? Overflow::kSaturate : Overflow::kDefault);
}

// Scales of several bytes lie by columns. They go in pieces, since the stack has little room.
const std::byte* TileReader::GatherWide(std::size_t first, std::size_t tiles) {
  const std::size_t size = reader_.from_bits() / 8, step = matrix_->padded_scale_rows();
  std::byte* const out = reader_.ReadIntoBuffer(0, 0, RoundUp(tiles, kBatchValues));
  for (std::size_t done = 0, count = 0; done < tiles; done += count) {
    count = std::min(tiles - done, sizeof gathered_ / size);
    CopyStrided(size, count, matrix_->scales + (first + done * step) * size, step, gathered_, 1);
    reader_.ReadTo(0, count, out + done * lane_bytes_);
  }
  return out;
}

const std::byte* TileReader::Read(std::size_t scale_row, std::size_t scale_column,
                                  std::size_t tiles) {
  if (gathers_) {
    if (reader_.from_bits() > 8) {
      return GatherWide(matrix_->ScaleIndex(scale_row, scale_column), tiles);
    }
    for (std::size_t i = 0; i < tiles; ++i) {
      gathered_[i] = matrix_->scales[matrix_->ScaleIndex(scale_row, scale_column + i)];
    }
    return reader_.Read(0, tiles, RoundUp(tiles, kBatchValues));
  }
  const std::size_t first = scale_row * stride_ + scale_column;
  if (first < kept_first_ || first + tiles > kept_end_) {
    const std::size_t count = std::min(kWindowTiles, count_ - first);
    kept_ = reader_.Read(first, count, count + kBatchValues);
    kept_first_ = first;
    kept_end_ = first + count;
  }
  return kept_ + (first - kept_first_) * lane_bytes_;
}

const std::byte* TileReader::Spread(const Run& run, std::byte* out) {
  const std::size_t span = matrix_->tile_columns, padded = RoundUp(run.count, kBatchValues);
  if (span == 1 && reader_.copies() && !gathers_ &&
      run.column + padded <= matrix_->region.end_column) {
    return reader_.Read(matrix_->ScaleRow(run.row) * stride_ + run.column, run.count, padded);
  }
  std::size_t row = run.row, column = run.column;
  for (std::size_t done = 0; done < run.count;) {
    const std::size_t end = std::min(matrix_->columns, column + run.count - done);
    const std::size_t scale_row = matrix_->ScaleRow(row);
    std::byte* to = out + done * lane_bytes_;
    std::size_t count = end - column;
    if (span == 1 && !gathers_ && reader_.from_bits() >= 8) {
      reader_.ReadTo(scale_row * stride_ + column, count, to);
    } else {
      const Window window(span, column, end, SIZE_MAX);
      const std::byte* items = Read(scale_row, window.first_tile, window.tiles);
      count = window.count;
      if (span == 1) {
        std::memcpy(to, items, count * lane_bytes_);
      } else {
        const std::size_t whole = window.tiles - 1;
        if (whole != 0) repeat_(items, whole, span, to);
        repeat_(items + whole * lane_bytes_, 1, count - whole * span,
                to + whole * span * lane_bytes_);
      }
    }
    done += count;
    column += count;
    if (column == matrix_->columns) {
      column = 0;
      ++row;
    }
  }
  if (padded != run.count)
    std::memset(out + run.count * lane_bytes_, 0, (padded - run.count) * lane_bytes_);
  return out;
}

}  // namespace numcast::internal
