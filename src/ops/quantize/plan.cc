// QuantizePlan.
#include <memory>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "engine/errors.h"
#include "numcast/quantize.h"
#include "ops/quantize/call.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "ops/quantize/statistics.h"
#include "platform/float_environment.h"

namespace numcast {

struct internal::PlannedScheme {
  PlannedScheme(const FormatChoices& choices, const QuantizeOptions& given)
      : encoder(choices, given),
        decoder(choices, {Rounding::kNearestEven}),
        options(given),
        weights(given.importance.weights, given.importance.weights + given.importance.count) {
    options.importance = weights;
  }
  PlannedScheme(const PlannedScheme&) = delete;
  PlannedScheme& operator=(const PlannedScheme&) = delete;

  // The tensor scale decides which kernels apply, so another one takes an encoder of its own.
  Encoder EncoderFor(float other) const { return {encoder.WithTensorScale(other), options}; }
  Decoder DecoderFor(float other) const {
    return {decoder.WithTensorScale(other), {Rounding::kNearestEven}};
  }
  // Whether a call with this tensor scale can use the two below.
  bool IsMadeFor(std::optional<float> other) const {
    return !other || ToBits(*other) == ToBits(options.tensor_scale.value_or(1));
  }

  Encoder encoder;
  Decoder decoder;
  QuantizeOptions options;
  std::vector<float> weights;  // What the options' importance points to.
};

namespace {

using namespace internal;

const std::byte* Bytes(const void* data) { return static_cast<const std::byte*>(data); }
std::byte* Bytes(void* data) { return static_cast<std::byte*>(data); }

// Each path is run on no values, so that it plans its routes. Only the routes to and from the
// values can fail a call, since a path that lacks another route leaves its work to the next path.
absl::Status PlanRoutes(const Encoder& encoder, const Decoder& decoder) {
  std::byte unused[1] = {};
  const Matrix matrix(encoder, {1, encoder.codec != nullptr ? encoder.scheme.tile.columns : 1},
                      {unused, unused, unused, unused});
  ChunkReader reader;
  NUMCAST_RETURN_IF_ERROR(reader.Open(ViewOf(encoder.values, unused, 0), PrimitiveType::kF32));
  NUMCAST_RETURN_IF_ERROR(DecodeGenerally(decoder, matrix, {}, unused));
  if (!matrix.has_scales) return absl::OkStatus();
  ComputeScalesIn(encoder, matrix, {});
  if (encoder.encodes_tiles()) EncodeFused(encoder, matrix, 0, 0, 0);
  if (decoder.decode != nullptr) DecodeFused(decoder, matrix, 0, 0, 0, unused);
  EncodeGenerally(encoder, matrix, {});
  return DecodeScalar(decoder, matrix, {}, unused);
}

// Whether the unchecked calls can do all of a checked one.
bool IsPlain(const MatrixShape& shape, const Slice& slice) {
  return (shape.value_stride | shape.element_stride | shape.height) == 0 &&
         shape.column_step <= 1 && slice.count == 1 && !slice.statistics;
}

// Calls run() in the default mode, which costs one read of the mode if the caller has it.
template <typename Body>
NUMCAST_ALWAYS_INLINE void InDefaultMode(const Body& run) {
  if (ABSL_PREDICT_TRUE(IsInDefaultFloatMode())) return run();
  const FloatEnvironment environment;
  run();
}

ABSL_ATTRIBUTE_NOINLINE void RunCodecInDefaultMode(GgmlKernel kernel, const void* in, void* out,
                                                   std::size_t blocks) {
  const FloatEnvironment environment;
  kernel(Bytes(in), Bytes(out), blocks);
}

NUMCAST_ALWAYS_INLINE void RunCodec(GgmlKernel kernel, FloatUse use, const void* in, void* out,
                                    std::size_t blocks) {
  if (use == FloatUse::kMode && ABSL_PREDICT_FALSE(!IsInDefaultFloatMode())) {
    return RunCodecInDefaultMode(kernel, in, out, blocks);
  }
  kernel(Bytes(in), Bytes(out), blocks);
}

// The routes of these are planned, so nothing can fail.
ABSL_ATTRIBUTE_NOINLINE void QuantizeAnyShape(const Encoder& encoder, const Importance& importance,
                                              const void* values, std::size_t rows,
                                              std::size_t columns, void* elements, void* scales,
                                              void* zero_points) {
  if (rows == 0 || columns == 0) return;
  InDefaultMode([&] {
    if (encoder.IsOneTile(rows, columns) &&
        QuantizeOneTile(encoder, Bytes(values), rows * columns, Bytes(elements), Bytes(scales),
                        Bytes(zero_points))) {
      return;
    }
    const ColumnWeights weights(importance, encoder.scheme, {rows, columns});
    QuantizeMatrix(encoder,
                   {encoder, {rows, columns}, {values, elements, scales, zero_points, weights}})
        .IgnoreError();
  });
}

// Apart from the codecs' path, which then needs no frame.
ABSL_ATTRIBUTE_NOINLINE void QuantizeScaled(const PlannedScheme& planned, const void* values,
                                            std::size_t rows, std::size_t columns, void* elements,
                                            void* scales, void* zero_points) {
  const Encoder& encoder = planned.encoder;
  const std::size_t count = rows * columns;
  if (encoder.quantize_tile != nullptr && count != 0 && encoder.IsOneTile(rows, columns) &&
      (count & (encoder.encode_kernels->batch - 1)) == 0 && IsInDefaultFloatMode() &&
      encoder.quantize_tile(Bytes(values), count, encoder.scale, encoder.element, Bytes(elements),
                            Bytes(scales))) {
    return;
  }
  QuantizeAnyShape(encoder, planned.options.importance, values, rows, columns, elements, scales,
                   zero_points);
}

NUMCAST_ALWAYS_INLINE void EncodeAnyShape(const Encoder& encoder, const Importance& importance,
                                          const void* values, const void* scales,
                                          const void* zero_points, std::size_t rows,
                                          std::size_t columns, void* elements) {
  if (!HasScales(encoder.scheme)) {
    return QuantizeAnyShape(encoder, importance, values, rows, columns, elements, nullptr, nullptr);
  }
  if (rows == 0 || columns == 0) return;
  InDefaultMode([&] {
    if (encoder.IsOneTile(rows, columns) &&
        EncodeOneTile(encoder, Bytes(values), rows * columns, Bytes(scales), Bytes(zero_points),
                      Bytes(elements))) {
      return;
    }
    const Matrix matrix(encoder, {rows, columns}, {values, elements, scales, zero_points});
    EncodeRegion(encoder, matrix, matrix.region);
  });
}

NUMCAST_ALWAYS_INLINE void DecodeAnyShape(const Decoder& decoder, const void* elements,
                                          const void* scales, const void* zero_points,
                                          std::size_t rows, std::size_t columns, void* values) {
  if (rows == 0 || columns == 0) return;
  InDefaultMode([&] {
    if (decoder.IsOneTile(rows, columns) &&
        DecodeOneTile(decoder, Bytes(elements), rows * columns, Bytes(scales), Bytes(zero_points),
                      Bytes(values))) {
      return;
    }
    DecodeMatrix(decoder, {decoder, {rows, columns}, {values, elements, scales, zero_points}})
        .IgnoreError();
  });
}

}  // namespace

absl::StatusOr<QuantizePlan> QuantizePlan::Create(const Scheme& scheme, Encoding values,
                                                  const QuantizeOptions& options) {
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(Resolve(Work::kQuantize, values, options, resolved));
  auto planned = std::make_shared<const PlannedScheme>(
      FormatChoices{resolved, values, EncodingsOf(resolved), options.tensor_scale.value_or(1)},
      options);
  NUMCAST_RETURN_IF_ERROR(PlanRoutes(planned->encoder, planned->decoder));
  if (resolved.has_tensor_scale) {
    // A tensor scale of 1 takes other paths than the rest do.
    for (const float other : {1.0f, 3.0f}) {
      NUMCAST_RETURN_IF_ERROR(PlanRoutes(planned->EncoderFor(other), planned->DecoderFor(other)));
    }
  }
  return QuantizePlan(std::move(planned));
}

absl::Status QuantizePlan::Quantize(const ArrayView& values, const MatrixShape& shape,
                                    const MutableQuantizedView& out,
                                    std::optional<float> tensor_scale, const Slice& slice) const {
  const Encoder& encoder = planned_->encoder;
  const Parts parts = {values, out.elements, out.scales, out.zero_points};
  NUMCAST_RETURN_IF_ERROR(CheckShape(encoder.scheme, shape, encoder.bits()));
  const Geometry geometry(encoder.scheme, shape, encoder.bits());
  NUMCAST_RETURN_IF_ERROR(CheckParts(Work::kQuantize, encoder, shape, geometry, parts));
  if (slice.index >= slice.count) return CheckSlice(slice);
  if (tensor_scale) NUMCAST_RETURN_IF_ERROR(CheckTensorScale(encoder.scheme, tensor_scale));
  const Importance& importance = planned_->options.importance;
  NUMCAST_RETURN_IF_ERROR(RequireImportance(encoder));
  if (encoder.weighs) {
    NUMCAST_RETURN_IF_ERROR(CheckImportanceCount(importance, encoder.scheme, shape));
  }
  if (!tensor_scale) tensor_scale = planned_->options.tensor_scale;
  const FloatEnvironment environment;
  if (encoder.scheme.has_tensor_scale && !tensor_scale) {
    NUMCAST_RETURN_IF_ERROR(RequirePlaceForTensorScale(encoder.scheme, out));
    tensor_scale = TensorScaleFor(
        encoder.rules, slice.statistics
                           ? *slice.statistics
                           : StatisticsOf(values, shape, /*keeps_signs=*/false, encoder.isa));
  }
  if (out.tensor_scale != nullptr && slice.index == 0) *out.tensor_scale = tensor_scale.value_or(1);
  if (!planned_->IsMadeFor(tensor_scale)) {
    return Encode(Work::kQuantize, planned_->EncoderFor(*tensor_scale), geometry,
                  parts.addresses({importance, encoder.scheme, shape}), slice);
  }
  if (!IsPlain(shape, slice)) {
    return Encode(Work::kQuantize, encoder, geometry,
                  parts.addresses({importance, encoder.scheme, shape}), slice);
  }
  const auto data = [](const auto& view) { return view ? view->bytes.data() : nullptr; };
  QuantizeUnchecked(values.bytes.data(), shape.rows, shape.columns, out.elements.bytes.data(),
                    data(out.scales), data(out.zero_points));
  return absl::OkStatus();
}

absl::Status QuantizePlan::Dequantize(const QuantizedView& in, const MatrixShape& shape,
                                      const MutableArrayView& values, const Slice& slice) const {
  const Decoder& decoder = planned_->decoder;
  if (in.tensor_scale) {
    NUMCAST_RETURN_IF_ERROR(CheckTensorScale(decoder.scheme, in.tensor_scale));
  } else if (decoder.scheme.has_tensor_scale) {
    NUMCAST_RETURN_IF_ERROR(RequireTensorScale(decoder.scheme, planned_->options.tensor_scale));
  }
  const Parts parts = {values, in.elements, in.scales, in.zero_points};
  NUMCAST_RETURN_IF_ERROR(CheckShape(decoder.scheme, shape, decoder.bits()));
  const Geometry geometry(decoder.scheme, shape, decoder.bits());
  NUMCAST_RETURN_IF_ERROR(CheckParts(Work::kDecode, decoder, shape, geometry, parts));
  if (slice.index >= slice.count) return CheckSlice(slice);
  const FloatEnvironment environment;
  if (!planned_->IsMadeFor(in.tensor_scale)) {
    return Decode(planned_->DecoderFor(*in.tensor_scale), geometry, parts.addresses(), slice);
  }
  if (!IsPlain(shape, slice)) return Decode(decoder, geometry, parts.addresses(), slice);
  DequantizeUnchecked(parts.elements.data, parts.scales.data, parts.zero_points.data, shape.rows,
                      shape.columns, values.bytes.data());
  return absl::OkStatus();
}

void QuantizePlan::QuantizeUnchecked(const void* values, std::size_t rows, std::size_t columns,
                                     void* elements, void* scales, void* zero_points) const {
  const Encoder& encoder = planned_->encoder;
  const std::size_t count = rows * columns;
  if (!encoder.runs_codec_alone) {
    return QuantizeScaled(*planned_, values, rows, columns, elements, scales, zero_points);
  }
  const std::size_t blocks = count >> encoder.block_shift;
  RunCodec(encoder.EncoderOf(blocks), encoder.codec->encode_use, values, elements, blocks);
}

void QuantizePlan::QuantizeWithScalesUnchecked(const void* values, const void* scales,
                                               const void* zero_points, std::size_t rows,
                                               std::size_t columns, void* elements) const {
  EncodeAnyShape(planned_->encoder, planned_->options.importance, values, scales, zero_points, rows,
                 columns, elements);
}

void QuantizePlan::DequantizeUnchecked(const void* elements, const void* scales,
                                       const void* zero_points, std::size_t rows,
                                       std::size_t columns, void* values) const {
  const Decoder& decoder = planned_->decoder;
  if (decoder.codec != nullptr && decoder.has_f32_values) {
    return RunCodec(decoder.codec->decode, decoder.codec->decode_use, elements, values,
                    rows * columns >> decoder.block_shift);
  }
  DecodeAnyShape(decoder, elements, scales, zero_points, rows, columns, values);
}

float QuantizePlan::ComputeTensorScaleUnchecked(const void* values, std::size_t count) const {
  const Encoder& encoder = planned_->encoder;
  if (!encoder.scheme.has_tensor_scale) return 1;
  const FloatEnvironment environment;
  const ArrayView view = ArrayView::FromPointer(encoder.values, values, count);
  return TensorScaleFor(encoder.rules,
                        StatisticsOf(view, {1, count}, /*keeps_signs=*/false, encoder.isa));
}

void QuantizePlan::QuantizeUnchecked(const void* values, std::size_t rows, std::size_t columns,
                                     void* elements, void* scales, void* zero_points,
                                     float tensor_scale) const {
  QuantizeAnyShape(planned_->EncoderFor(tensor_scale), planned_->options.importance, values, rows,
                   columns, elements, scales, zero_points);
}

void QuantizePlan::QuantizeWithScalesUnchecked(const void* values, const void* scales,
                                               const void* zero_points, std::size_t rows,
                                               std::size_t columns, void* elements,
                                               float tensor_scale) const {
  EncodeAnyShape(planned_->EncoderFor(tensor_scale), planned_->options.importance, values, scales,
                 zero_points, rows, columns, elements);
}

void QuantizePlan::DequantizeUnchecked(const void* elements, const void* scales,
                                       const void* zero_points, std::size_t rows,
                                       std::size_t columns, void* values,
                                       float tensor_scale) const {
  DecodeAnyShape(planned_->DecoderFor(tensor_scale), elements, scales, zero_points, rows, columns,
                 values);
}

}  // namespace numcast
