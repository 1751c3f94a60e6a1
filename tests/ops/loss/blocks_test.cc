// Dequantizing in any mode, and the loss on the way to, from and between block formats.
#include <complex>
#include <random>

#include "ops/loss/expected_loss.h"
#include "robustness/random.h"
#include "support/choices.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

// Blocks, and what each of their elements stands for.
class Blocks {
 public:
  Blocks(const Scheme& format, std::size_t count, const FlatCase& options)
      : format_(format),
        options_(options),
        elements_(count),
        scales_(ScaleCount(format, count, options.row_length)) {}

  void Quantize(ArrayView values) {
    ASSERT_TRUE(IsOk(QuantizeFlat(format_, values, ViewOf(Element(), elements_),
                                  ViewOf(format_.scale, scales_), options_)));
  }

  // Any elements, under scales from `least` up to `most`.
  void Fill(Random& random, std::size_t least, std::size_t most) {
    for (std::byte& code : elements_)
      code = static_cast<std::byte>(random.Below(1u << BitWidth(Element())));
    for (std::byte& code : scales_)
      code = static_cast<std::byte>(least + random.Below(most + 1 - least));
  }

  QuantizedMatrix View(Packing packing = Packing::kDefault) {
    const Encoding encoding(Element(), ByteOrder::kNative, packing);
    Codes codes;
    for (const std::byte code : elements_) codes.push_back(std::to_integer<std::uint64_t>(code));
    packed_ = Encode(encoding, codes);
    return MatrixOf(format_, {encoding, packed_, codes.size()}, ViewOf(format_.scale, scales_),
                    options_.row_length, options_.tensor_scale);
  }

  double Value(std::size_t i) const {
    return ValueOf(Element(), std::to_integer<std::uint64_t>(elements_[i])) * Quantum(i);
  }

  void AddLoss(double x, std::size_t i, ExpectedLoss& expected) const {
    const double max = ValueOf(Element(), MaxBits(Element()));
    const double ceiling = std::ldexp(Unit(MaxBits(format_.scale)), std::ilogb(max) + 1);
    expected.Add({x}, {Value(i)}, std::abs(x) >= ceiling, std::abs(x) > max * Quantum(i));
  }

 private:
  static MutableArrayView ViewOf(Type type, std::vector<std::byte>& bytes) {
    return {{type, ByteOrder::kNative, Packing::kOnePerByte}, absl::MakeSpan(bytes), bytes.size()};
  }

  Type Element() const { return format_.element; }

  double Unit(std::uint64_t scale) const {
    return ValueOf(format_.scale, scale) * options_.tensor_scale / (IsFloat(Element()) ? 1 : 64);
  }

  double Quantum(std::size_t i) const {
    const std::size_t row = options_.row_length != 0 ? options_.row_length : elements_.size();
    const std::size_t size = format_.tile.columns;
    const std::size_t block = i / row * ((row + size - 1) / size) + i % row / size;
    return Unit(std::to_integer<std::uint64_t>(scales_[block]));
  }

  Scheme format_;
  FlatCase options_;
  std::vector<std::byte> elements_, scales_, packed_;
};

class BlockLoss : public testing::Test {
 protected:
  FlatCase AnyOptions(const Scheme& format) {
    FlatCase options;
    options.row_length = random_.OneOf(std::array<std::size_t, 5>{1, 7, 32, 45, 531});
    if (format == kNvFp4) {
      options.tensor_scale = random_.OneOf(std::array{1.0f, 0.0123f, 3e-44f, 3e38f});
    } else {
      options.scale_rule = random_.OneOf(kMxRules);
    }
    if (random_.Below(3) == 0) options.rounding = random_.OneOf(EveryMode(Type::kF32)).rounding;
    return options;
  }

  // Under half of them pass the end of a chunk.
  std::size_t AnyCount(const FlatCase& options) {
    return options.row_length * (1 + random_.Below(3) * 600 / options.row_length);
  }

  Packing AnyPacking() {
    return random_.OneOf(std::array{Packing::kLowFirst, Packing::kHighFirst, Packing::kOnePerByte});
  }

  Blocks AnyBlocks(const Scheme& format, std::size_t count, const FlatCase& options) {
    Blocks blocks(format, count, options);
    const std::size_t one = format == kNvFp4 ? 0x38 : 127;
    if (random_.Below(3) == 0) {
      blocks.Fill(random_, 0, 255);
    } else {
      blocks.Fill(random_, one - 12, one);
    }
    return blocks;
  }

  Random random_;
};

TEST_F(BlockLoss, DequantizeRoundsOnceToEveryType) {
  for (const Scheme& format : kMxAndNvSchemes) {
    for (const Type to : kAllPrimitiveTypes) {
      for (int trial = 0; trial < (format == kNvFp4 ? 4 : 1); ++trial) {
        const FlatCase layout = AnyOptions(format);
        const std::size_t count = AnyCount(layout);
        Blocks blocks = AnyBlocks(format, count, layout);
        const QuantizedMatrix view = blocks.View(AnyPacking());
        const CastOptions options = random_.OneOf(EveryMode(to));
        if (ThinnedOut(10)) continue;
        SCOPED_TRACE(testing::Message() << ToString(format) << " to " << Name(to));
        ExpectedLoss expected;
        Codes codes;
        const Type part = PartType(to);
        for (std::size_t i = 0; i < count; ++i) {
          const double x = blocks.Value(i);
          const std::uint64_t code =
              CodeOf(part, x, options.rounding, options.overflow,
                     SpecifiedRandomBits(options.seed, options.first_index + i));
          codes.push_back(code);
          if (IsComplex(to)) codes.push_back(0);
          expected.Add({x}, NumberOf(part, code),
                       std::isfinite(x) &&
                           Overflows(Type::kF64, CodeOf(Type::kF64, x), part, options.rounding));
        }
        Array result(random_.OneOf(EveryLayout(to)), codes);
        result.count = count;
        ForEachBackend([&] {
          Array actual = result.Blank();
          ASSERT_TRUE(IsOk(Decode(view, actual.Out(), options)));
          EXPECT_TRUE(SameBytes(actual, result));
        });
        expected.Check([&] { return MeasureLoss(view, result.In(), options); },
                       [&] { return ScreenLoss(view, result.In(), options); });
        ASSERT_FALSE(HasFailure());
      }
    }
  }
}

// Whole chunks to f32 and bf16 have paths of their own, which must not pass over the policy.
TEST_F(BlockLoss, DequantizeSaturatesInfiniteElements) {
  const std::vector<Float8E5M2> elements(2048, FromBits<Float8E5M2>(0x7c));
  const std::vector<Float8E8M0FNU> scales(64, FromBits<Float8E8M0FNU>(127));
  const QuantizedMatrix blocks = MatrixOf(kMxFp8E5M2, elements, scales);
  for (const Type to : {Type::kF32, Type::kBF16}) {
    const Array expected(to, Codes(2048, MaxBits(to)));
    ForEachBackend([&] {
      Array actual = expected.Blank();
      ASSERT_TRUE(IsOk(Decode(blocks, actual.Out(), {{}, Overflow::kSaturate})));
      EXPECT_TRUE(SameBytes(actual, expected));
    });
  }
}

TEST_F(BlockLoss, OfQuantizingMatchesTheOracle) {
  std::mt19937 engine(1);
  std::normal_distribution<double> normal;
  Counts seen = {};
  for (const Scheme& format : kMxAndNvSchemes) {
    for (int trial = 0; trial < 40; ++trial) {
      SCOPED_TRACE(testing::Message() << ToString(format) << ", trial " << trial);
      const FlatCase options = AnyOptions(format);
      const Type type = random_.OneOf(std::array{Type::kF32, Type::kBF16, Type::kF16, Type::kF64});
      const double size = random_.OneOf(std::array{0.02, 1.0, 1e3, 1e-40, 1e38, 1e42, 1e-300, 0.0});
      Codes codes(AnyCount(options));
      for (std::uint64_t& code : codes) code = CodeOf(type, size * normal(engine));
      if (trial % 8 == 0)
        codes[random_.Below(codes.size())] = CodeOf(type, trial % 16 ? NAN : HUGE_VAL);
      const Array values(random_.OneOf(EveryLayout(type)), codes);
      Blocks blocks(format, codes.size(), options);
      blocks.Quantize(values.In());
      const QuantizedMatrix view = blocks.View(AnyPacking());
      const Counts counts = CountsOf(MeasureLoss(values.In(), view).value_or(Loss{}));
      for (std::size_t i = 0; i < seen.size(); ++i) seen[i] |= counts[i] != 0;
      if (ThinnedOut(10)) continue;
      ExpectedLoss expected;
      for (std::size_t i = 0; i < codes.size(); ++i)
        blocks.AddLoss(ValueOf(type, codes[i]), i, expected);
      expected.Check([&] { return MeasureLoss(values.In(), view); },
                     [&] { return ScreenLoss(values.In(), view, options.options()); });
      ASSERT_FALSE(HasFailure());
    }
  }
  EXPECT_EQ(seen, (Counts{1, 1, 0, 1, 0, 1, 1}));
}

// The screen's worst block has one large value, and others that just vanish or just do not.
TEST_F(BlockLoss, ScreenHoldsForTheWorstBlocks) {
  for (const Scheme& format : {kMxFp4, kNvFp4, kMxFp6E2M3}) {
    for (int trial = 0; trial < 1500; ++trial) {
      FlatCase options = AnyOptions(format);
      options.row_length = 0;
      options.tensor_scale = 1;
      const float unit = std::ldexp(1.0f, format == kNvFp4 ? trial % 20 - 11 : 0);
      const float small = random_.OneOf(std::array{1e-6f, 0.0625f, 0.25f, 0.2501f, 0.4999f});
      std::vector<float> values(format.tile.columns, unit * small);
      values[0] = unit * random_.OneOf(std::array{2.001f, 3.001f, 3.5f, 4.0f, 5.0f, 7.5f, 7.999f});
      if (ThinnedOut()) continue;
      Blocks blocks(format, values.size(), options);
      blocks.Quantize(values);
      const QuantizedMatrix view = blocks.View();
      ExpectedLoss expected;
      for (std::size_t i = 0; i < values.size(); ++i) blocks.AddLoss(values[i], i, expected);
      expected.Check([&] { return MeasureLoss(values, view); },
                     [&] { return ScreenLoss(values, view, options.options()); });
      ASSERT_FALSE(HasFailure()) << ToString(format) << ": " << values[0] << ", " << values[1];
    }
  }
}

TEST_F(BlockLoss, ScreenSeesBlocksThatVanishUnderTheLeastScale) {
  for (const auto& [format, least_scale] : {std::pair(kMxFp4, 0x1p-127), {kNvFp4, 0x1p-9}}) {
    std::vector<double> values(4096, least_scale / 4);
    values[0] = least_scale * 12;
    Blocks blocks(format, values.size(), {});
    blocks.Quantize(values);
    const Loss loss = ScreenLoss(values, blocks.View(), {}).value_or(Loss{});
    EXPECT_EQ(loss.became_zero, 4095);
    EXPECT_NEAR(loss.relative_error(), 0.8, 0.001);
  }
}

TEST_F(BlockLoss, UsualWeightsAreScreenedBothWays) {
  std::mt19937 engine(1);
  std::normal_distribution<float> normal(0, 0.02f);
  std::vector<float> weights(4096);
  for (float& weight : weights) weight = normal(engine);
  std::vector<BFloat16> back(weights.size());
  for (const Scheme& format : kMxAndNvSchemes) {
    FlatCase options;
    if (format == kNvFp4) options.tensor_scale = NvFp4TensorScale(weights).value_or(1);
    Blocks blocks(format, weights.size(), options);
    blocks.Quantize(weights);
    const QuantizedMatrix view = blocks.View();
    ASSERT_TRUE(IsOk(Decode(view, back)));
    EXPECT_TRUE(ScreenLoss(weights, view, options.options()).value_or(Loss{}).screened)
        << ToString(format);
    EXPECT_TRUE(ScreenLoss(view, back).value_or(Loss{}).screened) << ToString(format);
  }
}

TEST_F(BlockLoss, BetweenFormatsIsThatOfTheExactValues) {
  for (const Scheme& from : kMxAndNvSchemes) {
    for (const Scheme& to : kMxAndNvSchemes) {
      SCOPED_TRACE(testing::Message() << ToString(from) << " to " << ToString(to));
      const FlatCase layout = AnyOptions(from);
      FlatCase options = AnyOptions(to);
      options.row_length = layout.row_length;
      const std::size_t count = AnyCount(layout);
      Blocks source = AnyBlocks(from, count, layout), result(to, count, options);
      const QuantizedMatrix source_view = source.View(AnyPacking());
      if (ThinnedOut(10)) continue;

      const Type type = ExactValueType(source_view).value_or(Type::kU8);
      Codes codes;
      for (std::size_t i = 0; i < count; ++i) {
        codes.push_back(CodeOf(type, source.Value(i)));
        ASSERT_TRUE(ValueOf(type, codes[i]) == source.Value(i) || std::isnan(source.Value(i)));
      }
      const Array exact(type, codes);
      result.Quantize(exact.In());
      const QuantizedMatrix result_view = result.View(AnyPacking());
      ExpectedLoss expected;
      for (std::size_t i = 0; i < count; ++i) result.AddLoss(source.Value(i), i, expected);
      expected.Check([&] { return MeasureLoss(exact.In(), result_view); },
                     [&] { return ScreenLoss(exact.In(), result_view, options.options()); });
    }
  }
}

TEST_F(BlockLoss, OfAnySchemeIsThatOfItsDequantizedValues) {
  std::mt19937 engine(1);
  std::normal_distribution<float> normal;
  const MatrixShape shape = {5, 256};
  Scheme biased = *SchemeFromName("int4-g64");
  biased.layout.offset_binary = true;
  std::vector<Scheme> schemes = {biased};
  for (const char* name :
       {"int8-row", "fp8-2x128", "uint4-g32", "nf4", "q4_k", "q8_0", "int2-tensor"}) {
    schemes.push_back(*SchemeFromName(name));
  }
  for (const Scheme& scheme : schemes) {
    for (const bool has_nan : {false, true}) {
      SCOPED_TRACE(ToString(scheme));
      std::vector<float> values(shape.rows * shape.columns);
      for (float& value : values) value = normal(engine);
      if (has_nan) values[700] = NAN;
      QuantizedStorage storage(scheme, shape);
      ASSERT_TRUE(IsOk(Quantize(scheme, values, shape, storage.parts())));
      std::vector<double> exact(values.size());
      ASSERT_TRUE(IsOk(Decode(storage.matrix(), exact)));
      const Loss expected = *MeasureLoss(values, exact);
      std::vector<BFloat16> halves(values.size());
      ASSERT_TRUE(IsOk(Decode(storage.matrix(), halves)));
      ForEachBackend([&] {
        const Loss loss = MeasureLoss(values, storage.matrix()).value_or(Loss{});
        EXPECT_EQ(loss.became_nan, expected.became_nan);
        EXPECT_EQ(loss.became_zero, expected.became_zero);
        EXPECT_NEAR(loss.relative_error(), expected.relative_error(), 1e-12);
        const Loss screened = ScreenLoss(values, storage.matrix(), {}).value_or(Loss{});
        EXPECT_EQ(screened.became_nan, expected.became_nan);
        EXPECT_EQ(screened.relative_error() > 0.5, expected.relative_error() > 0.5);
        EXPECT_NEAR(MeasureLoss(storage.matrix(), halves)->error_norm(),
                    MeasureLoss(exact, halves)->error_norm(), 1e-12);
      });
    }
  }
}

TEST_F(BlockLoss, CountsWhatAGgmlTypeCannotReach) {
  std::vector<float> values(64, 1);
  values[3] = 5000;
  QuantizedStorage storage(*SchemeFromName("ggml-nvfp4"), {1, 64});
  ASSERT_TRUE(IsOk(Quantize(storage.matrix().scheme, values, {1, 64}, storage.parts())));
  EXPECT_EQ(MeasureLoss(values, storage.matrix())->overflowed, 1);
}

TEST_F(BlockLoss, ExactValueTypeIsF32UpToItsRange) {
  const auto type_under = [&](const Scheme& format, std::size_t scale) {
    Blocks blocks(format, 64, {});
    blocks.Fill(random_, scale, scale);
    return ExactValueType(blocks.View()).value_or(Type::kU8);
  };
  EXPECT_EQ(type_under(kMxFp4, 127 + 125), Type::kF32);
  EXPECT_EQ(type_under(kMxFp4, 127 + 126), Type::kF64);
  EXPECT_EQ(type_under(kMxInt8, 127 + 126), Type::kF32);
  EXPECT_EQ(type_under(kMxInt8, 127 + 127), Type::kF64);
}

TEST_F(BlockLoss, NoValuesLoseNothing) {
  Blocks blocks(kNvFp4, 0, {});
  const QuantizedMatrix view = blocks.View();
  std::vector<double> none;
  EXPECT_TRUE(IsOk(Decode(view, none)));
  const ExpectedLoss nothing;
  nothing.Check([&] { return MeasureLoss(none, view); },
                [&] { return ScreenLoss(none, view, {}); });
  nothing.Check([&] { return MeasureLoss(view, none); }, [&] { return ScreenLoss(view, none); });
}

TEST_F(BlockLoss, RefusesBadArguments) {
  Blocks blocks(kMxFp4, 64, {});
  const QuantizedMatrix good = blocks.View();
  QuantizedMatrix bad = good;
  bad.shape = {4, 16};
  std::vector<float> values(64), fewer(63);
  EXPECT_TRUE(IsInvalid(MeasureLoss(values, bad), "scales: the count is 2, but mxfp4 needs 4"));
  EXPECT_TRUE(IsInvalid(MeasureLoss(bad, values), "scales"));
  EXPECT_TRUE(IsInvalid(ExactValueType(bad), "scales"));
  EXPECT_TRUE(IsInvalid(Decode(bad, values), "scales"));
  EXPECT_TRUE(IsInvalid(Decode(good, fewer), "the count is 63"));
  EXPECT_TRUE(IsInvalid(Decode(good, values, {{}, Overflow::kWrap}), "integer target"));
  EXPECT_TRUE(IsInvalid(ScreenLoss(good, fewer), "the result has 63"));
  EXPECT_TRUE(IsInvalid(ScreenLoss(fewer, good, {}), "the source has 63"));
  EXPECT_TRUE(IsInvalid(ScreenLoss(values, good, {static_cast<ScaleRule>(9)}), "ScaleRule"));
  EXPECT_TRUE(IsInvalid(MeasureLoss(std::vector<std::complex<float>>(64), good), "not a real"));
  bad = good;
  bad.scheme.layout.transposed = true;
  EXPECT_TRUE(IsInvalid(MeasureLoss(values, bad), "not transposed"));
  bad = good;
  bad.parts.scales->bytes = ArrayView(values).bytes;
  EXPECT_TRUE(IsInvalid(Decode(bad, values), "overlap"));
}

}  // namespace
}  // namespace numcast::test
