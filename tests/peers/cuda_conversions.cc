// The host versions of CUDA's conversions to narrow floats, for check_cast_rules.py.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cstddef>
#include <cstdint>

#define DEFINE(name, From, To, expression)                      \
  extern "C" void name(const From* in, To* out, size_t count) { \
    for (size_t i = 0; i < count; ++i) {                        \
      const From x = in[i];                                     \
      out[i] = (expression);                                    \
    }                                                           \
  }

#define DEFINE_FROM(source, From)                                                              \
  DEFINE(source##_f16, From, __half, __##From##2half(x))                                       \
  DEFINE(source##_bf16, From, __nv_bfloat16, __##From##2bfloat16(x))                           \
  DEFINE(source##_f8e4m3fn, From, uint8_t, __nv_cvt_##From##_to_fp8(x, __NV_NOSAT, __NV_E4M3)) \
  DEFINE(source##_f8e5m2, From, uint8_t, __nv_cvt_##From##_to_fp8(x, __NV_NOSAT, __NV_E5M2))   \
  DEFINE(source##_f8e4m3fn_satfinite, From, uint8_t,                                           \
         __nv_cvt_##From##_to_fp8(x, __NV_SATFINITE, __NV_E4M3))                               \
  DEFINE(source##_f8e5m2_satfinite, From, uint8_t,                                             \
         __nv_cvt_##From##_to_fp8(x, __NV_SATFINITE, __NV_E5M2))                               \
  DEFINE(source##_f6e2m3fn, From, uint8_t,                                                     \
         __nv_cvt_##From##_to_fp6(x, __NV_E2M3, cudaRoundNearest))                             \
  DEFINE(source##_f6e3m2fn, From, uint8_t,                                                     \
         __nv_cvt_##From##_to_fp6(x, __NV_E3M2, cudaRoundNearest))                             \
  DEFINE(source##_f4e2m1fn, From, uint8_t,                                                     \
         __nv_cvt_##From##_to_fp4(x, __NV_E2M1, cudaRoundNearest))                             \
  DEFINE(source##_f4e2m1fn_rz, From, uint8_t,                                                  \
         __nv_cvt_##From##_to_fp4(x, __NV_E2M1, cudaRoundZero))                                \
  DEFINE(source##_f8e8m0fnu_ru, From, uint8_t,                                                 \
         __nv_cvt_##From##_to_e8m0(x, __NV_SATFINITE, cudaRoundPosInf))                        \
  DEFINE(source##_f8e8m0fnu_rz, From, uint8_t,                                                 \
         __nv_cvt_##From##_to_e8m0(x, __NV_SATFINITE, cudaRoundZero))

DEFINE_FROM(f32, float)
DEFINE_FROM(f64, double)
