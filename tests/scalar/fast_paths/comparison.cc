#include "comparison.h"

#include <algorithm>
#include <cfenv>
#include <iterator>
#include <optional>
#include <sstream>

#include "support/environment.h"

extern "C" const numcast_test_loop general_cc[], plain_cc[], plain_c[], fast_math_cc[],
    fast_math_c[], f16c_cc[], f16c_c[], f16c_fast_math_cc[], f16c_fast_math_c[];

namespace numcast::test {
namespace {

using Build = std::pair<const char*, const numcast_test_loop*>;

std::vector<Build> Builds() {
  std::vector<Build> builds = {{"C++", plain_cc},
                               {"C", plain_c},
                               {"C++, fast-math", fast_math_cc},
                               {"C, fast-math", fast_math_c}};
#if defined(NUMCAST_TEST_F16C)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    builds.insert(builds.end(), {{"C++, F16C", f16c_cc},
                                 {"C, F16C", f16c_c},
                                 {"C++, F16C, fast-math", f16c_fast_math_cc},
                                 {"C, F16C, fast-math", f16c_fast_math_c}});
  }
#endif
  return builds;
}

std::string NameOf(const numcast_test_loop& loop) {
  return std::string(loop.action) + " " + loop.from + " " + loop.to;
}

// Not every target has each of them.
constexpr int kRoundings[] = {FE_TONEAREST,
#if defined(FE_DOWNWARD) && defined(FE_UPWARD) && defined(FE_TOWARDZERO)
                              FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO
#endif
};

template <typename Body>
void InFloatMode(int mode, const Body& body) {
  std::optional<HostileFloatMode> flushes;
  if (mode >= kFloatModes / 2) flushes.emplace();
  const int before = std::fegetround();
  std::fesetround(kRoundings[static_cast<std::size_t>(mode) % std::size(kRoundings)]);
  body();
  std::fesetround(before);
}

}  // namespace

std::string Comparison::name() const { return NameOf(general); }

std::string Comparison::FindDifference(const std::vector<std::uint32_t>& inputs, int first_mode,
                                       int modes) const {
  std::vector<std::uint32_t> expected(inputs.size()), actual(inputs.size());
  general.run(inputs.data(), expected.data(), inputs.size());
  for (int turn = 0; turn < modes; ++turn) {
    const int mode = (first_mode + turn) % kFloatModes;
    for (const auto& build : builds) {
      InFloatMode(mode, [&] { build.second.run(inputs.data(), actual.data(), inputs.size()); });
      if (actual == expected) continue;
      const auto i = static_cast<std::size_t>(
          std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin());
      std::ostringstream text;
      text << name() << " (" << build.first << ", mode " << mode << ") of " << std::hex << inputs[i]
           << " gives " << actual[i] << ", not " << expected[i];
      return text.str();
    }
  }
  return "";
}

std::vector<Comparison> AllComparisons() {
  std::vector<Comparison> all;
  for (const numcast_test_loop* general = general_cc; general->run != nullptr; ++general) {
    Comparison& comparison = all.emplace_back(Comparison{*general, {}});
    for (const auto& [name, loops] : Builds()) {
      for (const numcast_test_loop* loop = loops; loop->run != nullptr; ++loop) {
        if (NameOf(*loop) == comparison.name()) comparison.builds.emplace_back(name, *loop);
      }
    }
  }
  return all;
}

}  // namespace numcast::test
