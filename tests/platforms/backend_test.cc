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
  setenv("NUMCAST_ISA", cap, 1);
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

TEST(BackendCap, IgnoresCaseAndBlanks) {
  ExpectCap(" Scalar ", Backend::kScalar);
  ExpectCap("", Backend::kAvx512);
}

TEST(BackendCap, IsIgnoredAndReportedIfItNamesNone) {
  ExpectCap("pentium", Backend::kAvx512, "NUMCAST_ISA is 'pentium'");
}

}  // namespace
}  // namespace numcast::test
