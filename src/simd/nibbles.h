// Packs 4-bit codes, and maps packed ones straight to f32 lanes.
#ifndef NUMCAST_SIMD_NIBBLES_H_
#define NUMCAST_SIMD_NIBBLES_H_

#include "simd/integer.h"
#include "simd/resize.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

// Packs each two bytes below 16 into one, the first in its low half. The result is in pack order.
NUMCAST_ALWAYS_INLINE Vec<u8> PackNibbles(Vec<u8> a, Vec<u8> b) {
#if NUMCAST_VECTOR_BITS > 128
  const auto weights = Raw(Splat<u16>(0x1001));
  return PackSaturatedUnsigned(As<s16>(NUMCAST_X86(maddubs_epi16)(Raw(a), weights)),
                               As<s16>(NUMCAST_X86(maddubs_epi16)(Raw(b), weights)));
#elif defined(NUMCAST_NEON)
  return vsliq_n_u8(vuzp1q_u8(a, b), vuzp2q_u8(a, b), 4);
#else
  const Vec<u16> x = LittleEndian(As<u16>(a));
  const Vec<u16> y = LittleEndian(As<u16>(b));
  return Pack(x | x >> 4, y | y >> 4);
#endif
}

// A vector's worth of nibbles, each in the low bits of a lane. The other bits are anything.
NUMCAST_ALWAYS_INLINE Vec<s32> LoadNibbles(const std::byte* in, bool high_first) {
  const s32 flip = high_first ? 4 : 0;
#if NUMCAST_VECTOR_BITS > 128
  UnsignedOfSize<kLanes<u32> / 2> nibbles;
  __builtin_memcpy(&nibbles, in, sizeof(nibbles));
#endif
#if NUMCAST_VECTOR_BITS == 512
  const Vec<u32> byte_of_lane = {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
  const Vec<s32> shifts = {0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4};
  return As<s32>(_mm512_shuffle_epi8(Raw(Splat<u64>(nibbles)), Raw(byte_of_lane))) >>
         (shifts ^ flip);
#elif NUMCAST_VECTOR_BITS == 256
  return Splat<s32>(nibbles) >> (Vec<s32>{0, 4, 8, 12, 16, 20, 24, 28} ^ flip);
#else
  const s32 a = static_cast<u8>(in[0]);
  const s32 b = static_cast<u8>(in[1]);
  return Vec<s32>{a >> flip, a >> (4 - flip), b >> flip, b >> (4 - flip)};
#endif
}

// Maps the low 4 bits of each lane to any float.
class SixteenFloats {
 public:
  static constexpr bool kInRegisters = NUMCAST_VECTOR_BITS > 128;

  NUMCAST_ALWAYS_INLINE explicit SixteenFloats(const float* entries) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kParts; ++i) parts_[i] = Load<float>(entries, i * kLanes<float>);
  }

  NUMCAST_ALWAYS_INLINE Vec<float> operator()(Vec<s32> index) const {
#if NUMCAST_VECTOR_BITS == 512
    return _mm512_permutexvar_ps(Raw(index), parts_[0]);
#elif NUMCAST_VECTOR_BITS == 256
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(parts_[0], Raw(index)),
                            _mm256_permutevar8x32_ps(parts_[1], Raw(index)),
                            As<float>(AsUnsigned(index) << 28));
#else
    const auto at = [&](int lane) NUMCAST_INLINE_LAMBDA {
      return Load<float, 1>(parts_, static_cast<std::size_t>(index[lane] & 15))[0];
    };
    return Vec<float>{at(0), at(1), at(2), at(3)};
#endif
  }

 private:
  static constexpr std::size_t kParts = 16 / kLanes<float>;

  Vec<float> parts_[kParts];
};

class NibbleTable {
 public:
  NibbleTable() = default;

  // The entries are map(values), of 16 f32 codes whose last 8 are the first 8 negated. `map` takes
  // and returns Vec<float>, treats all lanes alike, and commutes with negation.
  template <typename Map>
  NUMCAST_ALWAYS_INLINE NibbleTable(const u32* values, const Map& map) {
#if NUMCAST_VECTOR_BITS == 512
    entries_ = As<u32>(map(Load<float>(values)));
#elif NUMCAST_VECTOR_BITS == 256
    // A lookup xors the whole nibble into an entry's top bits, and this cancels all but its sign.
    entries_ = As<u32>(map(Load<float>(values))) ^ Vec<u32>{0, 1, 2, 3, 4, 5, 6, 7} << 28;
#else
    for (std::size_t i = 0; i < 8; i += kLanes<u32>) {
      const Vec<u32> entries = As<u32>(map(Load<float>(values, i)));
      Store(entries, entries_, i);
      Store(entries ^ 0x80000000, entries_, i + 8);
    }
#endif
  }

  // The entries of a vector's worth of nibbles, the low one of each byte first.
  NUMCAST_ALWAYS_INLINE Vec<u32> operator()(const std::byte* in) const {
#if NUMCAST_VECTOR_BITS > 128
    UnsignedOfSize<kLanes<u32> / 2> nibbles;
    __builtin_memcpy(&nibbles, in, sizeof(nibbles));
#endif
#if NUMCAST_VECTOR_BITS == 512
    const Vec<u32> byte_of_lane = {0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7};
    const Vec<u32> shifts = {0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4, 0, 4};
    const auto bytes = As<u32>(_mm512_shuffle_epi8(Raw(Splat<u64>(nibbles)), Raw(byte_of_lane)));
    return As<u32>(_mm512_permutexvar_epi32(Raw(bytes >> shifts), Raw(entries_)));
#elif NUMCAST_VECTOR_BITS == 256
    const Vec<u32> codes = Splat<u32>(nibbles) >> Vec<u32>{0, 4, 8, 12, 16, 20, 24, 28};
    return As<u32>(_mm256_permutevar8x32_epi32(Raw(entries_), Raw(codes))) ^ codes << 28;
#else
    const u32 a = static_cast<u8>(in[0]);
    const u32 b = static_cast<u8>(in[1]);
    return Vec<u32>{entries_[a & 15], entries_[a >> 4], entries_[b & 15], entries_[b >> 4]};
#endif
  }

 private:
  std::conditional_t<(NUMCAST_VECTOR_BITS > 128), Vec<u32>, u32[16]> entries_;
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_NIBBLES_H_
