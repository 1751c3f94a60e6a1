#include "numcast/block_scaled.h"

#include <algorithm>

#include "engine/checks.h"
#include "engine/chunks.h"
#include "engine/errors.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/scalar_values.h"
#include "platform/isa.h"

namespace numcast {
namespace {

using namespace internal;

// By the code, since a comparison of floats would follow the caller's flush-to-zero mode.
template <typename Float>
bool IsPositiveFinite(Float value) {
  return ToBits(value) != 0 && ToBits(value) <= MaxBits(kPrimitiveTypeOf<Float>);
}

// `counted` is the argument that says how many values there are.
absl::Status CheckLayout(const Argument& counted, const BlockView& blocks) {
  const BlockFormat format = blocks.format;
  const std::size_t count = counted.view.count;
  if (blocks.row_length != 0 && count % blocks.row_length != 0) {
    return InvalidArgument(counted.role, ": the count ", count,
                           " is not a whole number of rows of ", blocks.row_length);
  }
  NUMCAST_RETURN_IF_ERROR(
      CheckMatches({"elements", blocks.elements}, ElementType(format), count, Name(format)));
  return CheckMatches({"scales", blocks.scales}, ScaleType(format),
                      ScaleCount(format, count, blocks.row_length), Name(format));
}

absl::Status CheckArguments(BlockFormat format, const ArrayView& values, const ArrayView& elements,
                            const ArrayView& scales, const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckBlockOptions(format, options));
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"values", values}));
  NUMCAST_RETURN_IF_ERROR(
      CheckLayout({"values", values}, {format, elements, scales, options.row_length}));
  NUMCAST_RETURN_IF_ERROR(CheckApart({"elements", elements}, {{"scales", scales}}));
  return CheckApart({"values", values}, {{"elements", elements}, {"scales", scales}});
}

Isa IsaFor(const ArrayView& values) {
  return FitsF32(values.encoding.type) ? ActiveIsa() : Isa::kScalar;
}

}  // namespace

absl::Status internal::CheckBlockOptions(BlockFormat format, const BlockOptions& options) {
  if (!IsValid(format)) {
    return InvalidArgument(static_cast<int>(format), " is not a valid BlockFormat");
  }
  if (!IsValid(options.scale_rule)) {
    return InvalidArgument(static_cast<int>(options.scale_rule), " is not a valid ScaleRule");
  }
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  if (format != BlockFormat::kNvFp4) {
    if (ToBits(options.tensor_scale) == ToBits(1.0f)) return absl::OkStatus();
    return InvalidArgument(format, " has no tensor scale, so it must be 1, not ",
                           options.tensor_scale);
  }
  if (options.scale_rule != ScaleRule::kFloor) {
    return InvalidArgument("the scale rule ", options.scale_rule,
                           " is for the MX formats; nvfp4 has a rule of its own");
  }
  if (IsPositiveFinite(options.tensor_scale)) return absl::OkStatus();
  return InvalidArgument("the tensor scale must be positive and finite, not ",
                         options.tensor_scale);
}

absl::Status internal::CheckBlocks(const BlockView& blocks) {
  BlockOptions options;
  options.tensor_scale = blocks.tensor_scale;
  NUMCAST_RETURN_IF_ERROR(CheckBlockOptions(blocks.format, options));
  return CheckLayout({"elements", blocks.elements}, blocks);
}

absl::Status QuantizeBlocks(BlockFormat format, ArrayView values, MutableArrayView elements,
                            MutableArrayView scales, const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(format, values, elements, scales, options));
  if (values.count == 0) return absl::OkStatus();
  BlockOptions resolved = options;
  if (options.rounding == Rounding::kDefault) resolved.rounding = Rounding::kNearestEven;
  if (const Isa isa = IsaFor(values); isa != Isa::kScalar) {
    return QuantizeBlocksVector(isa, format, values, elements, scales, resolved);
  }
  QuantizeBlocksScalar(format, values, elements, scales, resolved);
  return absl::OkStatus();
}

absl::Status DequantizeBlocks(BlockFormat format, ArrayView elements, ArrayView scales,
                              MutableArrayView values, const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(format, values, elements, scales, options));
  return DequantizeChecked({format, elements, scales, options.row_length, options.tensor_scale},
                           values, {});
}

absl::StatusOr<double> MaxFiniteMagnitude(ArrayView values) {
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"values", values}));
  const Isa isa = IsaFor(values);
  if (isa == Isa::kScalar) return FromBits<double>(MaxFiniteScalar(values));
  NUMCAST_ASSIGN_OR_RETURN(const std::uint64_t code, MaxFiniteVector(isa, values));
  return FromBits<double>(code);
}

float NvFp4TensorScaleFromMax(double max) {
  if (!IsPositiveFinite(max)) return 1;
  constexpr PrimitiveType kScale = ScaleType(BlockFormat::kNvFp4);
  const Unpacked range =
      Product(MaxElement(BlockFormat::kNvFp4), ValueOfCode(kScale, MaxBits(kScale)));
  const std::uint64_t code = CodeOfValue(
      PrimitiveType::kF32, Quotient(ValueOfCode(PrimitiveType::kF64, ToBits(max)), range),
      RuleFor(Rounding::kNearestEven), Overflow::kSaturate);
  return FromBits<float>(std::max(code, MinPositiveBits(PrimitiveType::kF32)));
}

absl::StatusOr<float> NvFp4TensorScale(ArrayView values) {
  NUMCAST_ASSIGN_OR_RETURN(const double max, MaxFiniteMagnitude(values));
  return NvFp4TensorScaleFromMax(max);
}

}  // namespace numcast
