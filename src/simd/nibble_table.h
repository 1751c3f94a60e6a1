// Maps packed 4-bit codes straight to f32 lanes.
#ifndef NUMCAST_SIMD_NIBBLE_TABLE_H_
#define NUMCAST_SIMD_NIBBLE_TABLE_H_

#include "simd/vector.h"

namespace numcast::simd {
namespace {

class NibbleTable {
 public:
  // 16 codes of f32, of which the last 8 are the first 8 negated. They outlive the table.
  NUMCAST_ALWAYS_INLINE explicit NibbleTable(const u32* entries) {
#if NUMCAST_VECTOR_BITS == 512
    entries_ = Load<u32>(entries);
#elif NUMCAST_VECTOR_BITS == 256
    // A lookup xors the whole nibble into an entry's top bits, and this cancels all but its sign.
    entries_ = Load<u32>(entries) ^ Vec<u32>{0, 1, 2, 3, 4, 5, 6, 7} << 28;
#else
    entries_ = entries;
#endif
  }

  // map(entry) for a vector's worth of nibbles, the low one of each byte first. `map` takes and
  // returns Vec<float>, and treats all lanes alike.
  template <typename Map>
  NUMCAST_ALWAYS_INLINE Vec<float> operator()(const std::byte* in, const Map& map) const {
#if NUMCAST_VECTOR_BITS > 128
    UnsignedOfSize<kLanes<u32> / 2> nibbles;
    __builtin_memcpy(&nibbles, in, sizeof(nibbles));
#endif
#if NUMCAST_VECTOR_BITS == 512
    const Vec<u32> byte_of_lane = {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
    const Vec<u32> shifts = {0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4};
    const auto bytes = As<u32>(_mm512_shuffle_epi8(Raw(Splat<u64>(nibbles)), Raw(byte_of_lane)));
    // The table is one vector, so calls that share a map apply it only once.
    return _mm512_permutexvar_ps(Raw(bytes >> shifts), map(As<float>(entries_)));
#elif NUMCAST_VECTOR_BITS == 256
    const Vec<u32> codes = Splat<u32>(nibbles) >> Vec<u32>{0, 4, 8, 12, 16, 20, 24, 28};
    const auto found = As<u32>(_mm256_permutevar8x32_epi32(Raw(entries_), Raw(codes)));
    return map(As<float>(found ^ codes << 28));
#else
    const u32 a = static_cast<u8>(in[0]);
    const u32 b = static_cast<u8>(in[1]);
    return map(As<float>(
        Vec<u32>{entries_[a & 15], entries_[a >> 4], entries_[b & 15], entries_[b >> 4]}));
#endif
  }

 private:
  std::conditional_t<(NUMCAST_VECTOR_BITS > 128), Vec<u32>, const u32*> entries_;
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_NIBBLE_TABLE_H_
