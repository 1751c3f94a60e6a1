// Tensors of any rank, slices, statistics, and plans that take a tensor scale with each call.
#include "numcast/geometry.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <vector>

#include "numcast/linear_quantization.h"
#include "numcast/names.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using Type = PrimitiveType;
using Sizes = std::vector<std::int64_t>;

MatrixShape Along(const Sizes& sizes, int axis = -1) {
  return ShapeAlong(sizes.data(), sizes.size(), axis).value_or(MatrixShape{});
}

std::vector<float> Waves(std::size_t count) {
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = std::sin(static_cast<float>(i)) * static_cast<float>(1 + i % 977);
  }
  return values;
}

std::vector<std::byte> BytesOf(const MutableArrayView& view) {
  return {view.bytes.begin(), view.bytes.end()};
}

TEST(Geometry, TakesAnyRankAndAxis) {
  const auto fields = [](const MatrixShape& s) {
    return std::array{s.rows, s.columns, s.height, s.column_step};
  };
  EXPECT_THAT(fields(Along({})), ElementsAre(1, 1, 0, 1));
  EXPECT_THAT(fields(Along({2, 3, 5, 7})), ElementsAre(30, 7, 5, 1));
  EXPECT_THAT(fields(Along({2, 3, 5, 7}, 1)), ElementsAre(70, 3, 7, 35));
  const Sizes huge = {1ll << 40, 0, 1ll << 40}, negative = {-1};
  EXPECT_EQ(ShapeAlong(huge.data(), 3), std::nullopt);
  EXPECT_EQ(ShapeAlong(huge.data() + 1, 1, 1), std::nullopt);
  EXPECT_EQ(ShapeAlong(negative.data(), 1), std::nullopt);
  const Scheme scheme = *SchemeFromName("int8-row");
  EXPECT_TRUE(IsInvalid(QuantizedSizes(scheme, {6, 2, 0, 0, 4}), "4 does not"));
  EXPECT_TRUE(IsInvalid(QuantizedSizes(scheme, {6, 2, 4, 0, 0, 2}), "do not go together"));
}

TEST(Geometry, StartsTilesAnewWithEachMatrix) {
  std::vector<float> values(std::size_t{2} * 192 * 128, 448);
  std::fill_n(values.begin(), values.size() / 2, 448e6f);
  std::vector<Float8E4M3FN> elements(values.size());
  std::vector<float> scales(4);
  ForEachBackend([&] {
    ASSERT_TRUE(IsOk(Quantize(*SchemeFromName("fp8-128x128"), values, Along({2, 192, 128}),
                              {elements, scales})));
    EXPECT_THAT(scales, ElementsAre(1e6f, 1e6f, 1, 1));
  });
  EXPECT_EQ(QuantizedSizes(*SchemeFromName("int8-column"), Along({2, 192, 128}))->scales.count,
            256u);
  EXPECT_EQ(QuantizedSizes(*SchemeFromName("int8-tensor"), Along({2, 192, 128}))->scales.count, 1u);
}

TEST(Geometry, GivesTheBlocksOfTheMovedTensorAlongAnAxis) {
  const std::vector<float> values = Waves(std::size_t{2} * 512 * 3);
  std::vector<float> moved(values.size()), back(values.size()), moved_back(values.size());
  const auto place = [](std::size_t i) { return i / 1536 * 1536 + i % 3 * 512 + i % 1536 / 3; };
  for (std::size_t i = 0; i < values.size(); ++i) moved[place(i)] = values[i];
  for (const char* name : {"q4_k", "q8_0", "nf4"}) {
    const Scheme scheme = *SchemeFromName(name);
    QuantizedStorage along(scheme, Along({2, 512, 3}, 1)), last(scheme, {6, 512});
    ASSERT_TRUE(IsOk(Quantize(scheme, values, along.matrix().shape, along.parts())));
    ASSERT_TRUE(IsOk(Quantize(scheme, moved, {6, 512}, last.parts())));
    EXPECT_EQ(BytesOf(along.parts().elements), BytesOf(last.parts().elements)) << name;
    ASSERT_TRUE(IsOk(Decode(along.matrix(), back)));
    ASSERT_TRUE(IsOk(Decode(last.matrix(), moved_back)));
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_EQ(back[i], moved_back[place(i)]) << name;
  }
}

TEST(Slices, ShareTheWorkEvenly) {
  for (const char* name : {"int8-row", "int4-g32", "fp8-128x128", "int8-column", "nf4", "q4_k"}) {
    Geometry geometry(*SchemeFromName(name), {1024, 2048});
    geometry.MergeRows();
    for (std::size_t i = 0; i < 4; ++i) {
      const Region region = geometry.SliceOf(i, 4, Cut::kBetweenTiles);
      EXPECT_EQ((region.end_row - region.row) * (region.end_column - region.column), 256u * 2048)
          << name;
    }
  }
}

TEST(Slices, MustExist) {
  QuantizedStorage storage(kMxFp4, {1, 32});
  std::vector<float> values(32);
  EXPECT_TRUE(IsInvalid(Quantize(kMxFp4, values, {1, 32}, storage.parts(), {}, {2, 2}),
                        "no slice 2 among 2"));
  EXPECT_TRUE(IsInvalid(GatherStatistics(kMxFp4, values, {1, 32}, {0, 0}), "no slice 0 among 0"));
}

TEST(Statistics, LetThePiecesOfAStreamShareOneScale) {
  const Scheme scheme = *SchemeFromName("uint8-tensor");
  const std::vector<std::vector<float>> pieces = {{-10, 2}, {4, 500}};
  Statistics all;
  for (const std::vector<float>& piece : pieces)
    all = Merged(all, GatherStatistics(scheme, piece, {1, 2}).value());
  EXPECT_EQ(std::tuple(all.least, all.greatest, all.all_finite, all.type),
            std::tuple(-10.0, 500.0, true, Type::kF32));
  std::vector<std::uint8_t> elements(2), zero_points(1);
  std::vector<float> scales(1);
  ASSERT_TRUE(
      IsOk(Quantize(scheme, pieces[0], {1, 2}, {elements, scales, zero_points}, {}, {0, 1, all})));
  EXPECT_THAT(scales, ElementsAre(2));
  EXPECT_THAT(elements, ElementsAre(0, 6));
}

TEST(Plans, TakeATensorScaleWithEachCall) {
  const QuantizePlan plan = QuantizePlan::Create(kNvFp4, Type::kF32).value();
  QuantizedStorage storage(kNvFp4, {1, 16});
  std::vector<float> back(16);
  for (const float size : {1e-4f, 3e6f}) {
    const std::vector<float> values(16, size);
    ASSERT_TRUE(IsOk(plan.Quantize(values, {1, 16}, storage.parts())));
    ASSERT_TRUE(IsOk(plan.Dequantize(storage.matrix().parts, {1, 16}, back)));
    EXPECT_THAT(back, Each(testing::FloatEq(size)));
  }
  ASSERT_TRUE(IsOk(plan.Quantize(std::vector<float>(16, 3), {1, 16}, storage.parts(), 0.25f)));
  EXPECT_EQ(storage.matrix().parts.tensor_scale, 0.25f);
  EXPECT_THAT(BytesOf(*storage.parts().scales), ElementsAre(std::byte{0x40}));

  QuantizedView without = storage.matrix().parts;
  without.tensor_scale.reset();
  EXPECT_TRUE(IsInvalid(plan.Dequantize(without, {1, 16}, back), "needs its tensor scale"));
  EXPECT_TRUE(IsInvalid(plan.Quantize(back, {1, 16}, storage.parts(), -1.0f), "positive"));
}

TEST(LinearAxis, IsNeededOnlyWhereTheScalesLeaveAChoice) {
  const std::vector<float> values(6, 12), two = {1, 2}, three = {1, 2, 3};
  std::vector<std::int8_t> elements(6), four(4);
  LinearOptions options;
  options.shape = {2, 3};
  ASSERT_TRUE(IsOk(QuantizeLinear(values, three, std::nullopt, elements, options)));
  EXPECT_THAT(elements, ElementsAre(12, 6, 4, 12, 6, 4));
  ASSERT_TRUE(IsOk(QuantizeLinear(values, two, std::nullopt, elements, options)));
  EXPECT_THAT(elements, ElementsAre(12, 12, 12, 6, 6, 6));
  options.shape = {2, 2};
  for (const std::size_t block : {0u, 2u}) {
    options.block_size = block;
    EXPECT_TRUE(IsInvalid(QuantizeLinear(std::vector<float>(4), two, std::nullopt, four, options),
                          "give the axis"));
  }
}

TEST(LinearSlices, GiveTheBytesOfOneCall) {
  const std::vector<float> values = Waves(std::size_t{5} * 37 * 21),
                           scales(std::size_t{5} * 5 * 21, 150);
  LinearOptions options = {{5, 37, 21}, 1, 8};
  std::vector<std::byte> whole(values.size() / 2 + 1), sliced(whole.size(), std::byte{0xff});
  const auto view = [&](std::vector<std::byte>& bytes) {
    return MutableArrayView(Type::kS4, absl::MakeSpan(bytes), values.size());
  };
  ASSERT_TRUE(IsOk(QuantizeLinear(values, scales, std::nullopt, view(whole), options)));
  for (const std::size_t index : {2u, 0u, 1u}) {
    EXPECT_NE(sliced, whole);
    options.slice = {index, 3};
    ASSERT_TRUE(IsOk(QuantizeLinear(values, scales, std::nullopt, view(sliced), options)));
  }
  EXPECT_EQ(sliced, whole);
}

TEST(Names, AreReadAsPeopleTypeThem) {
  for (const auto& [typed, name] : {std::pair("mxfp8", "mxfp8e4m3"),
                                    {"int8_row", "int8-row"},
                                    {"q4k", "q4_k"},
                                    {" MXFP8_E5M2 ", "mxfp8e5m2"}}) {
    EXPECT_EQ(ParseScheme(typed).value_or(Scheme{}), SchemeFromName(name)) << typed;
  }
  EXPECT_TRUE(IsInvalid(ParseScheme("mxfp6"), "ambiguous; use mxfp6e2m3 or mxfp6e3m2"));
  EXPECT_EQ(ParseType("torch.bfloat16").value_or(Type{}), Type::kBF16);
  EXPECT_EQ(ParseScaleRule("Finite_Even").value_or(ScaleRule{}), ScaleRule::kFiniteEven);
}

TEST(GgmlSchemes, HaveNoElementOrScaleType) {
  const Scheme scheme = *SchemeFromName("q4_k");
  EXPECT_FALSE(IsValid(scheme.element) || IsValid(scheme.scale) || HasScales(scheme));
  EXPECT_EQ(QuantizedSizes(scheme, {3, 512})->elements.bytes, 6u * 144);
}

}  // namespace
}  // namespace numcast::test
