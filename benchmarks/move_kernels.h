// The limit that memory sets: reading and writing a kernel's bytes, and doing nothing else.
#ifndef NUMCAST_BENCHMARKS_MOVE_KERNELS_H_
#define NUMCAST_BENCHMARKS_MOVE_KERNELS_H_

#include <cstddef>

#include "platform/isa.h"

namespace numcast::internal {

struct MoveKernels {
  // Both buffers are aligned to 64 bytes, and one size is 1, 2, 4, 8 or 16 times the other.
  void (*move)(const std::byte* in, std::size_t in_size, std::byte* out, std::size_t out_size,
               bool streaming);

  template <Isa kIsa>
  static const MoveKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_BENCHMARKS_MOVE_KERNELS_H_
