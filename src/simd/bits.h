// Counts and shifts the bits of unsigned lanes of any width, and of fields of 1, 2 or 4 bits.
#ifndef NUMCAST_SIMD_BITS_H_
#define NUMCAST_SIMD_BITS_H_

#include "simd/convert.h"
#include "simd/integer.h"
#include "simd/resize.h"
#include "simd/table.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

// The lanes in which values of kBits are worked on. Narrow ones lie side by side, as fields.
template <int kBits>
using LaneFor = std::conditional_t<(kBits < 8), u64, UnsignedOfSize<kBits / 8>>;

// The low kCount bits of each field of kBits.
template <int kBits, int kCount = 1>
inline constexpr u64 kLowOfFields = ~u64{0} / (~u64{0} >> (64 - kBits)) * ((u64{1} << kCount) - 1);

// Shifts each value by a constant. No bit passes into a neighbour.
template <bool kLeft, int kBits, int kCount, typename V>
NUMCAST_ALWAYS_INLINE V ShiftBy(V v) {
  if constexpr (kCount >= kBits) {
    return V{};
  } else if constexpr (kBits > 8) {
    return kLeft ? v << kCount : v >> kCount;
  } else {
    constexpr u64 kKept = kLowOfFields<kBits, kBits - kCount>;
    return As<LaneOf<V>>(kLeft ? (As<u64>(v) & kKept) << kCount : As<u64>(v) >> kCount & kKept);
  }
}

// All ones in each value that has bit kBit set.
template <int kBits, int kBit, typename V>
NUMCAST_ALWAYS_INLINE V WhereBitIsSet(V v) {
  if constexpr (kBits < 8) {
    const V lowest = v >> kBit & kLowOfFields<kBits>;
    return (lowest << kBits) - lowest;
  } else if constexpr (kBits == 8) {
    return AsUnsigned(AsSigned(As<u8>(As<u16>(v) << (7 - kBit))) < 0);
  } else {
    return AsUnsigned(AsSigned(v << (kBits - 1 - kBit)) >> (kBits - 1));
  }
}

// A barrel shifter: bit k of a count, from kBit up to kEnd, moves its value by 2^k.
template <bool kLeft, bool kRotates, int kBits, int kEnd, int kBit = 0, typename V>
NUMCAST_ALWAYS_INLINE V ShiftInSteps(V v, V counts) {
  if constexpr (kBit == kEnd) {
    return v;
  } else {
    V moved = ShiftBy<kLeft, kBits, 1 << kBit>(v);
    if constexpr (kRotates) moved |= ShiftBy<!kLeft, kBits, kBits - (1 << kBit)>(v);
    v ^= (v ^ moved) & WhereBitIsSet<kBits, kBit>(counts);
    return ShiftInSteps<kLeft, kRotates, kBits, kEnd, kBit + 1>(v, counts);
  }
}

// The narrowest lanes that the processor shifts each by its own count.
inline constexpr int kNarrowestShift = NUMCAST_VECTOR_BITS == 512 ? 16 : 32;
template <int kBits>
inline constexpr bool kShiftsInSteps = kBits < (NUMCAST_VECTOR_BITS == 128 ? kNarrowestShift
                                                                           : kNarrowestShift / 2);

// Logical shifts of each value by its own count. A count of kBits or more gives 0.
template <bool kLeft, int kBits, typename V>
NUMCAST_ALWAYS_INLINE V ShiftValues(V v, V counts) {
  if constexpr (kBits >= 32) {
    return ShiftEach<kLeft>(v, counts);
#if NUMCAST_VECTOR_BITS == 512
  } else if constexpr (kBits == 16) {
    return As<u16>(kLeft ? _mm512_sllv_epi16(Raw(v), Raw(counts))
                         : _mm512_srlv_epi16(Raw(v), Raw(counts)));
#endif
  } else if constexpr (kBits < 8) {
    return ShiftInSteps<kLeft, false, kBits, kBits>(v, counts);
  } else if constexpr (kShiftsInSteps<kBits>) {
    const V shifted = ShiftInSteps<kLeft, false, kBits, __builtin_ctz(kBits)>(v, counts);
    return (counts & Splat<LaneOf<V>>(-kBits)) == 0 ? shifted : V{};
  } else {
    // Shift the low and the high halves of wider lanes apart.
    using Wide = DoubleLane<V>;
    const Vec<Wide> low = Splat<Wide>((1 << kBits) - 1);
    const Vec<Wide> pairs = As<Wide>(v);
    const auto lows =
        ShiftValues<kLeft, 2 * kBits>(kLeft ? pairs : pairs & low, As<Wide>(counts) & low);
    const auto highs =
        ShiftValues<kLeft, 2 * kBits>(kLeft ? pairs & ~low : pairs, As<Wide>(counts) >> kBits);
    return As<LaneOf<V>>((lows & low) | (highs & ~low));
  }
}

// Rotates each value by its own count, modulo kBits.
template <bool kLeft, int kBits, typename V>
NUMCAST_ALWAYS_INLINE V RotateValues(V v, V counts) {
  if constexpr (kShiftsInSteps<kBits>) {
    return ShiftInSteps<kLeft, true, kBits, __builtin_ctz(kBits)>(v, counts);
  } else {
    counts &= kBits - 1;
    return ShiftValues<kLeft, kBits>(v, counts) | ShiftValues<!kLeft, kBits>(v, kBits - counts);
  }
}

// The sums of neighbouring lanes. For 16-bit lanes, each is below 2^15.
template <typename V>
NUMCAST_ALWAYS_INLINE Vec<DoubleLane<V>> AddPairs(V v) {
  using Wide = DoubleLane<V>;
  constexpr int kHalf = kWidth<LaneOf<V>>;
#if NUMCAST_VECTOR_BITS > 128
  if constexpr (kHalf == 8) return As<Wide>(NUMCAST_X86(maddubs_epi16)(Raw(v), Raw(Splat<u8>(1))));
#endif
#if defined(NUMCAST_X86)
  if constexpr (kHalf == 16) return As<Wide>(NUMCAST_X86(madd_epi16)(Raw(v), Raw(Splat<u16>(1))));
#elif defined(NUMCAST_NEON)
  if constexpr (kHalf == 8) return vpaddlq_u8(v);
  if constexpr (kHalf == 16) return vpaddlq_u16(v);
  if constexpr (kHalf == 32) return vpaddlq_u32(v);
#endif
  return (As<Wide>(v) & Splat<Wide>(kLowOfFields<64, kHalf>)) + (As<Wide>(v) >> kHalf);
}

// The sum of the bytes of each lane of T.
template <typename T>
NUMCAST_ALWAYS_INLINE Vec<T> AddBytes(Vec<u8> v) {
#if defined(NUMCAST_X86)
  if constexpr (sizeof(T) == 8) return As<T>(NUMCAST_X86(sad_epu8)(Raw(v), Raw(Vec<u8>{})));
#endif
  if constexpr (sizeof(T) == 1) {
    return v;
  } else {
    return AddPairs(AddBytes<UnsignedOfSize<sizeof(T) / 2>>(v));
  }
}

// The high nibble of each byte, in the place of its low one. The other bits are anything.
NUMCAST_ALWAYS_INLINE Vec<u8> HighNibbles(Vec<u8> v) {
#if NUMCAST_VECTOR_BITS == 256
  // Zen shifts on the same two ports as it looks up tables, and multiplies on the other two.
  return As<u8>(_mm256_mulhi_epu16(Raw(v), Raw(Splat<u16>(1 << 12))));
#else
  return As<u8>(As<u16>(v) >> 4);
#endif
}

inline constexpr bool kHasPopulationCount = kIsa == Isa::kAvx512Vbmi;

template <int kBits, typename V>
NUMCAST_ALWAYS_INLINE V CountOnes(V v) {
  using T = LaneOf<V>;
#if defined(NUMCAST_SIMD_AVX512VBMI)
  if constexpr (kBits == 8) return As<T>(_mm512_popcnt_epi8(Raw(v)));
  if constexpr (kBits == 16) return As<T>(_mm512_popcnt_epi16(Raw(v)));
  if constexpr (kBits == 32) return As<T>(_mm512_popcnt_epi32(Raw(v)));
  if constexpr (kBits == 64) return As<T>(_mm512_popcnt_epi64(Raw(v)));
#elif defined(NUMCAST_NEON)
  if constexpr (kBits == 8) return As<T>(vcntq_u8(As<u8>(v)));
#elif defined(NUMCAST_WASM)
  if constexpr (kBits == 8) return As<T>(wasm_i8x16_popcnt(Raw(v)));
#endif
#if NUMCAST_VECTOR_BITS > 128
  if constexpr (kBits == 64) {
    // The instruction that adds up bytes takes their differences first, which saves an addition.
    static constexpr u8 kFourPlusOnes[] = {4, 5, 5, 6, 5, 6, 6, 7, 5, 6, 6, 7, 6, 7, 7, 8};
    static constexpr u8 kFourLessOnes[] = {4, 3, 3, 2, 3, 2, 2, 1, 3, 2, 2, 1, 2, 1, 1, 0};
    return As<T>(NUMCAST_X86(sad_epu8)(Raw(ByteTable<4>(kFourPlusOnes)(As<u8>(v))),
                                       Raw(ByteTable<4>(kFourLessOnes)(HighNibbles(As<u8>(v))))));
  }
#endif
  if constexpr (kBits == 1) {
    return v;
  } else if constexpr (kBits > 8) {
    return AddBytes<T>(CountOnes<8>(As<u8>(v)));
  } else if constexpr (kBits == 8 && kHasByteTables) {
    static constexpr u8 kOnesOfNibble[] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    const ByteTable<kBits / 2> find(kOnesOfNibble);
    return find(v) + find(HighNibbles(v));
  } else {
    constexpr u64 kLowHalves = kLowOfFields<kBits, kBits / 2>;
    const Vec<u64> halves = CountOnes<kBits / 2>(As<u64>(v));
    return As<T>((halves & kLowHalves) + (halves >> (kBits / 2) & kLowHalves));
  }
}

// Copies each set bit to all the places on its left, or on its right.
template <bool kLeft, int kBits, int kCount = 1, typename V>
NUMCAST_ALWAYS_INLINE V Smear(V v) {
  if constexpr (kCount >= kBits) {
    return v;
  } else {
    return Smear<kLeft, kBits, 2 * kCount>(v | ShiftBy<kLeft, kBits, kCount>(v));
  }
}

template <int kBits, typename V>
NUMCAST_ALWAYS_INLINE V CountLeadingZeroBits(V v) {
#if NUMCAST_VECTOR_BITS == 512
  if constexpr (kBits == 32) return As<LaneOf<V>>(_mm512_lzcnt_epi32(Raw(v)));
  if constexpr (kBits == 64) return As<LaneOf<V>>(_mm512_lzcnt_epi64(Raw(v)));
#elif defined(NUMCAST_NEON)
  if constexpr (kBits == 8) return vclzq_u8(v);
  if constexpr (kBits == 16) return vclzq_u16(v);
  if constexpr (kBits == 32) return vclzq_u32(v);
#endif
  return CountOnes<kBits>(~Smear<false, kBits>(v));
}

template <int kBits, typename V>
NUMCAST_ALWAYS_INLINE V CountTrailingZeroBits(V v) {
  if constexpr (kBits < 8) {
    return CountOnes<kBits>(~Smear<true, kBits>(v));
  } else if constexpr (kBits >= 32 && kIsa == Isa::kAvx512) {
    return kBits - CountLeadingZeroBits<kBits>(~v & (v - 1));
  } else {
    return CountOnes<kBits>(~v & (v - 1));
  }
}

// The mask of the lanes where either float is NaN. GCC does not find the one instruction for it.
template <typename V>
NUMCAST_ALWAYS_INLINE auto AreUnordered(V a, V b) {
#if NUMCAST_VECTOR_BITS == 256
  if constexpr (sizeof(LaneOf<V>) == 4) return AsSigned(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
  if constexpr (sizeof(LaneOf<V>) == 8) return AsSigned(_mm256_cmp_pd(a, b, _CMP_UNORD_Q));
#else
  return AsSigned(~(IsNumber(a) & IsNumber(b)));
#endif
}

template <std::size_t kSources, typename Make>
NUMCAST_ALWAYS_INLINE auto PackSmall(const Make& make, std::size_t first) {
  if constexpr (kSources == 1) {
    return make(first);
  } else {
    const auto a = PackSmall<kSources / 2>(make, first);
    const auto b = PackSmall<kSources / 2>(make, first + kSources / 2);
    // The halves of a small 64-bit value can be narrowed as if they were values themselves.
    using Wide = std::conditional_t<sizeof(a[0]) == 2, s16, s32>;
    return As<HalfLane<decltype(a)>>(PackSaturated(As<Wide>(a), As<Wide>(b)));
  }
}

// A cheaper Narrow<u8> for lanes that hold -128 to 127, such as masks and counts of bits.
template <typename Make>
NUMCAST_ALWAYS_INLINE Vec<u8> NarrowSmall(const Make& make) {
  constexpr std::size_t kSources = sizeof(LaneOf<decltype(make(0))>);
  return FromPackOrder<kSources>(As<u8>(PackSmall<kSources>(make, 0)));
}

template <std::size_t kDistance>
struct Partner {
  static constexpr int Source(std::size_t lane) { return static_cast<int>(lane ^ kDistance); }
};

// Combines all lanes into one, by an operation on vectors for which order does not matter.
template <std::size_t kBytes = kVectorBytes / 2, typename V, typename Combine>
NUMCAST_ALWAYS_INLINE LaneOf<V> CombineLanes(V v, const Combine& combine) {
  using T = LaneOf<V>;
  const Vec<u64> words = As<u64>(v);
  if constexpr (8 * kBytes < kWidth<T>) {
    return static_cast<T>(words[0]);
  } else if constexpr (kBytes < 8) {
    return CombineLanes<kBytes / 2>(combine(v, As<T>(words >> (8 * kBytes))), combine);
  } else {
    return CombineLanes<kBytes / 2>(combine(v, As<T>(Shuffle<Partner<kBytes / 8>>(words, words))),
                                    combine);
  }
}

NUMCAST_ALWAYS_INLINE u64 AddLanes(Vec<u64> v) {
  return CombineLanes(v, [](Vec<u64> a, Vec<u64> b) NUMCAST_INLINE_LAMBDA { return a + b; });
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_BITS_H_
