#include "threads.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>
#include <new>
#include <thread>
#include <vector>

#include "errors.h"

#if defined(__linux__)
#include <sched.h>
#endif

namespace numcast::python {
namespace {

// Starting a thread takes as long as moving about a quarter of this.
constexpr std::size_t kBytesForAThread = 4 << 20;
constexpr std::size_t kValuesWorthTheGil = 4096;

std::size_t CountCores() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
#endif
  return std::max(std::thread::hardware_concurrency(), 1u);
}

}  // namespace

std::size_t ThreadsFor(std::size_t bytes, std::size_t most) {
  const std::size_t useful = bytes / kBytesForAThread;
  return useful < 2 ? 1 : std::min(useful, most != 0 ? most : CountCores());
}

std::size_t EvenShare(std::size_t total, std::size_t granule, std::size_t threads) {
  return granule >= total ? total : ((total - 1) / threads / granule + 1) * granule;
}

absl::Status InPieces(std::size_t total, std::size_t piece, std::size_t threads,
                      absl::FunctionRef<absl::Status(std::size_t, std::size_t)> work) {
  if (piece >= total) return work(0, total);
  std::vector<absl::Status> statuses((total - 1) / piece + 1);
  std::atomic<std::size_t> next = 0;
  const auto take_pieces = [&] {
    for (std::size_t i = next++; i < statuses.size(); i = next++) {
      try {
        statuses[i] = work(i * piece, std::min(piece, total - i * piece));
      } catch (const std::bad_alloc&) {
        statuses[i] = absl::ResourceExhaustedError("out of memory");
      }
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < std::min(threads, statuses.size()))
      helpers.emplace_back(take_pieces);
  } catch (const std::exception&) {  // The threads that did start take all the pieces.
  }
  take_pieces();
  for (std::thread& helper : helpers) helper.join();
  for (const absl::Status& status : statuses) {
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

bool Overlap(absl::Span<const std::byte> a, absl::Span<const std::byte> b) {
  const std::less<const std::byte*> is_before;
  return is_before(a.begin(), b.end()) && is_before(b.begin(), a.end());
}

bool CanSplit(const ArrayView& from, const ArrayView& to) {
  return !Overlap(from.bytes, to.bytes) ||
         (from.bytes.data() == to.bytes.data() && from.bytes.size() == to.bytes.size());
}

void RunFreely(std::size_t values, absl::FunctionRef<absl::Status()> work) {
  if (values < kValuesWorthTheGil) return Check(work());
  Check([&] {
    const nb::gil_scoped_release release;
    return work();
  }());
}

}  // namespace numcast::python
