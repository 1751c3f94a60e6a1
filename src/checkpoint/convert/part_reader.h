// Reads a rectangle of one of a tensor's parts, also if that is transposed or packed into words.
#ifndef NUMCAST_CHECKPOINT_CONVERT_PART_READER_H_
#define NUMCAST_CHECKPOINT_CONVERT_PART_READER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checkpoint/convert/grid.h"

namespace numcast::checkpoint {

// Memory that is used for one chunk after another.
class Buffer {
 public:
  // It ends the last view.
  MutableArrayView View(Encoding encoding, std::size_t count);

 private:
  std::vector<std::byte> bytes_;
};

absl::StatusOr<ArrayView> ReadRuns(InputFile& input, const Runs& runs, Encoding encoding,
                                   Buffer& buffer);

// A part, as a stack of matrices. Its sizes are those before any transposition or packing.
struct StoredMatrices {
  InputFile& input;
  std::uint64_t offset;
  Stack stack;
  bool is_transposed;
};

// A result is row-major, and lasts until the next call. A region lies in one matrix.
class PartReader {
 public:
  // `encoding` is of whole bytes.
  absl::StatusOr<ArrayView> ReadItems(const StoredMatrices& part, Encoding encoding,
                                      const Region& region);
  // Gives a byte for each code. The part is one matrix.
  absl::StatusOr<ArrayView> ReadCodes(const StoredMatrices& part, const Words& words,
                                      const Region& region);

 private:
  absl::StatusOr<ArrayView> Unpack(ArrayView packed, const Words& words);

  Buffer stored_, items_, mended_, codes_, cropped_;
  std::vector<std::uint32_t> words_;
};

// For Words that only run down: packs rows of codes, which have a byte each, into rows of words.
ArrayView PackDown(ArrayView codes, std::size_t columns, int bits, Buffer& buffer);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_PART_READER_H_
