// Convert in CUDA kernels: the GPU's instructions, patched where their results are not numcast's.
#ifndef NUMCAST_INTERNAL_DEVICE_CONVERSIONS_H_
#define NUMCAST_INTERNAL_DEVICE_CONVERSIONS_H_

#include <cstdint>
#include <type_traits>

#include "numcast/internal/device_instructions.h"

namespace numcast::internal::device {

inline constexpr std::uint32_t kF32Infinity = 0x7f800000;

NUMCAST_SCALAR bool IsOcpFloat(Type type) {
  return type == Type::kF8E4M3FN || type == Type::kF8E5M2 || type == Type::kF6E2M3FN ||
         type == Type::kF6E3M2FN || type == Type::kF4E2M1FN;
}

// The type of register that holds each value of a type, or none.
NUMCAST_SCALAR Type RegisterType(Type type) {
  const int bits = BitWidth(type);
  if (IsInteger(type) && bits >= 8) return bits > 16 ? type : Type::kF32;
  if (IsFloat(type) && bits >= 16) return bits > 16 ? type : Type::kF32;
  return IsOcpFloat(type) && bits != 6 ? Type::kF32 : Type{};
}

NUMCAST_SCALAR bool HasConversion(Type from, Type to) {
  const Type held = RegisterType(from);
  if (from == to || held == Type{}) return false;
  if (IsInteger(to)) return IsFloat(from) && BitWidth(to) >= 8;
  if (IsOcpFloat(to)) return held == Type::kF32;
  return IsFloat(to) && BitWidth(to) >= (IsFloat(held) ? 16 : 32);
}

// For a mode other than kDefault and kStochastic.
NUMCAST_SCALAR bool HasOptions(Type to, Rounding mode, Overflow overflow) {
  if (IsOcpFloat(to)) return mode == Rounding::kNearestEven;
  return mode != Rounding::kNearestAway && mode != Rounding::kToOdd &&
         overflow != Overflow::kSaturateUnsignedNaN && (IsFloat(to) || overflow != Overflow::kWrap);
}

template <typename T>
NUMCAST_DEVICE_INLINE T Min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
NUMCAST_DEVICE_INLINE T Max(T a, T b) {
  return a < b ? b : a;
}

// Exact, but a NaN becomes any NaN.
template <Type kFrom>
NUMCAST_DEVICE_INLINE Code<RegisterType(kFrom)> Widen(Code<kFrom> code) {
  constexpr Rounding kAny = Rounding::kNearestEven;
  if constexpr (RegisterType(kFrom) == kFrom) {
    return code;
  } else if constexpr (kFrom == Type::kBF16) {
    return std::uint32_t{code} << 16;
  } else if constexpr (kFrom == Type::kF8E5M2) {
    return Cvt<Type::kF16, Type::kF32>(static_cast<std::uint16_t>(code << 8), kAny);
  } else if constexpr (kFrom == Type::kF4E2M1FN) {
    // In f32's lowest binades the two formats line up, subnormals included.
    const auto tiny = FromBits<float>((code & 8u) << 28 | (code & 7u) << 22);
    return ToBits(Compute<FloatOp::kMultiply>(tiny, 0x1p126f));
  } else if constexpr (IsSignedInteger(kFrom)) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse)
    const std::int32_t value = static_cast<std::make_signed_t<Code<kFrom>>>(code);
    return Cvt<Type::kS32, Type::kF32>(static_cast<std::uint32_t>(value), kAny);
  } else if constexpr (IsInteger(kFrom)) {
    return Cvt<Type::kU32, Type::kF32>(code, kAny);
  } else {
    return Cvt<kFrom, Type::kF32>(code, kAny);
  }
}

// As a function of the magnitude x, fp4's code is the least of 2x, x + 2, x / 2 + 4 and 7. Adding
// 2^23 rounds each to a whole number, which is then in the low bits.
NUMCAST_DEVICE_INLINE std::uint32_t ToFp4ByAdding(std::uint32_t code) {
  constexpr float kWhole = 0x1p23f;
  const float x = Abs(FromBits<float>(code));
  const auto line = [x](float slope, float start) {
    return ToBits(Compute<FloatOp::kFusedMultiplyAdd>(x, slope, start));
  };
  const std::uint32_t least = Min(Min(line(2, kWhole), line(1, kWhole + 2)),
                                  Min(line(0.5f, kWhole + 4), ToBits(kWhole + 7)));
  return (least & 7) | (code >> 28 & 8);
}

// Two codes of f32, to nearest-even. fp8 saturates, and a NaN gives anything.
template <Type kTo>
NUMCAST_DEVICE_INLINE std::uint32_t NarrowPair(std::uint32_t low, std::uint32_t high) {
  if constexpr (kTo == Type::kF4E2M1FN && !NUMCAST_DEVICE_HAS_FP4) {
    return ToFp4ByAdding(low) + 16 * ToFp4ByAdding(high);
  } else {
    return CvtPair<kTo>(low, high);
  }
}

// The code of the largest f32 that rounds to a number of a narrower float.
NUMCAST_SCALAR std::uint32_t LargestThatFits(Type type) {
  const Format format = FormatOf(type);
  const std::uint64_t max = PackFloat(FormatOf(Type::kF32), Unpack(format, format.max_code()),
                                      RuleFor(Rounding::kNearestEven), Overflow::kDefault);
  return static_cast<std::uint32_t>(max + (1u << (22 - format.mantissa_bits)) -
                                    format.max_code() % 2);
}

// PackNaN, in registers that are no wider than the codes.
template <Type kFrom, Type kTo>
NUMCAST_DEVICE_INLINE Code<kTo> NanFrom(Code<kFrom> code, Overflow overflow) {
  constexpr Format kSource = FormatOf(kFrom), kTarget = FormatOf(kTo);
  if constexpr (!kTarget.has_nan()) {
    return kTarget.is_float() && overflow == Overflow::kSaturate ? Code<kTo>{kTarget.max_code()}
                                                                 : 0;
  } else {
    using Word =
        std::conditional_t<(kSource.bits > 32 || kTarget.bits > 32), std::int64_t, std::int32_t>;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse)
    const Word extended = static_cast<std::make_signed_t<Code<kFrom>>>(code);
    constexpr int kGrowth = kTarget.mantissa_bits - kSource.mantissa_bits;
    constexpr auto kSign = static_cast<Word>(kTarget.sign_bit());
    constexpr auto kNan = static_cast<Word>(kTarget.nan_code());
    constexpr auto kPayload = static_cast<Word>(kTarget.mantissa_mask());
    constexpr bool kHasPayload = kSource.has_infinity() && kTarget.bits > 8;
    Word sign = extended, payload = extended;
    if constexpr (kSource.bits > kTarget.bits) sign >>= kSource.bits - kTarget.bits;
    if constexpr (kGrowth < 0) {
      payload >>= -kGrowth;
    } else {
      payload = static_cast<Word>(static_cast<std::make_unsigned_t<Word>>(payload) << kGrowth);
    }
    // If the exponent is no narrower, the shift has moved the sign into place, and it fills all
    // between with bits that a NaN sets anyway.
    if constexpr (kHasPayload && kTarget.exponent_bits >= kSource.exponent_bits) {
      return static_cast<Code<kTo>>(payload | kNan);
    }
    if constexpr (kHasPayload && kGrowth < 0) {
      // What comes along with the sign is the exponent, all ones.
      using U32 = std::uint32_t;
      return static_cast<Code<kTo>>(
          Blend(U32{kPayload}, static_cast<U32>(payload), static_cast<U32>(sign)) | U32{kNan});
    }
    return static_cast<Code<kTo>>((sign & kSign) | kNan | (kHasPayload ? payload & kPayload : 0));
  }
}

// For a pair with HasConversion, and options with HasOptions.
template <Type kFrom, Type kTo>
NUMCAST_DEVICE_INLINE Code<kTo> Convert(Code<kFrom> code, Rounding mode, Overflow overflow) {
  constexpr Type kHeld = RegisterType(kFrom);
  constexpr Format kTarget = FormatOf(kTo);
  const Code<kHeld> wide = Widen<kFrom>(code);
  Code<kTo> result = 0;
  if constexpr (kTo == kHeld) {
    result = wide;
  } else if constexpr (IsOcpFloat(kTo)) {
    result = static_cast<Code<kTo>>(NarrowPair<kTo>(wide, 0));
    constexpr std::uint32_t kLimit = LargestThatFits(kTo);
    if (kTarget.has_nan() && overflow != Overflow::kSaturate && Exceeds(wide, kLimit)) {
      result = static_cast<Code<kTo>>((wide >> 24 & 0x80) | (kTarget.max_code() + 1));
    }
    if (kTo == Type::kF8E4M3FN && overflow != Overflow::kSaturate && kFrom == Type::kF32)
      return result;
  } else if constexpr (IsInteger(kTo) && kTarget.bits < 32) {
    constexpr auto kHighest = static_cast<std::int32_t>(kTarget.max_code());
    constexpr std::int32_t kLowest = kTarget.has_sign() ? -kHighest - 1 : 0;
    const auto whole = static_cast<std::int32_t>(Cvt<kHeld, Type::kS32>(wide, mode));
    result = static_cast<Code<kTo>>(Min(Max(whole, kLowest), kHighest));
  } else {
    result = Cvt<kHeld, kTo>(wide, mode);
  }
  if constexpr (kTarget.has_infinity() && kTarget.bits > 8) {
    const bool is_infinite = (result & kTarget.magnitude_mask()) == kTarget.infinity_code();
    if (overflow == Overflow::kSaturate && is_infinite) --result;
  }
  if constexpr (HasNaN(kFrom)) {
    constexpr Format kSource = FormatOf(kFrom);
    const bool is_nan = kHeld == Type::kF32
                            ? Exceeds(static_cast<std::uint32_t>(wide), kF32Infinity)
                            : kSource.is_nan(code);
    const Code<kTo> nan = NanFrom<kFrom, kTo>(code, overflow);
    result = is_nan ? nan : result;
  }
  return result;
}

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_CONVERSIONS_H_
