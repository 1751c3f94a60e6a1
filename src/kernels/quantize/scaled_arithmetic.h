// Products and quotients of f32 lanes that a later rounding can treat as exact.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_

#include "kernels/cast/float_loaders.h"
#include "kernels/cast/rounding.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using F32 = LaneFormat<u32>;

// The bits that f64's mantissa has below f32's.
inline constexpr u64 kBeyondF32 =
    internal::LowBits(LaneFormat<u64>::kMantissaBits - F32::kMantissaBits);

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

// values / divisor rounded to odd, as far as its top 18 bits and whether more follow, if that is a
// normal f32. The divisor has at most 28 bits.
//
// A quotient either is a number of 18 bits or is 2^-46 of itself away from all of them, which is 64
// last places of an f64. The product is within 3 places, so dropping 4 bits tells the two apart.
NUMCAST_ALWAYS_INLINE Vec<float> QuotientByReciprocal(Vec<float> values, Vec<double> reciprocal) {
  const auto to_odd = [reciprocal](Vec<double> half) NUMCAST_INLINE_LAMBDA {
    const Vec<u64> codes = As<u64>(half * reciprocal) + 8;
    return As<double>((codes | ((codes & (kBeyondF32 - 15)) + kBeyondF32)) & ~kBeyondF32);
  };
  return F64ToF32(to_odd(Widen<0>(values)), to_odd(Widen<1>(values)));
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALED_ARITHMETIC_H_
