// From numcast's errors to Python's exceptions. All of these need the GIL.
#ifndef NUMCAST_PYTHON_ERRORS_H_
#define NUMCAST_PYTHON_ERRORS_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "module.h"
#include "numcast/internal/text.h"

namespace numcast::python {

[[noreturn]] void RaiseMessage(PyObject* type, const std::string& message);

template <typename... Pieces>
[[noreturn]] void Raise(PyObject* type, const Pieces&... pieces) {
  RaiseMessage(type, internal::Concat(pieces...));
}

void Check(const absl::Status& status);

template <typename T>
T ValueOf(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_ERRORS_H_
