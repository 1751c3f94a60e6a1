#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/loss/loss_kernels.h"

#include "kernels/quantize/scaled_arithmetic.h"
#include "simd/bits.h"
#include "simd/float_math.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::ChunkLoss;
using internal::kC128Lanes;
using internal::kF32Lanes;
using internal::kF64Lanes;
using internal::kScaledLanes;
using internal::kSquareSums;
using internal::LossLanes;
using internal::LossLimits;
using internal::LossOperand;
using internal::Magnitudes;

using Numbers = Vec<double>;
using Mask = Vec<u64>;  // All ones or zero, so subtracting one counts it.

constexpr double kInfinity = __builtin_inf();

template <typename Comparison>
NUMCAST_ALWAYS_INLINE Mask Where(Comparison comparison) {
  return As<u64>(comparison);
}

NUMCAST_ALWAYS_INLINE Numbers OrZero(Mask mask, Numbers v) { return As<double>(mask & As<u64>(v)); }

template <typename V>
NUMCAST_ALWAYS_INLINE u64 SumOfLanes(V v) {
  return CombineLanes(v, [](V a, V b) NUMCAST_INLINE_LAMBDA { return a + b; });
}

template <std::size_t kPart>
struct PartOfPairs {
  static constexpr int Source(std::size_t lane) { return static_cast<int>(2 * lane + kPart); }
};

struct Values {
  Numbers real;
  Numbers imaginary;  // Only from kC128Lanes.
  Numbers quantum;    // Only from kScaledLanes: what an element of 1 stands for.
};

// Every step is exact.
template <LossLanes kKind>
NUMCAST_ALWAYS_INLINE Values LoadValues(const LossOperand& operand, std::size_t i) {
  const auto widen = [i](const std::byte* floats) NUMCAST_INLINE_LAMBDA {
    return F32ToF64(Load<float, kLanes<double>>(floats, i));
  };
  Values values{};
  if constexpr (kKind == kF32Lanes) values.real = widen(operand.values);
  if constexpr (kKind == kF64Lanes) values.real = Load<double>(operand.values, i);
  if constexpr (kKind == kScaledLanes) {
    values.quantum = widen(operand.scales) * operand.tensor_scale;
    values.real = widen(operand.values) * values.quantum;
  }
  if constexpr (kKind == kC128Lanes) {
    const Numbers first = Load<double>(operand.values, 2 * i);
    const Numbers second = Load<double>(operand.values, 2 * i + kLanes<double>);
    values.real = Shuffle<PartOfPairs<0>>(first, second);
    values.imaginary = Shuffle<PartOfPairs<1>>(first, second);
  }
  return values;
}

template <LossLanes kKind>
NUMCAST_ALWAYS_INLINE Mask Extremes(const Values& values, double most) {
  const auto extremes = [most](Numbers v) NUMCAST_INLINE_LAMBDA {
    const Numbers size = Abs(v);
    return (Where(size >= most) & Where(size < kInfinity)) |
           (Where(size < internal::kLeastSquared) & Where(size > 0));
  };
  if constexpr (kKind == kF64Lanes) return extremes(values.real);
  if constexpr (kKind == kC128Lanes) return extremes(values.real) | extremes(values.imaginary);
  return Mask{};
}

// Partial sums that are the same for every width of vector.
struct SquareSums {
  static constexpr std::size_t kVectors = kSquareSums / kLanes<double>;

  NUMCAST_ALWAYS_INLINE void Add(std::size_t vector, Numbers v) { sums[vector] += v * v; }

  // The square of an f32 is exact, so a fused multiply-add gives the same bits.
  NUMCAST_ALWAYS_INLINE void AddF32(std::size_t vector, Numbers v) {
    if constexpr (kHasFma) sums[vector] = Fma(v, v, sums[vector]);
    if constexpr (!kHasFma) Add(vector, v);
  }

  NUMCAST_ALWAYS_INLINE double Total() const {
    double total = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kSquareSums; ++i) {
      total += sums[i / kLanes<double>][i % kLanes<double>];
    }
    return total;
  }

  Numbers sums[kVectors] = {};
};

enum class Outcome : u8 { kDone, kExtreme, kSpecial };

// Without kSpecials, this assumes that all values are finite and in range, and reports if not.
template <LossLanes kSource, LossLanes kResult, bool kSpecials>
NUMCAST_ALWAYS_INLINE Outcome ComparePass(const LossOperand source, const LossOperand result,
                                          std::size_t count, const LossLimits limits,
                                          ChunkLoss& loss) {
  SquareSums error_squares, source_squares;
  Mask overflowed{}, lost_infinities{}, lost_nans{}, became_nan{}, clipped{};
  Mask lost_imaginary{}, became_zero{}, extremes{};
  Numbers lowest{}, highest{};
  for (std::size_t first = 0; first < count; first += kSquareSums) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < SquareSums::kVectors; ++k) {
      const Values from = LoadValues<kSource>(source, first + k * kLanes<double>);
      const Values to = LoadValues<kResult>(result, first + k * kLanes<double>);
      extremes |= Extremes<kSource>(from, limits.most) | Extremes<kResult>(to, limits.most);
      const Numbers x = from.real, y = to.real;
      const Mask is_past_scale =
          kResult == kScaledLanes ? Where(Abs(x) > Abs(to.quantum) * limits.max_element) : Mask{};
      Mask is_nonzero = Where(x != 0);
      Mask is_measured = ~Mask{};
      if constexpr (kSpecials) {
        const Mask is_finite = Where(Abs(x) < kInfinity);
        const Mask is_number = Where(IsNumber(y));
        const Mask overflows =
            Where(x <= limits.low) | Where(x >= limits.high) | Where(Abs(y) == kInfinity);
        overflowed -= is_finite & overflows;
        lost_infinities -= Where(Abs(x) == kInfinity) & Where(x != y);
        lost_nans -= ~Where(IsNumber(x)) & is_number;
        became_nan -= is_finite & ~overflows & ~is_number;
        clipped -= is_finite & ~overflows & is_past_scale;
        if constexpr (kSource == kC128Lanes) is_nonzero |= Where(from.imaginary != 0);
        is_nonzero &= is_finite;
        is_measured = is_finite & Where(Abs(y) < kInfinity);
      } else {
        clipped -= is_past_scale;
        // A block format's range is symmetric.
        if constexpr (kResult != kScaledLanes) lowest = MinOfFloats(lowest, x);
        highest = MaxOfFloats(highest, kResult == kScaledLanes ? Abs(x) : x);
      }
      became_zero -= is_nonzero & Where(y == 0);
      error_squares.Add(k, OrZero(is_measured, y - x));
      if constexpr (kSource == kF32Lanes) source_squares.AddF32(k, OrZero(is_measured, x));
      if constexpr (kSource != kF32Lanes) source_squares.Add(k, OrZero(is_measured, x));
      if constexpr (kSource == kC128Lanes) {
        lost_imaginary -= Where(from.imaginary != 0);
        const Numbers dropped = OrZero(Where(Abs(from.imaginary) < kInfinity), from.imaginary);
        error_squares.Add(k, dropped);
        source_squares.Add(k, dropped);
      }
    }
  }
  if (AnyBitSet(extremes)) return Outcome::kExtreme;
  loss = {SumOfLanes(overflowed),  SumOfLanes(lost_infinities), SumOfLanes(lost_nans),
          SumOfLanes(became_nan),  SumOfLanes(clipped),         SumOfLanes(lost_imaginary),
          SumOfLanes(became_zero), error_squares.Total(),       source_squares.Total()};
  if (kSpecials) return Outcome::kDone;
  // An infinity or a NaN on either side reaches the sum of the errors.
  const bool is_ordinary = loss.error_squares < kInfinity &&
                           !AnyBitSet(Where(lowest <= limits.low) | Where(highest >= limits.high));
  return is_ordinary ? Outcome::kDone : Outcome::kSpecial;
}

template <LossLanes kSource, LossLanes kResult>
bool Compare(const LossOperand& source, const LossOperand& result, std::size_t count,
             const LossLimits& limits, ChunkLoss& loss) {
  Outcome outcome = Outcome::kSpecial;
  if constexpr (kSource != kC128Lanes) {
    outcome = ComparePass<kSource, kResult, false>(source, result, count, limits, loss);
  }
  if (outcome == Outcome::kSpecial) {
    outcome = ComparePass<kSource, kResult, true>(source, result, count, limits, loss);
  }
  return outcome == Outcome::kDone;
}

template <typename Code>
void ScanMagnitudes(const std::byte* in, std::size_t count, u64 threshold, Magnitudes& magnitudes) {
  using V = Vec<Signed<Code>>;
  constexpr auto kMagnitude = static_cast<Code>(static_cast<Code>(~u64{0}) >> 1);
  const V limit = Splat<Signed<Code>>(threshold);
  V max{}, above{};
  Vec<Code> signs{};
  // Each turn takes two vectors, so that no sum waits for the one before.
  for (std::size_t i = 0; i < count; i += 2 * kLanes<Code>) {
    const Vec<Code> a = Load<Code>(in, i), b = Load<Code>(in, i + kLanes<Code>);
    const V first = AsSigned(a & kMagnitude), second = AsSigned(b & kMagnitude);
    max = Max(max, Max(first, second));
    above -= As<Signed<Code>>(first > limit) + As<Signed<Code>>(second > limit);
    signs |= a | b;
  }
  const u64 largest = CombineLanes(AsUnsigned(max), [](auto a, auto b) NUMCAST_INLINE_LAMBDA {
    return AsUnsigned(Max(AsSigned(a), AsSigned(b)));
  });
  magnitudes.max = Max(magnitudes.max, largest);
  magnitudes.above_threshold += SumOfLanes(AsUnsigned(above));
  magnitudes.any_negative |= AnyBitSet(signs & static_cast<Code>(~kMagnitude));
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const LossKernels& LossKernels::For<simd::kIsa>() {
  using simd::Compare;
  static constexpr LossKernels kKernels = {
      {{Compare<kF32Lanes, kF32Lanes>, Compare<kF32Lanes, kF64Lanes>,
        Compare<kF32Lanes, kScaledLanes>},
       {Compare<kF64Lanes, kF32Lanes>, Compare<kF64Lanes, kF64Lanes>,
        Compare<kF64Lanes, kScaledLanes>},
       {Compare<kScaledLanes, kF32Lanes>, Compare<kScaledLanes, kF64Lanes>},
       {Compare<kC128Lanes, kF32Lanes>, Compare<kC128Lanes, kF64Lanes>}},
      simd::ScanMagnitudes<simd::u16>,
      simd::ScanMagnitudes<simd::u32>,
      simd::ScanMagnitudes<simd::u64>};
  return kKernels;
}

}  // namespace numcast::internal

#endif
