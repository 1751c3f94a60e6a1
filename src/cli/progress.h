// A progress bar on standard error, if that is a terminal.
#ifndef NUMCAST_CLI_PROGRESS_H_
#define NUMCAST_CLI_PROGRESS_H_

#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <mutex>
#include <string>

#include "cli/text.h"

namespace numcast::cli {

class Progress {
 public:
  // A total of 0 is unknown.
  explicit Progress(std::uint64_t total_bytes) : total_(total_bytes) {}
  ~Progress() { Hide(); }

  // Clears the line for other output. The next Advance may draw again.
  void Hide() const {
    if (is_shown_) std::cerr << kEraseLine;
  }

  // Any thread may call this.
  void Advance(std::uint64_t bytes) {
    if (!is_shown_) return;
    const std::lock_guard lock(mutex_);
    done_ += bytes;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + std::chrono::milliseconds(100);
    std::cerr << kEraseLine + Bar() + FormatBytes(static_cast<double>(done_));
  }

 private:
  static constexpr const char* kEraseLine = "\r\x1b[K";

  std::string Bar() const {
    if (total_ == 0) return "";
    const double share = static_cast<double>(done_) / static_cast<double>(total_);
    constexpr std::size_t kWidth = 30;
    std::string bar(static_cast<std::size_t>(share * kWidth), '#');
    bar.resize(kWidth, '.');
    return Cat('[', bar, "] ", static_cast<int>(share * 100), "%  ");
  }

  const bool is_shown_ = isatty(STDERR_FILENO) != 0;
  const std::uint64_t total_;
  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_PROGRESS_H_
