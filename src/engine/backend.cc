#include "numcast/backend.h"

#include <cstdlib>

#include "engine/errors.h"
#include "platform/isa.h"

namespace numcast {
namespace {

using internal::Isa;

struct Row {
  Isa isa;
  Backend backend;
};
constexpr Row kRows[] = {{Isa::kScalar, Backend::kScalar},
                         {Isa::kPortable, Backend::kPortable},
                         {Isa::kAvx2, Backend::kAvx2},
                         {Isa::kAvx512, Backend::kAvx512},
                         {Isa::kAvx512Vbmi, Backend::kAvx512}};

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

absl::Status CheckBackendCap() {
  if (internal::ReadCap()) return absl::OkStatus();
  return internal::InvalidArgument(internal::kCapVariable, " is ",
                                   internal::Quote(std::getenv(internal::kCapVariable)),
                                   "; use scalar, portable, avx2 or avx512");
}

}  // namespace numcast
