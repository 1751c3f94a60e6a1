// The kernels of linear quantization; scaled_kernels.h describes each.
#ifndef NUMCAST_KERNELS_QUANTIZE_LINEAR_QUANTIZERS_H_
#define NUMCAST_KERNELS_QUANTIZE_LINEAR_QUANTIZERS_H_

#include "kernels/loop.h"
#include "kernels/quantize/scaled_arithmetic.h"
#include "kernels/quantize/scaled_kernels.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::LinearOperands;

// Far outside 16 bits, and far from overflowing 32.
inline constexpr s32 kFarInteger = 1 << 20;

inline void Repeat(const std::byte* scales, std::size_t count, std::size_t times, std::byte* out) {
  for (std::size_t scale = 0; scale < count; ++scale) {
    const Vec<u32> copies = Splat<u32>(Load<u32, 1>(scales, scale)[0]);
    for (std::size_t i = 0; i < times; i += 2 * kLanes<u32>) {
      Store(copies, out, scale * times + i);
      Store(copies, out, scale * times + i + kLanes<u32>);
    }
  }
}

// Calls step(i, values, scales, zero points) for each vector. Absent zero points are 0.
template <bool kHasZeroPoints, typename Step>
NUMCAST_ALWAYS_INLINE void ForEachVector(const LinearOperands operands, std::byte* out,
                                         const Step& step) {
  ForEachStep<4, 4, kLanes<u32>>(
      {operands.in, out, operands.count}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const std::size_t at = i & operands.scale_mask;
        step(i, Load<float>(operands.in, i), Load<float>(operands.scales, at),
             kHasZeroPoints ? Load<float>(operands.zero_points, at) : Vec<float>{});
      });
}

template <typename Float>
void Divide(const LinearOperands& operands, std::byte* out) {
  ForEachVector<false>(
      operands, out, [out](std::size_t i, auto values, auto scales, auto) NUMCAST_INLINE_LAMBDA {
        if constexpr (std::is_same_v<Float, float>) {
          Store(WithCanonicalNaN(values / scales), out, i);
        } else {
          Store(WithCanonicalNaN(Widen<0>(values) / Widen<0>(scales)), out, i);
          Store(WithCanonicalNaN(Widen<1>(values) / Widen<1>(scales)), out, i + kLanes<double>);
        }
      });
}

// The integers are at most kFarInteger.
NUMCAST_ALWAYS_INLINE Vec<s32> Shifted(Vec<s32> integers, Vec<float> zero_points) {
  return Max(integers, Splat<s32>(-kFarInteger)) + RoundToInteger<s32>(zero_points);
}

inline void AddZeroPoints(const LinearOperands& operands, std::byte* out) {
  ForEachVector<true>(
      operands, out, [out](std::size_t i, auto, auto, auto zero_points) NUMCAST_INLINE_LAMBDA {
        Store(Shifted(Min(Load<s32>(out, i), Splat<s32>(kFarInteger)), zero_points), out, i);
      });
}

inline void DivideAndShift(const LinearOperands& operands, std::byte* out) {
  ForEachVector<true>(
      operands, out,
      [out](std::size_t i, auto values, auto scales, auto zero_points) NUMCAST_INLINE_LAMBDA {
        Store(Shifted(RoundToS32AtMost(values / scales, Splat<float>(kFarInteger)), zero_points),
              out, i);
      });
}

template <bool kToOdd>
void ShiftAndMultiply(const LinearOperands& operands, std::byte* out) {
  const auto step = [out](std::size_t i, auto elements, auto scales,
                          auto zero_points) NUMCAST_INLINE_LAMBDA {
    const Vec<float> steps = elements - zero_points;
    Store(WithCanonicalNaN(kToOdd ? ProductToOdd(steps, scales) : steps * scales), out, i);
  };
  if (operands.zero_points == nullptr) return ForEachVector<false>(operands, out, step);
  ForEachVector<true>(operands, out, step);
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_LINEAR_QUANTIZERS_H_
