// The kinds of error that numcast/checkpoint.h lists. Their messages are safe on a terminal.
#ifndef NUMCAST_CHECKPOINT_IO_ERRORS_H_
#define NUMCAST_CHECKPOINT_IO_ERRORS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "checkpoint/io/options.h"
#include "engine/errors.h"

namespace numcast::checkpoint {

using internal::Concat;
using internal::Counted;
using internal::Listed;
using internal::Printable;
using internal::Quote;

template <typename... Pieces>
ABSL_ATTRIBUTE_COLD absl::Status Error(absl::StatusCode code, const Pieces&... pieces) {
  return {code, Printable(Concat(pieces...))};
}

template <typename... Pieces>
absl::Status BadRequest(const Pieces&... pieces) {
  return Error(absl::StatusCode::kInvalidArgument, pieces...);
}

template <typename... Pieces>
absl::Status BadInput(const Pieces&... pieces) {
  return Error(absl::StatusCode::kDataLoss, pieces...);
}

template <typename... Pieces>
absl::Status Refusal(const Pieces&... pieces) {
  return Error(absl::StatusCode::kFailedPrecondition, pieces...);
}

// Says what an error of the system kept us from doing. Success passes through.
inline absl::Status Cannot(std::string_view action, std::string_view path,
                           const absl::Status& status) {
  if (status.ok()) return status;
  return Error(status.code(), "cannot ", action, " ", path, ": ", status.message());
}

template <typename T>
absl::StatusOr<T> Cannot(std::string_view action, std::string_view path, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Cannot(action, path, result.status());
}

// Makes an error of the main library one about a file.
template <typename T>
absl::StatusOr<T> InFile(std::string_view file, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return BadInput(file, ": ", result.status().message());
}

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_ERRORS_H_
