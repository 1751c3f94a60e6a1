// QuantizePlan.
#include <memory>

#include "absl/base/attributes.h"
#include "absl/base/optimization.h"
#include "engine/errors.h"
#include "numcast/quantize.h"
#include "ops/quantize/call.h"
#include "ops/quantize/paths.h"
#include "ops/quantize/readers.h"
#include "platform/float_environment.h"

namespace numcast {
namespace {

using namespace internal;
using Type = PrimitiveType;

const std::byte* Bytes(const void* data) { return static_cast<const std::byte*>(data); }
std::byte* Bytes(void* data) { return static_cast<std::byte*>(data); }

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

ABSL_ATTRIBUTE_NOINLINE void QuantizeAnyShape(const Quantizer& quantizer, const void* values,
                                              std::size_t rows, std::size_t columns, void* elements,
                                              void* scales, void* zero_points) {
  InDefaultMode([&] {
    if (quantizer.IsOneTile(rows, columns) &&
        QuantizeOneTile(quantizer, Bytes(values), rows * columns, Bytes(elements), Bytes(scales),
                        Bytes(zero_points))) {
      return;
    }
    QuantizeMatrix(quantizer, {quantizer, {rows, columns}, values, elements, scales, zero_points})
        .IgnoreError();
  });
}

}  // namespace

absl::StatusOr<QuantizePlan> QuantizePlan::Create(const Scheme& scheme, Encoding values,
                                                  const QuantizeOptions& options) {
  const Parts parts = {ArrayView(values, {}, 0), {}, {}, {}};
  Scheme resolved = scheme;
  NUMCAST_RETURN_IF_ERROR(ResolveCall(Work::kQuantize, parts, options, resolved));
  auto quantizer = std::make_shared<Quantizer>(QuantizerFor(resolved, parts, options));
  quantizer->PrepareToEncode();
  quantizer->PrepareToDecode();
  NUMCAST_RETURN_IF_ERROR(PlanRoutes(*quantizer));
  return QuantizePlan(std::move(quantizer));
}

absl::Status QuantizePlan::Quantize(const ArrayView& values, const MatrixShape& shape,
                                    const MutableQuantizedView& out) const {
  const Parts parts = {values, out.elements, out.scales, out.zero_points};
  NUMCAST_RETURN_IF_ERROR(CheckParts(Work::kQuantize, *quantizer_, shape, parts));
  if (out.tensor_scale != nullptr) *out.tensor_scale = PlannedTensorScale(*quantizer_);
  const FloatEnvironment environment;
  if (shape.value_stride != 0 || shape.element_stride != 0)
    return Do(Work::kQuantize, *quantizer_, shape, parts);
  const auto data = [](const auto& view) { return view ? view->bytes.data() : nullptr; };
  QuantizeUnchecked(values.bytes.data(), shape.rows, shape.columns, out.elements.bytes.data(),
                    data(out.scales), data(out.zero_points));
  return absl::OkStatus();
}

absl::Status QuantizePlan::Dequantize(const QuantizedView& in, const MatrixShape& shape,
                                      const MutableArrayView& values) const {
  if (in.tensor_scale && ToBits(*in.tensor_scale) != ToBits(PlannedTensorScale(*quantizer_))) {
    return InvalidArgument("the tensor scale is not the one that the plan was made with");
  }
  const Parts parts = {values, in.elements, in.scales, in.zero_points};
  NUMCAST_RETURN_IF_ERROR(CheckParts(Work::kDecode, *quantizer_, shape, parts));
  const FloatEnvironment environment;
  if (shape.value_stride != 0 || shape.element_stride != 0)
    return Do(Work::kDecode, *quantizer_, shape, parts);
  DequantizeUnchecked(parts.elements.data, parts.scales.data, parts.zero_points.data, shape.rows,
                      shape.columns, values.bytes.data());
  return absl::OkStatus();
}

// The routes of these three are planned, so nothing can fail.
void QuantizePlan::QuantizeUnchecked(const void* values, std::size_t rows, std::size_t columns,
                                     void* elements, void* scales, void* zero_points) const {
  const Quantizer& quantizer = *quantizer_;
  const std::size_t count = rows * columns;
  if (quantizer.codec != nullptr && quantizer.has_f32_values) {
    return RunCodec(quantizer.codec->encode, quantizer.codec->encode_use, values, elements,
                    count >> quantizer.block_shift);
  }
  if (count == 0) return;
  if (quantizer.quantize_tile != nullptr && quantizer.IsOneTile(rows, columns) &&
      (count & (quantizer.encode_kernels->batch - 1)) == 0 && IsInDefaultFloatMode() &&
      quantizer.quantize_tile(Bytes(values), count, quantizer.scale, quantizer.element,
                              Bytes(elements), Bytes(scales))) {
    return;
  }
  QuantizeAnyShape(quantizer, values, rows, columns, elements, scales, zero_points);
}

void QuantizePlan::QuantizeWithScalesUnchecked(const void* values, const void* scales,
                                               const void* zero_points, std::size_t rows,
                                               std::size_t columns, void* elements) const {
  const Quantizer& quantizer = *quantizer_;
  if (quantizer.codec != nullptr) return QuantizeUnchecked(values, rows, columns, elements);
  if (rows == 0 || columns == 0) return;
  InDefaultMode([&] {
    if (quantizer.IsOneTile(rows, columns) &&
        EncodeOneTile(quantizer, Bytes(values), rows * columns, Bytes(scales), Bytes(zero_points),
                      Bytes(elements))) {
      return;
    }
    const Matrix matrix(quantizer, {rows, columns}, values, elements, scales, zero_points);
    EncodeRegion(quantizer, matrix, matrix.all());
  });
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
  InDefaultMode([&] {
    if (quantizer.IsOneTile(rows, columns) &&
        DecodeOneTile(quantizer, Bytes(elements), rows * columns, Bytes(scales), Bytes(zero_points),
                      Bytes(values))) {
      return;
    }
    DecodeMatrix(quantizer, {quantizer, {rows, columns}, values, elements, scales, zero_points})
        .IgnoreError();
  });
}

}  // namespace numcast
