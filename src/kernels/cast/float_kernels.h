// Conversions that pass through f32 lanes: a source fused with a sink.
#ifndef NUMCAST_KERNELS_CAST_FLOAT_KERNELS_H_
#define NUMCAST_KERNELS_CAST_FLOAT_KERNELS_H_

#include <cstdint>

#include "kernels/cast/cast_kernel.h"
#include "platform/isa.h"

namespace numcast::internal {

// Ways to fill f32 lanes. Those from kFromS32 on round in the processor's mode, and the ToOdd ones
// keep enough bits for a target of 16 bits or fewer.
enum F32Source : std::uint8_t {
  kFromF32,
  kFromF16,
  kFromBF16,
  kFromS8,
  kFromU8,
  kFromS16,
  kFromU16,
  kFromS32ToOdd,
  kFromU32ToOdd,
  kFromS64ToOdd,
  kFromU64ToOdd,
  kFromF64ToOdd,
  kFromF64ToOddNeverZero,  // Also keeps values below f32's range from becoming zero.
  kFromS32,
  kFromU32,
  kFromS64,
  kFromU64,
  kFromF64,
  kF32Sources,
};

// Ways to empty them. The f16 and integer ones round in the processor's mode, and the integer ones
// clamp. A float of 16 bits or more saturates only where the name says so.
enum F32Sink : std::uint8_t {
  kToF32,
  kToSaturatedF32,
  kToF64,
  kToF16,
  kToSaturatedF16,
  kToByte,
  kToInt16,
  kToS32,
  kToU32,
  kToBF16,  // This and the next, plus a RuleKind.
  kToSaturatedBF16 = kToBF16 + kRuleKinds,
  kToSmallFloat = kToSaturatedBF16 + kRuleKinds,  // See SmallFloatSink.
  kF32Sinks = kToSmallFloat + 8,
};

constexpr F32Sink SmallFloatSink(int mantissa_bits, RuleKind rule) {
  return static_cast<F32Sink>(kToSmallFloat + 2 * (mantissa_bits - 1) + rule);
}

struct FloatKernels {
  // Every source has kToF32, and kFromF32 has every sink that the processor allows. Hot pairs have
  // a fused kernel too. The rest are null.
  CastKernel fused[kF32Sources][kF32Sinks];

  template <Isa kIsa>
  static const FloatKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_FLOAT_KERNELS_H_
