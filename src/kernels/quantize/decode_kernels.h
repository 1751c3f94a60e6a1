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
// kExactF64 is for schemes without offsets.
enum ProductLanes : std::uint8_t { kNearestF32, kOddF32, kNearestBF16, kExactF64, kProductLanes };

// A value is steps * last + offset. The steps are exact: an integer less its zero point, or a float
// times `first`, plus `shift`. Adding -0 changes nothing, not even the sign of a zero.
struct TileProducts {
  alignas(64) std::int32_t zero_point[kWindowTiles];
  alignas(64) float first[kWindowTiles];
  alignas(64) float shift[kWindowTiles];
  alignas(64) float last[kWindowTiles];
  alignas(64) float offset[kWindowTiles];
};

// The f32 codes between which the magnitudes of scales and zero points must lie.
struct TileLimits {
  std::uint32_t least_scale, most_scale, most_zero_point;
};

// Offsets need kNearestF32 and `has_fma`. With `is_exact`, the nearest f32 of each product rounds
// on as the product does; without it, scales are moderate unless products go to kNearestF32.
using DecodeKernel = void (*)(const Stretch& stretch, const TileProducts& tiles,
                              const ElementParameters& element, bool is_exact);

struct DecodeKernels {
  std::size_t batch;
  bool has_fma;
  DecodeKernel decode[kElementLanes][kProductLanes];
  // Multiplies kMxChunkValues MX elements, cast to bf16, in place. Each product must be zero,
  // normal or not finite because its element is not.
  void (*multiply_bf16)(const std::byte* scales, int unit_bits, std::byte* codes);
  // From arrays of f32, of which it reads whole batches; the zero points may be null. False if one
  // is past the limits.
  bool (*prepare)(const std::byte* scales, const std::byte* zero_points, std::size_t count,
                  const TileLimits& limits, const ElementParameters& element, TileProducts& tiles);
  bool (*prepare_one)(const std::byte* scale, std::int32_t zero_point, const TileLimits& limits,
                      const ElementParameters& element, TileProducts& tiles);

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
