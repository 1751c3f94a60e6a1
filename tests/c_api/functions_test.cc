// One known answer from each C function. Every call is also made with each pointer null in turn.
#include <gtest/gtest.h>

#include <cmath>
#include <tuple>
#include <type_traits>
#include <utility>

#include "c_api/calls.h"
#include "numcast/backend.h"
#include "numcast/encoding.h"
#include "numcast/version.h"
#include "support/environment.h"

namespace numcast::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;

constexpr numcast_byte_order kForeignOrder =
    ByteOrder::kNative == ByteOrder::kBig ? NUMCAST_BYTE_ORDER_LITTLE : NUMCAST_BYTE_ORDER_BIG;

template <std::size_t kIndex, typename Function, typename Tuple>
void ExpectNullIsRefused(Function function, const Tuple& arguments) {
  using Argument = std::tuple_element_t<kIndex, Tuple>;
  if constexpr (std::is_pointer_v<Argument> &&
                !std::is_same_v<Argument, const numcast_cast_options*> &&
                !std::is_same_v<Argument, const numcast_quantize_options*> &&
                !std::is_same_v<Argument, const numcast_slice*>) {
    Tuple changed = arguments;
    std::get<kIndex>(changed) = nullptr;
    EXPECT_TRUE(Fails(std::apply(function, changed), "is a null pointer")) << kIndex;
  }
  if constexpr (kIndex > 0) ExpectNullIsRefused<kIndex - 1>(function, arguments);
}

template <typename... Parameters, typename... Arguments>
void Call(numcast_status (*function)(Parameters...), Arguments... arguments) {
  ExpectNullIsRefused<sizeof...(Parameters) - 1>(function, std::tuple<Parameters...>(arguments...));
  EXPECT_EQ(std::apply(function, std::tuple<Parameters...>(arguments...)), NUMCAST_OK)
      << numcast_last_error();
}

auto Fields(numcast_encoding e) { return std::tuple(e.type, e.order, e.packing); }

TEST(CApi, DescribesTheLibraryAndItsTypes) {
  EXPECT_STREQ(numcast_version(), NUMCAST_VERSION_STRING);
  const char* const backend = numcast_active_backend();
  EXPECT_EQ(backend, Name(ActiveBackend()));
  EXPECT_EQ(numcast_set_backend("reference"), NUMCAST_OK);
  EXPECT_STREQ(numcast_active_backend(), "reference");
  EXPECT_EQ(numcast_set_backend("scalar"), NUMCAST_OK);
  EXPECT_TRUE(Fails(numcast_set_backend("mmx"), "no back end 'mmx'"));
  EXPECT_TRUE(Fails(numcast_set_backend(nullptr), "name"));
  EXPECT_EQ(ActiveBackend(), Backend::kScalar);
  EXPECT_EQ(numcast_set_backend(backend), NUMCAST_OK);

  numcast_type type = 0;
  Call(numcast_type_from_name, "f8e4m3fn", &type);
  numcast_type_info i = {};
  Call(numcast_get_type_info, type, &i);
  const auto figures = [&i] {
    return std::vector<int>{i.bit_width,  i.part_type,     i.is_integer,    i.is_float,
                            i.is_complex, i.exponent_bits, i.mantissa_bits, i.exponent_bias,
                            i.has_sign,   i.has_infinity,  i.has_nan,       i.has_negative_zero};
  };
  EXPECT_STREQ(i.name, "f8e4m3fn");
  EXPECT_EQ(figures(), (std::vector<int>{8, type, 0, 1, 0, 4, 3, 7, 1, 0, 1, 1}));
  EXPECT_EQ(std::vector({i.max_bits, i.lowest_bits, i.min_normal_bits, i.min_positive_bits}),
            (std::vector<std::uint64_t>{0x7e, 0xfe, 8, 1}));
  Call(numcast_get_type_info, NUMCAST_TYPE_C32, &i);
  EXPECT_EQ(figures(), (std::vector<int>{32, NUMCAST_TYPE_F16, 0, 0, 1, 5, 10, 15, 1, 1, 1, 1}));
  Call(numcast_get_type_info, NUMCAST_TYPE_S4, &i);
  EXPECT_EQ(figures(), (std::vector<int>{4, NUMCAST_TYPE_S4, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0}));

  const numcast_encoding six_bits = {NUMCAST_TYPE_F6E2M3FN, 0, 0};
  std::size_t size = 0;
  Call(numcast_byte_size, &six_bits, 7U, &size);
  EXPECT_EQ(size, 6U);
}

TEST(CApi, KnowsWhichCastsLoseNothing) {
  std::int32_t answer = -1;
  Call(numcast_keeps_every_value, NUMCAST_TYPE_U8, NUMCAST_TYPE_BF16, &answer);
  EXPECT_EQ(answer, 1);
  Call(numcast_keeps_every_value, NUMCAST_TYPE_BF16, NUMCAST_TYPE_U8, &answer);
  EXPECT_EQ(answer, 0);
  Call(numcast_common_type, NUMCAST_TYPE_F16, NUMCAST_TYPE_BF16, &answer);
  EXPECT_EQ(answer, NUMCAST_TYPE_F32);
  Call(numcast_common_type, NUMCAST_TYPE_S64, NUMCAST_TYPE_U64, &answer);
  EXPECT_EQ(answer, 0);
  EXPECT_TRUE(Fails(numcast_common_type(NUMCAST_TYPE_F16, 0, &answer), "b: 0"));
}

TEST(CApi, ParsesAndFormatsDescriptors) {
  numcast_encoding encoding = {};
  char text[NUMCAST_DESCRIPTOR_CAPACITY] = "";
  Call(numcast_parse_numpy_descriptor, "<V1", NUMCAST_TYPE_S4, &encoding);
  EXPECT_EQ(Fields(encoding), Fields({NUMCAST_TYPE_S4, 0, NUMCAST_PACKING_ONE_PER_BYTE}));
  Call(numcast_parse_numpy_descriptor, kForeignOrder == NUMCAST_BYTE_ORDER_BIG ? ">f4" : "<f4", 0,
       &encoding);
  EXPECT_EQ(Fields(encoding), Fields({NUMCAST_TYPE_F32, kForeignOrder, 0}));
  Call(numcast_format_buffer_format, &encoding, text, sizeof text);
  EXPECT_STREQ(text, kForeignOrder == NUMCAST_BYTE_ORDER_BIG ? ">f" : "<f");
  Call(numcast_parse_buffer_format, "Zd", &encoding);
  EXPECT_EQ(Fields(encoding), Fields({NUMCAST_TYPE_C128, 0, 0}));

  encoding.order = NUMCAST_BYTE_ORDER_LITTLE;
  Call(numcast_format_numpy_descriptor, &encoding, text, 5U);
  EXPECT_STREQ(text, "<c16");
  encoding.order = NUMCAST_BYTE_ORDER_BIG;
  EXPECT_TRUE(Fails(numcast_format_numpy_descriptor(&encoding, text, 4), "'>c16' needs 5 bytes"));
  EXPECT_STREQ(text, "<c16");
}

TEST(CApi, MapsDtypes) {
  numcast_framework framework = 0;
  numcast_dtype dtype = {};
  Call(numcast_framework_from_name, "onnx", &framework);
  Call(numcast_dtype_from_code, framework, 22, &dtype);
  EXPECT_STREQ(dtype.name, "INT4");
  EXPECT_EQ(std::pair(dtype.has_code, dtype.code), std::pair(1, 22));
  EXPECT_EQ(Fields(dtype.encoding), Fields({NUMCAST_TYPE_S4, 0, NUMCAST_PACKING_LOW_FIRST}));
  Call(numcast_dtype_from_name, NUMCAST_FRAMEWORK_TORCH, "torch.float4_e2m1fn_x2", &dtype);
  EXPECT_EQ(dtype.values_per_element, 2);
  Call(numcast_dtype_for, NUMCAST_FRAMEWORK_SAFETENSORS, NUMCAST_TYPE_F8E4M3FN, &dtype);
  EXPECT_STREQ(dtype.name, "F8_E4M3");
  EXPECT_EQ(dtype.has_code, 0);
}

TEST(CApi, CastsArraysAndTensors) {
  CArray<float> floats(NUMCAST_TYPE_F32, {1.0625f, 1e9f, -2, 0});
  CArray<std::uint8_t> codes(NUMCAST_TYPE_F8E4M3FN, Bytes(4));
  Call(numcast_cast, &floats.in, &codes.out, nullptr);
  EXPECT_EQ(codes.values, Bytes({0x38, 0x7f, 0xc0, 0}));
  const numcast_cast_options options = {sizeof options, NUMCAST_ROUNDING_UP,
                                        NUMCAST_OVERFLOW_SATURATE, 0, 0};
  Call(numcast_cast, &floats.in, &codes.out, &options);
  EXPECT_EQ(codes.values, Bytes({0x39, 0x7e, 0xc0, 0}));

  const std::int64_t shape[] = {2, 2}, strides[] = {-1, 2};
  numcast_tensor from = {floats.in.encoding, floats.in.data, 16, 2, shape, strides, 1};
  const numcast_mutable_tensor to = {codes.out.encoding, codes.out.data, 4, 2, shape, nullptr, 0};
  Call(numcast_cast_tensor, &from, &to, &options);
  EXPECT_EQ(codes.values, Bytes({0x7e, 0, 0x39, 0xc0}));
  from.shape = nullptr;
  EXPECT_TRUE(Fails(numcast_cast_tensor(&from, &to, nullptr), "a shape is a null pointer"));
}

TEST(CApi, RunsPlansUnchecked) {
  CArray<float> floats(NUMCAST_TYPE_F32, {1, 2, 3, 4});
  CArray<std::uint8_t> codes(NUMCAST_TYPE_U8, Bytes(4));
  numcast_cast_plan* row = nullptr;
  Call(numcast_cast_plan_create, &floats.in.encoding, &codes.out.encoding, nullptr, &row);
  numcast_cast_plan_run_unchecked(row, floats.in.data, codes.out.data, 3);
  numcast_cast_plan_destroy(row);
  EXPECT_EQ(codes.values, Bytes({1, 2, 3, 0}));

  const std::int64_t square[] = {2, 2}, strides[] = {1, 2}, flat[] = {4};
  const numcast_tensor_layout from = {floats.in.encoding, 2, square, strides, 0};
  const numcast_tensor_layout to = {codes.out.encoding, 1, flat, nullptr, 0};
  numcast_tensor_plan* plan = nullptr;
  Call(numcast_tensor_plan_create, &from, &to, nullptr, &plan);
  Call(numcast_tensor_plan_run, plan, &floats.in, &codes.out, 0U, 0U);
  EXPECT_EQ(codes.values, Bytes({1, 3, 2, 4}));
  floats.values[1] = 7;
  numcast_tensor_plan_run_unchecked(plan, floats.in.data, codes.out.data);
  EXPECT_EQ(codes.values, Bytes({1, 3, 7, 4}));
  numcast_tensor_plan_destroy(plan);
}

TEST(CApi, RunsPlansWithTheSeedAndIndexOfACast) {
  CArray<float> halves(NUMCAST_TYPE_F32, Floats(64, 0.5f));
  CArray<std::uint8_t> cast(NUMCAST_TYPE_U8, Bytes(64)), run(NUMCAST_TYPE_U8, Bytes(64));
  numcast_cast_options options = {sizeof options, NUMCAST_ROUNDING_STOCHASTIC, 0, 0, 0};
  numcast_cast_plan* plan = nullptr;
  Call(numcast_cast_plan_create, &halves.in.encoding, &run.out.encoding, &options, &plan);
  const char* text = "";
  Call(numcast_cast_plan_describe, plan, &text);
  EXPECT_EQ(std::string(text).find("f32 to u8, stochastic"), 0U);

  options.seed = 5;
  options.first_index = 9;
  EXPECT_TRUE(
      Fails(numcast_cast_plan_create(&halves.in.encoding, &run.out.encoding, &options, &plan),
            "each run"));
  Call(numcast_cast, &halves.in, &cast.out, &options);
  Call(numcast_cast_plan_run, plan, &halves.in, &run.out, 5U, 9U);
  EXPECT_EQ(run.values, cast.values);
  Call(numcast_cast_plan_run, plan, &halves.in, &run.out, 5U, 8U);
  EXPECT_EQ(Bytes(run.values.begin() + 1, run.values.end()),
            Bytes(cast.values.begin(), cast.values.end() - 1));
  EXPECT_NE(run.values, cast.values);
  numcast_cast_plan_destroy(plan);
  numcast_cast_plan_destroy(nullptr);
}

TEST(CApi, DoesArithmetic) {
  CArray<float> one(NUMCAST_TYPE_F32, {1}), three(NUMCAST_TYPE_F32, {3}),
      tiny(NUMCAST_TYPE_F32, {0x1p-30f}), out(NUMCAST_TYPE_F32, {0});
  const auto result = [&](auto function, numcast_rounding rounding, const auto&... operands) {
    Call(function, &operands.in..., &out.out, rounding);
    return out.values[0];
  };
  EXPECT_EQ(result(numcast_add, NUMCAST_ROUNDING_UP, one, tiny), 0x1.000002p0f);
  EXPECT_EQ(result(numcast_subtract, NUMCAST_ROUNDING_DOWN, one, tiny), 0x1.fffffep-1f);
  EXPECT_EQ(result(numcast_multiply, 0, three, three), 9);
  EXPECT_EQ(result(numcast_divide, NUMCAST_ROUNDING_DOWN, one, three), 0x1.555554p-2f);
  EXPECT_EQ(result(numcast_fused_multiply_add, NUMCAST_ROUNDING_UP, three, tiny, one),
            0x1.000002p0f);
  EXPECT_EQ(result(numcast_sqrt, NUMCAST_ROUNDING_UP, three), 0x1.bb67b0p0f);
  EXPECT_EQ(result(numcast_reciprocal, 0, three), 0x1.555556p-2f);
}

TEST(CApi, ReducesPrecision) {
  CArray<float> x(NUMCAST_TYPE_F32, {1.3f, 300, 0.01f}), out(NUMCAST_TYPE_F32, {0, 0, 0});
  Call(numcast_reduce_precision, &x.in, &out.out, 4, 2);
  EXPECT_EQ(out.values, (Floats{1.25f, INFINITY, 0}));
}

TEST(CApi, WorksOnBits) {
  CArray<std::uint8_t> x(NUMCAST_TYPE_U8, {0x96}), y(NUMCAST_TYPE_U8, {0x03}),
      mask(NUMCAST_TYPE_U8, {0x8e}), out(NUMCAST_TYPE_U8, {0});
  CArray<std::uint8_t> many(NUMCAST_TYPE_U8, {0x95, 0x0d, 0x37});
  const auto result = [&](auto function, const auto&... operands) {
    Call(function, &operands.in..., &out.out);
    return out.values[0];
  };
  EXPECT_EQ(result(numcast_bitwise_and, x, y), 0x02);
  EXPECT_EQ(result(numcast_bitwise_or, x, y), 0x97);
  EXPECT_EQ(result(numcast_bitwise_xor, x, y), 0x95);
  EXPECT_EQ(result(numcast_bitwise_not, x), 0x69);
  EXPECT_EQ(result(numcast_population_count, x), 4);
  EXPECT_EQ(result(numcast_count_leading_zeros, y), 6);
  EXPECT_EQ(result(numcast_count_trailing_zeros, x), 1);
  EXPECT_EQ(result(numcast_shift_left, x, y), 0xb0);
  EXPECT_EQ(result(numcast_shift_right_logical, x, y), 0x12);
  EXPECT_EQ(result(numcast_shift_right_arithmetic, x, y), 0xf2);
  EXPECT_EQ(result(numcast_rotate_left, x, y), 0xb4);
  EXPECT_EQ(result(numcast_rotate_right, x, y), 0xd2);
  EXPECT_EQ(result(numcast_select, x, y, mask), 0x03);
  EXPECT_EQ(result(numcast_bit_select, x, y, mask), 0x12);
  EXPECT_EQ(result(numcast_reduce_and, many), 0x05);
  EXPECT_EQ(result(numcast_reduce_or, many), 0xbf);
  EXPECT_EQ(result(numcast_reduce_xor, many), 0xaf);

  std::int32_t any = 7, all = 7;
  std::uint64_t set_bits = 0;
  Call(numcast_any, &many.in, &any);
  Call(numcast_all, &many.in, &all);
  Call(numcast_count_set_bits, &many.in, &set_bits);
  EXPECT_EQ(std::tuple(any, all, set_bits), std::tuple(1, 0, 12U));
}

TEST(CApi, ComparesAndReduces) {
  // Less, equal, greater and unordered, from the lowest bit of the result up.
  CArray<float> a(NUMCAST_TYPE_F32, {-INFINITY, 0, 2, NAN}), b(NUMCAST_TYPE_F32, {0});
  std::uint8_t bits = 0;
  const numcast_mutable_array mask = {
      {NUMCAST_TYPE_PRED, 0, NUMCAST_PACKING_LOW_FIRST}, &bits, 1, 4};
  const auto truths = [&](auto function, const auto&... operands) {
    Call(function, &operands.in..., &mask);
    return bits;
  };
  EXPECT_EQ(truths(numcast_is_equal, a, b), 0b0010);
  EXPECT_EQ(truths(numcast_is_not_equal, a, b), 0b1101);
  EXPECT_EQ(truths(numcast_is_greater, a, b), 0b0100);
  EXPECT_EQ(truths(numcast_is_greater_equal, a, b), 0b0110);
  EXPECT_EQ(truths(numcast_is_less, a, b), 0b0001);
  EXPECT_EQ(truths(numcast_is_less_equal, a, b), 0b0011);
  EXPECT_EQ(truths(numcast_is_less_greater, a, b), 0b0101);
  EXPECT_EQ(truths(numcast_is_ordered, a, b), 0b0111);
  EXPECT_EQ(truths(numcast_is_unordered, a, b), 0b1000);
  CArray<float> x(NUMCAST_TYPE_F32, {INFINITY, -0.0f, 2, NAN});
  EXPECT_EQ(truths(numcast_is_finite, x), 0b0110);
  EXPECT_EQ(truths(numcast_is_inf, x), 0b0001);
  EXPECT_EQ(truths(numcast_is_nan, x), 0b1000);
  EXPECT_EQ(truths(numcast_is_normal, x), 0b0100);
  EXPECT_EQ(truths(numcast_sign_bit, x), 0b0010);

  CArray<double> values(NUMCAST_TYPE_F64, {-5, 3, 1}), out(NUMCAST_TYPE_F64, {0});
  const auto reduced = [&](auto function) {
    Call(function, &values.in, &out.out);
    return out.values[0];
  };
  EXPECT_EQ(reduced(numcast_reduce_min), -5);
  EXPECT_EQ(reduced(numcast_reduce_max), 3);
  EXPECT_EQ(reduced(numcast_reduce_max_magnitude), 5);
  EXPECT_EQ(reduced(numcast_reduce_sum), -1);
}

TEST(CApi, QuantizesATensorInSlices) {
  numcast_scheme scheme;
  numcast_stack_shape shape;
  numcast_mutable_quantized sizes;
  const std::int64_t sides[] = {2, 2};
  Call(numcast_scheme_from_name, "Int8_Tensor", &scheme);
  Call(numcast_shape_along, 2U, sides, 0, &shape);
  Call(numcast_stack_sizes, &scheme, &shape, &sizes);
  EXPECT_EQ(sizes.scales.count, 1U);
  EXPECT_TRUE(Fails(numcast_shape_along(2, sides, 2, &shape), "has no axis 2"));

  CArray<float> values(NUMCAST_TYPE_F32, {2, 4, 6, -254}), scales(NUMCAST_TYPE_F32, {0}),
      back(NUMCAST_TYPE_F32, Floats(4));
  CArray<std::int8_t> elements(NUMCAST_TYPE_S8, {0, 0, 0, 0});
  numcast_statistics all, second;
  const numcast_slice slices[] = {{0, 2, &all}, {1, 2, &all}};
  const numcast_slice halves[] = {{0, 2, nullptr}, {1, 2, nullptr}};
  Call(numcast_gather_statistics, &scheme, &values.in, &shape, &halves[0], &all);
  Call(numcast_gather_statistics, &scheme, &values.in, &shape, &halves[1], &second);
  Call(numcast_merge_statistics, &all, &second);
  EXPECT_EQ(all.greatest, 254);

  numcast_mutable_quantized out = {elements.out, scales.out, {}, 0};
  const numcast_quantized in = {elements.in, scales.in, {}, 0};
  for (const numcast_slice& slice : slices)
    Call(numcast_quantize_slice, &scheme, &values.in, &shape, &out, nullptr, &slice);
  EXPECT_EQ(elements.values, std::vector<std::int8_t>({1, 3, 2, -127}));
  for (const numcast_slice& slice : slices)
    Call(numcast_dequantize_slice, &scheme, &in, &shape, &back.out, nullptr, &slice);
  EXPECT_EQ(back.values, values.values);
}

TEST(CApi, GivesAPlanATensorScaleWithEachCall) {
  numcast_scheme scheme;
  numcast_quantize_plan* plan = nullptr;
  const numcast_encoding f32 = {NUMCAST_TYPE_F32, 0, 0};
  Call(numcast_scheme_from_name, "nvfp4", &scheme);
  Call(numcast_quantize_plan_create, &scheme, &f32, nullptr, &plan);
  CArray<float> values(NUMCAST_TYPE_F32, {-448 * 6 * 4, 448 * 4}),
      back(NUMCAST_TYPE_F32, Floats(2));
  CArray<std::uint8_t> elements(NUMCAST_TYPE_F4E2M1FN, Bytes(1), 2),
      scales(NUMCAST_TYPE_F8E4M3FN, Bytes(1));
  const float scale = numcast_quantize_plan_compute_tensor_scale_unchecked(plan, values.in.data, 2);
  EXPECT_EQ(scale, 4);
  numcast_quantize_plan_quantize_with_tensor_scale_unchecked(
      plan, values.in.data, 1, 2, elements.out.data, scales.out.data, nullptr, scale);
  numcast_quantize_plan_dequantize_with_tensor_scale_unchecked(
      plan, elements.in.data, scales.in.data, nullptr, 1, 2, back.out.data, scale);
  EXPECT_EQ(back.values, values.values);

  const numcast_stack_shape shape = {{1, 2, 0, 0}, 0, 0};
  numcast_mutable_quantized out = {elements.out, scales.out, {}, 0};
  Call(numcast_quantize_plan_quantize_slice, plan, &values.in, &shape, &out, 8.0f, nullptr);
  EXPECT_EQ(scales.values, Bytes({0x76}));
  const numcast_quantized in = {elements.in, scales.in, {}, 16};
  Call(numcast_quantize_plan_dequantize_slice, plan, &in, &shape, &back.out, nullptr);
  EXPECT_EQ(back.values, Floats({-448 * 6 * 8, 448 * 8}));
  numcast_quantize_plan_destroy(plan);
}

TEST(CApi, MeasuresTheLossOfACast) {
  CArray<float> source(NUMCAST_TYPE_F32, {127.5f, 0.25f, NAN}), exact(NUMCAST_TYPE_F32, {3, 4, 0});
  CArray<std::int8_t> result(NUMCAST_TYPE_S8, {127, 0, 0}), same(NUMCAST_TYPE_S8, {3, 4, 0});
  const numcast_cast_options nearest = {sizeof nearest, NUMCAST_ROUNDING_NEAREST_EVEN, 0, 0, 0};
  numcast_loss loss = {}, more = {};
  Call(numcast_measure_cast_loss, &source.in, &result.in, &nearest, &loss);
  EXPECT_EQ(std::tuple(loss.overflowed, loss.lost_nans, loss.became_zero), std::tuple(1U, 1U, 1U));
  EXPECT_DOUBLE_EQ(loss.error_norm, std::hypot(0.5, 0.25));
  EXPECT_DOUBLE_EQ(loss.relative_error, loss.error_norm / std::hypot(127.5, 0.25));

  Call(numcast_screen_cast_loss, &exact.in, &same.in, &nearest, &more);
  Call(numcast_add_loss, &more, &loss);
  EXPECT_EQ(std::tuple(more.overflowed, more.screened), std::tuple(1U, 1));
  EXPECT_GT(more.source_norm, loss.source_norm);
}

TEST(CApi, DequantizesAndMeasuresTheLossOfBlocks) {
  CArray<float> source(NUMCAST_TYPE_F32, {7, 1.5f}), floats(NUMCAST_TYPE_F32, {6, 1.5f});
  CArray<std::uint8_t> elements(NUMCAST_TYPE_F4E2M1FN, {0x37}, 2);  // 6 and 1.5.
  CArray<std::uint8_t> one(NUMCAST_TYPE_F8E8M0FNU, {127}), whole(NUMCAST_TYPE_U8, Bytes(2));
  numcast_quantized_matrix blocks = {{}, {elements.in, one.in, {}, 0}, {1, 2, 0, 0}};
  Call(numcast_scheme_from_name, "mxfp4", &blocks.scheme);
  const numcast_cast_options up = {sizeof up, NUMCAST_ROUNDING_UP, 0, 0, 0};
  const numcast_quantize_options defaults = {sizeof defaults, 0, 0, 0, 0, 0, 0, nullptr, 0, 0, 0};
  Call(numcast_dequantize, &blocks.scheme, &blocks.parts, &blocks.shape, &whole.out, &up);
  EXPECT_EQ(whole.values, Bytes({6, 2}));
  numcast_type exact = 0;
  Call(numcast_exact_value_type, &blocks, &exact);
  EXPECT_EQ(exact, NUMCAST_TYPE_F32);

  numcast_loss loss = {};
  Call(numcast_measure_dequantize_loss, &blocks, &whole.in, &up, &loss);
  EXPECT_EQ(loss.error_norm, 0.5);
  Call(numcast_measure_quantize_loss, &source.in, &blocks, &loss);
  EXPECT_EQ(std::tuple(loss.clipped, loss.error_norm, loss.screened), std::tuple(1U, 1.0, 0));
  Call(numcast_screen_quantize_loss, &source.in, &blocks, &defaults, &loss);
  EXPECT_EQ(std::exchange(loss.screened, 0), 1);
  Call(numcast_screen_dequantize_loss, &blocks, &floats.in, &up, &loss);
  EXPECT_EQ(loss.screened, 1);
}

TEST(CApi, FindsAndNamesSchemes) {
  numcast_scheme scheme = {};
  char name[NUMCAST_SCHEME_NAME_CAPACITY];
  for (const char* wanted : {"nf4", "mxint8", "nvfp4", "uint4-g32", "fp8-128x64", "q6_k", "q2_k"}) {
    Call(numcast_scheme_from_name, wanted, &scheme);
    Call(numcast_scheme_name, &scheme, name, sizeof name);
    EXPECT_STREQ(name, wanted);
  }
  Call(numcast_scheme_from_ggml_type, 8, &scheme);
  EXPECT_EQ(std::tuple(scheme.tile_columns, scheme.block_bytes), std::tuple(32U, 34U));
  EXPECT_TRUE(Fails(numcast_scheme_name(&scheme, name, 4), "needs 5 bytes"));
  EXPECT_TRUE(Fails(numcast_scheme_from_ggml_type(4, &scheme), "type 4"));
  EXPECT_TRUE(Fails(numcast_scheme_from_name("q7_k", &scheme), "'q7_k' names no scheme"));
}

TEST(CApi, QuantizesInASchemeByEveryDoor) {
  numcast_scheme scheme = {};
  Call(numcast_scheme_from_name, "uint8-row", &scheme);
  const numcast_matrix_shape shape = {2, 2, 0, 0};
  const Floats expected = {-10, 500, 0, 127.5f};
  CArray<float> values(NUMCAST_TYPE_F32, expected), back(NUMCAST_TYPE_F32, Floats(4));
  Bytes elements(4), zero_points(2);
  Floats scales(2);
  numcast_mutable_quantized out = {};
  Call(numcast_quantized_sizes, &scheme, &shape, &out);
  EXPECT_EQ(std::tuple(out.elements.size, out.scales.size, out.zero_points.size),
            std::tuple(4U, 8U, 2U));
  out.elements.data = elements.data();
  out.scales.data = scales.data();
  out.zero_points.data = zero_points.data();
  const auto read = [](const numcast_mutable_array& a) {
    return numcast_array{a.encoding, a.data, a.size, a.count};
  };
  const numcast_quantized in = {read(out.elements), read(out.scales), read(out.zero_points), 0};
  const auto expect_and_clear = [&] {
    EXPECT_EQ(std::tuple(elements, scales, zero_points),
              std::tuple(Bytes{0, 255, 0, 255}, Floats{2, 0.5f}, Bytes{5, 0}));
    EXPECT_EQ(back.values, expected);
    std::fill(elements.begin(), elements.end(), 1);
    std::fill(scales.begin(), scales.end(), 1);
    std::fill(back.values.begin(), back.values.end(), 1);
  };

  Call(numcast_quantize, &scheme, &values.in, &shape, &out, nullptr);
  Call(numcast_dequantize, &scheme, &in, &shape, &back.out, nullptr);
  expect_and_clear();

  EXPECT_EQ(
      numcast_compute_scales(&scheme, &values.in, &shape, &out.scales, &out.zero_points, nullptr),
      NUMCAST_OK);
  EXPECT_EQ(numcast_quantize_with_scales(&scheme, &values.in, &shape, &in.scales, &in.zero_points,
                                         &out.elements, nullptr),
            NUMCAST_OK);
  Call(numcast_dequantize, &scheme, &in, &shape, &back.out, nullptr);
  expect_and_clear();

  numcast_quantize_plan* plan = nullptr;
  Call(numcast_quantize_plan_create, &scheme, &values.in.encoding, nullptr, &plan);
  Call(numcast_quantize_plan_quantize, plan, &values.in, &shape, &out);
  Call(numcast_quantize_plan_dequantize, plan, &in, &shape, &back.out);
  expect_and_clear();

  numcast_quantize_plan_quantize_unchecked(plan, values.in.data, 2, 2, elements.data(),
                                           scales.data(), zero_points.data());
  elements[1] = 0;
  numcast_quantize_plan_quantize_with_scales_unchecked(plan, values.in.data, scales.data(),
                                                       zero_points.data(), 2, 2, elements.data());
  numcast_quantize_plan_dequantize_unchecked(plan, elements.data(), scales.data(),
                                             zero_points.data(), 2, 2, back.out.data);
  expect_and_clear();
  numcast_quantize_plan_destroy(plan);

  float tensor_scale = 0;
  Call(numcast_scheme_from_name, "nvfp4", &scheme);
  Call(numcast_compute_tensor_scale, &scheme, &values.in, &shape, nullptr, &tensor_scale);
  EXPECT_EQ(tensor_scale, 500.0f / 2688);
}

TEST(CApi, QuantizesLinearly) {
  CArray<float> values(NUMCAST_TYPE_F32, {5, -3, 5, 2049}), scales(NUMCAST_TYPE_F32, {2, 1});
  CArray<std::int16_t> zero_points(NUMCAST_TYPE_S16, {10, 20}),
      elements(NUMCAST_TYPE_S16, {0, 0, 0, 0});
  const std::int64_t shape[] = {2, 2};
  numcast_linear_options options = {sizeof options,      2, shape, 0, 0, 0,
                                    NUMCAST_ROUNDING_UP, 0, 0,     0, 0, 0};
  const auto quantize = [&](const numcast_array* zeros, const numcast_mutable_array* out) {
    return numcast_quantize_linear(&values.in, &scales.in, zeros, out, &options);
  };
  EXPECT_EQ(quantize(&zero_points.in, &elements.out), NUMCAST_OK);
  EXPECT_EQ(elements.values, (std::vector<std::int16_t>{13, 9, 25, 2069}));
  EXPECT_EQ(
      numcast_dequantize_linear(&elements.in, &scales.in, &zero_points.in, &values.out, &options),
      NUMCAST_OK);
  EXPECT_EQ(values.values, Floats({6, -2, 5, 2049}));

  // Blocks of two along the rows have the same scales. 2049 is not an f16.
  options = {sizeof options, 2, shape, 2, 1, NUMCAST_TYPE_F16, 0, 0, 0, 0, 0, 0};
  EXPECT_EQ(quantize(nullptr, &elements.out), NUMCAST_OK);
  EXPECT_EQ(elements.values, (std::vector<std::int16_t>{3, -1, 5, 2048}));
  CArray<std::uint8_t> codes(NUMCAST_TYPE_F8E4M3FN, Bytes(4));
  for (options.no_saturation = 0; options.no_saturation < 2; ++options.no_saturation) {
    EXPECT_EQ(quantize(nullptr, &codes.out), NUMCAST_OK);
    EXPECT_EQ(codes.values[3], options.no_saturation ? 0x7f : 0x7e);
  }
  EXPECT_TRUE(Fails(quantize(nullptr, nullptr), "elements is a null pointer"));
  options.shape = nullptr;
  EXPECT_TRUE(Fails(quantize(nullptr, &codes.out), "a shape is a null pointer"));
}

TEST(CApi, ASubnormalTensorScaleIsNotTakenForTheDefault) {
  CArray<std::uint8_t> ones(NUMCAST_TYPE_F4E2M1FN, {0x22}, 2), scale(NUMCAST_TYPE_F8E4M3FN, {0x38});
  CArray<double> values(NUMCAST_TYPE_F64, {0, 0});
  numcast_scheme scheme;
  Call(numcast_scheme_from_name, "nvfp4", &scheme);
  const numcast_quantized in = {ones.in, scale.in, {}, 0x1p-140f};
  const numcast_matrix_shape shape = {1, 2, 0, 0};
  {
    const HostileFloatMode flushing;
    Call(numcast_dequantize, &scheme, &in, &shape, &values.out, nullptr);
  }
  EXPECT_EQ(values.values[1], 0x1p-140);
}

}  // namespace
}  // namespace numcast::test
