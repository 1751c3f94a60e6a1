// What a container says of its contents: named arrays of plain types, and text. How a quantized
// tensor is made of these is a layout's business.
#ifndef NUMCAST_CHECKPOINT_CONTAINERS_HEADER_H_
#define NUMCAST_CHECKPOINT_CONTAINERS_HEADER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "numcast/encoding.h"

namespace numcast::checkpoint {

using Shape = std::vector<std::int64_t>;
using Metadata = std::deque<std::pair<std::string, std::string>>;

struct Entry {
  std::string name;
  PrimitiveType type;  // Little-endian, and packed below 8 bits.
  Shape shape;
  std::uint64_t count = 0;
  std::uint64_t offset = 0;  // From the file's start.
};

struct Header {
  std::deque<Entry> entries;
  Metadata metadata;
  bool has_metadata = false;  // Even if it is empty.
  std::uint64_t data_offset = 0, data_size = 0;
};

// Whether a file can hold `count` values.
constexpr bool FitsFile(Encoding encoding, std::uint64_t count) {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  return count <= kLargest &&
         count / 8 < kLargest / static_cast<std::uint64_t>(StorageBits(encoding));
}

// The bytes of `count` values that fit a file.
constexpr std::uint64_t DataSize(Encoding encoding, std::uint64_t count) {
  const auto bits = static_cast<std::uint64_t>(StorageBits(encoding));
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

// The least count from `count` up whose values end on a byte boundary.
constexpr std::uint64_t PaddedCount(Encoding encoding, std::uint64_t count) {
  const auto group = static_cast<std::uint64_t>(8 / std::gcd(8, StorageBits(encoding)));
  return (count + group - 1) / group * group;
}

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONTAINERS_HEADER_H_
