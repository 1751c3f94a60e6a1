// Checks a call on a matrix, and chooses its kernels.
#include <memory>

#include "cuda/checks.h"
#include "cuda/matrix.h"
#include "numcast/internal/shape_error.h"

namespace numcast::cuda {
namespace {

Status Check(const std::optional<std::string>& error) { return error ? Refuse(*error) : Status(); }

// For a scheme that has been checked.
Status Lay(const Scheme& scheme, const MatrixShape& shape, Geometry& geometry) {
  if (shape.columns != 0 && shape.rows > kMaxCount / shape.columns) {
    return Refuse("a matrix of ", shape.rows, " x ", shape.columns, " has more than 2^38 values");
  }
  if (shape.value_stride != 0 || shape.element_stride != 0)
    return Refuse("the GPU takes no strides");
  NUMCAST_CUDA_TRY(Check(internal::ShapeError(scheme, shape, PartBits::Of(EncodingsOf(scheme)))));
  geometry = Geometry(scheme, shape);
  return {};
}

QuantizedSize SizeOf(const Scheme& scheme, const Geometry& geometry) {
  const PartEncodings parts = EncodingsOf(scheme);
  return {ByteSize(parts.elements, geometry.element_count()).value_or(0),
          ByteSize(parts.scales, geometry.scale_count()).value_or(0)};
}

Status Plan(const Scheme& scheme, Encoding values, CastOptions options,
            const std::uint64_t* device_seed, std::optional<PlannedCall>& planned) {
  NUMCAST_CUDA_TRY(Check(device::SchemeError(scheme)));
  if (!IsValid(values)) return Refuse("values: the encoding is not valid");
  const Type type = values.type;
  if (type != Type::kF32 && type != Type::kBF16 && type != Type::kF16) {
    return Refuse("values: ", type, " is not f32, bf16 or f16; cast them");
  }
  NUMCAST_CUDA_TRY(CheckOptions(type, options));
  NUMCAST_CUDA_TRY(CheckNumber(BytesOf("the seed", device_seed)));
  int device = 0, processors = 0;
  NUMCAST_CUDA_TRY(StatusOf(cudaGetDevice(&device)));
  NUMCAST_CUDA_TRY(
      StatusOf(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device)));
  if (options.rounding == Rounding::kDefault) options.rounding = Rounding::kNearestEven;
  planned = PlannedCall{scheme,
                        values,
                        Canonical(EncodingsOf(scheme).elements),
                        internal::RulesOf(scheme, type),
                        options,
                        {options.seed, device_seed},
                        static_cast<unsigned>(processors)};
  return {};
}

Status CheckTensorScale(const Scheme& scheme, const QuantizeOptions& options) {
  const std::uint64_t given = ToBits(options.tensor_scale.value_or(1));
  if ((options.is_tensor_scale_given || given != ToBits(1.0f)) && !scheme.has_tensor_scale) {
    return Refuse(ToString(scheme), " has no tensor scale, but one is given");
  }
  if (given == 0 || given > MaxBits(Type::kF32) ||
      (options.is_tensor_scale_given && options.tensor_scale)) {
    return Refuse("the tensor scale must be positive and finite, and be given in one place");
  }
  if (options.are_scales_given && scheme.has_tensor_scale && !options.is_tensor_scale_given &&
      !options.tensor_scale) {
    return Refuse("given scales of ", ToString(scheme), " need their tensor scale too");
  }
  return {};
}

Status PlanToQuantize(const Scheme& scheme, Encoding values, const QuantizeOptions& options,
                      std::optional<PlannedCall>& planned) {
  const Scheme resolved = device::Resolved(scheme, options);
  NUMCAST_CUDA_TRY(Plan(resolved, values,
                        {options.rounding, Overflow::kDefault, options.seed, options.first_index},
                        options.device_seed, planned));
  if (!options.are_scales_given) {
    NUMCAST_CUDA_TRY(Check(device::ComputingError(resolved, options)));
  } else if (internal::HasScaleBounds(options)) {
    return Refuse("min_scale and max_scale bound computed scales, not given ones");
  }
  NUMCAST_CUDA_TRY(CheckTensorScale(scheme, options));
  NUMCAST_CUDA_TRY(CheckNumber(BytesOf("the largest magnitude", options.largest)));
  internal::SetScaleBounds(options, planned->rules);
  planned->quantize_options = options;
  planned->constants = device::TileConstants(planned->rules);
  return {};
}

Status SetMatrix(const void* values, const MatrixShape& shape, const QuantizedView& parts,
                 MatrixCall& call) {
  Matrix& matrix = call.matrix;
  NUMCAST_CUDA_TRY(Lay(call.scheme, shape, matrix));
  const auto bytes = [](const void* data) {
    return static_cast<std::byte*>(const_cast<void*>(data));
  };
  matrix.values = bytes(values);
  matrix.elements = bytes(parts.elements);
  matrix.scales = bytes(parts.scales);
  matrix.tensor_scale =
      call.scheme.has_tensor_scale ? const_cast<float*>(parts.tensor_scale) : nullptr;
  return {};
}

Status CheckArrays(const MatrixCall& call, const ArrayView& values, const MatrixShape& shape) {
  const Matrix& matrix = call.matrix;
  NUMCAST_CUDA_TRY(CheckView("values", values));
  if (values.count != matrix.count()) {
    return Refuse("values: ", values.count, " are not a matrix of ", shape.rows, " x ",
                  shape.columns);
  }
  const QuantizedSize size = SizeOf(call.scheme, matrix);
  const Bytes elements = {"elements", matrix.elements, size.element_bytes};
  const Bytes scales = {"scales", matrix.scales, size.scale_bytes};
  const Bytes tensor_scale = {"the tensor scale", matrix.tensor_scale,
                              call.scheme.has_tensor_scale ? sizeof(float) : 0};
  NUMCAST_CUDA_TRY(CheckReachable(elements));
  NUMCAST_CUDA_TRY(CheckReachable(scales));
  NUMCAST_CUDA_TRY(CheckNumber(tensor_scale));
  const Bytes arrays[] = {BytesOf("values", values),
                          elements,
                          scales,
                          tensor_scale,
                          BytesOf("the largest magnitude", call.quantize_options.largest),
                          BytesOf("the seed", call.seed.on_device)};
  for (std::size_t i = 1; i < std::size(arrays); ++i) {
    for (std::size_t j = 0; j < i; ++j) NUMCAST_CUDA_TRY(CheckApart(arrays[j], arrays[i]));
  }
  return {};
}

Status RunQuantize(const MatrixCall& call) {
  const QuantizeOptions& options = call.quantize_options;
  if (call.scheme.has_tensor_scale && !options.is_tensor_scale_given) {
    NUMCAST_CUDA_TRY(options.tensor_scale ? StoreTensorScale(call, *options.tensor_scale)
                                          : ComputeTensorScale(call));
  }
  if (call.matrix.count() == 0) return {};
  const std::optional<Status> status = QuantizeQuickly(call);
  return status ? *status : QuantizeGenerally(call);
}

Status RunDequantize(const MatrixCall& call) {
  if (call.matrix.count() == 0) return {};
  const std::optional<Status> status = DequantizeQuickly(call);
  return status ? *status : DequantizeGenerally(call);
}

}  // namespace

Status QuantizedSizes(const Scheme& scheme, const MatrixShape& shape, QuantizedSize& size) {
  Geometry geometry;
  NUMCAST_CUDA_TRY(Check(device::SchemeError(scheme)));
  NUMCAST_CUDA_TRY(Lay(scheme, shape, geometry));
  size = SizeOf(scheme, geometry);
  return {};
}

Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                const MutableQuantizedView& out, cudaStream_t stream,
                const QuantizeOptions& options) {
  std::optional<PlannedCall> planned;
  NUMCAST_CUDA_TRY(PlanToQuantize(scheme, values.encoding, options, planned));
  MatrixCall call = {*planned, {}, stream};
  NUMCAST_CUDA_TRY(SetMatrix(values.data, shape, out, call));
  NUMCAST_CUDA_TRY(CheckArrays(call, values, shape));
  return RunQuantize(call);
}

Status Dequantize(const Scheme& scheme, const QuantizedView& in, const MatrixShape& shape,
                  const MutableArrayView& values, cudaStream_t stream, const CastOptions& options,
                  const std::uint64_t* device_seed) {
  std::optional<PlannedCall> planned;
  NUMCAST_CUDA_TRY(Plan(scheme, values.encoding, options, device_seed, planned));
  MatrixCall call = {*planned, {}, stream};
  NUMCAST_CUDA_TRY(SetMatrix(values.data, shape, in, call));
  NUMCAST_CUDA_TRY(CheckArrays(call, values, shape));
  return RunDequantize(call);
}

Status QuantizePlan::Create(const Scheme& scheme, Encoding values, const QuantizeOptions& options,
                            QuantizePlan& plan) {
  std::optional<PlannedCall> planned;
  NUMCAST_CUDA_TRY(PlanToQuantize(scheme, values, options, planned));
  plan.planned_ = std::make_shared<const PlannedCall>(*planned);
  return {};
}

Status QuantizePlan::QuantizeUnchecked(const void* values, const MatrixShape& shape,
                                       const MutableQuantizedView& out, cudaStream_t stream) const {
  if (!planned_) return Refuse("the plan has not been created");
  MatrixCall call = {*planned_, {}, stream};
  NUMCAST_CUDA_TRY(SetMatrix(values, shape, out, call));
  return RunQuantize(call);
}

Status QuantizePlan::DequantizeUnchecked(const QuantizedView& in, const MatrixShape& shape,
                                         void* values, cudaStream_t stream) const {
  if (!planned_) return Refuse("the plan has not been created");
  MatrixCall call = {*planned_, {}, stream};
  call.options.rounding = Rounding::kNearestEven;
  NUMCAST_CUDA_TRY(SetMatrix(values, shape, in, call));
  return RunDequantize(call);
}

}  // namespace numcast::cuda
