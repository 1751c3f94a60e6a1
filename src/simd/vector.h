// Vectors of the width that this translation unit is built for, as compiler vector extensions.
// Operators work lane by lane, a comparison gives a mask, and `mask ? a : b` selects.
//
// Everything here has internal linkage, and so must everything in a kernel: otherwise the linker
// could hand an AVX-512 copy of a function to a caller on a CPU without it. For the same reason
// kernels call no inline function or template of the standard library or of numcast::core at run
// time.
#ifndef NUMCAST_SIMD_VECTOR_H_
#define NUMCAST_SIMD_VECTOR_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "numcast/internal/bit_cast.h"
#include "numcast/macros.h"
#include "platform/float_unit.h"
#include "platform/isa.h"
#include "platform/vector_targets.h"
#include "simd/lane_types.h"

// The build names the instruction set, so that a parent's -march flag does not change the choice.
#if defined(NUMCAST_SIMD_AVX512) || defined(NUMCAST_SIMD_AVX512VBMI)
#define NUMCAST_VECTOR_BITS 512
#define NUMCAST_X86(name) _mm512_##name
#elif defined(NUMCAST_SIMD_AVX2)
#define NUMCAST_VECTOR_BITS 256
#define NUMCAST_X86(name) _mm256_##name
#else
#define NUMCAST_VECTOR_BITS 128
#if defined(NUMCAST_TARGET_X86_64)
#define NUMCAST_X86(name) _mm_##name
#elif defined(NUMCAST_TARGET_AARCH64)
#define NUMCAST_NEON
#elif defined(NUMCAST_TARGET_WASM)
#define NUMCAST_WASM
#endif
#endif

#if NUMCAST_VECTOR_BITS > 128
// GCC 12 takes the undefined operands in its own intrinsics for uninitialized variables.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(NUMCAST_X86)
#include <emmintrin.h>
#elif defined(NUMCAST_NEON)
#include <arm_neon.h>
#elif defined(NUMCAST_WASM)
#include <wasm_simd128.h>
#endif

// For lambdas; functions take NUMCAST_ALWAYS_INLINE.
#define NUMCAST_INLINE_LAMBDA __attribute__((always_inline))
#define NUMCAST_OWN_FRAME __attribute__((noinline))

namespace numcast::simd {
namespace {

#if defined(NUMCAST_SIMD_AVX512VBMI)
inline constexpr Isa kIsa = Isa::kAvx512Vbmi;
#elif defined(NUMCAST_SIMD_AVX512)
inline constexpr Isa kIsa = Isa::kAvx512;
#elif defined(NUMCAST_SIMD_AVX2)
inline constexpr Isa kIsa = Isa::kAvx2;
#else
inline constexpr Isa kIsa = Isa::kPortable;
#endif

inline constexpr std::size_t kVectorBytes = NUMCAST_VECTOR_BITS / 8;
inline constexpr bool kBigEndian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
#if defined(NUMCAST_NEON)
inline constexpr bool kNeon = true;
#else
inline constexpr bool kNeon = false;
#endif
#if defined(NUMCAST_WASM)
inline constexpr bool kWasm = true;
#else
inline constexpr bool kWasm = false;
#endif

template <typename T>
inline constexpr std::size_t kLanes = kVectorBytes / sizeof(T);

template <typename T, std::size_t kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));
};
template <typename T, std::size_t kCount = kLanes<T>>
using Vec = typename VectorOf<T, kCount>::Type;

template <typename V>
using LaneOf = std::decay_t<decltype(std::declval<V>()[0])>;

// The unsigned lanes of half and of twice the width of V's.
template <typename V>
using HalfLane = UnsignedOfSize<sizeof(LaneOf<V>) / 2>;
template <typename V>
using DoubleLane = UnsignedOfSize<sizeof(LaneOf<V>) * 2>;

// The same bytes as lanes of T.
template <typename T, typename V>
NUMCAST_ALWAYS_INLINE Vec<T, sizeof(V) / sizeof(T)> As(V v) {
  return reinterpret_cast<Vec<T, sizeof(V) / sizeof(T)>>(v);
}
template <typename V>
NUMCAST_ALWAYS_INLINE auto AsSigned(V v) {
  return As<Signed<LaneOf<V>>>(v);
}
template <typename V>
NUMCAST_ALWAYS_INLINE auto AsUnsigned(V v) {
  return As<Unsigned<LaneOf<V>>>(v);
}

// static_cast<T>(value) in every lane.
template <typename T, typename Value>
NUMCAST_ALWAYS_INLINE Vec<T> Splat(Value value) {
  return As<T>(Vec<Unsigned<T>>{} + BitCast<Unsigned<T>>(static_cast<T>(value)));
}

// Hides a constant from the compiler, so that it stays in a register. For a known one, GCC picks
// NEON instructions that overwrite an operand, or shifts in place of one multiply-subtract.
template <typename V>
NUMCAST_ALWAYS_INLINE V InRegister(V v) {
#if defined(NUMCAST_NEON)
  asm("" : "+w"(v));
#endif
  return v;
}

// Loads and stores need no alignment. The index counts lanes.
template <typename T, std::size_t kCount = kLanes<T>>
NUMCAST_ALWAYS_INLINE Vec<T, kCount> Load(const void* base, std::size_t index = 0) {
  Vec<T, kCount> v;
  __builtin_memcpy(&v, static_cast<const char*>(base) + index * sizeof(T), sizeof(v));
  return v;
}
template <typename V>
NUMCAST_ALWAYS_INLINE void Store(V v, void* base, std::size_t index = 0) {
  __builtin_memcpy(static_cast<char*>(base) + index * sizeof(LaneOf<V>), &v, sizeof(v));
}

template <typename V>
NUMCAST_ALWAYS_INLINE LaneOf<V> FirstLane(V v) {
  return v[0];
}

// The named lanes of a followed by b. Before GCC 12 there must be as many as V has.
template <int... kSource, typename V>
NUMCAST_ALWAYS_INLINE Vec<LaneOf<V>, sizeof...(kSource)> PickLanes(V a, V b) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, kSource...);
#else
  return __builtin_shuffle(a, b, Vec<Unsigned<LaneOf<V>>, sizeof...(kSource)>{kSource...});
#endif
}

template <typename Pattern, typename V, std::size_t... kLane>
NUMCAST_ALWAYS_INLINE auto ShuffleLanes(V a, V b, std::index_sequence<kLane...>) {
  return PickLanes<Pattern::Source(kLane)...>(a, b);
}

// Lane i of the result is lane Pattern::Source(i) of a followed by b. Check the assembly: on x86
// only patterns of wide lanes, or ones that stay within 16 bytes, are sure to be cheap.
template <typename Pattern, typename V>
NUMCAST_ALWAYS_INLINE V Shuffle(V a, V b) {
  return ShuffleLanes<Pattern>(a, b, std::make_index_sequence<sizeof(V) / sizeof(LaneOf<V>)>());
}

#if defined(NUMCAST_X86)
// The operand type of the integer intrinsics.
template <typename V>
NUMCAST_ALWAYS_INLINE auto Raw(V v) {
  return As<long long>(v);
}
#elif defined(NUMCAST_WASM)
template <typename V>
NUMCAST_ALWAYS_INLINE v128_t Raw(V v) {
  return As<s32>(v);
}
#endif

template <std::size_t kFirst>
struct RunFrom {
  static constexpr int Source(std::size_t lane) { return static_cast<int>(kFirst + lane); }
};

// A full vector from two halves, and the halves of a full one.
template <typename Half>
NUMCAST_ALWAYS_INLINE Vec<LaneOf<Half>> Concatenate(Half first, Half second) {
#if __has_builtin(__builtin_shufflevector)
  return ShuffleLanes<RunFrom<0>>(first, second, std::make_index_sequence<kLanes<LaneOf<Half>>>());
#elif NUMCAST_VECTOR_BITS == 512
  return As<LaneOf<Half>>(_mm512_inserti64x4(_mm512_castsi256_si512(Raw(first)), Raw(second), 1));
#elif NUMCAST_VECTOR_BITS == 256
  return As<LaneOf<Half>>(_mm256_set_m128i(Raw(second), Raw(first)));
#else
  return As<LaneOf<Half>>(Vec<u64>{As<u64>(first)[0], As<u64>(second)[0]});
#endif
}
template <int kWhich, typename V>
NUMCAST_ALWAYS_INLINE auto HalfOf(V v) {
  constexpr std::size_t kCount = kLanes<LaneOf<V>> / 2;
#if __has_builtin(__builtin_shufflevector)
  return ShuffleLanes<RunFrom<kWhich * kCount>>(v, v, std::make_index_sequence<kCount>());
#else
  return Load<LaneOf<V>, kCount>(&v, kWhich * kCount);
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_VECTOR_H_
