#include "platform/isa.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>

#if defined(NUMCAST_BUILT_AVX2)
#include <cpuid.h>
#endif

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "platform/tuning.h"

namespace numcast::internal {
namespace {

// The builds that each back end's name stands for.
struct BackendRow {
  const char* name;
  Isa plainest, best;
};
constexpr BackendRow kBackends[] = {{"scalar", Isa::kScalar, Isa::kScalar},
                                    {"portable", Isa::kPortable, Isa::kPortable},
                                    {"avx2", Isa::kAvx2, Isa::kAvx2},
                                    {"avx512", Isa::kAvx512, Isa::kAvx512Vbmi}};

Tuning DetectTuning() {
#if defined(NUMCAST_BUILT_AVX2)
  const Vendor vendor = __builtin_cpu_is("intel") ? Vendor::kIntel
                        : __builtin_cpu_is("amd") ? Vendor::kAmd
                                                  : Vendor::kOther;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  const unsigned family = (eax >> 8 & 0xF) + (eax >> 20 & 0xFF);
  return TuningFor(vendor, family, __builtin_cpu_supports("avx512f"));
#else
  return {};
#endif
}

// The features are those that cmake/Kernels.cmake enables.
Isa DetectIsa() {
#if defined(NUMCAST_BUILT_AVX2)
  __builtin_cpu_init();
  // Clang 14's __builtin_cpu_supports does not know F16C.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
  if (!(f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("popcnt"))) {
    return Isa::kPortable;
  }
#if !defined(NUMCAST_BUILT_AVX512)
  return Isa::kAvx2;
#endif
  if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))) {
    return Isa::kAvx2;
  }
  return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bitalg") &&
                 __builtin_cpu_supports("avx512vpopcntdq")
             ? Isa::kAvx512Vbmi
             : Isa::kAvx512;
#elif defined(NUMCAST_BUILT_PORTABLE)
  return Isa::kPortable;
#else
  return Isa::kScalar;
#endif
}

constexpr auto kUnknown = static_cast<Isa>(0xff);

}  // namespace

std::atomic<Isa> active_isa_if_known(kUnknown);

Isa BestIsa() {
  static const Isa best = [] {
    const Isa isa = DetectIsa();
    tuning = DetectTuning();
    return isa;
  }();
  return best;
}

// Whoever sees the Isa also sees the tuning.
Isa ActiveIsa() {
  const Isa isa = active_isa_if_known.load(std::memory_order_acquire);
  if (isa != kUnknown) return isa;
  // Threads that race store the same value. Exchanging one byte would need libatomic on RISC-V.
  const Isa capped = std::min(BestIsa(), ReadCap().value_or(BestIsa()));
  active_isa_if_known.store(capped, std::memory_order_release);
  return capped;
}

void SetActiveIsa(Isa isa) { active_isa_if_known.store(std::min(isa, BestIsa())); }

std::optional<Isa> ReadCap() {
  const absl::string_view text =
      absl::StripAsciiWhitespace(absl::NullSafeStringView(std::getenv(kCapVariable)));
  if (text.empty()) return BestIsa();
  for (const BackendRow& row : kBackends) {
    if (absl::EqualsIgnoreCase(text, row.name)) return row.best;
  }
  return std::nullopt;
}

const char* BackendName(Isa isa) {
  for (const BackendRow& row : kBackends) {
    if (isa == row.plainest || isa == row.best) return row.name;
  }
  return "invalid";
}

}  // namespace numcast::internal
