// Roundings that the processor lacks, built from its nearest-even results and their exact errors.
// All of this needs the nearest-even mode.
#ifndef NUMCAST_KERNELS_ARITHMETIC_EXACT_ARITHMETIC_H_
#define NUMCAST_KERNELS_ARITHMETIC_EXACT_ARITHMETIC_H_

#include "kernels/cast/rounding.h"
#include "numcast/rounding.h"
#include "simd/float_math.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

template <typename V>
using BitsFor = Unsigned<LaneOf<V>>;
template <typename V>
using FormatFor = LaneFormat<BitsFor<V>>;

template <typename V>
NUMCAST_ALWAYS_INLINE V Magnitude(V v) {
  return As<LaneOf<V>>(AsUnsigned(v) & FormatFor<V>::kMagnitudeMask);
}

// The least normal number times 2^kBinades.
template <typename V, int kBinades>
NUMCAST_ALWAYS_INLINE V LeastNormalTimes() {
  return As<LaneOf<V>>(Splat<BitsFor<V>>(BitsFor<V>{kBinades + 1} << FormatFor<V>::kMantissaBits));
}

template <typename V>
NUMCAST_ALWAYS_INLINE auto IsFinite(V v) {
  return Magnitude(v) < As<LaneOf<V>>(Splat<BitsFor<V>>(FormatFor<V>::kInfinity));
}

// A number as its nearest float plus the rest. After any overflow `error` is not finite.
template <typename V>
struct Expansion {
  V value;
  V error;
};

// Knuth's two-sum.
template <typename V>
NUMCAST_ALWAYS_INLINE Expansion<V> ExactSum(V a, V b) {
  const V sum = a + b;
  const V b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// Exact except where ProductErrorUnderflows.
template <typename V>
NUMCAST_ALWAYS_INLINE Expansion<V> ExactProduct(V a, V b) {
  const V product = a * b;
  if constexpr (kHasFma) {
    return {product, Fma(a, b, -product)};
  } else {
    // Dekker's product: halves of the significands multiply exactly.
    const V splitter = Splat<LaneOf<V>>((1 << (FormatFor<V>::kMantissaBits + 2) / 2) + 1);
    const V a_high = a * splitter - (a * splitter - a);
    const V b_high = b * splitter - (b * splitter - b);
    const V a_low = a - a_high;
    const V b_low = b - b_high;
    return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
  }
}

template <typename V>
NUMCAST_ALWAYS_INLINE auto ProductErrorUnderflows(V a, V b) {
  return (Magnitude(a * b) < LeastNormalTimes<V, FormatFor<V>::kMantissaBits + 2>()) & (a != 0) &
         (b != 0);
}

// The code of the number rounded toward zero, where it is inexact.
template <typename V>
NUMCAST_ALWAYS_INLINE auto InnerNeighbour(Expansion<V> x) {
  const auto signs_differ = (AsUnsigned(x.value) ^ AsUnsigned(x.error)) >> (kWidth<LaneOf<V>> - 1);
  return AsUnsigned(x.value) - signs_differ;
}

// The next three functions return x.value if x.error is NaN.
template <typename V>
NUMCAST_ALWAYS_INLINE V RoundToOdd(Expansion<V> x) {
  return Magnitude(x.error) > 0 ? As<LaneOf<V>>(InnerNeighbour(x) | 1) : x.value;
}

template <typename V>
NUMCAST_ALWAYS_INLINE V RoundTiesAway(Expansion<V> x) {
  const V outer = As<LaneOf<V>>(AsUnsigned(x.value) + 1);
  return (outer - x.value) - x.error == x.error ? outer : x.value;
}

template <typename V>
NUMCAST_ALWAYS_INLINE V RoundDirected(Expansion<V> x, Rounding mode) {
  const auto negative = AsUnsigned(x.value) >> (kWidth<LaneOf<V>> - 1);
  auto code = InnerNeighbour(x);
  if (mode == Rounding::kUp) code += 1 - negative;
  if (mode == Rounding::kDown) code += negative;
  return Magnitude(x.error) > 0 ? As<LaneOf<V>>(code) : x.value;
}

// A result, and a mask of the rare lanes where it may be wrong.
template <typename V>
struct Attempt {
  V result;
  Vec<Signed<LaneOf<V>>> doubtful;
};

template <typename V>
NUMCAST_ALWAYS_INLINE Attempt<V> Certain(V result) {
  return {result, AsSigned(V{})};
}

template <typename V>
NUMCAST_ALWAYS_INLINE Attempt<V> AddTiesAway(V a, V b) {
  const Expansion<V> sum = ExactSum(a, b);
  return {RoundTiesAway(sum), IsFinite(sum.value) & ~IsFinite(sum.error)};
}

template <typename V>
NUMCAST_ALWAYS_INLINE Attempt<V> MultiplyTiesAway(V a, V b) {
  const Expansion<V> product = ExactProduct(a, b);
  return {RoundTiesAway(product),
          ProductErrorUnderflows(a, b) | (IsFinite(product.value) & ~IsFinite(product.error))};
}

// A quotient can be a tie only among the subnormals.
template <typename V>
NUMCAST_ALWAYS_INLINE auto QuotientMayTie(V a, V quotient) {
  return Magnitude(quotient) < (a == 0 ? V{} : LeastNormalTimes<V, 0>());
}

// a * b + c in `mode`, which is not kToOdd. kShortOperands says that the lanes hold a * b exactly.
// The result is then rounded to odd instead, ready for a second rounding in `mode`.
template <bool kShortOperands, typename V>
NUMCAST_ALWAYS_INLINE Attempt<V> MultiplyAddInSteps(V a, V b, V c, Rounding mode) {
  const V product = a * b;
  const Expansion<V> high = ExactSum(product, c);
  Expansion<V> sum = high;
  V result;
  if constexpr (kShortOperands) {
    result = RoundToOdd(sum);
  } else {
    // Boldo and Melquiond's method: the two errors, added to odd, stand in for their exact sum.
    sum = ExactSum(high.value, RoundToOdd(ExactSum(high.error, ExactProduct(a, b).error)));
    result = sum.value;
    if (kHasFma || mode == Rounding::kNearestAway) {
      result = RoundTiesAway(sum);
    } else if (mode != Rounding::kNearestEven) {
      result = RoundDirected(sum, mode);
    }
  }
  const auto signs = mode == Rounding::kDown ? AsUnsigned(product) | AsUnsigned(c)
                                             : AsUnsigned(product) & AsUnsigned(c);
  result = sum.value == 0 ? As<LaneOf<V>>(signs & ~FormatFor<V>::kMagnitudeMask) : result;

  const auto special = ~IsFinite(a) | ~IsFinite(b) | (~IsFinite(c) & IsFinite(product));
  return {special ? high.value : result,
          ~special & (~IsFinite(sum.error) | ProductErrorUnderflows(a, b))};
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_ARITHMETIC_EXACT_ARITHMETIC_H_
