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
  // Of an array: how many items it has, and the first as it would be shown.
  std::optional<std::uint64_t> length = {};
  std::optional<std::string> first = {};
};

// A key that takes the place of any of its name.
struct GgufNewKey {
  std::string name;
  std::string bytes;  // Of its type and its value.
};

// `type` is u16, u32, s32, f32 or pred.
GgufNewKey NumberKey(std::string name, PrimitiveType type, std::uint64_t bits);
GgufNewKey TextKey(std::string name, std::string_view text);

// The types of metadata, by their number. The two gaps are a string and an array.
inline constexpr std::uint64_t kGgufString = 8, kGgufArray = 9;
inline constexpr PrimitiveType kGgufValueTypes[] = {
    PrimitiveType::kU8,  PrimitiveType::kS8,  PrimitiveType::kU16, PrimitiveType::kS16,
    PrimitiveType::kU32, PrimitiveType::kS32, PrimitiveType::kF32, PrimitiveType::kPred,
    PrimitiveType{},     PrimitiveType{},     PrimitiveType::kU64, PrimitiveType::kS64,
    PrimitiveType::kF64};

bool IsUtf8(const std::string& text);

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
  std::vector<GgufNewKey> new_keys;
  std::uint64_t data_offset = 0, file_size = 0;
};

// Null if there is none.
const GgufKey* FindKey(const GgufHeader& header, std::string_view name);
// Of an array, that of its first item. Nothing unless it is a whole number.
std::optional<std::uint64_t> NumberOf(const GgufHeader& header, std::string_view name);

// Fails unless each tensor lies in the file, aligned and apart from the others, and its blocks fill
// the room that it has. Even then, `header` has all that could be read.
absl::Status ReadGguf(const Source& file, GgufHeader& header);

// Adds the keys after the others, and sets the offsets. `file` is for messages.
absl::Status LayOut(GgufHeader& header, std::vector<GgufNewKey> new_keys, const std::string& file);

// The bytes before the data. The keys' values are copied from the file that they were read from.
absl::Status WriteGguf(const GgufHeader& header, const Source& original, const TextSink& write);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_GGUF_H_
