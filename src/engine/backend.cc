#include "numcast/backend.h"

#include <cstdlib>
#include <optional>

#include "engine/errors.h"
#include "platform/isa.h"
#include "platform/tuning.h"

namespace numcast {
namespace {

using internal::Isa;

struct Row {
  Isa isa;
  Backend backend;
};
constexpr Row kRows[] = {
    {Isa::kReference, Backend::kReference}, {Isa::kScalar, Backend::kScalar},
    {Isa::kPortable, Backend::kPortable},   {Isa::kAvx2, Backend::kAvx2},
    {Isa::kAvx512, Backend::kAvx512},       {Isa::kAvx512Vbmi, Backend::kAvx512}};

Backend BackendOf(Isa isa) {
  for (const Row& row : kRows) {
    if (row.isa == isa) return row.backend;
  }
  return Backend::kScalar;
}

}  // namespace

std::string_view Name(Backend backend) {
  for (const Row& row : kRows) {
    if (row.backend == backend) return internal::BackendName(row.isa);
  }
  return "invalid";
}

Backend BestBackend() { return BackendOf(internal::BestIsa()); }

Backend ActiveBackend() { return BackendOf(internal::ActiveIsa()); }

bool BackendUsesVbmi() { return internal::ActiveIsa() == Isa::kAvx512Vbmi; }

absl::Status SetBackend(Backend backend, bool may_use_vbmi) {
  std::optional<Isa> chosen;
  for (const Row& row : kRows) {
    const bool is_allowed = may_use_vbmi || row.isa != Isa::kAvx512Vbmi;
    if (row.backend == backend && row.isa <= internal::BestIsa() && is_allowed) chosen = row.isa;
  }
  if (!chosen) {
    return internal::InvalidArgument("the back end ", Name(backend),
                                     " cannot run here; the best of this build on this CPU is ",
                                     Name(BestBackend()));
  }
  internal::active_isa_if_known.store(*chosen, std::memory_order_release);
  return absl::OkStatus();
}

void SetStreamingThreshold(std::size_t bytes) {
  internal::BestIsa();  // Its first call would overwrite the setting.
  internal::tuning.streaming_threshold = bytes;
}

absl::Status CheckBackendCap() {
  if (internal::ReadCap()) return absl::OkStatus();
  return internal::InvalidArgument(internal::kCapVariable, " is ",
                                   internal::Quote(std::getenv(internal::kCapVariable)),
                                   "; use scalar, portable, avx2, avx512 or reference");
}

}  // namespace numcast
