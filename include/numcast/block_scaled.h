// Quantizes to and from the block formats, OCP's MX family and NVFP4, in which each short run of
// narrow elements shares one scale.
//
//   std::vector<float> weights = ...;
//   std::vector<std::byte> packed((weights.size() + 1) / 2);
//   std::vector<Float8E8M0FNU> scales(ScaleCount(BlockFormat::kMxFp4, weights.size()));
//   MutableArrayView elements(PrimitiveType::kF4E2M1FN, absl::MakeSpan(packed), weights.size());
//   absl::Status status = QuantizeBlocks(BlockFormat::kMxFp4, weights, elements, scales);
//
// quantize.h has these formats among many more.
//
// No value is an error; docs/quantization.md says what each one becomes. The results do not depend
// on the CPU or on the caller's floating-point mode. Threads may share the work by slicing it at
// blocks whose first element starts a byte.
#ifndef NUMCAST_BLOCK_SCALED_H_
#define NUMCAST_BLOCK_SCALED_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "numcast/array_view.h"
#include "numcast/cast.h"
#include "numcast/internal/api.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scheme.h"

namespace numcast {

enum class BlockFormat : std::uint8_t {
  kMxFp8E4M3,
  kMxFp8E5M2,
  kMxFp6E2M3,
  kMxFp6E3M2,
  kMxFp4,
  kMxInt8,  // An element is an s8 in units of 2^-6.
  kNvFp4,
};

inline constexpr std::array kAllBlockFormats = {BlockFormat::kMxFp8E4M3, BlockFormat::kMxFp8E5M2,
                                                BlockFormat::kMxFp6E2M3, BlockFormat::kMxFp6E3M2,
                                                BlockFormat::kMxFp4,     BlockFormat::kMxInt8,
                                                BlockFormat::kNvFp4};

constexpr bool IsValid(BlockFormat format) { return format <= BlockFormat::kNvFp4; }

namespace internal {

// By the number of the BlockFormat.
inline constexpr std::string_view kBlockFormatNames[] = {
    "mxfp8e4m3", "mxfp8e5m2", "mxfp6e2m3", "mxfp6e3m2", "mxfp4", "mxint8", "nvfp4"};

inline constexpr auto kBlockSchemes = [] {
  std::array<Scheme, kAllBlockFormats.size()> schemes = {};
  for (std::size_t i = 0; i < schemes.size(); ++i) {
    schemes[i] = SchemeFromName(kBlockFormatNames[i]).value_or(Scheme{});
  }
  return schemes;
}();

inline constexpr Scheme kInvalidBlockScheme = {PrimitiveType{}, {1, 0}, PrimitiveType{}};

}  // namespace internal

// "mxfp8e4m3", "mxfp4" and so on; "invalid" outside the enum.
constexpr std::string_view Name(BlockFormat format) {
  return IsValid(format) ? internal::kBlockFormatNames[static_cast<int>(format)] : "invalid";
}

// The scheme of that name, for the operations of quantize.h.
constexpr const Scheme& SchemeOf(BlockFormat format) {
  return IsValid(format) ? internal::kBlockSchemes[static_cast<std::size_t>(format)]
                         : internal::kInvalidBlockScheme;
}

// The inverse of Name. Only that exact spelling is accepted.
constexpr std::optional<BlockFormat> BlockFormatFromName(std::string_view name) {
  for (const BlockFormat format : kAllBlockFormats) {
    if (Name(format) == name) return format;
  }
  return std::nullopt;
}

// Outside the enum, the types are invalid and the size is 0.
constexpr PrimitiveType ElementType(BlockFormat format) { return SchemeOf(format).element; }
constexpr PrimitiveType ScaleType(BlockFormat format) { return SchemeOf(format).scale; }
constexpr std::size_t BlockSize(BlockFormat format) { return SchemeOf(format).tile.columns; }

// How many scales `count` values have, in rows of `row_length`. 0 means one row.
constexpr std::size_t ScaleCount(BlockFormat format, std::size_t count,
                                 std::size_t row_length = 0) {
  if (count == 0 || !IsValid(format)) return 0;
  if (row_length == 0) row_length = count;
  return count / row_length * ((row_length - 1) / BlockSize(format) + 1);
}

struct BlockOptions {
  // For NVFP4 the default stands for kNearest, and the only other rule is kSearch.
  ScaleRule scale_rule = ScaleRule::kFloor;
  // Of the elements. The default is nearest-even, for MXINT8 too.
  Rounding rounding = Rounding::kDefault;
  // No block spans two rows, so a row's last block can be short. Elements are never padded. 0 means
  // that all values are one row.
  std::size_t row_length = 0;
  // NVFP4's second scale: a value is element * scale * tensor_scale. It is positive and finite, and
  // 1 for the MX formats. With 1, NVFP4 loses values far from 1: take NvFp4TensorScale's.
  float tensor_scale = 1;
  // For kStochastic, as in CastOptions.
  std::uint64_t seed = 0;
  std::uint64_t first_index = 0;
};

// Chooses each block's scale, and stores each value divided by it, rounded once and saturated. A
// block that holds a NaN or an infinity gets the NaN scale and elements of zero.
//
// `values` has any real float type. `elements` has ElementType(format),
// any packing and the count of `values`. `scales` has ScaleType(format) and the count ScaleCount.
//
// Returns InvalidArgument, with the outputs untouched, for any other type or count, a buffer that
// is too short, any overlap, a count that is not a whole number of rows, or an invalid option.
NUMCAST_API absl::Status QuantizeBlocks(BlockFormat format, ArrayView values,
                                        MutableArrayView elements, MutableArrayView scales,
                                        const BlockOptions& options = {});

// Stores each element times its scales, rounded once to nearest-even. Of the options, only
// row_length and tensor_scale have an effect: Dequantize of quantize.h takes a rounding mode.
// Fails as QuantizeBlocks does.
NUMCAST_API absl::Status DequantizeBlocks(BlockFormat format, ArrayView elements, ArrayView scales,
                                          MutableArrayView values,
                                          const BlockOptions& options = {});

// The tensor scale with which the largest finite value just fills NVFP4's range. Fails unless
// `values` is a valid view of a real float type.
NUMCAST_API absl::StatusOr<float> NvFp4TensorScale(ArrayView values);

// The same in two steps, for a tensor that comes in chunks: give the largest of the chunks'
// MaxFiniteMagnitude to NvFp4TensorScaleFromMax.
//
// The first is 0 if no value is finite. The second is max / (448 * 6), rounded to the nearest
// positive finite f32, or 1 unless `max` is positive and finite.
NUMCAST_API absl::StatusOr<double> MaxFiniteMagnitude(ArrayView values);
NUMCAST_API float NvFp4TensorScaleFromMax(double max);

}  // namespace numcast

#endif  // NUMCAST_BLOCK_SCALED_H_
