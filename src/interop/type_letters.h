// The letters for C types that NumPy's descriptors and Python's buffer formats have in common.
#ifndef NUMCAST_INTEROP_TYPE_LETTERS_H_
#define NUMCAST_INTEROP_TYPE_LETTERS_H_

#include <cstddef>

#include "numcast/primitive_type.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {

struct TypeLetter {
  char letter;
  PrimitiveType standard;  // Invalid if the letter has only a native size.
  PrimitiveType native = standard;
};

// Of two letters for one standard type, the first is the one to write.
inline constexpr TypeLetter kTypeLetters[] = {
    {'?', PrimitiveType::kPred},
    {'b', PrimitiveType::kS8},
    {'B', PrimitiveType::kU8},
    {'h', PrimitiveType::kS16},
    {'H', PrimitiveType::kU16},
    {'i', PrimitiveType::kS32},
    {'I', PrimitiveType::kU32},
    {'l', PrimitiveType::kS32, kPrimitiveTypeOf<long>},
    {'L', PrimitiveType::kU32, kPrimitiveTypeOf<unsigned long>},
    {'q', PrimitiveType::kS64},
    {'Q', PrimitiveType::kU64},
    {'n', {}, kPrimitiveTypeOf<std::ptrdiff_t>},
    {'N', {}, kPrimitiveTypeOf<std::size_t>},
    {'e', PrimitiveType::kF16},
    {'f', PrimitiveType::kF32},
    {'d', PrimitiveType::kF64},
    {'F', PrimitiveType::kC64},
    {'D', PrimitiveType::kC128},
};

// Both types are invalid for any other letter.
constexpr TypeLetter FindTypeLetter(char letter) {
  for (const TypeLetter& row : kTypeLetters) {
    if (row.letter == letter) return row;
  }
  return {letter, {}};
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTEROP_TYPE_LETTERS_H_
