// Files that hold one array: .npy, and raw values.
#ifndef NUMCAST_CLI_ARRAY_FILE_H_
#define NUMCAST_CLI_ARRAY_FILE_H_

#include <cstdint>
#include <optional>

#include "cli/commands.h"
#include "cli/input_file.h"
#include "cli/storage.h"
#include "numcast/npy.h"

namespace numcast::cli {

struct ArrayFile {
  bool is_npy;
  NpyHeader header;  // Raw values have one dimension.
  std::uint64_t data_offset = 0;
  std::optional<std::uint64_t> count;  // None for a raw stream that is read to its end.
};

// Fails if the options contradict the file, or if the file is too short for its values.
ArrayFile OpenArray(InputFile& input, const InputOptions& options);

// How many values `size` bytes of raw input hold. Fails if the last one is cut short.
std::uint64_t RawCount(const InputFile& input, Encoding encoding, std::uint64_t size);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_ARRAY_FILE_H_
