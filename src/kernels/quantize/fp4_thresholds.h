// The fused kernel from bf16 to fp4. Rounding is monotonic, so a tile needs only the last bf16 code
// below each of fp4's seven midpoints. Three comparisons in 16-bit lanes then find a value's
// element.
#ifndef NUMCAST_KERNELS_QUANTIZE_FP4_THRESHOLDS_H_
#define NUMCAST_KERNELS_QUANTIZE_FP4_THRESHOLDS_H_

#include "kernels/quantize/fused_encoders.h"
#include "simd/groups.h"

namespace numcast::simd {
namespace {

// For each tile, the largest magnitude that gets code 0, code 1 and so on.
struct alignas(64) Fp4Thresholds {
  u16 rows[internal::kWindowTiles][8];
};

// For the vector of tiles from `tile` on.
NUMCAST_ALWAYS_INLINE void FindThresholds(const Factors& factors, std::size_t tile,
                                          Fp4Thresholds& thresholds) {
  const Vec<float> high = Load<float>(factors.high, tile), low = Load<float>(factors.low, tile);
  const auto last_below = [&](float midpoint, bool tie_goes_up) NUMCAST_INLINE_LAMBDA {
    // Both products are exact, and so is what their sum loses.
    const Vec<float> leading = high * midpoint, trailing = low * midpoint, sum = leading + trailing;
    const Vec<float> lost = (leading - sum) + trailing;
    return AsUnsigned(As<s32>(sum) + (tie_goes_up ? lost <= 0 : lost < 0)) >> 16;
  };
  const auto pair = [](Vec<u32> first, Vec<u32> second)
                        NUMCAST_INLINE_LAMBDA { return first | second << 16; };
  constexpr u32 kBinade = 1 << BF16::kMantissaBits;
  const Vec<u32> fives = last_below(1.25f, false), sevens = last_below(1.75f, true);
  const Vec<u32> a = pair(last_below(0.25f, false), last_below(0.75f, true));
  const Vec<u32> b = pair(fives, sevens), c = b + kBinade * 0x10001, d = fives + 2 * kBinade;
  auto* const rows = reinterpret_cast<std::byte*>(thresholds.rows[tile]);
  const auto store = [rows](std::size_t row, Vec<u64> front, Vec<u64> back) NUMCAST_INLINE_LAMBDA {
    StoreGroups(Shuffle<Alternating<u64, 0>>(front, back), rows + row * kGroupBytes,
                4 * kGroupBytes);
    StoreGroups(Shuffle<Alternating<u64, 1>>(front, back), rows + (row + 1) * kGroupBytes,
                4 * kGroupBytes);
  };
  store(0, Join<0>(a, b), Join<0>(c, d));
  store(2, Join<1>(a, b), Join<1>(c, d));
}

// The first group for the first half of a vector, and the next group for the rest.
struct TwoRows {
  static constexpr int Source(std::size_t lane) {
    return static_cast<int>(lane / 4 * 2 + lane % 2);
  }
};

// kSplits is for spans that fill only half of a vector.
template <bool kSplits>
NUMCAST_ALWAYS_INLINE bool CompareWithThresholds(const Stretch stretch,
                                                 const Fp4Thresholds& thresholds,
                                                 const ElementParameters& element,
                                                 std::size_t ahead) {
  const Nibbles nibbles = element.nibbles;
  Vec<s16> largest{};
  const auto search = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const auto* row = reinterpret_cast<const std::byte*>(
        thresholds.rows[stretch.first_tile + (i >> stretch.tile_shift)]);
    Vec<u64> table = LoadGroups<kVectorBytes>(row, 0);
    if constexpr (kSplits) {
      table = Concatenate(Load<u64, kLanes<u64> / 2>(row), Vec<u64, kLanes<u64> / 2>{});
      table = Shuffle<TwoRows>(table, table);
    }
    const Vec<s16> sizes = Load<s16>(stretch.in, i) & s16{BF16::kMagnitudeMask};
    largest = Max(largest, sizes);
    // The two bytes of an index pick those of a threshold, so each is twice its number or one more.
    constexpr s16 kFirst = 0x0100, kNext = 0x0202;
    const auto passes = [&](Vec<s16> index) NUMCAST_INLINE_LAMBDA {
      return sizes > As<s16>(LookUpInGroups(As<u8>(table), As<u8>(index)));
    };
    const Vec<s16> upper = passes(Splat<s16>(kFirst + 3 * kNext)) & s16{4 * kNext};
    const Vec<s16> index = upper + kFirst + (passes(upper + s16{kFirst + kNext}) & s16{2 * kNext});
    return (index >> 9) - passes(index);
  };
  const auto codes = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    PrefetchAhead<2 * kEncodedBatch>(stretch.in + 2 * i, ahead);
    const Vec<s8> signs =
        PackSigns(Load<u16>(stretch.in, i), Load<u16>(stretch.in, i + kLanes<u16>));
    return PackSaturatedUnsigned(search(i), search(i + kLanes<u16>)) |
           (As<u8>(As<u16>(signs) >> 4) & 8);
  };
  std::size_t i = 0;
  for (; nibbles == Nibbles::kLowFirst && i + 2 * kEncodedBatch <= stretch.count;
       i += 2 * kEncodedBatch) {
    Store(FromPackOrder<4>(PackNibbles(codes(i), codes(i + kEncodedBatch))), stretch.out, i / 2);
  }
  for (; i < stretch.count; i += kEncodedBatch)
    StoreCodes(FromPackOrder(codes(i)), nibbles, 0xf, stretch.out, i);
  return !AnyAbove(AsUnsigned(largest), BF16::kInfinity - 1);
}

template <bool kExists = kHasByteTables>
bool EncodeFp4FromBF16(const Stretch& stretch, const Factors& factors,
                       const ElementParameters& element, std::size_t ahead) {
  Fp4Thresholds thresholds;
  const std::size_t last = stretch.first_tile + ((stretch.count - 1) >> stretch.tile_shift);
  for (std::size_t tile = stretch.first_tile / kFloatLanes * kFloatLanes; tile <= last;
       tile += kFloatLanes) {
    FindThresholds(factors, tile, thresholds);
  }
  if constexpr (kExists && kLanes < u16 >> internal::kLeastSpan) {
    if (std::size_t{1} << stretch.tile_shift == internal::kLeastSpan) {
      return CompareWithThresholds<kExists>(stretch, thresholds, element, ahead);
    }
  }
  return CompareWithThresholds<!kExists>(stretch, thresholds, element, ahead);
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_FP4_THRESHOLDS_H_
