// Builds error statuses out of the library's own types.
//
//   return InvalidArgument("cannot cast ", from.encoding, " with overflow policy ", overflow);
#ifndef NUMCAST_ENGINE_ERRORS_H_
#define NUMCAST_ENGINE_ERRORS_H_

#include <utility>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "numcast/internal/text.h"

namespace numcast::internal {

template <typename... Pieces>
ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(Concat(pieces...));
}

}  // namespace numcast::internal

#define NUMCAST_RETURN_IF_ERROR(expression)                                 \
  do {                                                                      \
    if (absl::Status numcast_status = (expression); !numcast_status.ok()) { \
      return numcast_status;                                                \
    }                                                                       \
  } while (false)

// NUMCAST_ASSIGN_OR_RETURN(const Encoding encoding, ParseSomething(text));
#define NUMCAST_ASSIGN_OR_RETURN(target, expression) \
  NUMCAST_ASSIGN_OR_RETURN_AS(NUMCAST_JOIN(numcast_result_, __LINE__), target, expression)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define NUMCAST_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                                   \
  if (!result.ok()) return std::move(result).status();          \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define NUMCAST_JOIN(a, b) NUMCAST_JOIN_TOKENS(a, b)
#define NUMCAST_JOIN_TOKENS(a, b) a##b

#endif  // NUMCAST_ENGINE_ERRORS_H_
