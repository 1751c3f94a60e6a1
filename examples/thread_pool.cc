// numcast starts no threads. A runtime slices the views and runs one plan on its own pool.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <iostream>
#include <thread>
#include <vector>

#include "numcast/numcast.h"

namespace {

// Stands for the runtime's pool: calls task(0) to task(count - 1) on four threads.
void ParallelFor(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next{0};
  std::vector<std::thread> workers(4);
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      for (std::size_t i = next++; i < count; i = next++) task(i);
    });
  }
  for (std::thread& worker : workers) worker.join();
}

absl::Status ParallelCast(numcast::ArrayView from, numcast::MutableArrayView to,
                          const numcast::CastOptions& options) {
  if (from.count != to.count) return absl::InvalidArgumentError("the counts differ");
  const absl::StatusOr<numcast::CastPlan> plan =
      numcast::CastPlan::Create(from.encoding, to.encoding, options.rounding, options.overflow);
  if (!plan.ok()) return plan.status();

  // A multiple of 8 elements ends on a byte in every encoding, so no two slices share a byte.
  constexpr std::size_t kSlice = 1 << 16;
  const auto cast_slice = [&](std::size_t offset) {
    const std::size_t length = std::min(kSlice, from.count - offset);
    const auto in = from.Slice(offset, length);
    const auto out = to.Slice(offset, length);
    if (!in.ok()) return in.status();
    if (!out.ok()) return out.status();
    // With the offset, stochastic rounding gives each element the bits that one call would.
    return plan->Run(*in, *out, options.seed, options.first_index + offset);
  };
  std::vector<absl::Status> statuses((from.count + kSlice - 1) / kSlice);
  ParallelFor(statuses.size(), [&](std::size_t i) { statuses[i] = cast_slice(i * kSlice); });

  absl::Status first_error;
  for (const absl::Status& status : statuses) first_error.Update(status);
  return first_error;
}

}  // namespace

int main() {
  std::vector<float> weights(1'000'003);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(i % 601) / 100;

  // Two fp4 values share a byte.
  std::vector<std::byte> sliced((weights.size() + 1) / 2), whole(sliced.size());
  const auto as_fp4 = [&](std::vector<std::byte>& bytes) {
    return numcast::MutableArrayView(numcast::PrimitiveType::kF4E2M1FN, absl::MakeSpan(bytes),
                                     weights.size());
  };
  numcast::CastOptions options;
  options.rounding = numcast::Rounding::kStochastic;
  options.seed = 7;

  absl::Status status = ParallelCast(weights, as_fp4(sliced), options);
  status.Update(numcast::Cast(weights, as_fp4(whole), options));
  if (!status.ok()) {
    std::cerr << status << '\n';
    return 1;
  }
  std::cout << "Four threads and one give " << (sliced == whole ? "the same" : "different")
            << " bits for " << weights.size() << " values\n";
  return sliced == whole ? 0 : 1;
}
