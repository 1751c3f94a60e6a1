// Codes that lie side by side in a thread's registers, and their way to and from memory.
#ifndef NUMCAST_INTERNAL_DEVICE_CODES_H_
#define NUMCAST_INTERNAL_DEVICE_CODES_H_

#include <cuda_runtime.h>

#include <cstdint>

#include "numcast/internal/device_conversions.h"

// Arrays stay in registers only if every index is a constant. Work that is rare stays out of line
// and in a loop, so that it costs the usual path no registers.
#if defined(__CUDA_ARCH__)
#define NUMCAST_UNROLL _Pragma("unroll")
#define NUMCAST_KEEP_LOOP _Pragma("unroll 1")
#define NUMCAST_RARE __device__ __noinline__
#define NUMCAST_DEVICE __device__ __forceinline__
#else
#define NUMCAST_UNROLL
#define NUMCAST_KEEP_LOOP
#define NUMCAST_RARE __device__
#define NUMCAST_DEVICE __device__ inline
#endif

namespace numcast::internal::device {

// Unlike &&, it never becomes a branch.
NUMCAST_DEVICE bool Both(bool a, bool b) { return a & b; }

// kBits bits of codes, with the first in the lowest bits. kBits is a power of two.
template <int kBits>
struct alignas(kBits < 128 ? kBits / 8 : 16) Codes {
  using Word = UnsignedOfWidth<(kBits < 32 ? kBits : 32)>;
  static constexpr int kWords = (kBits + 31) / 32;

  template <int kWidth>
  NUMCAST_DEVICE UnsignedOfWidth<kWidth> Get(int index) const {
    if constexpr (kWidth == 64) {
      return std::uint64_t{words[2 * index + 1]} << 32 | words[2 * index];
    } else {
      const std::uint32_t word = words[index * kWidth / 32];
      return static_cast<UnsignedOfWidth<kWidth>>(word >> index * kWidth % 32 & LowBits(kWidth));
    }
  }

  // The bits that the code goes into must still be zero.
  template <int kWidth>
  NUMCAST_DEVICE void Put(int index, std::uint64_t code) {
    if constexpr (kWidth == 64) {
      words[2 * index] = static_cast<Word>(code);
      words[2 * index + 1] = static_cast<Word>(code >> 32);
    } else {
      Word& word = words[index * kWidth / 32];
      word = static_cast<Word>(word | static_cast<std::uint32_t>(code) << index * kWidth % 32);
    }
  }

  // Returns the first code, moves the others down, and puts `last` at the end. With this, a loop
  // that is not unrolled reads or writes all codes without an index.
  template <int kWidth>
  NUMCAST_DEVICE UnsignedOfWidth<kWidth> Shift(std::uint32_t last = 0) {
    const auto first = Get<kWidth>(0);
    NUMCAST_UNROLL
    for (int i = 0; i < kWords; ++i) {
      const std::uint64_t next = i + 1 < kWords ? words[(i + 1) % kWords] : last;
      words[i] = static_cast<Word>((next << 8 * sizeof(Word) | words[i]) >> kWidth);
    }
    return first;
  }

  Word words[kWords];
};

// The place is aligned as Codes<kBits> is. CUDA's own vector types are the ones that its compiler
// never splits.
template <int kBits>
NUMCAST_DEVICE Codes<kBits> Load(const void* place) {
  if constexpr (kBits >= 128) {
    Codes<kBits> codes;
    NUMCAST_UNROLL
    for (int i = 0; i < kBits / 128; ++i) {
      const uint4 vector = static_cast<const uint4*>(place)[i];
      codes.words[4 * i] = vector.x;
      codes.words[4 * i + 1] = vector.y;
      codes.words[4 * i + 2] = vector.z;
      codes.words[4 * i + 3] = vector.w;
    }
    return codes;
  } else if constexpr (kBits == 64) {
    const uint2 words = *static_cast<const uint2*>(place);
    return {{words.x, words.y}};
  } else {
    return {{*static_cast<const typename Codes<kBits>::Word*>(place)}};
  }
}

template <int kBits>
NUMCAST_DEVICE void Store(void* place, const Codes<kBits>& codes) {
  const auto& words = codes.words;
  if constexpr (kBits >= 128) {
    NUMCAST_UNROLL
    for (int i = 0; i < kBits / 32; i += 4) {
      static_cast<uint4*>(place)[i / 4] = {words[i], words[i + 1], words[i + 2], words[i + 3]};
    }
  } else if constexpr (kBits == 64) {
    *static_cast<uint2*>(place) = {words[0], words[1]};
  } else {
    *static_cast<typename Codes<kBits>::Word*>(place) = words[0];
  }
}

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_CODES_H_
