// Reads importance: llama.cpp's matrices, as GGUF or in its older format, and safetensors files of
// one vector for each weight.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_IMPORTANCE_FILE_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_IMPORTANCE_FILE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/containers/json.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {

struct ImportanceLimits {
  static constexpr std::uint64_t kEntries = 250'000, kNameBytes = 1'024;
  static constexpr std::uint64_t kEntryValues = 1 << 26, kFileBytes = std::uint64_t{1} << 32;
};

struct ImportanceFile {
  std::map<std::string, TensorImportance> entries;
  // llama.cpp's entries have no shape, and each holds all of its tensor's matrices.
  bool is_imatrix = false;
  // What llama.cpp records of the calibration.
  std::optional<std::string> dataset;
  std::uint32_t chunks = 0;
};

// Tells the format by the first bytes. Any number passes as a weight here.
absl::StatusOr<ImportanceFile> ReadImportance(const Source& file);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_IMPORTANCE_FILE_H_
