// The one way out of the library into C.
#ifndef NUMCAST_C_API_BOUNDARY_H_
#define NUMCAST_C_API_BOUNDARY_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "numcast/c_api.h"

namespace numcast::c_api {

// Runs `body`. If that fails or runs out of memory, keeps the message for numcast_last_error.
numcast_status ReportToC(absl::FunctionRef<absl::Status()> body);

}  // namespace numcast::c_api

#endif  // NUMCAST_C_API_BOUNDARY_H_
