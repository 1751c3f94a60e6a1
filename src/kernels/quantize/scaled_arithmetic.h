// Products and quotients of f32 lanes that a later rounding can treat as exact.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_

#include <limits>

#include "kernels/cast/lane_format.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

template <typename Float>
inline constexpr Float kInfinite = std::numeric_limits<Float>::infinity();

// Far outside 16 bits, and far from overflowing 32.
inline constexpr s32 kFarInteger = 1 << 20;

// Processors disagree on the sign and payload of the NaNs that they make.
template <typename V>
NUMCAST_ALWAYS_INLINE V WithCanonicalNaN(V v) {
  using Lane = Unsigned<LaneOf<V>>;
  const Vec<Lane> nan = Splat<Lane>(LaneFormat<Lane>::kInfinity | LaneFormat<Lane>::kQuietBit);
  return As<LaneOf<V>>(IsNumber(v) ? AsUnsigned(v) : nan);
}

// a * b, for a target of 16 bits or fewer that is rounded to nearest-even.
NUMCAST_ALWAYS_INLINE Vec<float> ProductToOdd(Vec<float> a, Vec<float> b) {
  const auto times = [](Vec<double> x, Vec<double> y) NUMCAST_INLINE_LAMBDA { return x * y; };
  return NarrowedToOdd<16>(Each(times, Widened(a), Widened(b)));
}

NUMCAST_ALWAYS_INLINE Doubles DividedBy(const Doubles& values, double divisor) {
  return Each([divisor](Vec<double> v) NUMCAST_INLINE_LAMBDA { return v / divisor; }, values);
}

// Rounds to odd the number that exceeds `rounded` by `error`, or toward zero without `sticky`.
template <typename V>
NUMCAST_ALWAYS_INLINE V WithError(V rounded, V error, bool sticky = true) {
  using Lane = Unsigned<LaneOf<V>>;
  const Vec<Lane> too_large = (AsUnsigned(error) ^ AsUnsigned(rounded)) >> (kWidth<Lane> - 1);
  const Vec<Lane> moved = (AsUnsigned(rounded) - too_large) | Splat<Lane>(sticky ? 1 : 0);
  return Abs(error) > 0 ? As<LaneOf<V>>(moved) : rounded;
}

// a * b + c, where it does not matter whether the product is rounded.
NUMCAST_ALWAYS_INLINE Vec<float> MultiplyAdd(Vec<float> a, Vec<float> b, Vec<float> c) {
  if constexpr (kHasFma) return Fma(a, b, c);
  return a * b + c;
}

// What the product with the reciprocal misses is exact in a fused multiply-add, and a second one
// mends most of it. A zero keeps its sign.
template <typename V>
NUMCAST_ALWAYS_INLINE V RefinedQuotient(V values, V scale, V reciprocal) {
  const V estimate = values * reciprocal;
  return Fma(-Fma(estimate, scale, -values), reciprocal, estimate);
}

// For a moderate scale, with Fma. It is NaN if the quotient is not finite.
NUMCAST_ALWAYS_INLINE Vec<float> QuotientToOdd(Vec<float> values, Vec<float> scale,
                                               Vec<float> reciprocal, bool sticky = true) {
  const Vec<float> quotients = RefinedQuotient(values, scale, reciprocal);
  return WithError(quotients, Fma(-quotients, scale, values), sticky);
}

// Whether a finite number is so far from 1 that a product's error could underflow or overflow.
NUMCAST_ALWAYS_INLINE auto IsExtreme(Vec<double> v) {
  const Vec<double> size = Abs(v);
  return ((size < 0x1p-400) & (size > 0)) | ((size > 0x1p400) & (size < kInfinite<double>));
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_
