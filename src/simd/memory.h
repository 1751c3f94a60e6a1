// Stores that bypass the cache.
#ifndef NUMCAST_SIMD_MEMORY_H_
#define NUMCAST_SIMD_MEMORY_H_

#include "simd/vector.h"

namespace numcast::simd {
namespace {

// `out` is aligned to kVectorBytes. Other threads see the bytes only after a StreamFence.
NUMCAST_ALWAYS_INLINE void StoreStreaming(Vec<u8> v, void* out) {
#if defined(NUMCAST_X86)
  NUMCAST_X86(stream_ps)(static_cast<float*>(out), As<float>(v));
#else
  Store(v, out);
#endif
}

NUMCAST_ALWAYS_INLINE void StreamFence() {
#if defined(NUMCAST_X86)
  _mm_sfence();
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_MEMORY_H_
