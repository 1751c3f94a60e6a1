// Changes the width of integer lanes.
//
// x86 narrows and widens within each 16-byte group. Two vectors that are narrowed into one are
// therefore in "pack order": each group has 8 bytes from the first, then 8 from the second.
// Lane-wise work can go on in that order, and one FromPackOrder at the end repairs up to three
// narrowings.
#ifndef NUMCAST_SIMD_RESIZE_H_
#define NUMCAST_SIMD_RESIZE_H_

#include "simd/vector.h"

namespace numcast::simd {
namespace {

// Reads the lanes as a matrix with rows of kColumns, column by column.
template <std::size_t kRows, std::size_t kColumns>
struct Transposed {
  static constexpr int Source(std::size_t lane) {
    return static_cast<int>(lane % kRows * kColumns + lane / kRows);
  }
};

// Restores the order of a vector that was narrowed from kSources vectors: 1, 2, 4 or 8.
template <std::size_t kSources = 2, typename V>
NUMCAST_ALWAYS_INLINE V FromPackOrder(V v) {
  if constexpr (kVectorBytes == 16 || kSources == 1) {
    return v;
  } else {
    const auto runs = As<UnsignedOfSize<16 / kSources>>(v);
    return As<LaneOf<V>>(Shuffle<Transposed<kVectorBytes / 16, kSources>>(runs, runs));
  }
}

// The inverse, before widening into kResults vectors.
template <std::size_t kResults = 2, typename V>
NUMCAST_ALWAYS_INLINE V ToPackOrder(V v) {
  if constexpr (kVectorBytes == 16 || kResults == 1) {
    return v;
  } else {
    const auto runs = As<UnsignedOfSize<16 / kResults>>(v);
    return As<LaneOf<V>>(Shuffle<Transposed<kResults, kVectorBytes / 16>>(runs, runs));
  }
}

// Within each group, every second lane of a and then of b.
template <typename T, std::size_t kFirst>
struct EverySecond {
  static constexpr int Source(std::size_t lane) {
    constexpr std::size_t kGroup = 16 / sizeof(T);
    const std::size_t twice = lane % kGroup * 2;
    return static_cast<int>(lane - lane % kGroup + twice / kGroup * kLanes<T> + twice % kGroup +
                            kFirst);
  }
};

// Within each group, the lanes of one half of a and of b in turn.
template <typename T, std::size_t kHalf>
struct Alternating {
  static constexpr int Source(std::size_t lane) {
    constexpr std::size_t kGroup = 16 / sizeof(T);
    return static_cast<int>(lane - lane % kGroup + (kHalf * kGroup + lane % kGroup) / 2 +
                            lane % 2 * kLanes<T>);
  }
};

// s16 or s32 lanes, clamped to the signed lanes of half the width, in pack order.
template <typename V>
NUMCAST_ALWAYS_INLINE auto PackSaturated(V a, V b) {
  using Half = Signed<HalfLane<V>>;
  static_assert(std::is_signed_v<LaneOf<V>> && sizeof(Half) <= 2);
#if defined(NUMCAST_X86)
  if constexpr (sizeof(Half) == 1) {
    return As<Half>(NUMCAST_X86(packs_epi16)(Raw(a), Raw(b)));
  } else {
    return As<Half>(NUMCAST_X86(packs_epi32)(Raw(a), Raw(b)));
  }
#elif defined(NUMCAST_NEON)
  if constexpr (sizeof(Half) == 1) {
    return As<Half>(vqmovn_high_s16(vqmovn_s16(a), b));
  } else {
    return As<Half>(vqmovn_high_s32(vqmovn_s32(a), b));
  }
#elif defined(NUMCAST_WASM)
  return As<Half>(sizeof(Half) == 1 ? wasm_i8x16_narrow_i16x8(Raw(a), Raw(b))
                                    : wasm_i16x8_narrow_i32x4(Raw(a), Raw(b)));
#else
  const V max = Splat<LaneOf<V>>((1 << (kWidth<Half> - 1)) - 1);
  return Shuffle<EverySecond<Half, kBigEndian>>(As<Half>(Max(Min(a, max), ~max)),
                                                As<Half>(Max(Min(b, max), ~max)));
#endif
}

// s16 lanes, clamped to u8, in pack order.
NUMCAST_ALWAYS_INLINE Vec<u8> PackSaturatedUnsigned(Vec<s16> a, Vec<s16> b) {
#if defined(NUMCAST_X86)
  return As<u8>(NUMCAST_X86(packus_epi16)(Raw(a), Raw(b)));
#elif defined(NUMCAST_NEON)
  return vqmovun_high_s16(vqmovun_s16(a), b);
#elif defined(NUMCAST_WASM)
  return As<u8>(wasm_u8x16_narrow_i16x8(Raw(a), Raw(b)));
#else
  return As<u8>(PackSaturated(Max(a, Vec<s16>{}) - 128, Max(b, Vec<s16>{}) - 128)) ^ 0x80;
#endif
}

template <typename V>
struct Halves {
  V low;
  V high;
};

// The low and the high halves of the lanes of a and b, in pack order.
template <typename V>
NUMCAST_ALWAYS_INLINE Halves<Vec<HalfLane<V>>> PackHalves(V a, V b) {
  using Half = HalfLane<V>;
#if defined(NUMCAST_X86)
  if constexpr (sizeof(Half) == 4) {
    return {As<Half>(NUMCAST_X86(shuffle_ps)(As<float>(a), As<float>(b), 0x88)),
            As<Half>(NUMCAST_X86(shuffle_ps)(As<float>(a), As<float>(b), 0xdd))};
  } else {
#if NUMCAST_VECTOR_BITS == 128
    const auto high = [](V x, V y) NUMCAST_INLINE_LAMBDA {
      return As<Half>(PackSaturated(AsSigned(x) >> kWidth<Half>, AsSigned(y) >> kWidth<Half>));
    };
    return {high(a << kWidth<Half>, b << kWidth<Half>), high(a, b)};
#else
    // Move the low halves to the first 8 bytes of each group, and the high ones to the rest.
    constexpr u64 kLows = sizeof(Half) == 1 ? 0x0e0c0a0806040200 : 0x0d0c090805040100;
    constexpr u64 kHighs = kLows + sizeof(Half) * 0x0101010101010101;
    const auto order = Raw(Shuffle<Alternating<u64, 0>>(Splat<u64>(kLows), Splat<u64>(kHighs)));
    const auto x = NUMCAST_X86(shuffle_epi8)(Raw(a), order);
    const auto y = NUMCAST_X86(shuffle_epi8)(Raw(b), order);
    return {As<Half>(NUMCAST_X86(unpacklo_epi64)(x, y)),
            As<Half>(NUMCAST_X86(unpackhi_epi64)(x, y))};
#endif
  }
#else
  return {Shuffle<EverySecond<Half, kBigEndian>>(As<Half>(a), As<Half>(b)),
          Shuffle<EverySecond<Half, !kBigEndian>>(As<Half>(a), As<Half>(b))};
#endif
}

// Just the high halves.
NUMCAST_ALWAYS_INLINE Vec<s16> PackHighHalves(Vec<s32> a, Vec<s32> b) {
  return kNeon ? AsSigned(PackHalves(AsUnsigned(a), AsUnsigned(b)).high)
               : PackSaturated(a >> 16, b >> 16);
}

// Bytes that have the signs of the lanes, in pack order.
NUMCAST_ALWAYS_INLINE Vec<s8> PackSigns(Vec<u16> a, Vec<u16> b) {
  return kNeon ? AsSigned(PackHalves(a, b).high) : PackSaturated(AsSigned(a), AsSigned(b));
}

template <std::size_t kFirst>
struct EverySecondOfAll {
  static constexpr int Source(std::size_t lane) { return static_cast<int>(2 * lane + kFirst); }
};

// As PackHalves, but in the lanes' own order, which AVX-512 reaches in fewer instructions.
NUMCAST_ALWAYS_INLINE Halves<Vec<u16>> OrderedHalves(Vec<u32> a, Vec<u32> b) {
  if constexpr (kVectorBytes == 64) {
    return {Shuffle<EverySecondOfAll<0>>(As<u16>(a), As<u16>(b)),
            Shuffle<EverySecondOfAll<1>>(As<u16>(a), As<u16>(b))};
  } else {
    const Halves<Vec<u16>> halves = PackHalves(a, b);
    return {FromPackOrder(halves.low), FromPackOrder(halves.high)};
  }
}

// The low halves of the lanes of a and b, in pack order.
template <typename V>
NUMCAST_ALWAYS_INLINE Vec<HalfLane<V>> Pack(V a, V b) {
#if defined(NUMCAST_X86)
  if constexpr (sizeof(LaneOf<V>) == 2) {
    return As<u8>(NUMCAST_X86(packus_epi16)(Raw(a & 0xff), Raw(b & 0xff)));
  }
#endif
#if NUMCAST_VECTOR_BITS > 128
  if constexpr (sizeof(LaneOf<V>) == 4) {
    return As<u16>(NUMCAST_X86(packus_epi32)(Raw(a & 0xffff), Raw(b & 0xffff)));
  }
#endif
  return PackHalves(a, b).low;
}

// The inverse of PackHalves: its first operand for kWhich 0, its second for 1.
template <std::size_t kWhich, typename V>
NUMCAST_ALWAYS_INLINE Vec<DoubleLane<V>> Join(V low, V high) {
  using Pattern = Alternating<LaneOf<V>, kWhich>;
  return As<DoubleLane<V>>(kBigEndian ? Shuffle<Pattern>(high, low) : Shuffle<Pattern>(low, high));
}

template <typename To, typename Make>
NUMCAST_ALWAYS_INLINE auto PackAll(const Make& make, std::size_t first) {
  constexpr std::size_t kSources = kWidth<LaneOf<decltype(make(0))>> / kWidth<To>;
  if constexpr (kSources == 1) {
    return As<To>(make(first));
  } else {
    using Wider = UnsignedOfSize<2 * sizeof(To)>;
    const auto a = PackAll<Wider>(make, first);
    return As<To>(Pack(a, PackAll<Wider>(make, first + kSources / 2)));
  }
}

// One vector of the low parts of the lanes of make(0), make(1) and so on, in their order.
template <typename To, typename Make>
NUMCAST_ALWAYS_INLINE Vec<To> Narrow(const Make& make) {
  constexpr std::size_t kSourceSize = sizeof(LaneOf<decltype(make(0))>);
  return FromPackOrder<kSourceSize / sizeof(To)>(PackAll<To>(make, 0));
}

// Stores the low part of each lane of one vector.
template <typename To, typename V>
NUMCAST_ALWAYS_INLINE void StoreNarrowed(V v, void* base, std::size_t index = 0) {
  const Vec<To> narrow = Narrow<To>([v](std::size_t) NUMCAST_INLINE_LAMBDA { return v; });
  __builtin_memcpy(static_cast<char*>(base) + index * sizeof(To), &narrow,
                   kLanes<LaneOf<V>> * sizeof(To));
}

// kBytes of memory at the start of a vector of at least 16 bytes.
template <std::size_t kBytes>
NUMCAST_ALWAYS_INLINE auto LoadLeading(const void* in) {
  if constexpr (kBytes >= 16) {
    return Load<long long, kBytes / 8>(in);
  } else {
    UnsignedOfSize<kBytes> bytes;
    __builtin_memcpy(&bytes, in, kBytes);
    // NEON fills all lanes in one load, where GCC takes three instructions to clear the others.
    using Lanes = Vec<UnsignedOfSize<kBytes>, 16 / kBytes>;
    return As<long long>(kNeon && kBytes < 8 ? Lanes{} + bytes : Lanes{bytes});
  }
}

#if NUMCAST_VECTOR_BITS == 128
// The first half of the unsigned lanes at twice their width, taken as signed if kSigned.
template <bool kSigned, typename V>
NUMCAST_ALWAYS_INLINE Vec<DoubleLane<V>> ExtendFirstHalf(V v) {
#if defined(NUMCAST_NEON)
#define NUMCAST_EXTEND(bits, lanes, wide_lanes)                               \
  if constexpr (kWidth<LaneOf<V>> == (bits)) {                                \
    return kSigned ? AsUnsigned(vmovl_s##bits(vget_low_s##bits(AsSigned(v)))) \
                   : AsUnsigned(vmovl_u##bits(vget_low_u##bits(v)));          \
  }
#elif defined(NUMCAST_WASM)
#define NUMCAST_EXTEND(bits, lanes, wide_lanes)                                           \
  if constexpr (kWidth<LaneOf<V>> == (bits)) {                                            \
    return As<DoubleLane<V>>(kSigned ? wasm_i##wide_lanes##_extend_low_i##lanes(Raw(v))   \
                                     : wasm_u##wide_lanes##_extend_low_u##lanes(Raw(v))); \
  }
#endif
#if defined(NUMCAST_EXTEND)
  NUMCAST_EXTEND(8, 8x16, 16x8)
  NUMCAST_EXTEND(16, 16x8, 32x4)
  NUMCAST_EXTEND(32, 32x4, 64x2)
#undef NUMCAST_EXTEND
#else
  return Join<0>(v, kSigned ? As<LaneOf<V>>(AsSigned(v) < 0) : V{});
#endif
}
#endif

// A full vector of To from as many Froms, extended by the signedness of From.
template <typename To, typename From>
NUMCAST_ALWAYS_INLINE Vec<To> LoadWidened(const void* base, std::size_t index = 0) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return Load<To>(base, index);
  } else {
    const auto narrow = LoadLeading<kLanes<To> * sizeof(From)>(static_cast<const char*>(base) +
                                                               index * sizeof(From));
#if NUMCAST_VECTOR_BITS > 128
#define NUMCAST_WIDEN(from, to)                                                          \
  if constexpr (kWidth<From> == (from) && kWidth<To> == (to)) {                          \
    return As<To>(std::is_signed_v<From> ? NUMCAST_X86(cvtepi##from##_epi##to)(narrow)   \
                                         : NUMCAST_X86(cvtepu##from##_epi##to)(narrow)); \
  }
    NUMCAST_WIDEN(8, 16)
    NUMCAST_WIDEN(8, 32)
    NUMCAST_WIDEN(8, 64)
    NUMCAST_WIDEN(16, 32)
    NUMCAST_WIDEN(16, 64)
    NUMCAST_WIDEN(32, 64)
#undef NUMCAST_WIDEN
#else
    const auto twice = [](auto v) NUMCAST_INLINE_LAMBDA {
      return ExtendFirstHalf<std::is_signed_v<From>>(v);
    };
    const auto wider = twice(As<Unsigned<From>>(narrow));
    if constexpr (sizeof(To) == 2 * sizeof(From)) return As<To>(wider);
    if constexpr (sizeof(To) == 4 * sizeof(From)) return As<To>(twice(wider));
    if constexpr (sizeof(To) == 8 * sizeof(From)) return As<To>(twice(twice(wider)));
#endif
  }
}

// Vector j of the four that the vector of bytes at `index` makes. With 128 bits on x86 the four
// share their steps.
template <typename From>
NUMCAST_ALWAYS_INLINE Vec<s32> LoadQuarter(const void* base, std::size_t index, std::size_t j) {
#if defined(NUMCAST_X86) && NUMCAST_VECTOR_BITS == 128
  // Copies of a signed byte fill its lane, and the shift keeps one.
  const auto twice = [](auto v, bool is_first) NUMCAST_INLINE_LAMBDA {
    const auto high = std::is_signed_v<From> ? v : decltype(v){};
    return is_first ? Join<0>(v, high) : Join<1>(v, high);
  };
  const Vec<s32> lanes = As<s32>(twice(twice(Load<u8>(base, index), j < 2), j % 2 == 0));
  return std::is_signed_v<From> ? lanes >> 24 : lanes;
#else
  return LoadWidened<s32, From>(base, index + j * kLanes<s32>);
#endif
}

// A full vector of 16-bit values, each shifted to the top of a 32-bit lane.
NUMCAST_ALWAYS_INLINE Vec<u32> LoadIntoHighHalves(const void* base, std::size_t index) {
#if NUMCAST_VECTOR_BITS == 256
  // The load itself copies the values to both groups, which leaves one instruction and not two.
  const auto both = _mm256_broadcastsi128_si256(Raw(Load<u16, 8>(base, index)));
  constexpr Vec<u32> kOrder = {0x0100ffff, 0x0302ffff, 0x0504ffff, 0x0706ffff,
                               0x0908ffff, 0x0b0affff, 0x0d0cffff, 0x0f0effff};
  return As<u32>(_mm256_shuffle_epi8(both, Raw(kOrder)));
#elif defined(NUMCAST_NEON)
  return vshll_n_u16((Load<u16, 4>(base, index)), 16);  // In Clang it is a macro.
#else
  return LoadWidened<u32, u16>(base, index) << 16;
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_RESIZE_H_
