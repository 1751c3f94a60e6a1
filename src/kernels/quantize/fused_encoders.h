// The kernels from values straight to elements; encode_kernels.h describes them. None divides for
// an exact quotient: a product with the reciprocal is close, and each shows how it gets from there.
#ifndef NUMCAST_KERNELS_QUANTIZE_FUSED_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_FUSED_ENCODERS_H_

#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/mx_encoders.h"
#include "kernels/quantize/value_lanes.h"
#include "numcast/scheme.h"
#include "simd/nibbles.h"
#include "simd/reduce.h"

namespace numcast::simd {
namespace {

using internal::Nibbles;
using internal::Stretch;

// The values of one vector of byte codes.
inline constexpr std::size_t kEncodedBatch = kLanes<u8>;

// Stores make(i, tile_of) for each batch, whose codes are in order. tile_of(j) is the tile of its
// vector j of f32.
template <ValueLanes kValues, typename Make>
NUMCAST_ALWAYS_INLINE void EncodeBatches(const Stretch stretch, Nibbles nibbles, std::size_t ahead,
                                         const Make& make) {
  constexpr std::size_t kBytes = kValueBytes<kValues>;
  const std::uintptr_t upcoming = reinterpret_cast<std::uintptr_t>(stretch.in) + ahead;
  for (std::size_t i = 0; i < stretch.count; i += kEncodedBatch) {
#pragma GCC unroll 4
    for (std::size_t line = 0; line < kEncodedBatch * kBytes; line += 64) {
      // NOLINTNEXTLINE(*-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming + i * kBytes + line));
    }
    Vec<u8> codes = make(i, [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
      const std::size_t start = j * kLanes<float> / internal::kLeastSpan * internal::kLeastSpan;
      return stretch.first_tile + ((i + start) >> stretch.tile_shift);
    });
    if (nibbles == Nibbles::kNone) {
      Store(codes, stretch.out, i);
    } else {
      if (nibbles == Nibbles::kHighFirst) codes = As<u8>(ByteSwap(As<u16>(codes)));
      Store(HalfOf<0>(As<u64>(FromPackOrder(PackNibbles(codes, codes)))), stretch.out + i / 2);
    }
  }
}

// Turns integers that count from the least element into codes.
class IntegerPacker {
 public:
  NUMCAST_ALWAYS_INLINE explicit IntegerPacker(const ElementParameters& element)
      : range_(Splat<u8>(element.max - element.min)),
        least_(Splat<u8>(element.min + element.bias)),
        mask_(Splat<u8>(element.code_mask)) {}

  NUMCAST_ALWAYS_INLINE Vec<u8> operator()(Vec<s16> first, Vec<s16> second) const {
    return FromPackOrder<4>((Min(PackSaturatedUnsigned(first, second), range_) + least_) & mask_);
  }

 private:
  Vec<u8> range_, least_, mask_;
};

// A batch by true division. The f64 quotient of these operands is no tie unless the exact one is.
template <ValueLanes kValues>
__attribute__((noinline)) Vec<u8> DivideBatch(const Stretch& stretch, std::size_t first,
                                              const Factors& factors,
                                              const ElementParameters& element) {
  const auto integers = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
    const std::size_t i = first + j * kLanes<float>;
    const std::size_t tile = stretch.first_tile + (i >> stretch.tile_shift);
    const Vec<float> values = LoadValues<kValues>(stretch.in, i);
    const float offset = element.has_offsets ? factors.offset[tile] : 0;
    Vec<float> quotients;
    if (element.division == internal::kInF32) {
      quotients = (values - offset) / (factors.high[tile] + factors.low[tile]);
    } else {
      const double scale = double{factors.high[tile]} + factors.low[tile];
      quotients = As<float>(ToOddF32<false>(As<u64>((Widen<0>(values) - double{offset}) / scale),
                                            As<u64>((Widen<1>(values) - double{offset}) / scale)));
    }
    return RoundToS32AtMost(MaxOfFloats(Splat<float>(-kFarInteger), quotients),
                            Splat<float>(kFarInteger)) +
           factors.zero_point[tile];
  };
  return IntegerPacker(element)(PackSaturated(integers(0), integers(1)),
                                PackSaturated(integers(2), integers(3)));
}

// Estimates each quotient plus one half with 16 bits of fraction, to within 7 last places. If the
// fraction is at least kMargin from a whole number, the bits above it are the element. NaN and
// overflow convert to a fraction of 0, so they are divided too.
template <ValueLanes kValues, bool kHasOffsets>
bool EncodeIntegers(const Stretch& stretch, const Factors& factors,
                    const ElementParameters& element, std::size_t ahead) {
  constexpr s32 kMargin = 8;
  const IntegerPacker pack(element);
  const std::byte* in = stretch.in;
  float slopes[internal::kWindowTiles], addends[internal::kWindowTiles];
  const std::size_t last = stretch.first_tile + ((stretch.count - 1) >> stretch.tile_shift);
  for (std::size_t tile = stretch.first_tile & ~(kLanes<float> - 1); tile <= last;
       tile += kLanes<float>) {
    Store(Load<float>(factors.reciprocal, tile) * 0x1p16f, slopes, tile);
    Store(IntegerToFloat((Load<s32>(factors.zero_point, tile) << 16) + (0x8000 + kMargin)), addends,
          tile);
  }
  EncodeBatches<kValues>(
      stretch, element.nibbles, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto estimate = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const std::size_t tile = tile_of(j);
          Vec<float> values = LoadValues<kValues>(in, i + j * kLanes<float>);
          if constexpr (kHasOffsets) values -= factors.offset[tile];
          return RoundOrLowest(
              MultiplyAdd(values, Splat<float>(slopes[tile]), Splat<float>(addends[tile])));
        };
        const Vec<s32> a = estimate(0), b = estimate(1), c = estimate(2), d = estimate(3);
        const Vec<u16> fractions = Min(Min(As<u16>(a), As<u16>(b)), Min(As<u16>(c), As<u16>(d)));
        if (__builtin_expect(
                AnyBitSet(SubtractSaturated(As<u16>(Splat<u32>(2 * kMargin)), fractions)), 0)) {
          return DivideBatch<kValues>(stretch, i, factors, element);
        }
        return pack(PackSaturated(a >> 16, b >> 16), PackSaturated(c >> 16, d >> 16));
      });
  return true;
}

template <ValueLanes kValues, bool kHasOffsets>
bool EncodeIntegersByReciprocal(const Stretch& stretch, const Factors& factors,
                                const ElementParameters& element, std::size_t ahead) {
  const IntegerPacker pack(element);
  const std::byte* in = stretch.in;
  Vec<s16> least{};
  EncodeBatches<kValues>(
      stretch, element.nibbles, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto integers = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const std::size_t tile = tile_of(j);
          Vec<float> values = LoadValues<kValues>(in, i + j * kLanes<float>);
          if constexpr (kHasOffsets) values -= factors.offset[tile];
          const Vec<u32> rounded = AsUnsigned(RoundOrLowest(values * factors.reciprocal[tile]));
          return AsSigned(kHasOffsets ? rounded : rounded + Splat<u32>(factors.zero_point[tile]));
        };
        const Vec<s16> first = PackSaturated(integers(0), integers(1));
        const Vec<s16> second = PackSaturated(integers(2), integers(3));
        least = Min(least, Min(first, second));
        return pack(first, second);
      });
  return !AnyBitSet(least == s16{-0x8000});
}

// Finds each quotient as bf16 rounded to odd, from which the encoder rounds as from the quotient.
//
// For the exact one it rounds the product to a number c of 6 bits, as all elements and midpoints
// are. The quotient is nearer to c than the next such number, c * scale - value is exact in two
// steps, and its sign says on which side of c the quotient lies.
template <ValueLanes kValues, int kBits, int kMantissaBits, bool kExact>
bool EncodeFloats(const Stretch& stretch, const Factors& factors, const ElementParameters& element,
                  std::size_t ahead) {
  constexpr u32 kLastPlace = 1 << (F32::kMantissaBits - 5);
  const SmallEncoder<kBits, kMantissaBits> encoder(*element.cast);
  const Vec<u16> origin = Splat<u16>(element.origin);
  const Vec<s16> max = Splat<s16>(BitCast<u32>(element.highest) >> 16);
  const std::byte* in = stretch.in;
  const bool divides = element.division == internal::kInF32;
  Vec<s16> largest{};
  EncodeBatches<kValues>(
      stretch, element.nibbles, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto two_vectors = [&](std::size_t first) NUMCAST_INLINE_LAMBDA {
          Vec<s32> signs[2], estimates[2], excess[2];
#pragma GCC unroll 2
          for (std::size_t j = 0; j < 2; ++j) {
            const std::size_t tile = tile_of(first + j);
            const Vec<float> values = LoadValues<kValues>(in, i + (first + j) * kLanes<float>);
            const Vec<float> size = Abs(values);
            signs[j] = As<s32>(values);
            if constexpr (kExact) {
              const Vec<u32> product = As<u32>(size * factors.reciprocal[tile]);
              const Vec<float> c = As<float>((product + kLastPlace / 2) & (0 - kLastPlace));
              estimates[j] = AsSigned(As<u32>(c) >> 16);
              excess[j] =
                  As<s32>(MultiplyAdd(c, Splat<float>(factors.low[tile]),
                                      MultiplyAdd(c, Splat<float>(factors.high[tile]), -size)));
            } else {
              estimates[j] = As<s32>(divides ? size / (factors.high[tile] + factors.low[tile])
                                             : size * factors.reciprocal[tile]);
            }
          }
          Vec<s16> sizes;
          if constexpr (kExact) {
            sizes = PackSaturated(estimates[0], estimates[1]);
            largest = Max(largest, sizes);
            const Vec<s16> sides = PackSaturated(excess[0], excess[1]);
            sizes = AsSigned(AsUnsigned(sizes) -
                             AsUnsigned(Max(Min(sides, Splat<s16>(1)), Splat<s16>(-1))));
          } else {
            sizes =
                AsSigned(ToOddBF16(PackHalves(AsUnsigned(estimates[0]), AsUnsigned(estimates[1]))) &
                         BF16::kMagnitudeMask);
            largest = Max(largest, sizes);
          }
          return SignedSizes{AsUnsigned(Min(sizes, max)), PackSaturated(signs[0], signs[1])};
        };
        const SignedSizes a = two_vectors(0), b = two_vectors(2);
        return FromPackOrder<4>(encoder.Scaled(a, origin, b, origin));
      });
  return !AnyAbove(AsUnsigned(largest), BF16::kInfinity - 1);
}

// Counts the midpoints that each quotient exceeds.
NUMCAST_ALWAYS_INLINE Vec<s32> FindEntries(Vec<float> quotients, const float* midpoints) {
  Vec<s32> index{};
  if constexpr (SixteenFloats::kInRegisters) {
    const SixteenFloats table(midpoints);
    index = (quotients > midpoints[7]) & 8;
#pragma GCC unroll 3
    for (s32 step = 4; step > 0; step /= 2) index |= (quotients > table(index | (step - 1))) & step;
  } else {
    for (std::size_t i = 0; i + 1 < kCodebookSize; ++i) index -= quotients > midpoints[i];
  }
  return index;
}

template <ValueLanes kValues>
bool EncodeCodebook(const Stretch& stretch, const Factors& factors,
                    const ElementParameters& element, std::size_t ahead) {
  const std::byte* in = stretch.in;
  const bool divides = element.division == internal::kInF32;
  float midpoints[kCodebookSize];
  __builtin_memcpy(midpoints, element.midpoints, sizeof midpoints);
  EncodeBatches<kValues>(
      stretch, element.nibbles, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        return Narrow<u8>([&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const std::size_t tile = tile_of(j);
          const Vec<float> values = LoadValues<kValues>(in, i + j * kLanes<float>);
          return AsUnsigned(FindEntries(divides ? values / (factors.high[tile] + factors.low[tile])
                                                : values * factors.reciprocal[tile],
                                        midpoints));
        });
      });
  return true;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_FUSED_ENCODERS_H_
