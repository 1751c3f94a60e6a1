// Runs a call in pieces. Threads live only as long as the call, so a fork finds none missing.
#ifndef NUMCAST_PYTHON_THREADS_H_
#define NUMCAST_PYTHON_THREADS_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/quantize_options.h"

namespace numcast::python {

// For work that takes as long as moving so many bytes. `most` is 0 for one per core.
std::size_t ThreadsFor(std::size_t bytes, std::size_t most);

// The size of a piece, in multiples of the granule, that gives each thread one.
std::size_t EvenShare(std::size_t total, std::size_t granule, std::size_t threads);

// Calls work(slice) for each of `count` slices, and returns an error of any.
absl::Status InSlices(std::size_t count, std::size_t threads,
                      absl::FunctionRef<absl::Status(const Slice&)> work);
// The same with work(start, size) for each piece of an array, and at least once.
absl::Status InPieces(std::size_t total, std::size_t piece, std::size_t threads,
                      absl::FunctionRef<absl::Status(std::size_t, std::size_t)> work);

// A piece cannot see an overlap with another piece, so such arrays go to the library whole.
bool Overlap(absl::Span<const std::byte> a, absl::Span<const std::byte> b);
bool CanSplit(const ArrayView& from, const ArrayView& to);

// Runs the work without the GIL, unless it is too short to be worth it, and raises its error.
void RunFreely(std::size_t values, absl::FunctionRef<absl::Status()> work);

// So many values fill whole cache lines, in any encoding.
inline constexpr std::size_t kGranule = 512;

template <typename View>
View Piece(const View& view, std::size_t start, std::size_t size) {
  const std::size_t skipped = ByteSize(view.encoding, start).value_or(0);
  return {view.encoding, view.bytes.subspan(skipped, ByteSize(view.encoding, size).value_or(0)),
          size};
}

}  // namespace numcast::python

#endif  // NUMCAST_PYTHON_THREADS_H_
