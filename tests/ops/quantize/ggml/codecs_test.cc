#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "numcast/quantize.h"
#include "ops/quantize/ggml/hard_values.h"
#include "ops/quantize/ggml/reference.h"
#include "support/backends.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using testing::Each;
using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;

constexpr float kMax = std::numeric_limits<float>::max();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

const GgmlType& Named(std::string_view name) {
  return *std::find_if(std::begin(kGgmlTypes), std::end(kGgmlTypes),
                       [&](const GgmlType& format) { return format.name == name; });
}

// ForEachBackend leaves out the reference back end.
void ForEachBuild(const std::function<void()>& body) {
  ForEachBackend(body);
  const Build before = Build::Active();
  SCOPED_TRACE(kReferenceBuild.name());
  ASSERT_TRUE(kReferenceBuild.Activate());
  body();
  ASSERT_TRUE(before.Activate());
}

QuantizePlan PlanOf(const GgmlType& format, const QuantizeOptions& options = {}) {
  return *QuantizePlan::Create(*SchemeFromGgmlType(format.code), PrimitiveType::kF32, options);
}

QuantizeOptions With(const Floats& importance, GgmlEncoder encoder = GgmlEncoder::kFile) {
  QuantizeOptions options;
  options.importance = importance;
  options.ggml_encoder = encoder;
  return options;
}

// As one row.
void Encode(const GgmlType& format, const void* in, void* out, std::size_t blocks,
            const QuantizeOptions& options = {}) {
  const QuantizePlan plan = PlanOf(format, options);
  const HostileFloatMode hostile;
  plan.QuantizeUnchecked(in, 1, blocks * format.block_values, out);
}
void Decode(const GgmlType& format, const void* in, void* out, std::size_t blocks) {
  const QuantizePlan plan = PlanOf(format);
  const HostileFloatMode hostile;
  plan.DequantizeUnchecked(in, nullptr, nullptr, blocks, format.block_values, out);
}

Bytes Encoded(const GgmlType& format, const Floats& values, const QuantizeOptions& options) {
  const std::size_t blocks = values.size() / format.block_values;
  Bytes bytes(blocks * format.block_bytes, 0xa5);
  Encode(format, values.data(), bytes.data(), blocks, options);
  return bytes;
}
Floats Decoded(const GgmlType& format, const Bytes& bytes) {
  const std::size_t blocks = bytes.size() / format.block_bytes;
  Floats values(blocks * format.block_values, 77);
  Decode(format, bytes.data(), values.data(), blocks);
  return values;
}

template <typename T>
std::vector<T> Block(const std::vector<T>& all, std::size_t index, std::size_t size) {
  return {all.data() + index * size, all.data() + (index + 1) * size};
}

Floats DecodedByReference(const GgmlType& format, const Bytes& bytes) {
  Floats out;
  for (std::size_t i = 0; i < bytes.size() / format.block_bytes; ++i) {
    const Floats block = DecodeGgmlBlock(format.name, Block(bytes, i, format.block_bytes));
    out.insert(out.end(), block.begin(), block.end());
  }
  return out;
}

// Compares bits, and shows the first block that differs.
template <typename T>
void ExpectSameBlocks(const std::vector<T>& got, const std::vector<T>& expected, std::size_t size) {
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t i = 0; i < got.size() / size; ++i) {
    ASSERT_EQ(std::memcmp(&got[i * size], &expected[i * size], size * sizeof(T)), 0)
        << "block " << i << " is " << testing::PrintToString(Block(got, i, size)) << ", not "
        << testing::PrintToString(Block(expected, i, size));
  }
}

// Returns the decoded values.
Floats ExpectLikeReference(const GgmlType& format, const Floats& values,
                           const Floats& importance = {},
                           GgmlEncoder encoder = GgmlEncoder::kFile) {
  const Bytes bytes = EncodeGgmlRow(format.name, values, importance, encoder == GgmlEncoder::kX86);
  const Floats decoded = DecodedByReference(format, bytes);
  ForEachBuild([&] {
    ExpectSameBlocks(Encoded(format, values, With(importance, encoder)), bytes, format.block_bytes);
    ExpectSameBlocks(Decoded(format, bytes), decoded, format.block_values);
  });
  return decoded;
}

bool IsFinite(float value) { return std::isfinite(value); }

class GgmlCodec : public testing::TestWithParam<GgmlType> {
 protected:
  const GgmlType& format = GetParam();
  const std::size_t size = format.block_values;
};

TEST_P(GgmlCodec, HardValuesMatchTheReferenceAndStayFinite) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    if (seed > 0 && ThinnedOut()) continue;
    const Floats values = HardValues(seed).Blocks(size == 32 ? 150 : 25, size);
    EXPECT_THAT(ExpectLikeReference(format, values), Each(testing::Truly(IsFinite)));
  }
}

TEST_P(GgmlCodec, ValuesBeyondItsReachKeepTheirSigns) {
  for (const float huge : {kMax, 0x1p31f, 3e8f}) {
    Floats values(2 * size, huge);
    std::fill_n(values.begin(), size / 2, -huge);
    const Floats decoded = ExpectLikeReference(format, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_TRUE(IsFinite(decoded[i]) && std::abs(decoded[i]) >= 6 * 448) << decoded[i];
      ASSERT_EQ(decoded[i] < 0, values[i] < 0) << i;
    }
  }
}

TEST_P(GgmlCodec, ZerosDecodeAsZeros) {
  Floats values(3 * size, 0.0f);
  std::fill_n(values.begin(), size + 1, -0.0f);
  EXPECT_THAT(ExpectLikeReference(format, values), Each(0.0f));
}

TEST_P(GgmlCodec, NaNOrInfinitySpoilsJustItsOwnBlock) {
  const float specials[] = {kInfinity, -kInfinity, internal::BitCast<float>(0xffc00001u),
                            internal::BitCast<float>(0x7fffffffu)};
  // Each place in a block comes up, and each place in a batch.
  const std::size_t spacing = size == 256 ? 3 : size == 128 ? 5 : 35;
  Floats values(spacing * size * size);
  for (std::size_t i = 0; i < size; ++i) {
    values[i * spacing * size + i] = specials[(i + i / 4) % 4];
    values[(i * spacing + 1) * size + i] = 1;
  }
  if (size >= 128) values.resize(24 * spacing * size);
  const Floats decoded = ExpectLikeReference(format, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(std::isnan(decoded[i]), i / size % spacing == 0) << i;
  }
}

TEST_P(GgmlCodec, DecodesAnyBytes) {
  std::mt19937 random(1);
  Bytes bytes((size == 256 ? 256 : 1024) * format.block_bytes);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  // Every byte comes up in the first and the last two places, which hold the scales.
  for (std::size_t i = 0; i < 256; ++i) {
    std::uint8_t* const block = &bytes[i * format.block_bytes];
    block[0] = block[1] = block[format.block_bytes - 1] = static_cast<std::uint8_t>(i);
    if (i % 4 == 0 && format.block_bytes % 2 == 0) block[0] = block[format.block_bytes - 2] = 0;
  }
  const Floats expected = DecodedByReference(format, bytes);
  ForEachBuild([&] { ExpectSameBlocks(Decoded(format, bytes), expected, size); });
}

TEST_P(GgmlCodec, StaysInsideArraysOfAnyLengthAndAlignment) {
  const std::size_t most = size == 256 ? 5 : size == 128 ? 21 : 66;
  const Floats values = HardValues(99).Blocks(most, size);
  const Bytes bytes = EncodeGgmlRow(format.name, values);
  const Floats decoded = DecodedByReference(format, bytes);
  const GuardedBuffer wide(4 * values.size() + 1), narrow(bytes.size() + 1);
  ForEachBackend([&] {
    for (std::size_t blocks = 0; blocks <= most; blocks += blocks < 9 || blocks >= 63 ? 1 : 6) {
      const std::size_t wide_size = 4 * size * blocks, narrow_size = format.block_bytes * blocks;
      const std::pair<std::byte*, std::byte*> places[] = {
          {wide.Front(wide_size).data(), narrow.Front(narrow_size).data()},
          {wide.Back(wide_size).data(), narrow.Back(narrow_size).data()},
          {wide.Back(wide_size + 1).data(), narrow.Back(narrow_size + 1).data()}};
      for (const auto& [floats, codes] : places) {
        std::memcpy(floats, values.data(), wide_size);
        Encode(format, floats, codes, blocks);
        ASSERT_EQ(std::memcmp(codes, bytes.data(), narrow_size), 0) << blocks;
        Decode(format, codes, floats, blocks);
        ASSERT_EQ(std::memcmp(floats, decoded.data(), wide_size), 0) << blocks;
      }
    }
  });
}

class WeightedGgmlCodec : public GgmlCodec {};

// Each row has its own magnitude, since that of a whole row goes into some weights.
TEST_P(WeightedGgmlCodec, HardValuesAndWeightsMatchTheReferenceAndStayFinite) {
  for (unsigned seed = 0; seed < (size == 256 ? 6 : 30); ++seed) {
    if (seed > 0 && ThinnedOut()) continue;
    HardValues hard(seed);
    const Floats values = hard.Blocks(size == 256 ? 7 : seed == 0 ? 41 : 5, size);
    EXPECT_THAT(ExpectLikeReference(format, values, hard.Importance(values.size())),
                Each(testing::Truly(IsFinite)));
  }
}

Floats NormalValues(std::size_t count) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Floats values(count);
  for (float& value : values) value = normal(random);
  return values;
}

// Over the values from `first` up to `end`.
double SquaredError(const Floats& a, const Floats& b, std::size_t first, std::size_t end) {
  double sum = 0;
  for (std::size_t i = first; i < end; ++i) sum += std::pow(double{a[i]} - b[i], 2);
  return sum;
}

TEST_P(WeightedGgmlCodec, KeepsValuesWhoseWeightsAreZero) {
  const Floats values = NormalValues(512);
  const Floats plain = ExpectLikeReference(format, values);
  // Whole blocks, and then one group of a block.
  for (const std::size_t zeros : {512u, 32u}) {
    Floats importance(values.size(), 1.0f);
    std::fill_n(importance.begin(), zeros, 0.0f);
    const Floats weighted = ExpectLikeReference(format, values, importance);
    EXPECT_LT(SquaredError(weighted, values, 0, zeros), 2 * SquaredError(plain, values, 0, zeros));
  }
}

TEST_P(WeightedGgmlCodec, NaNSpoilsJustItsOwnBlock) {
  Floats values = NormalValues(3 * size);
  values[size + 1] = std::numeric_limits<float>::quiet_NaN();
  const Floats decoded = ExpectLikeReference(format, values, Floats(values.size(), 1.0f));
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(std::abs(decoded[i] - values[i]) < 1.5f, i / size != 1) << i;
  }
}

// A stack of two matrices with a set of weights for each, in slices that cut its rows.
TEST_P(WeightedGgmlCodec, EachRowHasItsOwnWeightsInAnyLayout) {
  constexpr std::size_t kHeight = 3, kRows = 2 * kHeight;
  const std::size_t columns = size == 256 ? 768 : 608, stride = columns + 8;
  const Floats normal = NormalValues(kRows * columns);
  const Floats importance = HardValues(1).Importance(2 * columns);
  std::vector<double> dense, strided(kRows * stride), transposed(kRows * columns);
  Bytes expected;
  for (std::size_t row = 0; row < kRows; ++row) {
    Floats values = Block(normal, row, columns);
    values.back() *= static_cast<float>(30 * row);
    const Bytes bytes =
        EncodeGgmlRow(format.name, values, Block(importance, row / kHeight, columns));
    expected.insert(expected.end(), bytes.begin(), bytes.end());
    dense.insert(dense.end(), values.begin(), values.end());
    for (std::size_t i = 0; i < columns; ++i) {
      strided[row * stride + i] = transposed[i * kRows + row] = values[i];
    }
  }
  const std::pair<const std::vector<double>&, MatrixShape> layouts[] = {
      {dense, {kRows, columns, 0, 0, kHeight}},
      {strided, {kRows, columns, stride, 0, kHeight}},
      {transposed, {kRows, columns, 0, 0, kHeight, kRows}}};
  for (const auto& [values, shape] : layouts) {
    for (const std::size_t slices : {1u, 4u, 9u}) {
      Bytes bytes(expected.size());
      for (std::size_t i = 0; i < slices; ++i) {
        ASSERT_TRUE(IsOk(Quantize(*SchemeFromGgmlType(format.code), values, shape, {bytes},
                                  With(importance), {i, slices})));
      }
      ExpectSameBlocks(bytes, expected, format.block_bytes);
    }
  }
}

std::vector<GgmlType> TypesWithReferences() {
  std::vector<GgmlType> types;
  for (const GgmlType& type : kGgmlTypes) {
    if (HasGgmlReference(type.name)) types.push_back(type);
  }
  return types;
}

std::string NameOf(const testing::TestParamInfo<GgmlType>& test) {
  std::string name(test.param.name);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(, GgmlCodec, testing::ValuesIn(TypesWithReferences()), NameOf);
INSTANTIATE_TEST_SUITE_P(, WeightedGgmlCodec,
                         testing::Values(Named("q4_0"), Named("q4_1"), Named("q5_0"), Named("q5_1"),
                                         Named("q2_k"), Named("q3_k"), Named("q4_k"), Named("q5_k"),
                                         Named("q6_k"), Named("iq4_nl"), Named("iq4_xs")),
                         NameOf);

TEST(GgmlCodecs, TypesWithoutASearchIgnoreImportance) {
  const Floats values = NormalValues(256), importance = HardValues(1).Importance(256);
  for (const char* name : {"q8_0", "q8_k", "tq1_0", "tq2_0", "q1_0", "q2_0", "ggml-mxfp4"}) {
    EXPECT_EQ(Encoded(Named(name), values, With(importance)), EncodeGgmlRow(name, values)) << name;
  }
}

// Up to four blocks have a kernel of their own.
TEST(GgmlCodecs, X86EncodersMatchTheReference) {
  for (const char* name : {"q8_0", "q8_1", "iq4_nl"}) {
    SCOPED_TRACE(name);
    HardValues hard(1);
    for (std::size_t round = 0; round < 40; ++round) {
      const Floats values = hard.Blocks(round == 0 ? 150 : 1 + round % 4, 32);
      ExpectLikeReference(Named(name), values, {}, GgmlEncoder::kX86);
    }
  }
}

// A block that starts with these values, and goes on with zeros.
Floats Starting(std::string_view type, Floats values) {
  values.resize(Named(type).block_values);
  return values;
}

void ExpectDecodes(std::string_view type, const Floats& values, const Floats& expected) {
  const Floats decoded = ExpectLikeReference(Named(type), Starting(type, values));
  EXPECT_EQ(Block(decoded, 0, expected.size()), expected) << type;
}

TEST(GgmlCodecs, TiesGoAsInGgml) {
  ExpectDecodes("q8_0", {127, 0.5f, -2.5f, 0.49999997f}, {127, 1, -3, 0});
  ExpectDecodes("q8_k", {127, 0.5f, -2.5f, 1.5f}, {127, 0, -2, 2});
  ExpectDecodes("tq1_0", {2, 1, -1, 0.99999994f}, {2, 2, -2, 0});
  ExpectDecodes("q1_0", {-64, 64, -0.0f}, {-1, 1, 1});
  ExpectDecodes("q4_0", {-8, 8, 0.5f, -0.5f}, {-8, 7, 1, 0});
  ExpectDecodes("q4_0", {8, -8, 0.5f, -0.5f}, {8, -7, 0, -1});
  ExpectDecodes("ggml-mxfp4", {5, -3.5f, 0.25f, 0.25000003f, 1.75f}, {4, -3, 0, 0.5f, 1.5f});
}

// With a peak of 127 one trial multiplies by -1, so it meets these midpoints exactly. With one of
// each sign, no other trial has its elements.
TEST(GgmlCodecs, Iq4NlTrialsSendTiesUp) {
  constexpr float kNegatedLevels[] = {104, 83, 65, 49, 35, 22, -25, -38, -53, -69, -89, -113};
  constexpr float kNegatedMidpoints[] = {115.5f, 93.5f, 74, 57, -45.5f, -61, -79, -101};
  std::mt19937 random(1);
  Floats values;
  for (std::size_t block = 0; block < 64; ++block) {
    values.insert(values.end(),
                  {127, kNegatedMidpoints[block % 4], kNegatedMidpoints[4 + block / 4 % 4]});
    while (values.size() % 32 != 0) values.push_back(kNegatedLevels[random() % 12]);
  }
  ExpectLikeReference(Named("iq4_nl"), values);
}

TEST(GgmlCodecs, ScalesStopAtTheEndOfTheirRange) {
  ExpectDecodes("q8_0", {1e9f, -1e9f, 65504}, {127 * 65504, -127 * 65504, 65504});
  ExpectDecodes("q4_0", {1e6f, -1e6f}, {8 * 65504, -7 * 65504});
  ExpectDecodes("q4_1", {-1e6f, 1e6f, 0}, {-65504, 14 * 65504, 0});
  ExpectDecodes("ggml-mxfp4", {kMax}, {0x1.8p127f});
  ExpectDecodes("ggml-mxfp4", {0x1p-127f, 0x1p-149f}, {0x1p-127f, 0});
  ExpectDecodes("ggml-nvfp4", {1e20f, -1e20f}, {6 * 448, -6 * 448});
  ExpectDecodes("q8_k", {kMax}, {0x1.fffffcp127f});
}

TEST(GgmlCodecs, NvFp4UsesTheScalesThatGgmlSkips) {
  ExpectDecodes("ggml-nvfp4", {1500, 1500}, {1536, 1536});  // ggml gives 1344.
}

TEST(GgmlCodecs, MxFp4RoundsItsLogarithmAsGgmlDoes) {
  Floats values;
  for (int exponent = -126; exponent < 128; ++exponent) {
    for (const int places : {0, 1, 2, 4, 5, 10, 11, 21, 22, 43, 44, 88}) {
      const auto last_of_binade = static_cast<std::uint32_t>(exponent + 128) << 23;
      values.resize(values.size() + 32);
      values.back() = internal::BitCast<float>(last_of_binade - 1 - static_cast<unsigned>(places));
    }
  }
  ExpectLikeReference(Named("ggml-mxfp4"), values);
  ExpectDecodes("ggml-mxfp4", {std::nextafter(1024.0f, 0.0f)}, {1024});
}

}  // namespace
}  // namespace numcast::test
