#include "errors.h"

#include "absl/strings/match.h"

namespace numcast::python {
namespace {

PyObject* TypeFor(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kNotFound:
      return PyExc_FileNotFoundError;
    case absl::StatusCode::kAlreadyExists:
      return PyExc_FileExistsError;
    case absl::StatusCode::kPermissionDenied:
      return PyExc_PermissionError;
    case absl::StatusCode::kResourceExhausted:
      return absl::EndsWith(status.message(), "memory") ? PyExc_MemoryError : PyExc_OSError;
    case absl::StatusCode::kUnavailable:
      return PyExc_OSError;
    default:
      return PyExc_ValueError;
  }
}

}  // namespace

void RaiseMessage(PyObject* type, const std::string& message) {
  PyErr_SetString(type, internal::Printable(message).c_str());
  throw nb::python_error();
}

void Check(const absl::Status& status) {
  if (!status.ok()) Raise(TypeFor(status), status.message());
}

}  // namespace numcast::python
