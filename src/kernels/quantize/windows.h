// What the quantization kernels have in common. They use these words:
//
// - A span is the number of values that a tile has in one row.
// - A window is up to kWindowTiles consecutive tiles of a row, whose scales are at hand together.
// - A stretch is the values of a window that one call of a kernel takes: whole batches.
// - A moderate scale lies between 2^-80 and 2^80.
#ifndef NUMCAST_KERNELS_QUANTIZE_WINDOWS_H_
#define NUMCAST_KERNELS_QUANTIZE_WINDOWS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/cast/cast_kernel.h"

namespace numcast::internal {

inline constexpr std::size_t kLaneBytes = sizeof(float);
inline constexpr std::size_t kWindowTiles = 128;
// No vector holds the values of two tiles, if tiles start at multiples of this.
inline constexpr std::size_t kLeastSpan = 16;

// The f32 codes of the moderate scales, with which no step of a fused kernel overflows or
// underflows.
inline constexpr std::uint32_t kLeastModerate = (127 - 80) << 23;
inline constexpr std::uint32_t kMostModerate = (127 + 80) << 23;

// The values that kernels read where they lie. The wide ones, which f32 cannot hold, come last.
enum ValueLanes : std::uint8_t {
  kF32Values,
  kBF16Values,
  kF16Values,
  kF64Values,
  kS32Values,
  kValueLanes
};
inline constexpr ValueLanes kNarrowLanes = kF64Values;
inline constexpr std::size_t kBytesOfLanes[kValueLanes] = {4, 2, 2, 8, 4};

enum ElementKind : std::uint8_t { kIntegers, kFloats, kCodebook, kElementKinds };

// How elements lie in memory: each fills a byte, two share one, or each has one with bits to spare.
enum class Nibbles : std::uint8_t { kNone, kLowFirst, kHighFirst, kOnePerByte };

// How a fused encoder gets its quotient.
enum Division : std::uint8_t { kExactly, kInF32, kByReciprocal, kDivisions };

struct ElementParameters {
  ElementKind kind;
  Division division;
  Nibbles nibbles;
  std::uint8_t code_mask;  // Of an element's bits, if it has fewer than 8.
  bool has_zero_points, has_offsets;
  bool has_tensor_scale;
  bool has_powers_of_two;  // As scales, and a mode for which a tiny quotient is as good as zero.
  // The tensor scale or the elements' unit, and that as the sum of its top 14 bits and the rest.
  float factor, factor_high, factor_low;
  float lowest, highest;

  std::int32_t min, max, bias;  // Of integers.
  std::int32_t zero_point_bias;
  std::uint8_t flipped_bit;  // The sign bit of a packed nibble that is signed, else 0.

  int mantissa_bits;  // Of floats.
  float least_normal;
  std::uint16_t origin;        // The bf16 code of a quarter of the least subnormal.
  const CastParameters* cast;  // From f32, saturating and to nearest-even.
  std::uint8_t sign_bit;
  std::uint8_t least_signed;  // The least magnitude that takes a sign: 1 if there is no -0.

  // A RoundingRule for 16 bits of fraction: what to add to it by the sign, and what an odd integer
  // part flips in that.
  std::int32_t addends[2], odd_flip;

  float entries[16];    // What each code of 4 bits stands for, if not for an integer.
  float midpoints[16];  // Of a codebook. The last is not used.
};

// What a fused encoder needs of each tile.
struct Factors {
  alignas(64) float reciprocal[kWindowTiles];
  // The scale times ElementParameters::factor is exactly their sum, and `high` has 18 bits.
  alignas(64) float high[kWindowTiles];
  alignas(64) float low[kWindowTiles];
  alignas(64) std::int32_t zero_point[kWindowTiles];  // Less the least element.
  alignas(64) float offset[kWindowTiles];
  // SlopeOf the reciprocal, and AddendOf the zero point.
  alignas(64) float slope[kWindowTiles];
  alignas(64) float addend[kWindowTiles];
  // With has_short_quotients, a value times their sum rounds as its exact quotient does.
  alignas(64) float leading[kWindowTiles];
  alignas(64) float trailing[kWindowTiles];
  bool has_short_quotients;
};

inline constexpr int kOneTile = 8 * sizeof(std::size_t) - 1;

// Value i belongs to tile first_tile + (i >> tile_shift).
struct Stretch {
  const std::byte* in;
  std::byte* out;
  std::size_t count;  // A multiple of the family's `batch`.
  std::size_t first_tile;
  int tile_shift;
  std::size_t position = 0;  // Of its first value in the window.
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_WINDOWS_H_
