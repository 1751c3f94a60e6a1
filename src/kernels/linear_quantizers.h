// The kernels of linear quantization; scaled_kernels.h describes each.
#ifndef NUMCAST_KERNELS_LINEAR_QUANTIZERS_H_
#define NUMCAST_KERNELS_LINEAR_QUANTIZERS_H_

#include "kernels/loop.h"
#include "kernels/scaled_arithmetic.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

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

template <typename Float>
void Divide(const std::byte* in, const std::byte* scales, std::size_t count, std::byte* out) {
  ForEachStep<4, 0, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const Vec<float> a = Load<float>(in, i);
    const Vec<float> b = Load<float>(scales, i);
    if constexpr (std::is_same_v<Float, float>) {
      Store(WithCanonicalNaN(a / b), out, i);
    } else {
      Store(WithCanonicalNaN(Widen<0>(a) / Widen<0>(b)), out, i);
      Store(WithCanonicalNaN(Widen<1>(a) / Widen<1>(b)), out, i + kLanes<double>);
    }
  });
}

// The integers are at most kFarInteger.
NUMCAST_ALWAYS_INLINE Vec<s32> Shifted(Vec<s32> integers, Vec<float> zero_points) {
  return Max(integers, Splat<s32>(-kFarInteger)) + RoundToInteger<s32>(zero_points);
}

inline void AddZeroPoints(std::byte* integers, const std::byte* zero_points, std::size_t count) {
  for (std::size_t i = 0; i < count; i += kLanes<u32>) {
    const Vec<s32> bounded = Min(Load<s32>(integers, i), Splat<s32>(kFarInteger));
    Store(Shifted(bounded, Load<float>(zero_points, i)), integers, i);
  }
}

inline void DivideAndShift(const std::byte* in, const std::byte* scales,
                           const std::byte* zero_points, std::size_t count, std::byte* out) {
  ForEachStep<4, 0, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const Vec<s32> rounded =
        RoundToS32AtMost(Load<float>(in, i) / Load<float>(scales, i), Splat<float>(kFarInteger));
    Store(Shifted(rounded, Load<float>(zero_points, i)), out, i);
  });
}

template <bool kToOdd>
void ShiftAndMultiply(const std::byte* in, const std::byte* scales, const std::byte* zero_points,
                      std::size_t count, std::byte* out) {
  ForEachStep<0, 4, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
    Vec<float> values = Load<float>(in, i);
    if (zero_points != nullptr) values -= Load<float>(zero_points, i);
    const Vec<float> scale = Load<float>(scales, i);
    Store(WithCanonicalNaN(kToOdd ? ProductToOdd(values, scale) : values * scale), out, i);
  });
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_LINEAR_QUANTIZERS_H_
