// Kernels that apply scales. Most read and write f32, and leave the rounding to a cast: their
// results are exact, or round as the exact ones would. They need a FloatEnvironment.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALED_KERNELS_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALED_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/cast/cast_kernel.h"
#include "kernels/rows.h"
#include "platform/isa.h"

namespace numcast::internal {

inline constexpr std::size_t kLaneBytes = sizeof(float);
inline constexpr std::size_t kMxBlockValues = 32;
inline constexpr std::size_t kNvBlockValues = 16;
// Scales are found for one vector's worth of blocks at a time: this many, with 32-bit lanes.
inline constexpr std::size_t kGroupBlocks = 16;
// The same with 16-bit lanes, in values.
inline constexpr std::size_t kChunkValues = 2 * kGroupBlocks * kMxBlockValues;

struct BlockParameters {
  // Added to the f32 code of a block's maximum, it carries into the exponent if the rule goes up.
  std::uint32_t scale_increment;
  int max_exponent;  // The element format's emax.
  float units;       // How many of the element type's make 1.
  float max_element;
  float tensor_scale;
  const std::uint32_t* scale_values;  // The f32 code of each scale code's value, over `units`.
  std::uint16_t origin;               // As in MxChunk, for a scale of 1.
  // A saturating nearest-even cast: to NVFP4's scales, or to MX's elements.
  const CastParameters* cast;
};

// Writes each block's scale, and its values divided by that, for a saturating cast. `blocks`
// is a multiple of kGroupBlocks. `in` may equal `out`.
using DivideBlocks = void (*)(const std::byte* in, std::size_t blocks,
                              const BlockParameters& parameters, std::byte* scales, std::byte* out);

// A chunk of MX blocks between the two kernels that quantize it to nearest-even in 16-bit lanes.
struct MxChunk {
  // As bf16 rounded to odd, in pack order. A source of bf16 is not copied here.
  alignas(64) std::byte codes[2 * kChunkValues];
  // For each block, twice over, the bf16 code of a quarter of its least subnormal element.
  alignas(64) std::uint32_t origins[kChunkValues / kMxBlockValues];
};

// Writes the scales of kChunkValues values. Returns false if a block is not finite, or too small
// for bf16's normals.
using ScanMxChunk = bool (*)(const std::byte* in, const BlockParameters& parameters,
                             std::byte* scales, MxChunk& chunk);
// Writes their elements, packed low-first. It prefetches 4 * kChunkValues bytes from `upcoming`,
// which may be any address.
using EncodeMxChunk = void (*)(const std::byte* codes, const std::uint32_t* origins,
                               const BlockParameters& parameters, std::byte* elements,
                               std::uintptr_t upcoming);

// The float elements that have such kernels.
struct MxElement {
  int bits, mantissa_bits;
  constexpr bool operator==(const MxElement& other) const {
    return bits == other.bits && mantissa_bits == other.mantissa_bits;
  }
};
inline constexpr MxElement kMxElements[] = {{4, 1}, {6, 2}, {6, 3}, {8, 2}, {8, 3}};

struct MxEncoders {
  EncodeMxChunk from_bf16;
  EncodeMxChunk from_pack_order;  // From the codes of an MxChunk.
};

using MultiplyBlocks = void (*)(const std::byte* elements, const std::byte* scales,
                                std::size_t blocks, const BlockParameters& parameters,
                                std::byte* out);

// An MX product is exact or overflows. An NVFP4 product is rounded to nearest-even, or to odd for a
// target of 16 bits or fewer.
enum BlockProduct : std::uint8_t { kMxProduct, kNvProduct, kNvProductToOdd, kBlockProducts };

// The scales of the values from some place in a row on.
struct ScaleRun {
  const std::byte* codes;       // The first is that of the first value.
  const std::uint32_t* values;  // As BlockParameters::scale_values.
  std::size_t block_size;       // kMxBlockValues or kNvBlockValues.
  std::size_t row_length;
  std::size_t column;
};

// The f32 operands of linear quantization. Value i has scale and zero point i & scale_mask.
struct LinearOperands {
  const std::byte* in;
  const std::byte* scales;
  const std::byte* zero_points;  // Null if there are none.
  std::size_t scale_mask;        // kBatchValues - 1, or all ones.
  std::size_t count;             // A multiple of kBatchValues.
};

// A NaN result is the positive quiet one.
using LinearKernel = void (*)(const LinearOperands& operands, std::byte* out);

struct ScaledKernels {
  DivideBlocks divide_mx;
  DivideBlocks divide_nv;
  // Faster, but not for stochastic rounding, and only for a tensor scale from 2^-100 to 2^100.
  DivideBlocks estimate_nv;
  ScanMxChunk scan_f32, scan_f16, scan_bf16;
  MxEncoders encode_mx[std::size(kMxElements)];
  MultiplyBlocks multiply[2][kBlockProducts];  // From f32, and from fp4 packed low-first.
  // Multiplies kChunkValues MX elements, cast to bf16, in place. Each product must be zero, normal
  // or not finite because its element is not.
  void (*multiply_bf16)(const std::byte* scales, const BlockParameters& parameters,
                        std::byte* codes);

  // Writes the f32 scale of each of `count` values, and up to kMxBlockValues more.
  void (*spread_scales)(const ScaleRun& run, std::size_t count, std::byte* out);
  // The exact products of whole batches of f32 elements and their scales.
  void (*multiply_to_f64)(const std::byte* elements, const std::byte* scales, float tensor_scale,
                          std::size_t count, std::byte* out);

  // The f32 code of the largest finite magnitude, or 0.
  std::uint32_t (*max_finite)(const std::byte* in, std::size_t count);

  // Writes each of `count` scales `times` times, and up to kBatchValues more at the end.
  void (*repeat)(const std::byte* scales, std::size_t count, std::size_t times, std::byte* out);
  // To nearest-even. They ignore the zero points.
  LinearKernel divide_to_f32;
  LinearKernel divide_to_f64;
  // To the s32 values in `out`. Those far outside 16 bits stay so.
  LinearKernel add_zero_points;
  // divide_to_f32, a cast to s32 to nearest-even, and add_zero_points.
  LinearKernel divide_and_shift;
  // (value - zero point) * scale. The second is for a target of 16 bits or fewer.
  LinearKernel multiply_to_nearest;
  LinearKernel multiply_to_odd;

  template <Isa kIsa>
  static const ScaledKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALED_KERNELS_H_
