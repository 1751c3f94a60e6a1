// std::bit_cast for C++17, between a trivially copyable type and the integer of its size.
#ifndef NUMCAST_INTERNAL_BIT_CAST_H_
#define NUMCAST_INTERNAL_BIT_CAST_H_

#include <type_traits>

#include "numcast/macros.h"

namespace numcast::internal {

template <typename To, typename From>
NUMCAST_SCALAR To BitCast(From from) {
#if defined(__GNUC__) && __GNUC__ < 11 && !defined(__clang__) && !defined(__CUDACC__)
  if constexpr (!std::is_arithmetic_v<To> || !std::is_arithmetic_v<From>) {
    To to{};
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
  } else {
    // GCC 10 lacks the built-in, but a cast between vectors is a constant expression too.
    typedef From FromVector __attribute__((vector_size(sizeof(From))));
    typedef To ToVector __attribute__((vector_size(sizeof(To))));
    return ((ToVector)FromVector{from})[0];
  }
#else
  return __builtin_bit_cast(To, from);
#endif
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_BIT_CAST_H_
