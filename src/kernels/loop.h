// The loop of a conversion kernel.
#ifndef NUMCAST_KERNELS_LOOP_H_
#define NUMCAST_KERNELS_LOOP_H_

#include "kernels/cast/cast_kernel.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

// A streaming kernel needs `out` on a cache line and a count that fills whole lines, and its caller
// ends with a StreamFence.
enum class Stores : std::uint8_t { kCached, kStreamed };

// Only processors with AVX2 are tuned to stream.
inline constexpr bool kBuildsStreamingKernels = kVectorBytes > 16;

template <Stores kStores, typename V>
NUMCAST_ALWAYS_INLINE void Put(V v, std::byte* out, std::size_t index) {
  if constexpr (kStores == Stores::kStreamed) {
    StoreStreaming(As<u8>(v), out + index * sizeof(LaneOf<V>));
  } else {
    Store(v, out, index);
  }
}

struct Arrays {
  const std::byte* in;
  std::byte* out;
  std::size_t count;
  std::size_t lookahead = internal::tuning.prefetch_distance;
};

// The values of a loop's turn: enough that the narrower side uses each line that it asks for, or
// without prefetches half a batch, but at most four steps.
constexpr std::size_t TurnOf(std::size_t step, std::size_t line) {
  if (kPrefetches && kVectorBytes == 16) return step;
  const std::size_t wanted = kPrefetches ? line : internal::kHalfBatchValues;
  return wanted < step ? step : wanted < 4 * step ? wanted : 4 * step;
}

// Calls step(i) for i = 0, kStep, 2 * kStep and so on below the count, and prefetches both arrays,
// whose values take kInBytes and kOutBytes; 0 leaves an array out. It may go on to the end of a
// half batch.
template <std::size_t kInBytes, std::size_t kOutBytes, std::size_t kStep,
          Stores kStores = Stores::kCached, typename Step>
NUMCAST_ALWAYS_INLINE void ForEachStep(const Arrays arrays, const Step& step) {
  constexpr bool kInIsNarrower = kOutBytes == 0 || (kInBytes != 0 && kInBytes < kOutBytes);
  constexpr std::size_t kTurn = TurnOf(kStep, 64 / (kInIsNarrower ? kInBytes : kOutBytes));
  const std::size_t count = arrays.count;
  for (std::size_t i = 0; i < count; i += kTurn) {
    PrefetchAhead<kTurn * kInBytes>(arrays.in + i * kInBytes, arrays.lookahead);
    if (kStores == Stores::kCached) {
      PrefetchAhead<kTurn * kOutBytes>(arrays.out + i * kOutBytes, arrays.lookahead);
    }
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < kTurn; offset += kStep) {
      if (offset == internal::kHalfBatchValues && i + offset >= count) return;
      step(i + offset);
    }
  }
}

// The same for steps that each give one vector of Out: make(i).
template <std::size_t kInBytes, typename Out, Stores kStores, typename Make>
NUMCAST_ALWAYS_INLINE void MapSteps(const Arrays arrays, const Make& make) {
  std::byte* const out = arrays.out;
  ForEachStep<kInBytes, sizeof(Out), kLanes<Out>, kStores>(
      arrays, [&](std::size_t i) NUMCAST_INLINE_LAMBDA { Put<kStores>(As<Out>(make(i)), out, i); });
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_LOOP_H_
