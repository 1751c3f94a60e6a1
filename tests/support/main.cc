// Runs a program's tests. Where NUMCAST_TEST_MAY_SKIP is set, a test that skips is a failure,
// unless one of the words in that variable is part of its name or of its reason.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>

namespace {

bool MaySkip(const std::string& name_and_reason) {
  const char* const allowed = std::getenv("NUMCAST_TEST_MAY_SKIP");
  if (allowed == nullptr) return true;
  std::istringstream words(allowed);
  for (std::string word; words >> word;) {
    if (name_and_reason.find(word) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  int status = RUN_ALL_TESTS();
  const testing::UnitTest& run = *testing::UnitTest::GetInstance();
  for (int i = 0; i < run.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *run.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      const testing::TestInfo& test = *suite.GetTestInfo(j);
      const testing::TestResult& result = *test.result();
      if (!result.Skipped()) continue;
      std::string text = std::string(suite.name()) + "." + test.name() + ":";
      for (int part = 0; part < result.total_part_count(); ++part) {
        text.append(" ").append(result.GetTestPartResult(part).message());
      }
      if (MaySkip(text)) continue;
      std::printf("[  FAILED  ] NUMCAST_TEST_MAY_SKIP forbids skipping %s\n", text.c_str());
      status = 1;
    }
  }
  return status;
}
