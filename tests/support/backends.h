// The builds of the kernels: each back end, and avx512 a second time with VBMI. This needs neither
// a test library nor an internal header.
#ifndef NUMCAST_TESTS_SUPPORT_BACKENDS_H_
#define NUMCAST_TESTS_SUPPORT_BACKENDS_H_

#include <string>
#include <vector>

#include "numcast/backend.h"

namespace numcast::test {

struct Build {
  static Build Active() { return {ActiveBackend(), BackendUsesVbmi()}; }
  static Build Best() {
    const Build before = Active();
    SetBackend(BestBackend()).IgnoreError();
    const Build best = Active();
    before.Activate();
    return best;
  }

  // Whether it is now the active one.
  bool Activate() const { return SetBackend(backend, uses_vbmi).ok() && Active().name() == name(); }
  std::string name() const { return std::string(Name(backend)) + (uses_vbmi ? "vbmi" : ""); }

  Backend backend;
  bool uses_vbmi;
};

// It differs from the scalar one only in casts and quantization.
inline constexpr Build kReferenceBuild = {Backend::kReference, false};

inline std::vector<Build> BuildsUpTo(Build last) {
  std::vector<Build> builds;
  for (int i = 0; i <= static_cast<int>(last.backend); ++i) {
    builds.push_back({static_cast<Backend>(i), false});
  }
  if (last.uses_vbmi) builds.push_back(last);
  return builds;
}

// Such as "scalar,portable".
inline std::string BackendsOf(const std::vector<Build>& builds) {
  std::string names;
  for (const Build build : builds) {
    if (!build.uses_vbmi) names.append(names.empty() ? "" : ",").append(build.name());
  }
  return names;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SUPPORT_BACKENDS_H_
