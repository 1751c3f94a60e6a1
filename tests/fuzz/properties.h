// What the fuzz targets share. A broken property aborts, and libFuzzer then saves the input.
#ifndef NUMCAST_TESTS_FUZZ_PROPERTIES_H_
#define NUMCAST_TESTS_FUZZ_PROPERTIES_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/encoding.h"

#define REQUIRE(condition) ::numcast::fuzz::Require(condition, #condition, __FILE__, __LINE__)

namespace numcast::fuzz {

inline void Require(bool holds, const char* property, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: broken property: %s\n", file, line, property);
  std::abort();
}

// However long or strange the input was, the message is one printable line.
inline void RequireCleanError(const absl::Status& status) {
  // A shape and its strides can be 128 numbers of 20 characters.
  constexpr std::size_t kLongest = 3200;
  const auto message = status.message();
  REQUIRE(absl::IsInvalidArgument(status));
  REQUIRE(!message.empty() && message.size() <= kLongest);
  REQUIRE(std::none_of(message.begin(), message.end(),
                       [](unsigned char c) { return c < ' ' || c == 0x7f; }));
}

// The encoding that a parser gave, or nothing if it refused cleanly.
inline std::optional<Encoding> Checked(const absl::StatusOr<Encoding>& parsed) {
  if (!parsed.ok()) {
    RequireCleanError(parsed.status());
    return std::nullopt;
  }
  REQUIRE(IsValid(*parsed) && !IsPacked(*parsed));
  return *parsed;
}

}  // namespace numcast::fuzz

#endif  // NUMCAST_TESTS_FUZZ_PROPERTIES_H_
