// What all kernels share: the launch, and the seed of stochastic rounding.
#ifndef NUMCAST_CUDA_KERNEL_H_
#define NUMCAST_CUDA_KERNEL_H_

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "cuda/checks.h"
#include "numcast/internal/device_codes.h"

namespace numcast::cuda {

namespace device = internal::device;
using device::Both;
using device::Code;
using device::Codes;
using device::Load;
using device::Max;
using device::Min;
using device::Store;
using Vector = Codes<128>;
using Type = PrimitiveType;

inline constexpr unsigned kThreads = 256;
inline constexpr unsigned kWarp = 32;
inline constexpr std::size_t kVectorBytes = 16;

NUMCAST_SCALAR std::size_t PartsOf(std::size_t total, std::size_t part) {
  return (total + part - 1) / part;
}

// Each kernel has one parameter. Under kMaxCount no grid is too large.
template <typename Job>
Status Launch(void (*kernel)(Job), std::size_t blocks, unsigned threads, Job job,
              cudaStream_t stream) {
  if (blocks == 0) return {};
  void* arguments[] = {&job};
  return StatusOf(cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(blocks)), dim3(threads),
                                   arguments, 0, stream));
}

__device__ inline std::size_t ThreadInGrid() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

struct Seed {
  __device__ std::uint64_t Get() const { return on_device != nullptr ? *on_device : from_host; }

  std::uint64_t from_host;
  const std::uint64_t* on_device;
};

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_KERNEL_H_
