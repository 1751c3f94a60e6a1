// Pairs of kernels that convert one value: with Convert, and with CUDA's own.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include "numcast/core.h"

using namespace numcast;

template <typename To, typename From>
__device__ To As(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

#define NUMCAST_PAIR(name, From, To, theirs, ...)                     \
  extern "C" __global__ void ours_##name(const From* in, To* out) {   \
    out[threadIdx.x] = Convert<To>(in[threadIdx.x], __VA_ARGS__);     \
  }                                                                   \
  extern "C" __global__ void theirs_##name(const From* in, To* out) { \
    const From x = in[threadIdx.x];                                   \
    out[threadIdx.x] = As<To>(theirs);                                \
  }

NUMCAST_PAIR(f32_f16, float, Float16, __float2half_rn(x), Rounding::kDefault)
NUMCAST_PAIR(f32_f16_up, float, Float16, __float2half_ru(x), Rounding::kUp)
NUMCAST_PAIR(f16_f32, Float16, float, __half2float(As<__half>(x)), Rounding::kDefault)
NUMCAST_PAIR(f32_bf16, float, BFloat16, __float2bfloat16_rn(x), Rounding::kDefault)
NUMCAST_PAIR(bf16_f32, BFloat16, float, __bfloat162float(As<__nv_bfloat16>(x)), Rounding::kDefault)
NUMCAST_PAIR(f32_e4m3, float, Float8E4M3FN, __nv_fp8_e4m3(x), Rounding::kDefault)
NUMCAST_PAIR(f32_e4m3_saturating, float, Float8E4M3FN, __nv_fp8_e4m3(x), Rounding::kDefault,
             Overflow::kSaturate)
NUMCAST_PAIR(f32_e5m2, float, Float8E5M2, __nv_fp8_e5m2(x), Rounding::kDefault)
NUMCAST_PAIR(f32_e5m2_saturating, float, Float8E5M2, __nv_fp8_e5m2(x), Rounding::kDefault,
             Overflow::kSaturate)
NUMCAST_PAIR(bf16_e4m3, BFloat16, Float8E4M3FN, __nv_fp8_e4m3(As<__nv_bfloat16>(x)),
             Rounding::kDefault)
NUMCAST_PAIR(e4m3_f32, Float8E4M3FN, float, float(As<__nv_fp8_e4m3>(x)), Rounding::kDefault)
NUMCAST_PAIR(e5m2_f32, Float8E5M2, float, float(As<__nv_fp8_e5m2>(x)), Rounding::kDefault)
NUMCAST_PAIR(f32_fp4, float, Float4E2M1FN, __nv_fp4_e2m1(x), Rounding::kDefault,
             Overflow::kSaturate)
NUMCAST_PAIR(f64_f32, double, float, __double2float_rn(x), Rounding::kDefault)
NUMCAST_PAIR(f32_f64, float, double, double(x), Rounding::kDefault)
NUMCAST_PAIR(f32_s32, float, std::int32_t, __float2int_rz(x), Rounding::kDefault)
NUMCAST_PAIR(s32_f32, std::int32_t, float, __int2float_rn(x), Rounding::kDefault)
