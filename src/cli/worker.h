// One thread's share of a job: reads a piece, converts it and writes it.
#ifndef NUMCAST_CLI_WORKER_H_
#define NUMCAST_CLI_WORKER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cli/buffered_writer.h"
#include "cli/job.h"

namespace numcast::cli {

// Whole rows, or a part of one that starts with a block.
struct Piece {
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
  Worker(const JobSettings& settings, InputFile& input, OutputFile& output, Progress& progress);

  Loss Convert(const Job& job, const Piece& piece, TensorScales scales);
  double MaxMagnitude(const Job& job, const Piece& piece, float tensor_scale);

  // Writes what Convert has held back.
  void Flush();

 private:
  using Buffer = std::vector<std::byte>;

  ArrayView Read(Buffer& buffer, Encoding encoding, std::uint64_t offset, std::size_t count);
  ArrayView ReadPlain(const Job& job, const Piece& piece);
  Blocks ReadBlocks(const Job& job, const Piece& piece, float tensor_scale);
  ArrayView ExactValues(Blocks blocks, Buffer& buffer);
  bool CanDequantizeDirectly(const Blocks& blocks, PrimitiveType to) const;
  Loss WritePlain(const Job& job, const Piece& piece, ArrayView values);
  Loss WriteBlocks(const Job& job, const Piece& piece, ArrayView values, float tensor_scale);
  void WriteElements(const Job& job, const Piece& piece, ArrayView elements);

  const JobSettings& settings_;
  InputFile& input_;
  BufferedWriter output_, scales_output_;
  Progress& progress_;
  Buffer source_, result_, elements_, scales_, padded_, packed_;
  std::vector<double> products_;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_WORKER_H_
