#include "ops/quantize/call.h"

#include <array>

#include "absl/base/attributes.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "ops/quantize/scheme_checks.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

constexpr bool ComputesScales(Work work) {
  return work == Work::kQuantize || work == Work::kComputeScales;
}

// What one array of a call must be.
struct Need {
  const char* role;
  const Part& part;
  const Encoding& encoding;
  std::size_t bits, count;
  bool may_be_longer;
};

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckInFull(const Scheme& scheme, const Need& need) {
  const Part& part = need.part;
  if (!part.is_present()) {
    if (need.count == 0) return absl::OkStatus();
    return InvalidArgument(need.role, ": there are none, but ", ToString(scheme), " needs ",
                           need.count);
  }
  NUMCAST_RETURN_IF_ERROR(CheckView(need.role, part.view()));
  if (part.count < need.count || (part.count > need.count && !need.may_be_longer)) {
    return InvalidArgument(need.role, ": the count is ", part.count, ", but ", ToString(scheme),
                           " needs ", need.count, " for this shape");
  }
  if (part.encoding == need.encoding) return absl::OkStatus();
  return InvalidArgument(need.role, ": the encoding is ", part.encoding, ", but ", ToString(scheme),
                         " needs ", need.encoding, " here");
}

// The usual case of CheckInFull, in a few instructions.
NUMCAST_ALWAYS_INLINE bool IsPlainlyMet(const Need& need) {
  const Part& part = need.part;
  if (need.count == 0) return !part.is_present();
  return IsSpelledAlike(part.encoding, need.encoding) && part.count == need.count &&
         need.count < SIZE_MAX / 128 && (need.count * need.bits + 7) / 8 <= part.size &&
         part.data != nullptr;
}

Need NeedOfValues(const Quantizer& quantizer, const MatrixShape& shape, const Counts& counts,
                  const Part& values) {
  return {"values",         values,
          quantizer.values, quantizer.value_bits,
          counts.values,    shape.value_stride != 0};
}

void AdoptTypes(const Parts& parts, Scheme& scheme) {
  if (parts.scales.is_present()) scheme.scale = parts.scales.encoding.type;
  if (!parts.zero_points.is_present()) return;
  if (scheme.zero_point == ZeroPoint::kNone) scheme.zero_point = ZeroPoint::kElement;
  const Type type = parts.zero_points.encoding.type;
  if (type != StoredZeroPointType(scheme)) scheme.zero_point_type = type;
}

}  // namespace

absl::Status Resolve(Work work, Encoding values, const QuantizeOptions& options, Scheme& scheme) {
  scheme.scale_rule = options.scale_rule.value_or(scheme.scale_rule);
  scheme.quotient = options.quotient.value_or(scheme.quotient);
  NUMCAST_RETURN_IF_ERROR(CheckScheme(scheme));
  if (ComputesScales(work)) NUMCAST_RETURN_IF_ERROR(CheckComputable(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckEncoding("values", values));
  if (work != Work::kDecode && !IsFloat(values.type) && !IsInteger(values.type)) {
    return InvalidArgument("values: ", values.type, " is not a real float or integer type");
  }
  if (scheme.layout.transposed && (IsPacked(values) || BitWidth(values.type) > 64)) {
    return InvalidArgument("values: ", values, " cannot be transposed; those of 1 to 8 bytes can");
  }
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  if ((scheme.ggml_type != 0 || scheme.codebook != nullptr) &&
      options.rounding != Rounding::kDefault) {
    return InvalidArgument(ToString(scheme), " has a rounding of its own, so it takes no ",
                           options.rounding);
  }
  if (!options.tensor_scale) return absl::OkStatus();
  if (!scheme.has_tensor_scale) {
    return InvalidArgument(ToString(scheme), " has no tensor scale, but one is given");
  }
  return CheckTensorScale(*options.tensor_scale);
}

absl::Status RequireTensorScale(const Scheme& scheme, const std::optional<float>& given) {
  if (!scheme.has_tensor_scale || given) return absl::OkStatus();
  return InvalidArgument(ToString(scheme),
                         " needs its tensor scale here; ComputeTensorScale gives one");
}

absl::Status ResolveCall(Work work, const Parts& parts, const QuantizeOptions& options,
                         Scheme& scheme) {
  if (scheme.ggml_type == 0 && !ComputesScales(work)) AdoptTypes(parts, scheme);
  NUMCAST_RETURN_IF_ERROR(Resolve(work, parts.values.encoding, options, scheme));
  if (scheme.ggml_type != 0 && (work == Work::kComputeScales || work == Work::kEncode)) {
    return InvalidArgument(ToString(scheme), " keeps its scales inside its blocks");
  }
  return RequireTensorScale(scheme, options.tensor_scale);
}

Quantizer QuantizerFor(const Scheme& resolved, const Parts& parts, const QuantizeOptions& options) {
  const auto adopt = [](Encoding own, const Part& part) {
    const Encoding given = part.encoding;
    if (!part.is_present() || !IsValid(given.order) || !IsValid(given.packing)) return own;
    return Encoding(own.type, given.order,
                    own.packing == Packing::kDefault ? given.packing : own.packing);
  };
  const Encodings own = EncodingsOf(resolved);
  Quantizer quantizer(resolved, parts.values.encoding,
                      {adopt(own.elements, parts.elements), adopt(own.scales, parts.scales),
                       adopt(own.zero_points, parts.zero_points)},
                      options.tensor_scale.value_or(1));
  if (options.rounding != Rounding::kDefault) quantizer.rounding = options.rounding;
  quantizer.random = {options.seed, options.first_index};
  return quantizer;
}

absl::Status CheckValues(const Quantizer& quantizer, const MatrixShape& shape, const Part& values) {
  Counts counts;
  NUMCAST_RETURN_IF_ERROR(CountItems(quantizer.scheme, shape, quantizer.value_bits, 8, 8, counts));
  return CheckInFull(quantizer.scheme, NeedOfValues(quantizer, shape, counts, values));
}

absl::Status CheckParts(Work work, const Quantizer& q, const MatrixShape& shape, const Parts& parts,
                        bool has_values) {
  Counts counts;
  NUMCAST_RETURN_IF_ERROR(
      CountItems(q.scheme, shape, q.value_bits, q.element_bits, q.zero_point_bits, counts));
  if (!has_values) counts.values = 0;
  if (work == Work::kComputeScales) counts.elements = 0;
  const Need needs[] = {NeedOfValues(q, shape, counts, parts.values),
                        {"elements", parts.elements, q.elements, q.element_bits, counts.elements,
                         shape.element_stride != 0},
                        {"scales", parts.scales, q.scales, q.scale_bits, counts.scales, false},
                        {"zero points", parts.zero_points, q.zero_points, q.zero_point_bits,
                         counts.zero_points, false}};
  const bool is_output[] = {work == Work::kDecode, work != Work::kDecode, ComputesScales(work),
                            ComputesScales(work)};
  std::size_t sizes[std::size(needs)];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < std::size(needs); ++i) {
    const Need& need = needs[i];
    if (!IsPlainlyMet(need)) NUMCAST_RETURN_IF_ERROR(CheckInFull(q.scheme, Need(need)));
    sizes[i] = BytesBefore(need.count, need.bits);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < i; ++j) {
      if (Overlap(need.part.data, sizes[i], needs[j].part.data, sizes[j]) &&
          (is_output[i] || is_output[j])) {
        return InvalidArgument("the buffers of ", std::string_view(needs[j].role), " and ",
                               std::string_view(need.role), " overlap");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Do(Work work, const Quantizer& quantizer, const MatrixShape& shape,
                const Parts& parts) {
  if (shape.rows == 0 || shape.columns == 0) return absl::OkStatus();
  const Matrix matrix(quantizer, shape, parts.values.data, parts.elements.data, parts.scales.data,
                      parts.zero_points.data);
  if (work == Work::kDecode) return DecodeMatrix(quantizer, matrix);
  if (work == Work::kQuantize) return QuantizeMatrix(quantizer, matrix);
  if (work == Work::kComputeScales) {
    ComputeMatrixScales(quantizer, matrix);
  } else {
    EncodeRegion(quantizer, matrix, matrix.all());
  }
  return absl::OkStatus();
}

QuantizeOptions OptionsOf(const Scheme& scheme, const QuantizedView& parts) {
  QuantizeOptions options;
  // Quantize reports 1 for a scheme that has none.
  if (scheme.has_tensor_scale || ToBits(parts.tensor_scale.value_or(1)) != ToBits(1.0f)) {
    options.tensor_scale = parts.tensor_scale;
  }
  return options;
}

absl::StatusOr<Quantizer> ReaderOf(const QuantizedMatrix& matrix, Encoding values) {
  const QuantizedView& in = matrix.parts;
  Parts parts = {ArrayView(values, {}, 0), in.elements, in.scales, in.zero_points};
  const QuantizeOptions options = OptionsOf(matrix.scheme, in);
  Scheme scheme = matrix.scheme;
  NUMCAST_RETURN_IF_ERROR(ResolveCall(Work::kDecode, parts, options, scheme));
  Quantizer quantizer = QuantizerFor(scheme, parts, options);
  parts.values = {};
  NUMCAST_RETURN_IF_ERROR(
      CheckParts(Work::kDecode, quantizer, matrix.shape, parts, /*has_values=*/false));
  return quantizer;
}

}  // namespace numcast::internal
