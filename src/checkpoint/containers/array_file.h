// Files that hold one array: .npy, and raw values.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_ARRAY_FILE_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_ARRAY_FILE_H_

#include <cstdint>
#include <optional>

#include "checkpoint/io/input_file.h"
#include "numcast/checkpoint.h"
#include "numcast/npy.h"

namespace numcast::checkpoint {

struct ArrayFile {
  Container container;
  NpyHeader header;  // Raw values have one dimension.
  std::uint64_t data_offset = 0;
  std::optional<std::uint64_t> count;  // None for a raw stream that is read to its end.
};

// Fails if the options contradict the file.
absl::StatusOr<ArrayFile> OpenArray(InputFile& input, const Input& options);

// Fails if the file is too short for its values, or if more follows a .npy array. A stream must
// have been read up to there.
absl::Status CheckEnd(InputFile& input, const ArrayFile& array);

// How many values `size` bytes of raw input hold. Fails if the last one is cut short.
absl::StatusOr<std::uint64_t> RawCount(const InputFile& input, Encoding encoding,
                                       std::uint64_t size);

// Fails if no file could hold that many.
absl::Status CheckCount(Encoding encoding, std::uint64_t count);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_ARRAY_FILE_H_
