// The kernels that find the scales of blocks and divide by them; scaled_kernels.h describes each.
#ifndef NUMCAST_KERNELS_QUANTIZE_BLOCK_QUANTIZERS_H_
#define NUMCAST_KERNELS_QUANTIZE_BLOCK_QUANTIZERS_H_

#include "kernels/cast/float_encoders.h"
#include "kernels/quantize/scaled_arithmetic.h"
#include "kernels/quantize/scaled_kernels.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::BlockParameters;
using internal::kMxBlockValues;
using internal::kNvBlockValues;

// The largest magnitude code in each of a vector's worth of blocks of bf16 or f32. load(i) gives
// a vector of codes from value i on, in any order. Codes order as their values do, NaNs last.
template <typename Lane, std::size_t kBlock, typename LoadCodes>
NUMCAST_ALWAYS_INLINE Vec<Signed<Lane>> BlockMaxima(const LoadCodes& load) {
  return MaxOfEach([&](std::size_t block) NUMCAST_INLINE_LAMBDA {
    const auto magnitudes = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      return AsSigned(load(block * kBlock + i) & LaneFormat<Lane>::kMagnitudeMask);
    };
    auto max = magnitudes(0);
#pragma GCC unroll 8
    for (std::size_t i = kLanes<Lane>; i < kBlock; i += kLanes<Lane>) max = Max(max, magnitudes(i));
    return max;
  });
}

template <std::size_t kBlock>
NUMCAST_ALWAYS_INLINE Vec<s32> F32BlockMaxima(const std::byte* in, std::size_t first) {
  const std::byte* start = in + first * kBlock * sizeof(float);
  return BlockMaxima<u32, kBlock>([start](std::size_t i) NUMCAST_INLINE_LAMBDA {
    if (i * sizeof(float) % 64 == 0) PrefetchAhead<64>(start + i * sizeof(float));
    return Load<u32>(start, i);
  });
}

// The e8m0 code for each finite maximum. The two formats have the same bias.
template <typename V>
NUMCAST_ALWAYS_INLINE V MxScaleCodes(V maxima, const BlockParameters& parameters) {
  using T = LaneOf<V>;
  using Source = LaneFormat<Unsigned<T>>;
  // The upper half of the subnormals is the binade of 2^-127, so stretch it over their field.
  const V stretched = Max(Min(maxima, Splat<T>(Source::kMantissaMask + 1)) + maxima -
                              Splat<T>(Source::kMantissaMask + 1),
                          V{});
  const auto increment = Splat<Unsigned<T>>(parameters.scale_increment >> (32 - kWidth<T>));
  const V field = AsSigned((AsUnsigned(stretched) + increment) >> Source::kMantissaBits);
  return Min(Max(field - Splat<T>(parameters.max_exponent), V{}), Splat<T>(0xfe));
}

// Stores one block of quotients. `divide` maps magnitudes, and may underflow or overflow.
template <std::size_t kBlock, typename Divide>
NUMCAST_ALWAYS_INLINE void DivideBlock(const std::byte* in, std::byte* out, std::size_t block,
                                       bool is_finite, Vec<float> max, const Divide& divide) {
#pragma GCC unroll 2
  for (std::size_t lane = 0; lane < kBlock; lane += kLanes<u32>) {
    const std::size_t i = block * kBlock + lane;
    Vec<u32> result{};
    if (__builtin_expect(is_finite, 1)) {
      const Vec<float> values = Load<float>(in, i);
      const Vec<float> magnitude = Abs(values);
      // All quotients below 2^-100 round alike, as long as they are not zero.
      const Vec<float> floor = MinOfFloats(magnitude, Splat<float>(0x1p-100f));
      const Vec<float> quotient = MinOfFloats(MaxOfFloats(divide(magnitude), floor), max);
      result = As<u32>(quotient) | (As<u32>(values) & ~F32::kMagnitudeMask);
    }
    Store(result, out, i);
  }
}

inline void DivideMx(const std::byte* in, std::size_t blocks, const BlockParameters& parameters,
                     std::byte* scales, std::byte* out) {
  constexpr s32 kNaN = 0xff;
  const Vec<float> max = Splat<float>(parameters.max_element);
  const Vec<float> units = Splat<float>(parameters.units);
  for (std::size_t first = 0; first < blocks; first += kLanes<u32>) {
    const Vec<s32> maxima = F32BlockMaxima<kMxBlockValues>(in, first);
    const auto is_finite = maxima < s32{F32::kInfinity};
    const Vec<s32> codes = MxScaleCodes(is_finite ? maxima : Vec<s32>{}, parameters);
    StoreNarrowed<u8>(is_finite ? codes : Splat<s32>(kNaN), scales, first);
    // Where the exponent field would be 0, the reciprocal is the subnormal 2^-127.
    float reciprocals[kLanes<u32>];
    Store(Max((2 * F32::kBias - codes) << F32::kMantissaBits, Splat<s32>(F32::kQuietBit)),
          reciprocals);
    for (std::size_t i = 0; i < kLanes<u32>; ++i) {
      const Vec<float> reciprocal = Splat<float>(reciprocals[i]);
      DivideBlock<kMxBlockValues>(in, out, first + i, scales[first + i] != std::byte{kNaN}, max,
                                  [=](Vec<float> magnitude) NUMCAST_INLINE_LAMBDA {
                                    return magnitude * reciprocal * units;
                                  });
    }
  }
}

// Multiplies a block by a reciprocal that has been rounded twice, which leaves each product within
// 3 last places of its quotient. Stores nothing and returns false if one is that near to a number
// of 3 bits, as fp4's values and their midpoints are; otherwise it rounds as the quotient does.
NUMCAST_ALWAYS_INLINE bool EstimateNvBlock(const std::byte* in, std::byte* out, std::size_t block,
                                           float reciprocal) {
  constexpr std::size_t kVectors = kNvBlockValues / kLanes<u32>;
  constexpr u32 kBetween = (F32::kMantissaMask >> 2) & ~7u;
  Vec<float> products[kVectors];
  Vec<u32> doubtful{};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kVectors; ++i) {
    const Vec<float> values = Load<float>(in, block * kNvBlockValues + i * kLanes<u32>);
    products[i] = values * reciprocal;
    doubtful |= ((As<u32>(products[i]) + 4) & kBetween) == 0 ? As<u32>(values) : Vec<u32>{};
  }
  if (AnyBitSet(doubtful & F32::kMagnitudeMask)) return false;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kVectors; ++i) {
    Store(products[i], out, block * kNvBlockValues + i * kLanes<u32>);
  }
  return true;
}

template <bool kEstimates>
void DivideNv(const std::byte* in, std::size_t blocks, const BlockParameters& parameters,
              std::byte* scales, std::byte* out) {
  constexpr u32 kNaN = 0x7f;
  const FloatEncoder<u32, kNearestEvenRule> encode(*parameters.cast);
  const float tensor_scale = parameters.tensor_scale;
  const Vec<double> per_max = Splat<double>(1 / (double{tensor_scale} * parameters.max_element));
  for (std::size_t first = 0; first < blocks; first += kLanes<u32>) {
    const Vec<s32> maxima = F32BlockMaxima<kNvBlockValues>(in, first);
    const Vec<u32> codes = encode(As<u32>(QuotientByReciprocal(As<float>(maxima), per_max)));
    StoreNarrowed<u8>(maxima < s32{F32::kInfinity} ? Max(codes, Splat<u32>(1)) : Splat<u32>(kNaN),
                      scales, first);
  }

  const Vec<float> max = Splat<float>(parameters.max_element);
  const u32* scale_values = parameters.scale_values;
  for (std::size_t block = 0; block < blocks; ++block) {
    const auto code = static_cast<u8>(scales[block]);
    const auto scale = BitCast<float>(scale_values[code]);
    if (kEstimates && code != kNaN && EstimateNvBlock(in, out, block, 1 / (tensor_scale * scale))) {
      continue;
    }
    const Vec<double> reciprocal = Splat<double>(1 / (double{tensor_scale} * scale));
    DivideBlock<kNvBlockValues>(in, out, block, code != kNaN, max,
                                [=](Vec<float> magnitude) NUMCAST_INLINE_LAMBDA {
                                  return QuotientByReciprocal(magnitude, reciprocal);
                                });
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_BLOCK_QUANTIZERS_H_
