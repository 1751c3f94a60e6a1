// The f32 arithmetic of the scalar back end; integer_floats.h says what each function does.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_PLAIN_FLOATS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_PLAIN_FLOATS_H_

#include <cmath>
#include <cstdint>

#include "simd/one_lane.h"

#define NUMCAST_LANES NUMCAST_ALWAYS_INLINE

namespace numcast::internal::ggml {
namespace {

using simd::kIsa;
using simd::NearestWhole;
using Ints = std::int32_t;
using Floats = float;

NUMCAST_LANES float ValueOf(float v) { return v; }

NUMCAST_LANES float SquareRoot(float v) { return std::sqrt(v); }
NUMCAST_LANES float ToFloats(Ints v) { return static_cast<float>(v); }
NUMCAST_LANES Ints Truncated(float v) { return static_cast<Ints>(v); }
NUMCAST_LANES Ints Floor(float v) { return Truncated(v) - (v < ToFloats(Truncated(v)) ? 1 : 0); }

// The codecs hold any result from 2^22 on to a byte's range, so its sign is enough.
NUMCAST_LANES Ints Nearest(float v) {
  return simd::NearestS32(simd::Min(simd::Max(v, -0x1p22f), 0x1p22f));
}
// A tie's last bit is 0. Setting it moves the tie outward, and no other value past one.
NUMCAST_LANES Ints NearestAway(float v) { return Nearest(BitCast<float>(BitCast<Ints>(v) | 1)); }

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_PLAIN_FLOATS_H_
