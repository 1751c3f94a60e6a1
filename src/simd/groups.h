// Vectors as groups of 16 bytes, within which shuffles are cheap.
#ifndef NUMCAST_SIMD_GROUPS_H_
#define NUMCAST_SIMD_GROUPS_H_

#include <cstddef>

#include "simd/vector.h"

namespace numcast::simd {
namespace {

inline constexpr std::size_t kGroupBytes = 16;

// These load and store a vector, of one group or of full width, whose groups lie `step` bytes
// apart. An insert from memory or an extract to it leaves the shuffle port free, and GCC finds
// neither.
template <std::size_t kBytes>
NUMCAST_ALWAYS_INLINE Vec<u64, kBytes / 8> LoadGroups(const std::byte* first, std::ptrdiff_t step) {
  const auto group = [&](int i) NUMCAST_INLINE_LAMBDA { return Load<u64, 2>(first + i * step); };
  if constexpr (kBytes == kGroupBytes) {
    return group(0);
  } else {
#if NUMCAST_VECTOR_BITS == 512
    __m512i v = _mm512_castsi128_si512(Raw(group(0)));
    v = _mm512_inserti32x4(v, Raw(group(1)), 1);
    v = _mm512_inserti32x4(v, Raw(group(2)), 2);
    return As<u64>(_mm512_inserti32x4(v, Raw(group(3)), 3));
#elif NUMCAST_VECTOR_BITS == 256
    return As<u64>(_mm256_set_m128i(Raw(group(1)), Raw(group(0))));
#endif
  }
}

template <typename V>
NUMCAST_ALWAYS_INLINE void StoreGroups(V v, std::byte* first,
                                       [[maybe_unused]] std::ptrdiff_t step) {
  if constexpr (sizeof(V) == kGroupBytes) {
    Store(v, first);
  } else {
#if NUMCAST_VECTOR_BITS == 512
    Store(_mm512_castsi512_si128(Raw(v)), first);
    Store(_mm512_extracti32x4_epi32(Raw(v), 1), first + step);
    Store(_mm512_extracti32x4_epi32(Raw(v), 2), first + 2 * step);
    Store(_mm512_extracti32x4_epi32(Raw(v), 3), first + 3 * step);
#elif NUMCAST_VECTOR_BITS == 256
    Store(_mm256_castsi256_si128(Raw(v)), first);
    Store(_mm256_extracti128_si256(Raw(v), 1), first + step);
#endif
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_GROUPS_H_
