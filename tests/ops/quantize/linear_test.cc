#include <gtest/gtest.h>

#include <cmath>
#include <optional>
#include <random>
#include <vector>

#include "numcast/linear_quantization.h"
#include "ops/quantize/arrays.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

constexpr Type kIntegers[] = {Type::kS2, Type::kU2, Type::kS4,  Type::kU4,
                              Type::kS8, Type::kU8, Type::kS16, Type::kU16};
constexpr Type kWithoutZeroPoint[] = {Type::kS32,        Type::kF8E4M3FN,   Type::kF8E5M2,
                                      Type::kF8E4M3FNUZ, Type::kF8E5M2FNUZ, Type::kF6E3M2FN,
                                      Type::kF4E2M1FN};

struct Layout {
  std::vector<std::int64_t> shape;
  std::optional<int> axis;  // None for one scale.
  std::size_t block = 0;
};

// The index of each value's scale, from its coordinates.
std::vector<std::size_t> ScaleIndices(const Layout& layout) {
  std::vector<std::size_t> indices = {0};
  const auto rank = static_cast<int>(layout.shape.size());
  for (int dimension = 0; dimension < rank; ++dimension) {
    const auto size = static_cast<std::size_t>(layout.shape[static_cast<std::size_t>(dimension)]);
    const bool is_axis = layout.axis == dimension || layout.axis == dimension - rank;
    const std::size_t sharing = layout.block == 0 ? (is_axis ? 1 : size)
                                : is_axis         ? layout.block
                                                  : 1;
    std::vector<std::size_t> next;
    for (const std::size_t outer : indices) {
      for (std::size_t i = 0; i < size; ++i) {
        next.push_back(outer * ((size - 1) / sharing + 1) + i / sharing);
      }
    }
    indices = next;
  }
  return indices;
}

double Rounded(Type type, double value) { return ValueOf(type, CodeOf(type, value)); }

// Random scales and zero points, some of them extreme, and checks of both directions with them.
class Scheme {
 public:
  Scheme(const Layout& layout, Encoding element, Encoding scale, bool has_zero_points,
         const LinearOptions& options = {})
      : element_(element), scale_(scale), options_(options), indices_(ScaleIndices(layout)) {
    options_.shape = layout.shape;
    options_.axis = layout.axis.value_or(99);
    options_.block_size = layout.block;
    const bool shifts = has_zero_points && IsInteger(element.type) && element.type != Type::kS32;
    for (std::size_t i = 0; i <= indices_.back(); ++i) {
      const double usual =
          std::ldexp(1 + static_cast<double>(random_() % 1000) / 1000, Pick(-6, 3));
      const double odd[] = {0, -usual, HUGE_VAL, std::nan(""), usual * 0x1p-135, usual * 0x1p120};
      scales_.push_back(CodeOf(scale.type, i % 5 == 4 ? odd[Pick(0, 5)] : usual));
      zero_points_.push_back(shifts ? RandomElement() : 0);
    }
    if (has_zero_points) zero_array_.emplace(element, zero_points_);
  }

  // On values that lie on and beside the elements and their midpoints, and far outside.
  void CheckQuantize(Encoding from) {
    Codes codes, expected;
    for (const std::size_t at : indices_) {
      const double scale = ValueOf(scale_.type, scales_[at]);
      const double zero_point = ValueOf(element_.type, zero_points_[at]);
      const std::uint64_t code = RandomElement();
      const double element = ValueOf(element_.type, code);
      const double midpoint = (element + ValueOf(element_.type, code ^ 1)) / 2;
      const double quotients[] = {element, midpoint, midpoint, element * 1.3, element * 1e9};
      const std::uint64_t near = CodeOf(from.type, (quotients[Pick(0, 4)] - zero_point) * scale);
      codes.push_back((Pick(0, 19) == 0 ? random_() : near + random_() % 3 - 1) &
                      ~std::uint64_t{0} >> (64 - BitWidth(from.type)));
      expected.push_back(
          Quantized(ValueOf(from.type, codes.back()), scale, zero_point,
                    SpecifiedRandomBits(options_.seed, options_.first_index + expected.size())));
    }
    Check(QuantizeLinear, Array(from, codes), Array(element_, expected));
  }

  void CheckDequantize(Encoding to) {
    Codes codes, expected;
    for (const std::size_t at : indices_) {
      codes.push_back(RandomElement());
      double element = ValueOf(element_.type, codes.back());
      if (to.type != Type::kF64) element = Rounded(Type::kF32, element);
      element -= ValueOf(element_.type, zero_points_[at]);
      const double scale = ValueOf(scale_.type, scales_[at]);
      expected.push_back(
          CodeOf(to.type, to.type == Type::kF64 ? element * scale : OddProduct(element, scale)));
    }
    Check(DequantizeLinear, Array(element_, codes), Array(to, expected));
  }

 private:
  int Pick(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }
  std::uint64_t RandomElement() { return random_() >> (64 - BitWidth(element_.type)); }

  std::uint64_t Quantized(double value, double scale, double zero_point, std::uint16_t bits) const {
    const Type type = element_.type;
    const Type precision = options_.precision;
    const Rounding mode =
        options_.rounding == Rounding::kDefault ? Rounding::kNearestEven : options_.rounding;
    const double quotient =
        Rounded(precision, Rounded(precision, value) / Rounded(precision, scale));
    if (IsFloat(type)) {
      const bool saturates = options_.saturate && BitWidth(type) == 8;
      return CodeOf(type, quotient, mode, saturates ? Overflow::kSaturate : Overflow::kDefault,
                    bits);
    }
    const double whole = ValueOf(Type::kS64, CodeOf(Type::kS64, quotient, mode, {}, bits));
    return CodeOf(type, whole + zero_point);
  }

  void Check(decltype(QuantizeLinear)* operation, const Array& input, const Array& expected) {
    SCOPED_TRACE(testing::Message()
                 << ToString(input.encoding) << " to " << ToString(expected.encoding) << ", "
                 << ToString(scale_) << " scales, shape " << testing::PrintToString(options_.shape)
                 << ", axis " << options_.axis << ", block " << options_.block_size << ", "
                 << Name(options_.rounding) << " in " << Name(options_.precision));
    const Array scales(scale_, scales_);
    const auto zero_points = zero_array_ ? std::optional(zero_array_->In()) : std::nullopt;
    ForEachBackend([&] {
      Array output = expected.Blank();
      {
        const HostileFloatMode mode;
        ASSERT_TRUE(IsOk(operation(input.In(), scales.In(), zero_points, output.Out(), options_)));
      }
      EXPECT_TRUE(SameBytes(output, expected));
    });
  }

  std::mt19937_64 random_{1};
  Encoding element_, scale_;
  LinearOptions options_;
  std::vector<std::size_t> indices_;
  Codes scales_, zero_points_;
  std::optional<Array> zero_array_;
};

const Layout kRows = {{60, 21}, 0};

// Calls visit(type, has_zero_points).
template <typename Visit>
void ForEachElementType(const Visit& visit) {
  for (const bool has_zero_points : {false, true}) {
    for (const Type type : kIntegers) visit(type, has_zero_points);
  }
  for (const Type type : kWithoutZeroPoint) visit(type, BitWidth(type) == 8);
}

TEST(QuantizeLinear, RoundsInEveryMode) {
  ForEachElementType([](Type element, bool has_zero_points) {
    for (int mode = 0; mode <= static_cast<int>(Rounding::kStochastic); ++mode) {
      if (ThinnedOut(16)) continue;
      LinearOptions options;
      options.rounding = static_cast<Rounding>(mode);
      options.saturate = mode % 3 != 1;
      options.seed = 5;
      options.first_index = 77;
      Scheme(kRows, element, Type::kF32, has_zero_points, options).CheckQuantize(Type::kF32);
    }
  });
}

TEST(QuantizeLinear, DividesInEveryPrecision) {
  const Type operands[][2] = {{Type::kF32, Type::kF32},   {Type::kF16, Type::kF16},
                              {Type::kBF16, Type::kBF16}, {Type::kF64, Type::kF64},
                              {Type::kS32, Type::kS32},   {Type::kF32, Type::kF8E8M0FNU}};
  for (const Type precision : {Type::kF16, Type::kBF16, Type::kF32, Type::kF64}) {
    for (const auto& [value, scale] : operands) {
      for (const Type element : {Type::kU8, Type::kS16, Type::kF8E5M2}) {
        if (ThinnedOut(8)) continue;
        LinearOptions options;
        options.precision = precision;
        const Layout layout = element == Type::kU8 ? Layout{{5, 301}, 0} : kRows;
        Scheme(layout, element, scale, element != Type::kS16, options).CheckQuantize(value);
      }
    }
  }
}

TEST(DequantizeLinear, RoundsOnce) {
  ForEachElementType([](Type element, bool has_zero_points) {
    for (const Type scale : {Type::kF32, Type::kF16, Type::kBF16, Type::kF8E8M0FNU, Type::kF64}) {
      Scheme scheme(kRows, element, scale, has_zero_points);
      for (const Type to : {Type::kF32, Type::kF16, Type::kBF16, Type::kF64}) {
        if (ThinnedOut(16)) continue;
        scheme.CheckDequantize(to);
      }
    }
  });
  // Times 3 this is a tie of bf16 once rounded to f32, but not before.
  ForEachBackend([] {
    Array value(Type::kBF16, {0});
    ASSERT_TRUE(IsOk(DequantizeLinear(std::vector<std::int8_t>{3}, std::vector{0x1.56aaacp0f},
                                      std::nullopt, value.Out())));
    EXPECT_TRUE(SameBytes(value, Array(Type::kBF16, {0x4081})));
  });
}

TEST(Linear, TakesEveryGranularityAndEncoding) {
  const Layout layouts[] = {
      {{5, 333}, 0},           {{3, 2, 257}, 1},    {{3, 601}, 1, 300},   {{1}, {}},
      {{3, 1025}, {}},         {{2500}, 0},         {{1000, 3}, 1},       {{3, 1500}, -1},
      {{3, 1024}, 1},          {{5, 700}, 0},       {{2, 2100}, 0},       {{40, 7, 9}, 1},
      {{2, 1100, 2}, -2},      {{1500, 1, 2}, 1},   {{3, 1024}, 1, 32},   {{7, 333}, -1, 32},
      {{900, 5}, 1, 2},        {{2, 1500}, 1, 1},   {{2, 2500}, 1, 1100}, {{9, 300}, 0, 4},
      {{3, 1300}, 0, 2},       {{5, 70, 7}, 1, 16}, {{1100, 1}, 1, 4},    {{3, 500}, 1, 9999},
      {{3, 500}, 0, SIZE_MAX}, {{2, 4}, 1, 2},      {{4200}, 0, 3}};
  const Encoding elements[] = {Type::kU8,
                               Type::kS4,
                               {Type::kU2, ByteOrder::kNative, Packing::kHighFirst},
                               {Type::kS16, ByteOrder::kBig},
                               Type::kF6E2M3FN};
  for (const Layout& layout : layouts) {
    for (const Encoding element : elements) {
      if (ThinnedOut(16)) continue;
      const bool plain = element.type == Type::kU8;
      const Encoding floats = plain ? Encoding(Type::kF32) : Encoding(Type::kF16, ByteOrder::kBig);
      Scheme scheme(layout, element, floats, true);
      scheme.CheckQuantize(floats);
      scheme.CheckDequantize(floats);
    }
  }
}

TEST(Linear, GivesTheWorkedValues) {
  ForEachBackend([] {
    const std::vector<float> values = {0, 1, 3, -5, 1000, -1000, NAN, 7};
    const std::vector<float> scale = {2};
    const std::vector<std::uint8_t> zero_point = {101};
    std::vector<std::uint8_t> elements(values.size());
    ASSERT_TRUE(IsOk(QuantizeLinear(values, scale, zero_point, elements)));
    // Ties go to even before the zero point is added.
    EXPECT_EQ(elements, (std::vector<std::uint8_t>{101, 101, 103, 99, 255, 0, 101, 105}));
    std::vector<float> back(values.size());
    ASSERT_TRUE(IsOk(DequantizeLinear(elements, scale, zero_point, back)));
    EXPECT_EQ(back, (std::vector<float>{0, 0, 4, -4, 308, -202, 0, 8}));
  });
}

TEST(QuantizeLinear, F64PrecisionRoundsOnce) {
  ForEachBackend([] {
    // The quotient is just below 3.5, and is 3.5 in f32.
    const std::vector<float> value = {0.35f}, scale = {0.1f};
    std::vector<std::int8_t> element(1);
    ASSERT_TRUE(IsOk(QuantizeLinear(value, scale, std::nullopt, element)));
    EXPECT_EQ(element[0], 4);
    LinearOptions options;
    options.precision = Type::kF64;
    ASSERT_TRUE(IsOk(QuantizeLinear(value, scale, std::nullopt, element, options)));
    EXPECT_EQ(element[0], 3);
  });
}

TEST(QuantizeLinear, StochasticRoundingIsUnbiasedKeepsExactValuesAndSplits) {
  constexpr std::size_t kCount = 1 << 15;
  // In the subnormals of f32, and for the floats also of the element.
  const std::vector<float> scale = {0x1p-128f};
  const std::pair<Type, double> gaps[] = {
      {Type::kU8, 1}, {Type::kF8E4M3FN, 0x1p-9}, {Type::kF4E2M1FN, 0.5}};
  ForEachBackend([&] {
    for (const auto& [type, gap] : gaps) {
      for (const double fraction : {0.0, 0.0625, 0.75}) {
        if (ThinnedOut(8)) continue;
        const double unit = -gap * scale[0];
        const std::vector<float> values(kCount, static_cast<float>((1 + fraction) * unit));
        const Array zero_point(type, {IsInteger(type) ? 9u : 0u});
        Array whole(type, Codes(kCount));
        LinearOptions options;
        options.rounding = Rounding::kStochastic;
        ASSERT_TRUE(IsOk(QuantizeLinear(values, scale, zero_point.In(), whole.Out(), options)));
        std::vector<double> back(kCount);
        ASSERT_TRUE(IsOk(DequantizeLinear(whole.In(), scale, zero_point.In(), back)));
        const auto ups = std::count(back.begin(), back.end(), 2 * unit);
        EXPECT_EQ(ups + std::count(back.begin(), back.end(), unit), kCount);
        // Five standard deviations, which is 0 for an exact value.
        EXPECT_NEAR(static_cast<double>(ups), kCount * fraction,
                    5 * std::sqrt(kCount * fraction * (1 - fraction)));

        Array pieces = whole.Blank();
        for (std::size_t first = 0, count = 0; first < kCount; first += count) {
          count = std::min(first + 6, kCount - first);
          options.first_index = first;
          ASSERT_TRUE(
              IsOk(QuantizeLinear(*ArrayView(values).Slice(first, count), scale, zero_point.In(),
                                  *pieces.Out().Slice(first, count), options)));
        }
        EXPECT_TRUE(SameBytes(pieces, whole));
      }
    }
  });
}

TEST(Linear, StaysWithinItsBuffers) {
  const GuardedBuffer buffers[] = {GuardedBuffer(1 << 15), GuardedBuffer(1 << 15),
                                   GuardedBuffer(1 << 15), GuardedBuffer(1 << 15)};
  ForEachBackend([&] {
    for (const std::size_t length : {0u, 1u, 33u, 512u, 1500u}) {
      for (const Type type : {Type::kS4, Type::kS32}) {
        for (const int axis : {0, 1}) {
          LinearOptions options;
          options.shape = {2, static_cast<std::int64_t>(length)};
          options.axis = axis;
          options.block_size = 2;
          const std::size_t blocks = axis == 0 ? length : (length + 1) / 2 * 2;
          const MutableArrayView values = ViewAtEnd(buffers[0], Type::kF32, 2 * length);
          const MutableArrayView elements = ViewAtEnd(buffers[1], type, 2 * length);
          const ArrayView scales = ViewAtEnd(buffers[2], Type::kF32, blocks);
          const ArrayView zero_points = ViewAtEnd(buffers[3], type, blocks);
          EXPECT_TRUE(IsOk(QuantizeLinear(values, scales, zero_points, elements, options)));
          EXPECT_TRUE(IsOk(DequantizeLinear(elements, scales, zero_points, values, options)));
        }
      }
    }
  });
}

TEST(Linear, NamesWhatIsWrong) {
  std::vector<float> values(6, 1);
  const std::vector<float> scales = {1, 2};
  const std::vector<std::int8_t> untouched(6, 7);
  std::vector<std::int8_t> elements = untouched;
  const auto quantize = [&](const LinearOptions& options, std::optional<ArrayView> zeros = {}) {
    return QuantizeLinear(values, scales, zeros, elements, options);
  };
  EXPECT_TRUE(IsInvalid(quantize({}), "shape [6] needs 1 scale, or 6 along axis -1, not 2"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 4}}), "has 8 values, but the count is 6"));
  EXPECT_TRUE(IsInvalid(quantize({{-2, -3}}), "negative size"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 2}), "has no axis 2"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, -3}), "has no axis -3"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 1, 2}), "needs 4 scales for blocks of 2"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 0, 0, Type::kS32}), "precision must be"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 0, 0, Type::kF32, Rounding{9}}), "not a valid Rounding"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 0}, std::vector<std::uint8_t>(2)), "the type is u8"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 0}, std::vector<std::int8_t>(1)), "the count is 1"));
  EXPECT_TRUE(IsInvalid(quantize({{2, 3}, 0}, absl::MakeSpan(elements).last(2)),
                        "elements and zero points overlap"));
  EXPECT_EQ(elements, untouched);

  const std::vector<float> one = {1};
  EXPECT_TRUE(IsInvalid(QuantizeLinear(one, one, std::nullopt, elements), "the count is 6"));
  EXPECT_TRUE(IsInvalid(DequantizeLinear(values, one, std::nullopt, values), "f32 is not an"));
  EXPECT_TRUE(IsInvalid(DequantizeLinear(elements, std::vector{1}, std::nullopt, values),
                        "scales: s32 is not a real float"));
  EXPECT_TRUE(IsInvalid(DequantizeLinear(Array(Type::kF4E2M1FN, Codes(6)).In(), scales,
                                         Array(Type::kF4E2M1FN, {8, 1}).In(), values, {{3, 2}}),
                        "the one at index 1 is not"));
}

}  // namespace
}  // namespace numcast::test
