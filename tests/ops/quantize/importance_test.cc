// The search for scales with importance. The sweep of bits compares the back ends.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "numcast/quantize.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Floats = std::vector<float>;

constexpr const char* kSchemes[] = {"int4-g64", "uint4-g32", "int4-row", "fp8-g128",
                                    "mxfp4",    "nvfp4",     "nf4",      "int4-8x48"};

Floats Normal(std::size_t count) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Floats values(count);
  for (float& value : values) value = normal(random);
  return values;
}

Floats UnevenWeights(std::size_t count) {
  std::mt19937 random(2);
  Floats weights(count);
  for (float& weight : weights) weight = std::ldexp(1.0f, static_cast<int>(random() % 12) - 6);
  return weights;
}

// A fixed tensor scale makes the matrices of a stack independent of each other.
QuantizeOptions Searching(const Scheme& scheme, Importance importance = {}) {
  QuantizeOptions options = {ScaleRule::kSearch};
  if (scheme.has_tensor_scale) options.tensor_scale = 0x1p-8f;
  options.importance = importance;
  return options;
}

Floats RoundTrip(const Scheme& scheme, const Floats& values, const MatrixShape& shape,
                 const QuantizeOptions& options) {
  QuantizedStorage storage(scheme, shape);
  EXPECT_TRUE(IsOk(Quantize(scheme, values, shape, storage.parts(), options)));
  Floats back(values.size());
  EXPECT_TRUE(IsOk(Decode(storage.matrix(), back)));
  return back;
}

double WeightedError(const Floats& a, const Floats& b, const Floats& weights, std::size_t first,
                     std::size_t count) {
  double sum = 0;
  for (std::size_t i = first; i < first + count; ++i) {
    sum += weights[i % weights.size()] * std::pow(double{a[i]} - b[i], 2);
  }
  return sum;
}

TEST(Importance, LowersTheWeightedErrorAndEqualWeightsChangeNothing) {
  const MatrixShape shape = {24, 192};
  const Floats values = Normal(24 * 192), uneven = UnevenWeights(192), equal(192, 4);
  for (const char* name : kSchemes) {
    SCOPED_TRACE(name);
    const Scheme scheme = *SchemeFromName(name);
    const Floats plain = RoundTrip(scheme, values, shape, Searching(scheme));
    EXPECT_EQ(RoundTrip(scheme, values, shape, Searching(scheme, equal)), plain);
    const Floats weighted = RoundTrip(scheme, values, shape, Searching(scheme, uneven));
    EXPECT_LT(WeightedError(values, weighted, uneven, 0, values.size()),
              WeightedError(values, plain, uneven, 0, values.size()));
  }
}

// Here the candidates are the power of two of OCP's rule and its two neighbours.
TEST(Importance, PicksThePowerOfTwoWithTheLeastWeightedError) {
  const Floats values = Normal(32 * 160), weights = UnevenWeights(160);
  Floats candidates[3] = {values, values, values};
  for (std::size_t first = 0; first < values.size(); first += 32) {
    float largest = 0;
    for (std::size_t i = first; i < first + 32; ++i)
      largest = std::max(largest, std::abs(values[i]));
    for (int step = 0; step < 3; ++step) {
      const float scale = std::ldexp(1.0f, std::ilogb(largest) - 3 + step);
      for (std::size_t i = first; i < first + 32; ++i) {
        float& nearest = candidates[step][i] = 0;
        for (const float element : {0.5f, 1.0f, 1.5f, 2.0f, 3.0f, 4.0f, 6.0f}) {
          const float other = std::copysign(element * scale, values[i]);
          if (std::abs(other - values[i]) < std::abs(nearest - values[i])) nearest = other;
        }
      }
    }
  }
  ForEachBackend([&] {
    QuantizeOptions options;
    options.importance = weights;
    const Floats found = RoundTrip(kMxFp4, values, {32, 160}, options);
    for (std::size_t first = 0; first < values.size(); first += 32) {
      const auto error = [&](const Floats& x) {
        return WeightedError(values, x, weights, first, 32);
      };
      const double least =
          std::min({error(candidates[0]), error(candidates[1]), error(candidates[2])});
      ASSERT_NEAR(error(found), least, 1e-5 * least) << first;
    }
  });
}

TEST(Importance, FollowsEachMatrixOfAStackAndTheRowsOfATranspose) {
  constexpr std::size_t kRows = 16, kColumns = 128, kCount = kRows * kColumns;
  const Floats values = Normal(2 * kCount), weights = UnevenWeights(2 * kColumns);
  for (const char* name : kSchemes) {
    SCOPED_TRACE(name);
    Scheme scheme = *SchemeFromName(name);
    const Floats stack =
        RoundTrip(scheme, values, {2 * kRows, kColumns, 0, 0, kRows}, Searching(scheme, weights));
    const Floats second(values.begin() + kCount, values.end());
    const QuantizeOptions options = Searching(scheme, {&weights[kColumns], kColumns});
    const Floats alone = RoundTrip(scheme, second, {kRows, kColumns}, options);
    EXPECT_EQ(Floats(stack.begin() + kCount, stack.end()), alone);

    const auto transposed = [](const Floats& x) {
      Floats out(kCount);
      for (std::size_t i = 0; i < kCount; ++i) out[i % kColumns * kRows + i / kColumns] = x[i];
      return out;
    };
    scheme.layout.transposed = true;
    EXPECT_EQ(RoundTrip(scheme, transposed(second), {kColumns, kRows}, options), transposed(alone));
  }
}

TEST(Importance, IsCopiedByAPlan) {
  const Scheme scheme = *SchemeFromName("int4-g64");
  const Floats values = Normal(8 * 64);
  Floats weights = UnevenWeights(64), back(values.size());
  const Floats expected = RoundTrip(scheme, values, {8, 64}, Searching(scheme, weights));
  const QuantizePlan plan =
      *QuantizePlan::Create(scheme, PrimitiveType::kF32, Searching(scheme, weights));
  std::fill(weights.begin(), weights.end(), 1.0f);
  QuantizedStorage storage(scheme, {8, 64}), wider(scheme, {4, 128});
  ASSERT_TRUE(IsOk(plan.Quantize(values, {8, 64}, storage.parts())));
  ASSERT_TRUE(IsOk(Decode(storage.matrix(), back)));
  EXPECT_EQ(back, expected);
  EXPECT_TRUE(IsInvalid(plan.Quantize(values, {4, 128}, wider.parts()),
                        "the count is 64, but there are 128 columns"));
}

TEST(Importance, ThatMakesNoSenseIsRefused) {
  const Scheme scheme = *SchemeFromName("int8-row");
  const MatrixShape shape = {4, 2, 0, 0, 2};
  const Floats values = Normal(8);
  QuantizedStorage storage(scheme, shape);
  const auto quantize = [&](const Floats& weights, ScaleRule rule = ScaleRule::kSearch) {
    QuantizeOptions options = {rule};
    options.importance = weights;
    return Quantize(scheme, values, shape, storage.parts(), options);
  };
  EXPECT_TRUE(IsOk(quantize({0, -0.0f})));
  EXPECT_TRUE(
      IsInvalid(quantize({1, 1, 1}), "the count is 3, but there are 2 columns in each of 2"));
  EXPECT_TRUE(IsInvalid(quantize({1, -1}), "weight 1 is -1"));
  EXPECT_TRUE(IsInvalid(quantize({HUGE_VALF, 1}), "weight 0 is inf"));
  EXPECT_TRUE(IsInvalid(quantize({1, NAN}), "weight 1 is nan"));
  EXPECT_TRUE(
      IsInvalid(quantize({1, 1}, ScaleRule::kNearest), "does not go with the rule nearest"));
}

}  // namespace
}  // namespace numcast::test
