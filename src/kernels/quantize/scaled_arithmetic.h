// Products and quotients of f32 lanes that a later rounding can treat as exact.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_

#include "kernels/cast/float_loaders.h"
#include "kernels/cast/rounding.h"
#include "simd/float_math.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using BF16 = LaneFormat<u16>;
using F32 = LaneFormat<u32>;

// Far outside 16 bits, and far from overflowing 32.
inline constexpr s32 kFarInteger = 1 << 20;

template <typename V>
NUMCAST_ALWAYS_INLINE V Abs(V v) {
  return As<LaneOf<V>>(AsUnsigned(v) & LaneFormat<Unsigned<LaneOf<V>>>::kMagnitudeMask);
}

// Processors disagree on the sign and payload of the NaNs that they make.
template <typename V>
NUMCAST_ALWAYS_INLINE V WithCanonicalNaN(V v) {
  using Lane = Unsigned<LaneOf<V>>;
  const Vec<Lane> nan = Splat<Lane>(LaneFormat<Lane>::kInfinity | LaneFormat<Lane>::kQuietBit);
  return As<LaneOf<V>>(IsNumber(v) ? AsUnsigned(v) : nan);
}

template <int kHalf>
NUMCAST_ALWAYS_INLINE Vec<double> Widen(Vec<float> v) {
  return F32ToF64(HalfOf<kHalf>(v));
}

// a * b, for a target of 16 bits or fewer that is rounded to nearest-even.
NUMCAST_ALWAYS_INLINE Vec<float> ProductToOdd(Vec<float> a, Vec<float> b) {
  const Vec<double> exact[] = {Widen<0>(a) * Widen<0>(b), Widen<1>(a) * Widen<1>(b)};
  return As<float>(LoadF64ToOdd(reinterpret_cast<const std::byte*>(exact), 0));
}

// a * b + c, where it does not matter whether the product is rounded.
NUMCAST_ALWAYS_INLINE Vec<float> MultiplyAdd(Vec<float> a, Vec<float> b, Vec<float> c) {
  if constexpr (kHasFma) return Fma(a, b, c);
  return a * b + c;
}

// Whether a finite number is so far from 1 that a product's error could underflow or overflow.
NUMCAST_ALWAYS_INLINE auto IsExtreme(Vec<double> v) {
  const Vec<double> size = Abs(v);
  return ((size < 0x1p-400) & (size > 0)) | ((size > 0x1p400) & (size <= __DBL_MAX__));
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_
