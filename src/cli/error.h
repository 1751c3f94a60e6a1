// The program ends on a failure by throwing. main prints the message.
#ifndef NUMCAST_CLI_ERROR_H_
#define NUMCAST_CLI_ERROR_H_

#include <cerrno>
#include <cstring>
#include <ostream>
#include <stdexcept>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "cli/table.h"

namespace numcast::cli {

// The command line is wrong: exit status 2. Any other exception gives 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Pieces>
[[noreturn]] void FailUsage(const Pieces&... pieces) {
  throw UsageError(Printable(Concat(pieces...)));
}

inline void Check(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) FailUsage(status.message());
  if (!status.ok()) throw std::runtime_error(Concat(status.message()));
}

template <typename T>
T ValueOf(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

inline absl::Status Flush(std::ostream& out) {
  if (out.flush()) return absl::OkStatus();
  return absl::UnavailableError(Concat("cannot write standard output: ", std::strerror(errno)));
}

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_ERROR_H_
