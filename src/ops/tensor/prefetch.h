// The hardware's prefetcher does not follow short rows that lie pages apart.
#ifndef NUMCAST_OPS_TENSOR_PREFETCH_H_
#define NUMCAST_OPS_TENSOR_PREFETCH_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace numcast::internal {

inline constexpr std::int64_t kCacheLine = 64;
// Enough requests in flight to cover the latency of memory.
inline constexpr std::int64_t kPrefetchBytes = 4096;

inline std::int64_t RowsToPrefetch(std::int64_t row_bytes) {
  constexpr std::int64_t kMostRows = 16;
  return std::clamp<std::int64_t>(kPrefetchBytes / (row_bytes + kCacheLine), 1, kMostRows);
}

// The row may lie outside the array: a prefetch never faults.
inline void PrefetchRow([[maybe_unused]] const std::byte* array,
                        [[maybe_unused]] std::int64_t offset, [[maybe_unused]] std::int64_t size) {
#if defined(__GNUC__) || defined(__clang__)
  const auto start = reinterpret_cast<std::uintptr_t>(array) + static_cast<std::uintptr_t>(offset);
  const auto end = start + static_cast<std::uintptr_t>(std::min(size, kPrefetchBytes / 4));
  constexpr std::uintptr_t kLine = kCacheLine;
  for (std::uintptr_t line = start / kLine * kLine; line < end; line += kLine) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);
  }
  // GCC drops calls to a function that only prefetches, as having no effect.
  asm volatile("");
#endif
}

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_PREFETCH_H_
