// Chooses among the builds of a family of kernels at run time.
//
// A family is a struct of function pointers, declared in src/kernels/ with
//
//   template <Isa kIsa> static const MyKernels& For();
//
// Its source file is compiled once per instruction set and specializes For<simd::kIsa>.
#ifndef NUMCAST_PLATFORM_ISA_H_
#define NUMCAST_PLATFORM_ISA_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "platform/vector_targets.h"

namespace numcast::internal {

// The back ends, with avx512 split by whether the CPU has VBMI, BITALG and VPOPCNTDQ. A CPU that
// runs one also runs those before it.
enum class Isa : std::uint8_t { kReference, kScalar, kPortable, kAvx2, kAvx512, kAvx512Vbmi };

Isa BestIsa();
Isa ActiveIsa();

// The result of ActiveIsa, for fast look-ups. Before the first use it holds no valid Isa.
extern std::atomic<Isa> active_isa_if_known;

// The best Isa that the environment allows. Nothing if the variable holds no back end's name.
inline constexpr char kCapVariable[] = "NUMCAST_ISA";
std::optional<Isa> ReadCap();

// A family that is also built with VBMI says so with `static constexpr bool kUsesVbmi = true`.
template <typename Family, typename = void>
inline constexpr Isa kBestBuildOf = Isa::kAvx512;
template <typename Family>
inline constexpr Isa kBestBuildOf<Family, std::enable_if_t<Family::kUsesVbmi>> = Isa::kAvx512Vbmi;

// Null below Isa::kPortable.
template <typename Family>
const Family* VectorKernels([[maybe_unused]] Isa isa) {
#if defined(NUMCAST_BUILT_AVX512)
  if (isa == Isa::kAvx512Vbmi) return &Family::template For<kBestBuildOf<Family>>();
  if (isa == Isa::kAvx512) return &Family::template For<Isa::kAvx512>();
#endif
#if defined(NUMCAST_BUILT_AVX2)
  if (isa == Isa::kAvx2) return &Family::template For<Isa::kAvx2>();
#endif
#if defined(NUMCAST_BUILT_PORTABLE)
  if (isa == Isa::kPortable) return &Family::template For<Isa::kPortable>();
#endif
  return nullptr;
}

// For a family that is also built with one lane, in standard C++, for Isa::kScalar. Null where only
// the integer definitions apply.
template <typename Family>
const Family* LaneKernels(Isa isa) {
#if defined(NUMCAST_TARGET_HAS_IEEE_FLOATS)
  if (isa == Isa::kScalar) return &Family::template For<Isa::kScalar>();
#endif
  return VectorKernels<Family>(isa);
}

// The name of the back end that `isa` belongs to.
const char* BackendName(Isa isa);

}  // namespace numcast::internal

#endif  // NUMCAST_PLATFORM_ISA_H_
