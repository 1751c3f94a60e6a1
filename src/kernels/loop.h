// The loop of a conversion kernel.
#ifndef NUMCAST_KERNELS_LOOP_H_
#define NUMCAST_KERNELS_LOOP_H_

#include "simd/simd.h"

namespace numcast::simd {
namespace {

// Calls step(i) for i = 0, kStep, 2 * kStep and so on below `count`, and prefetches both arrays,
// whose values take kInBytes and kOutBytes.
template <std::size_t kInBytes, std::size_t kOutBytes, std::size_t kStep, typename Step>
NUMCAST_ALWAYS_INLINE void ForEachStep(const std::byte* in, std::byte* out, std::size_t count,
                                       const Step& step) {
  // Enough steps a turn that the wider side uses each line that it asks for.
  constexpr std::size_t kLine = 64 / (kInBytes > kOutBytes ? kInBytes : kOutBytes);
  constexpr std::size_t kTurn = kStep > kLine || kVectorBytes == 16 ? kStep : kLine;
  for (std::size_t i = 0; i < count; i += kTurn) {
    PrefetchAhead<kTurn * kInBytes>(in + i * kInBytes);
    PrefetchAhead<kTurn * kOutBytes>(out + i * kOutBytes);
#pragma GCC unroll 2
    for (std::size_t offset = 0; offset < kTurn; offset += kStep) step(i + offset);
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_LOOP_H_
