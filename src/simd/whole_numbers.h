// Rounds f32 lanes of small magnitude to whole numbers, and holds them to a range.
#ifndef NUMCAST_SIMD_WHOLE_NUMBERS_H_
#define NUMCAST_SIMD_WHOLE_NUMBERS_H_

#include "simd/convert.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

// To the nearest, and to even on a tie, for magnitudes below 2^22. A zero may have either sign. It
// runs under a FloatEnvironment that rounds to nearest.
NUMCAST_ALWAYS_INLINE Vec<float> NearestWhole(Vec<float> v) {
#if NUMCAST_VECTOR_BITS == 256
  return _mm256_round_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif defined(NUMCAST_NEON)
  return vrndnq_f32(v);
#elif defined(NUMCAST_WASM)
  return WholeIn(Rounding::kNearestEven, v);
#else
  constexpr float kLastPlaceIsOne = 0x1.8p23f;
  return (v + kLastPlaceIsOne) - kLastPlaceIsOne;
#endif
}

// To the nearest s32, and to even on a tie, whatever the mode and without a flag. Only with
// kHasModelessRounding.
inline constexpr bool kHasModelessRounding = NUMCAST_VECTOR_BITS > 128;
NUMCAST_ALWAYS_INLINE Vec<s32> NearestS32InAnyMode(Vec<float> v) {
#if NUMCAST_VECTOR_BITS == 512
  return As<s32>(_mm512_cvt_roundps_epi32(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
#else
  return __builtin_convertvector(NearestWhole(v), Vec<s32>);
#endif
}

// Toward zero and saturated, with 0 for NaN. Only with kHasModelessRounding. Without AVX-512 it can
// raise flags.
NUMCAST_ALWAYS_INLINE Vec<s32> TruncateInAnyMode([[maybe_unused]] Vec<float> v) {
#if NUMCAST_VECTOR_BITS == 512
  const auto numbers = _mm512_cmp_round_ps_mask(v, v, _CMP_ORD_Q, _MM_FROUND_NO_EXC);
  const auto large =
      _mm512_cmp_round_ps_mask(v, Splat<float>(0x1p31f), _CMP_GE_OQ, _MM_FROUND_NO_EXC);
  return As<s32>(
      _mm512_mask_mov_epi32(_mm512_maskz_cvtt_roundps_epi32(numbers, v, _MM_FROUND_NO_EXC), large,
                            Raw(Splat<s32>(INT32_MAX))));
#elif NUMCAST_VECTOR_BITS == 256
  // What does not fit converts to the lowest s32, whose complement is the highest.
  return (As<s32>(_mm256_cvttps_epi32(v)) ^ (v >= 0x1p31f)) & IsNumber(v);
#else
  return Vec<s32>{};
#endif
}

// v - NearestWhole(v), which is exact.
NUMCAST_ALWAYS_INLINE Vec<float> OffNearestWhole(Vec<float> v) {
#if NUMCAST_VECTOR_BITS == 512
  return _mm512_reduce_ps(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
  return v - NearestWhole(v);
#endif
}

// The results of these two must fit s32.
NUMCAST_ALWAYS_INLINE Vec<s32> TruncateToS32(Vec<float> v) {
  return __builtin_convertvector(v, Vec<s32>);
}
NUMCAST_ALWAYS_INLINE Vec<s32> FloorToS32(Vec<float> v) {
#if NUMCAST_VECTOR_BITS == 256
  return RoundToInteger<s32>(_mm256_floor_ps(v));
#elif defined(NUMCAST_NEON) || defined(NUMCAST_WASM)
  return RoundSaturated<Rounding::kDown>(v);
#else
  const auto toward_zero = __builtin_convertvector(v, Vec<s32>);
  return v < IntegerToFloat(toward_zero) ? toward_zero - 1 : toward_zero;
#endif
}

// Ties go away from zero. For magnitudes below 2^22, under nearest-even.
NUMCAST_ALWAYS_INLINE Vec<s32> NearestAwayToS32(Vec<float> v) {
#if defined(NUMCAST_NEON)
  return vcvtaq_s32_f32(v);
#else
  // A tie's last bit is 0. Setting it moves the tie outward, and no other value past one.
  return NearestS32(As<float>(As<u32>(v) | 1));
#endif
}

// Min and Max with a bound, for lanes that are not NaN. The lower bound is negative or +0, so that
// codes can be compared. That spreads the two over more of the processor's units.
NUMCAST_ALWAYS_INLINE Vec<float> AtMost(Vec<float> v, float bound) {
  return MinOfFloats(v, Splat<float>(bound));
}
NUMCAST_ALWAYS_INLINE Vec<float> AtLeast(Vec<float> v, float bound) {
  if constexpr (kVectorBytes == 16) return MaxOfFloats(v, Splat<float>(bound));
  if (BitCast<u32>(bound) == 0) return As<float>(Max(As<s32>(v), Vec<s32>{}));
  return As<float>(Min(As<u32>(v), As<u32>(Splat<float>(bound))));
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_WHOLE_NUMBERS_H_
