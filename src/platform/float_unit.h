// How the float units that the kernels run on differ.
#ifndef NUMCAST_PLATFORM_FLOAT_UNIT_H_
#define NUMCAST_PLATFORM_FLOAT_UNIT_H_

#include "numcast/rounding.h"
#include "platform/vector_targets.h"

namespace numcast::internal {

// WebAssembly's arithmetic rounds only to nearest.
#if defined(NUMCAST_TARGET_WASM)
inline constexpr bool kHasRoundingModes = false;
#else
inline constexpr bool kHasRoundingModes = true;
#endif

// Whether a conversion between f32 and f64 makes a NaN quiet and keeps the top of its payload.
#if defined(NUMCAST_TARGET_X86_64) || defined(NUMCAST_TARGET_AARCH64) || defined(_M_X64)
inline constexpr bool kKeepsPayloads = true;
#else
inline constexpr bool kKeepsPayloads = false;
#endif

// Whether every one of those float units can round a float to an integer in this mode.
constexpr bool IsCommonMode(Rounding mode) {
  return mode == Rounding::kNearestEven || mode == Rounding::kTowardZero || mode == Rounding::kUp ||
         mode == Rounding::kDown;
}

}  // namespace numcast::internal

#endif  // NUMCAST_PLATFORM_FLOAT_UNIT_H_
