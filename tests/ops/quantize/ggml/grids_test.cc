// The grid types. Their bytes are numcast's own, so the encoders are held to ggml's errors.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "numcast/quantize.h"
#include "ops/quantize/ggml/grid_reference.h"
#include "ops/quantize/ggml/grid_samples.h"
#include "ops/quantize/ggml/hard_values.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using testing::Each;
using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;

constexpr std::size_t kBlock = 256;

struct Facts {
  int code;
  double most;  // The largest value, in units of d.
  // The rest is ggml's, as tests/peers/ggml_grid_check.cc prints it. The errors are for normal and
  // for heavy tails, with importance and then without. ggml refuses the cases that have 0.
  std::uint64_t checksum;
  double errors[4];
};

constexpr Facts kFacts[] = {
    {16, 31 * 43 / 8.0, 0xf104b61aba9dd180, {0.01904, 0.0637, 0, 0}},
    {17, 31 * 43 / 8.0, 0xf8be5da1b27527c8, {0.01485, 0.04528, 0, 0}},
    {18, 31 * 62 / 4.0, 0x4dd09e1e0fed4268, {0.004754, 0.01643, 0.04508, 0.07946}},
    {19, 15 * 1.125, 0x6e1088c1d0049940, {0.05126, 0.1298, 0, 0}},
    {21, 31 * 15, 0x5dd0695b4287efd0, {0.003689, 0.01204, 0.02726, 0.04764}},
    {22, 31 * 43 / 8.0, 0xf3b708421754294c, {0.01097, 0.0406, 0.06986, 0.1583}},
    {29, 15 * 1.125, 0x27fb77077ab5ec60, {0.03608, 0.08598, 0.3344, 0.3446}},
};

void PrintTo(const Facts& facts, std::ostream* out) { *out << FindGgmlType(facts.code)->name; }

class GridType : public testing::TestWithParam<Facts> {
 protected:
  QuantizePlan Plan(const Floats& importance = {}) const {
    QuantizeOptions options;
    options.importance = importance;
    return *QuantizePlan::Create(scheme, PrimitiveType::kF32, options);
  }

  // The values are one row.
  Bytes Encoded(const Floats& values, const Floats& importance) const {
    Bytes bytes(values.size() / kBlock * type.block_bytes, 0xa5);
    const QuantizePlan plan = Plan(importance);
    const HostileFloatMode hostile;
    plan.QuantizeUnchecked(values.data(), 1, values.size(), bytes.data());
    return bytes;
  }
  Floats Decoded(const Bytes& bytes) const {
    Floats values(bytes.size() / type.block_bytes * kBlock, 77);
    const QuantizePlan plan = Plan();
    const HostileFloatMode hostile;
    plan.DequantizeUnchecked(bytes.data(), nullptr, nullptr, 1, values.size(), values.data());
    return values;
  }
  Floats ByReference(const Bytes& bytes) const {
    Floats values;
    for (std::size_t first = 0; first < bytes.size(); first += type.block_bytes) {
      const GridBlock block(type.name, &bytes[first]);
      for (unsigned i = 0; i < kBlock; ++i) values.push_back(block.Value(i));
    }
    return values;
  }
  Floats RoundTrip(const Floats& values, const Floats& importance) const {
    return Decoded(Encoded(values, importance));
  }
  Floats RoundTrip(const Floats& values) const {
    return RoundTrip(values, SampleImportance(values.size()));
  }

  const Facts& facts = GetParam();
  const GgmlType& type = *FindGgmlType(facts.code);
  const Scheme scheme = SchemeOf(type);
};

bool HaveSameBits(const Floats& a, const Floats& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
}

TEST_P(GridType, DecodesAnyBytes) {
  Bytes bytes = RandomBlocks(type.block_bytes, ThinnedOut() ? 16 : 128);
  // Zero, subnormal and infinite scales of both signs, for all types but iq1_m.
  for (std::size_t i = 0; i < 6; ++i) {
    constexpr std::uint8_t kHighBytes[] = {0x00, 0x80, 0x01, 0x83, 0x7c, 0xfc};
    bytes[i * type.block_bytes] = 0;
    bytes[i * type.block_bytes + 1] = kHighBytes[i];
  }
  const Floats expected = ByReference(bytes);
  ForEachBackend([&] { EXPECT_TRUE(HaveSameBits(Decoded(bytes), expected)); });
}

// The reference shares the grids with the library, so this is what checks their rows.
TEST_P(GridType, HasTheGridOfGgml) {
  EXPECT_EQ(Checksum(Decoded(RandomBlocks(type.block_bytes, kBlocksForEveryRow))), facts.checksum);
}

TEST_P(GridType, ErrsNoMoreThanGgml) {
  for (std::size_t i = 0; i < std::size(facts.errors); ++i) {
    if (facts.errors[i] == 0 || (i > 0 && ThinnedOut())) continue;
    const Floats values = SampleValues(i % 2 == 0 ? Tails::kNormal : Tails::kHeavy, kSampleValues);
    const Floats importance = i < 2 ? SampleImportance(kSampleValues) : Floats();
    EXPECT_LE(RelativeError(values, RoundTrip(values, importance), importance), facts.errors[i])
        << i;
  }
}

TEST_P(GridType, NeedsImportanceWhereGgmlDoes) {
  const Floats values(kBlock, 1);
  QuantizedStorage storage(scheme, {1, kBlock});
  const absl::Status status = Quantize(scheme, values, {1, kBlock}, storage.parts());
  if (facts.errors[2] != 0) {
    EXPECT_TRUE(IsOk(status));
  } else {
    EXPECT_THAT(std::string(status.message()),
                testing::HasSubstr(std::string(type.name) + " needs importance"));
  }
}

TEST_P(GridType, ImportanceLowersTheWeightedErrorAtAnyMagnitude) {
  const Floats values = SampleValues(Tails::kNormal, 8 * kBlock);
  const Floats importance = SampleImportance(values.size()), ones(values.size(), 1);
  const double unweighted = RelativeError(values, RoundTrip(values, ones), importance);
  for (const float size : {1.0f, 0x1p-140f, 0x1p112f}) {
    Floats scaled = importance;
    for (float& weight : scaled) weight *= size;
    EXPECT_LT(RelativeError(values, RoundTrip(values, scaled), importance), 0.8 * unweighted)
        << size;
  }
}

TEST_P(GridType, ValuesWithoutWeightAreKept) {
  const Floats values = SampleValues(Tails::kNormal, 4 * kBlock);
  const double usual = RelativeError(values, RoundTrip(values, Floats(values.size(), 1)), {});
  Floats importance(values.size(), 0);
  EXPECT_LT(RelativeError(values, RoundTrip(values, importance), {}), 1.05 * usual);
  for (std::size_t i = 0; i < values.size(); i += kBlock) std::fill_n(&importance[i], 32, 1.0f);
  EXPECT_LT(RelativeError(values, RoundTrip(values, importance), {}), 1.3 * usual);
}

TEST_P(GridType, KeepsItsErrorFromSubnormalScalesToTheLargest) {
  const Floats values = SampleValues(Tails::kNormal, 2 * kBlock), ones(values.size(), 1);
  const double usual = RelativeError(values, RoundTrip(values, ones), {});
  for (int exponent = -10; exponent <= 23; exponent += 3) {
    Floats scaled = values;
    for (float& value : scaled) value = std::ldexp(value, exponent);
    EXPECT_LT(RelativeError(scaled, RoundTrip(scaled, ones), {}), 1.25 * usual) << exponent;
  }
}

TEST_P(GridType, HardValuesGiveOneResultThatBeatsZeros) {
  const Floats values = HardValues(1).Blocks(ThinnedOut() ? 10 : 80, kBlock);
  const Floats ones(values.size(), 1);
  const Bytes bytes = Encoded(values, ones);
  const Floats decoded = Decoded(bytes);
  for (std::size_t first = 0; first < values.size(); first += kBlock) {
    // This allows for the search's favouring large values, and for the least step of d.
    double gain = kBlock * 0x1p-48;
    for (std::size_t i = first; i < first + kBlock; ++i) {
      ASSERT_LT(std::abs(decoded[i]), std::ldexp(1, type.reach)) << i;
      gain += double{decoded[i]} * (2.5 * values[i] - decoded[i]);
    }
    EXPECT_GE(gain, 0) << "block " << first / kBlock;
  }
  ForEachBackend([&] { EXPECT_EQ(Encoded(values, ones), bytes); });
}

TEST_P(GridType, SaturatesBeyondItsReach) {
  const auto most = static_cast<float>(65504 * facts.most);
  for (const float huge : {std::numeric_limits<float>::max(), 2 * most}) {
    Floats values(kBlock, huge);
    std::fill_n(values.begin(), kBlock / 2, -huge);
    const Floats decoded = RoundTrip(values);
    for (std::size_t i = 0; i < kBlock; ++i) {
      // No row need have the top level throughout, but every level is above a sixteenth of it.
      ASSERT_GT(values[i] < 0 ? -decoded[i] : decoded[i], most / 16) << i;
      ASSERT_LE(std::abs(decoded[i]), most);
    }
  }
}

TEST_P(GridType, ZerosAndNegligibleValuesDecodeAsZeros) {
  for (const float value : {0.0f, -0.0f, 0x1p-149f, -0x1p-30f}) {
    EXPECT_THAT(RoundTrip(Floats(kBlock, value)), Each(0.0f));
  }
}

TEST_P(GridType, NaNOrInfinitySpoilsJustItsOwnBlock) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const float special : {kInfinity, -kInfinity, internal::BitCast<float>(0xffc00001u)}) {
    Floats values(3 * kBlock, 1);
    values[special > 0 ? kBlock : 2 * kBlock - 1] = special;
    const Floats decoded = RoundTrip(values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(std::isnan(decoded[i]), i / kBlock == 1) << i;
    }
  }
}

TEST_P(GridType, StaysInsideArraysOfAnyAlignment) {
  const Floats values = SampleValues(Tails::kHeavy, 2 * kBlock);
  const Floats importance = SampleImportance(values.size());
  const Bytes bytes = Encoded(values, importance);
  const Floats decoded = ByReference(bytes);
  const std::size_t wide_size = values.size() * sizeof(float);
  const GuardedBuffer wide(wide_size + 1), narrow(bytes.size() + 1);
  ForEachBackend([&] {
    const QuantizePlan plan = Plan(importance);
    for (const std::size_t slack : {0u, 1u}) {
      std::byte* floats = wide.Back(wide_size + slack).data();
      std::byte* blocks = narrow.Back(bytes.size() + slack).data();
      std::memcpy(floats, values.data(), wide_size);
      plan.QuantizeUnchecked(floats, 1, values.size(), blocks);
      ASSERT_EQ(std::memcmp(blocks, bytes.data(), bytes.size()), 0);
      plan.DequantizeUnchecked(blocks, nullptr, nullptr, 1, values.size(), floats);
      ASSERT_EQ(std::memcmp(floats, decoded.data(), wide_size), 0);
    }
  });
}

// The threads list the neighbours of the same cells at the same time.
TEST_P(GridType, ThreadsAgree) {
  Floats values = SampleValues(Tails::kNormal, 8 * kBlock);
  std::reverse(values.begin(), values.end());
  const Floats importance = SampleImportance(values.size());
  Bytes by_other;
  std::thread other([&] { by_other = Encoded(values, importance); });
  const Bytes by_this = Encoded(values, importance);
  other.join();
  EXPECT_EQ(by_this, by_other);
  EXPECT_EQ(by_this, Encoded(values, importance));
}

INSTANTIATE_TEST_SUITE_P(, GridType, testing::ValuesIn(kFacts), [](const auto& test) {
  return std::string(FindGgmlType(test.param.code)->name);
});

}  // namespace
}  // namespace numcast::test
