// A file for the fuzzers of containers.
#ifndef NUMCAST_TESTS_FUZZ_PADDED_FILE_H_
#define NUMCAST_TESTS_FUZZ_PADDED_FILE_H_

#include <algorithm>
#include <string>

#include "checkpoint/containers/json.h"
#include "fuzz/properties.h"

namespace numcast::checkpoint {

// Zeros follow `start`, so that a short input can have large tensors.
inline Source FileOf(const std::string& start, std::uint64_t size) {
  return {"file", size, [&start, size](std::uint64_t offset, absl::Span<char> bytes) {
            REQUIRE(offset + bytes.size() <= size);
            std::fill(bytes.begin(), bytes.end(), 0);
            if (offset < start.size())
              start.copy(bytes.data(), bytes.size(), static_cast<std::size_t>(offset));
            return absl::OkStatus();
          }};
}

}  // namespace numcast::checkpoint

#endif  // NUMCAST_TESTS_FUZZ_PADDED_FILE_H_
