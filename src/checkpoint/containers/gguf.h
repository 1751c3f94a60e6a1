// Reads and writes the header of a GGUF file, of version 2 or 3 and little-endian.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_GGUF_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_GGUF_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/containers/header.h"
#include "checkpoint/containers/json.h"

namespace numcast::checkpoint {

inline constexpr std::string_view kGgufMagic = "GGUF";

struct GgufLimits {
  static constexpr std::uint64_t kHeaderBytes = 100'000'000;
  static constexpr std::uint64_t kKeys = 16'384, kKeyBytes = 1'024;
  static constexpr std::uint64_t kTensors = 250'000, kNameBytes = 256, kRank = 4;
  static constexpr std::uint64_t kNesting = 16;
  static constexpr std::uint64_t kAlignment = 1 << 20;
};

// A value of ggml's enum ggml_type.
struct GgufType {
  int code;
  const char* name;
  std::uint64_t block_values, block_bytes;
  int file_type = -1;                     // Its general.file_type, or -1 if we write none.
  PrimitiveType plain = PrimitiveType{};  // Invalid for a type of blocks.
};

// Null if there is none.
const GgufType* FindGgufType(std::int64_t code);
const GgufType* FindGgufType(PrimitiveType plain);

struct GgufKey {
  std::string name;
  std::string shown;           // A number, the start of a string, or the length of an array.
  std::uint64_t offset, size;  // Of the whole pair in its file.
  Shape integers = {};         // Those of an array that is short enough for a shape.
};

struct GgufTensor {
  std::uint64_t size() const;

  std::string name;
  Shape shape;  // The slowest axis first, as everywhere in numcast.
  std::uint64_t count = 0;
  const GgufType* type = nullptr;
  std::uint64_t offset = 0;  // From the file's start.
};

struct GgufHeader {
  std::vector<GgufKey> keys;
  std::deque<GgufTensor> tensors;
  std::uint64_t alignment = 32;
  // Set by LayOut.
  std::optional<std::uint32_t> file_type;
  std::uint64_t data_offset = 0, file_size = 0;
};

// Fails unless each tensor lies in the file, aligned and apart from the others. Even then, `header`
// has all that could be read.
absl::Status ReadGguf(const Source& file, GgufHeader& header);

// Sets the offsets for a file that is mostly of that type. `file` is for messages.
absl::Status LayOut(GgufHeader& header, const GgufType& mostly, const std::string& file);

// The bytes before the data. The keys' values are copied from the file that they were read from.
absl::Status WriteGguf(const GgufHeader& header, const Source& original, const TextSink& write);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_GGUF_H_
