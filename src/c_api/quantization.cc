// The C functions for block formats and affine quantization.
#include "c_api/arguments.h"
#include "numcast/block_scaled.h"
#include "numcast/linear_quantization.h"

namespace numcast::c_api {
namespace {

// 0 stands for 1. By its bits: a caller's flush-to-zero mode would make a subnormal scale equal 0.
float TensorScale(float given) { return ToBits(given) == 0 ? 1 : given; }

BlockOptions Options(Arguments& in, const numcast_block_options* given) {
  constexpr std::size_t kFirstSize =
      offsetof(numcast_block_options, first_index) + sizeof(uint64_t);
  const numcast_block_options options = in.Options(given, kFirstSize);
  return {in.Enum<ScaleRule>("scale_rule", options.scale_rule),
          in.Enum<Rounding>("rounding", options.rounding),
          options.row_length,
          TensorScale(options.tensor_scale),
          options.seed,
          options.first_index};
}

LinearOptions Options(Arguments& in, const numcast_linear_options* given) {
  constexpr std::size_t kFirstSize =
      offsetof(numcast_linear_options, first_index) + sizeof(uint64_t);
  const numcast_linear_options options = in.Options(given, kFirstSize);
  const absl::Span<const std::int64_t> shape = in.Shape(options.rank, options.shape);
  return {{shape.begin(), shape.end()},
          options.axis,
          options.block_size,
          options.precision == 0 ? PrimitiveType::kF32
                                 : in.Enum<PrimitiveType>("precision", options.precision),
          in.Enum<Rounding>("rounding", options.rounding),
          options.no_saturation == 0,
          options.seed,
          options.first_index};
}

numcast_block_format_info InfoOf(BlockFormat format) {
  return {Name(format).data(), static_cast<numcast_type>(ElementType(format)),
          static_cast<numcast_type>(ScaleType(format)), BlockSize(format)};
}

}  // namespace
}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

numcast_status numcast_block_format_from_name(const char* name, numcast_block_format* format) {
  return LookUp(BlockFormatFromName, "block format", BlockFormat::kMxFp4, name, format);
}

numcast_status numcast_get_block_format_info(numcast_block_format format,
                                             numcast_block_format_info* info) {
  return Call([&](Arguments& in) {
    return in.Store("info", info, InfoOf, in.Enum<BlockFormat>("format", format));
  });
}

numcast_status numcast_scale_count(numcast_block_format format, size_t count, size_t row_length,
                                   size_t* scale_count) {
  return Call([&](Arguments& in) {
    return in.Store("scale_count", scale_count, ScaleCount, in.Enum<BlockFormat>("format", format),
                    count, row_length);
  });
}

numcast_status numcast_quantize_blocks(numcast_block_format format, const numcast_array* values,
                                       const numcast_mutable_array* elements,
                                       const numcast_mutable_array* scales,
                                       const numcast_block_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(QuantizeBlocks, in.Enum<BlockFormat>("format", format),
                   in.Array("values", values), in.Array("elements", elements),
                   in.Array("scales", scales), Options(in, options));
  });
}

numcast_status numcast_dequantize_blocks(numcast_block_format format, const numcast_array* elements,
                                         const numcast_array* scales,
                                         const numcast_mutable_array* values,
                                         const numcast_block_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(DequantizeBlocks, in.Enum<BlockFormat>("format", format),
                   in.Array("elements", elements), in.Array("scales", scales),
                   in.Array("values", values), Options(in, options));
  });
}

numcast_status numcast_nvfp4_tensor_scale(const numcast_array* values, float* result) {
  return Query(NvFp4TensorScale, values, result);
}

numcast_status numcast_max_finite_magnitude(const numcast_array* values, double* result) {
  return Query(MaxFiniteMagnitude, values, result);
}

float numcast_nvfp4_tensor_scale_from_max(double max) { return NvFp4TensorScaleFromMax(max); }

numcast_status numcast_quantize_linear(const numcast_array* values, const numcast_array* scales,
                                       const numcast_array* zero_points,
                                       const numcast_mutable_array* elements,
                                       const numcast_linear_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(QuantizeLinear, in.Array("values", values), in.Array("scales", scales),
                   in.OptionalArray("zero_points", zero_points), in.Array("elements", elements),
                   Options(in, options));
  });
}

numcast_status numcast_dequantize_linear(const numcast_array* elements, const numcast_array* scales,
                                         const numcast_array* zero_points,
                                         const numcast_mutable_array* values,
                                         const numcast_linear_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(DequantizeLinear, in.Array("elements", elements), in.Array("scales", scales),
                   in.OptionalArray("zero_points", zero_points), in.Array("values", values),
                   Options(in, options));
  });
}
