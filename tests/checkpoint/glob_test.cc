#include "checkpoint/io/glob.h"

#include <random>
#include <string>

#include "gtest/gtest.h"

#if defined(__GLIBC__)
#include <fnmatch.h>
#endif

namespace numcast::checkpoint {
namespace {

TEST(Glob, FollowsTheShell) {
  EXPECT_TRUE(Matches("*.layers.[0-3].*_proj.?eight", "model.layers.2.mlp.up_proj.weight"));
  EXPECT_FALSE(Matches("*.layers.[!0-3].*", "model.layers.2.mlp"));
  EXPECT_FALSE(Matches("layers", "model.layers"));
  EXPECT_TRUE(Matches("h.[[:digit:]]/\\*", "h.7/*"));
  EXPECT_TRUE(Matches("a[0", "a[0"));
  EXPECT_FALSE(Matches("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(5000, 'a')));
}

#if defined(__GLIBC__)
TEST(Glob, AgreesWithFnmatch) {
  const char* const pieces[] = {"a",     "b",    "-",     "]",    "*",           "*",
                                "?",     "[ab]", "[!a]",  "[^b]", "[a-c]",       "[]a]",
                                "[!]-]", "[a-]", "[c-a]", "\\*",  "[[:digit:]]", "[\\]b]"};
  const std::string bytes = "aabbc-]*7\xc3";
  std::mt19937 random(1);
  int matches = 0;
  for (int trial = 0; trial < 200000; ++trial) {
    std::string pattern;
    std::string text;
    for (auto left = random() % 5; left > 0; --left)
      pattern += pieces[random() % std::size(pieces)];
    for (auto left = random() % 5; left > 0; --left) text += bytes[random() % bytes.size()];
    const bool expected = fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    ASSERT_EQ(Matches(pattern, text), expected) << pattern << " on " << text;
    matches += expected ? 1 : 0;
  }
  EXPECT_GT(matches, 10000);
}
#endif

}  // namespace
}  // namespace numcast::checkpoint
