// Float formats that the user defines. tests/sweeps/formats_test.cc has the sweep over all of them.
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "numcast/cast.h"
#include "numcast/format_cast.h"
#include "numcast/scalar/format_codes.h"
#include "numcast/scalar/value.h"
#include "ops/quantize/arrays.h"
#include "support/choices.h"
#include "support/format_oracle.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

constexpr FloatFormat kE3M2 = {3, 2};
static_assert(kE3M2.bias == 3 && kE3M2.bits() == 6 && ToCode(0.3f, kE3M2) == 0b0'001'01);
static_assert(FromCode<double>(0b1'110'11, kE3M2) == -14);
static_assert(RoundTrip(0.3f, kE3M2, {Rounding::kDown}) == 0.25f);
static_assert(FloatFormatFromName("f16") == FloatFormat{5, 10} && !FloatFormatFromName("f64"));

// With payloads, since the sweep's NaNs have none.
TEST(FloatFormat, OfEachBuiltInFloatGivesThatTypesCodes) {
  for (const Type type : kAllPrimitiveTypes) {
    const std::optional<FloatFormat> format = FloatFormatOf(type);
    ASSERT_EQ(format.has_value(), IsFloat(type) && type != Type::kF64);
    if (!format) continue;
    const Type source = type == Type::kF32 ? Type::kF64 : Type::kF32;
    const Codes all = HardInputs(source, type);
    Codes inputs;
    for (std::size_t i = 0; i < all.size(); i += all.size() / 600 + 1) inputs.push_back(all[i]);
    const std::uint64_t infinity = MaxBits(source) + 1;
    inputs.insert(inputs.end(),
                  {infinity + 1, infinity | infinity / 1000, LowestBits(source) + 77});
    const Array values(source, inputs);
    for (const CastOptions& mode : EveryMode(type)) {
      if (ThinnedOut(4)) continue;
      SCOPED_TRACE(std::string(Name(type)) + " " + std::string(Name(mode.rounding)));
      Codes codes, results;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::uint16_t random = SpecifiedRandomBits(mode.seed, mode.first_index + i);
        codes.push_back(
            Oracle(source, type, inputs[i]).Result(mode.rounding, mode.overflow, random));
        results.push_back(Oracle(type, source, codes.back()).Result());
      }
      const FormatOptions options = {mode.rounding, mode.overflow, {}, mode.seed, mode.first_index};
      const Array expected_codes(Type::kU32, codes), expected(source, results);
      ForEachBackend([&] {
        Array actual_codes = expected_codes.Blank(), actual = expected.Blank(), plain = values;
        ASSERT_TRUE(IsOk(ToCodes(values.In(), *format, actual_codes.Out(), options)));
        EXPECT_TRUE(SameBytes(actual_codes, expected_codes));
        ASSERT_TRUE(IsOk(RoundTrip(values.In(), *format, actual.Out(), options)));
        EXPECT_TRUE(SameBytes(actual, expected));
        ASSERT_TRUE(IsOk(RoundTrip(plain.In(), type, plain.Out(), mode)));
        EXPECT_TRUE(SameBytes(plain, expected));
      });
    }
  }
}

TEST(FloatFormat, DecodesEveryCode) {
  for (const FloatFormat& format :
       {kE3M2, P3109Format(8, 1, false, false), P3109Format(10, 4, true, true),
        FloatFormat{4, 3, 7, true, /*has_subnormals=*/false},
        FloatFormat{6, 2, 48, false, false, /*has_zero=*/false, false, NanCodes::kAllOnes}}) {
    std::vector<std::uint16_t> codes(std::size_t{2} << format.bits());  // With a stray top bit.
    for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<std::uint16_t>(i);
    ForEachBackend([&] {
      std::vector<double> values(codes.size());
      ASSERT_TRUE(IsOk(FromCodes(codes, format, values)));
      for (const std::uint16_t code : codes) {
        const double expected = FormatOracle(format).Value(code);
        ASSERT_EQ(CodeOf(Type::kF64, values[code]), CodeOf(Type::kF64, expected)) << code;
        ASSERT_EQ(ToBits(FromCode<double>(code, format)), ToBits(values[code])) << code;
      }
    });
  }
}

TEST(FloatFormat, RoundsALargeIntegerOnce) {
  // Through f64 it would first become a tie, and then 2^60.
  const std::vector<std::int64_t> values = {(std::int64_t{1} << 60) + (std::int64_t{1} << 49) + 1};
  std::vector<double> out(1);
  ASSERT_TRUE(IsOk(RoundTrip(values, {8, 10}, out)));
  EXPECT_EQ(out[0], 0x1.004p60);
}

// The limits are those of the draft's value tables.
TEST(P3109, HasTheDraftsNamesAndLimits) {
  const struct {
    const char* name;
    int bias;
    double max, least;
  } rows[] = {{"binary8p4se", 8, 224, 0x1p-10},    {"binary8p3se", 16, 49152, 0x1p-17},
              {"binary4p2sf", 2, 3, 0x1p-2},       {"binary8p1uf", 128, 0x1p126, 0x1p-127},
              {"binary8p4uf", 16, 57344, 0x1p-18}, {"binary8p1se", 64, 0x1p62, 0x1p-63},
              {"binary8p7se", 1, 1.96875, 0x1p-6}};
  for (const auto& row : rows) {
    const FloatFormat format = ParseFloatFormat(row.name).value();
    EXPECT_EQ(ToString(format), row.name);
    EXPECT_EQ(format.bias, row.bias);
    EXPECT_EQ(FromCode<double>(format.max_code(), format), row.max);
    EXPECT_EQ(FromCode<double>(1, format), row.least);
  }
  EXPECT_TRUE(ParseFloatFormat(" Binary8P4se").value() == FloatFormatFromName("binary8p4se"));
  for (const char* name :
       {"binary8p8se", "binary8p0se", "binary2p1se", "binary8p4", "binaryp4se"}) {
    EXPECT_TRUE(IsInvalid(ParseFloatFormat(name), "look like binary8p4se")) << name;
  }
  EXPECT_TRUE(IsInvalid(ParseFloatFormat("binary16p3se"), "exponent_bits"));
  EXPECT_TRUE(IsInvalid(ParseFloatFormat("binary999999999p1ue"), "exponent_bits"));
}

TEST(P3109, HasTheValuesOfItsTables) {
  constexpr double kInf = HUGE_VAL, kNaN = NAN;
  const std::pair<const char*, std::vector<double>> tables[] = {
      {"binary4p1sf", {0, 0.125, 0.25, 0.5, 1, 2, 4, 8, kNaN, -0.125, -0.25, -0.5, -1, -2, -4, -8}},
      {"binary4p2se",
       {0, 0.25, 0.5, 0.75, 1, 1.5, 2, kInf, kNaN, -0.25, -0.5, -0.75, -1, -1.5, -2, -kInf}},
      {"binary4p2ue",
       {0, 0.0625, 0.125, 0.1875, 0.25, 0.375, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, kInf, kNaN}},
      {"binary4p4ue",
       {0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1, 1.125, 1.25, 1.375, 1.5, 1.625, kInf,
        kNaN}}};
  for (const auto& [name, values] : tables) {
    const FloatFormat format = ParseFloatFormat(name).value();
    for (std::uint32_t code = 0; code < values.size(); ++code) {
      EXPECT_EQ(ToBits(FromCode<double>(code, format)), CodeOf(Type::kF64, values[code])) << name;
      EXPECT_EQ(ToCode(values[code], format), code) << name;
    }
  }
}

TEST(P3109, SaturatesInThreeWays) {
  constexpr float kInfinity = HUGE_VALF;
  const auto round = [](float value, const char* name, Saturation saturation,
                        Rounding mode = Rounding::kDefault) {
    return RoundTrip(value, ParseFloatFormat(name).value(), {mode, {}, saturation});
  };
  EXPECT_EQ(round(kInfinity, "binary8p4se", Saturation::kFinite), 224);
  EXPECT_EQ(round(-kInfinity, "binary8p4se", Saturation::kPropagate), -kInfinity);
  EXPECT_EQ(round(1000, "binary8p4se", Saturation::kPropagate), 224);
  EXPECT_EQ(round(1000, "binary8p4se", Saturation::kNone), kInfinity);
  EXPECT_EQ(round(225, "binary8p4se", Saturation::kNone, Rounding::kToOdd), kInfinity);
  EXPECT_EQ(round(225, "binary8p4se", Saturation::kDefault, Rounding::kToOdd), 224);
  EXPECT_EQ(round(1000, "binary4p2sf", Saturation::kNone), 3);
  EXPECT_TRUE(std::isnan(round(1000, "binary4p2sf", Saturation::kDefault)));
  EXPECT_TRUE(std::isnan(round(-1, "binary8p4ue", Saturation::kNone)));
  EXPECT_EQ(round(-1e-9f, "binary8p4ue", Saturation::kNone), 0);
  EXPECT_EQ(round(-kInfinity, "binary8p4ue", Saturation::kPropagate), 0);
  // With a precision of 1, a tie goes to the even code.
  EXPECT_EQ(round(1.5f, "binary8p1se", Saturation::kNone), 1);
  EXPECT_EQ(round(3, "binary8p1se", Saturation::kNone), 4);
}

TEST(FloatFormat, ThatMakesNoSenseNamesItsField) {
  const std::pair<FloatFormat, const char*> rows[] = {
      {{-1, 3}, ": exponent_bits"},
      {{12, 3}, ": exponent_bits"},
      {{4, -1}, ": mantissa_bits"},
      {{8, 24}, ": mantissa_bits"},
      {{4, INT32_MAX}, ": mantissa_bits"},
      {{4, 3, INT32_MIN}, ": bias is so low"},
      {{4, 3, 1073}, ": bias is so high"},
      {{4, 0}, ": nans is ieee"},
      {{4, 3, 7, true, true, false}, ": has_zero"},
      {{4, 3, 7, false, true, true, false, NanCodes::kNegativeZero}, ": nans is negative-zero"},
      {{4, 3, 7, true, true, true, false, NanCodes{9}}, ": nans"},
      {{1, 3, 0, true, false}, "no code for a positive number"},
      {{0, 1, 0, true, true, true, true, NanCodes::kAllOnes}, "no code for a positive number"}};
  std::vector<float> values(4, 7);
  for (const auto& [format, text] : rows) {
    EXPECT_TRUE(IsInvalid(RoundTrip(values, format, values), text));
  }
  EXPECT_TRUE(IsValid(FloatFormat{4, 3, 1072}));
  EXPECT_EQ(values, std::vector<float>(4, 7));
}

TEST(FloatFormat, RefusesArraysAndOptionsThatDoNotSuit) {
  std::vector<float> values(4), longer(5);
  std::vector<std::uint8_t> bytes(4);
  std::vector<std::int32_t> signed_codes(4);
  std::vector<std::complex<float>> complex(4);
  EXPECT_TRUE(IsInvalid(ToCodes(values, {5, 10}, bytes), "at least 16 bits, not u8"));
  EXPECT_TRUE(IsInvalid(FromCodes(signed_codes, kE3M2, values), "unsigned integers"));
  EXPECT_TRUE(IsInvalid(ToCodes(bytes, kE3M2, bytes), "overlap"));
  EXPECT_TRUE(IsInvalid(ToCodes(complex, kE3M2, bytes), "real values"));
  EXPECT_TRUE(IsInvalid(RoundTrip(values, kE3M2, longer), "has 5"));
  EXPECT_TRUE(IsInvalid(RoundTrip(values, Type::kF16, longer), "has 5"));
  EXPECT_TRUE(IsInvalid(RoundTrip(values, kE3M2, values, {{}, Overflow::kWrap}), "wrap"));
  EXPECT_TRUE(IsInvalid(
      RoundTrip(values, kE3M2, values, {{}, Overflow::kSaturate, Saturation::kNone}), "not both"));
}

}  // namespace
}  // namespace numcast::test
