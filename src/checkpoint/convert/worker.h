// One thread's share of a job: reads a chunk, converts it and writes it.
#ifndef NUMCAST_CHECKPOINT_CONVERT_WORKER_H_
#define NUMCAST_CHECKPOINT_CONVERT_WORKER_H_

#include <array>
#include <cstddef>
#include <optional>

#include "checkpoint/convert/chunk_reader.h"
#include "checkpoint/io/buffered_writer.h"

namespace numcast::checkpoint {

// What a chunk needs to know of its whole tensor.
struct TensorScales {
  float from = 1;
  std::optional<float> to;
  Statistics statistics;
  int shift = 0;  // The values are stored times 2^shift, beside a factor that undoes that.
};

class Worker {
 public:
  Worker(const JobSettings& settings, std::size_t threads, Inputs& inputs, OutputFile& output);

  absl::StatusOr<Loss> Convert(const Job& job, const Chunk& chunk, const TensorScales& scales);
  // The whole loss of Convert, without writing.
  absl::StatusOr<Loss> Measure(const Job& job, const Chunk& chunk, const TensorScales& scales);
  absl::StatusOr<Statistics> Gather(const Job& job, const Chunk& chunk, float tensor_scale);

  // Writes what Convert has held back.
  absl::Status Flush();

 private:
  // The first roles are those of which each chunk has a share.
  static constexpr std::size_t kChunkParts = kZeroPoints + 1;

  // A converted chunk, as it is stored.
  struct Result {
    std::array<absl::Span<const std::byte>, kChunkParts> parts;
    Loss loss;
  };

  absl::StatusOr<Result> ToPlain(const Job& job, const Chunk& chunk, float tensor_scale, Care care);
  absl::StatusOr<Result> ToScheme(const Job& job, const Chunk& chunk, const TensorScales& whole,
                                  Care care);
  absl::StatusOr<ArrayView> ReadShifted(const Job& job, const Chunk& chunk,
                                        const TensorScales& whole);
  CastOptions OptionsFor(const Job& job, const Chunk& chunk) const;

  const JobSettings& settings_;
  ChunkReader reader_;
  OutputFile& output_;
  std::array<BufferedWriter, kChunkParts> writers_;
  Buffer elements_, scales_, zero_points_, words_, tight_, padded_, repadded_, shifted_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_WORKER_H_
