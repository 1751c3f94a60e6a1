#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "numcast/ggml_blocks.h"
#include "numcast/scalar/value.h"
#include "ops/quantize/arrays.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

// From the MX specification and NVIDIA's description of NVFP4.
struct Facts {
  Scheme format;
  Type element, scale;
  std::size_t block;
  double max;
  int mantissa_bits;
  double unit = 1;
  bool is_nv() const { return format == kNvFp4; }
};
const Facts kFacts[] = {{kMxFp8E4M3, Type::kF8E4M3FN, Type::kF8E8M0FNU, 32, 448, 3},
                        {kMxFp8E5M2, Type::kF8E5M2, Type::kF8E8M0FNU, 32, 57344, 2},
                        {kMxFp6E2M3, Type::kF6E2M3FN, Type::kF8E8M0FNU, 32, 7.5, 3},
                        {kMxFp6E3M2, Type::kF6E3M2FN, Type::kF8E8M0FNU, 32, 28, 2},
                        {kMxFp4, Type::kF4E2M1FN, Type::kF8E8M0FNU, 32, 6, 1},
                        {kMxInt8, Type::kS8, Type::kF8E8M0FNU, 32, 127. / 64, 6, 1. / 64},
                        {kNvFp4, Type::kF4E2M1FN, Type::kF8E4M3FN, 16, 6, 1}};

const Facts& FactsOf(const Scheme& format) {
  return *std::find_if(std::begin(kFacts), std::end(kFacts),
                       [&](const Facts& facts) { return facts.format == format; });
}

// Calls visit(first, end) for each block.
template <typename Visit>
void ForEachBlock(const Facts& facts, std::size_t count, std::size_t row, const Visit& visit) {
  if (row == 0) row = count;
  for (std::size_t start = 0; start < count; start += row) {
    for (std::size_t i = 0; i < row; i += facts.block) {
      visit(start + i, start + std::min(i + facts.block, row));
    }
  }
}

std::uint64_t ExpectedScale(const Facts& facts, double amax, Type values, const FlatCase& options) {
  if (!std::isfinite(amax)) return facts.is_nv() ? 0x7f : 0xff;
  if (facts.is_nv()) {
    const double scale = OddQuotient(amax, 6.0 * options.tensor_scale);
    const std::uint64_t code = CodeOf(facts.scale, std::clamp(scale, 0x1p-9, 448.0));
    const double top = 6.0 * ValueOf(facts.scale, code) * options.tensor_scale;
    if (std::isfinite(ValueOf(values, CodeOf(values, top)))) return code;
    // The largest scale under which 6 stays within the values' type.
    const double most = OddQuotient(ValueOf(values, MaxBits(values)), 6.0 * options.tensor_scale);
    return CodeOf(facts.scale, std::clamp(most, 0x1p-9, 448.0), Rounding::kDown);
  }
  if (amax == 0) return 0;
  if (options.scale_rule == ScaleRule::kEven) {
    const double place = std::ldexp(1, std::ilogb(amax) - facts.mantissa_bits);
    amax = std::round(amax / place) * place;
  }
  int exponent = std::ilogb(amax) - std::ilogb(facts.max);
  if (options.scale_rule == ScaleRule::kCeil && amax > std::ldexp(1, std::ilogb(amax))) ++exponent;
  if (options.scale_rule == ScaleRule::kRceil && amax > std::ldexp(facts.max, exponent)) ++exponent;
  return static_cast<std::uint64_t>(std::clamp(exponent, -127, 127) + 127);
}

struct Quantized {
  Codes elements, scales;
};

Quantized ExpectedBlocks(const Facts& facts, const std::vector<double>& values, Type type,
                         const FlatCase& options) {
  Quantized result;
  const Rounding rounding =
      options.rounding == Rounding::kDefault ? Rounding::kNearestEven : options.rounding;
  ForEachBlock(facts, values.size(), options.row_length, [&](std::size_t first, std::size_t end) {
    double amax = 0;
    for (std::size_t i = first; i < end; ++i) {
      amax = std::isnan(values[i]) ? HUGE_VAL : std::max(amax, std::abs(values[i]));
    }
    result.scales.push_back(ExpectedScale(facts, amax, type, options));
    const double scale = ValueOf(facts.scale, result.scales.back()) * options.tensor_scale;
    for (std::size_t i = first; i < end; ++i) {
      const double quotient =
          std::isnan(scale) ? 0 : std::clamp(OddQuotient(values[i], scale), -facts.max, facts.max);
      result.elements.push_back(CodeOf(facts.element, quotient / facts.unit, rounding,
                                       Overflow::kSaturate,
                                       SpecifiedRandomBits(options.seed, options.first_index + i)));
    }
  });
  return result;
}

void CheckQuantize(const Facts& facts, Encoding from, const Codes& codes, const FlatCase& options,
                   Packing packing = Packing::kDefault) {
  SCOPED_TRACE(testing::Message() << ToString(from) << " to " << ToString(facts.format) << ", "
                                  << Name(options.scale_rule.value_or(facts.format.scale_rule))
                                  << ", " << Name(options.rounding) << ", rows of "
                                  << options.row_length << ", count " << codes.size()
                                  << ", tensor scale " << options.tensor_scale);
  std::vector<double> values;
  for (const std::uint64_t code : codes) values.push_back(ValueOf(from.type, code));
  const Quantized expected = ExpectedBlocks(facts, values, from.type, options);
  const Array input(from, codes);
  const Array want_elements({facts.element, ByteOrder::kNative, packing}, expected.elements);
  const Array want_scales(facts.scale, expected.scales);
  ForEachBackend([&] {
    Array elements = want_elements.Blank();
    Array scales = want_scales.Blank();
    {
      const HostileFloatMode mode;
      ASSERT_TRUE(
          IsOk(QuantizeFlat(facts.format, input.In(), elements.Out(), scales.Out(), options)));
    }
    EXPECT_TRUE(SameBytes(scales, want_scales));
    EXPECT_TRUE(SameBytes(elements, want_elements));
  });
}

void CheckDequantize(const Facts& facts, const Quantized& blocks, Encoding to,
                     const FlatCase& options, Packing packing = Packing::kDefault) {
  SCOPED_TRACE(testing::Message() << ToString(facts.format) << " to " << ToString(to)
                                  << ", rows of " << options.row_length << ", count "
                                  << blocks.elements.size() << ", tensor scale "
                                  << options.tensor_scale);
  Codes expected;
  std::size_t block = 0;
  ForEachBlock(
      facts, blocks.elements.size(), options.row_length, [&](std::size_t first, std::size_t end) {
        const double scale = ValueOf(facts.scale, blocks.scales[block++]) * options.tensor_scale;
        for (std::size_t i = first; i < end; ++i) {
          const double element = ValueOf(facts.element, blocks.elements[i]) * facts.unit;
          expected.push_back(CodeOf(to.type, element * scale));
        }
      });
  const Array elements({facts.element, ByteOrder::kNative, packing}, blocks.elements);
  const Array scales(facts.scale, blocks.scales);
  const Array want(to, expected);
  ForEachBackend([&] {
    Array values = want.Blank();
    {
      const HostileFloatMode mode;
      ASSERT_TRUE(
          IsOk(DequantizeFlat(facts.format, elements.In(), scales.In(), values.Out(), options)));
    }
    EXPECT_TRUE(SameBytes(values, want));
  });
}

// Blocks whose maximum lies on or beside an edge of a scale rule, and whose other values lie on or
// beside the elements and their midpoints. With `extremes`, the blocks span the type's whole range
// and some are not finite; without, they suit the fused kernels.
Codes HardBlocks(const Facts& facts, Type type, std::size_t count, const FlatCase& options,
                 bool extremes) {
  std::mt19937_64 random(count + static_cast<unsigned>(facts.element));
  const auto pick = [&](int low, int high) {
    return low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1));
  };
  const std::uint64_t sign = std::uint64_t{1} << (BitWidth(type) - 1);
  const auto beside = [&](double value) {
    const std::uint64_t code = CodeOf(type, value, Rounding::kNearestEven, Overflow::kSaturate);
    return std::min(code + random() % 3 - (code != 0), MaxBits(type));
  };
  const bool is_f16 = type == Type::kF16;
  const double top = std::ldexp(facts.max, -std::ilogb(facts.max));
  const double edges[] = {1, top, 2 - std::ldexp(1, -facts.mantissa_bits - 1), 2, 1.0625 * top};
  Codes codes;
  ForEachBlock(facts, count, options.row_length, [&](std::size_t first, std::size_t end) {
    int exponent = pick(-10, 12) + std::ilogb(options.tensor_scale);
    if (extremes && pick(0, 1) == 0) {
      const int ends[] = {is_f16 ? pick(-25, -12) : pick(-150, -100), is_f16 ? 15 : 127,
                          is_f16 ? -14 : pick(-129, -125), is_f16 ? pick(-14, 15) : pick(-99, 127)};
      exponent = ends[pick(0, 3)];
    }
    const std::uint64_t amax =
        pick(0, 19) == 0 ? 0 : beside(std::ldexp(edges[pick(0, 4)], exponent));
    const double scale =
        ValueOf(facts.scale, ExpectedScale(facts, ValueOf(type, amax), type, options)) *
        options.tensor_scale * facts.unit;
    for (std::size_t i = first; i < end; ++i) {
      const std::uint64_t below = random() % MaxBits(facts.element);
      const double element = ValueOf(facts.element, below);
      const double next = ValueOf(facts.element, below + 1);
      const std::uint64_t choices[] = {beside(element * scale),
                                       beside((element + next) / 2 * scale), random() % (amax + 1),
                                       random() % 2};
      codes.push_back(std::min(choices[pick(0, 3)], amax) | (random() & sign));
    }
    const std::uint64_t not_finite = MaxBits(type) + 1 + random() % 2;
    codes[first + random() % (end - first)] =
        (extremes && pick(0, 29) == 0 ? not_finite : amax) | (random() & sign);
  });
  return codes;
}

// The extreme scales, which the fused kernels leave alone, come only in the first half.
Quantized RandomBlocks(const Facts& facts, std::size_t count, std::size_t row_length) {
  std::mt19937_64 random(count);
  Quantized blocks;
  ForEachBlock(facts, count, row_length, [&](std::size_t first, std::size_t end) {
    blocks.scales.push_back(first < count / 2 ? random() % 256 : 64 + random() % 128);
    for (; first < end; ++first)
      blocks.elements.push_back(random() >> (64 - BitWidth(facts.element)));
  });
  return blocks;
}

const float kTensorScales[] = {1, 0.1f, 3, 0x1.fffffep-20f, 0x1.234p-138f, 0x1.7ffffep120f};

// Each scale rule of an MX format, or several tensor scales.
std::vector<FlatCase> VariantsOf(const Facts& facts) {
  std::vector<FlatCase> variants;
  if (facts.is_nv()) {
    for (const float scale : kTensorScales) variants.emplace_back().tensor_scale = scale;
  } else {
    for (const ScaleRule rule : kMxRules) variants.emplace_back().scale_rule = rule;
  }
  return variants;
}

TEST(BlockSchemes, HaveTheirSpecifiedTypes) {
  for (const Facts& facts : kFacts) {
    EXPECT_EQ(facts.format.element, facts.element);
    EXPECT_EQ(facts.format.scale, facts.scale);
    EXPECT_EQ(facts.format.tile.columns, facts.block);
  }
  EXPECT_EQ(ScaleCount(kMxFp4, 0), 0u);
  EXPECT_EQ(ScaleCount(kMxFp4, 99), 4u);
  EXPECT_EQ(ScaleCount(kMxFp4, 99, 33), 6u);
  EXPECT_EQ(ScaleCount(kNvFp4, SIZE_MAX), SIZE_MAX / 16 + 1);
}

TEST(QuantizingBlocks, RoundsOnceUnderEveryScaleRule) {
  for (const Facts& facts : kFacts) {
    for (const FlatCase& options : VariantsOf(facts)) {
      for (const Type type : {Type::kF32, Type::kBF16, Type::kF16, Type::kF64}) {
        for (const bool extremes : {false, true}) {
          if (ThinnedOut(16)) continue;
          const std::size_t count = type == Type::kF32 ? 4096 : 2048;
          CheckQuantize(facts, type, HardBlocks(facts, type, count, options, extremes), options);
        }
      }
    }
  }
}

TEST(QuantizingBlocks, RoundsOnceInEveryMode) {
  for (const Facts& facts : kFacts) {
    for (int mode = 1; mode <= static_cast<int>(Rounding::kStochastic); ++mode) {
      if (ThinnedOut(4)) continue;
      FlatCase options;
      options.rounding = static_cast<Rounding>(mode);
      options.tensor_scale = facts.is_nv() ? (mode % 2 == 0 ? 0.1f : 0x1.8p100f) : 1;
      options.seed = 7;
      options.first_index = 12345;
      CheckQuantize(facts, Type::kF32, HardBlocks(facts, Type::kF32, 4096, options, true), options);
    }
  }
}

// The fused kernels take a chunk only if all its blocks suit them, so each chunk has one exponent.
TEST(QuantizingBlocks, IsExactWhereTheFusedKernelsGiveUp) {
  for (const Facts& facts : kFacts) {
    std::mt19937_64 random(1);
    Codes codes;
    for (std::uint64_t field = 0; field < 256; field += field < 38 || field > 252 ? 1 : 215) {
      for (int i = 0; i < 1024; ++i) {
        const std::uint64_t own = i % 32 == 0 ? field : random() % (field + 1);
        codes.push_back(own << 23 | (random() & 0x807fffff));
      }
    }
    CheckQuantize(facts, Type::kF32, codes,
                  {facts.is_nv() ? ScaleRule::kNearest : ScaleRule::kRceil});
  }
}

// Every bf16 up to the block's maximum, as it is and with a bit set below it.
TEST(QuantizingBlocks, RoundsEveryLeadingHalfOfAnF32) {
  for (const Facts& facts : kFacts) {
    Codes codes;
    for (std::uint64_t high = 0x3000; high < 0x4100; ++high) {
      if (ThinnedOut()) continue;
      for (const std::uint64_t low : {0u, 0x80000001}) {
        if (codes.size() % 16 == 0) codes.push_back(0x40ffffff);
        codes.push_back(high << 16 ^ low ^ high % 2 << 31);
      }
    }
    codes.resize(codes.size() + 1024);
    CheckQuantize(facts, Type::kF32, codes, {});
  }
}

// One value beside a boundary sends its whole block to the exact division, so each has only one.
TEST(NvFp4, EstimatesNoQuotientBesideABoundary) {
  const Facts& facts = FactsOf(kNvFp4);
  for (const float tensor_scale : {1.0f, 0.1f, 0x1.fdb976p-9f}) {
    Codes codes;
    for (std::uint64_t scale = 0x38; scale < 0x40; ++scale) {
      const double quantum = ValueOf(facts.scale, scale) * tensor_scale;
      for (int quarters = 1; quarters <= 20; ++quarters) {
        for (std::uint64_t step = 0; step < 7; ++step) {
          codes.push_back(CodeOf(Type::kF32, 5.9 * quantum));
          codes.push_back(CodeOf(Type::kF32, quarters / 4.0 * quantum) + step - 3);
          codes.resize(codes.size() + facts.block - 2);
        }
      }
    }
    for (const Rounding rounding : {Rounding::kNearestEven, Rounding::kUp}) {
      CheckQuantize(facts, Type::kF32, codes, {ScaleRule::kNearest, rounding, 0, tensor_scale});
    }
  }
}

TEST(Blocks, TakeAnyRowLengthAndEncoding) {
  const Packing packings[] = {Packing::kLowFirst, Packing::kHighFirst, Packing::kOnePerByte};
  const Encoding encodings[] = {Type::kF32,
                                Type::kBF16,
                                {Type::kF32, ByteOrder::kBig},
                                {Type::kF16, ByteOrder::kLittle},
                                Type::kF8E5M2};
  const std::size_t shapes[][2] = {{1, 1},    {1, 31},   {1, 1025}, {1, 3200}, {70, 1},
                                   {67, 3},   {41, 33},  {21, 48},  {19, 64},  {9, 250},
                                   {3, 2051}, {4, 2049}, {2, 2056}};
  std::size_t turn = 0;
  for (const Facts& facts : kFacts) {
    for (const auto& [rows, length] : shapes) {
      for (const Packing packing : packings) {
        if (ThinnedOut(16)) continue;
        const Encoding encoding = encodings[turn++ % std::size(encodings)];
        FlatCase options;
        options.row_length = rows == 1 ? 0 : length;
        options.rounding = turn % 7 == 0 ? Rounding::kStochastic : Rounding::kDefault;
        const std::size_t count = rows * length;
        CheckQuantize(facts, encoding, HardBlocks(facts, encoding.type, count, options, false),
                      options, packing);
        CheckDequantize(facts, RandomBlocks(facts, count, options.row_length), encoding, options,
                        packing);
      }
    }
  }
}

TEST(Blocks, StayWithinTheirBuffers) {
  const GuardedBuffer buffers[] = {GuardedBuffer(1 << 14), GuardedBuffer(1 << 14),
                                   GuardedBuffer(1 << 14)};
  ForEachBackend([&] {
    for (const Scheme& format : kMxAndNvSchemes) {
      for (const std::size_t count : {0u, 1u, 16u, 32u, 500u, 512u, 1024u, 1056u, 3072u}) {
        for (const Type type : {Type::kF32, Type::kBF16}) {
          const MutableArrayView values = ViewAtEnd(buffers[0], type, count);
          const MutableArrayView elements = ViewAtEnd(buffers[1], format.element, count);
          const MutableArrayView scales =
              ViewAtEnd(buffers[2], format.scale, ScaleCount(format, count));
          EXPECT_TRUE(IsOk(QuantizeFlat(format, values, elements, scales)));
          EXPECT_TRUE(IsOk(DequantizeFlat(format, elements, scales, values)));
          EXPECT_TRUE(IsOk(NvFp4TensorScale(values)));
        }
      }
    }
  });
}

TEST(DequantizingBlocks, RoundsEveryElementTimesEveryScaleOnce) {
  for (const Facts& facts : kFacts) {
    Quantized blocks;
    const std::uint64_t codes = std::uint64_t{1} << BitWidth(facts.element);
    for (std::uint64_t scale = 0; scale < 256; ++scale) {
      if (ThinnedOut(8)) continue;
      for (std::uint64_t i = 0; i < std::max<std::uint64_t>(codes, facts.block); ++i) {
        if (i % facts.block == 0) blocks.scales.push_back(scale);
        blocks.elements.push_back(i % codes);
      }
    }
    for (const Type type : {Type::kF32, Type::kBF16, Type::kF16, Type::kF64}) {
      CheckDequantize(facts, blocks, type, {});
      if (!facts.is_nv()) continue;
      // Times 1.5, the first two are ties of bf16 and f16 once rounded to f32, but not before.
      for (const float scale :
           {0x1.56aaacp0f, 0x1.558002p0f, 0.1f, 0x1.234p-138f, 0x1.7ffffep120f}) {
        FlatCase options;
        options.tensor_scale = scale;
        CheckDequantize(facts, blocks, type, options);
        CheckDequantize(facts, blocks, type, options, Packing::kOnePerByte);
      }
    }
  }
}

// The fused kernel takes a chunk only if all its scales suit it, so each chunk has one scale.
TEST(DequantizingBlocks, IsExactWhereTheFusedKernelGivesUp) {
  for (const Facts& facts : kFacts) {
    Quantized blocks;
    for (const std::uint64_t scale :
         {0u, 15u, 16u, 17u, 18u, 127u, 238u, 239u, 240u, 241u, 254u, 255u}) {
      blocks.scales.insert(blocks.scales.end(), 1024 / facts.block, scale);
      for (unsigned i = 0; i < 1024; ++i)
        blocks.elements.push_back(i % (1u << BitWidth(facts.element)));
    }
    CheckDequantize(facts, blocks, Type::kBF16, {});
  }
}

// The scale code of blocks that are all `value`. There are enough to reach the fused kernels.
int ScaleFor(const Scheme& format, float value, ScaleRule rule = ScaleRule::kFloor) {
  const std::vector<float> values(1024, value);
  Array elements(format.element, Codes(values.size()));
  Array scales(format.scale, Codes(ScaleCount(format, values.size())));
  EXPECT_TRUE(IsOk(QuantizeFlat(format, values, elements.Out(), scales.Out(), {rule})));
  return static_cast<int>(scales.bytes.back());
}

TEST(QuantizingBlocks, GivesTheWorkedScales) {
  ForEachBackend([] {
    // Narrowing this maximum, or taking its logarithm in f32, would give 0x7a.
    EXPECT_EQ(ScaleFor(kMxFp8E4M3, FromBits<float>(0x40ffffff)), 0x79);
    const float maxima[] = {5, 6.5, 7};
    const int codes[][3] = {{127, 127, 127}, {127, 127, 128}, {128, 128, 128}, {127, 128, 128}};
    for (const ScaleRule rule : kMxRules) {
      for (int i = 0; i < 3; ++i) {
        EXPECT_EQ(ScaleFor(kMxFp4, maxima[i], rule), codes[static_cast<int>(rule)][i]);
      }
      EXPECT_EQ(ScaleFor(kMxFp4, 0, rule), 0);
      EXPECT_EQ(ScaleFor(kMxFp4, -std::numeric_limits<float>::infinity(), rule), 0xff);
    }
  });
}

TEST(NvFp4, ZerosGetAFiniteScaleAndComeBack) {
  ForEachBackend([] {
    const std::vector<float> zeros(16);
    std::vector<Float4E2M1FN> elements(16);
    std::vector<Float8E4M3FN> scales(1);
    std::vector<float> back(16, 1);
    FlatCase options;
    options.tensor_scale = NvFp4TensorScale(zeros).value_or(0);
    ASSERT_TRUE(IsOk(QuantizeFlat(kNvFp4, zeros, elements, scales, options)));
    ASSERT_TRUE(IsOk(DequantizeFlat(kNvFp4, elements, scales, back, options)));
    EXPECT_EQ(ToBits(scales[0]), 1u);
    EXPECT_EQ(back, zeros);
  });
}

TEST(DequantizingBlocks, KnowsTheLeastAndTheNaNScale) {
  ForEachBackend([] {
    const Array ones(Type::kF8E4M3FN, Codes(64, 0x38));
    std::vector<float> values(64);
    ASSERT_TRUE(IsOk(
        DequantizeFlat(kMxFp8E4M3, ones.In(), Array(Type::kF8E8M0FNU, {0x00, 0xff}).In(), values)));
    EXPECT_EQ(ToBits(values[31]), 0x00400000u);
    EXPECT_EQ(ToBits(values[32]), 0x7fc00000u);
  });
}

TEST(NvFp4, TensorScaleFollowsTheLargestFiniteValue) {
  for (const Type type : {Type::kF32, Type::kBF16, Type::kF16, Type::kF64}) {
    for (const std::size_t place : {0u, 77u, 1023u, 2050u}) {
      Codes codes(2051, CodeOf(type, 20));
      codes[1] = CodeOf(type, -HUGE_VAL);
      codes[2] = CodeOf(type, std::nan(""));
      codes[place] = CodeOf(type, -21);
      const Array values(type, codes);
      ForEachBackend([&] {
        EXPECT_EQ(GatherStatistics(kNvFp4, values.In(), {1, 2051})->greatest, 21);
        EXPECT_EQ(NvFp4TensorScale(values.In()).value_or(0), 0x1p-7f);
      });
    }
  }
  const auto from_max = [](double max) {
    return ComputeTensorScale(kNvFp4, Statistics{0, max}).value_or(0);
  };
  const HostileFloatMode mode;
  EXPECT_EQ(ToBits(from_max(1)), 0x39c30c31u);
  EXPECT_EQ(ToBits(from_max(0x1p-149)), 1u);
  EXPECT_EQ(ToBits(from_max(1e300)), 0x7f7fffffu);
  for (const double max : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_EQ(from_max(max), 1);
  }
}

// Values in each gap of the element type, from the subnormal ones on, with its maximum in each
// block.
TEST(QuantizingBlocks, StochasticRoundingIsUnbiasedAndKeepsExactValues) {
  constexpr std::size_t kCount = 1 << 15;
  for (const Facts& facts : kFacts) {
    for (const std::uint64_t below : {std::uint64_t{0}, MaxBits(facts.element) - 1}) {
      const double low = ValueOf(facts.element, below) * facts.unit;
      const double gap = ValueOf(facts.element, below + 1) * facts.unit - low;
      std::vector<float> values(kCount, static_cast<float>(low + 0.3 * gap));
      for (std::size_t i = 0; i < kCount; i += 16) values[i] = static_cast<float>(facts.max);
      Array elements(facts.element, Codes(kCount));
      Array scales(facts.scale, Codes(kCount / facts.block));
      std::vector<float> back(kCount);
      FlatCase options;
      options.rounding = Rounding::kStochastic;
      ASSERT_TRUE(IsOk(QuantizeFlat(facts.format, values, elements.Out(), scales.Out(), options)));
      ASSERT_TRUE(IsOk(DequantizeFlat(facts.format, elements.In(), scales.In(), back)));
      double error = 0;
      for (std::size_t i = 0; i < kCount; ++i) error += (back[i] - values[i]) / gap;
      // Four standard deviations.
      EXPECT_LT(std::abs(error), 4 * std::sqrt(0.3 * 0.7 * kCount)) << ToString(facts.format);

      Array again = elements.Blank();
      options.seed = 1;
      ASSERT_TRUE(IsOk(QuantizeFlat(facts.format, back, again.Out(), scales.Out(), options)));
      EXPECT_TRUE(SameBytes(again, elements));
    }
  }
}

TEST(QuantizingBlocks, SlicesGiveTheBitsOfTheWhole) {
  const Facts& facts = FactsOf(kMxFp6E2M3);
  FlatCase options;
  options.rounding = Rounding::kStochastic;
  const Array values(Type::kF32, HardBlocks(facts, Type::kF32, 3000, options, false));
  const Quantized expected = RandomBlocks(facts, values.count, 0);
  Array whole(facts.element, expected.elements);
  Array scales(facts.scale, expected.scales);
  ASSERT_TRUE(IsOk(QuantizeFlat(facts.format, values.In(), whole.Out(), scales.Out(), options)));
  Array pieces = whole.Blank();
  for (std::size_t first = 0; first < values.count; first += 96) {
    const std::size_t count = std::min<std::size_t>(96, values.count - first);
    options.first_index = first;
    ASSERT_TRUE(IsOk(QuantizeFlat(
        facts.format, *values.In().Slice(first, count), *pieces.Out().Slice(first, count),
        *scales.Out().Slice(first / 32, ScaleCount(facts.format, count)), options)));
  }
  EXPECT_TRUE(SameBytes(pieces, whole));
}

TEST(Blocks, NameWhatIsWrong) {
  Array values(Type::kF32, Codes(64, 0x3f800000));
  const Array untouched(Type::kF4E2M1FN, Codes(64, 5));
  Array elements = untouched;
  Array scales(Type::kF8E8M0FNU, Codes(2));
  const auto quantize = [&](const Scheme& format, const FlatCase& options) {
    return QuantizeFlat(format, values.In(), elements.Out(), scales.Out(), options);
  };
  const auto usual = std::nullopt;
  const auto nearest = Rounding::kDefault;
  EXPECT_TRUE(IsInvalid(quantize(kMxFp4, {ScaleRule{9}}), "9 is not a valid ScaleRule"));
  EXPECT_TRUE(IsInvalid(quantize(kMxFp4, {usual, Rounding{9}}), "not a valid Rounding"));
  EXPECT_TRUE(IsInvalid(quantize(kMxFp4, {usual, nearest, 16}), "is 2, but mxfp4 needs 4"));
  EXPECT_TRUE(IsInvalid(quantize(kMxFp4, {usual, nearest, 0, 2}), "no tensor scale"));
  EXPECT_TRUE(IsInvalid(quantize(kMxInt8, {}), "f4e2m1fn, but mxint8 needs s8"));
  EXPECT_TRUE(IsInvalid(quantize(kNvFp4, {ScaleRule::kCeil}), "is not for scales of f8e4m3fn"));
  for (const float scale : {0.0f, -1.0f, HUGE_VALF, std::nanf("")}) {
    EXPECT_TRUE(IsInvalid(quantize(kNvFp4, {usual, nearest, 0, scale}), "positive"));
  }
  const MutableArrayView inside(Type::kF8E8M0FNU, absl::MakeSpan(values.bytes).subspan(255), 1);
  EXPECT_TRUE(IsInvalid(
      QuantizeFlat(kMxFp4, *values.In().Slice(32, 32), *elements.Out().Slice(0, 32), inside),
      "values and scales overlap"));
  values.bytes.pop_back();
  EXPECT_TRUE(IsInvalid(DequantizeFlat(kMxFp4, elements.In(), scales.In(), values.Out()),
                        "the buffer has 255"));
  EXPECT_TRUE(SameBytes(elements, untouched));
}

// gpt-oss's `blocks` are elements packed low-first, and its `scales` are e8m0 codes.
TEST(GptOss, TensorsAreViewsAsTheyStand) {
  std::vector<std::byte> blocks = Hex("21 f8");
  blocks.resize(16);
  const std::vector<std::byte> scales = Hex("80");
  std::vector<float> values(32);
  ASSERT_TRUE(IsOk(DequantizeFlat(kMxFp4, {Type::kF4E2M1FN, blocks, 32},
                                  {Type::kF8E8M0FNU, scales, 1}, values)));
  values.resize(4);
  EXPECT_EQ(values, (std::vector<float>{1, 2, 0, -12}));
  EXPECT_TRUE(std::signbit(values[2]));
}

TEST(Ggml, BlocksMoveWithoutLoss) {
  const Quantized blocks = RandomBlocks(FactsOf(kMxFp4), 32 * 301, 0);
  Codes bytes;
  for (std::size_t i = 0; i < blocks.elements.size(); i += 32) {
    bytes.push_back(blocks.scales[i / 32]);
    for (std::size_t j = i; j < i + 16; ++j) {
      bytes.push_back(blocks.elements[j] | blocks.elements[j + 16] << 4);
    }
  }
  const Array ggml(Type::kU8, bytes);
  const Array scales(Type::kF8E8M0FNU, blocks.scales);
  for (const Packing packing : {Packing::kLowFirst, Packing::kHighFirst, Packing::kOnePerByte}) {
    const Array elements({Type::kF4E2M1FN, ByteOrder::kNative, packing}, blocks.elements);
    ForEachBackend([&] {
      Array exported = ggml.Blank();
      ASSERT_TRUE(IsOk(ToGgmlMxFp4(elements.In(), scales.In(), exported.Out().bytes)));
      EXPECT_TRUE(SameBytes(exported, ggml));
      Array new_elements = elements.Blank();
      Array new_scales = scales.Blank();
      ASSERT_TRUE(IsOk(FromGgmlMxFp4(ggml.bytes, new_elements.Out(), new_scales.Out())));
      EXPECT_TRUE(SameBytes(new_elements, elements));
      EXPECT_TRUE(SameBytes(new_scales, scales));
    });
  }
}

TEST(Ggml, NamesWhatIsWrong) {
  Array elements(Type::kF4E2M1FN, Codes(64));
  Array scales(Type::kF8E8M0FNU, Codes(2));
  std::vector<std::byte> blocks(33);
  EXPECT_TRUE(IsInvalid(FromGgmlMxFp4(blocks, elements.Out(), scales.Out()), "need 34 bytes"));
  EXPECT_TRUE(IsInvalid(FromGgmlMxFp4(blocks, *elements.Out().Slice(0, 40), scales.Out()),
                        "40 is not a multiple of 32"));
  EXPECT_TRUE(IsInvalid(
      ToGgmlMxFp4(*elements.In().Slice(0, 32), *scales.In().Slice(0, 1), elements.Out().bytes),
      "overlap"));
}

}  // namespace
}  // namespace numcast::test
