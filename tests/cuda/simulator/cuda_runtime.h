// Lets a C++ compiler take the kernels' source. Blocks run one at a time, and each thread of a
// block runs until it has to wait for others. This does not test inline PTX, races between blocks
// or speed.
#ifndef NUMCAST_TESTS_CUDA_SIMULATOR_CUDA_RUNTIME_H_
#define NUMCAST_TESTS_CUDA_SIMULATOR_CUDA_RUNTIME_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#include "cuda_runtime_api.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __global__
#define __device__
#define __shared__ static
#define __grid_constant__
#define __launch_bounds__(...)

void __syncthreads();
std::uint32_t __shfl_xor_sync(unsigned mask, std::uint32_t own, int distance);
inline float __shfl_xor_sync(unsigned mask, float own, int distance) {
  std::uint32_t code = 0;
  std::memcpy(&code, &own, sizeof code);
  code = __shfl_xor_sync(mask, code, distance);
  std::memcpy(&own, &code, sizeof code);
  return own;
}
// NOLINTEND(bugprone-reserved-identifier)

// The tests are built to trap on an access that is not aligned to these.
struct alignas(16) uint4 {
  std::uint32_t x, y, z, w;
};
struct alignas(8) uint2 {
  std::uint32_t x, y;
};

struct dim3 {
  explicit dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

inline void atomicMax(std::uint32_t* place, std::uint32_t value) {
  if (*place < value) *place = value;
}

namespace simulator {

struct Settings {
  bool is_reversed = false;  // The order of the threads, and of the blocks.
  // If not 0, only so many blocks at each end of a grid run.
  unsigned blocks_at_each_end = 0;
  cudaError_t launch_error = cudaSuccess;
  int processors = 4;
  bool has_peer_access = false;  // Between the two GPUs.
};
extern Settings settings;

// Of all kernels so far.
struct Counts {
  std::size_t threads = 0, blocks = 0;
  std::size_t steps = 0;    // Launches and memsets.
  std::size_t queries = 0;  // About a pointer or a device.
};
extern Counts counts;

cudaError_t Run(dim3 grid, dim3 size, const std::function<void()>& thread);

}  // namespace simulator

template <typename Job>
cudaError_t cudaLaunchKernel(void (*kernel)(Job), dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared_bytes*/, cudaStream_t /*stream*/) {
  return simulator::Run(grid, block, [&] { kernel(*static_cast<const Job*>(arguments[0])); });
}

#endif  // NUMCAST_TESTS_CUDA_SIMULATOR_CUDA_RUNTIME_H_
