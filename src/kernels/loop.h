// The loop of a conversion kernel.
#ifndef NUMCAST_KERNELS_LOOP_H_
#define NUMCAST_KERNELS_LOOP_H_

#include "simd/simd.h"

namespace numcast::simd {
namespace {

// Calls step(i) for i = 0, kStep, 2 * kStep and so on below `count`, and prefetches both arrays,
// whose values take kInBytes and kOutBytes; 0 leaves an array out.
template <std::size_t kInBytes, std::size_t kOutBytes, std::size_t kStep, typename Step>
NUMCAST_ALWAYS_INLINE void ForEachStep(const std::byte* in, std::byte* out, std::size_t count,
                                       const Step& step) {
  // Enough steps a turn that the narrower side uses each line that it asks for, but at most four.
  constexpr bool kInIsNarrower = kOutBytes == 0 || (kInBytes != 0 && kInBytes < kOutBytes);
  constexpr std::size_t kLine = 64 / (kInIsNarrower ? kInBytes : kOutBytes);
  constexpr std::size_t kTurn = kStep > kLine || kVectorBytes == 16 ? kStep
                                : kLine < 4 * kStep                 ? kLine
                                                                    : 4 * kStep;
  for (std::size_t i = 0; i < count; i += kTurn) {
    PrefetchAhead<kTurn * kInBytes>(in + i * kInBytes);
    PrefetchAhead<kTurn * kOutBytes>(out + i * kOutBytes);
#pragma GCC unroll 4
    for (std::size_t offset = 0; offset < kTurn; offset += kStep) step(i + offset);
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_LOOP_H_
