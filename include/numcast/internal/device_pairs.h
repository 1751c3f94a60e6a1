// More instructions with twins, as in device_instructions.h. Most of these work on the bytes or the
// two halves of a word.
#ifndef NUMCAST_INTERNAL_DEVICE_PAIRS_H_
#define NUMCAST_INTERNAL_DEVICE_PAIRS_H_

#include <cstdint>

#include "numcast/internal/device_conversions.h"

// 0 on the host.
#if defined(__CUDA_ARCH__)
#define NUMCAST_DEVICE_ARCH __CUDA_ARCH__
#else
#define NUMCAST_DEVICE_ARCH 0
#endif

namespace numcast::internal::device {

inline constexpr std::uint32_t kMagnitudeMask = 0x7fffffff;
inline constexpr std::uint32_t kPairMagnitudeMask = 0x7fff7fff;
inline constexpr std::uint32_t kBothHalves = 0x10001;  // Times this, a code is a pair.

namespace twin {

template <typename Function>
NUMCAST_DEVICE_INLINE std::uint32_t EachHalf(const Function& of_half) {
  return static_cast<std::uint32_t>(of_half(0)) | static_cast<std::uint32_t>(of_half(16)) << 16;
}

NUMCAST_DEVICE_INLINE std::uint32_t Permute(std::uint32_t low, std::uint32_t high,
                                            std::uint32_t selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  std::uint32_t result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= static_cast<std::uint32_t>(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}

NUMCAST_DEVICE_INLINE std::uint32_t NonzeroHalves(std::uint32_t pair) {
  return (((pair & kPairMagnitudeMask) + kPairMagnitudeMask) | pair) >> 15 & kBothHalves;
}

NUMCAST_DEVICE_INLINE std::uint32_t LargerSizes(std::uint32_t a, std::uint32_t b) {
  return EachHalf([=](int at) { return Max(a >> at & 0x7fff, b >> at & 0x7fff); }) |
         ((a ^ b) & ~kPairMagnitudeMask);
}

NUMCAST_DEVICE_INLINE std::uint32_t HeldToSizes(std::uint32_t pair, std::uint32_t limits) {
  return EachHalf([=](int at) { return Min(pair >> at & 0x7fff, limits >> at & 0xffff); }) |
         (pair & ~kPairMagnitudeMask);
}

template <Type kType>
NUMCAST_DEVICE_INLINE std::uint32_t TimesPlusInPairs(std::uint32_t a, std::uint32_t b,
                                                     std::uint32_t c) {
  return EachHalf([=](int at) {
    return ComputeCode<FloatOp::kFusedMultiplyAdd>(FormatOf(kType), a >> at & 0xffff,
                                                   b >> at & 0xffff, c >> at & 0xffff,
                                                   RuleFor(Rounding::kNearestEven));
  });
}

template <Type kFrom>
NUMCAST_DEVICE_INLINE std::uint32_t PairAsF16(std::uint32_t codes) {
  constexpr int kBits = BitWidth(kFrom);
  return EachHalf([=](int at) {
    const auto code = static_cast<Code<kFrom>>(codes >> (at == 0 ? 0 : kBits) & LowBits(kBits));
    return Cvt<kFrom, Type::kF16>(code, Rounding::kNearestEven);
  });
}

NUMCAST_DEVICE_INLINE std::uint32_t HeldToSize(std::uint32_t code, std::uint32_t limit) {
  return Min(code & kMagnitudeMask, limit) | (code & ~kMagnitudeMask);
}

NUMCAST_DEVICE_INLINE float Minus(float x) { return FromBits<float>(ToBits(x) ^ ~kMagnitudeMask); }

}  // namespace twin

// Each of the selector's four low nibbles picks one of the eight bytes, and is below 8.
NUMCAST_DEVICE_INLINE std::uint32_t Permute(std::uint32_t low, std::uint32_t high,
                                            std::uint32_t selector) {
#if defined(__CUDA_ARCH__)
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
  return low;
#else
  return twin::Permute(low, high, selector);
#endif
}

// 1 in each half that is not 0.
NUMCAST_DEVICE_INLINE std::uint32_t NonzeroHalves(std::uint32_t pair) {
#if NUMCAST_DEVICE_ARCH >= 900
  asm("min.u16x2 %0, %0, %1;" : "+r"(pair) : "r"(kBothHalves));
  return pair;
#else
  return twin::NonzeroHalves(pair);
#endif
}

// The next three functions are for pairs of bf16 or f16.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define NUMCAST_ON_PAIRS(name, operands, result, ...)                   \
  if constexpr (kType == Type::kBF16) {                                 \
    asm(name ".bf16x2 %0, %0, " operands : "+r"(result) : __VA_ARGS__); \
  } else {                                                              \
    asm(name ".f16x2 %0, %0, " operands : "+r"(result) : __VA_ARGS__);  \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The larger magnitude in each half, with the product of the signs. A NaN is the largest.
template <Type kType>
NUMCAST_DEVICE_INLINE std::uint32_t LargerSizes(std::uint32_t a, std::uint32_t b) {
#if NUMCAST_DEVICE_ARCH >= 860
  NUMCAST_ON_PAIRS("max.NaN.xorsign.abs", "%1;", a, "r"(b))
  return a;
#elif NUMCAST_DEVICE_ARCH >= 800
  std::uint32_t sizes = a & kPairMagnitudeMask;
  NUMCAST_ON_PAIRS("max.NaN", "%1;", sizes, "r"(b & kPairMagnitudeMask))
  return Blend(kPairMagnitudeMask, sizes, a ^ b);
#else
  return twin::LargerSizes(a, b);
#endif
}

// Each half with its sign, and at most the magnitude of its positive limit. No operand is a NaN.
template <Type kType>
NUMCAST_DEVICE_INLINE std::uint32_t HeldToSizes(std::uint32_t pair, std::uint32_t limits) {
#if NUMCAST_DEVICE_ARCH >= 860
  NUMCAST_ON_PAIRS("min.xorsign.abs", "%1;", pair, "r"(limits))
  return pair;
#elif NUMCAST_DEVICE_ARCH >= 800
  std::uint32_t sizes = pair & kPairMagnitudeMask;
  NUMCAST_ON_PAIRS("min", "%1;", sizes, "r"(limits))
  return Blend(kPairMagnitudeMask, sizes, pair);
#else
  return twin::HeldToSizes(pair, limits);
#endif
}

template <Type kType>
NUMCAST_DEVICE_INLINE std::uint32_t TimesPlusInPairs(std::uint32_t a, std::uint32_t b,
                                                     std::uint32_t c) {
#if NUMCAST_DEVICE_ARCH >= 800
  NUMCAST_ON_PAIRS("fma.rn", "%1, %2;", a, "r"(b), "r"(c))
  return a;
#else
  return twin::TimesPlusInPairs<kType>(a, b, c);
#endif
}

#undef NUMCAST_ON_PAIRS

// For the two codes of f8e4m3fn or of fp4 in the lowest bits.
template <Type kFrom>
NUMCAST_DEVICE_INLINE std::uint32_t PairAsF16(std::uint32_t codes) {
#if NUMCAST_DEVICE_ARCH >= 890
  if constexpr (kFrom == Type::kF8E4M3FN) {
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(codes) : "h"(static_cast<std::uint16_t>(codes)));
    return codes;
  }
#endif
#if NUMCAST_DEVICE_HAS_FP4
  if constexpr (kFrom == Type::kF4E2M1FN) {
    asm("{ .reg .b8 pair; cvt.u8.u32 pair, %0; cvt.rn.f16x2.e2m1x2 %0, pair; }" : "+r"(codes));
    return codes;
  }
#endif
  return twin::PairAsF16<kFrom>(codes);
}

// An f32 that is not a NaN, with its sign and at most the positive limit's magnitude.
NUMCAST_DEVICE_INLINE std::uint32_t HeldToSize(std::uint32_t code, std::uint32_t limit) {
#if NUMCAST_DEVICE_ARCH >= 860
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+r"(code) : "r"(limit));
  return code;
#else
  return twin::HeldToSize(code, limit);
#endif
}

// As with Abs, this is free, and --use_fast_math cannot make it flush.
NUMCAST_DEVICE_INLINE float Minus(float x) {
#if defined(__CUDA_ARCH__)
  asm("neg.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return twin::Minus(x);
#endif
}

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_PAIRS_H_
