// Single values for C99: float to and from the codes of bf16, f16, f8e4m3fn, f8e5m2, f8e8m0fnu
// and f8e5m3fnu. The functions are inline and need no library.
//
//   uint16_t half = numcast_f32_to_f16(0.1f);  // 0x2e66
//   float scale = numcast_f16_to_f32(half);
//
// They give the bits of C++'s Convert, and round to nearest-even in any floating-point mode and
// under -ffast-math. A _saturating one turns an overflow or an infinity into the largest value of
// its sign; the others give infinity, or NaN in a type that has none.
#ifndef NUMCAST_C_SCALAR_H_
#define NUMCAST_C_SCALAR_H_

#include <stdint.h>

#include "numcast/internal/fast_conversions.h"

NUMCAST_C_INLINE float numcast_bf16_to_f32(uint16_t code) {
  return numcast_internal_float_of(numcast_internal_bf16_to_f32(code));
}
NUMCAST_C_INLINE uint16_t numcast_f32_to_bf16(float value) {
  return numcast_internal_f32_to_bf16(numcast_internal_bits_of(value), false);
}
NUMCAST_C_INLINE uint16_t numcast_f32_to_bf16_saturating(float value) {
  return numcast_internal_f32_to_bf16(numcast_internal_bits_of(value), true);
}

NUMCAST_C_INLINE float numcast_f16_to_f32(uint16_t code) {
  return numcast_internal_float_of(numcast_internal_f16_to_f32(code));
}
NUMCAST_C_INLINE uint16_t numcast_f32_to_f16(float value) {
  return numcast_internal_f32_to_f16(numcast_internal_bits_of(value), false);
}
NUMCAST_C_INLINE uint16_t numcast_f32_to_f16_saturating(float value) {
  return numcast_internal_f32_to_f16(numcast_internal_bits_of(value), true);
}

NUMCAST_C_INLINE float numcast_f8e4m3fn_to_f32(uint8_t code) {
  return numcast_internal_float_of(numcast_internal_f8e4m3fn_to_f32(code));
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e4m3fn(float value) {
  return numcast_internal_f32_to_f8e4m3fn(numcast_internal_bits_of(value), false);
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e4m3fn_saturating(float value) {
  return numcast_internal_f32_to_f8e4m3fn(numcast_internal_bits_of(value), true);
}

NUMCAST_C_INLINE float numcast_f8e5m2_to_f32(uint8_t code) {
  return numcast_internal_float_of(numcast_internal_f8e5m2_to_f32(code));
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e5m2(float value) {
  return numcast_internal_f32_to_f8e5m2(numcast_internal_bits_of(value), false);
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e5m2_saturating(float value) {
  return numcast_internal_f32_to_f8e5m2(numcast_internal_bits_of(value), true);
}

// The types of scales have no sign, so a negative value gives NaN. f8e8m0fnu has no zero either,
// which gives NaN or, saturating, the least value.
NUMCAST_C_INLINE float numcast_f8e8m0fnu_to_f32(uint8_t code) {
  return numcast_internal_float_of(numcast_internal_f8e8m0fnu_to_f32(code));
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e8m0fnu(float value) {
  return numcast_internal_f32_to_f8e8m0fnu(numcast_internal_bits_of(value), false);
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e8m0fnu_saturating(float value) {
  return numcast_internal_f32_to_f8e8m0fnu(numcast_internal_bits_of(value), true);
}

NUMCAST_C_INLINE float numcast_f8e5m3fnu_to_f32(uint8_t code) {
  return numcast_internal_float_of(numcast_internal_f8e5m3fnu_to_f32(code));
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e5m3fnu(float value) {
  return numcast_internal_f32_to_f8e5m3fnu(numcast_internal_bits_of(value), false);
}
NUMCAST_C_INLINE uint8_t numcast_f32_to_f8e5m3fnu_saturating(float value) {
  return numcast_internal_f32_to_f8e5m3fnu(numcast_internal_bits_of(value), true);
}

#endif  // NUMCAST_C_SCALAR_H_
