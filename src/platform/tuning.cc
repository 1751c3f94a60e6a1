#include "platform/tuning.h"

namespace numcast::internal {
namespace {

constexpr std::size_t kNever = SIZE_MAX;
constexpr std::size_t kAmdLastLevelCache = std::size_t{32} << 20;
constexpr std::size_t kZen5SecondCache = std::size_t{1} << 20;

struct Row {
  Vendor vendor;
  unsigned least_family;
  bool needs_avx512;
  Tuning tuning;
};

// The first row that fits counts.
constexpr Row kRows[] = {
    // Skylake-SP. One core loses up to 40% with streaming stores.
    {Vendor::kIntel, 0, false, {2048, kNever, true}},
    // Zen 5. Its own prefetcher falls behind a loop that reads much more than it writes, but
    // within the last cache ours costs other casts up to a tenth, and within the second
    // cache it costs them all.
    {Vendor::kAmd,
     0x1A,
     false,
     {4096, kAmdLastLevelCache, false, kAmdLastLevelCache, kZen5SecondCache}},
    // Zen 4. Running ahead disturbs its own prefetcher, and costs it up to a third.
    {Vendor::kAmd, 0, true, {0, kAmdLastLevelCache, false}},
    // Zen 3. A shorter distance starves the kernels that have much arithmetic.
    {Vendor::kAmd, 0, false, {2048, kAmdLastLevelCache, false}},
};

}  // namespace

Tuning tuning;

Tuning TuningFor(Vendor vendor, unsigned family, bool has_avx512) {
  for (const Row& row : kRows) {
    if (row.vendor == vendor && family >= row.least_family && (has_avx512 || !row.needs_avx512)) {
      return row.tuning;
    }
  }
  return {};
}

}  // namespace numcast::internal
