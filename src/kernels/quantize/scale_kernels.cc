#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/quantize/scale_kernels.h"

#include "kernels/quantize/scale_searchers.h"
#include "kernels/quantize/tile_extents.h"
#include "kernels/quantize/value_lanes.h"
#include "simd/reduce.h"

namespace numcast::simd {
namespace {

using internal::Choice;
using internal::Extents;
using internal::WindowCodes;

// Takes whole vectors of tiles of a few vectors each, in the values' own width. Returns how many.
template <ValueLanes kValues, std::size_t kSpan>
NUMCAST_ALWAYS_INLINE std::size_t ScanShortTiles(const std::byte* in, std::size_t count,
                                                 Extents& extents) {
  using Lane = UnsignedOfSize<kValueBytes<kValues>>;
  std::size_t tile = 0;
  if constexpr (kSpan >= kLanes<Lane>) {
    for (; (tile + kLanes<Lane>)*kSpan <= count; tile += kLanes<Lane>) {
      const auto maxima = BlockMaxima<Lane, kSpan>(
          [&](std::size_t i) NUMCAST_INLINE_LAMBDA { return Load<Lane>(in, tile * kSpan + i); });
      for (std::size_t i = 0; i < kLanes<Lane>; i += kFloatLanes) {
        Store(As<s32>(LoadValues<kValues>(reinterpret_cast<const std::byte*>(&maxima), i)),
              extents.high, tile + i);
      }
    }
  } else {
    for (; (tile + kFloatLanes) * kSpan <= count; tile += kFloatLanes) {
      Store(BlockMaxima<u32, kSpan>([&](std::size_t i) NUMCAST_INLINE_LAMBDA {
              return As<u32>(LoadValues<kValues>(in, tile * kSpan + i));
            }),
            extents.high, tile);
    }
  }
  return tile;
}

template <ExtentKind kExtent, ValueLanes kValues>
void Scan(const std::byte* in, std::size_t count, std::size_t span, Extents& extents) {
  constexpr std::size_t kBytes = kValueBytes<kValues>;
  std::size_t tile = 0;
  if (span == 1) {
    for (; tile + kFloatLanes <= count; tile += kFloatLanes) {
      const LaneExtents<kExtent> lanes(LoadValues<kValues>(in, tile));
      Store(lanes.high(), extents.high, tile);
      if (kExtent == kRange) Store(lanes.low(), extents.low, tile);
    }
  } else if constexpr (kExtent == kMagnitude) {
    if (span == 16) tile = ScanShortTiles<kValues, 16>(in, count, extents);
    if (span == 32) tile = ScanShortTiles<kValues, 32>(in, count, extents);
  }
  for (std::size_t first = tile * span; first < count; tile += kFloatLanes) {
    Vec<s32> high[kFloatLanes], low[kFloatLanes];
    std::size_t tiles = 0;
    for (; tiles < kFloatLanes && first < count; ++tiles, first += span) {
      const auto lanes = ScanTile<kExtent, kValues>(in + first * kBytes, Min(span, count - first));
      high[tiles] = lanes.high();
      if (kExtent == kRange) low[tiles] = lanes.low();
    }
    Store(MaxOfFirst(high, tiles), extents.high, tile);
    if (kExtent == kRange) Store(MaxOfFirst(low, tiles), extents.low, tile);
  }
}

struct Scales {
  Vec<float> values;
  Vec<u32> codes;
};

// Rounds magnitudes that are moderate, and exact or rounded to odd, to nearest-even.
NUMCAST_ALWAYS_INLINE Scales RoundToType(Vec<float> exact, const internal::ScaleType32& type) {
  const int dropped = F32::kMantissaBits - type.mantissa_bits;
  if (dropped == 0) return {exact, As<u32>(exact)};
  // The last place of `magic` is the type's, so adding it rounds.
  const Vec<s32> least_normal = Splat<s32>(type.least_normal);
  const Vec<s32> binade = Max(As<s32>(exact) & s32{F32::kInfinity}, least_normal);
  const Vec<float> magic = As<float>(binade + (dropped << F32::kMantissaBits));
  const Vec<float> sum = exact + magic;
  const Vec<s32> codes = As<s32>(sum) - As<s32>(magic) + ((binade - least_normal) >> dropped);
  return {sum - magic, AsUnsigned(codes)};
}

// As SpanningScale, to nearest-even.
NUMCAST_ALWAYS_INLINE Scales Spanning(Vec<float> length, float steps,
                                      const internal::ScaleType32& type,
                                      const ElementParameters& element) {
  Vec<float> quotient;
  if (type.mantissa_bits == F32::kMantissaBits) {
    quotient = length / steps;
  } else {
    const double divisor = double{steps} * element.factor;
    quotient = As<float>(
        ToOddF32<false>(As<u64>(Widen<0>(length) / divisor), As<u64>(Widen<1>(length) / divisor)));
  }
  return RoundToType(
      As<float>(Min(Max(As<s32>(quotient), Splat<s32>(type.least)), Splat<s32>(type.max))), type);
}

// Returns which lanes the encoders take.
NUMCAST_ALWAYS_INLINE Vec<s32> StoreFactors(Vec<float> scales, const ElementParameters& element,
                                            Factors& factors, std::size_t tile) {
  constexpr u32 kTop18Bits = ~u32{0x3f};
  const Vec<float> quanta = scales * element.factor;
  Vec<float> high = As<float>(As<u32>(quanta) & kTop18Bits);
  Vec<float> low = quanta - high;
  if (element.has_tensor_scale) {
    high = scales * element.factor_high;
    low = scales * element.factor_low;
  }
  const Vec<float> reciprocals = 1 / quanta;
  Store(reciprocals, factors.reciprocal, tile);
  Store(SlopeOf(reciprocals), factors.slope, tile);
  Store(high, factors.high, tile);
  Store(low, factors.low, tile);
  return IsModerate(quanta);
}

NUMCAST_ALWAYS_INLINE void StoreZeroPoints(Vec<s32> above_least, Factors& factors,
                                           std::size_t tile) {
  Store(above_least, factors.zero_point, tile);
  Store(IntegerToFloat(AsSigned(AddendOf(AsUnsigned(above_least)))), factors.addend, tile);
}

template <Choice kChoice>
bool Choose(const Extents& extents, std::size_t tiles, const internal::ScaleParameters& scale,
            const ElementParameters& element, WindowCodes& codes, Factors& factors) {
  constexpr s32 kInfinity = F32::kInfinity;
  const internal::ScaleType32& type = scale.type;
  Vec<s32> unfit{};
  for (std::size_t tile = 0; tile < tiles; tile += kFloatLanes) {
    const Vec<s32> high_keys = Load<s32>(extents.high, tile);
    Vec<s32> fits = high_keys < kInfinity;
    Vec<float> length = As<float>(high_keys);
    Vec<float> offsets{};
    Vec<s32> zero_points{};
    Scales scales;
    if constexpr (kChoice == internal::kPowerOfTwo) {
      const Vec<s32> fields = PowerOfTwoCodes(fits & high_keys, scale);
      scales = {As<float>(fields << F32::kMantissaBits), AsUnsigned(fields)};
    } else if constexpr (kChoice == internal::kSymmetric) {
      scales = Spanning(length, element.highest, type, element);
    } else {
      const Vec<s32> low_keys = Load<s32>(extents.low, tile);
      fits &= low_keys < kInfinity;
      if constexpr (kChoice == internal::kWithZeroPoint) {
        const Vec<float> depth = As<float>(Max(low_keys, Vec<s32>{}));
        length = As<float>(Max(high_keys, Vec<s32>{})) + depth;
        scales = Spanning(length, element.highest - element.lowest, type, element);
        zero_points = RoundClamped(element.lowest + depth / scales.values,
                                   Splat<float>(element.lowest), Splat<float>(element.highest));
        Store(zero_points + element.zero_point_bias, codes.zero_points, tile);
      } else {
        const Vec<float> least = 0.0f - As<float>(Keys(low_keys));
        const Scales sizes = RoundToType(Abs(least), type);
        const Vec<s32> negative = As<s32>(least) >> 31;
        fits &= As<s32>(Abs(least)) < Splat<s32>(Min(type.max, internal::kMostModerate));
        offsets = As<float>(As<s32>(sizes.values) | negative << 31);
        length = Abs(MaxOfFloats(As<float>(Keys(high_keys)) - offsets, Vec<float>{}));
        scales = Spanning(length, element.highest, type, element);
        Store(sizes.codes | (AsUnsigned(negative) & type.sign_bit), codes.zero_points, tile);
        Store(offsets, factors.offset, tile);
      }
      fits &= As<s32>(length) < kInfinity;
    }
    Store(scales.codes, codes.scales, tile);
    StoreZeroPoints(zero_points - element.min, factors, tile);
    if constexpr (kChoice != internal::kPowerOfTwo) {
      const float steps = kChoice == internal::kSymmetric ? Max(element.highest, -element.lowest)
                                                          : element.highest - element.lowest;
      fits &= scales.values * (element.factor * steps) + Abs(offsets) <
              As<float>(Splat<u32>(scale.safe_limit));
    }
    // Any scale gives the same elements for a tile of zeros, and its own is seldom moderate.
    const auto is_empty = (As<s32>(length) | As<s32>(Abs(offsets))) == 0 &&
                          As<s32>(scales.values) < s32{internal::kLeastModerate};
    fits &= StoreFactors(is_empty ? Splat<float>(1) : scales.values, element, factors, tile);
    unfit |= ~fits & (LaneNumbers() < Splat<s32>(tiles - tile));
  }
  return !AnyBitSet(unfit);
}

bool Prepare(const std::byte* scales, const std::byte* zero_points, std::size_t tiles,
             const ElementParameters& element, Factors& factors) {
  Vec<s32> unfit{};
  for (std::size_t tile = 0; tile < tiles; tile += kFloatLanes) {
    Vec<s32> fits = StoreFactors(Load<float>(scales, tile), element, factors, tile);
    Vec<u32> above_least = Splat<u32>(-element.min);
    if (element.has_offsets) {
      Store(Load<float>(zero_points, tile), factors.offset, tile);
    } else if (zero_points != nullptr) {
      above_least += Load<u32>(zero_points, tile) - Splat<u32>(element.zero_point_bias);
      fits &= above_least >> 8 == 0;
    }
    StoreZeroPoints(AsSigned(above_least), factors, tile);
    unfit |= ~fits & (LaneNumbers() < Splat<s32>(tiles - tile));
  }
  return !AnyBitSet(unfit);
}

bool PrepareOne(const std::byte* scale, s32 zero_point, const ElementParameters& element,
                Factors& factors) {
  const Vec<float> scales = Splat<float>(Load<float, 1>(scale)[0]);
  const Vec<s32> zero_points = Splat<s32>(zero_point);
  return Prepare(reinterpret_cast<const std::byte*>(&scales),
                 reinterpret_cast<const std::byte*>(&zero_points), 1, element, factors);
}

u32 MaxFinite(const std::byte* in, std::size_t count) {
  Vec<s32> max{};
  for (std::size_t i = 0; i < count; i += kFloatLanes) {
    const Vec<s32> magnitude = As<s32>(Abs(Load<float>(in, i)));
    max = Max(max, magnitude < s32{F32::kInfinity} ? magnitude : Vec<s32>{});
  }
  return static_cast<u32>(MaxOfFirst(&max, 1)[0]);
}

template <internal::ElementKind kKind>
constexpr internal::SearchKernels kSearch = {SearchShortTiles<kKind>, SearchRow<kKind>,
                                             SearchTile<kKind>};

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const ScaleKernels& ScaleKernels::For<simd::kIsa>() {
  using namespace simd;
  static constexpr ScaleKernels kKernels = {
      {{Scan<kMagnitude, kF32Values>, Scan<kMagnitude, kBF16Values>, Scan<kMagnitude, kF16Values>},
       {Scan<kRange, kF32Values>, Scan<kRange, kBF16Values>, Scan<kRange, kF16Values>}},
      {Choose<kPowerOfTwo>, Choose<kSymmetric>, Choose<kWithZeroPoint>, Choose<kWithOffset>},
      {kSearch<kIntegers>, kSearch<kFloats>, kSearch<kCodebook>},
      Prepare,
      PrepareOne,
      MaxFinite};
  return kKernels;
}

}  // namespace numcast::internal

#endif
