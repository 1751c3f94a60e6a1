// Short rows through every door, which take paths of their own: one kernel call, a tail that
// overlaps the batch before it, and no change of the floating-point mode.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "numcast/backend.h"
#include "numcast/cast.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Bytes = std::vector<std::byte>;
using Type = PrimitiveType;

struct Row {
  Bytes input, expected;
};

// Hard inputs in a scattered order, with the oracle's results. Without `specials` the inputs are
// small and positive, so that a kernel which is wary after a NaN stays on its quick path.
Row MakeRow(Type from, Type to, std::size_t count, bool specials = true) {
  std::vector<std::uint64_t> hard = HardInputs(from, to), codes, results;
  if (!specials) {
    const auto is_large = [from](std::uint64_t code) { return code > MaxBits(from); };
    hard.erase(std::remove_if(hard.begin(), hard.end(), is_large), hard.end());
  }
  for (std::size_t i = 0; i < count; ++i) {
    codes.push_back(hard[i * 7919 % hard.size()]);
    results.push_back(Oracle(from, to, codes.back()).Result());
  }
  return {Encode(from, codes), Encode(to, results)};
}

// Each has a kernel that streams its stores, or that needs no particular mode.
constexpr std::pair<Type, Type> kHotPairs[] = {
    {Type::kF32, Type::kF16},       {Type::kF16, Type::kF32},       {Type::kF32, Type::kBF16},
    {Type::kBF16, Type::kF32},      {Type::kBF16, Type::kF16},      {Type::kF16, Type::kBF16},
    {Type::kS8, Type::kF32},        {Type::kU8, Type::kF32},        {Type::kS16, Type::kF32},
    {Type::kU16, Type::kBF16},      {Type::kF32, Type::kS8},        {Type::kF64, Type::kF32},
    {Type::kF64, Type::kBF16},      {Type::kS64, Type::kF32},       {Type::kF32, Type::kF8E4M3FN},
    {Type::kF32, Type::kF8E5M2},    {Type::kBF16, Type::kF8E4M3FN}, {Type::kF8E4M3FN, Type::kF32},
    {Type::kF8E4M3FN, Type::kBF16}, {Type::kF32, Type::kF4E2M1FN},  {Type::kF4E2M1FN, Type::kBF16},
    {Type::kF6E2M3FN, Type::kF32},  {Type::kF32, Type::kF6E3M2FN},  {Type::kS8, Type::kS64}};

TEST(RunUnchecked, GivesTheOraclesBitsInAHostileModeBetweenGuardPages) {
  const GuardedBuffer source(8 * 4200), target(8 * 4200);
  for (const auto& pair : kHotPairs) {
    const auto [from, to] = pair;
    const Row longest = MakeRow(from, to, 4200);
    for (const std::size_t count : {0u, 8u, 32u, 40u, 64u, 96u, 104u, 128u, 4096u, 4200u}) {
      const absl::Span<std::byte> in = source.Back(ByteSize(from, count).value_or(0));
      const absl::Span<std::byte> out = target.Back(ByteSize(to, count).value_or(0));
      std::copy_n(longest.input.begin(), in.size(), in.begin());
      ForEachBackend([&] {
        const CastPlan plan = *CastPlan::Create(pair.first, pair.second);
        std::fill(out.begin(), out.end(), std::byte{0xa5});
        const HostileFloatMode mode;
        plan.RunUnchecked(in.data(), out.data(), count);
        EXPECT_TRUE(std::equal(out.begin(), out.end(), longest.expected.begin()))
            << plan.Describe() << ", " << count << " values";
      });
    }
  }
}

TEST(RunUnchecked, WorksInPlaceWithATail) {
  constexpr std::size_t kCount = 75;
  const Row row = MakeRow(Type::kBF16, Type::kF16, kCount);
  ForEachBackend([&] {
    Bytes bytes = row.input;
    CastPlan::Create(Type::kBF16, Type::kF16)->RunUnchecked(bytes.data(), bytes.data(), kCount);
    EXPECT_EQ(bytes, row.expected);
  });
}

TEST(RunUnchecked, TakesTheRandomStream) {
  constexpr std::uint64_t kSeed = 5, kFirst = 9, kThird = 0x3eaaaaab;
  constexpr std::size_t kCount = 75;
  const Bytes in = Encode(Type::kF32, std::vector<std::uint64_t>(kCount, kThird));
  std::vector<std::uint64_t> expected(kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    expected[i] = Oracle(Type::kF32, Type::kBF16, kThird)
                      .Result(Rounding::kStochastic, Overflow::kDefault,
                              SpecifiedRandomBits(kSeed, kFirst + i));
  }
  ForEachBackend([&] {
    Bytes out(2 * kCount);
    CastPlan::Create(Type::kF32, Type::kBF16, Rounding::kStochastic)
        ->RunUnchecked(in.data(), out.data(), kCount, kSeed, kFirst);
    EXPECT_EQ(out, Encode(Type::kBF16, expected));
  });
}

TEST(Cast, RaisesNoFlagOnAShortRow) {
  constexpr std::size_t kCount = 4096;
  for (const auto& pair : kHotPairs) {
    const Row row = MakeRow(pair.first, pair.second, kCount);
    ForEachBackend([&] {
      Bytes out(row.expected.size());
      std::feclearexcept(FE_ALL_EXCEPT);
      ASSERT_TRUE(
          IsOk(Cast({pair.first, row.input, kCount}, {pair.second, absl::MakeSpan(out), kCount})));
      EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0) << Name(pair.first) << Name(pair.second);
      EXPECT_EQ(out, row.expected);
    });
  }
}

TEST(Cast, StreamsTheHotPairs) {
  constexpr std::size_t kCount = 5000;
  const GuardedBuffer target(8 * kCount);
  SetStreamingThreshold(0);
  for (const auto& pair : kHotPairs) {
    for (const bool specials : {false, true}) {
      const Row row = MakeRow(pair.first, pair.second, kCount, specials);
      ForEachBackend([&] {
        for (const auto side : {&GuardedBuffer::Front, &GuardedBuffer::Back}) {
          const absl::Span<std::byte> out = (target.*side)(row.expected.size());
          std::fill(out.begin(), out.end(), std::byte{0xa5});
          ASSERT_TRUE(IsOk(Cast({pair.first, row.input, kCount}, {pair.second, out, kCount})));
          EXPECT_TRUE(std::equal(out.begin(), out.end(), row.expected.begin()))
              << Name(pair.first) << " to " << Name(pair.second);
        }
      });
    }
  }
  SetStreamingThreshold(SIZE_MAX);
}

}  // namespace
}  // namespace numcast::test
