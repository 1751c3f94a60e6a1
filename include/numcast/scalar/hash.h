// std::hash and absl::Hash for the value types. Equal values hash alike, -0 and +0 too. Host only.
#ifndef NUMCAST_SCALAR_HASH_H_
#define NUMCAST_SCALAR_HASH_H_

#include <cstddef>
#include <string_view>  // The cheapest header with std::hash.

#include "numcast/primitive_type.h"
#include "numcast/scalar/value.h"

// absl::Hash falls back on this.
template <numcast::PrimitiveType kType>
struct std::hash<numcast::Value<kType>> {
  std::size_t operator()(numcast::Value<kType> value) const noexcept {
    return std::hash<unsigned>()(value == numcast::Value<kType>{} ? 0 : value.bits());
  }
};

#endif  // NUMCAST_SCALAR_HASH_H_
