// The C functions for schemes and their plans.
#include <optional>

#include "c_api/arguments.h"
#include "engine/errors.h"
#include "numcast/quantize.h"
#include "numcast/shape.h"

struct numcast_quantize_plan {
  numcast::QuantizePlan plan;
};

namespace numcast::c_api {
namespace {

// Tests for zero by the bits, since under flush-to-zero a subnormal scale would compare equal to 0.
std::optional<float> TensorScale(float given) {
  return ToBits(given) == 0 ? std::nullopt : std::optional(given);
}

// numcast_scheme cannot grow, so a custom element is described in the number of its type. Above the
// byte of the stored type lie these fields. An integer has only its width.
struct ElementField {
  int shift, bits;
  int Of(numcast_type number) const { return number >> shift & ((1 << bits) - 1); }
  numcast_type With(int value) const { return value << shift; }
};
constexpr ElementField kStoredType = {0, 8}, kIntegerBits = {8, 3}, kIsFormat = {11, 1},
                       kExponentBits = {12, 3}, kMantissaBits = {15, 3}, kHasSubnormals = {18, 1},
                       kHasInfinity = {19, 1}, kNans = {20, 2}, kBias = {22, 9};
constexpr int kBiasOffset = 256;

// For a scheme whose element the operations accept.
numcast_type ElementNumber(const Scheme& scheme) {
  const numcast_type number =
      static_cast<numcast_type>(scheme.element) | kIntegerBits.With(scheme.integer_bits);
  if (!scheme.element_format) return number;
  const FloatFormat& format = *scheme.element_format;
  return number | kIsFormat.With(1) | kExponentBits.With(format.exponent_bits) |
         kMantissaBits.With(format.mantissa_bits) | kHasSubnormals.With(format.has_subnormals) |
         kHasInfinity.With(format.has_infinity) | kNans.With(static_cast<int>(format.nans)) |
         kBias.With(format.bias + kBiasOffset);
}

std::optional<FloatFormat> ElementFormatOf(numcast_type number) {
  if (kIsFormat.Of(number) == 0) return std::nullopt;
  FloatFormat format = {kExponentBits.Of(number), kMantissaBits.Of(number),
                        kBias.Of(number) - kBiasOffset};
  format.has_subnormals = kHasSubnormals.Of(number) != 0;
  format.has_infinity = kHasInfinity.Of(number) != 0;
  format.nans = static_cast<NanCodes>(kNans.Of(number));
  return format;
}

// Fails for a format that ElementNumber cannot describe.
absl::Status CheckElementFormat(const Scheme& scheme) {
  if (!scheme.element_format) return absl::OkStatus();
  return QuantizedSizes(WithElements({}, *scheme.element_format), {1, 1}).status();
}

Scheme SchemeOf(Arguments& in, const numcast_scheme* s) {
  if (!in.Present("scheme", s)) return {};
  const auto type = [&](const char* name, numcast_type number) {
    return number == 0 ? PrimitiveType{} : in.Enum<PrimitiveType>("scheme", number, name);
  };
  const numcast_type custom =
      s->element > 0 && (kIsFormat.Of(s->element) != 0 || kIntegerBits.Of(s->element) > 2)
          ? s->element
          : 0;
  return {
      type("'s element", custom != 0 ? kStoredType.Of(custom) : s->element),
      {s->tile_rows, s->tile_columns, s->tile_crosses_rows != 0},
      type("'s scale", s->scale),
      in.Enum<ScaleRule>("scale_rule", s->scale_rule),
      in.Enum<ZeroPoint>("zero_point", s->zero_point),
      type("'s zero_point_type", s->zero_point_type),
      s->has_tensor_scale != 0,
      in.Enum<QuotientRule>("quotient", s->quotient),
      {s->min_element, s->max_element},
      s->unit_bits,
      s->codebook,
      {in.Enum<Packing>("packing", s->packing), s->offset_binary != 0, s->pads_zero_point_rows != 0,
       s->transposed != 0, in.Enum<ScaleOrder>("scale_order", s->scale_order)},
      s->ggml_type,
      s->block_bytes,
      kIntegerBits.Of(custom),
      ElementFormatOf(custom)};
}

numcast_scheme SchemeToC(const Scheme& s) {
  const auto number = [](auto value) { return static_cast<std::int32_t>(value); };
  const SchemeLayout& layout = s.layout;
  return {ElementNumber(s),
          number(s.scale),
          s.tile.rows,
          s.tile.columns,
          number(s.tile.crosses_rows),
          number(s.scale_rule),
          number(s.zero_point),
          number(s.zero_point_type),
          number(s.has_tensor_scale),
          number(s.quotient),
          s.range.min,
          s.range.max,
          s.codebook,
          s.unit_bits,
          number(layout.packing),
          number(layout.offset_binary),
          number(layout.pads_zero_point_rows),
          number(layout.transposed),
          number(layout.scale_order),
          s.ggml_type,
          s.block_bytes};
}

MatrixShape ShapeOf(Arguments& in, const numcast_matrix_shape* shape) {
  if (!in.Present("shape", shape)) return {};
  return {shape->rows, shape->columns, shape->value_stride, shape->element_stride};
}

MatrixShape ShapeOf(Arguments& in, const numcast_stack_shape* stack) {
  if (!in.Present("shape", stack)) return {};
  MatrixShape shape = ShapeOf(in, &stack->matrix);
  shape.height = stack->height;
  shape.column_step = stack->column_step;
  return shape;
}

Statistics StatisticsOf(Arguments& in, const numcast_statistics& given) {
  return {given.least, given.greatest, given.all_finite != 0,
          given.type == 0 ? PrimitiveType{}
                          : in.Enum<PrimitiveType>("statistics", given.type, "' type")};
}

numcast_statistics StatisticsToC(const Statistics& s) {
  return {s.least, s.greatest, s.all_finite ? 1 : 0, static_cast<numcast_type>(s.type)};
}

Slice SliceOf(Arguments& in, const numcast_slice* given) {
  if (given == nullptr) return {};
  Slice slice = {given->index, given->count};
  if (given->statistics != nullptr) slice.statistics = StatisticsOf(in, *given->statistics);
  return slice;
}

template <typename View, typename Struct>
View PartsOf(Arguments& in, const char* name, const Struct* parts) {
  static constexpr Struct kNone = {};
  if (!in.Present(name, parts)) parts = &kNone;
  const auto if_any = [&](const char* role, const auto& array) {
    return in.OptionalArray(role, array.count != 0 ? &array : nullptr);
  };
  return {in.Array("elements", &parts->elements), if_any("scales", parts->scales),
          if_any("zero_points", parts->zero_points)};
}

QuantizedView InputOf(Arguments& in, const numcast_quantized* parts) {
  auto view = PartsOf<QuantizedView>(in, "in", parts);
  if (parts != nullptr) view.tensor_scale = TensorScale(parts->tensor_scale);
  return view;
}

MutableQuantizedView OutputOf(Arguments& in, numcast_mutable_quantized* parts) {
  auto view = PartsOf<MutableQuantizedView>(in, "out", parts);
  if (parts != nullptr) view.tensor_scale = &parts->tensor_scale;
  return view;
}

absl::StatusOr<numcast_mutable_quantized> SizesOf(const Scheme& scheme, const MatrixShape& shape) {
  NUMCAST_ASSIGN_OR_RETURN(const QuantizedSize size, QuantizedSizes(scheme, shape));
  const auto array = [](const ArraySize& part) {
    return numcast_mutable_array{ToC(part.encoding), nullptr, part.bytes, part.count};
  };
  return numcast_mutable_quantized{array(size.elements), array(size.scales),
                                   array(size.zero_points), 0};
}

absl::StatusOr<numcast_quantize_plan*> NewPlan(const Scheme& scheme, Encoding values,
                                               const QuantizeOptions& options) {
  NUMCAST_ASSIGN_OR_RETURN(const QuantizePlan plan, QuantizePlan::Create(scheme, values, options));
  return new numcast_quantize_plan{plan};
}

constexpr auto kQuantize = [](const auto&... arguments) { return Quantize(arguments...); };
constexpr auto kDequantize = [](const auto&... arguments) { return Dequantize(arguments...); };
constexpr auto kComputeScales = [](const auto&... arguments) {
  return ComputeScales(arguments...);
};
constexpr auto kComputeTensorScale = [](const auto&... arguments) {
  return ComputeTensorScale(arguments...);
};

}  // namespace

QuantizeOptions Options(Arguments& in, const numcast_quantize_options* given) {
  constexpr std::size_t kFirstSize =
      offsetof(numcast_quantize_options, first_index) + sizeof(uint64_t);
  const numcast_quantize_options options = in.Options(given, kFirstSize);
  const auto bound = [](float value) {
    return ToBits(value) == 0 ? std::nullopt : std::optional(value);
  };
  return {std::nullopt,
          std::nullopt,
          in.Enum<Rounding>("rounding", options.rounding),
          TensorScale(options.tensor_scale),
          options.seed,
          options.first_index,
          in.Enum<GgmlEncoder>("ggml_encoder", options.ggml_encoder),
          {options.importance, options.importance_count},
          bound(options.min_scale),
          bound(options.max_scale)};
}

QuantizedMatrix MatrixOf(Arguments& in, const char* name, const numcast_quantized_matrix* matrix) {
  static constexpr numcast_quantized_matrix kNone = {};
  if (!in.Present(name, matrix)) matrix = &kNone;
  return {SchemeOf(in, &matrix->scheme), InputOf(in, &matrix->parts), ShapeOf(in, &matrix->shape)};
}

}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

numcast_status numcast_scheme_from_name(const char* name, numcast_scheme* scheme) {
  const auto find = [](std::string_view text) -> absl::StatusOr<numcast_scheme> {
    NUMCAST_ASSIGN_OR_RETURN(const Scheme found, ParseScheme(text));
    NUMCAST_RETURN_IF_ERROR(CheckElementFormat(found));
    return SchemeToC(found);
  };
  return Call(
      [&](Arguments& in) { return in.Store("scheme", scheme, find, in.Text("name", name)); });
}

numcast_status numcast_scheme_from_ggml_type(int32_t type, numcast_scheme* scheme) {
  const auto find = [type]() -> absl::StatusOr<numcast_scheme> {
    if (const std::optional<Scheme> found = SchemeFromGgmlType(type)) return SchemeToC(*found);
    return internal::InvalidArgument("ggml's type ", type, " is not a block type that numcast has");
  };
  return Call([&](Arguments& in) { return in.Store("scheme", scheme, find); });
}

numcast_status numcast_scheme_set_element_format(numcast_scheme* scheme,
                                                 const numcast_float_format* format) {
  const auto change = [](const Scheme& given,
                         const FloatFormat& element) -> absl::StatusOr<numcast_scheme> {
    const Scheme changed = WithElements(given, element);
    NUMCAST_RETURN_IF_ERROR(CheckElementFormat(changed));
    return SchemeToC(changed);
  };
  return Call([&](Arguments& in) {
    return in.Store("scheme", scheme, change, SchemeOf(in, scheme), FormatOf(in, format));
  });
}

numcast_status numcast_scheme_name(const numcast_scheme* scheme, char* text, size_t capacity) {
  const auto copy = [&](const Scheme& given) { return CopyText(ToString(given), text, capacity); };
  return Call([&](Arguments& in) {
    in.Present("text", text);
    return in.Then(copy, SchemeOf(in, scheme));
  });
}

numcast_status numcast_quantized_sizes(const numcast_scheme* scheme,
                                       const numcast_matrix_shape* shape,
                                       numcast_mutable_quantized* parts) {
  return Call([&](Arguments& in) {
    return in.Store("parts", parts, SizesOf, SchemeOf(in, scheme), ShapeOf(in, shape));
  });
}

numcast_status numcast_quantize(const numcast_scheme* scheme, const numcast_array* values,
                                const numcast_matrix_shape* shape, numcast_mutable_quantized* out,
                                const numcast_quantize_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(kQuantize, SchemeOf(in, scheme), in.Array("values", values), ShapeOf(in, shape),
                   OutputOf(in, out), Options(in, options));
  });
}

numcast_status numcast_compute_tensor_scale(const numcast_scheme* scheme,
                                            const numcast_array* values,
                                            const numcast_matrix_shape* shape,
                                            const numcast_quantize_options* options,
                                            float* tensor_scale) {
  return Call([&](Arguments& in) {
    return in.Store("tensor_scale", tensor_scale, kComputeTensorScale, SchemeOf(in, scheme),
                    in.Array("values", values), ShapeOf(in, shape), Options(in, options));
  });
}

numcast_status numcast_compute_scales(const numcast_scheme* scheme, const numcast_array* values,
                                      const numcast_matrix_shape* shape,
                                      const numcast_mutable_array* scales,
                                      const numcast_mutable_array* zero_points,
                                      const numcast_quantize_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(kComputeScales, SchemeOf(in, scheme), in.Array("values", values),
                   ShapeOf(in, shape), in.Array("scales", scales),
                   in.OptionalArray("zero_points", zero_points), Options(in, options));
  });
}

numcast_status numcast_quantize_with_scales(
    const numcast_scheme* scheme, const numcast_array* values, const numcast_matrix_shape* shape,
    const numcast_array* scales, const numcast_array* zero_points,
    const numcast_mutable_array* elements, const numcast_quantize_options* options) {
  return Call([&](Arguments& in) {
    return in.Then(kQuantize, SchemeOf(in, scheme), in.Array("values", values), ShapeOf(in, shape),
                   in.Array("scales", scales), in.OptionalArray("zero_points", zero_points),
                   in.Array("elements", elements), Options(in, options));
  });
}

numcast_status numcast_dequantize(const numcast_scheme* scheme, const numcast_quantized* in,
                                  const numcast_matrix_shape* shape,
                                  const numcast_mutable_array* values,
                                  const numcast_cast_options* options) {
  return Call([&](Arguments& given) {
    return given.Then(kDequantize, SchemeOf(given, scheme), InputOf(given, in),
                      ShapeOf(given, shape), given.Array("values", values),
                      Options(given, options));
  });
}

numcast_status numcast_exact_value_type(const numcast_quantized_matrix* matrix,
                                        numcast_type* type) {
  const auto number = [](const QuantizedMatrix& given) -> absl::StatusOr<numcast_type> {
    NUMCAST_ASSIGN_OR_RETURN(const PrimitiveType exact, ExactValueType(given));
    return static_cast<numcast_type>(exact);
  };
  return Call([&](Arguments& in) {
    return in.Store("type", type, number, MatrixOf(in, "matrix", matrix));
  });
}

numcast_status numcast_quantize_plan_create(const numcast_scheme* scheme,
                                            const numcast_encoding* values,
                                            const numcast_quantize_options* options,
                                            numcast_quantize_plan** plan) {
  return Call([&](Arguments& in) {
    return in.Store("plan", plan, NewPlan, SchemeOf(in, scheme), in.Layout("values", values),
                    Options(in, options));
  });
}

numcast_status numcast_quantize_plan_quantize(const numcast_quantize_plan* plan,
                                              const numcast_array* values,
                                              const numcast_matrix_shape* shape,
                                              numcast_mutable_quantized* out) {
  const auto run = [&](const auto&... arguments) { return plan->plan.Quantize(arguments...); };
  return Call([&](Arguments& in) {
    in.Present("plan", plan);
    return in.Then(run, in.Array("values", values), ShapeOf(in, shape), OutputOf(in, out));
  });
}

numcast_status numcast_quantize_plan_dequantize(const numcast_quantize_plan* plan,
                                                const numcast_quantized* in,
                                                const numcast_matrix_shape* shape,
                                                const numcast_mutable_array* values) {
  const auto run = [&](const auto&... arguments) { return plan->plan.Dequantize(arguments...); };
  return Call([&](Arguments& given) {
    given.Present("plan", plan);
    return given.Then(run, InputOf(given, in), ShapeOf(given, shape),
                      given.Array("values", values));
  });
}

void numcast_quantize_plan_quantize_unchecked(const numcast_quantize_plan* plan, const void* values,
                                              size_t rows, size_t columns, void* elements,
                                              void* scales, void* zero_points) {
  plan->plan.QuantizeUnchecked(values, rows, columns, elements, scales, zero_points);
}

void numcast_quantize_plan_quantize_with_scales_unchecked(const numcast_quantize_plan* plan,
                                                          const void* values, const void* scales,
                                                          const void* zero_points, size_t rows,
                                                          size_t columns, void* elements) {
  plan->plan.QuantizeWithScalesUnchecked(values, scales, zero_points, rows, columns, elements);
}

void numcast_quantize_plan_dequantize_unchecked(const numcast_quantize_plan* plan,
                                                const void* elements, const void* scales,
                                                const void* zero_points, size_t rows,
                                                size_t columns, void* values) {
  plan->plan.DequantizeUnchecked(elements, scales, zero_points, rows, columns, values);
}

void numcast_quantize_plan_destroy(numcast_quantize_plan* plan) { delete plan; }

float numcast_quantize_plan_compute_tensor_scale_unchecked(const numcast_quantize_plan* plan,
                                                           const void* values, size_t count) {
  return plan->plan.ComputeTensorScaleUnchecked(values, count);
}

void numcast_quantize_plan_quantize_with_tensor_scale_unchecked(const numcast_quantize_plan* plan,
                                                                const void* values, size_t rows,
                                                                size_t columns, void* elements,
                                                                void* scales, void* zero_points,
                                                                float tensor_scale) {
  plan->plan.QuantizeUnchecked(values, rows, columns, elements, scales, zero_points, tensor_scale);
}

void numcast_quantize_plan_dequantize_with_tensor_scale_unchecked(
    const numcast_quantize_plan* plan, const void* elements, const void* scales,
    const void* zero_points, size_t rows, size_t columns, void* values, float tensor_scale) {
  plan->plan.DequantizeUnchecked(elements, scales, zero_points, rows, columns, values,
                                 tensor_scale);
}

numcast_status numcast_shape_along(size_t rank, const int64_t* sizes, int32_t axis,
                                   numcast_stack_shape* shape) {
  const auto find =
      [axis](absl::Span<const std::int64_t> all) -> absl::StatusOr<numcast_stack_shape> {
    NUMCAST_RETURN_IF_ERROR(ElementCount(PrimitiveType::kU8, all).status());
    const std::optional<MatrixShape> found = ShapeAlong(all.data(), all.size(), axis);
    if (!found)
      return internal::InvalidArgument("a shape of rank ", all.size(), " has no axis ", axis);
    return numcast_stack_shape{
        {found->rows, found->columns, 0, 0}, found->height, found->column_step};
  };
  return Call([&](Arguments& in) { return in.Store("shape", shape, find, in.Shape(rank, sizes)); });
}

numcast_status numcast_stack_sizes(const numcast_scheme* scheme, const numcast_stack_shape* shape,
                                   numcast_mutable_quantized* parts) {
  return Call([&](Arguments& in) {
    return in.Store("parts", parts, SizesOf, SchemeOf(in, scheme), ShapeOf(in, shape));
  });
}

numcast_status numcast_gather_statistics(const numcast_scheme* scheme, const numcast_array* values,
                                         const numcast_stack_shape* shape,
                                         const numcast_slice* slice,
                                         numcast_statistics* statistics) {
  const auto gather = [](const auto&... arguments) -> absl::StatusOr<numcast_statistics> {
    NUMCAST_ASSIGN_OR_RETURN(const Statistics gathered, GatherStatistics(arguments...));
    return StatisticsToC(gathered);
  };
  return Call([&](Arguments& in) {
    return in.Store("statistics", statistics, gather, SchemeOf(in, scheme),
                    in.Array("values", values), ShapeOf(in, shape), SliceOf(in, slice));
  });
}

numcast_status numcast_merge_statistics(numcast_statistics* total, const numcast_statistics* more) {
  const auto merge = [](const Statistics& a, const Statistics& b) {
    return StatisticsToC(Merged(a, b));
  };
  return Call([&](Arguments& in) {
    const auto read = [&](const char* name, const numcast_statistics* given) {
      return in.Present(name, given) ? StatisticsOf(in, *given) : Statistics();
    };
    return in.Store("total", total, merge, read("total", total), read("more", more));
  });
}

numcast_status numcast_quantize_slice(const numcast_scheme* scheme, const numcast_array* values,
                                      const numcast_stack_shape* shape,
                                      numcast_mutable_quantized* out,
                                      const numcast_quantize_options* options,
                                      const numcast_slice* slice) {
  return Call([&](Arguments& in) {
    return in.Then(kQuantize, SchemeOf(in, scheme), in.Array("values", values), ShapeOf(in, shape),
                   OutputOf(in, out), Options(in, options), SliceOf(in, slice));
  });
}

numcast_status numcast_dequantize_slice(const numcast_scheme* scheme, const numcast_quantized* in,
                                        const numcast_stack_shape* shape,
                                        const numcast_mutable_array* values,
                                        const numcast_cast_options* options,
                                        const numcast_slice* slice) {
  return Call([&](Arguments& given) {
    return given.Then(kDequantize, SchemeOf(given, scheme), InputOf(given, in),
                      ShapeOf(given, shape), given.Array("values", values), Options(given, options),
                      SliceOf(given, slice));
  });
}

numcast_status numcast_quantize_plan_quantize_slice(const numcast_quantize_plan* plan,
                                                    const numcast_array* values,
                                                    const numcast_stack_shape* shape,
                                                    numcast_mutable_quantized* out,
                                                    float tensor_scale,
                                                    const numcast_slice* slice) {
  const auto run = [&](const auto&... arguments) { return plan->plan.Quantize(arguments...); };
  return Call([&](Arguments& in) {
    in.Present("plan", plan);
    return in.Then(run, in.Array("values", values), ShapeOf(in, shape), OutputOf(in, out),
                   TensorScale(tensor_scale), SliceOf(in, slice));
  });
}

numcast_status numcast_quantize_plan_dequantize_slice(const numcast_quantize_plan* plan,
                                                      const numcast_quantized* in,
                                                      const numcast_stack_shape* shape,
                                                      const numcast_mutable_array* values,
                                                      const numcast_slice* slice) {
  const auto run = [&](const auto&... arguments) { return plan->plan.Dequantize(arguments...); };
  return Call([&](Arguments& given) {
    given.Present("plan", plan);
    return given.Then(run, InputOf(given, in), ShapeOf(given, shape), given.Array("values", values),
                      SliceOf(given, slice));
  });
}
