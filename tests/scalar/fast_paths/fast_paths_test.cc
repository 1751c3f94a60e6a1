// The fast paths of Convert, c_scalar.h and the 16-bit operators, under each set of compiler flags
// and each floating-point mode. sweep.cc has all inputs.
#include <gtest/gtest.h>

#include <cfenv>
#include <random>

#include "comparison.h"
#include "support/environment.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Inputs = std::vector<std::uint32_t>;

Inputs ConversionInputs(const Comparison& comparison) {
  Inputs inputs;
  for (const std::uint64_t code : HardInputs(comparison.from(), comparison.to())) {
    inputs.push_back(static_cast<std::uint32_t>(code));
  }
  return inputs;
}

// Every code, beside itself, its neighbours, an edge on either side, and random codes.
Inputs OperandPairs(PrimitiveType type) {
  const auto max = static_cast<std::uint32_t>(MaxBits(type));
  const auto normal = static_cast<std::uint32_t>(MinNormalBits(type));
  const std::uint32_t one = static_cast<std::uint32_t>(ExponentBias(type)) * normal;
  const Inputs edges = {0, 1, 3, normal - 1, normal, one, one + normal, max, max + 1, max + 2};
  std::minstd_rand random;
  Inputs pairs;
  const auto add = [&](std::uint32_t a, std::uint32_t b) {
    pairs.push_back((a & 0xffff) | b << 16);
  };
  for (const std::uint32_t a : edges) {
    for (const std::uint32_t b : edges) {
      for (const std::uint32_t signs : {0u, 0x8000u, 0x80000000u, 0x80008000u}) {
        pairs.push_back(a | b << 16 | signs);
      }
    }
  }
  for (std::uint32_t code = 0; code < 0x10000; ++code) {
    if (ThinnedOut()) continue;
    const auto bits = static_cast<std::uint32_t>(random());
    const std::uint32_t edge = edges[bits % edges.size()] | (bits & 0x8000);
    add(code, code + bits % 3 - 1 + (bits & 0x8000));
    add(code, edge);
    add(edge, code);
    add(code, bits >> 8);
    add(code, code - bits % (16 * normal));
  }
  return pairs;
}

TEST(FastPaths, GiveTheBitsOfTheGeneralRoutines) {
  std::size_t c_loops = 0;
  for (const Comparison& comparison : AllComparisons()) {
    ASSERT_GE(comparison.builds.size(), 2u) << comparison.name();
    c_loops += comparison.builds[1].first == "C" ? 1 : 0;
    const Inputs inputs =
        comparison.is_operator() ? OperandPairs(comparison.from()) : ConversionInputs(comparison);
    EXPECT_EQ(comparison.FindDifference(inputs, 0, kFloatModes), "");
  }
  EXPECT_EQ(c_loops, 18u);
}

TEST(FastPaths, RaiseNoFlagExceptInF16ConversionsAndDivision) {
  for (const Comparison& comparison : AllComparisons()) {
    const bool has_f16 =
        comparison.from() == PrimitiveType::kF16 || comparison.to() == PrimitiveType::kF16;
    if (comparison.is_operator() ? comparison.general.action[0] == '/' : has_f16) continue;
    Inputs codes =
        comparison.is_operator() ? OperandPairs(comparison.from()) : ConversionInputs(comparison);
    for (const auto& [name, loop] : comparison.builds) {
      Inputs results(codes.size());
      std::feclearexcept(FE_ALL_EXCEPT);
      loop.run(codes.data(), results.data(), codes.size());
      EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0) << comparison.name() << ", " << name;
    }
  }
}

}  // namespace
}  // namespace numcast::test
