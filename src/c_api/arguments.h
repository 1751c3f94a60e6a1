// Turns the arguments of a C function into C++ values.
//
//   return Call([&](Arguments& in) {
//     return in.Then(Sqrt, in.Array("x", x), in.Array("out", out), in.Enum<Rounding>(...));
//   });
#ifndef NUMCAST_C_API_ARGUMENTS_H_
#define NUMCAST_C_API_ARGUMENTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "c_api/boundary.h"
#include "numcast/array_view.h"
#include "numcast/c_api.h"
#include "numcast/cast.h"
#include "numcast/framework_dtype.h"
#include "numcast/quantize.h"

namespace numcast::c_api {

inline bool IsValid(Framework framework) { return Name(framework) != "invalid"; }

// Records the first bad argument, under its `name`, and returns a harmless value in its place.
class Arguments {
 public:
  bool Present(const char* name, const void* pointer) {
    if (pointer == nullptr) RefuseNull(name);
    return pointer != nullptr;
  }

  std::string_view Text(const char* name, const char* text) {
    return Present(name, text) ? text : "";
  }

  // Checks the range before narrowing, since the C++ enums have 8 bits and 274 would become 18.
  template <typename E>
  E Enum(const char* name, std::int32_t number, const char* member = "") {
    const auto value = static_cast<E>(static_cast<std::uint8_t>(number));
    if (static_cast<std::int32_t>(value) != number || !IsValid(value)) {
      RefuseNumber(name, member, number);
    }
    return value;
  }

  Encoding Layout(const char* name, const numcast_encoding* encoding);
  ArrayView Array(const char* name, const numcast_array* array);
  MutableArrayView Array(const char* name, const numcast_mutable_array* array);
  // Nothing for null.
  template <typename Struct>
  auto OptionalArray(const char* name, const Struct* array) {
    return array == nullptr ? std::nullopt : std::optional(Array(name, array));
  }
  absl::Span<const std::int64_t> Shape(std::size_t rank, const std::int64_t* sizes);

  // The caller's struct may be older and shorter than ours, down to `first_size`, or newer and
  // longer.
  template <typename Struct>
  Struct Options(const Struct* given, std::size_t first_size) {
    Struct options = {};
    if (given != nullptr) ReadOptions(given, first_size, &options, sizeof options);
    return options;
  }

  void Refuse(const absl::Status& error) { status_.Update(error); }

  // Returns the first recorded error if there is one, and otherwise calls function(values...).
  template <typename Function, typename... Values>
  absl::Status Then(Function function, Values&&... values) const {
    return status_.ok() ? function(std::forward<Values>(values)...) : status_;
  }

  // The same for a function that has a result, which goes to `*out`.
  template <typename Out, typename Function, typename... Values>
  absl::Status Store(const char* name, Out* out, Function function, Values&&... values) {
    if (!Present(name, out) || !status_.ok()) return status_;
    const absl::StatusOr<Out> result = function(std::forward<Values>(values)...);
    if (result.ok()) *out = *result;
    return result.status();
  }

 private:
  void RefuseNull(const char* name);
  void RefuseNumber(const char* name, const char* member, std::int32_t number);
  void ReadOptions(const void* given, std::size_t first_size, void* known, std::size_t known_size);

  absl::Status status_;
};

FloatFormat FormatOf(Arguments& in, const numcast_float_format* given);
CastOptions Options(Arguments& in, const numcast_cast_options* given);
QuantizeOptions Options(Arguments& in, const numcast_quantize_options* given);
QuantizedMatrix MatrixOf(Arguments& in, const char* name, const numcast_quantized_matrix* matrix);

// The body of a C function.
template <typename Body>
numcast_status Call(Body body) {
  return ReportToC([&] {
    Arguments arguments;
    return body(arguments);
  });
}

// The body of a C function that reads one value off an array.
template <typename Value, typename Out>
numcast_status Query(absl::StatusOr<Value> (*query)(ArrayView), const numcast_array* x,
                     Out* result) {
  return Call(
      [&](Arguments& in) { return in.Store("result", result, query, in.Array("the operand", x)); });
}

// The body of a C function that finds an enumerator by its name.
template <typename E>
numcast_status LookUp(absl::StatusOr<E> (*parse)(std::string_view), const char* kind,
                      const char* name, std::int32_t* result) {
  const auto number = [&](std::string_view text) -> absl::StatusOr<std::int32_t> {
    const absl::StatusOr<E> value = parse(text);
    if (!value.ok()) return value.status();
    return static_cast<std::int32_t>(*value);
  };
  return Call([&](Arguments& in) { return in.Store(kind, result, number, in.Text("name", name)); });
}

// Fails if the text and its zero byte do not fit.
absl::Status CopyText(const std::string& text, char* out, std::size_t capacity);

numcast_encoding ToC(Encoding encoding);

}  // namespace numcast::c_api

#endif  // NUMCAST_C_API_ARGUMENTS_H_
