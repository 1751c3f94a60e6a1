// Kernels that turn values into elements, in three ways. The fused ones do all of it, for the usual
// elements and to nearest-even. The stepwise ones serve every small element, mode and source with
// one kernel for the quotients and one that rounds them. Both need moderate scales. The general
// ones take any scale, one for each value, and leave the rounding to a cast.
#ifndef NUMCAST_KERNELS_QUANTIZE_ENCODE_KERNELS_H_
#define NUMCAST_KERNELS_QUANTIZE_ENCODE_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/quantize/scale_kernels.h"
#include "kernels/quantize/windows.h"
#include "platform/isa.h"

namespace numcast::internal {

// It prefetches the values that lie `ahead` bytes further on. False if a value is left to the other
// kernels: a NaN, or one far out of range.
using EncodeKernel = bool (*)(const Stretch& stretch, const Factors& factors,
                              const ElementParameters& element, std::size_t ahead);

// For one tile of whole batches, whose elements are integers without a zero point and whose scale
// is f32. False if it is left to the other kernels.
using TileKernel = bool (*)(const std::byte* values, std::size_t count,
                            const ScaleParameters& scale, const ElementParameters& element,
                            std::byte* elements, std::byte* scale_out);

inline constexpr std::size_t kLeastShortSpan = 2 * kLeastSpan;

// The float elements that have fused kernels.
struct SmallFloat {
  int bits, mantissa_bits;
  constexpr bool operator==(const SmallFloat& other) const {
    return bits == other.bits && mantissa_bits == other.mantissa_bits;
  }
};
inline constexpr SmallFloat kFusedFloats[] = {{4, 1}, {8, 2}, {8, 3}};
inline constexpr SmallFloat kMxFloats[] = {{4, 1}, {6, 2}, {6, 3}, {8, 2}, {8, 3}};

// Tiles of 32 floats with a power of two for their scale have kernels in 16-bit lanes, which take
// this many values at a time.
inline constexpr std::size_t kMxBlockValues = 32;
inline constexpr std::size_t kMxChunkValues = 1024;

// Such a chunk between its two kernels.
struct MxChunk {
  // As bf16 rounded to odd, in pack order. A source of bf16 is not copied here.
  alignas(64) std::byte codes[2 * kMxChunkValues];
  // For each block, twice over, the bf16 code of a quarter of its least subnormal element.
  alignas(64) std::uint32_t origins[kMxChunkValues / kMxBlockValues];
};

// Writes the scales. False if a block is not finite, or too small for bf16's normals.
using ScanMxChunk = bool (*)(const std::byte* in, const ScaleParameters& scale,
                             const ElementParameters& element, std::byte* scales, MxChunk& chunk);
// Writes the elements, packed low-first. It prefetches 4 * kMxChunkValues bytes from `upcoming`,
// which may be any address.
using EncodeMxChunk = void (*)(const std::byte* codes, const std::uint32_t* origins,
                               const ElementParameters& element, std::byte* elements,
                               std::uintptr_t upcoming);

struct MxEncoders {
  EncodeMxChunk from_bf16;
  EncodeMxChunk from_pack_order;  // From the codes of an MxChunk.
};

// Arrays of f32 or of f64, with one scale and zero point for each value.
struct Operands {
  const std::byte* in;
  const std::byte* scales;
  const std::byte* zero_points;  // Null if there are none.
  std::size_t count;             // A multiple of kBatchValues.
};

struct QuotientParameters {
  double factor;  // Of the scales.
  double zero_point_bias;
  double min, max;  // They are infinite unless float elements are narrowed.
  bool is_exact;    // Otherwise each step is rounded to the lanes.
  bool widens;      // Which an exact f32 quotient needs, unless the scales are powers of two.
  bool by_reciprocal;
  bool has_offsets;
  bool clears_nans;
  bool clears_nan_tiles;
};

// Writes QuotientOf each value, or a number that rounds as it does to up to 22 bits in f32, and 24
// in f64. False if an f64 operand is too large or too small for that.
using QuotientKernel = bool (*)(const Operands& operands, const QuotientParameters& parameters,
                                std::byte* out);

// Writes each value's quotient as f32. An exact one is rounded to odd, or toward zero for kRandom.
enum RoundKind : std::uint8_t { kToNearest, kByRule, kRandom, kRoundKinds };
using DivideKernel = void (*)(const Stretch& stretch, const Factors& factors,
                              const ElementParameters& element, RoundKind kind, std::size_t ahead);
// From those quotients, which it overwrites, to codes of a byte each. `random` has 16 bits for each
// if the kernel needs them. False if one is not finite.
using RoundKernel = bool (*)(std::byte* quotients, const Stretch& stretch, const Factors& factors,
                             const ElementParameters& element, const std::uint16_t* random);

// The kernels that need vectors are null on the scalar back end.
struct EncodeKernels {
  std::size_t batch;
  EncodeKernel integers[kNarrowLanes][2][2];  // By the reciprocal or not; with offsets or not.
  EncodeKernel floats[kNarrowLanes][std::size(kFusedFloats)][2];  // Exactly or not.
  EncodeKernel codebook[kNarrowLanes];
  TileKernel integer_tile[kNarrowLanes][2];  // By the reciprocal or not.
  // For Factors::has_short_quotients, 16-bit values and spans from kLeastShortSpan on.
  EncodeKernel short_quotients[kNarrowLanes][kElementKinds];
  EncodeKernel fp4_from_bf16;  // Exactly.
  // For a span of 1. Floats are divided exactly, and integers have no offsets.
  EncodeKernel integer_columns[kNarrowLanes][2];  // By the reciprocal or not.
  EncodeKernel float_columns[kNarrowLanes][std::size(kFusedFloats)];

  DivideKernel divide[kValueLanes];
  RoundKernel round[kElementKinds][kRoundKinds];

  ScanMxChunk scan_mx[kValueLanes];
  MxEncoders encode_mx[std::size(kMxFloats)];

  QuotientKernel quotients_in_f32, quotients_in_f64;
  // These work in place on whole batches, and leave s32 codes. The first adds s32 zero points, if
  // any, to s32 values and clamps them. The second first rounds f32 quotients to nearest-even, for
  // elements and zero points of up to 16 bits. The third looks up f32 quotients.
  using Finish = void (*)(const std::byte* zero_points, const ElementParameters& element,
                          std::size_t count, std::byte* values);
  Finish finish_integers, round_and_finish, find_entries;
  // The second of those on the f32 quotients of the operands, whose zero points are s32.
  void (*divide_and_finish)(const Operands& operands, const ElementParameters& element,
                            std::byte* out);

  template <Isa kIsa>
  static const EncodeKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_ENCODE_KERNELS_H_
