// Stream output for the value types and the enums. Host only.
#ifndef NUMCAST_SCALAR_PRINT_H_
#define NUMCAST_SCALAR_PRINT_H_

#include <ostream>
#include <type_traits>

#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/value.h"

namespace numcast {

// Prints as the equal double or int does, under the stream's own precision and flags.
template <PrimitiveType kType>
std::ostream& operator<<(std::ostream& out, Value<kType> value) {
  return out << Convert<std::conditional_t<IsFloat(kType), double, int>>(value);
}

inline std::ostream& operator<<(std::ostream& out, PrimitiveType type) { return out << Name(type); }
inline std::ostream& operator<<(std::ostream& out, Rounding mode) { return out << Name(mode); }
inline std::ostream& operator<<(std::ostream& out, Overflow policy) { return out << Name(policy); }

}  // namespace numcast

#endif  // NUMCAST_SCALAR_PRINT_H_
