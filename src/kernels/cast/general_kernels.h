// The conversions that float_kernels.h leaves out: f64 lanes, and every mode for every target.
#ifndef NUMCAST_KERNELS_CAST_GENERAL_KERNELS_H_
#define NUMCAST_KERNELS_CAST_GENERAL_KERNELS_H_

#include "kernels/cast/cast_kernel.h"
#include "platform/isa.h"

namespace numcast::internal {

// Each of these reads and writes lanes of one width. Index 0 of a pair is for f32 or for unsigned,
// and 1 for f64 or for signed. The rule is kAnyRule or kStochasticRule.
struct GeneralKernels {
  CastKernel to_float[2][kRuleKinds];
  CastKernel to_unsigned_float[2][kRuleKinds];
  CastKernel to_power_of_two[2][kRuleKinds];
  CastKernel to_integer[2][kRuleKinds];

  // In the processor's mode, clamping.
  CastKernel f64_through_s32[3];  // These narrow, by WidthIndex, for targets within s32's range.
  CastKernel f64_to_int64[2];

  CastKernel int32_to_f64[2];  // This one widens.
  CastKernel int64_to_f64[2];  // In the processor's mode.
  CastKernel int64_to_odd_f64[2];
  CastKernel int64_to_f64_by_rule[2][kRuleKinds];

  // These narrow, and use the float unit.
  CastKernel f32_to_bytes[kRuleKinds];   // To integers of up to 8 bits. It saturates.
  CastKernel f32_to_float_at_random[2];  // By WidthIndex, for f16 and the signed small floats.

  template <Isa kIsa>
  static const GeneralKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_GENERAL_KERNELS_H_
