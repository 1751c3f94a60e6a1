// Seeded choices. They are the same in every run, unless --gtest_random_seed=N asks for others.
#ifndef NUMCAST_TESTS_ROBUSTNESS_RANDOM_H_
#define NUMCAST_TESTS_ROBUSTNESS_RANDOM_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>

#include "absl/types/span.h"

namespace numcast::test {

class Random {
 public:
  std::size_t Below(std::size_t limit) { return engine_() % limit; }

  template <typename Range>
  auto OneOf(const Range& range) {
    return range[Below(std::size(range))];
  }

  void Fill(absl::Span<std::byte> bytes) {
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(engine_());
  }

 private:
  std::mt19937_64 engine_{static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed))};
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_ROBUSTNESS_RANDOM_H_
