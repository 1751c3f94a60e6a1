// Where and how an array lies in a file.
#ifndef NUMCAST_CLI_STORAGE_H_
#define NUMCAST_CLI_STORAGE_H_

#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <string_view>

#include "cli/error.h"
#include "numcast/block_scaled.h"
#include "numcast/encoding.h"

namespace numcast::cli {

struct Storage {
  Encoding encoding;  // Of the values, or of a block format's elements.
  std::uint64_t offset = 0;

  std::optional<BlockFormat> format = std::nullopt;
  std::uint64_t scales_offset = 0;
  std::uint64_t tensor_scale_offset = 0;  // Of NVFP4's little-endian f32.

  std::string_view name() const { return format ? Name(*format) : Name(encoding.type); }
};

// The bytes that `count` values take. Fails if no file could hold them.
inline std::uint64_t DataSize(Encoding encoding, std::uint64_t count) {
  constexpr std::uint64_t kLimit = std::numeric_limits<std::ptrdiff_t>::max();
  const std::optional<std::size_t> size = ByteSize(encoding, count);
  if (count > kLimit || !size || *size > kLimit) {
    Fail(count, " values of ", Name(encoding.type), " are too many for a file");
  }
  return *size;
}

// The least count from `count` up whose values end on a byte boundary.
inline std::uint64_t PaddedCount(Encoding encoding, std::uint64_t count) {
  const auto group = static_cast<std::uint64_t>(8 / std::gcd(8, StorageBits(encoding)));
  return (count + group - 1) / group * group;
}

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_STORAGE_H_
