// The lanes of one vector of f32, at twice their width.
#ifndef NUMCAST_SIMD_DOUBLES_H_
#define NUMCAST_SIMD_DOUBLES_H_

#include "simd/convert.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

struct Doubles {
  Vec<double> first, second;
};

// Applies a function of Vec<double> to each half of the operands.
template <typename Function, typename... Operands>
NUMCAST_ALWAYS_INLINE Doubles Each(const Function& function, const Operands&... operands) {
  return {function(operands.first...), function(operands.second...)};
}

// Combines the two halves into one Vec<double>.
template <typename Function>
NUMCAST_ALWAYS_INLINE Vec<double> Fold(const Function& combine, const Doubles& v) {
  return combine(v.first, v.second);
}

NUMCAST_ALWAYS_INLINE Doubles Widened(Vec<float> v) {
#if defined(NUMCAST_X86) && NUMCAST_VECTOR_BITS == 128
  // GCC 12 can crash on the halves of such a vector.
  return {_mm_cvtps_pd(v), _mm_cvtps_pd(_mm_movehl_ps(v, v))};
#else
  return {F32ToF64(HalfOf<0>(v)), F32ToF64(HalfOf<1>(v))};
#endif
}
NUMCAST_ALWAYS_INLINE Vec<float> Narrowed(const Doubles& v) { return F64ToF32(v.first, v.second); }

NUMCAST_ALWAYS_INLINE Doubles LoadDoubles(const void* base, std::size_t index) {
  return {Load<double>(base, index), Load<double>(base, index + kLanes<double>)};
}
NUMCAST_ALWAYS_INLINE void StoreDoubles(const Doubles& v, void* base, std::size_t index) {
  Store(v.first, base, index);
  Store(v.second, base, index + kLanes<double>);
}

NUMCAST_ALWAYS_INLINE Doubles LoadS32AsDoubles(const void* base, std::size_t index) {
  const auto half = [base](std::size_t first) NUMCAST_INLINE_LAMBDA -> Vec<double> {
#if NUMCAST_VECTOR_BITS > 128
    return NUMCAST_X86(cvtepi32_pd)(Raw(Load<s32, kLanes<double>>(base, first)));
#else
    return __builtin_convertvector(Load<s32, kLanes<double>>(base, first), Vec<double>);
#endif
  };
  return {half(index), half(index + kLanes<double>)};
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_DOUBLES_H_
