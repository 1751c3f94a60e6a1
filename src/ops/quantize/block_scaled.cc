// The functions for BlockFormat, each of which is a row of kNamedSchemes.
#include "numcast/block_scaled.h"

#include "absl/strings/str_cat.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/call.h"
#include "ops/quantize/scheme_checks.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;

absl::Status CheckOptions(BlockFormat format, const BlockOptions& options) {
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

absl::Status CheckArguments(BlockFormat format, const ArrayView& values, const ArrayView& elements,
                            const ArrayView& scales, const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckOptions(format, options));
  NUMCAST_RETURN_IF_ERROR(CheckFloats({"values", values}));
  if (options.row_length != 0 && values.count % options.row_length != 0) {
    return InvalidArgument("values: the count ", values.count, " is not a whole number of rows of ",
                           options.row_length);
  }
  NUMCAST_RETURN_IF_ERROR(
      CheckMatches({"elements", elements}, ElementType(format), values.count, Name(format)));
  NUMCAST_RETURN_IF_ERROR(CheckMatches({"scales", scales}, ScaleType(format),
                                       ScaleCount(format, values.count, options.row_length),
                                       Name(format)));
  NUMCAST_RETURN_IF_ERROR(CheckApart({"elements", elements}, {{"scales", scales}}));
  return CheckApart({"values", values}, {{"elements", elements}, {"scales", scales}});
}

absl::Status CheckAndDo(Work work, BlockFormat format, const ArrayView& values,
                        const ArrayView& elements, const ArrayView& scales,
                        const BlockOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckArguments(format, values, elements, scales, options));
  if (values.count == 0) return absl::OkStatus();
  Scheme scheme = SchemeOf(format);
  if (options.scale_rule != ScaleRule::kFloor) scheme.scale_rule = options.scale_rule;
  const Parts parts = {values, elements, scales, {}};
  Quantizer quantizer = QuantizerFor(
      scheme, parts,
      {{}, {}, options.rounding, options.tensor_scale, options.seed, options.first_index});
  if (work == Work::kDecode) {
    quantizer.PrepareToDecode();
  } else {
    // The caller's tensor scale says how far values may go.
    if (options.scale_rule != ScaleRule::kSearch) quantizer.rules.keeps_finite = PrimitiveType{};
    quantizer.PrepareToEncode();
  }
  const std::size_t columns = options.row_length != 0 ? options.row_length : values.count;
  const FloatEnvironment environment;
  return Do(work, quantizer, {values.count / columns, columns}, parts);
}

}  // namespace

absl::Status QuantizeBlocks(BlockFormat format, ArrayView values, MutableArrayView elements,
                            MutableArrayView scales, const BlockOptions& options) {
  return CheckAndDo(Work::kQuantize, format, values, elements, scales, options);
}

absl::Status DequantizeBlocks(BlockFormat format, ArrayView elements, ArrayView scales,
                              MutableArrayView values, const BlockOptions& options) {
  return CheckAndDo(Work::kDecode, format, values, elements, scales, options);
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
