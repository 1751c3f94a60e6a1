// The conditions that tests put the library under.
#ifndef NUMCAST_TESTS_SUPPORT_ENVIRONMENT_H_
#define NUMCAST_TESTS_SUPPORT_ENVIRONMENT_H_

#include <cfenv>
#include <climits>
#include <cstddef>
#include <functional>

#include "absl/types/span.h"

namespace numcast::test {

// Calls `body` once with each back end that this CPU runs made active, the scalar one first. If the
// environment variable NUMCAST_TEST_BACKENDS is set, the test fails unless it lists just those:
// "scalar,portable".
void ForEachBackend(const std::function<void()>& body);

// For long loops, which an emulator cannot finish: `if (ThinnedOut()) continue;`. It is false
// unless NUMCAST_TEST_THINNING holds a number N. Then about one call in N is false, the same ones
// in every run. A loop of few rounds passes a limit for N, so that some are left.
bool ThinnedOut(unsigned long limit = ULONG_MAX);

// While it lives, the thread rounds up and, on x86 and Arm, flushes subnormals. At its end the test
// fails if that mode was changed.
class HostileFloatMode {
 public:
  HostileFloatMode();
  ~HostileFloatMode();

 private:
  std::fenv_t saved_;
  unsigned long saved_control_, control_;
};

// Memory between two pages that fault when touched.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(std::size_t capacity);
  ~GuardedBuffer();
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  // `size` bytes that touch the lower or the upper guard page.
  absl::Span<std::byte> Front(std::size_t size) const { return usable_.first(size); }
  absl::Span<std::byte> Back(std::size_t size) const { return usable_.last(size); }

 private:
  absl::Span<std::byte> mapping_;
  absl::Span<std::byte> usable_;
};

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_ENVIRONMENT_H_
