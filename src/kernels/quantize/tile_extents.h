// Finds the extents of one tile's values.
#ifndef NUMCAST_KERNELS_QUANTIZE_TILE_EXTENTS_H_
#define NUMCAST_KERNELS_QUANTIZE_TILE_EXTENTS_H_

#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/value_lanes.h"
#include "simd/reduce.h"

namespace numcast::simd {
namespace {

using internal::ExtentKind;
using internal::kMagnitude;
using internal::kRange;

inline constexpr std::size_t kFloatLanes = kLanes<float>;

// From the codes of floats to their keys, and back.
NUMCAST_ALWAYS_INLINE Vec<s32> Keys(Vec<s32> codes) {
  return codes ^ AsSigned(AsUnsigned(codes >> 31) >> 1);
}

// The extents of each lane's values.
template <ExtentKind kExtent>
class LaneExtents {
 public:
  NUMCAST_ALWAYS_INLINE explicit LaneExtents(Vec<float> values)
      : high_(kExtent == kRange ? values : Abs(values)), low_(values), numbers_(IsNumber(values)) {}

  NUMCAST_ALWAYS_INLINE void Add(Vec<float> a, Vec<float> b) {
    if constexpr (kExtent == kRange) {
      high_ = MaxOfFloats(high_, MaxOfFloats(a, b));
      low_ = MinOfFloats(low_, MinOfFloats(a, b));
      numbers_ &= AreNumbers(a, b);
    } else {
      high_ = As<float>(Max(As<s32>(high_), Max(As<s32>(Abs(a)), As<s32>(Abs(b)))));
    }
  }

  NUMCAST_ALWAYS_INLINE Vec<s32> high() const {
    if constexpr (kExtent == kMagnitude) return As<s32>(high_);
    return numbers_ ? Keys(As<s32>(high_)) : Splat<s32>(F32::kMagnitudeMask);
  }
  NUMCAST_ALWAYS_INLINE Vec<s32> low() const { return ~Keys(As<s32>(low_)); }

 private:
  Vec<float> high_, low_;
  Vec<s32> numbers_;
};

// A tile of fewer values than a vector has, with its first value in the spare lanes.
template <ValueLanes kValues>
__attribute__((noinline)) Vec<float> LoadShortTile(const std::byte* in, std::size_t count) {
  constexpr std::size_t kBytes = kValueBytes<kValues>;
  std::byte filled[kFloatLanes * kBytes];
  for (std::size_t i = 0; i < kFloatLanes; ++i) {
    __builtin_memcpy(filled + i * kBytes, in + (i < count ? i : 0) * kBytes, kBytes);
  }
  return LoadValues<kValues>(filled, 0);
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

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_TILE_EXTENTS_H_
