// The extents that each lane has seen, and the scans that need nothing more than that.
#ifndef NUMCAST_KERNELS_QUANTIZE_LANE_EXTENTS_H_
#define NUMCAST_KERNELS_QUANTIZE_LANE_EXTENTS_H_

#include <cstring>

#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

using internal::ExtentKind;
using internal::Extents;
using internal::kMagnitude;
using internal::kRange;

// From the codes of floats to their keys, and back.
template <typename V>
NUMCAST_ALWAYS_INLINE V Keys(V codes) {
  return codes ^ AsSigned(AsUnsigned(codes >> (kWidth<LaneOf<V>> - 1)) >> 1);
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
struct FilledVector {
  FilledVector(const std::byte* in, std::size_t count) {
    constexpr std::size_t kBytes = kValueBytes<kValues>;
    for (std::size_t i = 0; i < kFloatLanes; ++i) {
      std::memcpy(bytes + i * kBytes, in + (i < count ? i : 0) * kBytes, kBytes);
    }
  }

  std::byte bytes[kFloatLanes * kValueBytes<kValues>];
};

inline constexpr auto kLarger = [](Vec<double> a, Vec<double> b)
                                    NUMCAST_INLINE_LAMBDA { return MaxOfFloats(a, b); };

// What wide values bring to Extents::wide.
template <ExtentKind kExtent>
NUMCAST_ALWAYS_INLINE Doubles Highs(const Doubles& values) {
  return Each([](Vec<double> v) NUMCAST_INLINE_LAMBDA { return kExtent == kRange ? v : Abs(v); },
              values);
}
NUMCAST_ALWAYS_INLINE Doubles Lows(const Doubles& values) {
  return Each([](Vec<double> v) NUMCAST_INLINE_LAMBDA { return -v; }, values);
}

template <ExtentKind kExtent, ValueLanes kValues>
NUMCAST_ALWAYS_INLINE void ScanWideTile(const std::byte* in, std::size_t count, Vec<double>& high,
                                        Vec<double>& low) {
  const auto sum = [](Vec<double> a, Vec<double> b) NUMCAST_INLINE_LAMBDA { return a + b; };
  high = low = Splat<double>(-kInfinite<double>);
  auto numbers = IsNumber(high);
  const auto add = [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
    const Doubles values = LoadExactly<kValues>(in, i);
    high = kLarger(high, Fold(kLarger, Highs<kExtent>(values)));
    if constexpr (kExtent == kRange) low = kLarger(low, Fold(kLarger, Lows(values)));
    if constexpr (kValues == kF64Values) numbers &= IsNumber(Fold(sum, values));
  };
  // A value that is seen twice changes nothing, so the last vector may overlap the others.
  const std::size_t last = count - kFloatLanes;
  for (std::size_t i = 0; i < last; i += kFloatLanes) add(i);
  add(last);
  high = numbers ? high : Splat<double>(kInfinite<double>);
}

template <ExtentKind kExtent, ValueLanes kValues>
void ScanWide(const std::byte* in, std::size_t count, std::size_t span, Extents& extents) {
  constexpr std::size_t kBytes = kValueBytes<kValues>;
  for (std::size_t first = 0, tile = 0; first < count || tile % kFloatLanes != 0;
       tile += kLanes<double>) {
    Vec<double> high[kLanes<double>], low[kLanes<double>];
    for (std::size_t i = 0; i < kLanes<double>; ++i, first += span) {
      const std::size_t length = first < count ? Min(span, count - first) : 0;
      if (length >= kFloatLanes) {
        ScanWideTile<kExtent, kValues>(in + first * kBytes, length, high[i], low[i]);
      } else if (length != 0) {
        const FilledVector<kValues> filled(in + first * kBytes, length);
        ScanWideTile<kExtent, kValues>(filled.bytes, kFloatLanes, high[i], low[i]);
      } else {
        high[i] = low[i] = Vec<double>{};
      }
    }
    Store(MaxOfEach([&](std::size_t i) NUMCAST_INLINE_LAMBDA { return high[i]; }),
          extents.wide.high, tile);
    if constexpr (kExtent == kRange) {
      Store(MaxOfEach([&](std::size_t i) NUMCAST_INLINE_LAMBDA { return low[i]; }),
            extents.wide.low, tile);
    }
  }
}

// Takes the values at `i` into the extents of the tiles from `i` on, or starts those with them.
template <ExtentKind kExtent, ValueLanes kValues, bool kStarts>
NUMCAST_ALWAYS_INLINE void AddToColumns(const std::byte* in, std::size_t i, Extents& extents) {
  if constexpr (kIsWide<kValues>) {
    const auto add = [i](const Doubles& more, double* so_far) NUMCAST_INLINE_LAMBDA {
      const auto ordered = [](Vec<double> v) NUMCAST_INLINE_LAMBDA {
        return IsNumber(v) ? v : Splat<double>(kInfinite<double>);
      };
      const Doubles numbers = Each(ordered, more);
      StoreDoubles(kStarts ? numbers : Each(kLarger, numbers, LoadDoubles(so_far, i)), so_far, i);
    };
    const Doubles values = LoadExactly<kValues>(in, i);
    add(Highs<kExtent>(values), extents.wide.high);
    if constexpr (kExtent == kRange) add(Lows(values), extents.wide.low);
  } else {
    const auto add = [i](Vec<s32> more, s32* so_far) NUMCAST_INLINE_LAMBDA {
      Store(kStarts ? more : Max(more, Load<s32>(so_far, i)), so_far, i);
    };
    const LaneExtents<kExtent> lanes(LoadValues<kValues>(in, i));
    add(lanes.high(), extents.keys.high);
    if constexpr (kExtent == kRange) add(lanes.low(), extents.keys.low);
  }
}

template <ExtentKind kExtent, ValueLanes kValues>
void ScanColumns(const internal::Columns& given, Extents& extents) {
  constexpr std::size_t kBytes = kValueBytes<kValues>, kRowsAhead = 16;
  const internal::Columns columns = given;
  const std::size_t last = columns.count - kFloatLanes;
  if (columns.count % kFloatLanes != 0) std::memset(&extents, 0, sizeof extents);
  const std::byte* in = columns.values;
  for (std::size_t i = 0; i < last; i += kFloatLanes)
    AddToColumns<kExtent, kValues, true>(in, i, extents);
  AddToColumns<kExtent, kValues, true>(in, last, extents);
  for (std::size_t row = 1; row < columns.rows; ++row) {
    in += columns.row_bytes;
    for (std::size_t i = 0; i < last; i += kFloatLanes) {
      PrefetchAhead<1>(in + i * kBytes, kRowsAhead * columns.row_bytes);
      AddToColumns<kExtent, kValues, false>(in, i, extents);
    }
    AddToColumns<kExtent, kValues, false>(in, last, extents);
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_LANE_EXTENTS_H_
