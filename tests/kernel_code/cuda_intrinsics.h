// CUDA's own answers to the queries.
#ifndef NUMCAST_TESTS_KERNEL_CODE_CUDA_INTRINSICS_H_
#define NUMCAST_TESTS_KERNEL_CODE_CUDA_INTRINSICS_H_

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#include "kernel_code/queries.h"

namespace numcast::test {

#define NUMCAST_IN_MODE(name, ...)                                \
  (query.mode == Rounding::kDown         ? name##_rd(__VA_ARGS__) \
   : query.mode == Rounding::kUp         ? name##_ru(__VA_ARGS__) \
   : query.mode == Rounding::kTowardZero ? name##_rz(__VA_ARGS__) \
                                         : name##_rn(__VA_ARGS__))

// `ours` where CUDA has no such function, leaves the result undefined, or has another NaN.
__device__ static std::uint64_t CudasAnswer(const Query& query, std::uint64_t ours) {
  using T = PrimitiveType;
  if (query.mode == Rounding::kNearestAway || query.mode == Rounding::kToOdd) return ours;
  const Operands& x = query.operands;
  const auto fa = FromBits<float>(x.a), fb = FromBits<float>(x.b), fc = FromBits<float>(x.c);
  const auto da = FromBits<double>(x.a), db = FromBits<double>(x.b), dc = FromBits<double>(x.c);

  if (query.topic == Topic::kArithmetic && query.type == T::kF32) {
    const float results[] = {NUMCAST_IN_MODE(__fadd, fa, fb),     NUMCAST_IN_MODE(__fsub, fa, fb),
                             NUMCAST_IN_MODE(__fmul, fa, fb),     NUMCAST_IN_MODE(__fdiv, fa, fb),
                             NUMCAST_IN_MODE(__fmaf, fa, fb, fc), NUMCAST_IN_MODE(__fsqrt, fa),
                             NUMCAST_IN_MODE(__frcp, fa)};
    const float result = results[static_cast<int>(query.op)];
    return ::isnan(result) ? 0x7fc00000 : ToBits(result);
  }
  if (query.topic == Topic::kArithmetic && query.type == T::kF64) {
    const double results[] = {NUMCAST_IN_MODE(__dadd, da, db),    NUMCAST_IN_MODE(__dsub, da, db),
                              NUMCAST_IN_MODE(__dmul, da, db),    NUMCAST_IN_MODE(__ddiv, da, db),
                              NUMCAST_IN_MODE(__fma, da, db, dc), NUMCAST_IN_MODE(__dsqrt, da),
                              NUMCAST_IN_MODE(__drcp, da)};
    const double result = results[static_cast<int>(query.op)];
    return ::isnan(result) ? 0x7ff8000000000000 : ToBits(result);
  }

  const auto converts = [&query](T from, T to) {
    return query.topic == Topic::kConvert && query.type == from && query.target == to;
  };
  if (converts(T::kF64, T::kF32) && !::isnan(da))
    return ToBits(NUMCAST_IN_MODE(__double2float, da));
  if (converts(T::kF32, T::kF16) && !::isnan(fa)) {
    return __half_as_ushort(NUMCAST_IN_MODE(__float2half, fa));
  }
  if (converts(T::kF32, T::kBF16) && !::isnan(fa)) {
    return __bfloat16_as_ushort(NUMCAST_IN_MODE(__float2bfloat16, fa));
  }
  if (converts(T::kF32, T::kS32) && fabsf(fa) < 0x1p31f) {
    return ToBits(NUMCAST_IN_MODE(__float2int, fa));
  }
  if (converts(T::kF64, T::kS64) && fabs(da) < 0x1p63) {
    return ToBits(NUMCAST_IN_MODE(__double2ll, da));
  }
  if (converts(T::kS64, T::kF32)) {
    return ToBits(NUMCAST_IN_MODE(__ll2float, FromBits<long long>(x.a)));
  }
  return ours;
}

#undef NUMCAST_IN_MODE

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_KERNEL_CODE_CUDA_INTRINSICS_H_
