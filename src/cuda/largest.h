// Gathers the largest magnitude of a whole grid.
#ifndef NUMCAST_CUDA_LARGEST_H_
#define NUMCAST_CUDA_LARGEST_H_

#include <cstdint>

#include "cuda/kernel.h"
#include "numcast/cuda_tiles.h"

namespace numcast::cuda {

// Every thread of the block calls it. Magnitudes order as their codes do.
NUMCAST_RARE inline void RaiseToLargestInBlock(std::uint32_t* place, float own) {
  constexpr auto kNan = static_cast<std::uint32_t>(internal::FormatOf(Type::kF32).nan_code());
  const std::uint32_t code = ToBits(LargestInBlock(own));
  if (threadIdx.x == 0) atomicMax(place, code > device::kF32Infinity ? kNan : code);
}

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_LARGEST_H_
