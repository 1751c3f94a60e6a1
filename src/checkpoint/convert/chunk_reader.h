// Reads the values of a job's chunks, however they are stored.
#ifndef NUMCAST_CHECKPOINT_CONVERT_CHUNK_READER_H_
#define NUMCAST_CHECKPOINT_CONVERT_CHUNK_READER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checkpoint/convert/part_reader.h"
#include "numcast/quantize.h"

namespace numcast::checkpoint {

// A scheme for a chunk, whose views say how they are packed.
Scheme ChunkScheme(const Coding& coding);

// Between rows of elements that differ in their padding, which becomes zero.
absl::Status Repad(ArrayView from, MutableArrayView to, std::size_t rows, Buffer& unpacked_from,
                   Buffer& unpacked_to);

// A result lasts until the next call. `tensor_scale` is the stored one, or 1.
class ChunkReader {
 public:
  explicit ChunkReader(Inputs& inputs) : inputs_(inputs) {}

  // Whether ReadQuantized gives a matrix that stands for the values as it is.
  static bool IsDirect(const Storage& storage);
  absl::StatusOr<QuantizedMatrix> ReadQuantized(const Storage& storage, Stack stack, Chunk chunk,
                                                float tensor_scale);

  // Exactly. A quotient by a tensor scale cannot be, and is rounded to odd for the job's target.
  absl::StatusOr<ArrayView> ReadValues(const Job& job, const Chunk& chunk, float tensor_scale,
                                       Rounding rounding);

 private:
  absl::StatusOr<ArrayView> Read(Buffer& buffer, Encoding encoding, std::uint16_t file,
                                 const Runs& runs) {
    return ReadRuns(inputs_[file], runs, encoding, buffer);
  }
  absl::StatusOr<ArrayView> ReadElements(const Storage& storage, const Stack& stack,
                                         const Chunk& chunk);
  absl::StatusOr<ArrayView> ReadZeroPoints(const Storage& storage, const Stack& stack,
                                           const Chunk& chunk);
  absl::StatusOr<ArrayView> ReadScales(const Storage& storage, const Stack& stack,
                                       const Chunk& chunk);
  absl::StatusOr<ArrayView> ReadScalesIn128x4(const Storage& storage, const Stack& stack,
                                              const Chunk& chunk);
  absl::StatusOr<ArrayView> ApplyGroupIndices(const Job& job, const Chunk& chunk,
                                              const QuantizedMatrix& matrix);
  absl::StatusOr<ArrayView> ApplyFactor(const Job& job, const Chunk& chunk, ArrayView values);
  absl::StatusOr<ArrayView> ReadAsStored(const Job& job, const Stack& stack, const Chunk& chunk,
                                         float tensor_scale, Rounding rounding);

  Inputs& inputs_;
  PartReader element_reader_, scale_reader_, zero_point_reader_;
  Buffer elements_, scales_, extra_, unnested_, padded_, tight_, repadded_, values_, transposed_,
      products_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_CHUNK_READER_H_
