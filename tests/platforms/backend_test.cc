// The choice of back end. NUMCAST_ISA is read once, so each case runs in a child process, and this
// process never asks for the active back end itself.
#include "numcast/backend.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "numcast/cast.h"

namespace numcast::test {
namespace {

// Prints the check of the cap and a plan's route, and exits with the active back end.
[[noreturn]] void ReportWithCap(const char* cap) {
  static std::string setting = std::string("NUMCAST_ISA=") + cap;
  putenv(setting.data());
  std::cerr << CheckBackendCap() << "; "
            << CastPlan::Create(PrimitiveType::kF32, PrimitiveType::kBF16)->Describe();
  std::_Exit(static_cast<int>(ActiveBackend()));
}

void ExpectCap(const char* cap, Backend limit, const std::string& check = "^OK") {
  const Backend backend = std::min(limit, BestBackend());
  EXPECT_EXIT(ReportWithCap(cap), testing::ExitedWithCode(static_cast<int>(backend)),
              check + ".* on " + std::string(Name(backend)))
      << cap;
}

TEST(BackendCap, LowersTheBackEndAndNeverRaisesIt) {
  ExpectCap("scalar", Backend::kScalar);
  ExpectCap("portable", Backend::kPortable);
  ExpectCap("avx2", Backend::kAvx2);
  ExpectCap("avx512", Backend::kAvx512);
}

TEST(BackendCap, CanAskForTheReference) {
  EXPECT_EXIT(ReportWithCap("reference"),
              testing::ExitedWithCode(static_cast<int>(Backend::kReference)), "^OK.* on reference");
}

TEST(BackendCap, IgnoresCaseAndBlanks) {
  ExpectCap(" Scalar ", Backend::kScalar);
  ExpectCap("", Backend::kAvx512);
}

TEST(BackendCap, IsIgnoredAndReportedIfItNamesNone) {
  ExpectCap("pentium", Backend::kAvx512, "NUMCAST_ISA is 'pentium'");
}

// In a child too, since the choice would last.
[[noreturn]] void ReportChoices() {
  static char setting[] = "NUMCAST_ISA=scalar";
  putenv(setting);
  const auto plan = [] { return *CastPlan::Create(PrimitiveType::kF32, PrimitiveType::kBF16); };
  const CastPlan early = plan();
  std::cerr << SetBackend(BestBackend(), /*may_use_vbmi=*/false) << BackendUsesVbmi() << "; "
            << early.Describe() << "; " << plan().Describe() << "; "
            << SetBackend(static_cast<Backend>(static_cast<int>(Backend::kReference) + 1));
  std::_Exit(static_cast<int>(ActiveBackend()));
}

TEST(SetBackend, OverridesTheCapSparesPlansAndRefusesWhatCannotRun) {
  const std::string best(Name(BestBackend()));
  EXPECT_EXIT(ReportChoices(), testing::ExitedWithCode(static_cast<int>(BestBackend())),
              "^OK0; .* on scalar.*; .* on " + best + ".*cannot run here.* is " + best);
}

}  // namespace
}  // namespace numcast::test
