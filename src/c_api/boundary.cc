#include "c_api/boundary.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace numcast::c_api {
namespace {

// An array, so that reporting an error cannot fail and a thread's end has nothing to destroy.
thread_local char last_error[NUMCAST_MAX_ERROR_LENGTH + 1];

numcast_status Fail(numcast_status status, absl::string_view message) {
  const std::size_t length = std::min(message.size(), sizeof last_error - 1);
  std::memcpy(last_error, message.data(), length);
  last_error[length] = '\0';
  return status;
}

numcast_status CodeOf(const absl::Status& error) {
  if (absl::IsResourceExhausted(error)) return NUMCAST_OUT_OF_MEMORY;
  return absl::IsUnimplemented(error) ? NUMCAST_UNSUPPORTED : NUMCAST_INVALID_ARGUMENT;
}

}  // namespace

numcast_status ReportToC(absl::FunctionRef<absl::Status()> body) {
  try {
    const absl::Status status = body();
    return status.ok() ? NUMCAST_OK : Fail(CodeOf(status), status.message());
  } catch (const std::bad_alloc&) {
    return Fail(NUMCAST_OUT_OF_MEMORY, "out of memory");
  }
}

}  // namespace numcast::c_api

const char* numcast_last_error() { return numcast::c_api::last_error; }
