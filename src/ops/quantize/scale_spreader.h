// Lays out the scales or zero points of a chunk beside its values, so that one kernel serves every
// granularity.
#ifndef NUMCAST_OPS_QUANTIZE_SCALE_SPREADER_H_
#define NUMCAST_OPS_QUANTIZE_SCALE_SPREADER_H_

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "engine/chunks.h"
#include "kernels/quantize/scaled_kernels.h"
#include "ops/quantize/linear.h"

namespace numcast::internal {

class ScaleSpreader {
 public:
  // No chunk has more than `chunk` values, which is at most kChunkValues.
  ScaleSpreader(const ScaledKernels& kernels, const LinearCall& call, std::size_t chunk)
      : kernels_(kernels),
        grid_(call.grid),
        scale_count_(call.scales.count),
        repeats_(grid_.period <= chunk),
        chunk_(repeats_ && !is_uniform() ? chunk - chunk % grid_.period : chunk),
        row_left_(grid_.row_lines) {}

  absl::Status Open(const ArrayView& scales) { return reader_.Open(scales, PrimitiveType::kF32); }

  // Whether chunks end with the runs, so that one batch of copies serves each.
  bool is_uniform() const { return grid_.width == 1 && grid_.run_lines >= kChunkValues / 4; }

  // How many values the next chunk can have.
  std::size_t Room() const {
    return is_uniform() ? std::min(chunk_, RunLines() - run_done_) : chunk_;
  }

  // The f32 scales of the `count` values from `first` on, padded to a multiple of kBatchValues; or
  // only kBatchValues of them if is_uniform. Chunks are asked for in order.
  const std::byte* Read(std::size_t first, std::size_t count) {
    if (is_uniform()) {
      if (run_done_ == 0) kernels_.repeat(Scales(scale_, 1), 1, kBatchValues, spread_);
      run_done_ += count;
      if (run_done_ == RunLines()) EndRuns(1, run_done_);
      return spread_;
    }
    // Chunks of whole periods all have the scales of the first.
    if (first == 0 || !repeats_) Spread(count);
    return spread_;
  }

 private:
  // This many scales are cast to f32 at a time.
  static constexpr std::size_t kWindow = 256;

  std::size_t RunLines() const { return std::min(grid_.run_lines, row_left_); }

  void Spread(std::size_t count) {
    for (std::size_t done = 0; done < count;) {
      std::byte* out = spread_ + done * kLaneBytes;
      done += grid_.width == 1 ? RepeatScales(count - done, out) : CopyLine(count - done, out);
      if (run_done_ == RunLines()) EndRuns(1, run_done_);
    }
    std::memset(spread_ + count * kLaneBytes, 0, kBatchValues * kLaneBytes);
  }

  // These two write at least one scale and at most `room`, and return how many.
  std::size_t RepeatScales(std::size_t room, std::byte* out) {
    const std::size_t most = std::min(room, row_left_ - run_done_);
    if (run_done_ == 0 && most >= grid_.run_lines) {
      const std::size_t runs = std::min({most / grid_.run_lines, scale_count_ - scale_, Reach()});
      kernels_.repeat(Scales(scale_, runs), runs, grid_.run_lines, out);
      EndRuns(runs, runs * grid_.run_lines);
      return runs * grid_.run_lines;
    }
    const std::size_t length = std::min(most, grid_.run_lines - run_done_);
    kernels_.repeat(Scales(scale_, 1), 1, length, out);
    run_done_ += length;
    return length;
  }

  std::size_t CopyLine(std::size_t room, std::byte* out) {
    const std::size_t length = std::min({room, grid_.width - line_done_, Reach()});
    std::memcpy(out, Scales(scale_ + line_done_, length), length * kLaneBytes);
    line_done_ += length;
    if (line_done_ == grid_.width) {
      line_done_ = 0;
      ++run_done_;
    }
    return length;
  }

  void EndRuns(std::size_t runs, std::size_t lines) {
    scale_ += runs * grid_.width;
    if (scale_ == scale_count_) scale_ = 0;
    row_left_ = row_left_ == lines ? grid_.row_lines : row_left_ - lines;
    run_done_ = 0;
  }

  std::size_t Reach() const { return reader_.copies() ? scale_count_ : kWindow; }

  // At most Reach() of them.
  const std::byte* Scales(std::size_t first, std::size_t count) {
    if (first < window_first_ || first + count > window_first_ + window_count_) {
      window_first_ = first;
      window_count_ = std::min(Reach(), scale_count_ - first);
      window_ = reader_.Read(first, window_count_, window_count_);
    }
    return window_ + (first - window_first_) * kLaneBytes;
  }

  const ScaledKernels& kernels_;
  ScaleGrid grid_;
  std::size_t scale_count_;
  bool repeats_;
  std::size_t chunk_;

  BasicChunkReader<kWindow * kLaneBytes> reader_;
  const std::byte* window_ = nullptr;
  std::size_t window_first_ = 0, window_count_ = 0;

  std::size_t scale_ = 0;      // The first of the current run.
  std::size_t row_left_;       // Lines, from the start of the current run on.
  std::size_t run_done_ = 0;   // Lines.
  std::size_t line_done_ = 0;  // Values.
  alignas(64) std::byte spread_[(kChunkValues + kBatchValues) * kLaneBytes];
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_SCALE_SPREADER_H_
