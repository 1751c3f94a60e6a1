// What a safetensors file holds.
#ifndef NUMCAST_CLI_CHECKPOINT_TENSOR_H_
#define NUMCAST_CLI_CHECKPOINT_TENSOR_H_

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/storage.h"
#include "numcast/shape.h"

namespace numcast::cli {

inline constexpr std::string_view kMetadataKey = "__metadata__";

// A tensor as users see it. In a block format, the file stores it as several.
struct Tensor {
  std::string name;
  std::vector<std::int64_t> shape;
  std::uint64_t count = 0;
  Storage storage = {PrimitiveType{}};
  std::string record;  // What the metadata says of its block format.
};

struct Header {
  std::deque<Tensor> tensors;
  std::deque<std::pair<std::string, std::string>> metadata;  // Without the keys of block formats.
  bool has_metadata = false;                                 // Even if it is empty.
  std::uint64_t data_offset = 0, data_size = 0;
};

// One of the stored tensors that make up a Tensor.
struct Part {
  const char* suffix;  // Of its name.
  PrimitiveType type;
  std::vector<std::int64_t> shape;
  std::uint64_t Storage::*offset;

  std::uint64_t size() const { return DataSize(type, Unwrap(ElementCount(type, shape))); }
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_CHECKPOINT_TENSOR_H_
