#include "sweeps/doors.h"

#include <gtest/gtest.h>

#include "numcast/c_api.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

QuantizedView In(const Arrays& a) {
  return {a.elements.In(), a.scales.In(), a.zero_points.In(), a.tensor_scale};
}

MutableQuantizedView Out(Arrays& a) {
  return {a.elements.Out(), a.scales.Out(), a.zero_points.Out(), &a.tensor_scale};
}

void EncodeAndDecode(const Case& c, const QuantizeOptions& options, bool encodes, Arrays& a) {
  if (encodes) {
    EXPECT_TRUE(IsOk(Quantize(c.scheme, c.values.In(), c.shape, a.scales.In(), a.zero_points.In(),
                              a.elements.Out(), options)));
  }
  EXPECT_TRUE(IsOk(Dequantize(c.scheme, In(a), c.shape, a.decoded.Out(), c.cast)));
}

bool RunChecked(const Case& c, Arrays& a) {
  if (c.start == Start::kValues) {
    EXPECT_TRUE(IsOk(Quantize(c.scheme, c.values.In(), c.shape, Out(a), c.options)));
  }
  EncodeAndDecode(c, c.options, c.start == Start::kValuesAndScales, a);
  return true;
}

bool RunInSteps(const Case& c, Arrays& a) {
  if (c.start != Start::kValues || a.scales.In().count == 0) return false;
  const HostileFloatMode hostile;
  QuantizeOptions options = c.options;
  if (c.scheme.has_tensor_scale && !options.tensor_scale) {
    a.tensor_scale = ComputeTensorScale(c.scheme, c.values.In(), c.shape, options).value();
    options.tensor_scale = a.tensor_scale;
  }
  EXPECT_TRUE(IsOk(ComputeScales(c.scheme, c.values.In(), c.shape, a.scales.Out(),
                                 a.zero_points.Out(), options)));
  EncodeAndDecode(c, options, true, a);
  return true;
}

// The slices run last to first, so that one that writes past its end spoils a finished one.
bool RunInSlices(const Case& c, Arrays& a) {
  const std::size_t count = 2 + c.options.seed % 5;
  std::optional<Statistics> statistics;
  for (std::size_t i = 0; i < count && c.options.seed % 7 != 0; ++i) {
    statistics = Merged(statistics.value_or(Statistics()),
                        GatherStatistics(c.scheme, c.values.In(), c.shape, {i, count}).value());
  }
  for (std::size_t i = count; i-- > 0 && c.start != Start::kAnyElements;) {
    const Slice slice = {i, count, statistics};
    EXPECT_TRUE(IsOk(c.start == Start::kValues
                         ? Quantize(c.scheme, c.values.In(), c.shape, Out(a), c.options, slice)
                         : Quantize(c.scheme, c.values.In(), c.shape, a.scales.In(),
                                    a.zero_points.In(), a.elements.Out(), c.options, slice)));
  }
  for (std::size_t i = count; i-- > 0;) {
    EXPECT_TRUE(IsOk(Dequantize(c.scheme, In(a), c.shape, a.decoded.Out(), c.cast, {i, count})));
  }
  return true;
}

// Half of the plans get their tensor scale only with each call.
bool PlansTensorScale(const Case& c) { return c.options.tensor_scale && c.options.seed % 2 == 0; }

std::optional<QuantizePlan> PlanFor(const Case& c) {
  if (!c.is_plain) return std::nullopt;
  QuantizeOptions options = c.options;
  if (!PlansTensorScale(c)) options.tensor_scale.reset();
  // A scheme whose scales cannot be computed has no plan.
  const absl::StatusOr<QuantizePlan> plan =
      QuantizePlan::Create(c.scheme, c.values.In().encoding, options);
  return plan.ok() ? std::optional(*plan) : std::nullopt;
}

bool RunPlan(const Case& c, Arrays& a) {
  const std::optional<QuantizePlan> plan = PlanFor(c);
  if (!plan || c.start == Start::kValuesAndScales) return false;
  if (c.start == Start::kValues) {
    EXPECT_TRUE(IsOk(plan->Quantize(c.values.In(), c.shape, Out(a),
                                    PlansTensorScale(c) ? std::nullopt : c.options.tensor_scale)));
  }
  EXPECT_TRUE(IsOk(plan->Dequantize(In(a), c.shape, a.decoded.Out())));
  return true;
}

bool RunUnchecked(const Case& c, Arrays& a) {
  const std::optional<QuantizePlan> plan = PlanFor(c);
  const MatrixShape& shape = c.shape;
  if (!plan || shape.value_stride + shape.element_stride + shape.height != 0) return false;
  const HostileFloatMode hostile;
  const std::size_t rows = c.shape.rows, columns = c.shape.columns;
  const std::byte* values = c.values.In().bytes.data();
  std::byte *elements = a.elements.Out().bytes.data(), *scales = a.scales.Out().bytes.data(),
            *zero_points = a.zero_points.Out().bytes.data();
  const auto run = [&](auto... tensor_scale) {
    if (c.start == Start::kValues) {
      plan->QuantizeUnchecked(values, rows, columns, elements, scales, zero_points,
                              tensor_scale...);
    } else if (c.start == Start::kValuesAndScales) {
      plan->QuantizeWithScalesUnchecked(values, scales, zero_points, rows, columns, elements,
                                        tensor_scale...);
    }
    plan->DequantizeUnchecked(elements, scales, zero_points, rows, columns,
                              a.decoded.Out().bytes.data(), tensor_scale...);
  };
  if (!c.scheme.has_tensor_scale || PlansTensorScale(c)) {
    run();
    return true;
  }
  if (!c.options.tensor_scale)
    a.tensor_scale = plan->ComputeTensorScaleUnchecked(values, rows * columns);
  run(a.tensor_scale);
  return true;
}

template <typename Enum>
std::int32_t Number(Enum value) {
  return static_cast<std::int32_t>(value);
}

template <typename Struct, typename View>
Struct ToC(const View& view) {
  const Encoding& encoding = view.encoding;
  const bool is_big = encoding.order == ByteOrder::kBig;
  return {{Number(encoding.type), is_big ? NUMCAST_BYTE_ORDER_BIG : NUMCAST_BYTE_ORDER_LITTLE,
           Number(encoding.packing)},
          view.bytes.data(),
          view.bytes.size(),
          view.count};
}

numcast_type ElementToC(const Scheme& s) {
  if (!HasCustomElements(s)) return Number(s.element);
  numcast_scheme model = {};
  const std::string name =
      (HasSign(s.element) ? "int" : "uint") + std::to_string(std::max(s.integer_bits, 2)) + "-row";
  EXPECT_EQ(numcast_scheme_from_name(name.c_str(), &model), NUMCAST_OK);
  if (const std::optional<FloatFormat>& f = s.element_format) {
    const numcast_float_format format = {f->exponent_bits,
                                         f->mantissa_bits,
                                         f->bias,
                                         Number(f->has_sign),
                                         Number(f->has_subnormals),
                                         Number(f->has_zero),
                                         Number(f->has_infinity),
                                         Number(f->nans)};
    EXPECT_EQ(numcast_scheme_set_element_format(&model, &format), NUMCAST_OK);
  }
  return model.element;
}

numcast_scheme ToC(const Scheme& s, const QuantizeOptions& options) {
  return {ElementToC(s),
          Number(s.scale),
          s.tile.rows,
          s.tile.columns,
          Number(s.tile.crosses_rows),
          Number(options.scale_rule.value_or(s.scale_rule)),
          Number(s.zero_point),
          Number(s.zero_point_type),
          Number(s.has_tensor_scale),
          Number(options.quotient.value_or(s.quotient)),
          s.range.min,
          s.range.max,
          s.codebook,
          s.unit_bits,
          Number(s.layout.packing),
          Number(s.layout.offset_binary),
          Number(s.layout.pads_zero_point_rows),
          Number(s.layout.transposed),
          Number(s.layout.scale_order),
          s.ggml_type,
          s.block_bytes};
}

bool RunFromC(const Case& c, Arrays& a) {
  const auto in = [](const Buffer& buffer) { return ToC<numcast_array>(buffer.In()); };
  const auto out = [](Buffer& buffer) { return ToC<numcast_mutable_array>(buffer.Out()); };
  if (c.shape.height != 0 && c.start == Start::kValuesAndScales) return false;
  const numcast_scheme scheme = ToC(c.scheme, c.options);
  const numcast_matrix_shape shape = {c.shape.rows, c.shape.columns, c.shape.value_stride,
                                      c.shape.element_stride};
  const numcast_stack_shape stack = {shape, c.shape.height, c.shape.column_step};
  const bool is_stack = c.shape.height != 0;
  const numcast_quantize_options options = {sizeof options,
                                            Number(c.options.rounding),
                                            c.options.tensor_scale.value_or(0),
                                            c.options.seed,
                                            c.options.first_index,
                                            Number(c.options.ggml_encoder),
                                            0,
                                            c.options.importance.weights,
                                            c.options.importance.count,
                                            c.options.min_scale.value_or(0),
                                            c.options.max_scale.value_or(0)};
  const numcast_cast_options cast = {sizeof cast, Number(c.cast.rounding), Number(c.cast.overflow),
                                     c.cast.seed, c.cast.first_index};
  const numcast_array values = in(c.values);
  const numcast_mutable_array decoded = out(a.decoded);
  numcast_mutable_quantized made = {out(a.elements), out(a.scales), out(a.zero_points),
                                    a.tensor_scale};
  numcast_quantized read = {in(a.elements), in(a.scales), in(a.zero_points), 0};
  numcast_status status = NUMCAST_OK;
  if (c.start == Start::kValues) {
    status = is_stack ? numcast_quantize_slice(&scheme, &values, &stack, &made, &options, nullptr)
                      : numcast_quantize(&scheme, &values, &shape, &made, &options);
  } else if (c.start == Start::kValuesAndScales) {
    status = numcast_quantize_with_scales(&scheme, &values, &shape, &read.scales, &read.zero_points,
                                          &made.elements, &options);
  }
  a.tensor_scale = read.tensor_scale = made.tensor_scale;
  if (status == NUMCAST_OK) {
    status = is_stack ? numcast_dequantize_slice(&scheme, &read, &stack, &decoded, &cast, nullptr)
                      : numcast_dequantize(&scheme, &read, &shape, &decoded, &cast);
  }
  EXPECT_EQ(status, NUMCAST_OK) << numcast_last_error();
  return true;
}

}  // namespace

std::vector<Door> Doors() {
  return {
    {"the checked calls", RunChecked}, {"the calls in steps", RunInSteps}, {"slices", RunInSlices},
        {"a plan", RunPlan}, {"the unchecked calls", RunUnchecked}, {"the C API", RunFromC},
#if defined(NUMCAST_HAS_GPU_DOOR)
        {"the simulated GPU", RunOnSimulatedGpu, /*uses_backend=*/false},
        {"the simulated GPU in reverse", RunOnReversedGpu, /*uses_backend=*/false},
#endif
  };
}

}  // namespace numcast::test
