// The loss of casts.
#include <algorithm>
#include <complex>
#include <limits>
#include <random>

#include "ops/loss/expected_loss.h"
#include "robustness/random.h"
#include "support/choices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

constexpr double kMax = std::numeric_limits<double>::max();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

Loss LossOf(ArrayView source, Type to, const CastOptions& options = {}, bool screens = false) {
  std::vector<std::byte> bytes(16 * source.count);
  const MutableArrayView result(to, absl::MakeSpan(bytes), source.count);
  EXPECT_TRUE(IsOk(Cast(source, result, options)));
  const absl::StatusOr<Loss> loss =
      screens ? ScreenLoss(source, result, options) : MeasureLoss(source, result, options);
  EXPECT_TRUE(IsOk(loss));
  return loss.value_or(Loss{});
}

std::vector<float> Weights(std::size_t count, float deviation) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> weights(count);
  for (float& weight : weights) weight = normal(random);
  return weights;
}

TEST(CastLoss, CountsDroppedImaginaryParts) {
  const Loss loss = LossOf(std::vector<std::complex<float>>{{3, 4}, {0, 1}}, Type::kF32);
  EXPECT_EQ(CountsOf(loss), (Counts{0, 0, 0, 0, 2, 0, 1}));
  EXPECT_NEAR(loss.relative_error(), 0.8086, 0.00005);
}

TEST(CastLoss, CountsNaNsThatBecameNumbers) {
  const std::vector<float> values = {1, kNaN};
  const Counts one_lost_nan = {0, 0, 1};
  EXPECT_EQ(CountsOf(LossOf(values, Type::kS32)), one_lost_nan);
  EXPECT_EQ(CountsOf(LossOf(values, Type::kF4E2M1FN, {{}, Overflow::kSaturate})), one_lost_nan);
  EXPECT_EQ(CountsOf(LossOf(values, Type::kF16)), Counts{});
}

TEST(CastLoss, SeesTheLastBitOfAWideInteger) {
  const Loss loss = LossOf(std::vector{(std::int64_t{1} << 53) + 1}, Type::kF64);
  EXPECT_EQ(loss.error_norm(), 1);
  EXPECT_DOUBLE_EQ(loss.relative_error(), 0x1p-53);
  EXPECT_EQ(LossOf(std::vector{(std::uint64_t{1} << 63) + 1}, Type::kF64).error_norm(), 1);
}

TEST(CastLoss, SmallValuesThatVanishAreAllError) {
  for (const bool screens : {false, true}) {
    const Loss loss = LossOf(std::vector<float>(100, 2e-8f), Type::kF16, {}, screens);
    EXPECT_EQ(loss.became_zero, 100);
    EXPECT_EQ(loss.relative_error(), 1);
    EXPECT_FALSE(loss.screened);
  }
}

TEST(CastLoss, NormsNeitherOverflowNorUnderflow) {
  const Loss tiny = LossOf(std::vector{0x3p-1074, 0x4p-1074}, Type::kF32);
  EXPECT_EQ(tiny.error_norm(), 0x5p-1074);
  EXPECT_EQ(tiny.relative_error(), 1);

  Loss huge = LossOf(std::vector{0x3p1020, 0x4p1020}, Type::kF32, {{}, Overflow::kSaturate});
  EXPECT_EQ(huge.source_norm(), 0x5p1020);
  for (int i = 0; i < 20; ++i) huge += huge;
  huge += tiny;
  EXPECT_EQ(huge.source_norm(), kMax);
  EXPECT_EQ(huge.relative_error(), 1);
  EXPECT_EQ(CountsOf(huge), (Counts{2 << 20, 0, 0, 0, 0, 0, 2}));

  EXPECT_EQ(LossOf(std::vector<float>{}, Type::kF16).relative_error(), 0);
  EXPECT_EQ(LossOf(std::vector{0.0f}, Type::kF8E8M0FNU, {{}, Overflow::kSaturate}).relative_error(),
            HUGE_VAL);
}

TEST(CastLoss, AddsEveryMember) {
  Loss total = {1, 2, 3, 4, 5, 6, 7, {1.125, 3}, {1.5625, 4}};
  total += {10, 20, 30, 40, 50, 60, 70, {1, 4}, {1.125, 7}, true};
  EXPECT_EQ(CountsOf(total), (Counts{11, 22, 33, 44, 66, 55, 77}));
  EXPECT_EQ(total.error_norm(), 5);
  EXPECT_EQ(total.source_norm(), 13);
  EXPECT_TRUE(total.screened);
}

// The result comes from the oracle too. Returns whether the loss was screened.
bool CheckCast(Encoding from, Encoding to, const Codes& codes, const CastOptions& options) {
  const Type in = PartType(from.type), out = PartType(to.type);
  const bool drops = IsComplex(from.type) && !IsComplex(to.type);
  ExpectedLoss expected;
  Codes results;
  for (std::size_t i = 0; i < codes.size(); i += drops ? 2 : 1) {
    const auto random = static_cast<std::uint16_t>(i * 40503);
    const double imaginary = drops ? ValueOf(in, codes[i + 1]) : 0;
    std::uint64_t result =
        Oracle(in, out, codes[i]).Result(options.rounding, options.overflow, random);
    if (out == Type::kPred && imaginary != 0) result = 1;
    results.push_back(result);
    if (IsComplex(to.type) && !IsComplex(from.type)) results.push_back(0);
    const Number x = NumberOf(in, codes[i]);
    expected.Add(x, NumberOf(out, result),
                 std::isfinite(x.high) && Overflows(in, codes[i], out, options.rounding), false,
                 imaginary);
  }
  const std::size_t count = codes.size() / (IsComplex(from.type) ? 2 : 1);
  const std::vector<std::byte> source_bytes = Encode(from, codes),
                               result_bytes = Encode(to, results);
  const ArrayView source(from, source_bytes, count), result(to, result_bytes, count);
  return expected.Check([&] { return MeasureLoss(source, result, options); },
                        [&] { return ScreenLoss(source, result, options); });
}

// The largest value decides a norm and a screen, so each call gets a short run of neighbours.
TEST(CastLoss, MatchesTheOracleForEveryPair) {
  Random random;
  int screened = 0, calls = 0;
  for (const Type from : kAllPrimitiveTypes) {
    for (const Type to : kAllPrimitiveTypes) {
      if (ThinnedOut(30)) continue;
      SCOPED_TRACE(testing::Message() << Name(from) << " to " << Name(to));
      const Type in = PartType(from), out = PartType(to);
      Codes hard = in == Type::kPred ? Codes{0, 1} : HardInputs(in, out);
      if (hard.empty()) continue;
      std::sort(hard.begin(), hard.end());
      std::vector<std::size_t> middles = {0, random.Below(hard.size()), random.Below(hard.size())};
      for (const std::uint64_t edge :
           {Oracle(out, in, MaxBits(out)).Result({}, Overflow::kSaturate),
            Oracle(out, in, LowestBits(out)).Result({}, Overflow::kSaturate),
            Oracle(out, in, 1).Result(), MaxBits(in)}) {
        middles.push_back(static_cast<std::size_t>(
            std::lower_bound(hard.begin(), hard.end(), edge) - hard.begin()));
      }
      for (const std::size_t middle : middles) {
        Codes codes(2 + 2 * random.Below(20));
        for (std::size_t i = 0; i < codes.size(); ++i) {
          codes[i] = hard[(middle + i + 20 * hard.size() - codes.size() / 2) % hard.size()];
        }
        ++calls;
        screened += CheckCast(random.OneOf(EveryLayout(from)), random.OneOf(EveryLayout(to)), codes,
                              random.OneOf(EveryMode(to)));
      }
      ASSERT_FALSE(HasFailure());
    }
  }
  EXPECT_GT(screened, calls / 20);
}

TEST(CastLoss, FindsTheFirstValueThatOverflowsInEveryMode) {
  for (const Type to : kAllPrimitiveTypes) {
    if (IsComplex(to) || ThinnedOut(4)) continue;
    SCOPED_TRACE(Name(to));
    for (const std::uint64_t limit : {MaxBits(to), LowestBits(to)}) {
      const double edge = ValueOf(to, limit);
      const double step = IsFloat(to) ? std::ldexp(1, std::ilogb(edge) - MantissaBits(to)) : 1;
      Codes codes;
      for (const double fraction : {-1.0, -0.5, 0.0, 0.5, 1.0}) {
        const double x = edge + fraction * step;
        for (const double near : {std::nextafter(x, -kMax), x, std::nextafter(x, kMax)}) {
          codes.push_back(CodeOf(Type::kF64, near));
        }
      }
      for (const CastOptions& options : EveryMode(to)) {
        for (const std::uint64_t code : codes) CheckCast(Type::kF64, to, {code}, options);
      }
    }
    ASSERT_FALSE(HasFailure());
  }
}

// Some chunks are ordinary, and others have a special value or one whose square no double holds.
TEST(CastLoss, LongArraysGiveTheSameBitsOnEveryBackend) {
  for (const auto& [from, to] : {std::pair(Type::kF32, Type::kF8E4M3FN),
                                 {Type::kF64, Type::kBF16},
                                 {Type::kBF16, Type::kS4},
                                 {Type::kC64, Type::kF16},
                                 {Type::kC128, Type::kC32},
                                 {Type::kS64, Type::kF32}}) {
    const Type in = PartType(from);
    Codes codes;
    for (const float weight : Weights(4202, IsFloat(in) ? 1.5f : 1e12f)) {
      codes.push_back(CodeOf(in, weight * 1.1));
    }
    CheckCast(from, to, codes, {});
    codes[1500] = CodeOf(in, kNaN);
    codes[2500] = CodeOf(in, 1e-200);
    codes[3500] = CodeOf(in, 1e17);
    CheckCast(from, to, codes, {});
  }
}

TEST(CastLoss, UsualWeightsAreScreened) {
  const std::vector<float> weights = Weights(5000, 0.02f);
  for (const Type to : {Type::kF64, Type::kBF16, Type::kF16, Type::kF8E4M3FN, Type::kF8E5M2}) {
    EXPECT_TRUE(LossOf(weights, to, {}, true).screened) << Name(to);
  }
  EXPECT_EQ(LossOf(weights, Type::kS8, {}, true).relative_error(), 1);
}

TEST(CastLoss, RefusesWhatACastWould) {
  const std::vector<float> four(4), five(5);
  const ArrayView cut(Type::kF64, ArrayView(four).bytes, 4);
  EXPECT_TRUE(IsInvalid(MeasureLoss(four, five), "4 elements, but the result has 5"));
  EXPECT_TRUE(IsInvalid(ScreenLoss(four, five), "4 elements, but the result has 5"));
  EXPECT_TRUE(IsInvalid(MeasureLoss(cut, four), "source"));
  EXPECT_TRUE(IsInvalid(ScreenLoss(four, cut), "result"));
  EXPECT_TRUE(IsInvalid(MeasureLoss(four, four, {{}, Overflow::kWrap}), "integer target"));
  EXPECT_TRUE(IsInvalid(ScreenLoss(four, four, {static_cast<Rounding>(99)}), "99"));
}

}  // namespace
}  // namespace numcast::test
