// The program reports a failure by throwing, so that destructors remove what it has written.
#ifndef NUMCAST_CLI_ERROR_H_
#define NUMCAST_CLI_ERROR_H_

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/text.h"

namespace numcast::cli {

// The command line is wrong: exit status 2. Any other exception gives 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Pieces>
[[noreturn]] void Fail(const Pieces&... pieces) {
  throw std::runtime_error(Printable(Cat(pieces...)));
}

template <typename... Pieces>
[[noreturn]] void FailUsage(const Pieces&... pieces) {
  throw UsageError(Printable(Cat(pieces...)));
}

[[noreturn]] inline void FailWithErrno(const char* action, const std::string& path) {
  const char* const reason = std::strerror(errno);
  Fail("cannot ", action, " ", path, ": ", reason);
}

// `subject` is the file or tensor that the status is about, if any.
inline void Check(const absl::Status& status, const std::string& subject = "") {
  if (!status.ok()) Fail(subject, subject.empty() ? "" : ": ", status.message());
}

template <typename T>
T Unwrap(absl::StatusOr<T> result, const std::string& subject = "") {
  Check(result.status(), subject);
  return *std::move(result);
}

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_ERROR_H_
