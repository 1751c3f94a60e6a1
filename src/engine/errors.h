// Builds error statuses out of the library's own types.
//
//   return InvalidArgument("cannot cast ", from.encoding, " with overflow policy ", overflow);
#ifndef NUMCAST_ENGINE_ERRORS_H_
#define NUMCAST_ENGINE_ERRORS_H_

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "numcast/encoding.h"

namespace numcast::internal {

// A user's text in single quotes, escaped and cut to a length that suits one line.
std::string Quote(std::string_view text);

// Takes text, integers, encodings, and enums that have a Name.
template <typename... Pieces>
std::string Concat(const Pieces&... pieces) {
  std::string text;
  const auto append = [&text](const auto& piece) {
    using Piece = std::decay_t<decltype(piece)>;
    if constexpr (std::is_enum_v<Piece>) {
      text += Name(piece);
    } else if constexpr (std::is_same_v<Piece, Encoding>) {
      text += ToString(piece);
    } else if constexpr (std::is_integral_v<Piece> && !std::is_same_v<Piece, char>) {
      text += std::to_string(piece);
    } else {
      text += piece;
    }
  };
  (append(pieces), ...);
  return text;
}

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
