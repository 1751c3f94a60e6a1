// Operations across the lanes of a vector.
#ifndef NUMCAST_SIMD_REDUCE_H_
#define NUMCAST_SIMD_REDUCE_H_

#include "simd/integer.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

template <typename V>
NUMCAST_ALWAYS_INLINE bool AnyBitSet(V v) {
#if NUMCAST_VECTOR_BITS == 512
  return _mm512_test_epi32_mask(Raw(v), Raw(v)) != 0;
#elif NUMCAST_VECTOR_BITS == 256
  return _mm256_testz_si256(Raw(v), Raw(v)) == 0;
#elif defined(NUMCAST_NEON)
  return As<u64>(vpmaxq_u32(As<u32>(v), As<u32>(v)))[0] != 0;
#elif defined(NUMCAST_WASM)
  return wasm_v128_any_true(Raw(v));
#else
  return (As<u64>(v)[0] | As<u64>(v)[1]) != 0;
#endif
}

NUMCAST_ALWAYS_INLINE bool AnyAbove(Vec<u16> v, u16 limit) {
#if NUMCAST_VECTOR_BITS == 512
  return _mm512_cmpgt_epu16_mask(Raw(v), Raw(Splat<u16>(limit))) != 0;
#elif defined(NUMCAST_NEON)
  return vmaxvq_u16(v) > limit;
#else
  return AnyBitSet(SubtractSaturated(v, Splat<u16>(limit)));
#endif
}

// Cuts a and b into runs of kRun lanes, and alternates between their even (0) or odd (1) runs.
template <typename T, std::size_t kRun, std::size_t kParity>
struct AlternatingRuns {
  static constexpr int Source(std::size_t lane) {
    return static_cast<int>((lane & ~kRun) + kParity * kRun + ((lane & kRun) != 0 ? kLanes<T> : 0));
  }
};

// Swaps lane j of rows[i] with lane i of rows[j]. Lanes have 32 bits.
template <std::size_t kRun = 1, typename V>
NUMCAST_ALWAYS_INLINE void TransposeSquare(V (&rows)[kLanes<s32>]) {
  if constexpr (kRun < kLanes<s32>) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kLanes<s32>; ++i) {
      if ((i & kRun) != 0) continue;
      const V a = rows[i], b = rows[i | kRun];
      rows[i] = Shuffle<AlternatingRuns<s32, kRun, 0>>(a, b);
      rows[i | kRun] = Shuffle<AlternatingRuns<s32, kRun, 1>>(a, b);
    }
    TransposeSquare<2 * kRun>(rows);
  }
}

// The larger of each two neighbouring runs: a's in the even runs of the result, b's in the odd.
template <std::size_t kRun, typename V>
NUMCAST_ALWAYS_INLINE V MaxOfRunPairs(V a, V b) {
  constexpr std::size_t kBytes = kRun * sizeof(LaneOf<V>);
  if constexpr (kBytes == 2) {
    // x86 shuffles 16-bit lanes slowly, so shift them.
    const Vec<u32> high = As<u32>(kBigEndian ? a : b);
    const Vec<u32> low = As<u32>(kBigEndian ? b : a);
    return Max(As<LaneOf<V>>((high & 0xffff0000) | low >> 16),
               As<LaneOf<V>>(high << 16 | (low & 0xffff)));
  } else {
    using T = UnsignedOfSize<kBytes>;
    return Max(
        As<LaneOf<V>>(Shuffle<AlternatingRuns<T, kBytes / sizeof(T), 0>>(As<T>(a), As<T>(b))),
        As<LaneOf<V>>(Shuffle<AlternatingRuns<T, kBytes / sizeof(T), 1>>(As<T>(a), As<T>(b))));
  }
}

// Lane i of the result is the largest lane of make(i). Lanes have 16 bits or more. Reducing the
// vectors together takes three instructions for each, whatever their length.
//
// With kParts = 2, each vector is two halves. Lane i then has the largest of the first half of
// make(i), and the lane half a vector further on that of its second half.
template <std::size_t kParts = 1, std::size_t kRun = 1, typename Make>
NUMCAST_ALWAYS_INLINE auto MaxOfEach(const Make& make, std::size_t first = 0) {
  if constexpr (kRun * kParts == kLanes<LaneOf<decltype(make(0))>>) {
    return make(first);
  } else {
    const auto a = MaxOfEach<kParts, 2 * kRun>(make, first);
    return MaxOfRunPairs<kRun>(a, MaxOfEach<kParts, 2 * kRun>(make, first + kRun));
  }
}

// Lane i of the result is the sum of the lanes of rows[i], in some order.
template <std::size_t kRun = 1>
NUMCAST_ALWAYS_INLINE Vec<float> SumOfEach(const Vec<float>* rows) {
  if constexpr (kRun == kLanes<float>) {
    return *rows;
  } else {
    const Vec<float> a = SumOfEach<2 * kRun>(rows), b = SumOfEach<2 * kRun>(rows + kRun);
    return Shuffle<AlternatingRuns<s32, kRun, 0>>(a, b) +
           Shuffle<AlternatingRuns<s32, kRun, 1>>(a, b);
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_REDUCE_H_
