// Conversions through tables.
#ifndef NUMCAST_KERNELS_CAST_LOOKUP_KERNELS_H_
#define NUMCAST_KERNELS_CAST_LOOKUP_KERNELS_H_

#include <cstdint>

#include "kernels/cast/cast_kernel.h"
#include "platform/isa.h"

namespace numcast::internal {

// How much of a full table a kernel needs to look at.
enum TableShape : std::uint8_t {
  kRepeatsAfter16,
  kRepeatsAfter64,
  kSignSymmetric,  // The top bit of the byte flips the top bit of the result.
  kAnyTable,
  kNearlyLinear,  // Sign-symmetric words that the table's line describes.
  kTableShapes,
};

struct LookupKernels {
  static constexpr bool kUsesVbmi = true;

  // By WidthIndex of the result. A 32-bit result has the table's word in its high half.
  KernelPair lookup[3][kTableShapes];
  // The same straight from packed nibbles, the low one first. Null unless vectors have 16 bytes, so
  // that one of them holds half a batch, and a byte look-up.
  CastKernel lookup_nibbles[3];
  // Through BinadeTables. Null without VBMI, where arithmetic is faster.
  KernelPair round_bf16, round_f32;

  template <Isa kIsa>
  static const LookupKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_LOOKUP_KERNELS_H_
