// The argument checks that the scaled operations share.
#ifndef NUMCAST_OPS_QUANTIZE_ARGUMENTS_H_
#define NUMCAST_OPS_QUANTIZE_ARGUMENTS_H_

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "absl/status/status.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/array_view.h"

namespace numcast::internal {

struct Argument {
  std::string_view role;
  ArrayView view;
};

inline absl::Status CheckFloats(const Argument& argument) {
  NUMCAST_RETURN_IF_ERROR(CheckView(argument.role, argument.view));
  if (IsFloat(argument.view.encoding.type)) return absl::OkStatus();
  return InvalidArgument(argument.role, ": ", argument.view.encoding.type,
                         " is not a real float type");
}

// The view is valid, and has the type and count that `owner` calls for.
inline absl::Status CheckMatches(const Argument& argument, PrimitiveType type, std::size_t count,
                                 std::string_view owner) {
  NUMCAST_RETURN_IF_ERROR(CheckView(argument.role, argument.view));
  if (argument.view.encoding.type != type) {
    return InvalidArgument(argument.role, ": the type is ", argument.view.encoding.type, ", but ",
                           owner, " needs ", type);
  }
  if (argument.view.count != count) {
    return InvalidArgument(argument.role, ": the count is ", argument.view.count, ", but ", owner,
                           " needs ", count);
  }
  return absl::OkStatus();
}

// For checked views. Scaled operations never work in place.
inline absl::Status CheckApart(const Argument& output, std::initializer_list<Argument> others) {
  const auto size = [](const ArrayView& view) {
    return ByteSize(view.encoding, view.count).value_or(0);
  };
  for (const Argument& other : others) {
    if (Overlap(output.view.bytes.data(), size(output.view), other.view.bytes.data(),
                size(other.view))) {
      return InvalidArgument("the buffers of ", output.role, " and ", other.role, " overlap");
    }
  }
  return absl::OkStatus();
}

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_ARGUMENTS_H_
