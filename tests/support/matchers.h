// Matchers for absl::Status and absl::StatusOr, and bytes from hexadecimal text.
#ifndef NUMCAST_TESTS_SUPPORT_MATCHERS_H_
#define NUMCAST_TESTS_SUPPORT_MATCHERS_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <sstream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace numcast::test {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// EXPECT_TRUE(IsOk(Cast(from, to)));
template <typename Result>
testing::AssertionResult IsOk(const Result& result) {
  return testing::AssertionResult(result.ok()) << StatusOf(result).ToString();
}

// InvalidArgument, with `text` in its message.
template <typename Result>
testing::AssertionResult IsInvalid(const Result& result, const std::string& text) {
  const absl::Status& status = StatusOf(result);
  return testing::AssertionResult(absl::IsInvalidArgument(status) &&
                                  status.message().find(text) != std::string::npos)
         << status.ToString();
}

// Hex("3f 80") is two bytes.
inline std::vector<std::byte> Hex(const std::string& text) {
  std::vector<std::byte> bytes;
  std::istringstream stream(text);
  for (unsigned byte = 0; stream >> std::hex >> byte;)
    bytes.push_back(static_cast<std::byte>(byte));
  return bytes;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_MATCHERS_H_
