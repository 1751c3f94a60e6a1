// Stochastic rounding from f32, which has kernels of its own. cast_api_test.cc starts from f64.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "numcast/cast.h"
#include "numcast/scalar/value.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

TEST(StochasticCast, FromF32IsUnbiasedBetweenSubnormals) {
  constexpr std::size_t kCount = 1 << 16;
  const std::pair<Type, float> least_values[] = {
      {Type::kBF16, 0x1p-133f}, {Type::kF16, 0x1p-24f}, {Type::kF8E5M2, 0x1p-16f}};
  ForEachBackend([&] {
    for (const auto& [type, least] : least_values) {
      for (const float fraction : {0x1p-8f, 0.375f}) {
        if (ThinnedOut(4)) continue;
        std::vector<float> values(kCount, (2 + fraction) * least);
        std::vector<std::byte> bytes(2 * kCount);
        const MutableArrayView rounded(type, absl::MakeSpan(bytes), kCount);
        ASSERT_TRUE(IsOk(Cast(values, rounded, {Rounding::kStochastic})));
        ASSERT_TRUE(IsOk(Cast(rounded, values)));
        const double mean = std::accumulate(values.begin(), values.end(), 0.0) / kCount / least;
        // Five standard deviations.
        EXPECT_NEAR(mean, 2 + fraction, 5 * std::sqrt(fraction * (1 - fraction) / kCount))
            << Name(type);
      }
    }
  });
}

TEST(StochasticCast, KeepsEveryBF16) {
  std::vector<float> values;
  std::vector<std::uint64_t> codes;
  for (std::uint32_t code = 0; code < 1 << 16; ++code) {
    if (std::isnan(FromBits<float>(code << 16))) continue;
    values.push_back(FromBits<float>(code << 16));
    codes.push_back(code);
  }
  const std::vector<std::byte> expected = Encode(Type::kBF16, codes);
  ForEachBackend([&] {
    std::vector<std::byte> bytes(expected.size());
    ASSERT_TRUE(IsOk(Cast(values, {Type::kBF16, absl::MakeSpan(bytes), values.size()},
                          {Rounding::kStochastic})));
    EXPECT_TRUE(bytes == expected);
  });
}

// The generator changes its key every 2^33 values, and the index wraps at 2^64.
TEST(StochasticCast, AnySplitGivesTheSpecifiedBitsAcrossAChangeOfKey) {
  constexpr std::size_t kCount = 700;
  constexpr std::uint64_t kSeed = 11;
  constexpr std::uint32_t kMidpoint = 0x3f808000;
  const std::vector<float> values(kCount, FromBits<float>(kMidpoint));
  for (const std::uint64_t change : {std::uint64_t{1} << 33, std::uint64_t{0}}) {
    const std::uint64_t start = change - 333;
    std::vector<std::uint64_t> codes(kCount);
    for (std::size_t i = 0; i < kCount; ++i) {
      codes[i] = (kMidpoint + SpecifiedRandomBits(kSeed, start + i)) >> 16;
    }
    const std::vector<std::byte> expected = Encode(Type::kBF16, codes);
    ForEachBackend([&] {
      for (const std::size_t piece : {1u, 7u, 65u, 334u, 700u}) {
        std::vector<std::byte> bytes(expected.size());
        for (std::size_t first = 0; first < kCount; first += piece) {
          const auto in = absl::MakeSpan(values).subspan(first, piece);
          ASSERT_TRUE(
              IsOk(Cast(in, {Type::kBF16, absl::MakeSpan(bytes).subspan(2 * first), in.size()},
                        {Rounding::kStochastic, Overflow::kDefault, kSeed, start + first})));
        }
        EXPECT_TRUE(bytes == expected) << "pieces of " << piece << " from " << start;
      }
    });
  }
}

}  // namespace
}  // namespace numcast::test
