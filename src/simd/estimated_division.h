// Exact division that leaves the divider free, so that two vectors can be divided at a time. It
// needs AVX-512, whose instructions can round to nearest whatever the current mode is.
#ifndef NUMCAST_SIMD_ESTIMATED_DIVISION_H_
#define NUMCAST_SIMD_ESTIMATED_DIVISION_H_

#include "simd/vector.h"

namespace numcast::simd {
namespace {

inline constexpr bool kHasEstimatedDivision = NUMCAST_VECTOR_BITS == 512;

// Sets `quotient` to a / b, rounded in the current mode and with no NaN in it, or returns false.
// With kDirected the mode must not be nearest. Only with kHasEstimatedDivision.
template <bool kDirected, typename V>
NUMCAST_ALWAYS_INLINE bool DivideByEstimate(V a, V b, V& quotient);

#if NUMCAST_VECTOR_BITS == 512

inline constexpr int kToNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

// NOLINTBEGIN(bugprone-macro-parentheses): `Float` and `Mask` are types.
#define NUMCAST_DEFINE_DIVISION_STEPS(Float, Mask, floats, integers)                          \
  template <>                                                                                 \
  struct DivisionSteps<Float> {                                                               \
    using V = Vec<Float>;                                                                     \
    NUMCAST_ALWAYS_INLINE static V Estimate(V b) { return _mm512_rcp14_##floats(b); }         \
    NUMCAST_ALWAYS_INLINE static V Times(V a, V b) {                                          \
      return _mm512_mul_round_##floats(a, b, kToNearest);                                     \
    }                                                                                         \
    NUMCAST_ALWAYS_INLINE static V Less(V c, V a, V b) {                                      \
      return _mm512_fnmadd_round_##floats(a, b, c, kToNearest);                               \
    }                                                                                         \
    template <int kMode = kToNearest>                                                         \
    NUMCAST_ALWAYS_INLINE static V Plus(V c, V a, V b, Mask where = static_cast<Mask>(~0u)) { \
      return _mm512_mask3_fmadd_round_##floats(a, b, c, where, kMode);                        \
    }                                                                                         \
    NUMCAST_ALWAYS_INLINE static Mask HasAny(V v, Unsigned<Float> bits) {                     \
      return _mm512_test_##integers##_mask(Raw(v), Raw(Splat<Unsigned<Float>>(bits)));        \
    }                                                                                         \
    NUMCAST_ALWAYS_INLINE static Mask HasNone(V v, Unsigned<Float> bits, Mask where) {        \
      return _mm512_mask_testn_##integers##_mask(where, Raw(v),                               \
                                                 Raw(Splat<Unsigned<Float>>(bits)));          \
    }                                                                                         \
    NUMCAST_ALWAYS_INLINE static Mask Differ(V a, V b) {                                      \
      return _mm512_cmp_##floats##_mask(a, b, _CMP_NEQ_UQ);                                   \
    }                                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

// Less(c, a, b) is c - a * b. Plus(c, a, b) is c + a * b, and c in the lanes outside `where`.
template <typename Float>
struct DivisionSteps;
NUMCAST_DEFINE_DIVISION_STEPS(float, __mmask16, ps, epi32);
NUMCAST_DEFINE_DIVISION_STEPS(double, __mmask8, pd, epi64);
#undef NUMCAST_DEFINE_DIVISION_STEPS

// Take y within a relative 2^-k of 1 / b, where k is 14 for f32 and 28 for f64. Then q = a * y is
// about as close to a / b, and q + (a - q * b) * y is within 2^-2k of it: an eighth of a unit or
// so. Rounded to nearest, it is the quotient if that is exact, and else one of its two neighbours,
// at most 0.63 units away. Such a q has an exact remainder r, and the quotient is q + r / b.
//
// A directed mode asks only for the sign of r / b, so q + r * y rounds the same. For nearest, the
// true quotient lies between two such sums, and stands if they round alike.
//
// An overflow, an infinite operand or a zero divisor ends in NaN. A remainder could underflow only
// if a is tiny, which the top two bits of its exponent show.
template <bool kDirected, typename V>
NUMCAST_ALWAYS_INLINE bool DivideByEstimate(V a, V b, V& quotient) {
  using Float = LaneOf<V>;
  using Bits = Unsigned<Float>;
  using Steps = DivisionSteps<Float>;
  constexpr int kInMode = _MM_FROUND_CUR_DIRECTION;

  // A zero keeps its first quotient, whose sign a sum could lose.
  const auto nonzero = Steps::HasAny(a, ~Bits{0} >> 1);
  const auto tiny = Steps::HasNone(a, Bits{3} << (kWidth<Bits> - 3), nonzero);

  V y = Steps::Estimate(b);
  if constexpr (sizeof(Float) == 8) y = Steps::Plus(y, Steps::Less(Splat<Float>(1), b, y), y);
  V q = Steps::Times(a, y);
  q = Steps::Plus(q, Steps::Less(a, q, b), y, nonzero);
  const V r = Steps::Less(a, q, b);

  V other;
  if constexpr (kDirected) {
    quotient = other = Steps::template Plus<kInMode>(q, r, y, nonzero);
  } else {
    const V margin = Splat<Float>(sizeof(Float) == 4 ? 0x1p-13 : 0x1p-27);
    quotient = Steps::template Plus<kInMode>(q, Steps::Plus(r, r, margin), y, nonzero);
    other = Steps::template Plus<kInMode>(q, Steps::Less(r, r, margin), y, nonzero);
  }
  if constexpr (sizeof(Float) == 4) {
    return _kortestz_mask16_u8(tiny, Steps::Differ(quotient, other)) != 0;
  } else {
    return _kortestz_mask8_u8(tiny, Steps::Differ(quotient, other)) != 0;
  }
}

#endif  // NUMCAST_VECTOR_BITS == 512

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_ESTIMATED_DIVISION_H_
