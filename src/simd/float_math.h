// Floating-point instructions that have no operator. They round in the current mode, so they run
// under a FloatEnvironment.
#ifndef NUMCAST_SIMD_FLOAT_MATH_H_
#define NUMCAST_SIMD_FLOAT_MATH_H_

#include "simd/reduce.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

#if NUMCAST_VECTOR_BITS > 128 || defined(NUMCAST_NEON) || \
    (!defined(NUMCAST_X86) && defined(__FP_FAST_FMA) && defined(__FP_FAST_FMAF))
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

// a * b + c, rounded once. It is an instruction only with kHasFma.
template <typename V>
NUMCAST_ALWAYS_INLINE V Fma(V a, V b, V c) {
  constexpr bool kSingle = sizeof(LaneOf<V>) == 4;
#if NUMCAST_VECTOR_BITS > 128
  if constexpr (kSingle) return NUMCAST_X86(fmadd_ps)(a, b, c);
  if constexpr (!kSingle) return NUMCAST_X86(fmadd_pd)(a, b, c);
#elif defined(NUMCAST_NEON)
  if constexpr (kSingle) return vfmaq_f32(c, a, b);
  if constexpr (!kSingle) return vfmaq_f64(c, a, b);
#else
  for (std::size_t i = 0; i < kLanes<LaneOf<V> >; ++i) {
    if constexpr (kSingle) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
    if constexpr (!kSingle) c[i] = __builtin_fma(a[i], b[i], c[i]);
  }
  return c;
#endif
}

// A 1 that the compiler cannot see through. With it, Fma does a sum on the multipliers, while some
// processors' adders are busy.
NUMCAST_ALWAYS_INLINE Vec<float> HiddenOne() {
  Vec<float> one = Splat<float>(1);
#if NUMCAST_VECTOR_BITS > 128
  asm("" : "+x"(one));
#endif
  return one;
}

template <typename V>
NUMCAST_ALWAYS_INLINE V SquareRoot(V v) {
  constexpr bool kSingle = sizeof(LaneOf<V>) == 4;
#if defined(NUMCAST_X86)
  if constexpr (kSingle) return NUMCAST_X86(sqrt_ps)(v);
  if constexpr (!kSingle) return NUMCAST_X86(sqrt_pd)(v);
#elif defined(NUMCAST_NEON)
  if constexpr (kSingle) return vsqrtq_f32(v);
  if constexpr (!kSingle) return vsqrtq_f64(v);
#elif defined(NUMCAST_WASM)
  return As<LaneOf<V> >(kSingle ? wasm_f32x4_sqrt(Raw(v)) : wasm_f64x2_sqrt(Raw(v)));
#else
  v = v < 0 ? Splat<LaneOf<V> >(__builtin_nanf("")) : v;  // A negative one would set errno.
  for (std::size_t i = 0; i < kLanes<LaneOf<V> >; ++i) {
    if constexpr (kSingle) v[i] = __builtin_sqrtf(v[i]);
    if constexpr (!kSingle) v[i] = __builtin_sqrt(v[i]);
  }
  return v;
#endif
}

// Whether a comparison holds in any lane.
template <typename Mask>
NUMCAST_ALWAYS_INLINE bool AnyLane(Mask mask) {
#if NUMCAST_VECTOR_BITS == 512
  return _mm512_movepi32_mask(Raw(mask)) != 0;
#elif defined(NUMCAST_X86)
  return NUMCAST_X86(movemask_ps)(As<float>(mask)) != 0;
#else
  return AnyBitSet(mask);
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_FLOAT_MATH_H_
