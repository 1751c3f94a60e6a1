// Short NEON loops for the manual's casts, with numcast's bits in the default floating-point mode,
// and the usual ones for int8-row and q8_0. They need only ARMv8.0. `count` is a multiple of 32.
#ifndef NUMCAST_BENCHMARKS_NEON_BY_HAND_H_
#define NUMCAST_BENCHMARKS_NEON_BY_HAND_H_

#include <arm_neon.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "numcast/scalar/convert.h"

namespace numcast::timing::neon {

using std::size_t;
using std::uint16_t;
using std::uint8_t;

inline uint16x8_t ToBF16(float32x4_t a, float32x4_t b) {
  const uint16x8_t high = vuzp2q_u16(vreinterpretq_u16_f32(a), vreinterpretq_u16_f32(b));
  const auto biased = [](float32x4_t v) {
    const uint32x4_t bits = vreinterpretq_u32_f32(v);
    return bits + (bits >> 16 & 1);
  };
  const uint32x4_t below_half = vdupq_n_u32(0x7fff);
  const uint16x8_t rounded =
      vaddhn_high_u32(vaddhn_u32(biased(a), below_half), biased(b), below_half);
  const uint16x8_t numbers =
      vuzp1q_u16(vreinterpretq_u16_u32(vceqq_f32(a, a)), vreinterpretq_u16_u32(vceqq_f32(b, b)));
  return vbslq_u16(numbers, rounded, high | 0x40);
}

inline void F32ToBF16(const float* in, uint16_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    vst1q_u16(out + i, ToBF16(vld1q_f32(in + i), vld1q_f32(in + i + 4)));
  }
}

inline void F64ToBF16(const double* in, uint16_t* out, size_t count) {
  const auto to_odd = [](const double* four) {
    return vcvtx_high_f32_f64(vcvtx_f32_f64(vld1q_f64(four)), vld1q_f64(four + 2));
  };
  for (size_t i = 0; i < count; i += 8)
    vst1q_u16(out + i, ToBF16(to_odd(in + i), to_odd(in + i + 4)));
}

inline void StoreHighHalves(uint16x8_t codes, uint32_t* out) {
  vst1q_u32(out, vshll_n_u16(vget_low_u16(codes), 16));
  vst1q_u32(out + 4, vshll_high_n_u16(codes, 16));
}

inline void BF16ToF32(const uint16_t* in, uint32_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    const uint16x8_t codes = vld1q_u16(in + i);
    StoreHighHalves(codes | (vcgtq_u16(codes & 0x7fff, vdupq_n_u16(0x7f80)) & 0x40), out + i);
  }
}

inline void F32ToF16(const float* in, float16_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    vst1q_f16(out + i, vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(in + i)), vld1q_f32(in + i + 4)));
  }
}

inline void F16ToF32(const float16_t* in, float* out, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    const float16x8_t halves = vld1q_f16(in + i);
    vst1q_f32(out + i, vcvt_f32_f16(vget_low_f16(halves)));
    vst1q_f32(out + i + 4, vcvt_high_f32_f16(halves));
  }
}

inline void BF16ToF16(const uint16_t* in, float16_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    const uint16x8_t codes = vld1q_u16(in + i);
    const float32x4_t first = vreinterpretq_f32_u32(vshll_n_u16(vget_low_u16(codes), 16));
    const float32x4_t second = vreinterpretq_f32_u32(vshll_high_n_u16(codes, 16));
    vst1q_f16(out + i, vcvt_high_f16_f32(vcvt_f16_f32(first), second));
  }
}

template <typename Round>
int8x16_t SixteenBytes(const float* in, const Round& round) {
  const auto eight = [&](const float* from) {
    return vqmovn_high_s32(vqmovn_s32(round(vld1q_f32(from))), round(vld1q_f32(from + 4)));
  };
  return vqmovn_high_s16(vqmovn_s16(eight(in)), eight(in + 8));
}

inline void F32ToS8(const float* in, std::int8_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 16) {
    vst1q_s8(out + i, SixteenBytes(in + i, [](float32x4_t v) { return vcvtq_s32_f32(v); }));
  }
}

inline void S8ToF32(const std::int8_t* in, float* out, size_t count) {
  for (size_t i = 0; i < count; i += 8) {
    const int16x8_t words = vmovl_s8(vld1_s8(in + i));
    vst1q_f32(out + i, vcvtq_f32_s32(vmovl_s16(vget_low_s16(words))));
    vst1q_f32(out + i + 4, vcvtq_f32_s32(vmovl_high_s16(words)));
  }
}

inline void F64ToF32(const double* in, float* out, size_t count) {
  for (size_t i = 0; i < count; i += 4) {
    vst1q_f32(out + i, vcvt_high_f32_f64(vcvt_f32_f64(vld1q_f64(in + i)), vld1q_f64(in + i + 2)));
  }
}

// NEON could convert these only through f64, which rounds twice.
inline void S64ToF32(const std::int64_t* in, float* out, size_t count) {
  for (size_t i = 0; i < count; i += 4) {
    for (size_t j = i; j < i + 4; ++j) out[j] = static_cast<float>(in[j]);
  }
}

// From bf16 codes, exact or rounded to odd. Overflow gives kMost, and NaN gives kNaN.
template <int kMantissa, int kBias, int kSignBit, int kMost, int kNaN>
uint8x16_t ToSmallFloats(uint16x8_t a, uint16x8_t b) {
  const auto round = [](uint16x8_t codes) {
    constexpr uint16_t kLeastNormal = 128 - kBias;
    const uint16x8_t size = codes & 0x7fff;
    const uint16x8_t field = vminq_u16(size >> 7, vdupq_n_u16(kLeastNormal));
    const uint16x8_t significand = vmlsq_n_u16(size + 128, field, 128);
    const int16x8_t shift =
        vreinterpretq_s16_u16(field) - vdupq_n_s16(kLeastNormal + 7 - kMantissa);
    const uint16x8_t even = vbicq_u16(vdupq_n_u16(1), vshlq_u16(significand, shift));
    return vrshlq_u16(significand - even, shift);
  };
  uint8x16_t sizes = vminq_u8(vqmovn_high_u16(vqmovn_u16(round(a)), round(b)), vdupq_n_u8(kMost));
  uint8x16_t signs = vuzp2q_u8(vreinterpretq_u8_u16(a), vreinterpretq_u8_u16(b));
  if (kSignBit != 0x80) signs >>= 4;
  if (kNaN != kMost) {
    const auto is_nan = [](uint16x8_t codes) {
      return vreinterpretq_u8_u16(vcgtq_u16(codes & 0x7fff, vdupq_n_u16(0x7f80)));
    };
    sizes = vbslq_u8(vuzp1q_u8(is_nan(a), is_nan(b)), vdupq_n_u8(kNaN), sizes);
  }
  return vbslq_u8(vdupq_n_u8(kSignBit), signs, sizes);
}
inline constexpr auto kToE4M3 = ToSmallFloats<3, 7, 0x80, 0x7f, 0x7f>;
inline constexpr auto kToE5M2 = ToSmallFloats<2, 15, 0x80, 0x7c, 0x7e>;
inline constexpr auto kToE2M1 = ToSmallFloats<1, 1, 8, 7, 0>;

// Eight f32 as bf16, rounded to odd.
inline uint16x8_t LoadToOdd(const uint16_t* in) {
  const uint16x8x2_t halves = vld2q_u16(in);
  return halves.val[1] | vminq_u16(halves.val[0], vdupq_n_u16(1));
}

template <auto kRound>
void F32ToFp8(const uint16_t* in, uint8_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 16) {
    vst1q_u8(out + i, kRound(LoadToOdd(in + 2 * i), LoadToOdd(in + 2 * i + 16)));
  }
}

inline void BF16ToE4M3(const uint16_t* in, uint8_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 16) {
    vst1q_u8(out + i, kToE4M3(vld1q_u16(in + i), vld1q_u16(in + i + 8)));
  }
}

inline void F32ToFp4(const uint16_t* in, uint8_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 16) {
    const uint16x8_t pairs =
        vreinterpretq_u16_u8(kToE2M1(LoadToOdd(in + 2 * i), LoadToOdd(in + 2 * i + 16)));
    vst1_u8(out + i / 2, vmovn_u16(vsraq_n_u16(pairs, pairs, 4)));
  }
}

// The low and the high bytes of the bf16 for each of the first 128 codes.
template <PrimitiveType kType>
struct Bytes {
  constexpr Bytes() {
    for (size_t code = 0; code < 128; ++code) {
      const std::uint64_t entry = ConvertBits(kType, PrimitiveType::kBF16, code);
      low[code] = static_cast<uint8_t>(entry);
      high[code] = static_cast<uint8_t>(entry >> 8);
    }
  }
  uint8_t low[128] = {}, high[128] = {};
};

template <typename Out>
void FromE4M3(const uint8_t* in, Out* out, size_t count) {
  static constexpr Bytes<PrimitiveType::kF8E4M3FN> kBytes;
  const uint8x16x4_t tables[] = {vld1q_u8_x4(kBytes.low), vld1q_u8_x4(kBytes.low + 64),
                                 vld1q_u8_x4(kBytes.high), vld1q_u8_x4(kBytes.high + 64)};
  for (size_t i = 0; i < count; i += 16) {
    const uint8x16_t codes = vld1q_u8(in + i), size = codes & 0x7f;
    const uint8x16_t low = vqtbx4q_u8(vqtbl4q_u8(tables[0], size), tables[1], size - 64);
    const uint8x16_t high = vbslq_u8(vdupq_n_u8(0x80), codes,
                                     vqtbx4q_u8(vqtbl4q_u8(tables[2], size), tables[3], size - 64));
    const uint16x8_t first = vreinterpretq_u16_u8(vzip1q_u8(low, high));
    const uint16x8_t second = vreinterpretq_u16_u8(vzip2q_u8(low, high));
    if constexpr (sizeof(Out) == 2) {
      vst1q_u16(out + i, first);
      vst1q_u16(out + i + 8, second);
    } else {
      StoreHighHalves(first, out + i);
      StoreHighHalves(second, out + i + 8);
    }
  }
}

inline void Fp4ToBF16(const uint8_t* in, uint8_t* out, size_t count) {
  static constexpr Bytes<PrimitiveType::kF4E2M1FN> kBytes;
  const uint8x16_t low = vld1q_u8(kBytes.low), high = vld1q_u8(kBytes.high);
  for (size_t i = 0; i < count; i += 32) {
    const uint8x16_t pairs = vld1q_u8(in + i / 2);
    const uint8x16x2_t codes = vzipq_u8(pairs & 15, pairs >> 4);
    for (size_t half = 0; half < 2; ++half) {
      const uint8x16_t sixteen = codes.val[half];
      const uint8x16x2_t words = vzipq_u8(vqtbl1q_u8(low, sixteen), vqtbl1q_u8(high, sixteen));
      vst1q_u8(out + 2 * i + 32 * half, words.val[0]);
      vst1q_u8(out + 2 * i + 32 * half + 16, words.val[1]);
    }
  }
}

inline float LargestMagnitude(const float* in, size_t count) {
  const auto size = [](const float* four) { return vabsq_f32(vld1q_f32(four)); };
  float32x4_t largest = {};
  for (size_t i = 0; i < count; i += 16) {
    largest = vmaxq_f32(largest, vmaxq_f32(vmaxq_f32(size(in + i), size(in + i + 4)),
                                           vmaxq_f32(size(in + i + 8), size(in + i + 12))));
  }
  return vmaxvq_f32(largest);
}

// It multiplies by the reciprocal, so a quotient near a tie may round the other way.
inline void Int8Row(const float* in, std::int8_t* out, size_t count) {
  const float scale = LargestMagnitude(in, count) / 127;
  const float inverse = scale == 0 ? 0 : 1 / scale;
  const auto round = [=](float32x4_t v) { return vcvtnq_s32_f32(v * inverse); };
  for (size_t i = 0; i < count; i += 16) vst1q_s8(out + i, SixteenBytes(in + i, round));
  std::memcpy(out + count, &scale, sizeof scale);
}

inline void Q8Blocks(const float* in, std::int8_t* out, size_t count) {
  for (size_t i = 0; i < count; i += 32, out += 34) {
    const float scale = LargestMagnitude(in + i, 32) / 127;
    const float inverse = scale == 0 ? 0 : 1 / scale;
    const auto round = [=](float32x4_t v) { return vcvtaq_s32_f32(v * inverse); };
    const auto half = static_cast<float16_t>(scale);
    std::memcpy(out, &half, sizeof half);
    vst1q_s8(out + 2, SixteenBytes(in + i, round));
    vst1q_s8(out + 18, SixteenBytes(in + i + 16, round));
  }
}

}  // namespace numcast::timing::neon

#endif  // NUMCAST_BENCHMARKS_NEON_BY_HAND_H_
