// The casts of the scalar back end, as loops that a compiler can vectorize. Each takes any count,
// and needs the processor's default mode.
#ifndef NUMCAST_KERNELS_CAST_PLAIN_KERNELS_H_
#define NUMCAST_KERNELS_CAST_PLAIN_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/cast/cast_kernel.h"
#include "kernels/cast/layout_kernels.h"
#include "numcast/primitive_type.h"

namespace numcast::internal {

// The types that reach f32 by arithmetic. A wider one is rounded to nearest-even on the way.
inline constexpr PrimitiveType kPlainSources[] = {
    PrimitiveType::kBF16, PrimitiveType::kF16, PrimitiveType::kF64,
    PrimitiveType::kS8,   PrimitiveType::kU8,  PrimitiveType::kS16,
    PrimitiveType::kU16,  PrimitiveType::kS32, PrimitiveType::kS64};

struct PlainKernels {
  // These two take multiples of 8 values.
  PackingKernels pack, unpack;
  CastKernel
      look_up[3];  // A byte's entry of LookupTable::words, as a byte, as it is, or as an f32.

  CastKernel to_f32[std::size(kPlainSources)];
  CastKernel f64_to_odd_f32;  // For a target of 16 bits or fewer.

  // From f32, to nearest-even. A small float has a sign and a zero, and up to 16 bits.
  CastKernel to_f64, to_bf16, to_small_float[2];
  CastKernel to_integer[3][2];  // It saturates. By the width, and then whether it truncates.

  // As LayoutKernels::fill_random.
  decltype(LayoutKernels::fill_random) fill_random;

  // Null on a processor whose float unit numcast does not use.
  static const PlainKernels* Find();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_PLAIN_KERNELS_H_
