// Small cases of the kinds that the sweep of bits has found, with their right results.
#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "numcast/core.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using testing::Each;
using Type = PrimitiveType;

template <typename Value>
std::vector<float> RoundTrip(const Scheme& scheme, const std::vector<Value>& values,
                             const MatrixShape& shape, std::optional<ScaleRule> rule = {}) {
  QuantizedStorage storage(scheme, shape);
  std::vector<Value> back(values.size());
  std::vector<float> floats(values.size());
  EXPECT_TRUE(IsOk(Quantize(scheme, values, shape, storage.parts(), {rule})));
  EXPECT_TRUE(IsOk(Decode(storage.matrix(), back)));
  EXPECT_TRUE(IsOk(Cast(back, floats)));
  return floats;
}

// Each row has a size of its own, and values that every MX float holds.
TEST(FoundCases, MxRowsThatAreShorterThanATile) {
  for (const char* name : {"mxfp8e4m3", "mxfp6e2m3", "mxfp4"}) {
    for (const std::size_t columns : {8u, 16u, 24u}) {
      std::vector<float> values(256 * columns);
      std::vector<BFloat16> halves(values.size());
      for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = std::ldexp(static_cast<float>(i % 8) - 4, static_cast<int>(i / columns % 37));
        halves[i] = BFloat16(values[i]);
      }
      ForEachBackend([&] {
        EXPECT_TRUE(RoundTrip(*SchemeFromName(name), values, {256, columns}) == values) << name;
        EXPECT_TRUE(RoundTrip(*SchemeFromName(name), halves, {256, columns}) == values) << name;
      });
    }
  }
}

TEST(FoundCases, NarrowIntegersInAByteEachHaveClearSpareBits) {
  Scheme scheme = *SchemeFromName("int4-g32");
  scheme.layout.packing = Packing::kOnePerByte;
  const std::vector<float> values(std::size_t{64} * 256, -7);
  ForEachBackend([&] {
    QuantizedStorage storage(scheme, {64, 256});
    ASSERT_TRUE(IsOk(Quantize(scheme, values, {64, 256}, storage.parts())));
    EXPECT_THAT(storage.parts().elements.bytes, Each(std::byte{9}));
  });
}

TEST(FoundCases, PackedValuesFollowEachOtherThoughTheElementsHaveGaps) {
  const std::vector<std::int8_t> elements = {1, 2, 3, 99, 4, 5, 6};
  const std::vector<float> scales = {1, 1};
  ForEachBackend([&] {
    std::vector<std::byte> values(4);
    ASSERT_TRUE(IsOk(Dequantize(*SchemeFromName("int8-row"), {elements, scales}, {2, 3, 0, 4},
                                {Type::kU4, absl::MakeSpan(values).first(3), 6})));
    EXPECT_THAT(values, testing::ElementsAre(std::byte{0x21}, std::byte{0x43}, std::byte{0x65},
                                             std::byte{0}));
  });
}

TEST(FoundCases, OffsetsDequantizeInTheModeThatIsAskedFor) {
  Scheme scheme = *SchemeFromName("uint8-row");
  scheme.zero_point = ZeroPoint::kOffset;
  const std::vector<std::uint8_t> elements(64, 1);
  const std::vector<float> scales = {0x1p-30f}, offsets = {1};
  ForEachBackend([&] {
    std::vector<float> values(64);
    ASSERT_TRUE(
        IsOk(Dequantize(scheme, {elements, scales, offsets}, {1, 64}, values, {Rounding::kUp})));
    EXPECT_THAT(values, Each(0x1.000002p0f));
  });
}

TEST(FoundCases, ZerosGetTheLeastScaleUnderElementsBelowOne) {
  Scheme scheme = *SchemeFromName("mxint8");
  scheme.range = {-7, 7};
  const std::vector<float> zeros(64);
  ForEachBackend([&] {
    QuantizedStorage storage(scheme, {1, 64});
    ASSERT_TRUE(IsOk(Quantize(scheme, zeros, {1, 64}, storage.parts())));
    EXPECT_THAT(storage.parts().scales->bytes, Each(std::byte{0}));
  });
}

TEST(FoundCases, TheTopOfF16StaysFiniteUnlessAnotherToolsRuleIsNamed) {
  const Scheme mxfp4 = *SchemeFromName("mxfp4");
  Scheme integers = *SchemeFromName("int8-g32");
  integers.scale = Type::kF8E8M0FNU;
  const std::vector<Float16> large(1024, Float16(60000)), lowest(32, Float16(-65504));
  ForEachBackend([&] {
    EXPECT_THAT(RoundTrip(mxfp4, large, {1, 1024}, ScaleRule::kFiniteEven), Each(6 * 8192));
    EXPECT_THAT(RoundTrip(mxfp4, large, {1, 1024}, ScaleRule::kFiniteRceil), Each(6 * 8192));
    EXPECT_THAT(RoundTrip(mxfp4, large, {1, 1024}, ScaleRule::kEven), Each(INFINITY));
    EXPECT_THAT(RoundTrip(integers, lowest, {1, 32}, ScaleRule::kSearch), Each(-127 * 512));
  });
}

// With the scale 896 / 15, the lowest element would stand for -478, which is NaN in f8e4m3fn.
TEST(FoundCases, TheTopOfFp8StaysFinite) {
  const std::vector<Float8E4M3FN> ends = {Float8E4M3FN(-448), Float8E4M3FN(448)};
  EXPECT_THAT(RoundTrip(*SchemeFromName("uint4-row"), ends, {1, 2}),
              testing::ElementsAre(-448, 384));
}

}  // namespace
}  // namespace numcast::test
