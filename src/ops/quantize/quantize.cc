// The functions of quantize.h. plan.cc has its class.
#include "numcast/quantize.h"

#include <string>

#include "absl/strings/ascii.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/internal/scale_search.h"
#include "ops/quantize/call.h"
#include "ops/quantize/scheme_checks.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;

absl::Status CheckAndDo(Work work, Scheme scheme, const MatrixShape& shape, const Parts& parts,
                        const QuantizeOptions& options, const CastOptions& cast = {}) {
  NUMCAST_RETURN_IF_ERROR(ResolveCall(work, parts, options, scheme));
  Quantizer quantizer = QuantizerFor(scheme, parts, options);
  NUMCAST_RETURN_IF_ERROR(CheckParts(work, quantizer, shape, parts));
  if (work == Work::kDecode) {
    NUMCAST_RETURN_IF_ERROR(CheckCastOptions(quantizer.values.type, cast));
    quantizer.value_rounding = cast.rounding;
    quantizer.value_overflow = cast.overflow;
    quantizer.random = {cast.seed, cast.first_index};
    quantizer.PrepareToDecode();
  } else {
    quantizer.PrepareToEncode();
  }
  const FloatEnvironment environment;
  return Do(work, quantizer, shape, parts);
}

}  // namespace

absl::StatusOr<Scheme> ParseScheme(std::string_view name) {
  std::string lower(name);
  absl::AsciiStrToLower(&lower);
  if (const std::optional<Scheme> scheme = SchemeFromName(lower)) return *scheme;
  std::string names;
  for (const NamedScheme& named : kNamedSchemes) names += Concat(", ", named.name);
  return InvalidArgument(Quote(name), " names no scheme; there are those such as int8-row, ",
                         "fp8-tensor, uint4-g32 and fp8-128x128", names);
}

absl::StatusOr<QuantizedSize> QuantizedSizes(const Scheme& scheme, const MatrixShape& shape) {
  NUMCAST_RETURN_IF_ERROR(CheckScheme(scheme));
  const Encodings encodings = EncodingsOf(scheme);
  const auto bits = [](Encoding encoding) {
    return static_cast<std::size_t>(StorageBits(encoding));
  };
  Counts counts;
  NUMCAST_RETURN_IF_ERROR(
      CountItems(scheme, shape, 8, bits(encodings.elements), bits(encodings.zero_points), counts));
  QuantizedSize size = {{encodings.elements, counts.elements},
                        {encodings.scales, counts.scales},
                        {encodings.zero_points, counts.zero_points},
                        counts.scale_rows,
                        counts.scale_columns};
  for (ArraySize* array : {&size.elements, &size.scales, &size.zero_points}) {
    const std::optional<std::size_t> bytes = ByteSize(array->encoding, array->count);
    if (!bytes)
      return InvalidArgument("a matrix of ", shape.rows, " x ", shape.columns, " is too large");
    array->bytes = *bytes;
  }
  return size;
}

absl::StatusOr<float> ComputeTensorScale(const Scheme& scheme, const ArrayView& values,
                                         const MatrixShape& shape, const QuantizeOptions& options) {
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(Resolve(Work::kComputeScales, values.encoding, options, resolved));
  if (!scheme.has_tensor_scale) return InvalidArgument(ToString(scheme), " has no tensor scale");
  const Quantizer quantizer(resolved, values.encoding, EncodingsOf(resolved));
  NUMCAST_RETURN_IF_ERROR(CheckValues(quantizer, shape, values));

  const bool has_gaps = shape.value_stride > shape.columns && shape.columns != 0;
  const std::size_t count = has_gaps ? shape.columns : shape.rows * shape.columns;
  const FloatEnvironment environment;
  Unpacked largest;
  for (std::size_t row = 0; row < (has_gaps ? shape.rows : 1); ++row) {
    const std::size_t start = BytesBefore(row * shape.value_stride, quantizer.value_bits);
    const Unpacked size = LargestMagnitude({values.encoding, values.bytes.subspan(start), count});
    if (IsBelow(largest, size)) largest = size;
  }
  return FromBits<float>(TensorScaleCode(quantizer.rules, largest));
}

absl::Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                      const MutableQuantizedView& out, const QuantizeOptions& options) {
  QuantizeOptions completed = options;
  if (scheme.has_tensor_scale && !options.tensor_scale) {
    if (out.tensor_scale == nullptr) {
      return InvalidArgument(ToString(scheme),
                             " has a tensor scale: give a place for it, or one in the options");
    }
    NUMCAST_ASSIGN_OR_RETURN(completed.tensor_scale,
                             ComputeTensorScale(scheme, values, shape, options));
  }
  NUMCAST_RETURN_IF_ERROR(CheckAndDo(Work::kQuantize, scheme, shape,
                                     {values, out.elements, out.scales, out.zero_points},
                                     completed));
  if (out.tensor_scale != nullptr) *out.tensor_scale = completed.tensor_scale.value_or(1);
  return absl::OkStatus();
}

absl::Status ComputeScales(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                           const MutableArrayView& scales,
                           const std::optional<MutableArrayView>& zero_points,
                           const QuantizeOptions& options) {
  return CheckAndDo(Work::kComputeScales, scheme, shape, {values, {}, scales, zero_points},
                    options);
}

absl::Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                      const ArrayView& scales, const std::optional<ArrayView>& zero_points,
                      const MutableArrayView& elements, const QuantizeOptions& options) {
  return CheckAndDo(Work::kEncode, scheme, shape, {values, elements, scales, zero_points}, options);
}

absl::Status Dequantize(const Scheme& scheme, const QuantizedView& in, const MatrixShape& shape,
                        const MutableArrayView& values, const CastOptions& options) {
  return CheckAndDo(Work::kDecode, scheme, shape, {values, in.elements, in.scales, in.zero_points},
                    OptionsOf(scheme, in), options);
}

absl::StatusOr<PrimitiveType> ExactValueType(const QuantizedMatrix& matrix) {
  NUMCAST_ASSIGN_OR_RETURN(const Quantizer quantizer, ReaderOf(matrix, PrimitiveType::kF32));
  if (quantizer.codec != nullptr || !matrix.parts.scales) return PrimitiveType::kF32;
  const TileRules& rules = quantizer.rules;
  if (!HasExactProducts(rules) || quantizer.has_zero_points()) return PrimitiveType::kF64;
  const FloatEnvironment environment;
  // The largest in size.
  const Unpacked element =
      rules.bias != 0
          ? Whole(rules.bias)
          : ValueOfCode(rules.element, HasSign(rules.element) ? LowestBits(rules.element)
                                                              : MaxBits(rules.element));
  const Unpacked largest =
      Doubled(Product(element, LargestMagnitude(*matrix.parts.scales)), -rules.unit_bits);
  const bool fits = largest.exponent <= FormatOf(PrimitiveType::kF32).max_exponent();
  return fits ? PrimitiveType::kF32 : PrimitiveType::kF64;
}

}  // namespace numcast
