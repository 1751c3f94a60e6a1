// The kernels from values straight to elements; encode_kernels.h describes them. None divides for
// an exact quotient: a product with the reciprocal is close, and each shows how it gets from there.
#ifndef NUMCAST_KERNELS_QUANTIZE_FUSED_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_FUSED_ENCODERS_H_

#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/mx_encoders.h"
#include "kernels/quantize/tile_extents.h"
#include "kernels/quantize/value_lanes.h"
#include "numcast/scheme.h"
#include "simd/nibbles.h"
#include "simd/reduce.h"

namespace numcast::simd {
namespace {

using internal::Nibbles;

// The values of one vector of byte codes.
inline constexpr std::size_t kEncodedBatch = kLanes<u8>;

// A tile's factors in every lane. Those that a kernel does not use are never loaded.
struct TileVectors {
  NUMCAST_ALWAYS_INLINE static TileVectors Of(const Factors& f, std::size_t tile) {
    return {Splat<float>(f.reciprocal[tile]), Splat<float>(f.high[tile]),
            Splat<float>(f.low[tile]),        Splat<float>(f.offset[tile]),
            Splat<float>(f.slope[tile]),      Splat<float>(f.addend[tile]),
            Splat<float>(f.leading[tile]),    Splat<float>(f.trailing[tile]),
            Splat<s32>(f.zero_point[tile])};
  }
  // Those of as many tiles as there are lanes.
  NUMCAST_ALWAYS_INLINE static TileVectors From(const Factors& f, std::size_t tile) {
    return {Load<float>(f.reciprocal, tile), Load<float>(f.high, tile),
            Load<float>(f.low, tile),        Load<float>(f.offset, tile),
            Load<float>(f.slope, tile),      Load<float>(f.addend, tile),
            Load<float>(f.leading, tile),    Load<float>(f.trailing, tile),
            Load<s32>(f.zero_point, tile)};
  }

  Vec<float> reciprocal, high, low, offset, slope, addend, leading, trailing;
  Vec<s32> zero_point;
};

NUMCAST_ALWAYS_INLINE void StoreCodes(Vec<u8> codes, Nibbles nibbles, u8 code_mask, std::byte* out,
                                      std::size_t i) {
  if (nibbles == Nibbles::kNone) return Store(codes, out, i);
  codes &= code_mask;
  if (nibbles == Nibbles::kOnePerByte) return Store(codes, out, i);
  if (nibbles == Nibbles::kHighFirst) codes = As<u8>(ByteSwap(As<u16>(codes)));
  Store(HalfOf<0>(As<u64>(FromPackOrder(PackNibbles(codes, codes)))), out + i / 2);
}

// Stores make(i, tile_of) for each batch, whose codes are in order. tile_of(j) has the factors for
// its vector j of f32. kByColumns is for a stretch in which each value has a tile of its own.
template <ValueLanes kValues, bool kByColumns = false, typename Make>
NUMCAST_ALWAYS_INLINE void EncodeBatches(const Stretch stretch, const Factors& factors,
                                         const ElementParameters& element, std::size_t ahead,
                                         const Make& make) {
  constexpr std::size_t kBytes = kValueBytes<kValues>;
  const Nibbles nibbles = element.nibbles;
  const u8 code_mask = element.code_mask;
  const auto store = [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
    PrefetchAhead<kEncodedBatch * kBytes>(stretch.in + i * kBytes, ahead);
    StoreCodes(make(i, tile_of), nibbles, code_mask, stretch.out, i);
  };
  if constexpr (kByColumns) {
    for (std::size_t i = 0; i < stretch.count; i += kEncodedBatch) {
      store(i, [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
        return TileVectors::From(factors, stretch.first_tile + i + j * kFloatLanes);
      });
    }
  } else {
    ForEachBatch<kEncodedBatch>(
        stretch,
        [&](std::size_t tile) NUMCAST_INLINE_LAMBDA { return TileVectors::Of(factors, tile); },
        store);
  }
}

// Turns integers that count from the least element into codes of a byte.
class IntegerPacker {
 public:
  NUMCAST_ALWAYS_INLINE explicit IntegerPacker(const ElementParameters& element)
      : range_(Splat<u8>(element.max - element.min)),
        least_(Splat<u8>(element.min + element.bias)) {}

  // The lanes have come from kSources vectors of their own width or wider.
  template <std::size_t kSources = 4>
  NUMCAST_ALWAYS_INLINE Vec<u8> Codes(Vec<s16> first, Vec<s16> second) const {
    return FromPackOrder<kSources>(Min(PackSaturatedUnsigned(first, second), range_) + least_);
  }

 private:
  Vec<u8> range_, least_;
};

// A batch by its exact quotients. The f64 quotient of these operands is no tie unless the exact one
// is.
template <ValueLanes kValues, bool kByColumns = false>
NUMCAST_OWN_FRAME Vec<u8> DivideBatch(const Stretch& stretch, std::size_t first,
                                      const Factors& factors, const ElementParameters& element) {
  const auto integers = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
    const std::size_t i = first + j * kLanes<float>;
    const std::size_t first_tile = stretch.first_tile + (i >> stretch.tile_shift);
    const TileVectors tile =
        kByColumns ? TileVectors::From(factors, first_tile) : TileVectors::Of(factors, first_tile);
    const Vec<float> values = LoadValues<kValues>(stretch.in, i);
    const Vec<float> offset = element.has_offsets ? tile.offset : Vec<float>{};
    Vec<float> quotients;
    if (element.division == internal::kInF32) {
      quotients = (values - offset) / (tile.high + tile.low);
    } else if (kHasFma && !element.has_offsets && !element.has_tensor_scale) {
      quotients = QuotientToOdd(values, tile.high + tile.low, tile.reciprocal);
      quotients = IsNumber(quotients) ? quotients : values * tile.reciprocal;
    } else {
      const auto divide =
          [](Vec<double> value, Vec<double> origin, Vec<double> high, Vec<double> low)
              NUMCAST_INLINE_LAMBDA { return (value - origin) / (high + low); };
      quotients = NarrowedToOdd<16>(
          Each(divide, Widened(values), Widened(offset), Widened(tile.high), Widened(tile.low)));
    }
    return RoundToS32AtMost(MaxOfFloats(Splat<float>(-kFarInteger), quotients),
                            Splat<float>(kFarInteger)) +
           tile.zero_point;
  };
  return IntegerPacker(element).Codes(PackSaturated(integers(0), integers(1)),
                                      PackSaturated(integers(2), integers(3)));
}

// Estimates each quotient plus one half with 16 bits of fraction, to within 7 last places. If the
// fraction is at least the margin from a whole number, the bits above it are the element. NaN and
// overflow convert to a fraction of 0, so they are divided too, or else saturate as they should.
template <ValueLanes kValues, bool kHasOffsets, bool kByColumns = false>
NUMCAST_ALWAYS_INLINE bool EncodeIntegers(const Stretch& stretch, const Factors& factors,
                                          const ElementParameters& element, std::size_t ahead) {
  const IntegerPacker pack(element);
  const std::byte* in = stretch.in;
  EncodeBatches<kValues, kByColumns>(
      stretch, factors, element, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto estimate = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const TileVectors tile = tile_of(j);
          Vec<float> values = LoadValues<kValues>(in, i + j * kLanes<float>);
          if constexpr (kHasOffsets) values -= tile.offset;
          return NearestS32(MultiplyAdd(values, tile.slope, tile.addend));
        };
        const Vec<s32> a = estimate(0), b = estimate(1), c = estimate(2), d = estimate(3);
        const Vec<u16> fractions = Min(Min(As<u16>(a), As<u16>(b)), Min(As<u16>(c), As<u16>(d)));
        if (__builtin_expect(
                AnyBitSet(SubtractSaturated(As<u16>(Splat<u32>(2 * kEstimateMargin)), fractions)),
                0)) {
          return DivideBatch<kValues, kByColumns>(stretch, i, factors, element);
        }
        return pack.Codes(PackHighHalves(a, b), PackHighHalves(c, d));
      });
  return true;
}

template <ValueLanes kValues, bool kHasOffsets, bool kByColumns = false>
NUMCAST_ALWAYS_INLINE bool EncodeIntegersByReciprocal(const Stretch& stretch,
                                                      const Factors& factors,
                                                      const ElementParameters& element,
                                                      std::size_t ahead) {
  const IntegerPacker pack(element);
  const std::byte* in = stretch.in;
  Vec<s16> least{};
  EncodeBatches<kValues, kByColumns>(
      stretch, factors, element, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto integers = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const TileVectors tile = tile_of(j);
          Vec<float> values = LoadValues<kValues>(in, i + j * kLanes<float>);
          if constexpr (kHasOffsets) values -= tile.offset;
          return NearestS32(values * tile.reciprocal);
        };
        const auto with_zero_points = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const Vec<s16> both = PackSaturated(integers(j), integers(j + 1));
          if constexpr (!kHasSaturatingConversions) least = Min(least, both);
          return kHasOffsets ? both
                             : AddSaturated(both, PackSaturated(tile_of(j).zero_point,
                                                                tile_of(j + 1).zero_point));
        };
        return pack.Codes(with_zero_points(0), with_zero_points(2));
      });
  return !AnyBitSet(least == s16{-0x8000});
}

// Byte 2 of each lane of four vectors, in order. The lanes are small enough to fit that.
NUMCAST_ALWAYS_INLINE Vec<u8> ThirdBytes(Vec<s32> a, Vec<s32> b, Vec<s32> c, Vec<s32> d) {
  const Vec<s16> first = PackHighHalves(a, b), second = PackHighHalves(c, d);
  return FromPackOrder<4>(kNeon ? Pack(AsUnsigned(first), AsUnsigned(second))
                                : As<u8>(PackSaturated(first, second)));
}

// EncodeIntegers for finite values whose elements are s8 and need no clamp. It tests two batches at
// a time.
template <ValueLanes kValues>
NUMCAST_ALWAYS_INLINE void EncodeBytesInRange(const Stretch& stretch, const Factors& factors,
                                              const ElementParameters& element) {
  const Vec<float> slope = Splat<float>(factors.slope[0]), addend = Splat<float>(AddendOf(0u));
  const std::byte* const in = stretch.in;
  std::byte* const out = stretch.out;
  for (std::size_t i = 0, count = stretch.count; i < count; i += 2 * kEncodedBatch) {
    const auto batch = [&](std::size_t first) NUMCAST_INLINE_LAMBDA {
      const auto estimate = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
        return NearestS32(
            MultiplyAdd(LoadValues<kValues>(in, first + j * kFloatLanes), slope, addend));
      };
      const Vec<s32> a = estimate(0), b = estimate(1), c = estimate(2), d = estimate(3);
      Store(ThirdBytes(a, b, c, d), out, first);
      if constexpr (kNeon) {
        return Min(PackHalves(AsUnsigned(a), AsUnsigned(b)).low,
                   PackHalves(AsUnsigned(c), AsUnsigned(d)).low);
      }
      return Min(Min(As<u16>(a), As<u16>(b)), Min(As<u16>(c), As<u16>(d)));
    };
    // On x86 the high halves of the lanes are no fractions.
    const Vec<u16> margins =
        kNeon ? Splat<u16>(2 * kEstimateMargin) : As<u16>(Splat<u32>(2 * kEstimateMargin));
    if (__builtin_expect(
            AnyBitSet(SubtractSaturated(margins, Min(batch(i), batch(i + kEncodedBatch)))), 0)) {
      Store(DivideBatch<kValues>(stretch, i, factors, element), out, i);
      Store(DivideBatch<kValues>(stretch, i + kEncodedBatch, factors, element), out,
            i + kEncodedBatch);
    }
  }
}

// The scan, the choice and the encoder in one, since a token's row is over before three calls are.
template <ValueLanes kValues, bool kByReciprocal>
bool QuantizeIntegerTile(const std::byte* in, std::size_t count,
                         const internal::ScaleParameters& limits, const ElementParameters& element,
                         std::byte* out, std::byte* scale_out) {
  Vec<s32> lanes = ScanTile<kMagnitude, kValues>(in, count).high();
  const float scale = As<float>(MaxOfFirst(&lanes, 1))[0] / element.highest;
  const auto code = BitCast<u32>(scale);
  if (code < internal::kLeastModerate || code > internal::kMostModerate ||
      scale * Max(element.highest, -element.lowest) >= BitCast<float>(limits.safe_limit)) {
    return false;
  }
  __builtin_memcpy(scale_out, &scale, sizeof scale);
  Factors factors;
  factors.high[0] = scale;
  factors.low[0] = factors.offset[0] = 0;
  factors.reciprocal[0] = 1 / scale;
  factors.zero_point[0] = -element.min;
  factors.slope[0] = SlopeOf(factors.reciprocal[0]);
  factors.addend[0] =
      static_cast<float>(static_cast<s32>(AddendOf(static_cast<u32>(-element.min))));
  const Stretch stretch = {in, out, count, 0, internal::kOneTile, 0};
  if constexpr (!kByReciprocal) {
    if (count % (2 * kEncodedBatch) == 0 && element.nibbles == Nibbles::kNone &&
        -element.lowest >= element.highest && element.bias == 0) {
      EncodeBytesInRange<kValues>(stretch, factors, element);
      return true;
    }
  }
  return kByReciprocal ? EncodeIntegersByReciprocal<kValues, false>(stretch, factors, element, 0)
                       : EncodeIntegers<kValues, false>(stretch, factors, element, 0);
}

// Finds each quotient as bf16 rounded to odd, from which the encoder rounds as from the quotient.
//
// For the exact one it rounds the product to a number c of 6 bits, as all elements and midpoints
// are. The quotient is nearer to c than the next such number, c * scale - value is exact in two
// steps, and its sign says on which side of c the quotient lies.
template <ValueLanes kValues, int kBits, int kMantissaBits, bool kExact, bool kByColumns = false>
bool EncodeFloats(const Stretch& stretch, const Factors& factors, const ElementParameters& element,
                  std::size_t ahead) {
  constexpr u32 kLastPlace = 1 << (F32::kMantissaBits - 5);
  const SmallEncoder<kBits, kMantissaBits> encoder(*element.cast);
  const Vec<u16> origin = Splat<u16>(element.origin);
  const Vec<s16> max = Splat<s16>(BitCast<u32>(element.highest) >> 16);
  const std::byte* in = stretch.in;
  const bool divides = element.division == internal::kInF32;
  Vec<s16> largest{};
  EncodeBatches<kValues, kByColumns>(
      stretch, factors, element, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        const auto two_vectors = [&](std::size_t first) NUMCAST_INLINE_LAMBDA {
          Vec<s32> signs[2], estimates[2], excess[2];
#pragma GCC unroll 2
          for (std::size_t j = 0; j < 2; ++j) {
            const TileVectors tile = tile_of(first + j);
            const Vec<float> values = LoadValues<kValues>(in, i + (first + j) * kLanes<float>);
            const Vec<float> size = Abs(values);
            signs[j] = As<s32>(values);
            if constexpr (kExact) {
              const Vec<u32> product = As<u32>(size * tile.reciprocal);
              const Vec<float> c = As<float>((product + kLastPlace / 2) & (0 - kLastPlace));
              estimates[j] = AsSigned(As<u32>(c) >> 16);
              excess[j] = As<s32>(MultiplyAdd(c, tile.low, MultiplyAdd(c, tile.high, -size)));
            } else {
              estimates[j] =
                  As<s32>(divides ? size / (tile.high + tile.low) : size * tile.reciprocal);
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

template <ValueLanes kValues>
bool EncodeCodebook(const Stretch& stretch, const Factors& factors,
                    const ElementParameters& element, std::size_t ahead) {
  const std::byte* in = stretch.in;
  const bool divides = element.division == internal::kInF32;
  float midpoints[kCodebookSize];
  __builtin_memcpy(midpoints, element.midpoints, sizeof midpoints);
  EncodeBatches<kValues>(
      stretch, factors, element, ahead,
      [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        return Narrow<u8>([&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const TileVectors tile = tile_of(j);
          const Vec<float> values = LoadValues<kValues>(in, i + j * kLanes<float>);
          return AsUnsigned(FindEntries(
              divides ? values / (tile.high + tile.low) : values * tile.reciprocal, midpoints));
        });
      });
  return true;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_FUSED_ENCODERS_H_
