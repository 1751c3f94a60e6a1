// Finds the extents of the tiles of a row, for values that f32 holds.
#ifndef NUMCAST_KERNELS_QUANTIZE_TILE_EXTENTS_H_
#define NUMCAST_KERNELS_QUANTIZE_TILE_EXTENTS_H_

#include "kernels/quantize/lane_extents.h"
#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

// The largest lane of each of the first `count` vectors, and zeros after them.
template <typename V>
NUMCAST_ALWAYS_INLINE V MaxOfFirst(V* vectors, std::size_t count) {
  if (count == 1) {
    const V max = MaxOfEach([vectors](std::size_t) NUMCAST_INLINE_LAMBDA { return vectors[0]; });
    return max & V{-1};
  }
  for (std::size_t i = count; i < kLanes<LaneOf<V>>; ++i) vectors[i] = V{};
  return MaxOfEach([vectors](std::size_t i) NUMCAST_INLINE_LAMBDA { return vectors[i]; });
}

#if defined(NUMCAST_SIMD)

template <ValueLanes kValues>
NUMCAST_OWN_FRAME Vec<float> LoadShortTile(const std::byte* in, std::size_t count) {
  return LoadValues<kValues>(FilledVector<kValues>(in, count).bytes, 0);
}

// Magnitudes of 16 bits are compared in their own width.
template <ValueLanes kValues>
NUMCAST_ALWAYS_INLINE LaneExtents<kMagnitude> ScanHalves(const std::byte* in, std::size_t count) {
  const auto load = [in](std::size_t i) NUMCAST_INLINE_LAMBDA {
    return AsSigned(Load<u16>(in, i) & BF16::kMagnitudeMask);
  };
  const std::size_t last = count - kLanes<u16>;
  Vec<s16> largest = load(last);
  for (std::size_t i = 0; i < last; i += 2 * kLanes<u16>) {
    largest = Max(largest, Max(load(i), load(Min(i + kLanes<u16>, last))));
  }
  const Vec<s32> pairs = As<s32>(largest);
  const Vec<s32> codes = Max(pairs >> 16, pairs & 0xffff);
  if constexpr (kValues == kBF16Values) return LaneExtents<kMagnitude>(As<float>(codes << 16));
  u16 halves[kFloatLanes];
  StoreNarrowed<u16>(AsUnsigned(codes), halves);
  return LaneExtents<kMagnitude>(
      LoadValues<kValues>(reinterpret_cast<const std::byte*>(halves), 0));
}

// A value that is seen twice changes nothing, so the last vectors may overlap the others.
template <ExtentKind kExtent, ValueLanes kValues>
NUMCAST_ALWAYS_INLINE LaneExtents<kExtent> ScanTile(const std::byte* in, std::size_t count) {
  if (count < kFloatLanes) return LaneExtents<kExtent>(LoadShortTile<kValues>(in, count));
  if constexpr (kExtent == kMagnitude && kValues != kF32Values) {
    if (count >= kLanes<u16>) return ScanHalves<kValues>(in, count);
  }
  const auto load = [in](std::size_t i)
                        NUMCAST_INLINE_LAMBDA { return LoadValues<kValues>(in, i); };
  const std::size_t last = count - kFloatLanes;
  LaneExtents<kExtent> extents(load(last));
  std::size_t i = 0;
  for (; i + 4 * kFloatLanes <= count; i += 4 * kFloatLanes) {
    extents.Add(load(i), load(i + kFloatLanes));
    extents.Add(load(i + 2 * kFloatLanes), load(i + 3 * kFloatLanes));
  }
  for (; i < last; i += 2 * kFloatLanes) extents.Add(load(i), load(Min(i + kFloatLanes, last)));
  return extents;
}

// Takes whole vectors of tiles of a few vectors each, in the values' own width. Returns how many.
template <ExtentKind kExtent, ValueLanes kValues, std::size_t kSpan>
NUMCAST_ALWAYS_INLINE std::size_t ScanShortTiles(const std::byte* in, std::size_t count,
                                                 Extents& extents) {
  using Lane = UnsignedOfSize<kValueBytes<kValues>>;
  using V = Vec<Signed<Lane>>;
  std::size_t tile = 0;
  const auto load = [&](std::size_t i)
                        NUMCAST_INLINE_LAMBDA { return Load<Lane>(in, tile * kSpan + i); };
  const auto store = [&](V codes, s32* out) NUMCAST_INLINE_LAMBDA {
    for (std::size_t i = 0; i < kLanes<Lane>; i += kFloatLanes) {
      const Vec<s32> wide =
          As<s32>(LoadValues<kValues>(reinterpret_cast<const std::byte*>(&codes), i));
      Store(kExtent == kRange ? Keys(wide) : wide, out, tile + i);
    }
  };
  for (; (tile + kLanes<Lane>)*kSpan <= count; tile += kLanes<Lane>) {
    if constexpr (kExtent == kMagnitude) {
      store(BlockMaxima<Lane, kSpan>(load), extents.keys.high);
    } else {
      const auto keys = [&](std::size_t i)
                            NUMCAST_INLINE_LAMBDA { return Keys(AsSigned(load(i))); };
      store(Keys(MaxOfBlocks<Lane, kSpan>(keys)), extents.keys.high);
      store(Keys(MaxOfBlocks<Lane, kSpan>([&](std::size_t i)
                                              NUMCAST_INLINE_LAMBDA { return ~keys(i); })),
            extents.keys.low);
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
      AddToColumns<kExtent, kValues, true>(in, tile, extents);
    }
  }
  if (span == 16 && kExtent == kMagnitude)
    tile = ScanShortTiles<kMagnitude, kValues, 16>(in, count, extents);
  if (span == 32) tile = ScanShortTiles<kExtent, kValues, 32>(in, count, extents);
  if (span == 64) tile = ScanShortTiles<kExtent, kValues, 64>(in, count, extents);
  for (std::size_t first = tile * span; first < count; tile += kFloatLanes) {
    Vec<s32> high[kFloatLanes], low[kFloatLanes];
    std::size_t tiles = 0;
    for (; tiles < kFloatLanes && first < count; ++tiles, first += span) {
      const auto lanes = ScanTile<kExtent, kValues>(in + first * kBytes, Min(span, count - first));
      high[tiles] = lanes.high();
      if (kExtent == kRange) low[tiles] = lanes.low();
    }
    Store(MaxOfFirst(high, tiles), extents.keys.high, tile);
    if (kExtent == kRange) Store(MaxOfFirst(low, tiles), extents.keys.low, tile);
  }
}

#else

// A compiler vectorizes the maximum of integers, and not that of floats.
template <ExtentKind kExtent, ValueLanes kValues>
void Scan(const std::byte* in, std::size_t count, std::size_t span, Extents& extents) {
  for (std::size_t first = 0, tile = 0; first < count; first += span, ++tile) {
    const std::size_t end = Min(first + span, count);
    s32 high = INT32_MIN, low = INT32_MIN;
    for (std::size_t i = first; i < end; ++i) {
      const LaneExtents<kExtent> value(LoadValues<kValues>(in, i));
      high = Max(high, value.high());
      if constexpr (kExtent == kRange) low = Max(low, value.low());
    }
    extents.keys.high[tile] = high;
    extents.keys.low[tile] = low;
  }
}

#endif

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_TILE_EXTENTS_H_
