// Names, sizes, ggml's blocks behind the public calls, and what those calls refuse.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "numcast/quantize.h"
#include "ops/quantize/arrays.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

Scheme Named(std::string_view name) { return SchemeFromName(name).value_or(Scheme{}); }

TEST(SchemeEquality, ComparesCodebooksByTheirEntries) {
  std::vector<float> copy(std::begin(kNf4Codebook), std::end(kNf4Codebook));
  Scheme scheme = *SchemeFromName("nf4");
  scheme.codebook = copy.data();
  EXPECT_EQ(ToString(scheme), "nf4");
  copy.back() = 2;
  EXPECT_EQ(ToString(scheme), "uint4-g64 variant");
}

TEST(SchemeNames, GoBothWays) {
  for (const NamedScheme& named : kNamedSchemes) EXPECT_EQ(ToString(Named(named.name)), named.name);
  for (const char* name :
       {"int8-row", "fp8-tensor", "int4-g128", "fp8-128x128", "uint4-g32", "f8e5m2-column"}) {
    EXPECT_EQ(ToString(Named(name)), name);
  }
  constexpr Scheme kScheme = *SchemeFromName("uint4-64x32");
  EXPECT_EQ(
      std::tuple(kScheme.element, kScheme.tile.rows, kScheme.tile.columns, kScheme.zero_point),
      std::tuple(Type::kU4, 64, 32, ZeroPoint::kElement));
  for (const char* name : {"", "int8", "int8-", "-row", "int9-row", "int8-g0", "int8-g", "int8-4x",
                           "int8-g-1", "int8-g99999999999", "f32-row", "q7_k"}) {
    EXPECT_FALSE(SchemeFromName(name)) << name;
  }
}

TEST(SchemeNames, AnUnknownOneIsAnErrorThatShowsTheForms) {
  EXPECT_EQ(*ParseScheme("Q4_K"), Named("q4_k"));
  EXPECT_TRUE(IsInvalid(ParseScheme("int8"), "'int8' names no scheme"));
  EXPECT_TRUE(IsInvalid(ParseScheme("int8"), "int8-row"));
}

TEST(SchemeNames, FollowGgmlsTypeCodes) {
  EXPECT_EQ(SchemeFromGgmlType(12), Named("q4_k"));
  EXPECT_EQ(SchemeFromGgmlType(39), Named("ggml-mxfp4"));
  for (const int code : {-1, 0, 1, 4, 43}) EXPECT_FALSE(SchemeFromGgmlType(code));
}

TEST(QuantizedSizes, CountPaddingAndGaps) {
  const auto bytes = [](const Scheme& scheme, const MatrixShape& shape) {
    const QuantizedSize size = *QuantizedSizes(scheme, shape);
    return std::tuple(size.elements.bytes, size.scales.bytes, size.zero_points.bytes);
  };
  EXPECT_EQ(bytes(Named("uint4-g32"), {3, 80}), std::tuple(120, 36, 5));
  EXPECT_EQ(bytes(Named("fp8-128x128"), {129, 256}), std::tuple(129 * 256, 16, 0));
  EXPECT_EQ(bytes(Named("q4_k"), {2, 512, 0, 300}), std::tuple(588, 0, 0));
  EXPECT_EQ(bytes(Named("nf4"), {3, 50}), std::tuple(75, 12, 0));
  EXPECT_EQ(bytes(Named("int8-row"), {0, 50}), std::tuple(0, 0, 0));
  EXPECT_TRUE(IsInvalid(QuantizedSizes(Named("int8-row"), {SIZE_MAX / 2, 3}), "too large"));
}

TEST(TensorScale, LeavesRoomForASearchAndSkipsGaps) {
  const std::vector<float> values = {1, -2688, 1e9f, HUGE_VALF, 3};
  ForEachBackend([&] {
    EXPECT_EQ(*ComputeTensorScale(Named("nvfp4"), values, {2, 2, 3}), 1);
    EXPECT_EQ(*ComputeTensorScale(Named("nvfp4"), values, {2, 2, 3}, {ScaleRule::kSearch}), 1.75f);
    EXPECT_EQ(*ComputeTensorScale(Named("nvfp4-e5m3"), values, {2, 2, 3}), 0x1p-8f);
  });
}

// tests/ops/quantize/ggml has the codecs' values. Here a scale of 1 makes them plain.
TEST(GgmlSchemes, TakeStridesAndOtherValueTypes) {
  constexpr std::size_t kColumns = 4096 + 32, kRowBytes = kColumns / 32 * 34;
  const MatrixShape shape = {2, kColumns, kColumns + 3, kRowBytes + 5};
  std::vector<std::int8_t> whole(2 * kColumns + 3, -1);
  std::vector<std::uint8_t> expected(2 * kRowBytes + 5, 0xff);
  for (std::size_t row = 0; row < 2; ++row) {
    for (std::size_t i = 0; i < kColumns; ++i) {
      const auto value =
          static_cast<std::int8_t>(i % 32 == 0 ? -127 : static_cast<int>((i + row) % 100));
      whole[row * shape.value_stride + i] = value;
      std::uint8_t* block = &expected[row * shape.element_stride + i / 32 * 34];
      block[0] = 0x00;
      block[1] = 0x3c;
      block[2 + i % 32] = static_cast<std::uint8_t>(value);
    }
  }
  for (const Type type : {Type::kF32, Type::kBF16, Type::kF64, Type::kS16}) {
    Array values(type, Codes(whole.size()));
    ASSERT_TRUE(IsOk(Cast(whole, values.Out())));
    ForEachBackend([&] {
      std::vector<std::uint8_t> blocks(expected.size(), 0xff);
      ASSERT_TRUE(IsOk(Quantize(Named("q8_0"), values.In(), shape, {blocks})));
      EXPECT_EQ(blocks, expected);
      Array out(type, Codes(whole.size(), CodeOf(type, -1)));
      ASSERT_TRUE(IsOk(Dequantize(Named("q8_0"), {blocks}, shape, out.Out())));
      EXPECT_TRUE(SameBytes(out, values));

      const QuantizePlan plan = *QuantizePlan::Create(Named("q8_0"), type);
      blocks.assign(kRowBytes, 0);
      const HostileFloatMode hostile;
      plan.QuantizeUnchecked(values.bytes.data(), 1, kColumns, blocks.data());
      EXPECT_TRUE(std::equal(blocks.begin(), blocks.end(), expected.begin()));
    });
  }
}

// Good arguments for uint8-g32, which each case spoils.
class Refusals : public testing::Test {
 protected:
  absl::Status Run() {
    const absl::Status status = Quantize(scheme_, values_, shape_, out_, options_);
    if (!status.ok()) {
      EXPECT_EQ(elements_, std::vector<std::uint8_t>(128, 7));
      EXPECT_EQ(scales_, std::vector<float>(4, 7));
    }
    return status;
  }

  void Expect(const std::string& cause, const std::function<void()>& spoil) {
    const auto good = std::tuple(scheme_, values_, shape_, out_, options_);
    spoil();
    EXPECT_TRUE(IsInvalid(Run(), cause));
    std::tie(scheme_, values_, shape_, out_, options_) = good;
  }

  std::vector<float> floats_ = std::vector<float>(128, 1), scales_ = {7, 7, 7, 7};
  std::vector<std::uint8_t> elements_ = std::vector<std::uint8_t>(128, 7),
                            zero_points_ = {7, 7, 7, 7};
  Scheme scheme_ = Named("uint8-g32");
  ArrayView values_ = floats_;
  MatrixShape shape_ = {2, 64};
  MutableQuantizedView out_ = {elements_, scales_, zero_points_};
  QuantizeOptions options_;
};

TEST_F(Refusals, NameTheBuffer) {
  Expect("values: the count is 128, but uint8-g32 needs 192", [&] { shape_.rows = 3; });
  Expect("values: the stride 63 is less than a row", [&] { shape_.value_stride = 63; });
  Expect("values: ", [&] { values_.bytes.remove_suffix(1); });
  Expect("values: c64 is not a real", [&] { values_.encoding = Type::kC64; });
  Expect("elements: the encoding is s8", [&] { out_.elements.encoding = Type::kS8; });
  Expect("scales: the count is 3", [&] { out_.scales->count = 3; });
  Expect("scales: there are none", [&] { out_.scales.reset(); });
  Expect("zero points: there are none", [&] { out_.zero_points.reset(); });
  Expect("elements and zero points overlap",
         [&] { out_.zero_points->bytes = out_.elements.bytes; });
  Expect("too large", [&] { shape_ = {SIZE_MAX, SIZE_MAX}; });
  Expect("rows of 64 values are not whole blocks of 256", [&] { scheme_ = Named("q4_k"); });
  Expect("rows would start inside a byte", [&] {
    scheme_ = Named("uint4-g32");
    shape_.element_stride = 65;
  });
  EXPECT_TRUE(IsOk(Run()));
}

TEST_F(Refusals, NameWhatMakesNoSenseInAScheme) {
  Expect("elements of f32", [&] { scheme_.element = Type::kF32; });
  Expect("elements of invalid", [&] { scheme_ = {}; });
  Expect("scales of s8", [&] { scheme_.scale = Type::kS8; });
  Expect("the tile has no values", [&] { scheme_.tile.columns = 0; });
  Expect("the range 0 to 256", [&] { scheme_.range = {0, 256}; });
  Expect("offset binary is for signed", [&] { scheme_.layout.offset_binary = true; });
  Expect("128x4 is for scales of one byte",
         [&] { scheme_.layout.scale_order = ScaleOrder::k128x4; });
  Expect("padded-columns is for f32 scales", [&] {
    scheme_ = Named("mxfp4");
    scheme_.layout.scale_order = ScaleOrder::kPaddedColumns;
  });
  Expect("packed-columns is for scales of one byte",
         [&] { scheme_.layout.scale_order = ScaleOrder::kPackedColumns; });
  Expect("max_scale do not go with", [&] { options_.min_scale = 1; });
  const auto bound = [&](const char* name, std::optional<float> min, std::optional<float> max) {
    scheme_ = Named(name);
    options_.min_scale = min;
    options_.max_scale = max;
  };
  Expect("max_scale must be positive and finite", [&] { bound("int8-g32", {}, 0.0f); });
  Expect("no computed scale of f32", [&] { bound("int8-g32", {}, 0x1p-127f); });
  Expect("no computed scale of f8e8m0fnu", [&] { bound("mxfp4", 2.5f, 3.5f); });
  Expect("no computed scale of f8e4m3fn", [&] {
    bound("nvfp4", 449.0f, {});
    options_.tensor_scale = 1;
  });
  Expect("a tensor scale is for", [&] {
    scheme_.has_tensor_scale = true;
    options_.tensor_scale = 1;
  });
  Expect("a codebook needs u4", [&] { scheme_.codebook = kNf4Codebook; });
  Expect("s8 cannot hold every", [&] { scheme_.zero_point_type = Type::kS8; });
  Expect("9 is not a valid ZeroPoint", [&] { scheme_.zero_point = static_cast<ZeroPoint>(9); });
  Expect("the scale rule floor is not for scales of f32",
         [&] { options_.scale_rule = ScaleRule::kFloor; });
  Expect("has no tensor scale", [&] { options_.tensor_scale = 2; });
  Expect("ggml's type 4", [&] { scheme_.ggml_type = 4; });
  Expect("ggml defines all of q8_0", [&] {
    scheme_ = Named("q8_0");
    options_.scale_rule = ScaleRule::kSearch;
  });
  Expect("positive and finite", [&] {
    scheme_ = Named("nvfp4");
    options_.tensor_scale = -1;
  });
}

TEST_F(Refusals, ReachPlansAndDequantizing) {
  EXPECT_TRUE(
      IsInvalid(QuantizePlan::Create(Named("nvfp4"), Type::kF32, {{}, {}, {}, -1}), "positive"));
  const QuantizePlan plan = *QuantizePlan::Create(scheme_, Type::kBF16);
  EXPECT_TRUE(IsInvalid(plan.Quantize(values_, shape_, out_), "values: the encoding is f32"));
  EXPECT_TRUE(IsInvalid(Dequantize(scheme_, {elements_, scales_}, shape_, floats_), "zero points"));
  EXPECT_TRUE(
      IsInvalid(ComputeScales(Named("q8_0"), values_, shape_, scales_), "inside its blocks"));
  EXPECT_EQ(floats_, std::vector<float>(128, 1));
}

}  // namespace
}  // namespace numcast::test
