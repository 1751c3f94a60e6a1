// The kernels that take a scale for each tile; decode_kernels.h describes them.
#ifndef NUMCAST_KERNELS_QUANTIZE_FUSED_DECODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_FUSED_DECODERS_H_

#include "kernels/quantize/decode_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

using internal::ElementLanes;
using internal::kExactF64;
using internal::kNearestBF16;
using internal::kNearestF32;
using internal::Nibbles;
using internal::ProductLanes;
using internal::TileLimits;
using internal::TileProducts;

// Four vectors of f32, and at least a tile of the shortest kind.
inline constexpr std::size_t kDecodedBatch =
    kLanes<u8> < internal::kLeastSpan ? internal::kLeastSpan : kLanes<u8>;

// a * b rounded to odd, if its error does not underflow.
NUMCAST_ALWAYS_INLINE Vec<float> ModerateProductToOdd(Vec<float> a, Vec<float> b) {
  if constexpr (!kHasFma) return ProductToOdd(a, b);
  const Vec<float> product = a * b;
  return WithError(product, Fma(a, b, -product));
}

// Leaves a number or the positive quiet NaN as bf16 in the high half of its lane.
NUMCAST_ALWAYS_INLINE Vec<float> RoundHighHalf(Vec<float> v) {
  const Vec<u32> codes = As<u32>(v);
  return As<float>(codes + 0x7fff + (codes >> 16 & 1));
}

inline bool Prepare(const std::byte* scales, const std::byte* zero_points, std::size_t count,
                    const TileLimits& limits, const ElementParameters& element,
                    TileProducts& tiles) {
  // Flipping the sign bit of a nibble adds that much.
  const s32 bias = element.bias - element.zero_point_bias + element.flipped_bit;
  Vec<s32> unfit{};
  for (std::size_t i = 0; i < count; i += kLanes<float>) {
    const Vec<float> scale = Load<float>(scales, i);
    const Vec<float> given = zero_points == nullptr ? Vec<float>{} : Load<float>(zero_points, i);
    const Vec<s32> size = As<s32>(Abs(scale));
    unfit |= ((size < Splat<s32>(limits.least_scale)) | (size > Splat<s32>(limits.most_scale)) |
              (As<s32>(Abs(given)) > Splat<s32>(limits.most_zero_point))) &
             (LaneNumbers() < Splat<s32>(count - i));
    const Vec<u32> whole = element.has_offsets ? Vec<u32>{} : AsUnsigned(NearestS32(given));
    const Vec<s32> zero_point = AsSigned(whole + Splat<u32>(bias));
    Store(zero_point, tiles.zero_point, i);
    Store(-IntegerToFloat(zero_point), tiles.shift, i);
    Store(element.has_tensor_scale ? scale : Splat<float>(1), tiles.first, i);
    Store(element.has_tensor_scale ? Splat<float>(element.factor) : scale * element.factor,
          tiles.last, i);
    Store(element.has_offsets ? given : Splat<float>(-0.0f), tiles.offset, i);
  }
  return !AnyBitSet(unfit);
}

inline bool PrepareOne(const std::byte* scale, s32 zero_point, const TileLimits& limits,
                       const ElementParameters& element, TileProducts& tiles) {
  const Vec<float> scales = Splat<float>(FirstLane(Load<float, 1>(scale))),
                   zero_points = Splat<float>(zero_point);
  return Prepare(reinterpret_cast<const std::byte*>(&scales),
                 reinterpret_cast<const std::byte*>(&zero_points), 1, limits, element, tiles);
}

// A tile's products in every lane. Those that a kernel does not use are never loaded.
struct ProductVectors {
  NUMCAST_ALWAYS_INLINE static ProductVectors Of(const TileProducts& tiles, std::size_t i) {
    return {Splat<s32>(tiles.zero_point[i]), Splat<float>(tiles.first[i]),
            Splat<float>(tiles.shift[i]),    Splat<float>(tiles.last[i]),
            Splat<float>(tiles.offset[i]),   Splat<double>(tiles.last[i])};
  }

  Vec<s32> zero_point;
  Vec<float> first, shift, last, offset;
  Vec<double> wide_last;
};

template <ElementLanes kElements, ProductLanes kProducts>
NUMCAST_ALWAYS_INLINE Vec<float> Multiply(Vec<float> steps, const ProductVectors& tile,
                                          bool is_exact) {
  constexpr bool kTakesOffsets = kHasFma && kElements != internal::kFp4Nibbles;
  Vec<float> products;
  if constexpr (kProducts == kNearestF32) {
    products = kTakesOffsets ? Fma(steps, tile.last, tile.offset) : steps * tile.last;
  } else {
    products = is_exact ? steps * tile.last : ModerateProductToOdd(steps, tile.last);
  }
  if constexpr (kElements == internal::kF32Elements) products = WithCanonicalNaN(products);
  return kProducts == kNearestBF16 ? RoundHighHalf(products) : products;
}

template <ElementLanes kElements>
NUMCAST_ALWAYS_INLINE void StoreExactProducts(Vec<float> steps, const ProductVectors& tile,
                                              std::byte* out, std::size_t i) {
  const auto times = [last = tile.wide_last](Vec<double> wide) NUMCAST_INLINE_LAMBDA {
    return kElements == internal::kF32Elements ? WithCanonicalNaN(wide * last) : wide * last;
  };
  StoreDoubles(Each(times, Widened(steps)), out, i);
}

// Of elements of a byte or more, for vector j of the batch at i.
template <ElementLanes kElements>
NUMCAST_ALWAYS_INLINE Vec<float> LoadSteps(const std::byte* in, std::size_t i, std::size_t j,
                                           const ProductVectors& tile) {
  if constexpr (kElements == internal::kS8Elements) {
    return IntegerToFloat(LoadQuarter<s8>(in, i, j) - tile.zero_point);
  } else if constexpr (kElements == internal::kU8Elements) {
    return IntegerToFloat(LoadQuarter<u8>(in, i, j) - tile.zero_point);
  } else {
    return MultiplyAdd(Load<float>(in, i + j * kFloatLanes), tile.first, tile.shift);
  }
}

template <ElementLanes kElements>
inline constexpr bool kAreNibbles =
    kElements == internal::kIntegerNibbles || kElements == internal::kFp4Nibbles ||
    kElements == internal::kCodebookNibbles;

// From lanes whose low 4 bits are a code.
template <ElementLanes kElements>
NUMCAST_ALWAYS_INLINE Vec<float> StepsOfNibbles(Vec<s32> codes, const ProductVectors& tile,
                                                const SixteenFloats& entries, s32 flipped_bit) {
  if constexpr (kElements == internal::kIntegerNibbles) {
    return IntegerToFloat(((codes & 15) ^ flipped_bit) - tile.zero_point);
  } else if constexpr (kElements == internal::kFp4Nibbles) {
    return entries(codes) * tile.first;
  } else {
    return entries(codes);
  }
}

#if defined(NUMCAST_SIMD)

template <ElementLanes kElements, ProductLanes kProducts>
void Decode(const Stretch& given, const TileProducts& tiles, const ElementParameters& element,
            bool is_exact) {
  constexpr std::size_t kOutBytes =
      kProducts == kNearestBF16 ? 2 : (kProducts == kExactF64 ? 8 : 4);
  // Sixteen products serve all of a tile's elements.
  constexpr bool kHasTables = kElements == internal::kFp4Nibbles && kProducts != kExactF64;
  const Stretch stretch = given;
  const std::size_t ahead = internal::tuning.prefetch_distance;
  const SixteenFloats entries(element.entries);
  const bool high_first = element.nibbles == Nibbles::kHighFirst;
  const s32 flipped_bit = element.flipped_bit;
  u32 codes[16];
  __builtin_memcpy(codes, element.entries, sizeof codes);

  const auto load = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const ProductVectors tile = ProductVectors::Of(tiles, i);
    if constexpr (kHasTables) {
      return NibbleTable(codes, [&](Vec<float> elements) NUMCAST_INLINE_LAMBDA {
        return Multiply<kElements, kProducts>(elements * tile.first, tile, is_exact);
      });
    } else {
      return tile;
    }
  };
  const auto steps = [&](std::size_t i, std::size_t j, const ProductVectors& tile)
                         NUMCAST_INLINE_LAMBDA {
                           if constexpr (kAreNibbles<kElements>) {
                             return StepsOfNibbles<kElements>(
                                 LoadNibbles(stretch.in + (i + j * kFloatLanes) / 2, high_first),
                                 tile, entries, flipped_bit);
                           } else {
                             return LoadSteps<kElements>(stretch.in, i, j, tile);
                           }
                         };
  ForEachBatch<kDecodedBatch>(
      stretch, load, [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        PrefetchAhead<kDecodedBatch * kOutBytes>(stretch.out + i * kOutBytes, ahead);
        const auto products = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const auto tile = tile_of(j);
          if constexpr (kHasTables) {
            return AsSigned(tile(stretch.in + i / 2 + j * kFloatLanes / 2));
          } else if constexpr (kProducts == kExactF64) {
            return steps(i, j, tile);
          } else {
            return As<s32>(Multiply<kElements, kProducts>(steps(i, j, tile), tile, is_exact));
          }
        };
#pragma GCC unroll 2
        for (std::size_t j = 0; j < kDecodedBatch / kFloatLanes; j += 2) {
          const std::size_t at = i + j * kFloatLanes;
          const auto a = products(j), b = products(j + 1);
          if constexpr (kProducts == kNearestBF16) {
            Store(FromPackOrder(PackSaturated(a >> 16, b >> 16)), stretch.out, at);
          } else if constexpr (kProducts == kExactF64) {
            StoreExactProducts<kElements>(a, tile_of(j), stretch.out, at);
            StoreExactProducts<kElements>(b, tile_of(j + 1), stretch.out, at + kFloatLanes);
          } else {
            Store(a, stretch.out, at);
            Store(b, stretch.out, at + kFloatLanes);
          }
        }
      });
}

#else

template <ElementLanes kElements, ProductLanes kProducts>
void Decode(const Stretch& stretch, const TileProducts& tiles, const ElementParameters& element,
            bool is_exact) {
  const std::byte* const in = stretch.in;
  std::byte* const out = stretch.out;
  const SixteenFloats entries(element.entries);
  const s32 flipped_bit = element.flipped_bit;
  const int first_shift = element.nibbles == Nibbles::kHighFirst ? 4 : 0;
  ForEachTile(stretch, [&](std::size_t number, std::size_t first, std::size_t end) {
    const ProductVectors tile = ProductVectors::Of(tiles, number);
    const auto store = [=](float steps, std::size_t i) {
      if constexpr (kProducts == kExactF64) {
        StoreExactProducts<kElements>(steps, tile, out, i);
      } else {
        const auto code = As<u32>(Multiply<kElements, kProducts>(steps, tile, is_exact));
        kProducts == kNearestBF16 ? Store(static_cast<u16>(code >> 16), out, i)
                                  : Store(code, out, i);
      }
    };
    if constexpr (kAreNibbles<kElements>) {
      for (std::size_t i = first / 2; i < end / 2; ++i) {
        const s32 both = Load<u8>(in, i);
        store(StepsOfNibbles<kElements>(both >> first_shift, tile, entries, flipped_bit), 2 * i);
        store(StepsOfNibbles<kElements>(both >> (4 - first_shift), tile, entries, flipped_bit),
              2 * i + 1);
      }
    } else {
      for (std::size_t i = first; i < end; ++i) store(LoadSteps<kElements>(in, i, 0, tile), i);
    }
  });
}

#endif

inline void MultiplyBF16(const std::byte* scales, int unit_bits, std::byte* codes) {
  using internal::kMxBlockValues;
  for (std::size_t block = 0; block < internal::kMxChunkValues / kMxBlockValues; ++block) {
    const int exponent = static_cast<int>(scales[block]) - BF16::kBias - unit_bits;
    const Vec<u16> step = Splat<u16>(exponent * (1 << BF16::kMantissaBits));
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < kMxBlockValues; lane += kLanes<u16>) {
      const std::size_t i = block * kMxBlockValues + lane;
      const Vec<u16> elements = Load<u16>(codes, i);
      const Vec<s16> magnitude = AsSigned(Abs(elements));
      const auto moves = (magnitude > 0) & (magnitude < s16{BF16::kInfinity});
      const Vec<u16> products = moves ? static_cast<Vec<u16>>(elements + step) : elements;
      Store(magnitude > s16{BF16::kInfinity} ? Splat<u16>(BF16::kInfinity | BF16::kQuietBit)
                                             : products,
            codes, i);
    }
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_FUSED_DECODERS_H_
