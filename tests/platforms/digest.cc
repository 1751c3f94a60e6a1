// Checks that every operation gives the recorded bits, on each back end up to the active one.
//
//   digest [BACKEND...] [FAMILY...]     for example: digest avx2 casts blocks
//
// avx512 is the build without VBMI, and avx512vbmi the one with it. If no back end is named and
// NUMCAST_TEST_BACKENDS is set, it must list those that run: "scalar,portable".
#include "digest.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>

#include "support/backends.h"

namespace numcast::test {
namespace {

bool Check(Build build, const Family& family) {
  Digest digest;
  family.compute(digest);
  const bool same =
      digest.results == family.expected.results && digest.hash == family.expected.hash;
  std::printf("%-10s %-10s {%zu, 0x%016" PRIx64 "} %s\n", build.name().c_str(), family.name,
              digest.results, digest.hash, same ? "ok" : "DIFFERS");
  std::fflush(stdout);
  return same;
}

// Takes the names that it finds out of `arguments`.
std::vector<Family> ChooseFamilies(std::set<std::string>& arguments) {
  std::vector<Family> chosen;
  for (const Family& family : Families()) {
    if (arguments.erase(family.name) != 0) chosen.push_back(family);
  }
  return chosen.empty() ? Families() : chosen;
}

int Run(std::set<std::string> arguments) {
  const std::vector<Family> families = ChooseFamilies(arguments);
  const bool all = arguments.empty();
  std::vector<Build> builds;
  for (const Build build : BuildsUpTo(all ? Build::Active() : Build::Best())) {
    if (all || arguments.erase(build.name()) != 0) builds.push_back(build);
  }
  const std::string names = BackendsOf(builds);
  if (!arguments.empty()) {
    std::fprintf(stderr, "'%s' is neither a family nor a back end of this CPU, whose best is %s\n",
                 arguments.begin()->c_str(), Build::Best().name().c_str());
    return 2;
  }
  const char* const expected = std::getenv("NUMCAST_TEST_BACKENDS");
  if (all && expected != nullptr && names != expected) {
    std::fprintf(stderr, "expected the back ends %s, but found %s\n", expected, names.c_str());
    return 1;
  }
  bool same = true;
  for (const Build build : builds) {
    same &= build.Activate();
    for (const Family& family : families) same &= Check(build, family);
    same &= PassesFloatUnitCases();
  }
  if (same && all) std::printf("The digest holds on %s.\n", names.c_str());
  return same ? 0 : 1;
}

}  // namespace
}  // namespace numcast::test

int main(int argc, char** argv) { return numcast::test::Run({argv + 1, argv + argc}); }
