// Lane-wise integer primitives that the operators lack or that compilers lower badly.
#ifndef NUMCAST_SIMD_INTEGER_H_
#define NUMCAST_SIMD_INTEGER_H_

#include "simd/vector.h"

namespace numcast::simd {
namespace {

NUMCAST_ALWAYS_INLINE Vec<u16> SubtractSaturated(Vec<u16> a, Vec<u16> b) {
#if defined(NUMCAST_X86)
  return As<u16>(NUMCAST_X86(subs_epu16)(Raw(a), Raw(b)));
#elif defined(NUMCAST_NEON)
  return vqsubq_u16(a, b);
#elif defined(NUMCAST_WASM)
  return As<u16>(wasm_u16x8_sub_sat(Raw(a), Raw(b)));
#else
  return Max(a, b) - b;
#endif
}

// For a `b` that is not negative.
NUMCAST_ALWAYS_INLINE Vec<s16> AddSaturated(Vec<s16> a, Vec<s16> b) {
#if defined(NUMCAST_X86)
  return As<s16>(NUMCAST_X86(adds_epi16)(Raw(a), Raw(b)));
#elif defined(NUMCAST_NEON)
  return vqaddq_s16(a, b);
#elif defined(NUMCAST_WASM)
  return As<s16>(wasm_i16x8_add_sat(Raw(a), Raw(b)));
#else
  return Min(a, 0x7fff - b) + b;
#endif
}

NUMCAST_ALWAYS_INLINE Vec<u16> AddSaturated(Vec<u16> a, Vec<u16> b) {
#if defined(NUMCAST_X86)
  return As<u16>(NUMCAST_X86(adds_epu16)(Raw(a), Raw(b)));
#elif defined(NUMCAST_NEON)
  return vqaddq_u16(a, b);
#elif defined(NUMCAST_WASM)
  return As<u16>(wasm_u16x8_add_sat(Raw(a), Raw(b)));
#else
  return a + Min(b, ~a);
#endif
}

// The low half of each lane times `weight`, plus its high half. All three are below 2^15.
NUMCAST_ALWAYS_INLINE Vec<s32> WeighHalves(Vec<s32> v, s32 weight) {
#if defined(NUMCAST_X86)
  return As<s32>(NUMCAST_X86(madd_epi16)(Raw(v), Raw(Splat<s32>(weight | 1 << 16))));
#else
  return (v & 0xffff) * weight + (v >> 16);
#endif
}

// v + 1 in the lanes where a > b, for unsigned lanes. Before AVX-512, x86 compares only signed
// ones, and a blend costs more than subtracting the mask.
template <typename V>
NUMCAST_ALWAYS_INLINE V IncrementIfAbove(V v, V a, V b) {
#if NUMCAST_VECTOR_BITS == 512
  return a > b ? v + 1 : v;
#elif defined(NUMCAST_X86)
  const V top = Splat<LaneOf<V>>(u64{1} << (kWidth<LaneOf<V>> - 1));
  return v - As<LaneOf<V>>(AsSigned(a ^ top) > AsSigned(b ^ top));
#else
  return v - As<LaneOf<V>>(a > b);
#endif
}

// Logical shifts of u32 or u64 lanes, each by its own count. A count of the width or more gives 0.
template <bool kLeft, typename V>
NUMCAST_ALWAYS_INLINE V ShiftEach(V v, V counts) {
  using T = LaneOf<V>;
  static_assert(std::is_unsigned_v<T> && sizeof(T) >= 4);
#if NUMCAST_VECTOR_BITS > 128
  if constexpr (sizeof(T) == 4) {
    return As<T>(kLeft ? NUMCAST_X86(sllv_epi32)(Raw(v), Raw(counts))
                       : NUMCAST_X86(srlv_epi32)(Raw(v), Raw(counts)));
  } else {
    return As<T>(kLeft ? NUMCAST_X86(sllv_epi64)(Raw(v), Raw(counts))
                       : NUMCAST_X86(srlv_epi64)(Raw(v), Raw(counts)));
  }
#elif defined(NUMCAST_X86)
  // SSE2 shifts all lanes by the low 64 bits of one operand, so shift once per lane and merge.
  const auto by = [v](Vec<u64> count) NUMCAST_INLINE_LAMBDA {
    if constexpr (sizeof(T) == 4) {
      return As<T>(kLeft ? _mm_sll_epi32(Raw(v), Raw(count)) : _mm_srl_epi32(Raw(v), Raw(count)));
    } else {
      return As<T>(kLeft ? _mm_sll_epi64(Raw(v), Raw(count)) : _mm_srl_epi64(Raw(v), Raw(count)));
    }
  };
  // If Clang can see that the counts are in range, it multiplies by powers of two that it converts
  // from floats instead, and 2^31 raises the invalid flag.
  if constexpr (kLeft && sizeof(T) == 4) asm("" : "+x"(counts));
  const Vec<u64> first = As<u64>(counts);
  const Vec<u64> second = PickLanes<1, 1>(first, first);
  if constexpr (sizeof(T) == 4) {
    const V even = PickLanes<0, 0, 6, 6>(by(first & ~0u), by(second & ~0u));
    const V odd = PickLanes<1, 1, 7, 7>(by(first >> 32), by(second >> 32));
    return (even & V{~0u, 0, ~0u, 0}) | (odd & V{0, ~0u, 0, ~0u});
  } else {
    return PickLanes<0, 3>(by(first), by(second));
  }
#else
  const V in_range = counts & (kWidth<T> - 1);
  return counts == in_range ? (kLeft ? v << in_range : v >> in_range) : V{};
#endif
}
template <typename V>
NUMCAST_ALWAYS_INLINE V ShiftLeftEach(V v, V counts) {
  return ShiftEach<true>(v, counts);
}
template <typename V>
NUMCAST_ALWAYS_INLINE V ShiftRightEach(V v, V counts) {
  return ShiftEach<false>(v, counts);
}

// v << counts, for counts below 16, or the largest u16 if that is less. Only NEON does it at once.
NUMCAST_ALWAYS_INLINE Vec<u16> ShiftLeftSaturated(Vec<u16> v, Vec<u16> counts) {
#if defined(NUMCAST_NEON)
  return vqshlq_u16(v, AsSigned(counts));
#else
  return v << counts >> counts == v ? v << counts : ~Vec<u16>{};
#endif
}

template <std::size_t kGroup>
struct ReverseGroups {
  static constexpr int Source(std::size_t lane) { return static_cast<int>(lane ^ (kGroup - 1)); }
};

// Reverses the bytes of each lane.
template <typename V>
NUMCAST_ALWAYS_INLINE V ByteSwap(V v) {
  using T = LaneOf<V>;
#if defined(NUMCAST_X86) && NUMCAST_VECTOR_BITS == 128
  // SSE2 cannot shuffle bytes.
  if constexpr (sizeof(T) == 1) {
    return v;
  } else {
    const Vec<u16> words = Shuffle<ReverseGroups<sizeof(T) / 2>>(As<u16>(v), As<u16>(v));
    return As<T>(words << 8 | words >> 8);
  }
#else
  return As<T>(Shuffle<ReverseGroups<sizeof(T)>>(As<u8>(v), As<u8>(v)));
#endif
}

// Converts lanes between the host's byte order and little-endian, in either direction.
template <typename V>
NUMCAST_ALWAYS_INLINE V LittleEndian(V v) {
  return kBigEndian ? ByteSwap(v) : v;
}

// Writes the top bit of each byte, kVectorBytes / 8 bytes in all, the first into the lowest bit.
NUMCAST_ALWAYS_INLINE void StoreTopBits(Vec<u8> v, void* out) {
#if NUMCAST_VECTOR_BITS == 512
  const u64 bits = _mm512_movepi8_mask(Raw(v));
#elif defined(NUMCAST_X86)
  const int bits = NUMCAST_X86(movemask_epi8)(Raw(v));
#elif defined(NUMCAST_WASM)
  const auto bits = wasm_i8x16_bitmask(Raw(v));
#else
  Vec<u64> folded = LittleEndian(As<u64>(v >> 7));
  folded |= folded >> 7;
  folded |= folded >> 14;
  folded |= folded >> 28;
  const u8 bits[] = {static_cast<u8>(folded[0]), static_cast<u8>(folded[1])};
#endif
  __builtin_memcpy(out, &bits, kVectorBytes / 8);
}

// Reads kVectorBytes bits, the lowest of the first byte first, as bytes of 0 or 1.
NUMCAST_ALWAYS_INLINE Vec<u8> LoadBits(const void* in) {
  UnsignedOfSize<kVectorBytes / 8> bits;
  __builtin_memcpy(&bits, in, sizeof(bits));
#if NUMCAST_VECTOR_BITS == 512
  return As<u8>(_mm512_maskz_set1_epi8(bits, 1));
#else
  constexpr u64 kEachByte = 0x0101010101010101;
#if NUMCAST_VECTOR_BITS == 256
  const Vec<u64> sources = {0, kEachByte, 2 * kEachByte, 3 * kEachByte};
  const Vec<u64> copies = As<u64>(_mm256_shuffle_epi8(Raw(Splat<u32>(bits)), Raw(sources)));
#else
  const u64 both = kBigEndian ? __builtin_bswap16(bits) : bits;
  const Vec<u64> copies = {(both & 0xff) * kEachByte, (both >> 8) * kEachByte};
#endif
  return Min(As<u8>(copies & LittleEndian(Splat<u64>(0x8040201008040201))), Splat<u8>(1));
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_INTEGER_H_
