// Compares the fast paths with the general routines on every input: all 2^32 f32 codes, and all
// 2^32 pairs of operands. Each input goes through every build, in one of the floating-point modes.
// scripts/sweep-values runs it.
//
//   values_sweep [PART PARTS]     for example, 0 2 and 1 2 share the work between two processes
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "comparison.h"

namespace numcast::test {
namespace {

// A prime, so that the modes do not line up with the codes.
constexpr std::uint64_t kChunk = 4093;

std::string Sweep(const Comparison& comparison) {
  const int bits = BitWidth(comparison.from()) * (comparison.is_operator() ? 2 : 1);
  const std::uint64_t end = std::uint64_t{1} << bits;
  std::vector<std::uint32_t> inputs;
  std::string difference;
  for (std::uint64_t start = 0; start < end && difference.empty(); start += kChunk) {
    inputs.resize(static_cast<std::size_t>(std::min(kChunk, end - start)));
    std::iota(inputs.begin(), inputs.end(), static_cast<std::uint32_t>(start));
    difference = comparison.FindDifference(inputs, static_cast<int>(start % kFloatModes), 1);
  }
  return difference;
}

}  // namespace
}  // namespace numcast::test

int main(int argc, char** argv) {
  const long part = argc == 3 ? std::strtol(argv[1], nullptr, 10) : 0;
  const long parts = argc == 3 ? std::strtol(argv[2], nullptr, 10) : 1;
  if ((argc != 1 && argc != 3) || part < 0 || part >= parts) {
    std::fprintf(stderr, "usage: values_sweep [PART PARTS], where 0 <= PART < PARTS\n");
    return 2;
  }
  long index = 0;
  for (const numcast::test::Comparison& comparison : numcast::test::AllComparisons()) {
    if (index++ % parts != part) continue;
    if (const std::string difference = numcast::test::Sweep(comparison); !difference.empty()) {
      std::printf("FAILED: %s\n", difference.c_str());
      return 1;
    }
    std::printf("%s: all inputs agree in %zu builds\n", comparison.name().c_str(),
                comparison.builds.size());
    std::fflush(stdout);
  }
}
