#include "ops/quantize/call.h"

#include <array>

#include "absl/base/attributes.h"
#include "absl/strings/str_cat.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/internal/scale_bounds.h"
#include "numcast/internal/shape_error.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/scheme_checks.h"
#include "ops/quantize/statistics.h"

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

void AdoptTypes(const Parts& parts, Scheme& scheme) {
  if (parts.scales.is_present()) scheme.scale = parts.scales.encoding.type;
  if (!parts.zero_points.is_present()) return;
  if (scheme.zero_point == ZeroPoint::kNone) scheme.zero_point = ZeroPoint::kElement;
  const Type type = parts.zero_points.encoding.type;
  if (type != StoredZeroPointType(scheme)) scheme.zero_point_type = type;
}

absl::Status CheckTransposable(Encoding values) {
  if (!IsPacked(values) && BitWidth(values.type) <= 64) return absl::OkStatus();
  return InvalidArgument("values: ", values, " cannot be transposed; those of 1 to 8 bytes can");
}

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckImportance(const Scheme& scheme,
                                                     const QuantizeOptions& options) {
  if (HasScales(scheme) && scheme.scale_rule != ScaleRule::kSearch) {
    return InvalidArgument(
        "importance weights the search for scales, so it does not go with the rule ",
        scheme.scale_rule);
  }
  if (!HasScales(scheme) && options.ggml_encoder != GgmlEncoder::kFile) {
    return InvalidArgument("ggml's x86 encoders take no importance");
  }
  const Importance& importance = options.importance;
  if (importance.weights == nullptr) return InvalidArgument("importance: the weights are null");
  for (std::size_t i = 0; i < importance.count; ++i) {
    // By the code, since a comparison of floats would follow the caller's flush-to-zero mode.
    const std::uint64_t code = ToBits(importance.weights[i]);
    if (code <= MaxBits(Type::kF32) || code == ToBits(-0.0f)) continue;
    return InvalidArgument("importance: weight ", i, " is ", absl::StrCat(importance.weights[i]),
                           ", but weights are finite and not negative");
  }
  return absl::OkStatus();
}

// Every slice works the one scale out for itself, and only the first stores it. So no slice reads
// what another writes.
void EncodeOneTileInSlices(Work work, const Encoder& encoder, const Matrix& matrix,
                           const Statistics& statistics, const Slice& slice) {
  const TileCodes codes = TileCodesFor(encoder.rules, statistics);
  if (slice.index == 0) {
    ClearPadding(encoder, matrix);
    StoreTile(encoder, matrix, 0, 0, codes);
  }
  Matrix own = matrix;
  own.region = matrix.SliceOf(slice.index, slice.count, Cut::kAnywhere);
  if (work == Work::kComputeScales || own.region.empty()) return;
  std::byte scale[kWidestValue] = {}, zero_point[kWidestValue] = {};
  own.scales = scale;
  own.zero_points = zero_point;
  own.scale_order = ScaleOrder::kRowMajor;
  StoreTile(encoder, own, 0, 0, codes);
  EncodeRegion(encoder, own, own.region);
}

}  // namespace

absl::Status Resolve(Work work, Encoding values, const QuantizeOptions& options, Scheme& scheme) {
  scheme.scale_rule = ScaleRuleOf(scheme, options);
  scheme.quotient = options.quotient.value_or(scheme.quotient);
  NUMCAST_RETURN_IF_ERROR(CheckScheme(scheme));
  if (ComputesScales(work)) NUMCAST_RETURN_IF_ERROR(CheckComputable(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckEncoding("values", values));
  if (work != Work::kDecode && !IsFloat(values.type) && !IsInteger(values.type)) {
    return InvalidArgument("values: ", values.type, " is not a real float or integer type");
  }
  if (scheme.layout.transposed) NUMCAST_RETURN_IF_ERROR(CheckTransposable(values));
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  if (!IsValid(options.ggml_encoder)) {
    return InvalidArgument(static_cast<int>(options.ggml_encoder), " is not a valid GgmlEncoder");
  }
  if ((!HasScales(scheme) || scheme.codebook != nullptr) &&
      options.rounding != Rounding::kDefault) {
    return InvalidArgument(ToString(scheme), " has a rounding of its own, so it takes no ",
                           options.rounding);
  }
  if (!options.importance.empty()) NUMCAST_RETURN_IF_ERROR(CheckImportance(scheme, options));
  if (HasScaleBounds(options) && ComputesScales(work)) {
    if (const auto error = ScaleBoundsError(scheme, options)) return InvalidArgument(*error);
  }
  return CheckTensorScale(scheme, options.tensor_scale);
}

absl::Status ResolveCall(Work work, const Parts& parts, const QuantizeOptions& options,
                         Scheme& scheme) {
  if (HasScales(scheme) && !ComputesScales(work)) AdoptTypes(parts, scheme);
  NUMCAST_RETURN_IF_ERROR(Resolve(work, parts.values.encoding, options, scheme));
  if (!HasScales(scheme) && (work == Work::kComputeScales || work == Work::kEncode)) {
    return InvalidArgument(ToString(scheme), " keeps its scales inside its blocks");
  }
  return RequireTensorScale(scheme, options.tensor_scale);
}

FormatChoices ChoicesFor(const Scheme& resolved, const Parts& parts,
                         std::optional<float> tensor_scale) {
  const auto adopt = [](Encoding own, const Part& part) {
    const Encoding given = part.encoding;
    if (!part.is_present() || !IsValid(given.order) || !IsValid(given.packing)) return own;
    return Encoding(own.type, given.order,
                    own.packing == Packing::kDefault ? given.packing : own.packing);
  };
  const PartEncodings own = EncodingsOf(resolved);
  return {resolved,
          parts.values.encoding,
          {adopt(own.elements, parts.elements), adopt(own.scales, parts.scales),
           adopt(own.zero_points, parts.zero_points)},
          tensor_scale.value_or(1)};
}

// By the code, since a comparison of floats would follow the caller's flush-to-zero mode.
absl::Status CheckTensorScale(const Scheme& scheme, std::optional<float> given) {
  const std::uint64_t code = ToBits(given.value_or(1));
  if (code == ToBits(1.0f)) return absl::OkStatus();
  if (!scheme.has_tensor_scale) {
    return InvalidArgument(ToString(scheme), " has no tensor scale, but one is given");
  }
  if (code != 0 && code <= MaxBits(Type::kF32)) return absl::OkStatus();
  return InvalidArgument("the tensor scale must be positive and finite, not ",
                         absl::StrCat(given.value_or(1)));
}

absl::Status RequireTensorScale(const Scheme& scheme, std::optional<float> given) {
  if (!scheme.has_tensor_scale || given) return absl::OkStatus();
  return InvalidArgument(ToString(scheme),
                         " needs its tensor scale here; ComputeTensorScale gives one");
}

absl::Status RequirePlaceForTensorScale(const Scheme& scheme, const MutableQuantizedView& out) {
  if (out.tensor_scale != nullptr) return absl::OkStatus();
  return InvalidArgument(ToString(scheme),
                         " has a tensor scale: give a place for it, or one in the options");
}

absl::Status CheckImportanceCount(const Importance& importance, const Scheme& scheme,
                                  const MatrixShape& shape) {
  const std::size_t columns = scheme.layout.transposed ? shape.rows : shape.columns;
  if (importance.empty() || importance.count == columns) return absl::OkStatus();
  // Without rows, the shape does not tell the number of matrices.
  if (shape.rows == 0 && columns != 0 && importance.count % columns == 0) return absl::OkStatus();
  const bool is_stack = shape.height != 0 && !scheme.layout.transposed;
  const std::size_t matrices = is_stack ? shape.rows / shape.height : 1;
  if (importance.count == matrices * columns) return absl::OkStatus();
  return InvalidArgument("importance: the count is ", importance.count, ", but there are ", columns,
                         " columns",
                         matrices > 1 ? absl::StrCat(" in each of ", matrices, " matrices") : "");
}

absl::Status RequireImportance(const Encoder& encoder) {
  if (encoder.weighs || encoder.codec == nullptr || !encoder.codec->needs_importance) {
    return absl::OkStatus();
  }
  return InvalidArgument(ToString(encoder.scheme),
                         " needs importance to quantize: give a weight for each column");
}

absl::Status CheckSlice(const Slice& slice) {
  if (slice.index < slice.count) return absl::OkStatus();
  return InvalidArgument("there is no slice ", slice.index, " among ", slice.count);
}

absl::Status CheckValues(const Scheme& scheme, const MatrixShape& shape, const ArrayView& values) {
  const PartBits bits = PartBits::Of(EncodingsOf(scheme), values.encoding);
  // The elements play no part here.
  MatrixShape of_values = shape;
  of_values.element_stride = 0;
  NUMCAST_RETURN_IF_ERROR(CheckShape(scheme, of_values, bits));
  return CheckInFull(scheme, {"values", values, values.encoding, bits.values, ValueCount(shape),
                              shape.value_stride != 0});
}

absl::Status CheckShape(const Scheme& scheme, const MatrixShape& shape, PartBits bits) {
  const std::optional<std::string> error = ShapeError(scheme, shape, bits);
  return error ? InvalidArgument(*error) : absl::OkStatus();
}

absl::Status CheckParts(Work work, const Formats& f, const MatrixShape& shape,
                        const Geometry& geometry, const Parts& parts) {
  if (shape.column_step > 1) NUMCAST_RETURN_IF_ERROR(CheckTransposable(f.values));
  const Need needs[] = {
      {"values", parts.values, f.values, f.value_bits, work == Work::kCheck ? 0 : ValueCount(shape),
       shape.value_stride != 0},
      {"elements", parts.elements, f.elements, f.element_bits,
       work == Work::kComputeScales ? 0 : geometry.element_count(), shape.element_stride != 0},
      {"scales", parts.scales, f.scales, f.scale_bits, geometry.scale_count(), false},
      {"zero points", parts.zero_points, f.zero_points, f.zero_point_bits,
       geometry.zero_point_count(), false}};
  const bool is_output[] = {work == Work::kDecode, work == Work::kQuantize || work == Work::kEncode,
                            ComputesScales(work), ComputesScales(work)};
  std::size_t sizes[std::size(needs)];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < std::size(needs); ++i) {
    const Need& need = needs[i];
    if (!IsPlainlyMet(need)) NUMCAST_RETURN_IF_ERROR(CheckInFull(f.scheme, Need(need)));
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

absl::Status Encode(Work work, const Encoder& encoder, const Geometry& geometry,
                    const Addresses& addresses, const Slice& slice) {
  if (geometry.count() == 0) return absl::OkStatus();
  Matrix matrix(geometry, addresses);
  if (slice.statistics && ComputesScales(work) && HasOneTile(encoder.scheme) &&
      encoder.rules.scale_rule != ScaleRule::kSearch) {
    EncodeOneTileInSlices(work, encoder, matrix, *slice.statistics, slice);
    return absl::OkStatus();
  }
  const Cut cut = ComputesScales(work) && matrix.has_scales ? Cut::kBetweenTiles : Cut::kAnywhere;
  matrix.region = matrix.SliceOf(slice.index, slice.count, cut);
  if (matrix.region.empty()) return absl::OkStatus();
  if (work == Work::kQuantize) return QuantizeMatrix(encoder, matrix);
  if (work == Work::kComputeScales) {
    ComputeMatrixScales(encoder, matrix);
  } else {
    EncodeRegion(encoder, matrix, matrix.region);
  }
  return absl::OkStatus();
}

absl::Status Decode(const Decoder& decoder, const Geometry& geometry, const Addresses& addresses,
                    const Slice& slice) {
  Matrix matrix(geometry, addresses);
  matrix.region = matrix.SliceOf(slice.index, slice.count, Cut::kAnywhere);
  return matrix.region.empty() ? absl::OkStatus() : DecodeMatrix(decoder, matrix);
}

absl::StatusOr<ReadableMatrix> CheckToRead(const QuantizedMatrix& matrix) {
  const QuantizedView& in = matrix.parts;
  Scheme scheme = matrix.scheme;
  const Type exact = HasScales(scheme) ? Type::kF64 : Type::kF32;
  Parts parts = {ArrayView(exact, {}, 0), in.elements, in.scales, in.zero_points};
  NUMCAST_RETURN_IF_ERROR(ResolveCall(Work::kDecode, parts, {{}, {}, {}, in.tensor_scale}, scheme));
  const FormatChoices choices = ChoicesFor(scheme, parts, in.tensor_scale);
  const PartBits bits = PartBits::Of(choices.parts, exact);
  NUMCAST_RETURN_IF_ERROR(CheckShape(scheme, matrix.shape, bits));
  const ReadableMatrix readable = {{choices, {Rounding::kNearestEven}},
                                   {scheme, matrix.shape, bits}};
  parts.values = {};
  NUMCAST_RETURN_IF_ERROR(
      CheckParts(Work::kCheck, readable.decoder, matrix.shape, readable.geometry, parts));
  return readable;
}

}  // namespace numcast::internal
