// The keyword arguments that several calls share.
#ifndef NUMCAST_PYTHON_OPTIONS_H_
#define NUMCAST_PYTHON_OPTIONS_H_

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "errors.h"
#include "numcast/cast.h"
#include "numcast/checkpoint.h"
#include "numcast/names.h"

namespace numcast::python {

// Nothing for None.
template <typename Enum>
std::optional<Enum> Parsed(nb::handle name, const char* option,
                           absl::StatusOr<Enum> (*parse)(std::string_view)) {
  if (name.is_none()) return std::nullopt;
  if (!nb::isinstance<nb::str>(name)) {
    Raise(PyExc_TypeError, option, " takes a name, not ", nb::repr(name).c_str());
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return ValueOf(parse({text, static_cast<std::size_t>(size)}));
}

inline Rounding RoundingOf(nb::handle name) {
  return Parsed(name, "rounding", ParseRounding).value_or(Rounding::kDefault);
}

inline std::uint64_t WholeNumberOf(nb::handle number, const char* option, std::uint64_t least) {
  const nb::object whole = nb::steal(PyNumber_Index(number.ptr()));
  const std::uint64_t value = whole.is_valid() ? PyLong_AsUnsignedLongLong(whole.ptr()) : 0;
  if (value < least || PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    Raise(whole.is_valid() ? PyExc_ValueError : PyExc_TypeError, option,
          " takes a whole number from ", least, " to 2^64 - 1, not ", nb::repr(number).c_str());
  }
  return value;
}

// The most to use, or 0 for one per core.
inline std::size_t ThreadsOf(nb::handle threads) {
  if (threads.is_none()) return 0;
  return static_cast<std::size_t>(
      std::min<std::uint64_t>(WholeNumberOf(threads, "threads", 1), SIZE_MAX));
}

inline CastOptions CastOptionsOf(nb::handle rounding, nb::handle overflow, nb::handle seed) {
  return {RoundingOf(rounding),
          Parsed(overflow, "overflow", ParseOverflow).value_or(Overflow::kDefault),
          WholeNumberOf(seed, "seed", 0)};
}

// From a numcast.FloatFormat. Raises if it is not valid.
FloatFormat FloatFormatFrom(nb::handle record);

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_OPTIONS_H_
