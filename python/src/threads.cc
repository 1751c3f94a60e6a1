#include "threads.h"

#include <algorithm>
#include <functional>

#include "errors.h"
#include "numcast/internal/threads.h"

namespace numcast::python {
namespace {

// Starting a thread takes as long as moving about a quarter of this.
constexpr std::size_t kBytesForAThread = 4 << 20;
constexpr std::size_t kValuesWorthTheGil = 4096;

}  // namespace

std::size_t ThreadsFor(std::size_t bytes, std::size_t most) {
  const std::size_t useful = bytes / kBytesForAThread;
  return useful < 2 ? 1 : std::min(useful, most != 0 ? most : internal::AvailableCores());
}

std::size_t EvenShare(std::size_t total, std::size_t granule, std::size_t threads) {
  return granule >= total ? total : ((total - 1) / threads / granule + 1) * granule;
}

absl::Status InSlices(std::size_t count, std::size_t threads,
                      absl::FunctionRef<absl::Status(const Slice&)> work) {
  if (count == 1) return work({});
  return internal::ShareTasks(count, threads, [&](internal::Tasks& tasks) {
    absl::Status status;
    for (std::size_t index = 0; status.ok() && tasks.Take(index);) status = work({index, count});
    return status;
  });
}

absl::Status InPieces(std::size_t total, std::size_t piece, std::size_t threads,
                      absl::FunctionRef<absl::Status(std::size_t, std::size_t)> work) {
  if (piece >= total) return work(0, total);
  return InSlices((total - 1) / piece + 1, threads, [&](const Slice& slice) {
    return work(slice.index * piece, std::min(piece, total - slice.index * piece));
  });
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
