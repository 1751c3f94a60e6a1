// Prefetches, stores that bypass the cache, and copies that stop inside a vector.
#ifndef NUMCAST_SIMD_MEMORY_H_
#define NUMCAST_SIMD_MEMORY_H_

#include "platform/tuning.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

// WebAssembly has no such instruction, and Arm's cores follow a forward loop by themselves.
inline constexpr bool kPrefetches = !kNeon && !kWasm;

// Asks for the cache lines that a forward loop reaches soon after the kBytes at `at`. Some
// processors' own prefetchers stop at each page. An address past a buffer's end is harmless.
template <std::size_t kBytes = kVectorBytes>
NUMCAST_ALWAYS_INLINE void PrefetchAhead(
    const std::byte* at, std::size_t distance = internal::tuning.prefetch_distance) {
  if (!kPrefetches || distance == 0) return;
  const auto ahead = reinterpret_cast<std::uintptr_t>(at) + distance;
#pragma GCC unroll 16
  for (std::size_t line = 0; line < kBytes; line += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + line));  // NOLINT(*-no-int-to-ptr)
  }
}

// Copy `size` bytes to or from a buffer that is padded to a multiple of 64 bytes. Whole vectors on
// that side let the processor forward its stores to the loads that follow.
template <bool kToPadded>
NUMCAST_ALWAYS_INLINE void CopyPadded(const std::byte* in, std::size_t size, std::byte* out) {
#if NUMCAST_VECTOR_BITS == 512
  for (std::size_t i = 0; i < size; i += 64) {
    const u64 mask = size - i < 64 ? (u64{1} << (size - i)) - 1 : ~u64{0};
    if constexpr (kToPadded) {
      Store(As<u8>(_mm512_maskz_loadu_epi8(mask, in + i)), out, i);
    } else {
      _mm512_mask_storeu_epi8(out + i, mask, Raw(Load<u8>(in, i)));
    }
  }
#else
  __builtin_memcpy(out, in, size);
#endif
}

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
