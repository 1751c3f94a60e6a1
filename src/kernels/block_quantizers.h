// The kernels that find the scales of blocks and divide by them; scaled_kernels.h describes each.
#ifndef NUMCAST_KERNELS_BLOCK_QUANTIZERS_H_
#define NUMCAST_KERNELS_BLOCK_QUANTIZERS_H_

#include "kernels/bit_packing.h"
#include "kernels/float_encoders.h"
#include "kernels/scaled_arithmetic.h"
#include "kernels/scaled_kernels.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::BlockParameters;
using internal::kChunkValues;
using internal::kMxBlockValues;
using internal::kNvBlockValues;

// The largest magnitude code in each of a vector's worth of blocks of bf16 or f32, from block
// `first` on. Codes order as their values do, and NaNs come last.
template <typename Lane, std::size_t kBlock>
NUMCAST_ALWAYS_INLINE Vec<Signed<Lane>> BlockMaxima(const std::byte* in, std::size_t first) {
  return MaxOfEach(
      [in = in + first * kBlock * sizeof(Lane)](std::size_t block) NUMCAST_INLINE_LAMBDA {
        const auto load = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          return AsSigned(Load<Lane>(in, block * kBlock + i) & LaneFormat<Lane>::kMagnitudeMask);
        };
        auto max = load(0);
#pragma GCC unroll 8
        for (std::size_t i = kLanes<Lane>; i < kBlock; i += kLanes<Lane>) max = Max(max, load(i));
        return max;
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
    const Vec<s32> maxima = BlockMaxima<u32, kMxBlockValues>(in, first);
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

inline void DivideNv(const std::byte* in, std::size_t blocks, const BlockParameters& parameters,
                     std::byte* scales, std::byte* out) {
  constexpr u32 kNaN = 0x7f;
  const FloatEncoder<u32, kNearestEvenRule> encode(*parameters.cast);
  const Vec<float> max = Splat<float>(parameters.max_element);
  const double tensor_scale = parameters.tensor_scale;
  const Vec<double> per_max = Splat<double>(1 / (tensor_scale * parameters.max_element));
  const u32* scale_values = parameters.scale_values;
  for (std::size_t first = 0; first < blocks; first += kLanes<u32>) {
    const Vec<s32> maxima = BlockMaxima<u32, kNvBlockValues>(in, first);
    const Vec<u32> codes = encode(As<u32>(QuotientByReciprocal(As<float>(maxima), per_max)));
    StoreNarrowed<u8>(maxima < s32{F32::kInfinity} ? Max(codes, Splat<u32>(1)) : Splat<u32>(kNaN),
                      scales, first);
    for (std::size_t block = first; block < first + kLanes<u32>; ++block) {
      const auto code = static_cast<u8>(scales[block]);
      const Vec<double> reciprocal =
          Splat<double>(1 / (tensor_scale * __builtin_bit_cast(float, scale_values[code])));
      DivideBlock<kNvBlockValues>(in, out, block, code != kNaN, max,
                                  [=](Vec<float> magnitude) NUMCAST_INLINE_LAMBDA {
                                    return QuotientByReciprocal(magnitude, reciprocal);
                                  });
    }
  }
}

template <Vec<u32> (*kLoad)(const std::byte*, std::size_t)>
void ChunkToOddBF16(const std::byte* in, std::byte* out) {
#pragma GCC unroll 2
  for (std::size_t i = 0; i < kChunkValues; i += kLanes<u16>) {
    Store(FromPackOrder(ToOddBF16(PackHalves(kLoad(in, i), kLoad(in, i + kLanes<u32>)))), out, i);
  }
}

// It never multiplies: the scale moves the point from which the encoder counts binades.
template <int kBits, int kMantissaBits>
bool EncodeMx(const std::byte* in, const BlockParameters& parameters, std::byte* scales,
              std::byte* elements, const std::byte* upcoming) {
  using Source = LaneFormat<u16>;
  constexpr std::size_t kBlocks = kChunkValues / kMxBlockValues;
  constexpr s16 kBinade = 1 << Source::kMantissaBits;
  const SmallFloatEncoder<kMantissaBits, kNearestEvenRule> encode(*parameters.cast);

  u16 origins[kBlocks];
  for (std::size_t first = 0; first < kBlocks; first += kLanes<u16>) {
    const Vec<s16> maxima = BlockMaxima<u16, kMxBlockValues>(in, first);
    const Vec<s16> codes = MxScaleCodes(Min(maxima, Splat<s16>(Source::kInfinity - 1)), parameters);
    const Vec<s16> origin = AsSigned(encode.origin()) + (codes - s16{Source::kBias}) * kBinade;
    if (AnyBitSet(origin < kBinade || maxima >= s16{Source::kInfinity} ? maxima : Vec<s16>{})) {
      return false;
    }
    StoreNarrowed<u8>(codes, scales, first);
    Store(Max(origin, Splat<s16>(kBinade)), origins, first);
  }
  // A load can fill a vector with 32 bits, but with 16 only through a shuffle.
  u32 origin_pairs[kBlocks];
  for (std::size_t first = 0; first < kBlocks; first += kLanes<u32>) {
    const Vec<u32> origin = LoadWidened<u32, u16>(origins, first);
    Store(origin << 16 | origin, origin_pairs, first);
  }

  const auto origin_at = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    return As<u16>(Splat<u32>(origin_pairs[i / kMxBlockValues]));
  };
  for (std::size_t i = 0; i < kChunkValues; i += kLanes<u8>) {
#pragma GCC unroll 4
    for (std::size_t line = 0; line < kLanes<u8>; line += 16) {
      __builtin_prefetch(upcoming + (i + line) * sizeof(float));
    }
    const std::size_t next = i + kLanes<u16>;
    const Vec<u8> codes = FromPackOrder(
        encode.Scaled(Load<u16>(in, i), origin_at(i), Load<u16>(in, next), origin_at(next)));
    if constexpr (kBits == 8) {
      Store(codes, elements, i);
    } else {
      StorePacked<kBits>(codes, elements, i);
    }
  }
  return true;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_BLOCK_QUANTIZERS_H_
