#include "platform/isa.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "platform/cpu.h"
#include "platform/tuning.h"

namespace numcast::internal {
namespace {

// The builds that each back end's name stands for.
struct BackendRow {
  const char* name;
  Isa plainest, best;
};
constexpr BackendRow kBackends[] = {{"reference", Isa::kReference, Isa::kReference},
                                    {"scalar", Isa::kScalar, Isa::kScalar},
                                    {"portable", Isa::kPortable, Isa::kPortable},
                                    {"avx2", Isa::kAvx2, Isa::kAvx2},
                                    {"avx512", Isa::kAvx512, Isa::kAvx512Vbmi}};

#if defined(NUMCAST_BUILT_AVX512)
constexpr Isa kBestBuilt = Isa::kAvx512Vbmi;
#elif defined(NUMCAST_BUILT_AVX2)
constexpr Isa kBestBuilt = Isa::kAvx2;
#elif defined(NUMCAST_BUILT_PORTABLE)
constexpr Isa kBestBuilt = Isa::kPortable;
#else
constexpr Isa kBestBuilt = Isa::kScalar;
#endif

constexpr auto kUnknown = static_cast<Isa>(0xff);

}  // namespace

std::atomic<Isa> active_isa_if_known(kUnknown);

Isa BestIsa() {
  static const Isa best = [] {
    const Cpu cpu = DetectCpu();
    tuning = TuningFor(cpu.vendor, cpu.family, cpu.isa >= Isa::kAvx512);
    return std::min(cpu.isa, kBestBuilt);
  }();
  return best;
}

// A thread that sees the chosen Isa also sees the tuning.
Isa ActiveIsa() {
  const Isa isa = active_isa_if_known.load(std::memory_order_acquire);
  if (isa != kUnknown) return isa;
  // Threads that race store the same value. Exchanging one byte would need libatomic on RISC-V.
  const Isa capped = std::min(BestIsa(), ReadCap().value_or(BestIsa()));
  active_isa_if_known.store(capped, std::memory_order_release);
  return capped;
}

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
