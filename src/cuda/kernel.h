// What all kernels share: the launch, 16-byte accesses, and the codes within them.
#ifndef NUMCAST_CUDA_KERNEL_H_
#define NUMCAST_CUDA_KERNEL_H_

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "cuda/checks.h"
#include "numcast/internal/device_conversions.h"

// Arrays stay in registers only if every index is a constant.
#if defined(__CUDA_ARCH__)
#define NUMCAST_UNROLL _Pragma("unroll")
#else
#define NUMCAST_UNROLL
#endif

namespace numcast::cuda {

namespace device = internal::device;
using device::Code;
using device::Max;
using device::Min;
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

// kBits bits of codes, with the first in the lowest bits. They are loaded and stored at once.
template <int kBits>
struct alignas(kBits / 8) Codes {
  using Word = internal::UnsignedOfWidth<(kBits < 32 ? kBits : 32)>;

  template <int kWidth>
  __device__ internal::UnsignedOfWidth<kWidth> Get(int index) const {
    if constexpr (kWidth == 64) {
      return std::uint64_t{words[2 * index + 1]} << 32 | words[2 * index];
    } else {
      const std::uint32_t word = words[index * kWidth / 32];
      return static_cast<internal::UnsignedOfWidth<kWidth>>(word >> index * kWidth % 32 &
                                                            internal::LowBits(kWidth));
    }
  }

  // The bits that the code goes into must still be zero.
  template <int kWidth>
  __device__ void Put(int index, std::uint64_t code) {
    if constexpr (kWidth == 64) {
      words[2 * index] = static_cast<Word>(code);
      words[2 * index + 1] = static_cast<Word>(code >> 32);
    } else {
      Word& word = words[index * kWidth / 32];
      word = static_cast<Word>(word | static_cast<std::uint32_t>(code) << index * kWidth % 32);
    }
  }

  Word words[(kBits + 31) / 32];
};

using Vector = Codes<128>;

// CUDA's own vector types are the ones that its compiler never splits.
template <int kBits>
__device__ Codes<kBits> Load(const void* place) {
  if constexpr (kBits == 128) {
    const uint4 words = *static_cast<const uint4*>(place);
    return {{words.x, words.y, words.z, words.w}};
  } else if constexpr (kBits == 64) {
    const uint2 words = *static_cast<const uint2*>(place);
    return {{words.x, words.y}};
  } else {
    return {{*static_cast<const typename Codes<kBits>::Word*>(place)}};
  }
}

template <int kBits>
__device__ void Store(void* place, const Codes<kBits>& codes) {
  if constexpr (kBits == 128) {
    *static_cast<uint4*>(place) = {codes.words[0], codes.words[1], codes.words[2], codes.words[3]};
  } else if constexpr (kBits == 64) {
    *static_cast<uint2*>(place) = {codes.words[0], codes.words[1]};
  } else {
    *static_cast<typename Codes<kBits>::Word*>(place) = codes.words[0];
  }
}

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_KERNEL_H_
