// Internal, and both C99 and C++. Branch-free conversions between the codes of f32 and those of
// bf16, f16 and four types of 8 bits, to nearest-even. scalar/round.h defines the results, and
// scripts/sweep-values compares these with it on every input.
//
// The portable code's only floating-point operation turns a small integer into a float. That is
// exact, so no compiler flag or CPU mode can change it. Every function has internal linkage, since
// the caller's -m flags choose some of the bodies.
#ifndef NUMCAST_INTERNAL_FAST_CONVERSIONS_H_
#define NUMCAST_INTERNAL_FAST_CONVERSIONS_H_

#include <stdbool.h>
#include <stdint.h>

#include "numcast/macros.h"

#define NUMCAST_C_INLINE static NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE

#if defined(__cplusplus)
#define NUMCAST_AS(type, value) static_cast<type>(value)
#else
#define NUMCAST_AS(type, value) ((type)(value))
#endif

#if defined(__GNUC__) || defined(__clang__)
#define NUMCAST_COPY_BITS(to, from) __builtin_memcpy(&(to), &(from), sizeof(to))
#else
#include <string.h>
#define NUMCAST_COPY_BITS(to, from) memcpy(&(to), &(from), sizeof(to))
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__) || \
    defined(__NVPTX__) || defined(__AMDGCN__)
#define NUMCAST_DEVICE_CODE 1
#else
#define NUMCAST_DEVICE_CODE 0
#endif

// x86's f16 instructions take their rounding mode as an operand and keep f16 subnormals in every
// mode. Arm's obey the control register, so they are not used.
#if defined(__F16C__) && (defined(__GNUC__) || defined(__clang__)) && !defined(__CUDACC__) && \
    !NUMCAST_DEVICE_CODE
#define NUMCAST_USES_F16C 1
#else
#define NUMCAST_USES_F16C 0
#endif

NUMCAST_C_INLINE uint32_t numcast_internal_bits_of(float value) {
  uint32_t bits;
  NUMCAST_COPY_BITS(bits, value);
  return bits;
}

NUMCAST_C_INLINE float numcast_internal_float_of(uint32_t bits) {
  float value;
  NUMCAST_COPY_BITS(value, bits);
  return value;
}

// With `?:`, a compiler may move the work for one side into a branch, and then not vectorize.
NUMCAST_C_INLINE uint32_t numcast_internal_choose(bool condition, uint32_t yes, uint32_t no) {
  return no ^ ((yes ^ no) & (0u - NUMCAST_AS(uint32_t, condition)));
}

NUMCAST_C_INLINE int32_t numcast_internal_min(int32_t a, int32_t b) { return a < b ? a : b; }

// Rounds an f32 magnitude times 2^scale to a code of a narrower format, as if that had no largest
// value. Taking exponent steps off leaves a normal result's code above the dropped bits. For a
// subnormal result it leaves the bare significand, of which more is dropped.
NUMCAST_C_INLINE int32_t numcast_internal_round(uint32_t magnitude, int32_t scale,
                                                int mantissa_bits, int bias) {
  const int32_t least_normal_field = 128 - bias - scale;
  const int32_t field =
      numcast_internal_min(NUMCAST_AS(int32_t, magnitude >> 23), least_normal_field);
  const uint32_t unrounded = magnitude - (NUMCAST_AS(uint32_t, field - 1) << 23);
  const int32_t dropped = numcast_internal_min(23 - mantissa_bits + least_normal_field - field, 31);
  const uint32_t under_half = 0x7fffffffu >> (32 - dropped);
  return NUMCAST_AS(int32_t, (unrounded + under_half + (unrounded >> dropped & 1)) >> dropped);
}

// From f32 to a format of `width` bits. A number past the largest gets the magnitude `ceiling`.
NUMCAST_C_INLINE uint32_t numcast_internal_narrow(uint32_t code, int width, int mantissa_bits,
                                                  int bias, int32_t ceiling, uint32_t nan) {
  const uint32_t magnitude = code & 0x7fffffff;
  const int32_t number =
      numcast_internal_min(numcast_internal_round(magnitude, 0, mantissa_bits, bias), ceiling);
  const bool is_nan = NUMCAST_AS(int32_t, magnitude) > 0x7f800000;
  return (code ^ magnitude) >> (32 - width) |
         numcast_internal_choose(is_nan, nan, NUMCAST_AS(uint32_t, number));
}

// The f32 code of a finite magnitude. A subnormal is an integer times a power of two, and the
// conversion of that integer finds its leading bit.
NUMCAST_C_INLINE uint32_t numcast_internal_widen_finite(int32_t magnitude, int mantissa_bits,
                                                        int bias) {
  const uint32_t normal = (NUMCAST_AS(uint32_t, magnitude) << (23 - mantissa_bits)) +
                          (NUMCAST_AS(uint32_t, 127 - bias) << 23);
  const int32_t integer =
      NUMCAST_AS(int32_t, numcast_internal_bits_of(NUMCAST_AS(float, magnitude)));
  const int32_t steps = (bias - 1 + mantissa_bits) << 23;
  const int32_t subnormal = (integer > steps ? integer : steps) - steps;  // Zero stays zero.
  return numcast_internal_choose(magnitude < 1 << mantissa_bits, NUMCAST_AS(uint32_t, subnormal),
                                 normal);
}

NUMCAST_C_INLINE uint32_t numcast_internal_widen_f16(uint32_t code) {
  const int32_t magnitude = NUMCAST_AS(int32_t, code & 0x7fff);
  return (code & 0x8000) << 16 | numcast_internal_widen_finite(magnitude, 10, 15) |
         numcast_internal_choose(magnitude >= 0x7c00, 0x7f800000, 0) |
         numcast_internal_choose(magnitude > 0x7c00, 0x00400000, 0);
}

// The code before an infinity is the largest value.
NUMCAST_C_INLINE uint16_t numcast_internal_saturate(uint16_t code, uint16_t infinity) {
  return NUMCAST_AS(uint16_t, code - ((code & 0x7fff) == infinity));
}

NUMCAST_C_INLINE uint16_t numcast_internal_f32_to_bf16(uint32_t code, bool saturate) {
  const uint32_t rounded = code + 0x7fff + (code >> 16 & 1);
  const bool is_nan = NUMCAST_AS(int32_t, code & 0x7fffffff) > 0x7f800000;
  const uint16_t result =
      NUMCAST_AS(uint16_t, numcast_internal_choose(is_nan, code | 0x00400000, rounded) >> 16);
  return saturate ? numcast_internal_saturate(result, 0x7f80) : result;
}

// A shift, and the quiet bit for a NaN. GCC vectorizes best in 16-bit lanes, and Clang in 32.
NUMCAST_C_INLINE uint32_t numcast_internal_bf16_to_f32(uint16_t code) {
#if defined(__clang__)
  const uint32_t wide = NUMCAST_AS(uint32_t, code) << 16;
  return wide | (NUMCAST_AS(int32_t, wide & 0x7fffffff) > 0x7f800000 ? 0x00400000 : 0);
#else
  const uint16_t nan_mask = NUMCAST_AS(uint16_t, -(NUMCAST_AS(int16_t, code & 0x7fff) > 0x7f80));
  const uint16_t quiet = NUMCAST_AS(uint16_t, code | (nan_mask & 0x40));
  return NUMCAST_AS(uint32_t, quiet) << 16;
#endif
}

// The compilers' own builtins spare each caller the parsing of <immintrin.h>.
#if NUMCAST_USES_F16C
typedef float numcast_internal_floats __attribute__((vector_size(16)));
typedef short numcast_internal_halves __attribute__((vector_size(16)));
#endif

NUMCAST_C_INLINE uint16_t numcast_internal_f32_to_f16(uint32_t code, bool saturate) {
#if NUMCAST_USES_F16C
  const numcast_internal_floats floats = {numcast_internal_float_of(code), 0, 0, 0};
  const numcast_internal_halves halves = __builtin_ia32_vcvtps2ph(floats, /* nearest-even */ 0);
  const uint16_t result = NUMCAST_AS(uint16_t, halves[0]);
  return saturate ? numcast_internal_saturate(result, 0x7c00) : result;
#else
  return NUMCAST_AS(uint16_t, numcast_internal_narrow(code, 16, 10, 15, saturate ? 0x7bff : 0x7c00,
                                                      0x7e00 | (code >> 13 & 0x1ff)));
#endif
}

NUMCAST_C_INLINE uint32_t numcast_internal_f16_to_f32(uint16_t code) {
#if NUMCAST_USES_F16C && defined(__clang__)
  // Clang vectorizes this form.
#pragma float_control(precise, on)
  __fp16 half;
  NUMCAST_COPY_BITS(half, code);
  return numcast_internal_bits_of(half);
#elif NUMCAST_USES_F16C
  const numcast_internal_halves halves = {NUMCAST_AS(short, code), 0, 0, 0, 0, 0, 0, 0};
  return numcast_internal_bits_of(__builtin_ia32_vcvtph2ps(halves)[0]);
#else
  return numcast_internal_widen_f16(code);
#endif
}

NUMCAST_C_INLINE uint8_t numcast_internal_f32_to_f8e4m3fn(uint32_t code, bool saturate) {
  return NUMCAST_AS(uint8_t, numcast_internal_narrow(code, 8, 3, 7, saturate ? 0x7e : 0x7f, 0x7f));
}

NUMCAST_C_INLINE uint32_t numcast_internal_f8e4m3fn_to_f32(uint8_t code) {
  const int32_t magnitude = code & 0x7f;
  return (code & 0x80u) << 24 |
         numcast_internal_choose(magnitude == 0x7f, 0x7fc00000,
                                 numcast_internal_widen_finite(magnitude, 3, 7));
}

NUMCAST_C_INLINE uint8_t numcast_internal_f32_to_f8e5m2(uint32_t code, bool saturate) {
  return NUMCAST_AS(uint8_t, numcast_internal_narrow(code, 8, 2, 15, saturate ? 0x7b : 0x7c, 0x7e));
}

// An f8e5m2 is the top byte of an f16.
NUMCAST_C_INLINE uint32_t numcast_internal_f8e5m2_to_f32(uint8_t code) {
  return numcast_internal_widen_f16(NUMCAST_AS(uint32_t, code) << 8);
}

// Whether a format without a sign takes this f32 as NaN: it is one, or lies below -0.
NUMCAST_C_INLINE bool numcast_internal_lacks_unsigned_value(uint32_t code) {
  return code > 0x7f800000 && code != 0x80000000;
}

// A tie goes up, since every significand of e8m0 is odd. Its least value is a subnormal f32.
NUMCAST_C_INLINE uint8_t numcast_internal_f32_to_f8e8m0fnu(uint32_t code, bool saturate) {
  const uint32_t magnitude = code & 0x7fffffff;
  const int32_t nearest = NUMCAST_AS(int32_t, (magnitude + 0x00400000) >> 23);
  const uint32_t held = NUMCAST_AS(uint32_t, numcast_internal_min(nearest, saturate ? 0xfe : 0xff));
  const bool is_nan = numcast_internal_lacks_unsigned_value(code) || (magnitude == 0 && !saturate);
  return NUMCAST_AS(
      uint8_t, numcast_internal_choose(is_nan, 0xff,
                                       numcast_internal_choose(magnitude < 0x00600000, 0, held)));
}

NUMCAST_C_INLINE uint32_t numcast_internal_f8e8m0fnu_to_f32(uint8_t code) {
  return NUMCAST_AS(uint32_t, code) << 23 |
         numcast_internal_choose(code == 0 || code == 0xff, 0x00400000, 0);
}

NUMCAST_C_INLINE uint8_t numcast_internal_f32_to_f8e5m3fnu(uint32_t code, bool saturate) {
  const int32_t number = numcast_internal_min(numcast_internal_round(code & 0x7fffffff, 0, 3, 15),
                                              saturate ? 0xfe : 0xff);
  return NUMCAST_AS(uint8_t, numcast_internal_choose(numcast_internal_lacks_unsigned_value(code),
                                                     0xff, NUMCAST_AS(uint32_t, number)));
}

NUMCAST_C_INLINE uint32_t numcast_internal_f8e5m3fnu_to_f32(uint8_t code) {
  return numcast_internal_choose(code == 0xff, 0x7fc00000,
                                 numcast_internal_widen_finite(code, 3, 15));
}

#endif  // NUMCAST_INTERNAL_FAST_CONVERSIONS_H_
