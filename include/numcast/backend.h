// Which instruction set the bulk operations use. Every back end gives the same bits.
#ifndef NUMCAST_BACKEND_H_
#define NUMCAST_BACKEND_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "numcast/internal/api.h"

namespace numcast {

enum class Backend : std::uint8_t {
  kScalar,
  kPortable,  // 128-bit vectors: SSE2, NEON or whatever the compiler targets.
  kAvx2,      // With FMA and F16C.
  kAvx512,    // F, BW, CD, DQ and VL; also VBMI, BITALG and VPOPCNTDQ where the CPU has them.
};

// "scalar", "portable", "avx2" or "avx512".
NUMCAST_API std::string_view Name(Backend backend);

// The best back end that this build and this CPU can run.
NUMCAST_API Backend BestBackend();

// The back end in use: the best one, capped by the environment variable NUMCAST_ISA if that holds a
// back end's name, in any case. The variable is read once, at first use.
NUMCAST_API Backend ActiveBackend();

// InvalidArgument if NUMCAST_ISA is set to something else, which the library then ignores.
NUMCAST_API absl::Status CheckBackendCap();

}  // namespace numcast

#endif  // NUMCAST_BACKEND_H_
