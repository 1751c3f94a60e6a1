// Between packed streams of 1, 2, 4 or 6 bits a value and vectors of one value a byte.
#ifndef NUMCAST_KERNELS_CAST_BIT_PACKING_H_
#define NUMCAST_KERNELS_CAST_BIT_PACKING_H_

#include "numcast/primitive_type.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

// A lane holds the fewest values that fill whole bytes of the stream; for 6 bits, twice that.
template <int kBits>
using GroupLane = UnsignedOfSize<kBits == 6 ? 8 : 8 / kBits>;

// The low kBits of each run of kRun bits.
template <typename Lane, int kBits, int kRun>
inline constexpr Lane kLowBitsOfRuns = static_cast<Lane>(~u64{0} / internal::LowBits(kRun) *
                                                         internal::LowBits(kBits));

// Each run of 2 * kValues bytes has that many values packed at its low end. This moves the later
// half of them to the run's upper half, and goes on with both halves.
template <int kBits, bool kHighFirst, int kValues, typename V>
NUMCAST_ALWAYS_INLINE V Spread(V v) {
  if constexpr (kValues == 0) {
    return v;
  } else {
    constexpr auto kMask = kLowBitsOfRuns<LaneOf<V>, kValues * kBits, kValues * 16>;
    const V low = v & kMask;
    const V high = v >> (kValues * kBits) & kMask;
    return Spread<kBits, kHighFirst, kValues / 2>(kHighFirst ? high | low << (kValues * 8)
                                                             : low | high << (kValues * 8));
  }
}

// The inverse of Spread. It ignores the high bits of the bytes.
template <int kBits, bool kHighFirst, int kValues, typename V>
NUMCAST_ALWAYS_INLINE V Gather(V v) {
  if constexpr (kValues == 0) {
    return v;
  } else {
    constexpr auto kMask = kLowBitsOfRuns<LaneOf<V>, kValues * kBits, kValues * 16>;
    v = Gather<kBits, kHighFirst, kValues / 2>(v);
    const V first = v & kMask;
    const V second = v >> (kValues * 8) & kMask;
    return kHighFirst ? second | first << (kValues * kBits) : first | second << (kValues * kBits);
  }
}

// The stream for a vector of 6-bit values is three quarters of a vector. It is read and written as
// two half vectors that overlap, and these patterns of 16-bit words lead from and to that form.
struct ThreeWordsToEachLane {
  static constexpr int Source(std::size_t word) {
    const std::size_t in_stream = word / 4 * 3 + (word % 4 < 3 ? word % 4 : 2);
    return static_cast<int>(in_stream + (word < kLanes<u16> / 2 ? 0 : kLanes<u16> / 4));
  }
};
struct ThreeWordsFromEachLane {
  static constexpr int Source(std::size_t word) {
    const std::size_t in_stream = word - (word < kLanes<u16> / 2 ? 0 : kLanes<u16> / 4);
    return static_cast<int>(in_stream / 3 * 4 + in_stream % 3);
  }
};

// The kVectorBytes values from value `index` on, which is a multiple of 8.
template <int kBits, bool kHighFirst = false>
NUMCAST_ALWAYS_INLINE Vec<u8> LoadPacked(const std::byte* base, std::size_t index) {
  using Lane = GroupLane<kBits>;
  const std::byte* in = base + index / 8 * kBits;
  if constexpr (kBits == 1) {
    return kHighFirst ? As<u8>(ByteSwap(As<u64>(LoadBits(in)))) : LoadBits(in);
  } else {
    Vec<Lane> groups;
    if constexpr (kBits == 6) {
      constexpr std::size_t kHalf = kLanes<u32> / 2;
      const auto words =
          As<u16>(Concatenate(Load<u32, kHalf>(in), Load<u32, kHalf>(in + kVectorBytes / 4)));
      groups = LittleEndian(As<u64>(Shuffle<ThreeWordsToEachLane>(words, words)));
      if (kHighFirst) groups = ByteSwap(groups) >> 16;
    } else {
      groups = LoadWidened<Lane, u8>(in);
    }
    return As<u8>(LittleEndian(Spread<kBits, kHighFirst, sizeof(Lane) / 2>(groups)));
  }
}

template <int kBits, bool kHighFirst = false>
NUMCAST_ALWAYS_INLINE void StorePacked(Vec<u8> values, std::byte* base, std::size_t index) {
  using Lane = GroupLane<kBits>;
  std::byte* out = base + index / 8 * kBits;
  if constexpr (kBits == 1) {
    const Vec<u64> groups = As<u64>(values) << 7;
    StoreTopBits(As<u8>(kHighFirst ? ByteSwap(groups) : groups), out);
  } else {
    const auto groups = Gather<kBits, kHighFirst, sizeof(Lane) / 2>(LittleEndian(As<Lane>(values)));
    if constexpr (kBits == 6) {
      const auto words = As<u16>(LittleEndian(kHighFirst ? ByteSwap(groups << 16) : groups));
      const auto stream = As<u32>(Shuffle<ThreeWordsFromEachLane>(words, words));
      Store(HalfOf<0>(stream), out);
      Store(HalfOf<1>(stream), out + kVectorBytes / 4);
    } else {
      StoreNarrowed<u8>(groups, out);
    }
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_BIT_PACKING_H_
