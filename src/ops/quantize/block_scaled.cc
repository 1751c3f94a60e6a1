#include "numcast/block_scaled.h"

#include <algorithm>

#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/scheme_checks.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;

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

absl::Status DequantizeChecked(const BlockView& blocks, const MutableArrayView& values,
                               const CastOptions& options) {
  if (values.count == 0) return absl::OkStatus();
  Quantizer quantizer = QuantizerOf(blocks, values.encoding);
  quantizer.value_rounding = options.rounding;
  quantizer.value_overflow = options.overflow;
  quantizer.random = {options.seed, options.first_index};
  quantizer.PrepareToDecode();
  const FloatEnvironment environment;
  return DecodeMatrix(quantizer, MatrixOf(quantizer, blocks, values.bytes.data()));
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
  const Scheme& scheme = SchemeOf(format);
  const ScaleRule rule = options.scale_rule;
  if (rule != ScaleRule::kFloor && rule != ScaleRule::kSearch &&
      (rule == ScaleRule::kNearest) != (scheme.scale_rule == ScaleRule::kNearest)) {
    return InvalidArgument("the scale rule ", rule, rule == ScaleRule::kNearest ? " is not" : " is",
                           " for the MX formats; ", format, " takes ", scheme.scale_rule,
                           " or search");
  }
  if (scheme.has_tensor_scale) return CheckTensorScale(options.tensor_scale);
  if (ToBits(options.tensor_scale) == ToBits(1.0f)) return absl::OkStatus();
  return InvalidArgument(format, " has no tensor scale, so it must be 1, not ",
                         absl::StrCat(options.tensor_scale));
}

absl::Status internal::CheckBlocks(const BlockView& blocks) {
  BlockOptions options;
  options.tensor_scale = blocks.tensor_scale;
  NUMCAST_RETURN_IF_ERROR(CheckBlockOptions(blocks.format, options));
  return CheckLayout({"elements", blocks.elements}, blocks);
}

Unpacked internal::Quantum(const BlockView& blocks, std::uint64_t scale_code) {
  TileRules rules = RulesOf(SchemeOf(blocks.format), PrimitiveType::kF32);
  rules.tensor_scale = ValueOfCode(PrimitiveType::kF32, ToBits(blocks.tensor_scale));
  return QuantumOf(rules, scale_code);
}

std::uint64_t internal::LargestScaleCode(const BlockView& blocks) {
  const auto mask = static_cast<std::uint8_t>(FormatOf(ScaleType(blocks.format)).magnitude_mask());
  std::uint8_t largest = 0;
  for (const std::byte code : blocks.scales.bytes.first(blocks.scales.count)) {
    largest = std::max(largest, std::to_integer<std::uint8_t>(code & std::byte{mask}));
  }
  return largest;
}

Quantizer internal::QuantizerOf(const BlockView& blocks, Encoding values, ScaleRule rule) {
  Scheme scheme = SchemeOf(blocks.format);
  if (rule != ScaleRule::kFloor) scheme.scale_rule = rule;
  const Encoding scales = blocks.scales.encoding;
  return {scheme, values, {blocks.elements.encoding, scales, scales}, blocks.tensor_scale};
}

Matrix internal::MatrixOf(const Quantizer& quantizer, const BlockView& blocks, const void* values) {
  const std::size_t count = blocks.elements.count;
  const std::size_t columns = blocks.row_length != 0 ? blocks.row_length : count;
  return {quantizer,
          count == 0 ? MatrixShape{1, 1} : MatrixShape{count / columns, columns},
          values,
          blocks.elements.bytes.data(),
          blocks.scales.bytes.data(),
          nullptr};
}

absl::Status QuantizeBlocks(BlockFormat format, ArrayView values, MutableArrayView elements,
                            MutableArrayView scales, const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(format, values, elements, scales, options));
  if (values.count == 0) return absl::OkStatus();
  const BlockView blocks = {format, elements, scales, options.row_length, options.tensor_scale};
  Quantizer quantizer = QuantizerOf(blocks, values.encoding, options.scale_rule);
  // The caller's tensor scale says how far values may go.
  if (options.scale_rule != ScaleRule::kSearch) quantizer.rules.keeps_finite = PrimitiveType{};
  if (options.rounding != Rounding::kDefault) quantizer.rounding = options.rounding;
  quantizer.random = {options.seed, options.first_index};
  quantizer.PrepareToEncode();
  const FloatEnvironment environment;
  return QuantizeMatrix(quantizer, MatrixOf(quantizer, blocks, values.bytes.data()));
}

absl::Status DequantizeBlocks(BlockFormat format, ArrayView elements, ArrayView scales,
                              MutableArrayView values, const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(format, values, elements, scales, options));
  return DequantizeChecked({format, elements, scales, options.row_length, options.tensor_scale},
                           values, {});
}

absl::Status Dequantize(const BlockView& blocks, MutableArrayView values,
                        const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(blocks));
  NUMCAST_RETURN_IF_ERROR(CheckView("values", values));
  NUMCAST_RETURN_IF_ERROR(CheckCastOptions(values.encoding.type, options));
  if (values.count != blocks.elements.count) {
    return InvalidArgument("values: the count is ", values.count, ", but there are ",
                           blocks.elements.count, " elements");
  }
  NUMCAST_RETURN_IF_ERROR(
      CheckApart({"values", values}, {{"elements", blocks.elements}, {"scales", blocks.scales}}));
  return DequantizeChecked(blocks, values, options);
}

absl::StatusOr<PrimitiveType> ExactValueType(const BlockView& blocks) {
  NUMCAST_RETURN_IF_ERROR(CheckBlocks(blocks));
  const std::uint64_t code = std::min(LargestScaleCode(blocks), MaxBits(ScaleType(blocks.format)));
  const PrimitiveType type = ElementType(blocks.format);
  // The lowest element is the largest in size.
  const Unpacked largest = Product(ValueOfCode(type, LowestBits(type)), Quantum(blocks, code));
  const bool fits = ToBits(blocks.tensor_scale) == ToBits(1.0f) &&
                    largest.exponent <= FormatOf(PrimitiveType::kF32).max_exponent();
  return fits ? PrimitiveType::kF32 : PrimitiveType::kF64;
}

absl::StatusOr<double> MaxFiniteMagnitude(ArrayView values) {
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"values", values}));
  const FloatEnvironment environment;
  return FromBits<double>(CodeOfValue(PrimitiveType::kF64, LargestMagnitude(values)));
}

float NvFp4TensorScaleFromMax(double max) {
  const Unpacked amax = ValueOfCode(PrimitiveType::kF64, ToBits(max));
  if (amax.negative) return 1;
  return FromBits<float>(
      TensorScaleCode(RulesOf(SchemeOf(BlockFormat::kNvFp4), PrimitiveType::kF64), amax));
}

absl::StatusOr<float> NvFp4TensorScale(ArrayView values) {
  NUMCAST_ASSIGN_OR_RETURN(const double max, MaxFiniteMagnitude(values));
  return NvFp4TensorScaleFromMax(max);
}

}  // namespace numcast
