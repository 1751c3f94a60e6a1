#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/quantize/decode_kernels.h"

#include "kernels/quantize/value_lanes.h"
#include "numcast/scheme.h"
#include "simd/nibbles.h"
#include "simd/reduce.h"

namespace numcast::simd {
namespace {

using internal::ElementLanes;
using internal::kNearestBF16;
using internal::kNearestF32;
using internal::Nibbles;
using internal::Operands;
using internal::ProductLanes;
using internal::Stretch;
using internal::TileLimits;
using internal::TileProducts;

// Four vectors of f32, which is at least a tile of the shortest kind.
constexpr std::size_t kDecodedBatch = kLanes<u8>;
constexpr std::size_t kBatchVectors = kDecodedBatch / kLanes<float>;

// a * b rounded to odd, if its error does not underflow.
NUMCAST_ALWAYS_INLINE Vec<float> ModerateProductToOdd(Vec<float> a, Vec<float> b) {
  if constexpr (!kHasFma) return ProductToOdd(a, b);
  const Vec<float> product = a * b;
  const Vec<float> error = Fma(a, b, -product);
  const auto is_inexact = Abs(error) > 0;
  const Vec<s32> too_large = ((As<s32>(error) ^ As<s32>(product)) & is_inexact) >> 31;
  return As<float>((As<s32>(product) + too_large) | (is_inexact & 1));
}

// Leaves a number or the positive quiet NaN as bf16 in the high half of its lane.
NUMCAST_ALWAYS_INLINE Vec<float> RoundHighHalf(Vec<float> v) {
  const Vec<u32> codes = As<u32>(v);
  return As<float>(codes + 0x7fff + (codes >> 16 & 1));
}

bool Prepare(const std::byte* scales, const std::byte* zero_points, std::size_t count,
             const TileLimits& limits, const ElementParameters& element, TileProducts& tiles) {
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

bool PrepareOne(const std::byte* scale, s32 zero_point, const TileLimits& limits,
                const ElementParameters& element, TileProducts& tiles) {
  const Vec<float> scales = Splat<float>(Load<float, 1>(scale)[0]),
                   zero_points = Splat<float>(zero_point);
  return Prepare(reinterpret_cast<const std::byte*>(&scales),
                 reinterpret_cast<const std::byte*>(&zero_points), 1, limits, element, tiles);
}

// A tile's products in every lane. Those that a kernel does not use are never loaded.
struct ProductVectors {
  Vec<s32> zero_point;
  Vec<float> first, shift, last, offset;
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

template <ElementLanes kElements, ProductLanes kProducts>
void Decode(const Stretch& given, const TileProducts& tiles, const ElementParameters& element,
            bool is_exact) {
  constexpr std::size_t kOutBytes = kProducts == kNearestBF16 ? 2 : 4;
  const Stretch stretch = given;
  const std::size_t ahead = internal::tuning.prefetch_distance;
  const SixteenFloats entries(element.entries);
  const bool high_first = element.nibbles == Nibbles::kHighFirst;
  const s32 flipped_bit = element.flipped_bit;
  u32 codes[16];
  __builtin_memcpy(codes, element.entries, sizeof codes);

  const auto load = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const ProductVectors tile = {Splat<s32>(tiles.zero_point[i]), Splat<float>(tiles.first[i]),
                                 Splat<float>(tiles.shift[i]), Splat<float>(tiles.last[i]),
                                 Splat<float>(tiles.offset[i])};
    if constexpr (kElements == internal::kFp4Nibbles) {
      // Sixteen products serve all of a tile's elements.
      return NibbleTable(codes, [&](Vec<float> elements) NUMCAST_INLINE_LAMBDA {
        return Multiply<kElements, kProducts>(elements * tile.first, tile, is_exact);
      });
    } else {
      return tile;
    }
  };
  const auto steps = [&](std::size_t i, const ProductVectors& tile) NUMCAST_INLINE_LAMBDA {
    const std::byte* in = stretch.in;
    if constexpr (kElements == internal::kS8Elements) {
      return IntegerToFloat(LoadWidened<s32, s8>(in, i) - tile.zero_point);
    } else if constexpr (kElements == internal::kU8Elements) {
      return IntegerToFloat(AsSigned(LoadWidened<u32, u8>(in, i)) - tile.zero_point);
    } else if constexpr (kElements == internal::kIntegerNibbles) {
      return IntegerToFloat(((LoadNibbles(in + i / 2, high_first) & 15) ^ flipped_bit) -
                            tile.zero_point);
    } else if constexpr (kElements == internal::kCodebookNibbles) {
      return entries(LoadNibbles(in + i / 2, high_first));
    } else {
      return MultiplyAdd(Load<float>(in, i), tile.first, tile.shift);
    }
  };
  ForEachBatch<kDecodedBatch>(
      stretch, load, [&](std::size_t i, const auto& tile_of) NUMCAST_INLINE_LAMBDA {
        PrefetchAhead<kDecodedBatch * kOutBytes>(stretch.out + i * kOutBytes, ahead);
        const auto products = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
          const std::size_t at = i + j * kLanes<float>;
          const auto tile = tile_of(j);
          if constexpr (kElements == internal::kFp4Nibbles) {
            return AsSigned(tile(stretch.in + i / 2 + j * kLanes<float> / 2));
          } else {
            return As<s32>(Multiply<kElements, kProducts>(steps(at, tile), tile, is_exact));
          }
        };
#pragma GCC unroll 2
        for (std::size_t j = 0; j < kBatchVectors; j += 2) {
          const std::size_t at = i + j * kLanes<float>;
          const Vec<s32> a = products(j), b = products(j + 1);
          if constexpr (kProducts == kNearestBF16) {
            Store(FromPackOrder(PackSaturated(a >> 16, b >> 16)), stretch.out, at);
          } else {
            Store(a, stretch.out, at);
            Store(b, stretch.out, at + kLanes<float>);
          }
        }
      });
}

void MultiplyBF16(const std::byte* scales, int unit_bits, std::byte* codes) {
  using internal::kMxBlockValues;
  for (std::size_t block = 0; block < internal::kMxChunkValues / kMxBlockValues; ++block) {
    const int exponent = static_cast<int>(scales[block]) - BF16::kBias - unit_bits;
    const Vec<u16> step = Splat<u16>(exponent * (1 << BF16::kMantissaBits));
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < kMxBlockValues; lane += kLanes<u16>) {
      const std::size_t i = block * kMxBlockValues + lane;
      const Vec<u16> elements = Load<u16>(codes, i);
      const Vec<s16> magnitude = AsSigned(elements & BF16::kMagnitudeMask);
      const auto moves = (magnitude > 0) & (magnitude < s16{BF16::kInfinity});
      Store(magnitude > s16{BF16::kInfinity} ? Splat<u16>(BF16::kInfinity | BF16::kQuietBit)
                                             : elements + (step & AsUnsigned(moves)),
            codes, i);
    }
  }
}

template <typename Lane>
void Repeat(const std::byte* in, std::size_t count, std::size_t times, std::byte* out) {
  for (std::size_t item = 0; item < count; ++item) {
    const Vec<Lane> copies = Splat<Lane>(Load<Lane, 1>(in, item)[0]);
    for (std::size_t i = 0; i < times; i += 2 * kLanes<Lane>) {
      Store(copies, out, item * times + i);
      Store(copies, out, item * times + i + kLanes<Lane>);
    }
  }
}

// What a * b exceeds its rounded `product` by, for operands that are not extreme.
NUMCAST_ALWAYS_INLINE Vec<double> ProductError(Vec<double> a, Vec<double> b, Vec<double> product) {
  if constexpr (kHasFma) return Fma(a, b, -product);
  // Dekker's product of halves that have 26 bits each.
  const auto upper = [](Vec<double> v) NUMCAST_INLINE_LAMBDA {
    const Vec<double> spread = v * (0x1p27 + 1);
    return spread - (spread - v);
  };
  const Vec<double> a1 = upper(a), a2 = a - a1, b1 = upper(b), b2 = b - b1;
  return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
}

// Rounds to odd the number that exceeds `rounded` by `error`.
NUMCAST_ALWAYS_INLINE Vec<double> WithError(Vec<double> rounded, Vec<double> error) {
  const Vec<u64> inexact = AsUnsigned(Abs(error) > 0) & 1;
  const Vec<u64> too_large = (As<u64>(error) ^ As<u64>(rounded)) >> 63 & inexact;
  return As<double>((As<u64>(rounded) - too_large) | inexact);
}

template <typename Float>
bool Products(const Operands& operands, const ElementParameters& element, bool to_odd,
              std::byte* out) {
  using V = Vec<Float>;
  const Operands in = operands;
  const V factor = Splat<Float>(element.factor);
  const V bias = Splat<Float>(element.bias - element.zero_point_bias);
  const bool has_offsets = element.has_offsets, has_tensor_scale = element.has_tensor_scale;
  const bool has_codebook = element.kind == internal::kCodebook;
  if (sizeof(Float) == 4 && in.zero_points != nullptr && !to_odd && element.factor == 1 &&
      bias[0] == 0) {
    // A scale and a zero point for each column, as ONNX has them.
    for (std::size_t i = 0; i < in.count; i += kLanes<Float>) {
      const V steps = Load<Float>(in.in, i) - Load<Float>(in.zero_points, i);
      Store(WithCanonicalNaN(steps * Load<Float>(in.scales, i)), out, i);
    }
    return true;
  }
  Vec<Signed<Float>> extreme{};
  for (std::size_t i = 0; i < in.count; i += kLanes<Float>) {
    V steps = Load<Float>(in.in, i) - bias;
    if (has_codebook) {
      for (std::size_t lane = 0; lane < kLanes<Float>; ++lane) {
        steps[lane] = element.entries[static_cast<std::size_t>(steps[lane]) % kCodebookSize];
      }
    }
    const V zero_points = in.zero_points == nullptr ? V{} : Load<Float>(in.zero_points, i);
    if (!has_offsets) steps -= zero_points + 0;  // -0 becomes +0, which keeps an element's sign.
    V scales = Load<Float>(in.scales, i);
    V products;
    if constexpr (sizeof(Float) == 4) {
      if (has_tensor_scale) steps *= scales;
      scales = has_tensor_scale ? factor : scales * factor;
      products = to_odd ? ProductToOdd(steps, scales) : steps * scales;
    } else {
      scales *= factor;
      products = steps * scales;
      extreme |= IsExtreme(steps) | IsExtreme(scales);
      V error = ProductError(steps, scales, products);
      if (has_offsets) {
        extreme |= Abs(error) > 0;
        // Knuth's error of a sum.
        const V sums = products + zero_points, part = sums - products;
        error = (products - (sums - part)) + (zero_points - part);
        products = sums;
      }
      if (to_odd) products = WithError(products, error);
    }
    Store(WithCanonicalNaN(products), out, i);
  }
  return !AnyBitSet(extreme);
}

template <std::size_t... kRow>
constexpr internal::DecodeKernels ListKernels(std::index_sequence<kRow...>) {
  return {kDecodedBatch,
          kHasFma,
          {{Decode<ElementLanes{kRow}, kNearestF32>, Decode<ElementLanes{kRow}, internal::kOddF32>,
            Decode<ElementLanes{kRow}, kNearestBF16>}...},
          MultiplyBF16,
          Prepare,
          PrepareOne,
          Repeat<u32>,
          Repeat<u64>,
          Products<float>,
          Products<double>};
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const DecodeKernels& DecodeKernels::For<simd::kIsa>() {
  static constexpr DecodeKernels kKernels =
      simd::ListKernels(std::make_index_sequence<kElementLanes>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
