// The largest of the threads' magnitudes. They are codes of f32, so a NaN is the largest of all.
#ifndef NUMCAST_CUDA_LARGEST_H_
#define NUMCAST_CUDA_LARGEST_H_

#include <cstdint>

#include "cuda/kernel.h"

namespace numcast::cuda {

inline constexpr std::uint32_t kMagnitudeMask = 0x7fffffff;

// The largest in each group of `lanes` adjacent lanes, a power of two. The whole warp calls it.
__device__ inline std::uint32_t LargestAmongLanes(std::uint32_t own, unsigned lanes) {
  NUMCAST_UNROLL
  for (unsigned distance = 1; distance < kWarp; distance *= 2) {
    if (distance < lanes) own = Max(own, __shfl_xor_sync(~0u, own, static_cast<int>(distance)));
  }
  return own;
}

// Every thread of the block must call this, and pass a barrier before calling it again.
__device__ inline std::uint32_t LargestInBlock(std::uint32_t own) {
  __shared__ std::uint32_t of_warps[kWarp];
  const unsigned lane = threadIdx.x % kWarp;
  own = LargestAmongLanes(own, kWarp);
  if (lane == 0) of_warps[threadIdx.x / kWarp] = own;
  __syncthreads();
  return LargestAmongLanes(lane < blockDim.x / kWarp ? of_warps[lane] : 0, kWarp);
}

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_LARGEST_H_
