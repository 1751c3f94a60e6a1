// Kernels that reduce `size` bytes, a multiple of 64, to one number. Arrays of them are indexed by
// WidthIndex.
#ifndef NUMCAST_KERNELS_REDUCE_REDUCTION_KERNELS_H_
#define NUMCAST_KERNELS_REDUCE_REDUCTION_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "platform/isa.h"

namespace numcast::internal {

// Turns a lane into an unsigned key, so that one kernel serves every type and order. The key is
// (lane & mask) ^ flip. A mirrored key goes one step further: it is mirror - key if the key has the
// sign bit, and key + offset if not.
struct KeyRule {
  std::uint64_t mask;
  std::uint64_t flip;
  std::uint64_t sign_bit = 0;
  std::uint64_t mirror = 0;
  std::uint64_t offset = 0;
  std::uint8_t ceiling = 0xff;  // Caps the keys in a sum of bytes.
};

// Adds `count` floats, which may be any number, to the kPartialSums `sums`, starting at the first.
using FloatSumKernel = void (*)(const std::byte* in, std::size_t count, double* sums);

struct ReductionKernels {
  using OfKeys = std::uint64_t (*)(const std::byte* in, std::size_t size, const KeyRule& rule);

  OfKeys max_key[4][2];  // [width][mirrored].
  OfKeys sum_of_keys[4];
  // Indexed by whether the type is f64, and whether the minimum is wanted. They return the code of
  // the extreme, or of some NaN if there is one. They need a FloatEnvironment.
  std::uint64_t (*float_extreme[2][2])(const std::byte* in, std::size_t size);
  // And, or and xor of 64-bit words.
  std::uint64_t (*logic[3])(const std::byte* in, std::size_t size);
  FloatSumKernel add_floats[2];  // f32 and f64. They need a FloatEnvironment.

  template <Isa kIsa>
  static const ReductionKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_REDUCE_REDUCTION_KERNELS_H_
