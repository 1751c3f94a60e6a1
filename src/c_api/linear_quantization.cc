// The C functions for affine quantization.
#include "numcast/linear_quantization.h"
#include "c_api/arguments.h"

namespace numcast::c_api {
namespace {

static_assert(NUMCAST_NO_AXIS == LinearOptions::kNoAxis);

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
          options.first_index,
          {options.slice_index, options.slice_count == 0 ? 1 : options.slice_count}};
}

}  // namespace
}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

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
