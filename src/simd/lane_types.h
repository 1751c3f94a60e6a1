// What vector.h and one_lane.h have in common.
#ifndef NUMCAST_SIMD_LANE_TYPES_H_
#define NUMCAST_SIMD_LANE_TYPES_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "numcast/internal/bit_cast.h"
#include "numcast/macros.h"
#include "platform/isa.h"

namespace numcast::simd {
namespace {

using internal::BitCast;
using internal::Isa;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;

template <typename T>
inline constexpr int kWidth = 8 * sizeof(T);

template <std::size_t kBytes>
using UnsignedOfSize = std::conditional_t<
    kBytes == 1, u8,
    std::conditional_t<kBytes == 2, u16, std::conditional_t<kBytes == 4, u32, u64>>>;
template <typename T>
using Unsigned = UnsignedOfSize<sizeof(T)>;
template <typename T>
using Signed = std::make_signed_t<Unsigned<T>>;

// For floats, b if either is NaN.
template <typename V>
NUMCAST_ALWAYS_INLINE V Min(V a, V b) {
  return a < b ? a : b;
}
template <typename V>
NUMCAST_ALWAYS_INLINE V Max(V a, V b) {
  return a > b ? a : b;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_LANE_TYPES_H_
