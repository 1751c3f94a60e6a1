// The instructions of NVIDIA GPUs that conversions use, on codes. Each has a portable twin, which
// takes its place on a GPU that lacks it and on the host, where the tests run kernels.
// scripts/check-gpu compares the two. Nothing may rely on the bits of a NaN from either.
#ifndef NUMCAST_INTERNAL_DEVICE_INSTRUCTIONS_H_
#define NUMCAST_INTERNAL_DEVICE_INSTRUCTIONS_H_

#include <cstdint>

#include "numcast/internal/bit_cast.h"
#include "numcast/internal/fast_conversions.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/operations.h"
#include "numcast/scalar/ptx.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/traits.h"

#if defined(__CUDA_ARCH__)
#define NUMCAST_DEVICE_INLINE NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE
#else
#define NUMCAST_DEVICE_INLINE NUMCAST_HOST_DEVICE inline
#endif

// Only the variants of Blackwell that end in "a" have fp4 and fp6.
#if defined(__CUDA_ARCH_SPECIFIC__) && __CUDA_ARCH__ >= 1000
#define NUMCAST_DEVICE_HAS_FP4 1
#else
#define NUMCAST_DEVICE_HAS_FP4 0
#endif

// The rows of Cvt: the two types, the end of the instruction's name, and the two kinds of register.
#define NUMCAST_CVT_ROWS(ROW)            \
  ROW(kF32, kF16, ".f16.f32", "r", "h")  \
  ROW(kF64, kF16, ".f16.f64", "l", "h")  \
  ROW(kF64, kF32, ".f32.f64", "l", "r")  \
  ROW(kF32, kS32, "i.s32.f32", "r", "r") \
  ROW(kF32, kU32, "i.u32.f32", "r", "r") \
  ROW(kF32, kS64, "i.s64.f32", "r", "l") \
  ROW(kF32, kU64, "i.u64.f32", "r", "l") \
  ROW(kF64, kS32, "i.s32.f64", "l", "r") \
  ROW(kF64, kU32, "i.u32.f64", "l", "r") \
  ROW(kF64, kS64, "i.s64.f64", "l", "l") \
  ROW(kF64, kU64, "i.u64.f64", "l", "l") \
  ROW(kS32, kF32, ".f32.s32", "r", "r")  \
  ROW(kU32, kF32, ".f32.u32", "r", "r")  \
  ROW(kS64, kF32, ".f32.s64", "l", "r")  \
  ROW(kU64, kF32, ".f32.u64", "l", "r")  \
  ROW(kS32, kF64, ".f64.s32", "r", "l")  \
  ROW(kU32, kF64, ".f64.u32", "r", "l")  \
  ROW(kS64, kF64, ".f64.s64", "l", "l")  \
  ROW(kU64, kF64, ".f64.u64", "l", "l")

namespace numcast::internal::device {

using Type = PrimitiveType;

template <Type kType>
using Code = UnsignedOfWidth<BitWidth(kType)>;

// How far apart the two codes of CvtPair lie.
NUMCAST_SCALAR int PairShift(Type type) { return BitWidth(type) == 6 ? 8 : BitWidth(type); }

namespace twin {

// Integers and floats of a byte or less saturate.
template <Type kFrom, Type kTo>
NUMCAST_DEVICE_INLINE Code<kTo> Cvt(Code<kFrom> code, Rounding mode) {
  constexpr Format kSource = FormatOf(kFrom), kTarget = FormatOf(kTo);
  constexpr Overflow kOverflow = kTarget.bits > 8 ? Overflow::kDefault : Overflow::kSaturate;
  const Unpacked value = Unpack(kSource, code);
  // As a GPU's, this is not numcast's NaN, so a test shows where a patch is missing.
  if (value.category == Category::kNaN) return static_cast<Code<kTo>>(kTarget.magnitude_mask());
  return static_cast<Code<kTo>>(kTarget.is_float()
                                    ? PackFloat(kTarget, value, RuleFor(mode), kOverflow)
                                    : PackInteger(kTarget, value, RuleFor(mode), /*wrap=*/false));
}

template <Type kTo>
NUMCAST_DEVICE_INLINE std::uint32_t CvtNearest(std::uint32_t code) {
#if defined(__CUDA_ARCH__)  // On an older GPU, speed counts.
  if constexpr (kTo == Type::kF8E4M3FN) return numcast_internal_f32_to_f8e4m3fn(code, true);
  if constexpr (kTo == Type::kF8E5M2) return numcast_internal_f32_to_f8e5m2(code, true);
  if constexpr (kTo == Type::kBF16) return numcast_internal_f32_to_bf16(code, false);
#endif
  return Cvt<Type::kF32, kTo>(code, Rounding::kNearestEven);
}

template <Type kTo>
NUMCAST_DEVICE_INLINE std::uint32_t CvtPair(std::uint32_t low, std::uint32_t high) {
  return CvtNearest<kTo>(low) | CvtNearest<kTo>(high) << PairShift(kTo);
}

template <FloatOp kOp>
NUMCAST_DEVICE_INLINE float Compute(float a, float b, float c, Rounding mode) {
  constexpr Format kF32 = FormatOf(Type::kF32);
  return FromBits<float>(ComputeCode<kOp>(kF32, ToBits(a), ToBits(b), ToBits(c), RuleFor(mode)));
}

NUMCAST_DEVICE_INLINE float EstimateReciprocal(float x) {
  return Compute<FloatOp::kDivide>(1, x, 0, Rounding::kTowardZero);
}

NUMCAST_DEVICE_INLINE float Abs(float x) { return FromBits<float>(ToBits(x) & 0x7fffffff); }

NUMCAST_DEVICE_INLINE bool Exceeds(std::uint32_t code, std::uint32_t limit) {
  return (code & 0x7fffffff) > limit;
}

NUMCAST_DEVICE_INLINE std::uint32_t Blend(std::uint32_t mask, std::uint32_t set,
                                          std::uint32_t clear) {
  return (mask & set) | (~mask & clear);
}

}  // namespace twin

// In one of the four modes of IEEE 754's hardware.
template <Type kFrom, Type kTo>
NUMCAST_DEVICE_INLINE Code<kTo> Cvt(Code<kFrom> code, [[maybe_unused]] Rounding mode) {
#if defined(__CUDA_ARCH__)
  [[maybe_unused]] Code<kTo> result;
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NUMCAST_CVT(name, in, out) asm("cvt" name " %0, %1;" : "=" out(result) : in(code))
#define NUMCAST_CVT_IN_MODE(from, to, name, in, out)      \
  if constexpr (kFrom == Type::from && kTo == Type::to) { \
    if (mode == Rounding::kTowardZero) {                  \
      NUMCAST_CVT(".rz" name, in, out);                   \
    } else if (mode == Rounding::kUp) {                   \
      NUMCAST_CVT(".rp" name, in, out);                   \
    } else if (mode == Rounding::kDown) {                 \
      NUMCAST_CVT(".rm" name, in, out);                   \
    } else {                                              \
      NUMCAST_CVT(".rn" name, in, out);                   \
    }                                                     \
    return result;                                        \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  NUMCAST_CVT_ROWS(NUMCAST_CVT_IN_MODE)
#if __CUDA_ARCH__ >= 800
  NUMCAST_CVT_IN_MODE(kF32, kBF16, ".bf16.f32", "r", "h")
#endif
#if __CUDA_ARCH__ >= 900
  NUMCAST_CVT_IN_MODE(kF64, kBF16, ".bf16.f64", "l", "h")
#endif
  if constexpr (kFrom == Type::kF16 && kTo == Type::kF32) {
    NUMCAST_CVT(".f32.f16", "h", "r");
    return result;
  }
  if constexpr (kFrom == Type::kF32 && kTo == Type::kF64) {
    NUMCAST_CVT(".f64.f32", "r", "l");
    return result;
  }
  if constexpr (kFrom == Type::kF8E4M3FN && kTo == Type::kF32) {
#if __CUDA_ARCH__ >= 890
    std::uint32_t halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(static_cast<std::uint16_t>(code)));
    return Cvt<Type::kF16, Type::kF32>(static_cast<std::uint16_t>(halves), mode);
#else
    return numcast_internal_f8e4m3fn_to_f32(code);
#endif
  }
#undef NUMCAST_CVT_IN_MODE
#undef NUMCAST_CVT
#endif
  return twin::Cvt<kFrom, kTo>(code, mode);
}

// Two codes of f32, to nearest-even.
template <Type kTo>
NUMCAST_DEVICE_INLINE std::uint32_t CvtPair(std::uint32_t low, std::uint32_t high) {
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NUMCAST_CVT_PAIR(to, text, Result, out)        \
  if constexpr (kTo == Type::to) {                     \
    Result result;                                     \
    asm(text : "=" out(result) : "r"(high), "r"(low)); \
    return result;                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  NUMCAST_CVT_PAIR(kF16, "cvt.rn.f16x2.f32 %0, %1, %2;", std::uint32_t, "r")
  NUMCAST_CVT_PAIR(kBF16, "cvt.rn.bf16x2.f32 %0, %1, %2;", std::uint32_t, "r")
#endif
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  NUMCAST_CVT_PAIR(kF8E4M3FN, "cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;", std::uint16_t, "h")
  NUMCAST_CVT_PAIR(kF8E5M2, "cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;", std::uint16_t, "h")
#endif
#if NUMCAST_DEVICE_HAS_FP4
  NUMCAST_CVT_PAIR(kF6E2M3FN, "cvt.rn.satfinite.e2m3x2.f32 %0, %1, %2;", std::uint16_t, "h")
  NUMCAST_CVT_PAIR(kF6E3M2FN, "cvt.rn.satfinite.e3m2x2.f32 %0, %1, %2;", std::uint16_t, "h")
  NUMCAST_CVT_PAIR(
      kF4E2M1FN,
      "{ .reg .b8 pair; cvt.rn.satfinite.e2m1x2.f32 pair, %1, %2; cvt.u32.u8 %0, pair; }",
      std::uint32_t, "r")
#endif
#undef NUMCAST_CVT_PAIR
  return twin::CvtPair<kTo>(low, high);
}

// This is PTX so that --use_fast_math cannot make it flush subnormals.
template <FloatOp kOp>
NUMCAST_DEVICE_INLINE float Compute(float a, float b, float c = 0,
                                    Rounding mode = Rounding::kNearestEven) {
#if defined(__CUDA_ARCH__)
  return PtxCompute<kOp>(a, b, c, mode);
#else
  return twin::Compute<kOp>(a, b, c, mode);
#endif
}

// Within two units of its twin, where both x and the result are normal.
NUMCAST_DEVICE_INLINE float EstimateReciprocal(float x) {
#if defined(__CUDA_ARCH__)
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return twin::EstimateReciprocal(x);
#endif
}

// The instruction that takes the result does this at no cost.
NUMCAST_DEVICE_INLINE float Abs(float x) {
#if defined(__CUDA_ARCH__)
  asm("abs.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return twin::Abs(x);
#endif
}

// Whether an f32 is NaN, or larger in size than the limit.
NUMCAST_DEVICE_INLINE bool Exceeds(std::uint32_t code, std::uint32_t limit) {
#if defined(__CUDA_ARCH__)
  std::uint32_t exceeds;
  asm("{ .reg .f32 size; .reg .pred p; abs.f32 size, %1; setp.gtu.f32 p, size, %2; "
      "selp.u32 %0, 1, 0, p; }"
      : "=r"(exceeds)
      : "r"(code), "r"(limit));
  return exceeds != 0;
#else
  return twin::Exceeds(code, limit);
#endif
}

// From its twin's code the compiler makes two instructions.
NUMCAST_DEVICE_INLINE std::uint32_t Blend(std::uint32_t mask, std::uint32_t set,
                                          std::uint32_t clear) {
#if defined(__CUDA_ARCH__)
  std::uint32_t blend;
  asm("lop3.b32 %0, %1, %2, %3, 0xca;" : "=r"(blend) : "r"(mask), "r"(set), "r"(clear));
  return blend;
#else
  return twin::Blend(mask, set, clear);
#endif
}

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_INSTRUCTIONS_H_
