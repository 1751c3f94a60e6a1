// Runs the kernels' own source on the CPU, beside the CPU library.
#include <cuda_runtime.h>

#include "cuda/checker.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
using Check = void (*)(Checker&);

class Simulated : public testing::TestWithParam<bool> {
 protected:
  Simulated() { simulator::settings = {GetParam()}; }

  static void Run(Check check, const Reference& reference = LibraryReference(),
                  unsigned one_in = 1) {
    Checker checker = {reference, one_in, std::mt19937_64(GetParam() ? 1 : 2)};
    check(checker);
    EXPECT_THAT(checker.failures, testing::IsEmpty());
  }
};

TEST_P(Simulated, EveryPair) { Run(CheckEveryPair); }
TEST_P(Simulated, HotCasts) { Run(CheckHotCasts); }
TEST_P(Simulated, Division) { Run(CheckDivision); }
TEST_P(Simulated, PopulationCount) { Run(CheckPopulationCount); }
TEST_P(Simulated, HotSchemes) { Run(CheckHotSchemes); }
TEST_P(Simulated, OtherSchemes) { Run(CheckOtherSchemes); }
TEST_P(Simulated, Errors) { Run(CheckErrors); }

TEST_P(Simulated, OtherGpusNeedPeerAccess) {
  Run(CheckOtherGpus);
  simulator::settings.has_peer_access = true;
  const Mirrored own(64), other(64);
  cudaSetDevice(1);
  EXPECT_TRUE(
      cuda::Cast({Type::kF16, other.device(), 32}, {Type::kBF16, own.device(), 32}, nullptr).ok());
  cudaSetDevice(0);
}

TEST_P(Simulated, PastFourBillion) {
  simulator::settings.blocks_at_each_end = 64;
  Run(CheckPastFourBillion);
}

TEST_P(Simulated, TheReferenceForRealGpusAgrees) {
  for (const Check check :
       {CheckEveryPair, CheckDivision, CheckPopulationCount, CheckHotSchemes, CheckOtherSchemes}) {
    Run(check, CoreReference(), 8);
  }
}

TEST_P(Simulated, ALaunchThatFailsIsAnError) {
  const Mirrored from(4096), to(4096);
  simulator::settings.launch_error = cudaErrorInvalidConfiguration;
  const cuda::Status status =
      cuda::Cast({Type::kF32, from.device(), 64}, {Type::kF16, to.device(), 64}, nullptr);
  EXPECT_EQ(status.code, cudaErrorInvalidConfiguration);
  EXPECT_EQ(status.message, "invalid configuration");
}

// A general kernel has a thread for each value, or for two.
TEST_P(Simulated, UsualCallsGetTheHotKernels) {
  constexpr std::size_t kSide = 256, kCount = kSide * kSide;
  const Mirrored values(2 * kCount), elements(kCount), scales(kCount), tensor_scale(4);
  const cuda::MutableArrayView view(Type::kBF16, values.device(), kCount);
  const auto expect_hot = [&](const cuda::Status& status, const std::string& name) {
    EXPECT_TRUE(status.ok()) << name;
    EXPECT_LE(std::exchange(simulator::counts, {}).threads, kCount / 8) << name;
  };
  simulator::counts = {};
  expect_hot(cuda::Cast(view, {Type::kF8E4M3FN, elements.device(), kCount}, nullptr), "cast");
  for (const Type type : {Type::kF8E4M3FNUZ, Type::kF8E5M2FNUZ}) {
    const cuda::MutableArrayView fnuz(type, elements.device(), kCount);
    expect_hot(cuda::Cast(view, fnuz, nullptr), "to fnuz");
    expect_hot(cuda::Cast(fnuz, view, nullptr), "from fnuz");
    expect_hot(cuda::Cast(fnuz, {type, scales.device(), kCount}, nullptr), "copy");
  }
  expect_hot(cuda::Cast(view, {Type::kF8E5M2, elements.device(), kCount}, nullptr,
                        {Rounding::kStochastic}),
             "stochastic cast");
  expect_hot(cuda::Cast({Type::kS16, values.device(), kCount},
                        {Type::kU8, elements.device(), kCount}, nullptr),
             "integers");
  expect_hot(cuda::Divide(view, view, view, nullptr, Rounding::kUp), "division");
  const cuda::MutableQuantizedView parts = {elements.device(), scales.device(),
                                            reinterpret_cast<float*>(tensor_scale.device())};
  for (const char* name : {"fp8-tensor", "fp8-row", "fp8-g128", "fp8-128x128", "int8-row",
                           "mxfp8e4m3", "mxfp8e5m2", "mxfp4", "nvfp4"}) {
    for (const bool is_transposed : {false, true}) {
      Scheme scheme = *SchemeFromName(name);
      scheme.layout.transposed = is_transposed;
      cuda::QuantizeOptions options;
      options.quotient = QuotientRule::kReciprocal;
      if (IsFloat(scheme.element) && is_transposed) options = {{{}, {}, Rounding::kStochastic}};
      expect_hot(cuda::Quantize(scheme, view, {kSide, kSide}, parts, nullptr, options), name);
      expect_hot(cuda::Quantize(scheme, view, {kSide, kSide}, parts, nullptr), name);
      expect_hot(cuda::Dequantize(scheme, parts, {kSide, kSide}, view, nullptr), name);
    }
  }
}

TEST_P(Simulated, APlannedCallOnFewRowsIsOneLaunchOfManyBlocks) {
  constexpr std::size_t kColumns = 7168, kMostRows = 256, kProcessors = 132;
  simulator::settings.processors = kProcessors;
  simulator::settings.blocks_at_each_end = 1;
  const Mirrored values(2 * kMostRows * kColumns), elements(kMostRows * kColumns),
      scales(kMostRows * kColumns), tensor_scale(BytesOfNumber(1.0f));
  const cuda::MutableQuantizedView parts = {elements.device(), scales.device(),
                                            reinterpret_cast<float*>(tensor_scale.device())};
  for (const std::string name : {"fp8-row", "fp8-g128", "fp8-tensor", "mxfp4", "nvfp4"}) {
    Scheme scheme = *SchemeFromName(name);
    scheme.layout.scale_order =
        scheme.scale == Type::kF32 ? ScaleOrder::kPaddedColumns : ScaleOrder::k128x4;
    cuda::QuantizeOptions options;
    options.is_tensor_scale_given = scheme.has_tensor_scale;
    options.are_scales_given = HasOneTile(scheme);
    cuda::QuantizePlan plan;
    ASSERT_TRUE(cuda::QuantizePlan::Create(scheme, Type::kBF16, options, plan).ok());
    for (const std::size_t rows : {std::size_t{1}, std::size_t{7}, std::size_t{64}, kMostRows}) {
      SCOPED_TRACE(Concat(name, " on ", rows, " rows"));
      simulator::counts = {};
      EXPECT_TRUE(plan.QuantizeUnchecked(values.device(), {rows, kColumns}, parts, nullptr).ok());
      EXPECT_EQ(simulator::counts.steps, 1);
      EXPECT_EQ(simulator::counts.queries, 0);
      // A block has at least a row, or a warp's 512 values.
      const std::size_t most = name == "fp8-row" ? rows : rows * kColumns / 512;
      EXPECT_GE(simulator::counts.blocks, std::min(most, kProcessors));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(InBothOrders, Simulated, testing::Bool());

}  // namespace
}  // namespace numcast::test
