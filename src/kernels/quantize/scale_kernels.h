// Kernels that find the scales of tiles. numcast/internal/tile_rules.h defines their results. Like
// all kernels of this folder, they need the processor's default mode.
#ifndef NUMCAST_KERNELS_QUANTIZE_SCALE_KERNELS_H_
#define NUMCAST_KERNELS_QUANTIZE_SCALE_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/windows.h"
#include "platform/isa.h"

namespace numcast::internal {

// What a scheme's scales depend on, as integers that order as the values do. kMagnitude gives
// `high` the f32 code of the largest magnitude. kRange gives it the key of the greatest value, and
// `low` that of minus the least: an f32's code, with all but the sign flipped if it is negative.
// With a NaN, `high` is above the code of infinity.
enum ExtentKind : std::uint8_t { kMagnitude, kRange, kExtentKinds };

struct Extents {
  alignas(64) std::int32_t high[kWindowTiles];
  alignas(64) std::int32_t low[kWindowTiles];
};

// For the tiles of `span` values that `count` values make, of which the last can be short. It fills
// up the last vector with zeros.
using ScanKernel = void (*)(const std::byte* values, std::size_t count, std::size_t span,
                            Extents& extents);

// The tiles' codes as they are stored, each in the low bits of a word.
struct WindowCodes {
  alignas(64) std::uint32_t scales[kWindowTiles];
  alignas(64) std::uint32_t zero_points[kWindowTiles];
};

// A scale type of up to 32 bits.
struct ScaleType32 {
  int mantissa_bits;
  std::uint32_t least_code, max_code, sign_bit;
  std::uint32_t least_normal;  // This and the next three are codes of f32.
  std::uint32_t least_subnormal;
  std::uint32_t least, max;
  std::uint32_t rebias;  // From a normal code, shifted into place, to its f32 code.
};

struct ScaleParameters {
  ScaleType32 type;
  // Added to the f32 code of amax, it carries into the exponent if the rule takes the next power of
  // two.
  std::uint32_t increment;
  int max_exponent;          // The elements' emax.
  int largest_power_of_two;  // As LargestPowerOfTwoCode.
  std::uint32_t safe_limit;  // As SafeLimitCode.
};

// Writes the codes and the factors of `tiles` tiles. False if one is left to the scalar rule, since
// it is not finite or its scale is not moderate.
using ChooseKernel = bool (*)(const Extents& extents, std::size_t tiles,
                              const ScaleParameters& scale, const ElementParameters& element,
                              WindowCodes& codes, Factors& factors);
enum Choice : std::uint8_t { kPowerOfTwo, kSymmetric, kWithZeroPoint, kWithOffset, kChoices };

struct SearchParameters {
  struct Round {
    std::int32_t first, count, step;
  } rounds[2];  // As SearchRound.
};

// A tile that does not lie in one array of f32. read(context, i, &count) gives piece i, or null.
struct TilePieces {
  const std::byte* (*read)(void* context, std::size_t piece, std::size_t* count);
  void* context;
};

// They improve the codes of finite tiles. The first two are for tiles as ScanKernel's: one takes as
// many as suit it and returns their number, and the other takes any, of f32 values.
struct SearchKernels {
  std::size_t (*short_tiles)(const std::byte* values, ValueLanes lanes, std::size_t count,
                             std::size_t span, const SearchParameters& search,
                             const ScaleParameters& scale, const ElementParameters& element,
                             const std::int32_t* zero_points, std::uint32_t* codes);
  void (*row)(const std::byte* values, std::size_t count, std::size_t span,
              const SearchParameters& search, const ScaleParameters& scale,
              const ElementParameters& element, const std::int32_t* zero_points,
              std::uint32_t* codes);
  std::uint32_t (*tile)(const TilePieces& pieces, const SearchParameters& search,
                        const ScaleParameters& scale, const ElementParameters& element,
                        std::int32_t zero_point, std::uint32_t code);
};

struct ScaleKernels {
  ScanKernel scan[kExtentKinds][kValueLanes];
  ChooseKernel choose[kChoices];
  SearchKernels search[kElementKinds];
  // Fills the factors from f32 scales, and from zero points that are s32, or f32 for offsets. False
  // unless the encoders take them all. It reads whole batches.
  bool (*prepare)(const std::byte* scales, const std::byte* zero_points, std::size_t tiles,
                  const ElementParameters& element, Factors& factors);
  // The same for one tile, without offsets.
  bool (*prepare_one)(const std::byte* scale, std::int32_t zero_point,
                      const ElementParameters& element, Factors& factors);
  // The f32 code of the largest finite magnitude in whole batches of f32, or 0.
  std::uint32_t (*max_finite)(const std::byte* in, std::size_t count);

  template <Isa kIsa>
  static const ScaleKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_SCALE_KERNELS_H_
