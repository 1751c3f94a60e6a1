#include "move_kernels.h"

#include "simd/simd.h"

namespace numcast::simd {
namespace {

template <std::size_t kLoads, std::size_t kStores, bool kStreaming>
void MoveSteps(const std::byte* in, std::byte* out, std::size_t steps) {
  for (std::size_t step = 0; step < steps; ++step) {
    PrefetchAhead<kLoads * kVectorBytes>(in);
    if (!kStreaming) PrefetchAhead<kStores * kVectorBytes>(out);
    Vec<u8> all{};
    for (std::size_t i = 0; i < kLoads; ++i, in += kVectorBytes) all |= Load<u8>(in);
    all += 1;  // Keeps the compiler from calling memcpy instead.
    for (std::size_t i = 0; i < kStores; ++i, out += kVectorBytes) {
      kStreaming ? StoreStreaming(all, out) : Store(all, out);
    }
  }
  if (kStreaming) StreamFence();
}

template <bool kStreaming, std::size_t kRatio = 16>
void MoveWith(const std::byte* in, std::size_t in_size, std::byte* out, std::size_t out_size) {
  if (in_size == out_size * kRatio) {
    MoveSteps<kRatio, 1, kStreaming>(in, out, out_size / kVectorBytes);
  } else if (out_size == in_size * kRatio) {
    MoveSteps<1, kRatio, kStreaming>(in, out, in_size / kVectorBytes);
  } else if constexpr (kRatio > 1) {
    MoveWith<kStreaming, kRatio / 2>(in, in_size, out, out_size);
  }
}

void Move(const std::byte* in, std::size_t in_size, std::byte* out, std::size_t out_size,
          bool streaming) {
  (streaming ? MoveWith<true> : MoveWith<false>)(in, in_size, out, out_size);
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const MoveKernels& MoveKernels::For<simd::kIsa>() {
  static constexpr MoveKernels kKernels = {simd::Move};
  return kKernels;
}

}  // namespace numcast::internal
