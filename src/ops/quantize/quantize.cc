#include "numcast/quantize.h"

#include <array>
#include <new>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/internal/scale_search.h"
#include "ops/quantize/arguments.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/quantizer.h"
#include "ops/quantize/readers.h"
#include "ops/quantize/scheme_checks.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;
using Type = PrimitiveType;

// The arrays of a checked call, of which those that it lacks are null.
struct Views {
  const ArrayView* values;
  const ArrayView* elements;
  const ArrayView* scales;
  const ArrayView* zero_points;
};

template <typename View>
std::optional<ArrayView> IfAny(const std::optional<View>& view) {
  return view && view->count != 0 ? std::optional<ArrayView>(*view) : std::nullopt;
}

const ArrayView* OrNull(const std::optional<ArrayView>& view) { return view ? &*view : nullptr; }
const void* DataOf(const ArrayView* view) { return view != nullptr ? view->bytes.data() : nullptr; }

enum class Work : std::uint8_t { kQuantize, kComputeScales, kEncode, kDecode };

// What one array of a call must be.
struct Need {
  const char* role;
  const ArrayView* view;
  Encoding encoding;
  std::size_t bits, count;
  bool may_be_longer, is_output;
};

ABSL_ATTRIBUTE_NOINLINE absl::Status CheckNeed(const Quantizer& quantizer, const Need& need) {
  if (need.view == nullptr) {
    if (need.count == 0) return absl::OkStatus();
    return InvalidArgument(need.role, ": there are none, but ", ToString(quantizer.scheme),
                           " needs ", need.count);
  }
  NUMCAST_RETURN_IF_ERROR(CheckView(need.role, *need.view));
  if (need.view->count < need.count || (need.view->count > need.count && !need.may_be_longer)) {
    return InvalidArgument(need.role, ": the count is ", need.view->count, ", but ",
                           ToString(quantizer.scheme), " needs ", need.count, " for this shape");
  }
  if (need.view->encoding == need.encoding) return absl::OkStatus();
  return InvalidArgument(need.role, ": the encoding is ", need.view->encoding, ", but ",
                         ToString(quantizer.scheme), " needs ", need.encoding, " here");
}

bool IsPlainlyMet(const Need& need) {
  if (need.view == nullptr) return need.count == 0;
  const ArrayView& view = *need.view;
  return view.encoding.type == need.encoding.type && view.encoding.order == need.encoding.order &&
         view.encoding.packing == need.encoding.packing && view.count == need.count &&
         need.count < SIZE_MAX / 128 && (need.count * need.bits + 7) / 8 <= view.bytes.size() &&
         view.bytes.data() != nullptr;
}

absl::Status CheckViews(const Quantizer& q, const MatrixShape& shape, const Views& views,
                        Work work) {
  Counts counts;
  NUMCAST_RETURN_IF_ERROR(
      CountItems(q.scheme, shape, q.value_bits, q.element_bits, q.zero_point_bits, counts));
  const bool computes = work == Work::kQuantize || work == Work::kComputeScales;
  const std::array<Need, 4> needs = {
      {{"values", views.values, q.values, q.value_bits, counts.values, shape.value_stride != 0,
        work == Work::kDecode},
       {"elements", views.elements, q.elements, q.element_bits,
        work == Work::kComputeScales ? 0 : counts.elements, shape.element_stride != 0,
        work != Work::kDecode},
       {"scales", views.scales, q.scales, q.scale_bits, counts.scales, false, computes},
       {"zero points", views.zero_points, q.zero_points, q.zero_point_bits, counts.zero_points,
        false, computes}}};
  std::array<std::size_t, 4> sizes = {};
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const Need& need = needs[i];
    if (!IsPlainlyMet(need)) NUMCAST_RETURN_IF_ERROR(CheckNeed(q, need));
    if (need.count == 0) continue;
    sizes[i] = BytesBefore(need.count, need.bits);
    for (std::size_t j = 0; j < i; ++j) {
      if (sizes[j] != 0 && (need.is_output || needs[j].is_output) &&
          Overlap(need.view->bytes.data(), sizes[i], needs[j].view->bytes.data(), sizes[j])) {
        return InvalidArgument("the buffers of ", needs[j].role, " and ", need.role, " overlap");
      }
    }
  }
  return absl::OkStatus();
}

// For checked views.
absl::Status Do(Work work, const Quantizer& quantizer, const MatrixShape& shape,
                const Views& views) {
  if (shape.rows == 0 || shape.columns == 0) return absl::OkStatus();
  const Matrix matrix(quantizer, shape, DataOf(views.values), DataOf(views.elements),
                      DataOf(views.scales), DataOf(views.zero_points));
  const FloatEnvironment environment;
  if (work == Work::kDecode) return DecodeMatrix(quantizer, matrix);
  if (work == Work::kQuantize || quantizer.codec != nullptr)
    return QuantizeMatrix(quantizer, matrix);
  if (work == Work::kComputeScales) {
    ComputeMatrixScales(quantizer, matrix);
  } else {
    EncodeRegion(quantizer, matrix, matrix.all());
  }
  return absl::OkStatus();
}

absl::Status CheckAndDo(Work work, const Quantizer& quantizer, const MatrixShape& shape,
                        const Views& views) {
  NUMCAST_RETURN_IF_ERROR(CheckViews(quantizer, shape, views, work));
  return Do(work, quantizer, shape, views);
}

absl::Status CheckValues(Encoding values) {
  NUMCAST_RETURN_IF_ERROR(CheckEncoding("values", values));
  if (IsFloat(values.type) || IsInteger(values.type)) return absl::OkStatus();
  return InvalidArgument("values: ", values.type, " is not a real float or integer type");
}

// Puts the options into the scheme, and checks both.
absl::Status Resolve(Scheme& scheme, Encoding values, const QuantizeOptions& options,
                     bool computes) {
  scheme.scale_rule = options.scale_rule.value_or(scheme.scale_rule);
  scheme.quotient = options.quotient.value_or(scheme.quotient);
  NUMCAST_RETURN_IF_ERROR(CheckScheme(scheme));
  if (computes) NUMCAST_RETURN_IF_ERROR(CheckComputable(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckValues(values));
  NUMCAST_RETURN_IF_ERROR(CheckRounding(options.rounding));
  if ((scheme.ggml_type != 0 || scheme.codebook != nullptr) &&
      options.rounding != Rounding::kDefault) {
    return InvalidArgument(ToString(scheme), " has a rounding of its own, so it takes no ",
                           options.rounding);
  }
  if (!options.tensor_scale) return absl::OkStatus();
  if (!scheme.has_tensor_scale)
    return InvalidArgument(ToString(scheme), " has no tensor scale, but one is given");
  return CheckTensorScale(*options.tensor_scale);
}

absl::Status RequireTensorScale(const Scheme& scheme, const std::optional<float>& given) {
  if (!scheme.has_tensor_scale || given) return absl::OkStatus();
  return InvalidArgument(ToString(scheme),
                         " needs its tensor scale here; ComputeTensorScale gives one");
}

// Given arrays say what types they have.
void AdoptTypes(Scheme& scheme, const Views& views) {
  if (scheme.ggml_type != 0) return;
  if (views.scales != nullptr) scheme.scale = views.scales->encoding.type;
  if (views.zero_points == nullptr) return;
  if (scheme.zero_point == ZeroPoint::kNone) scheme.zero_point = ZeroPoint::kElement;
  const Type type = views.zero_points->encoding.type;
  if (type != StoredZeroPointType(scheme)) scheme.zero_point_type = type;
}

// The scheme's types, in the views' byte orders, and in their packings unless it names one.
Encodings EncodingsFor(const Scheme& scheme, const Views& views) {
  const auto adopt = [&](Encoding encoding, const ArrayView* view) {
    if (view == nullptr || !IsValid(view->encoding.order) || !IsValid(view->encoding.packing))
      return encoding;
    return Encoding(
        encoding.type, view->encoding.order,
        encoding.packing == Packing::kDefault ? view->encoding.packing : encoding.packing);
  };
  const Encodings own = EncodingsOf(scheme);
  return {adopt(own.elements, views.elements), adopt(own.scales, views.scales),
          adopt(own.zero_points, views.zero_points)};
}

void ApplyOptions(const QuantizeOptions& options, Quantizer& quantizer) {
  if (options.rounding != Rounding::kDefault) quantizer.rounding = options.rounding;
  quantizer.random = {options.seed, options.first_index};
  quantizer.PrepareToEncode();
}

// For a scheme that Resolve has passed.
absl::StatusOr<float> TensorScaleOf(const Scheme& scheme, const ArrayView& values,
                                    const MatrixShape& shape) {
  const auto bits = static_cast<std::size_t>(StorageBits(values.encoding));
  Counts counts;
  NUMCAST_RETURN_IF_ERROR(CountItems(scheme, shape, bits, 8, 8, counts));
  const Quantizer quantizer(scheme, values.encoding, EncodingsOf(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckNeed(quantizer, {"values", &values, values.encoding, bits,
                                                counts.values, shape.value_stride != 0, false}));
  const bool has_gaps = shape.value_stride > shape.columns;
  const std::size_t rows = counts.values == 0 ? 0 : (has_gaps ? shape.rows : 1);
  const FloatEnvironment environment;
  Unpacked largest;
  for (std::size_t row = 0; row < rows; ++row) {
    const Unpacked size = LargestMagnitude(
        {values.encoding, values.bytes.subspan(BytesBefore(row * shape.value_stride, bits)),
         has_gaps ? shape.columns : counts.values});
    if (IsBelow(largest, size)) largest = size;
  }
  return FromBits<float>(TensorScaleCode(quantizer.rules, largest));
}

absl::Status ResolveAndDo(Work work, Scheme scheme, const MatrixShape& shape, const Views& views,
                          const QuantizeOptions& options) {
  const bool computes = work == Work::kQuantize || work == Work::kComputeScales;
  if (!computes) AdoptTypes(scheme, views);
  NUMCAST_RETURN_IF_ERROR(Resolve(scheme, views.values->encoding, options, computes));
  NUMCAST_RETURN_IF_ERROR(RequireTensorScale(scheme, options.tensor_scale));
  if (scheme.ggml_type != 0 && (work == Work::kComputeScales || work == Work::kEncode)) {
    return InvalidArgument(ToString(scheme), " keeps its scales inside its blocks");
  }
  Quantizer quantizer(scheme, views.values->encoding, EncodingsFor(scheme, views),
                      options.tensor_scale.value_or(1));
  if (work == Work::kDecode) {
    quantizer.PrepareToDecode();
  } else {
    ApplyOptions(options, quantizer);
  }
  return CheckAndDo(work, quantizer, shape, views);
}

// A dry run of each path opens its readers and writers. Only the one to values has no way around.
absl::Status PlanRoutes(const Quantizer& quantizer) {
  std::byte unused[1] = {};
  const Matrix matrix(quantizer, {1, 1}, unused, unused, unused, unused);
  if (quantizer.codec != nullptr) {
    ChunkReader reader;
    ChunkWriter writer;
    const MutableArrayView none = ViewOf(quantizer.values, unused, 0);
    NUMCAST_RETURN_IF_ERROR(reader.Open(none, Type::kF32));
    return writer.Open(Type::kF32, none, Rounding::kNearestEven);
  }
  ComputeScalesIn(quantizer, matrix, {});
  if (quantizer.encode != nullptr) EncodeFused(quantizer, matrix, 0, 0, 0);
  if (quantizer.decode != nullptr) DecodeFused(quantizer, matrix, 0, 0, 0, unused);
  EncodeGenerally(quantizer, matrix, {});
  NUMCAST_RETURN_IF_ERROR(DecodeGenerally(quantizer, matrix, {}, unused));
  return DecodeScalar(quantizer, matrix, {}, unused);
}

float PlannedTensorScale(const Quantizer& quantizer) {
  return FromBits<float>(CodeOfValue(Type::kF32, quantizer.rules.tensor_scale));
}

// Calls run() in the default mode, which costs one read of the mode if the caller has it.
template <typename Body>
NUMCAST_ALWAYS_INLINE void InDefaultMode(const Body& run) {
  if (ABSL_PREDICT_TRUE(IsInDefaultFloatMode())) return run();
  const FloatEnvironment environment;
  run();
}

NUMCAST_ALWAYS_INLINE void RunCodec(GgmlKernel kernel, FloatUse use, const void* in, void* out,
                                    std::size_t blocks) {
  const auto run = [=] {
    kernel(static_cast<const std::byte*>(in), static_cast<std::byte*>(out), blocks);
  };
  if (use != FloatUse::kMode) return run();
  InDefaultMode(run);
}

}  // namespace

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
  NUMCAST_RETURN_IF_ERROR(Resolve(resolved, values.encoding, options, /*computes=*/true));
  if (!scheme.has_tensor_scale) return InvalidArgument(ToString(scheme), " has no tensor scale");
  return TensorScaleOf(resolved, values, shape);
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
  const ArrayView elements = out.elements;
  const std::optional<ArrayView> scales = IfAny(out.scales), zero_points = IfAny(out.zero_points);
  NUMCAST_RETURN_IF_ERROR(ResolveAndDo(Work::kQuantize, scheme, shape,
                                       {&values, &elements, OrNull(scales), OrNull(zero_points)},
                                       completed));
  if (out.tensor_scale != nullptr) *out.tensor_scale = completed.tensor_scale.value_or(1);
  return absl::OkStatus();
}

absl::Status ComputeScales(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                           const MutableArrayView& scales,
                           const std::optional<MutableArrayView>& zero_points,
                           const QuantizeOptions& options) {
  const ArrayView scale_view = scales;
  return ResolveAndDo(Work::kComputeScales, scheme, shape,
                      {&values, nullptr, &scale_view, OrNull(IfAny(zero_points))}, options);
}

absl::Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                      const ArrayView& scales, const std::optional<ArrayView>& zero_points,
                      const MutableArrayView& elements, const QuantizeOptions& options) {
  const ArrayView element_view = elements;
  return ResolveAndDo(Work::kEncode, scheme, shape,
                      {&values, &element_view, &scales, OrNull(IfAny(zero_points))}, options);
}

absl::Status Dequantize(const Scheme& scheme, const QuantizedView& in, const MatrixShape& shape,
                        const MutableArrayView& values) {
  const ArrayView value_view = values;
  QuantizeOptions options;
  // Quantize reports 1 for a scheme that has none.
  if (scheme.has_tensor_scale || ToBits(in.tensor_scale.value_or(1)) != ToBits(1.0f)) {
    options.tensor_scale = in.tensor_scale;
  }
  return ResolveAndDo(
      Work::kDecode, scheme, shape,
      {&value_view, &in.elements, OrNull(IfAny(in.scales)), OrNull(IfAny(in.zero_points))},
      options);
}

absl::StatusOr<QuantizePlan> QuantizePlan::Create(const Scheme& scheme, Encoding values,
                                                  const QuantizeOptions& options) {
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(Resolve(resolved, values, options, /*computes=*/true));
  NUMCAST_RETURN_IF_ERROR(RequireTensorScale(resolved, options.tensor_scale));
  if (resolved.layout.transposed && IsPacked(values)) {
    return InvalidArgument("values: packed ones cannot be transposed");
  }
  auto quantizer = std::make_shared<Quantizer>(resolved, values, EncodingsOf(resolved),
                                               options.tensor_scale.value_or(1));
  ApplyOptions(options, *quantizer);
  quantizer->PrepareToDecode();
  NUMCAST_RETURN_IF_ERROR(PlanRoutes(*quantizer));
  return QuantizePlan(std::move(quantizer));
}

absl::Status QuantizePlan::Quantize(const ArrayView& values, const MatrixShape& shape,
                                    const MutableQuantizedView& out) const {
  const ArrayView elements = out.elements;
  NUMCAST_RETURN_IF_ERROR(
      CheckAndDo(Work::kQuantize, *quantizer_, shape,
                 {&values, &elements, OrNull(IfAny(out.scales)), OrNull(IfAny(out.zero_points))}));
  if (out.tensor_scale != nullptr) *out.tensor_scale = PlannedTensorScale(*quantizer_);
  return absl::OkStatus();
}

absl::Status QuantizePlan::Dequantize(const QuantizedView& in, const MatrixShape& shape,
                                      const MutableArrayView& values) const {
  if (in.tensor_scale && ToBits(*in.tensor_scale) != ToBits(PlannedTensorScale(*quantizer_))) {
    return InvalidArgument("the tensor scale is not the one that the plan was made with");
  }
  const ArrayView value_view = values;
  return CheckAndDo(
      Work::kDecode, *quantizer_, shape,
      {&value_view, &in.elements, OrNull(IfAny(in.scales)), OrNull(IfAny(in.zero_points))});
}

// The routes of these three are planned, so nothing can fail.
void QuantizePlan::QuantizeUnchecked(const void* values, std::size_t rows, std::size_t columns,
                                     void* elements, void* scales, void* zero_points) const {
  const Quantizer& quantizer = *quantizer_;
  if (quantizer.codec != nullptr && quantizer.has_f32_values) {
    return RunCodec(quantizer.codec->encode, quantizer.codec->encode_use, values, elements,
                    rows * columns >> quantizer.block_shift);
  }
  if (rows == 0 || columns == 0) return;
  InDefaultMode([&] {
    if (rows == 1 && QuantizeOneTile(quantizer, values, columns, elements, scales, zero_points))
      return;
    QuantizeMatrix(quantizer, {quantizer, {rows, columns}, values, elements, scales, zero_points})
        .IgnoreError();
  });
}

void QuantizePlan::QuantizeWithScalesUnchecked(const void* values, const void* scales,
                                               const void* zero_points, std::size_t rows,
                                               std::size_t columns, void* elements) const {
  const Quantizer& quantizer = *quantizer_;
  if (quantizer.codec != nullptr) return QuantizeUnchecked(values, rows, columns, elements);
  if (rows == 0 || columns == 0) return;
  const Matrix matrix(quantizer, {rows, columns}, values, elements, scales, zero_points);
  InDefaultMode([&] { EncodeRegion(quantizer, matrix, matrix.all()); });
}

void QuantizePlan::DequantizeUnchecked(const void* elements, const void* scales,
                                       const void* zero_points, std::size_t rows,
                                       std::size_t columns, void* values) const {
  const Quantizer& quantizer = *quantizer_;
  if (quantizer.codec != nullptr && quantizer.has_f32_values) {
    return RunCodec(quantizer.codec->decode, quantizer.codec->decode_use, elements, values,
                    rows * columns >> quantizer.block_shift);
  }
  if (rows == 0 || columns == 0) return;
  const Matrix matrix(quantizer, {rows, columns}, values, elements, scales, zero_points);
  InDefaultMode([&] { DecodeMatrix(quantizer, matrix).IgnoreError(); });
}

}  // namespace numcast
