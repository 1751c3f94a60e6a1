// The hot kernel of casts and counts: each value becomes one of another width. The narrower side
// passes through shared memory, so that on both sides a warp moves adjacent vectors of 16 bytes.
#ifndef NUMCAST_CUDA_MAP_H_
#define NUMCAST_CUDA_MAP_H_

#include <algorithm>
#include <cstddef>

#include "cuda/kernel.h"

namespace numcast::cuda {

// An operation has the widths kFromBits and kToBits, and a call that maps the values of one vector
// of the wider side.
template <int kFrom, int kTo>
struct Widths {
  static constexpr int kFromBits = kFrom, kToBits = kTo;
  static constexpr int kValues = 128 / std::max(kFrom, kTo);
  static constexpr int kRatio = std::max(kFrom, kTo) / std::min(kFrom, kTo);
  using In = Codes<kValues * kFrom>;
  using Out = Codes<kValues * kTo>;
  // If so, the operation also has RandomFor(first index, count), which a block calls once. Its call
  // then gets the random bits of the values too.
  static constexpr bool kTakesRandomBits = false;
};

template <typename Operation>
struct MapJob {
  const std::byte* in;
  std::byte* out;
  std::size_t wide_vectors;  // A multiple of the ratio.
  std::size_t first_value;
  Operation operation;
};

// The number of loads or stores that one thread has under way.
inline constexpr unsigned kVectorsOfAThread = 4;
inline constexpr unsigned kVectorsOfABlock = kVectorsOfAThread * kThreads;

template <typename Operation>
__global__ void __launch_bounds__(kThreads) HotMap(const MapJob<Operation> job) {
  constexpr int kInBits = 8 * sizeof(typename Operation::In);
  constexpr int kOutBits = 8 * sizeof(typename Operation::Out);
  constexpr unsigned kRatio = Operation::kRatio;
  __shared__ Vector narrow[kVectorsOfABlock / kRatio];
  const std::size_t first = std::size_t{blockIdx.x} * kVectorsOfABlock;
  const auto count =
      static_cast<unsigned>(Min<std::size_t>(kVectorsOfABlock, job.wide_vectors - first));
  const std::byte* in = job.in + first * (kInBits / 8);
  std::byte* out = job.out + first * (kOutBits / 8);
  auto* const shared = reinterpret_cast<std::byte*>(narrow);
  const auto copy_narrow = [&](const std::byte* from, std::byte* to) {
    NUMCAST_UNROLL
    for (unsigned step = 0; step < kVectorsOfABlock / kRatio; step += kThreads) {
      const std::size_t i = step + threadIdx.x;
      if (i < count / kRatio) Store(to + i * kVectorBytes, Load<128>(from + i * kVectorBytes));
    }
  };

  if constexpr (kInBits < 128) {
    copy_narrow(in, shared);
    __syncthreads();
  }
  typename Operation::In loaded[kVectorsOfAThread] = {};
  NUMCAST_UNROLL
  for (unsigned step = 0; step < kVectorsOfAThread; ++step) {
    const std::size_t i = step * kThreads + threadIdx.x;
    if (i < count) loaded[step] = Load<kInBits>((kInBits < 128 ? shared : in) + i * (kInBits / 8));
  }
  const auto store_all = [&](const auto& map) {
    NUMCAST_UNROLL
    for (unsigned step = 0; step < kVectorsOfAThread; ++step) {
      const unsigned i = step * kThreads + threadIdx.x;
      if (i < count) {
        Store((kOutBits < 128 ? shared : out) + std::size_t{i} * (kOutBits / 8),
              map(loaded[step], i));
      }
    }
  };
  if constexpr (Operation::kTakesRandomBits) {
    constexpr int kValues = Operation::kValues;
    const auto source =
        job.operation.RandomFor(job.first_value + first * kValues, kVectorsOfABlock * kValues);
    store_all([&](const auto& vector, unsigned i) {
      return job.operation(vector, source.template At<kValues>(i * kValues));
    });
  } else {
    store_all([&](const auto& vector, unsigned) { return job.operation(vector); });
  }
  if constexpr (kOutBits < 128) {
    __syncthreads();
    copy_narrow(shared, out);
  }
}

// Runs the hot kernel on as much as is aligned, and general(first, count) on the rest.
template <typename Operation, typename General>
Status Map(const void* from, void* to, std::size_t count, Operation operation, cudaStream_t stream,
           const General& general) {
  constexpr std::size_t kFromBits = Operation::kFromBits, kToBits = Operation::kToBits;
  constexpr std::size_t kNarrowBits = std::min(kFromBits, kToBits), kUnit = 128 / kNarrowBits;
  // Slices that start at the same index of aligned arrays get aligned together.
  for (std::size_t head = 0; head < kUnit && head + kUnit <= count;
       head += PartsOf(8, kNarrowBits)) {
    const std::byte* in = static_cast<const std::byte*>(from) + head * kFromBits / 8;
    std::byte* out = static_cast<std::byte*>(to) + head * kToBits / 8;
    if (!IsAligned(in, kVectorBytes) || !IsAligned(out, kVectorBytes)) continue;
    const std::size_t body = (count - head) / kUnit * kUnit;
    const MapJob<Operation> job = {in, out, body / Operation::kValues, head, operation};
    NUMCAST_CUDA_TRY(general(0, head));
    NUMCAST_CUDA_TRY(Launch(HotMap<Operation>, PartsOf(job.wide_vectors, kVectorsOfABlock),
                            kThreads, job, stream));
    return general(head + body, count - head - body);
  }
  return general(0, count);
}

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_MAP_H_
