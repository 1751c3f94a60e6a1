// What numcast does differently on CPUs that run the same instructions. No result depends on it.
#ifndef NUMCAST_PLATFORM_TUNING_H_
#define NUMCAST_PLATFORM_TUNING_H_

#include <cstddef>
#include <cstdint>

namespace numcast::internal {

struct Tuning {
  // How many bytes ahead a loop asks for its cache lines, or 0 for not at all.
  std::size_t prefetch_distance = 512;
  // A result of this many bytes or more is written past the cache, which saves reading it first.
  std::size_t streaming_threshold = SIZE_MAX;
  // Whether some quotients are better estimated and corrected while the divider does the others.
  bool has_slow_divider = false;
  // A cast that mostly moves bytes does not prefetch if it touches fewer bytes than this.
  std::size_t least_bytes_to_prefetch = 0;
  std::size_t least_bytes_to_prefetch_for_any = 0;  // The same for all other casts.
};

enum class Vendor : std::uint8_t { kOther, kIntel, kAmd };

// `family` is CPUID's, with its extension added.
Tuning TuningFor(Vendor vendor, unsigned family, bool has_avx512);

// The tuning of this CPU. The first call of BestIsa or ActiveIsa sets it.
extern Tuning tuning;

}  // namespace numcast::internal

#endif  // NUMCAST_PLATFORM_TUNING_H_
