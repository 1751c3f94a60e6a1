// Stream output for the value types and the enums. Host only.
#ifndef NUMCAST_SCALAR_PRINT_H_
#define NUMCAST_SCALAR_PRINT_H_

#include <iosfwd>
#include <type_traits>

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/value.h"

namespace numcast {

// Prints as the equal double or int does, under the stream's own precision and flags. These are
// templates so that only a file that prints has to compile <ostream>.
template <typename Traits, PrimitiveType kType>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             Value<kType> value) {
  return out << Convert<std::conditional_t<IsFloat(kType), double, int>>(value);
}

template <typename Traits, typename Enum,
          std::enable_if_t<std::is_same_v<Enum, PrimitiveType> || std::is_same_v<Enum, Rounding> ||
                               std::is_same_v<Enum, Overflow>,
                           int> = 0>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Enum value) {
  return out << Name(value);
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_PRINT_H_
