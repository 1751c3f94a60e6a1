// Runs work on several threads, for the checkpoint library and the Python package. It needs
// exceptions, so the library proper does not use it.
#ifndef NUMCAST_INTERNAL_THREADS_H_
#define NUMCAST_INTERNAL_THREADS_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <new>
#include <thread>
#include <vector>

#include "absl/status/status.h"

#if defined(__linux__)
#include <sched.h>
#endif

namespace numcast::internal {

// The cores that this process may run on.
inline std::size_t AvailableCores() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
#endif
  return std::max(std::thread::hardware_concurrency(), 1u);
}

// Hands out each number below a count once.
class Tasks {
 public:
  explicit Tasks(std::size_t count) : count_(count) {}

  bool Take(std::size_t& task) { return (task = next_++) < count_; }
  void Stop() { next_ = count_; }

 private:
  std::size_t count_;
  std::atomic<std::size_t> next_ = 0;
};

// Calls work(tasks) on up to `threads` threads, this one among them, and returns an error of any.
// Once one call has ended, the others get no further task. No thread outlives this function.
template <typename Work>
absl::Status ShareTasks(std::size_t count, std::size_t threads, const Work& work) {
  Tasks tasks(count);
  threads = std::max<std::size_t>(std::min(threads, count), 1);
  std::vector<absl::Status> statuses(threads);
  std::vector<std::exception_ptr> exceptions(threads);
  const auto run = [&](std::size_t thread) {
    try {
      statuses[thread] = work(tasks);
    } catch (...) {
      exceptions[thread] = std::current_exception();
    }
    tasks.Stop();
  };
  std::vector<std::thread> others;
  try {
    while (others.size() + 1 < threads) others.emplace_back(run, others.size() + 1);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The system allows no more threads. Those that it gave do the work.
  }
  run(0);
  for (std::thread& other : others) other.join();
  absl::Status status;
  for (std::size_t i = 0; i < threads; ++i) {
    if (exceptions[i]) std::rethrow_exception(exceptions[i]);
    status.Update(statuses[i]);
  }
  return status;
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_THREADS_H_
