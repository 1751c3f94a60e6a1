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
// With a NaN, one of the two is above the code of infinity.
enum ExtentKind : std::uint8_t { kMagnitude, kRange, kExtentKinds };

// Wide values have the numbers themselves in place of those integers, and infinity for a NaN.
template <typename T>
struct ExtentsOf {
  alignas(64) T high[kWindowTiles];
  alignas(64) T low[kWindowTiles];
};
union Extents {
  ExtentsOf<std::int32_t> keys;
  ExtentsOf<double> wide;
};

// For the tiles of `span` values that `count` values make, of which the last can be short. It fills
// up the last vector with zeros.
using ScanKernel = void (*)(const std::byte* values, std::size_t count, std::size_t span,
                            Extents& extents);

// Tiles that are each one column of memory. There are at least kLeastSpan and at most kWindowTiles.
struct Columns {
  const std::byte* values;
  std::size_t count, rows, row_bytes;
};
using ScanColumnsKernel = void (*)(const Columns& columns, Extents& extents);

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
  // Quotients are short if the f32 code of the length that a scale spans has none of these bits;
  // short_quotient_encoders.h says why. 0 if no kernel would gain from that.
  std::uint32_t long_length_bits;
};

// Writes the codes and the factors of `tiles` tiles. False if one is left to the scalar rule, since
// it is not finite or its scale is not moderate.
using ChooseKernel = bool (*)(const Extents& extents, std::size_t tiles,
                              const ScaleParameters& scale, const ElementParameters& element,
                              WindowCodes& codes, Factors& factors);
enum Choice : std::uint8_t { kPowerOfTwo, kSymmetric, kWithZeroPoint, kWithOffset, kChoices };

struct SearchRounds {
  struct Round {
    std::int32_t first, count, step;
  } rounds[2];  // As SearchRound.
};

struct Search {
  const SearchRounds& rounds;
  const ScaleParameters& scale;
  const ElementParameters& element;
};

// A tile of `count` values. read(context, i) gives piece i as f32, and read_weights its importance.
struct TilePieces {
  const std::byte* (*read)(void* context, std::size_t piece);
  const float* (*read_weights)(void* context, std::size_t piece);  // Null without importance.
  void* context;
  std::size_t count;
  float largest;  // Magnitude.
};

// The importance of Columns, or null. It has one weight for each row if it runs down, and else one
// for each tile.
struct WeightsOfColumns {
  const float* weights = nullptr;
  bool run_down = false;
};

// They improve the codes of finite tiles. The first two take the zero points from `factors`, update
// those from `first_tile` on, and return whether the encoders still take them all.
struct SearchKernels {
  // For tiles as ScanKernel's, whose span is a multiple of kLeastSpan up to kShortTileValues. Zeros
  // fill up a short last tile, which changes nothing unless a codebook lacks them. With importance,
  // each tile has a pointer to `span` weights.
  bool (*short_tiles)(const std::byte* values, const float* const* weights, ValueLanes lanes,
                      std::size_t count, std::size_t span, const Search& search,
                      std::size_t first_tile, WindowCodes& codes, Factors& factors);
  // For a multiple of kLeastSpan.
  bool (*columns)(const Columns& columns, const WeightsOfColumns& weights, ValueLanes lanes,
                  const Search& search, WindowCodes& codes, Factors& factors);
  std::uint32_t (*tile)(const TilePieces& pieces, const Search& search, std::int32_t zero_point,
                        std::uint32_t code);
};

struct ScaleKernels {
  ScanKernel scan[kExtentKinds][kValueLanes];
  ScanColumnsKernel scan_columns[kExtentKinds][kValueLanes];
  ChooseKernel choose[2][kChoices];  // For narrow and for wide values. The last is null.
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
