// One thread's share of a job: reads a chunk, converts it and writes it.
#ifndef NUMCAST_CHECKPOINT_WORKER_H_
#define NUMCAST_CHECKPOINT_WORKER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "checkpoint/io/buffered_writer.h"
#include "checkpoint/job.h"

namespace numcast::checkpoint {

// Whole rows, or a part of one that starts with a block.
struct Chunk {
  std::uint64_t row, column;
  std::size_t rows, columns;

  std::size_t count() const { return rows * columns; }
};

// NVFP4's, and 1 for all else.
struct TensorScales {
  float from = 1, to = 1;
};

class Worker {
 public:
  Worker(const JobSettings& settings, std::size_t threads, InputFile& input, OutputFile& output);

  absl::StatusOr<Loss> Convert(const Job& job, const Chunk& chunk, TensorScales scales);
  // The whole loss of Convert, without writing.
  absl::StatusOr<Loss> Measure(const Job& job, const Chunk& chunk, TensorScales scales);
  absl::StatusOr<double> MaxMagnitude(const Job& job, const Chunk& chunk, float tensor_scale);

  // Writes what Convert has held back.
  absl::Status Flush();

 private:
  using Buffer = std::vector<std::byte>;

  // A converted chunk, as it is stored.
  struct Result {
    absl::Span<const std::byte> elements, scales;
    Loss loss;
  };

  absl::StatusOr<ArrayView> Read(Buffer& buffer, Encoding encoding, std::uint64_t offset,
                                 std::size_t count);
  absl::StatusOr<QuantizedMatrix> ReadBlocks(const Job& job, const Chunk& chunk,
                                             float tensor_scale);
  absl::StatusOr<ArrayView> ReadValues(const Job& job, const Chunk& chunk, float tensor_scale);
  absl::StatusOr<Result> ToPlain(const Job& job, const Chunk& chunk, float tensor_scale, Care care);
  absl::StatusOr<Result> ToBlocks(const Job& job, const Chunk& chunk, TensorScales scales,
                                  Care care);
  CastOptions OptionsFor(const Job& job, const Chunk& chunk) const;

  const JobSettings& settings_;
  InputFile& input_;
  OutputFile& output_;
  BufferedWriter elements_writer_, scales_writer_;
  Buffer source_, result_, elements_, scales_, padded_, packed_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_WORKER_H_
