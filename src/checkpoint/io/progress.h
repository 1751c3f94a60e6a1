// Counts the bytes that are done, tells the caller's callback, and hears its wish to stop.
#ifndef NUMCAST_CHECKPOINT_IO_PROGRESS_H_
#define NUMCAST_CHECKPOINT_IO_PROGRESS_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>
#include <utility>

#include "absl/status/status.h"

namespace numcast::checkpoint {

// Any thread may use it. Only the one that made it runs the callback.
class Progress {
 public:
  using Callback = std::function<bool(std::uint64_t done, std::uint64_t total)>;

  explicit Progress(Callback callback = nullptr) : callback_(std::move(callback)) {}

  // Only while no other thread uses the object.
  void Start(std::uint64_t total) {
    total_ = total;
    done_ = 0;
  }

  // These two fail once the callback has cancelled.
  absl::Status Advance(std::uint64_t bytes) {
    done_ += bytes;
    return CanCall() && Clock::now() >= next_call_ ? Ask() : Answer();
  }

  absl::Status Ask() {
    if (CanCall()) {
      is_cancelled_ = !callback_(done_, total_);
      next_call_ = Clock::now() + std::chrono::milliseconds(20);
    }
    return Answer();
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool CanCall() const {
    return callback_ && !is_cancelled_ && std::this_thread::get_id() == owner_;
  }
  absl::Status Answer() const {
    return is_cancelled_ ? absl::CancelledError("the conversion was cancelled") : absl::OkStatus();
  }

  const Callback callback_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::uint64_t total_ = 0;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  Clock::time_point next_call_;
};

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_IO_PROGRESS_H_
