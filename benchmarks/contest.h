// Times whole calls side by side, and prints Markdown tables. Nothing is subtracted.
#ifndef NUMCAST_BENCHMARKS_CONTEST_H_
#define NUMCAST_BENCHMARKS_CONTEST_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <initializer_list>
#include <limits>
#include <string>
#include <vector>

namespace numcast::timing {

// Makes so many calls in a row.
using Contender = std::function<void(std::size_t calls)>;

template <typename Call>
Contender Calling(const Call& call) {
  return [call](std::size_t calls) {
    for (std::size_t i = 0; i < calls; ++i) {
      call();
      asm volatile("" : : : "memory");  // Keeps the compiler from merging the calls.
    }
  };
}

inline double Nanoseconds(const Contender& contender, std::size_t calls) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  contender(calls);
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
}

// Each one's best time for a call, in ns. They take turns, so that a slow spell hits them all.
inline std::vector<double> BestTimes(const std::vector<Contender>& contenders, int turns) {
  constexpr double kLeastTiming = 40e3;  // Reading the clock is then under 0.1% of it.
  std::vector<std::size_t> calls(contenders.size(), 1);
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    contenders[i](1);
    while (Nanoseconds(contenders[i], calls[i]) < kLeastTiming) calls[i] *= 2;
  }
  std::vector<double> best(contenders.size(), std::numeric_limits<double>::infinity());
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const double time = Nanoseconds(contenders[i], calls[i]) / static_cast<double>(calls[i]);
      best[i] = std::min(best[i], time);
    }
  }
  return best;
}

inline void PrintHeader(std::initializer_list<const char*> titles) {
  std::printf("\n|");
  for (const char* title : titles) std::printf(" %s |", title);
  std::printf("\n|");
  for (std::size_t i = 0; i < titles.size(); ++i) std::printf(" --- |");
  std::printf("\n");
}

inline void PrintRow(const std::vector<std::string>& labels, const std::vector<double>& numbers) {
  std::printf("|");
  for (const std::string& label : labels) std::printf(" %s |", label.c_str());
  for (const double number : numbers) std::printf(number < 1000 ? " %.3g |" : " %.0f |", number);
  std::printf("\n");
  std::fflush(stdout);
}

}  // namespace numcast::timing

#endif  // NUMCAST_BENCHMARKS_CONTEST_H_
