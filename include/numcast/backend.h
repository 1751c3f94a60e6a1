// Which instruction set the bulk operations use. Every back end gives the same bits.
#ifndef NUMCAST_BACKEND_H_
#define NUMCAST_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "numcast/internal/api.h"

namespace numcast {

enum class Backend : std::uint8_t {
  kScalar,    // Standard C++, which the compiler may vectorize.
  kPortable,  // 128-bit vectors: SSE2, NEON or whatever the compiler targets.
  kAvx2,      // With FMA and F16C.
  kAvx512,    // F, BW, CD, DQ and VL; also VBMI, BITALG and VPOPCNTDQ where the CPU has them.
  // The definitions of the results, one value at a time and in integers. It is slow, runs
  // everywhere, and is never chosen unless it is asked for.
  kReference,
};

// "scalar", "portable", "avx2", "avx512" or "reference".
NUMCAST_API std::string_view Name(Backend backend);

// The best back end that this build and this CPU can run.
NUMCAST_API Backend BestBackend();

// The back end in use. Until SetBackend it is the best one, capped by the environment variable
// NUMCAST_ISA if that holds a back end's name, in any case. The variable is read once, at first
// use.
NUMCAST_API Backend ActiveBackend();

// Whether the active back end is kAvx512 with VBMI, BITALG and VPOPCNTDQ.
NUMCAST_API bool BackendUsesVbmi();

// Chooses the back end of all later calls, whatever NUMCAST_ISA says. Plans that exist keep theirs.
// InvalidArgument for one above BestBackend(). Call it while no other thread uses the library.
NUMCAST_API absl::Status SetBackend(Backend backend, bool may_use_vbmi = true);

// On kAvx2 and kAvx512, a result of this many bytes or more is written past the cache. SIZE_MAX
// means never, and the default depends on the CPU. Call it while no other thread uses the library.
NUMCAST_API void SetStreamingThreshold(std::size_t bytes);

// InvalidArgument if NUMCAST_ISA is set to something else, which the library then ignores.
NUMCAST_API absl::Status CheckBackendCap();

}  // namespace numcast

#endif  // NUMCAST_BACKEND_H_
