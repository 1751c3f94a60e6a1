// The functions of quantize.h. plan.cc has its class.
#include "numcast/quantize.h"

#include "engine/checks.h"
#include "engine/errors.h"
#include "ops/quantize/call.h"
#include "ops/quantize/scheme_checks.h"
#include "ops/quantize/statistics.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;

absl::Status CheckAndEncode(Work work, Scheme scheme, const MatrixShape& shape, const Parts& parts,
                            const QuantizeOptions& options, const Slice& slice) {
  NUMCAST_RETURN_IF_ERROR(ResolveCall(work, parts, options, scheme));
  NUMCAST_RETURN_IF_ERROR(CheckSlice(slice));
  const Encoder encoder(ChoicesFor(scheme, parts, options.tensor_scale), options);
  NUMCAST_RETURN_IF_ERROR(CheckShape(encoder.scheme, shape, encoder.bits()));
  const Geometry geometry(encoder.scheme, shape, encoder.bits());
  NUMCAST_RETURN_IF_ERROR(CheckParts(work, encoder, shape, geometry, parts));
  NUMCAST_RETURN_IF_ERROR(RequireImportance(encoder));
  if (encoder.weighs) {
    NUMCAST_RETURN_IF_ERROR(CheckImportanceCount(options.importance, scheme, shape));
  }
  const FloatEnvironment environment;
  return Encode(work, encoder, geometry, parts.addresses({options.importance, scheme, shape}),
                slice);
}

}  // namespace

absl::StatusOr<QuantizedSize> QuantizedSizes(const Scheme& scheme, const MatrixShape& shape) {
  NUMCAST_RETURN_IF_ERROR(CheckScheme(scheme));
  const PartEncodings encodings = EncodingsOf(scheme);
  NUMCAST_RETURN_IF_ERROR(CheckShape(scheme, shape, PartBits::Of(encodings)));
  const Geometry geometry(scheme, shape);
  QuantizedSize size = {{encodings.elements, geometry.element_count()},
                        {encodings.scales, geometry.scale_count()},
                        {encodings.zero_points, geometry.zero_point_count()}};
  if (size.scales.count != 0) {
    size.scale_rows = scheme.tile.crosses_rows ? 1 : geometry.scale_rows;
    size.scale_columns = scheme.tile.crosses_rows ? size.scales.count : geometry.scale_columns;
  }
  for (ArraySize* array : {&size.elements, &size.scales, &size.zero_points}) {
    const std::optional<std::size_t> bytes = ByteSize(array->encoding, array->count);
    if (!bytes) {
      return InvalidArgument("a matrix of ", shape.rows, " x ", shape.columns, " is too large");
    }
    array->bytes = *bytes;
  }
  return size;
}

absl::StatusOr<Statistics> GatherStatistics(const Scheme& scheme, const ArrayView& values,
                                            const MatrixShape& shape, const Slice& slice) {
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(Resolve(Work::kEncode, values.encoding, {}, resolved));
  NUMCAST_RETURN_IF_ERROR(CheckSlice(slice));
  NUMCAST_RETURN_IF_ERROR(CheckValues(scheme, shape, values));
  const FloatEnvironment environment;
  return StatisticsOf(values, shape, scheme.zero_point != ZeroPoint::kNone, ActiveIsa(), slice);
}

absl::StatusOr<float> ComputeTensorScale(const Scheme& scheme, const Statistics& statistics,
                                         const QuantizeOptions& options) {
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(Resolve(Work::kComputeScales, PrimitiveType::kF64, options, resolved));
  if (!scheme.has_tensor_scale) return InvalidArgument(ToString(scheme), " has no tensor scale");
  return TensorScaleFor(RulesOf(resolved, PrimitiveType::kF64), statistics);
}

absl::StatusOr<float> ComputeTensorScale(const Scheme& scheme, const ArrayView& values,
                                         const MatrixShape& shape, const QuantizeOptions& options) {
  NUMCAST_ASSIGN_OR_RETURN(const Statistics statistics, GatherStatistics(scheme, values, shape));
  return ComputeTensorScale(scheme, statistics, options);
}

absl::Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                      const MutableQuantizedView& out, const QuantizeOptions& options,
                      const Slice& slice) {
  QuantizeOptions completed = options;
  if (scheme.has_tensor_scale && !options.tensor_scale) {
    NUMCAST_RETURN_IF_ERROR(RequirePlaceForTensorScale(scheme, out));
    NUMCAST_ASSIGN_OR_RETURN(completed.tensor_scale,
                             slice.statistics
                                 ? ComputeTensorScale(scheme, *slice.statistics, options)
                                 : ComputeTensorScale(scheme, values, shape, options));
  }
  NUMCAST_RETURN_IF_ERROR(CheckAndEncode(Work::kQuantize, scheme, shape,
                                         {values, out.elements, out.scales, out.zero_points},
                                         completed, slice));
  if (out.tensor_scale != nullptr && slice.index == 0) {
    *out.tensor_scale = completed.tensor_scale.value_or(1);
  }
  return absl::OkStatus();
}

absl::Status ComputeScales(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                           const MutableArrayView& scales,
                           const std::optional<MutableArrayView>& zero_points,
                           const QuantizeOptions& options, const Slice& slice) {
  return CheckAndEncode(Work::kComputeScales, scheme, shape, {values, {}, scales, zero_points},
                        options, slice);
}

absl::Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                      const ArrayView& scales, const std::optional<ArrayView>& zero_points,
                      const MutableArrayView& elements, const QuantizeOptions& options,
                      const Slice& slice) {
  return CheckAndEncode(Work::kEncode, scheme, shape, {values, elements, scales, zero_points},
                        options, slice);
}

absl::Status Dequantize(const Scheme& scheme, const QuantizedView& in, const MatrixShape& shape,
                        const MutableArrayView& values, const CastOptions& options,
                        const Slice& slice) {
  const Parts parts = {values, in.elements, in.scales, in.zero_points};
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(
      ResolveCall(Work::kDecode, parts, {{}, {}, {}, in.tensor_scale}, resolved));
  NUMCAST_RETURN_IF_ERROR(CheckCastOptions(values.encoding.type, options));
  NUMCAST_RETURN_IF_ERROR(CheckSlice(slice));
  const Decoder decoder(ChoicesFor(resolved, parts, in.tensor_scale), options);
  NUMCAST_RETURN_IF_ERROR(CheckShape(decoder.scheme, shape, decoder.bits()));
  const Geometry geometry(decoder.scheme, shape, decoder.bits());
  NUMCAST_RETURN_IF_ERROR(CheckParts(Work::kDecode, decoder, shape, geometry, parts));
  const FloatEnvironment environment;
  return Decode(decoder, geometry, parts.addresses(), slice);
}

absl::Status CheckQuantized(const QuantizedMatrix& matrix) { return CheckToRead(matrix).status(); }

absl::StatusOr<PrimitiveType> ExactValueType(const QuantizedMatrix& matrix) {
  NUMCAST_ASSIGN_OR_RETURN(const ReadableMatrix readable, CheckToRead(matrix));
  if (readable.geometry.scale_count() == 0) return PrimitiveType::kF32;
  const TileRules& rules = readable.decoder.rules;
  if (!HasExactProducts(rules) || readable.decoder.has_zero_points()) return PrimitiveType::kF64;
  const FloatEnvironment environment;
  const Unpacked largest_element =
      rules.has_format ? rules.highest
      : rules.bias != 0
          ? Whole(rules.bias)
          : ValueOfCode(rules.element, HasSign(rules.element) ? LowestBits(rules.element)
                                                              : MaxBits(rules.element));
  const ArrayView scales = Part(matrix.parts.scales).view();
  const Unpacked largest_scale = LargestMagnitude(
      StatisticsOf(scales, {1, scales.count}, /*keeps_signs=*/false, readable.decoder.isa));
  const Unpacked largest = Doubled(Product(largest_element, largest_scale), -rules.unit_bits);
  const bool fits = largest.exponent <= FormatOf(PrimitiveType::kF32).max_exponent();
  return fits ? PrimitiveType::kF32 : PrimitiveType::kF64;
}

}  // namespace numcast
