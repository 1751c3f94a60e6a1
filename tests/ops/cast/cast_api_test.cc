// Cast and CastPlan as callers see them: known answers, views, errors, threads and allocation.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <limits>
#include <new>
#include <thread>
#include <vector>

#include "numcast/backend.h"
#include "numcast/cast.h"
#include "numcast/tensor.h"
#include "support/backends.h"
#include "support/choices.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace {
std::atomic<std::size_t> allocations;
}

// Replaced, to count allocations.
__attribute__((noinline)) void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  ++allocations;
  return std::malloc(size + 1);
}
void* operator new(std::size_t size) { return operator new(size, std::nothrow); }
__attribute__((noinline)) void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

namespace numcast::test {
namespace {

using Bytes = std::vector<std::byte>;
using Type = PrimitiveType;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Cast, InputsThatOtherLibrariesGetWrong) {
  struct Case {
    Type from, to;
    const char* input;
    const char* result;
    CastOptions options = {};
  };
  const Case cases[] = {
      {Type::kF64, Type::kBF16, "3f f0 10 00 00 00 00 01", "3f 81"},
      {Type::kS32, Type::kBF16, "01 01 00 01", "4b 81"},
      {Type::kF64, Type::kF8E4M3FN, "3f f1 00 00 00 00 00 01", "39"},
      {Type::kF64, Type::kF16, "3e 60 00 00 00 00 00 01", "00 01"},
      {Type::kF32, Type::kBF16, "7f 80 00 01", "7f c0"},
      {Type::kF32, Type::kF8E4M3FN, "43 e8 00 00", "7e"},
      {Type::kF32, Type::kF8E4M3FN, "43 f0 00 00", "7f"},
      {Type::kF32, Type::kF8E4M3FN, "43 f0 00 00", "7e", {Rounding::kDefault, Overflow::kSaturate}},
      {Type::kF32, Type::kF8E5M2, "47 70 00 00", "7c"},
      {Type::kF32, Type::kF8E8M0FNU, "3f 90 00 00", "80", {Rounding::kUp}},
      {Type::kF32, Type::kF8E8M0FNU, "00 40 00 01", "00"},
      // As in ml_dtypes: 1, -0, the last value in range, the next one, and a tiny negative one.
      {Type::kF32, Type::kF8E5M3FNU, "3f 80 00 00", "78"},
      {Type::kF32, Type::kF8E5M3FNU, "80 00 00 00", "00"},
      {Type::kF32, Type::kF8E5M3FNU, "47 e8 00 00", "fe"},
      {Type::kF32, Type::kF8E5M3FNU, "47 e8 00 01", "ff"},
      {Type::kF64, Type::kF8E5M3FNU, "80 00 00 00 00 00 00 01", "ff"},
      {Type::kC64, Type::kBC32, "3f 80 00 00 40 00 80 01", "3f 80 40 01"},
      {Type::kF32, Type::kF64, "00 00 00 01", "36 a0 00 00 00 00 00 00"},
      {Type::kF32, Type::kS32, "7f 80 00 00", "7f ff ff ff"},
      {Type::kF64, Type::kU32, "41 f0 00 00 00 10 00 00", "ff ff ff ff"},
      {Type::kF8E4M3FN, Type::kPred, "80", "00"},
      {Type::kPred, Type::kS32, "02", "00 00 00 01"},
      {Type::kU8, Type::kU4, "01 02 0f", "21 0f"},
      {Type::kU8, Type::kU2, "01 02 03 00", "39"},
      {Type::kBF16, Type::kF32, "3f 80", "3f 80 00 00"},
      {Type::kF6E2M3FN, Type::kF8E4M3FN, "81 30 10", "20 28 2c 30"},
  };
  ForEachBackend([&] {
    for (const Case& c : cases) {
      const Bytes in = Hex(c.input);
      const std::size_t count = 8 * in.size() / static_cast<std::size_t>(StorageBits(c.from));
      Bytes out(Hex(c.result).size(), std::byte{0xff});
      ASSERT_TRUE(IsOk(Cast({{c.from, ByteOrder::kBig}, in, count},
                            {{c.to, ByteOrder::kBig}, absl::MakeSpan(out), count}, c.options)));
      EXPECT_EQ(out, Hex(c.result)) << Name(c.from) << " to " << Name(c.to) << ": " << c.input;
    }
  });
}

TEST(Cast, TakesContainersOfKnownTypes) {
  const std::vector<float> floats = {1.5f, -9.0f};
  std::vector<BFloat16> halves(2);
  std::array<Int4, 2> nibbles{};
  std::complex<double> complexes[2];
  bool truths[2];
  ASSERT_TRUE(IsOk(Cast(floats, halves)));
  ASSERT_TRUE(IsOk(Cast(absl::MakeConstSpan(halves), nibbles)));
  ASSERT_TRUE(IsOk(Cast(nibbles, absl::MakeSpan(complexes))));
  ASSERT_TRUE(IsOk(Cast(MutableArrayView(complexes), truths)));
  EXPECT_THAT(halves, ElementsAre(BFloat16::FromBits(0x3fc0), BFloat16::FromBits(0xc110)));
  EXPECT_THAT(complexes, ElementsAre(1.0, -8.0));
  EXPECT_THAT(truths, ElementsAre(true, true));
  static_assert(!std::is_convertible_v<const std::vector<float>&, MutableArrayView>);
  static_assert(!std::is_convertible_v<std::vector<bool>&, ArrayView>);
  static_assert(!std::is_convertible_v<std::string&, ArrayView>);
}

TEST(Cast, BadInputNamesTheCauseAndLeavesTheOutput) {
  const Bytes in(64, std::byte{1});
  Bytes out(64, std::byte{7});
  const auto to = [&](Encoding encoding, std::size_t count, std::size_t offset = 0) {
    return MutableArrayView(encoding, absl::MakeSpan(out).subspan(offset), count);
  };
  const ArrayView four(Type::kF32, in, 4);
  constexpr std::size_t kHuge = std::numeric_limits<std::size_t>::max() / 4 + 2;
  const std::pair<absl::Status, std::string> errors[] = {
      {Cast({Type::kS4, {in.data(), 1}, 5}, to(Type::kS8, 5)),
       "need 3 bytes, but the buffer has 1"},
      {Cast(four, to(Type::kF64, 4, 33)), "target: 4 elements of f64 need 32 bytes"},
      {Cast(four, to(Type::kF16, 5)), "4 elements, but the target has 5"},
      {Cast({Type::kF32, in, kHuge}, to(Type::kF32, kHuge)), std::to_string(kHuge) + " elements"},
      {Cast({Type::kF32, {nullptr, 16}, 4}, to(Type::kF16, 4)), "null"},
      {Cast(to(Type::kF32, 4), to(Type::kS32, 4, 4)), "at byte offset 4"},
      {Cast(to(Type::kF32, 4), to(Type::kF16, 4)), "equally wide"},
      {Cast(four, to(Type{0}, 4)), "target: 0 is not a valid PrimitiveType"},
      {Cast({Type{99}, in, 4}, to(Type::kF16, 4)), "source: 99 is not a valid PrimitiveType"},
      {Cast(four, to({Type::kU8, ByteOrder{2}}, 4)), "2 is not a valid ByteOrder"},
      {Cast(four, to({Type::kU8, ByteOrder::kBig, Packing{9}}, 4)), "9 is not a valid Packing"},
      {Cast(four, to(Type::kF16, 4), {Rounding{8}}), "8 is not a valid Rounding"},
      {Cast(four, to(Type::kF16, 4), {Rounding::kUp, Overflow{4}}), "4 is not a valid Overflow"},
      {Cast(four, to(Type::kF16, 4), {Rounding::kUp, Overflow::kWrap}), "not f16"},
      {Cast(four, to(Type::kC64, 4), {Rounding::kUp, Overflow::kWrap}), "not c64"},
      {CastPlan::Create(Type::kF32, Type{99}).status(), "99 is not a valid"},
      {CastPlan::Create(Type::kF32, Type::kF16)->Run(four, to(Type::kBF16, 4)),
       "the target is bf16, but the plan is for f16"},
      {CastPlan::Create(Type::kF32, Type::kF16)->Run(four, to(Type::kF16, 3)), "target has 3"},
  };
  for (const auto& error : errors) EXPECT_TRUE(IsInvalid(error.first, error.second));
  EXPECT_EQ(out, Bytes(64, std::byte{7}));
  EXPECT_TRUE(IsOk(Cast({Type::kF32, {}, 0}, {Type::kS4, {}, 0})));
  EXPECT_TRUE(IsOk(Cast(to(Type::kF32, 4), to(Type::kF16, 4, 16))));
}

TEST(Slice, NeedsByteBoundaries) {
  Bytes bytes(10);
  const MutableArrayView view(Type::kF6E2M3FN, absl::MakeSpan(bytes), 11);
  const absl::StatusOr<MutableArrayView> last = view.Slice(4, 7);
  ASSERT_TRUE(IsOk(last));
  EXPECT_EQ(last->bytes.data(), &bytes[3]);
  EXPECT_EQ(last->bytes.size(), 6u);
  EXPECT_EQ(last->count, 7u);
  EXPECT_TRUE(IsInvalid(view.Slice(2, 2), "start at element 2"));
  EXPECT_TRUE(IsInvalid(view.Slice(4, 5), "end at element 9"));
  EXPECT_TRUE(IsInvalid(view.Slice(8, 4), "leaves a view of 11"));
  EXPECT_TRUE(IsInvalid(view.Slice(8, SIZE_MAX), "leaves a view of 11"));
  EXPECT_TRUE(IsInvalid(ArrayView(Type::kF32, bytes, 3).Slice(0, 1), "need 12 bytes"));
}

TEST(CastPlan, ThreadsShareItAndAnySplitEqualsTheWhole) {
  constexpr std::size_t kCount = 10007;
  std::vector<float> values(kCount);
  for (std::size_t i = 0; i < kCount; ++i) values[i] = 6 * std::sin(static_cast<float>(i));
  ForEachBackend([&] {
    Bytes whole((kCount + 1) / 2), pieces(whole.size());
    const MutableArrayView target(Type::kF4E2M1FN, absl::MakeSpan(pieces), kCount);
    std::vector<std::thread> threads;
    constexpr std::size_t kStep = 1234;
    for (std::size_t start = 0; start < kCount; start += kStep) {
      threads.emplace_back([&, start] {
        const std::size_t length = std::min(kStep, kCount - start);
        const auto plan = CastPlan::Create(Type::kF32, Type::kF4E2M1FN, Rounding::kStochastic);
        EXPECT_TRUE(IsOk(plan->Run(*ArrayView(values).Slice(start, length),
                                   *target.Slice(start, length), 5, start)));
      });
    }
    for (std::thread& thread : threads) thread.join();
    ASSERT_TRUE(IsOk(Cast(values, {Type::kF4E2M1FN, absl::MakeSpan(whole), kCount},
                          {Rounding::kStochastic, Overflow::kDefault, 5})));
    EXPECT_EQ(pieces, whole);
  });
}

TEST(CastPlan, RunAllocatesNothing) {
  constexpr std::size_t kCount = 333;
  const Bytes in(16 * kCount);
  Bytes out(in.size());
  const std::size_t at_start = allocations;
  ForEachBackend([&] {
    for (const Type from : kAllPrimitiveTypes) {
      for (const Type to : kAllPrimitiveTypes) {
        const absl::StatusOr<CastPlan> plan = CastPlan::Create(from, to);
        const std::size_t before = allocations;
        const bool ok = plan->Run({from, in, kCount}, {to, absl::MakeSpan(out), kCount}).ok();
        ASSERT_EQ(allocations, before);
        ASSERT_TRUE(ok);
      }
    }
  });
  EXPECT_GT(allocations, at_start) << "the counter is not connected";
}

TEST(TensorCast, AllocatesNothingForEightDimensions) {
  const std::vector<float> in(512);
  std::vector<Float16> out(512);
  const std::int64_t shape[] = {2, 2, 2, 2, 2, 2, 2, 2};
  const std::int64_t forward[] = {256, 64, 32, 16, 8, 4, 2, 1};
  const std::int64_t backward[] = {1, 2, 4, 8, 16, 32, 64, 128};
  const auto plan =
      TensorCastPlan::Create({Type::kF32, shape, backward}, {Type::kF16, shape, forward});
  ASSERT_TRUE(IsOk(plan));
  const std::size_t before = allocations;
  const bool ok =
      Cast(TensorView(in, shape, backward), MutableTensorView(out, shape, forward)).ok() &&
      plan->Run(in, out).ok();
  EXPECT_EQ(allocations, before);
  EXPECT_TRUE(ok);
}

TEST(CastPlan, NoVectorBackEndConvertsOneAtATime) {
  std::vector<Backend> seen;
  ForEachBackend([&] {
    seen.push_back(ActiveBackend());
    for (const Type from : kAllPrimitiveTypes) {
      for (const Type to : kAllPrimitiveTypes) {
        const std::string route = CastPlan::Create(from, to, Rounding::kToOdd)->Describe();
        ASSERT_THAT(route, HasSubstr(std::string(Name(ActiveBackend()))));
        if (from == to) continue;
        if (ActiveBackend() == Backend::kScalar) continue;
        ASSERT_EQ(route.find("one at a time"), std::string::npos);
      }
    }
  });
  ASSERT_FALSE(seen.empty());
  EXPECT_EQ(seen.front(), Backend::kScalar);
  EXPECT_EQ(seen.back(), BestBackend());
}

TEST(CastPlan, TheReferenceConvertsOneAtATime) {
  const Build before = Build::Active();
  ASSERT_TRUE(kReferenceBuild.Activate());
  EXPECT_THAT(CastPlan::Create(Type::kF32, Type::kBF16)->Describe(), HasSubstr("one at a time"));
  ASSERT_TRUE(before.Activate());
}

TEST(CastPlan, RoundsToSmallFloatsThroughTablesWithVbmi) {
  if (!BackendUsesVbmi()) GTEST_SKIP() << "needs VBMI";
  for (const Type to : kAllPrimitiveTypes) {
    if (!IsFloat(to) || BitWidth(to) > 8 || MantissaBits(to) < 1 || MantissaBits(to) > 3) continue;
    if (!HasSign(to)) continue;
    for (const CastOptions& mode : EveryMode(to)) {
      if (mode.rounding == Rounding::kStochastic) continue;
      EXPECT_THAT(CastPlan::Create(Type::kF32, to, mode.rounding, mode.overflow)->Describe(),
                  HasSubstr("through tables"));
    }
  }
}

TEST(Cast, LeavesTheCallersExceptionFlags) {
  const std::vector<double> values(100, 1e300);
  std::vector<float> floats(100);
  ForEachBackend([&] {
    std::feclearexcept(FE_ALL_EXCEPT);
    ASSERT_TRUE(IsOk(Cast(values, floats)));
    EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  });
}

TEST(StochasticCast, IsUnbiasedAndKeepsExactValues) {
  struct Case {
    Type to;
    double below, above;
  };
  const Case cases[] = {{Type::kBF16, 1, 1 + 0x1p-7},     {Type::kBF16, 0, 0x1p-133},
                        {Type::kF16, -0x1p-24, -0x1p-23}, {Type::kF8E4M3FN, 0, 0x1p-9},
                        {Type::kF4E2M1FN, 4, 6},          {Type::kF8E8M0FNU, 8, 16},
                        {Type::kF32, 0x1p-149, 0x1p-148}, {Type::kS8, -3, -4}};
  constexpr std::size_t kCount = 1 << 16;
  std::uint64_t seed = 0;
  ForEachBackend([&] {
    for (const Case& c : cases) {
      for (const double fraction : {0.0, 0.01, 0.3, 0.5, 0.99}) {
        if (ThinnedOut(16)) continue;
        std::vector<double> values(kCount, c.below + fraction * (c.above - c.below));
        Bytes bytes(4 * kCount);
        const MutableArrayView rounded(c.to, absl::MakeSpan(bytes), kCount);
        ASSERT_TRUE(
            IsOk(Cast(values, rounded, {Rounding::kStochastic, Overflow::kDefault, ++seed})));
        ASSERT_TRUE(IsOk(Cast(rounded, values)));
        double ups = 0, neighbouring_ups = 0;
        for (std::size_t i = 0; i < kCount; ++i) {
          ASSERT_TRUE(values[i] == c.below || values[i] == c.above);
          ups += values[i] == c.above;
          neighbouring_ups += i % 2 == 1 && values[i] == c.above && values[i - 1] == c.above;
        }
        // Five standard deviations, which is 0 for an exact value.
        const auto expect_binomial = [&](double count, double trials, double p) {
          EXPECT_NEAR(count, trials * p, 5 * std::sqrt(trials * p * (1 - p))) << Name(c.to);
        };
        expect_binomial(ups, kCount, fraction);
        expect_binomial(neighbouring_ups, kCount / 2.0, fraction * fraction);
      }
    }
  });
}

}  // namespace
}  // namespace numcast::test
