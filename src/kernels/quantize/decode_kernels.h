// Kernels that turn elements into values. The fused ones take a scale for each tile, and the others
// one for each value.
#ifndef NUMCAST_KERNELS_QUANTIZE_DECODE_KERNELS_H_
#define NUMCAST_KERNELS_QUANTIZE_DECODE_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/windows.h"
#include "platform/isa.h"

namespace numcast::internal {

// The elements that kernels read where they lie, and any others as f32.
enum ElementLanes : std::uint8_t {
  kS8Elements,
  kU8Elements,
  kIntegerNibbles,
  kFp4Nibbles,  // Low-first.
  kCodebookNibbles,
  kF32Elements,
  kElementLanes
};

// What a kernel writes. kOddF32 is for a later rounding to nearest-even in 16 bits or fewer.
enum ProductLanes : std::uint8_t { kNearestF32, kOddF32, kNearestBF16, kProductLanes };

// Arrays of f32, with an item for each tile. The zero points are null if there are none.
struct TileScales {
  const std::byte* scales;
  const std::byte* zero_points;
  bool is_exact;  // The nearest f32 of each product rounds on as the product does.
};

// For finite scales, which must be moderate unless products are exact or go to kNearestF32. Offsets
// need kNearestF32 and `has_fma`.
using DecodeKernel = void (*)(const Stretch& stretch, const TileScales& tiles,
                              const ElementParameters& element);

// The least and the largest code among the magnitudes of some f32.
struct Magnitudes32 {
  std::uint32_t least, largest;
};

struct DecodeKernels {
  std::size_t batch;
  bool has_fma;
  DecodeKernel decode[kElementLanes][kProductLanes];
  // Multiplies kMxChunkValues MX elements, cast to bf16, in place. Each product must be zero,
  // normal or not finite because its element is not.
  void (*multiply_bf16)(const std::byte* scales, int unit_bits, std::byte* codes);
  // It reads whole batches.
  Magnitudes32 (*magnitudes)(const std::byte* floats, std::size_t count);

  // Writes each of `count` items `times` times, and up to kBatchValues more at the end.
  using Repeat = void (*)(const std::byte* in, std::size_t count, std::size_t times,
                          std::byte* out);
  Repeat repeat_32_bits, repeat_64_bits;

  // From stored elements as f32 or f64, DequantizeValue rounded to nearest-even or to odd. A NaN is
  // the positive quiet one. In f32 there are no offsets, and each difference from a zero point is
  // exact. False if an f64 operand is too large or too small.
  using Products = bool (*)(const Operands& operands, const ElementParameters& element, bool to_odd,
                            std::byte* out);
  Products products_in_f32, products_in_f64;

  template <Isa kIsa>
  static const DecodeKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_DECODE_KERNELS_H_
