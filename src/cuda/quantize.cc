// Checks a call on a matrix, and chooses its kernels.
#include <algorithm>

#include "cuda/checks.h"
#include "cuda/matrix.h"
#include "numcast/internal/shape_error.h"

namespace numcast::cuda {
namespace {

using Type = PrimitiveType;

Status CheckScheme(const Scheme& scheme) {
  const SchemeLayout& layout = scheme.layout;
  if (!IsValid(scheme.scale_rule) || !IsValid(layout.packing) || !IsValid(layout.scale_order)) {
    return Refuse("scheme: its scale rule, packing or scale order is not valid");
  }
  Scheme plain = {
      scheme.element, {scheme.tile.rows, scheme.tile.columns}, scheme.scale, scheme.scale_rule};
  plain.has_tensor_scale = scheme.scale == Type::kF8E4M3FN;
  plain.layout = {layout.packing, false, false, layout.transposed, layout.scale_order};
  const auto is_among = [](Type type, std::initializer_list<Type> types) {
    return std::count(types.begin(), types.end(), type) != 0;
  };
  if (scheme != plain ||
      !is_among(scheme.element, {Type::kS8, Type::kF8E4M3FN, Type::kF8E5M2, Type::kF4E2M1FN}) ||
      !is_among(scheme.scale, {Type::kF32, Type::kF8E8M0FNU, Type::kF8E4M3FN})) {
    return Refuse(ToString(scheme),
                  " is not for the GPU, which has int8, fp8 and fp4 in tiles "
                  "under f32 scales, mxfp8, mxfp4 and nvfp4, with the exact quotient");
  }
  if (scheme.tile.rows == 0 || scheme.tile.columns == 0)
    return Refuse("scheme: the tile has no values");
  if (layout.scale_order == ScaleOrder::k128x4 && scheme.scale == Type::kF32) {
    return Refuse("scheme: the order 128x4 is for scales of one byte");
  }
  return {};
}

Status Lay(const Scheme& scheme, const MatrixShape& shape, Geometry& geometry,
           QuantizedSize& size) {
  NUMCAST_CUDA_TRY(CheckScheme(scheme));
  if (shape.columns != 0 && shape.rows > kMaxCount / shape.columns) {
    return Refuse("a matrix of ", shape.rows, " x ", shape.columns, " has more than 2^38 values");
  }
  if (shape.value_stride != 0 || shape.element_stride != 0)
    return Refuse("the GPU takes no strides");
  const PartEncodings parts = EncodingsOf(scheme);
  if (const auto error = internal::ShapeError(scheme, shape, PartBits::Of(parts))) {
    return Refuse(*error);
  }
  geometry = Geometry(scheme, shape);
  size = {ByteSize(parts.elements, geometry.element_count()).value_or(0),
          ByteSize(parts.scales, geometry.scale_count()).value_or(0)};
  return {};
}

Status Prepare(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
               const QuantizedView& parts, MatrixCall& call, QuantizedSize& size) {
  Matrix& matrix = call.matrix;
  NUMCAST_CUDA_TRY(Lay(scheme, shape, matrix, size));
  NUMCAST_CUDA_TRY(CheckView("values", values));
  const Type type = values.encoding.type;
  if (type != Type::kF32 && type != Type::kBF16 && type != Type::kF16) {
    return Refuse("values: ", type, " is not f32, bf16 or f16; cast them");
  }
  if (values.count != matrix.count()) {
    return Refuse("values: ", values.count, " are not a matrix of ", shape.rows, " x ",
                  shape.columns);
  }
  NUMCAST_CUDA_TRY(CheckOptions(type, call.options));
  const Bytes arrays[] = {
      BytesOf("values", values),
      {"elements", parts.elements, size.element_bytes},
      {"scales", parts.scales, size.scale_bytes},
      {"the tensor scale", parts.tensor_scale, scheme.has_tensor_scale ? sizeof(float) : 0}};
  for (std::size_t i = 1; i < std::size(arrays); ++i) {
    NUMCAST_CUDA_TRY(CheckReachable(arrays[i]));
    for (std::size_t j = 0; j < i; ++j) NUMCAST_CUDA_TRY(CheckApart(arrays[j], arrays[i]));
  }
  const auto bytes = [](const void* data) {
    return static_cast<std::byte*>(const_cast<void*>(data));
  };
  matrix.values = bytes(values.data);
  matrix.elements = bytes(parts.elements);
  matrix.scales = bytes(parts.scales);
  matrix.tensor_scale = scheme.has_tensor_scale ? const_cast<float*>(parts.tensor_scale) : nullptr;
  if (!IsAligned(matrix.tensor_scale, sizeof(float)))
    return Refuse("the tensor scale is not aligned");
  call.elements = Canonical(EncodingsOf(scheme).elements);
  call.rules = internal::RulesOf(scheme, type);
  if (call.options.rounding == Rounding::kDefault) call.options.rounding = Rounding::kNearestEven;
  return {};
}

}  // namespace

Status QuantizedSizes(const Scheme& scheme, const MatrixShape& shape, QuantizedSize& size) {
  Geometry geometry;
  return Lay(scheme, shape, geometry, size);
}

Status Quantize(const Scheme& scheme, const ArrayView& values, const MatrixShape& shape,
                const MutableQuantizedView& out, cudaStream_t stream,
                const QuantizeOptions& options) {
  Scheme resolved = scheme;
  resolved.scale_rule = ScaleRuleOf(scheme, options);
  resolved.quotient = options.quotient.value_or(scheme.quotient);
  MatrixCall call = {{},
                     values.encoding,
                     Type{},
                     {},
                     {options.rounding, Overflow::kDefault, options.seed, options.first_index},
                     stream};
  QuantizedSize size;
  NUMCAST_CUDA_TRY(Prepare(resolved, values, shape, out, call, size));
  if (resolved.scale_rule == ScaleRule::kSearch) return Refuse("the GPU has no search for scales");
  if (call.rules.has_power_of_two_scales() == (resolved.scale_rule == ScaleRule::kNearest)) {
    return Refuse("the scale rule ", resolved.scale_rule, " is not for scales of ", scheme.scale);
  }
  const std::uint64_t given = ToBits(options.tensor_scale.value_or(1));
  if ((options.is_tensor_scale_given || given != ToBits(1.0f)) && !scheme.has_tensor_scale) {
    return Refuse(ToString(scheme), " has no tensor scale, but one is given");
  }
  if (given == 0 || given > MaxBits(Type::kF32) ||
      (options.is_tensor_scale_given && options.tensor_scale)) {
    return Refuse("the tensor scale must be positive and finite, and be given in one place");
  }

  const Matrix& matrix = call.matrix;
  if (scheme.has_tensor_scale && !options.is_tensor_scale_given) {
    NUMCAST_CUDA_TRY(options.tensor_scale ? StoreTensorScale(call, *options.tensor_scale)
                                          : ComputeTensorScale(call));
  }
  if (matrix.count() == 0) return {};
  if (matrix.scale_count() != matrix.scale_rows * matrix.scale_columns) {
    NUMCAST_CUDA_TRY(StatusOf(cudaMemsetAsync(matrix.scales, 0, size.scale_bytes, stream)));
  }
  const std::optional<Status> status = QuantizeQuickly(call);
  return status ? *status : QuantizeGenerally(call);
}

Status Dequantize(const Scheme& scheme, const QuantizedView& in, const MatrixShape& shape,
                  const MutableArrayView& values, cudaStream_t stream, const CastOptions& options) {
  MatrixCall call = {{}, values.encoding, Type{}, {}, options, stream};
  QuantizedSize size;
  NUMCAST_CUDA_TRY(Prepare(scheme, values, shape, in, call, size));
  if (values.count == 0) return {};
  const std::optional<Status> status = DequantizeQuickly(call);
  return status ? *status : DequantizeGenerally(call);
}

}  // namespace numcast::cuda
