// Converts one value, rounded once, in constant expressions, on the host and in kernel code.
//
//   Convert<BFloat16>(0.1);                                           // nearest-even
//   Convert<Float8E4M3FN>(1e6f, Rounding::kUp, Overflow::kSaturate);  // 448
//
// Nothing here fails. kStochastic, and kWrap with a float target, act as kDefault.
//
// To nearest-even among f32, bf16, f16, f8e4m3fn and f8e5m2, the code has no branch, so a loop over
// it can vectorize. Where the caller compiles for F16C, f16 uses those instructions, which set the
// exception flags. CUDA kernels use the GPU's conversions.
#ifndef NUMCAST_SCALAR_CONVERT_H_
#define NUMCAST_SCALAR_CONVERT_H_

#include <cstdint>
#include <type_traits>

#include "numcast/internal/fast_conversions.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/unpacked.h"

#if defined(__CUDA_ARCH__)
#include "numcast/internal/device_conversions.h"
#endif

namespace numcast {
namespace internal {

// The deterministic mode that `rounding` stands for with this target.
NUMCAST_SCALAR Rounding ResolveRounding(const Format& to, Rounding rounding) {
  if (rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway ||
      rounding == Rounding::kTowardZero || rounding == Rounding::kUp ||
      rounding == Rounding::kDown || rounding == Rounding::kToOdd) {
    return rounding;
  }
  return to.is_float() ? Rounding::kNearestEven : Rounding::kTowardZero;
}

// Whether an integer target keeps the low bits of a value that it cannot hold.
NUMCAST_SCALAR bool Wraps(const Format& from, Overflow overflow) {
  return overflow == Overflow::kWrap || (!Saturates(overflow) && !from.is_float());
}

NUMCAST_SCALAR std::uint64_t ConvertCode(const Format& from, const Format& to, bool same_type,
                                         std::uint64_t code, const RoundingRule& rule,
                                         Overflow overflow) {
  const Unpacked value = Unpack(from, code);
  if (to.kind == Kind::kPred) return value.category != Category::kZero ? 1 : 0;
  if (same_type && value.category != Category::kInfinity) {
    const bool drops_sign = value.category == Category::kNaN && to.has_negative_zero() &&
                            overflow == Overflow::kSaturateUnsignedNaN;
    return code & LowBits(to.bits - (drops_sign ? 1 : 0));
  }
  if (to.is_float()) return PackFloat(to, value, rule, overflow);
  return PackInteger(to, value, rule, Wraps(from, overflow));
}

template <typename To, typename From>
NUMCAST_SCALAR To ConvertByRule(From from, const RoundingRule& rule, Overflow overflow) {
  constexpr Format kFrom = FormatOf(kPrimitiveTypeOf<From>);
  constexpr Format kTo = FormatOf(kPrimitiveTypeOf<To>);
  constexpr bool kSameType = kPrimitiveTypeOf<From> == kPrimitiveTypeOf<To>;
  return FromBits<To>(ConvertCode(kFrom, kTo, kSameType, ToBits(from), rule, overflow));
}

NUMCAST_SCALAR bool HasFastConversions(PrimitiveType type) {
  using T = PrimitiveType;
  return type == T::kF32 || type == T::kBF16 || type == T::kF16 || type == T::kF8E4M3FN ||
         type == T::kF8E5M2;
}

// The step to f32 is exact, so a pair of narrow types is also rounded once.
template <PrimitiveType kFrom, PrimitiveType kTo, typename Code>
NUMCAST_C_INLINE std::uint32_t ConvertThroughF32(Code code, [[maybe_unused]] bool saturate) {
  using T = PrimitiveType;
  std::uint32_t wide = code;
  if constexpr (kFrom == T::kBF16) wide = numcast_internal_bf16_to_f32(code);
  if constexpr (kFrom == T::kF16) wide = numcast_internal_f16_to_f32(code);
  if constexpr (kFrom == T::kF8E4M3FN) wide = numcast_internal_f8e4m3fn_to_f32(code);
  if constexpr (kFrom == T::kF8E5M2) wide = numcast_internal_f8e5m2_to_f32(code);
  std::uint32_t result = wide;
  if constexpr (kTo == T::kBF16) result = numcast_internal_f32_to_bf16(wide, saturate);
  if constexpr (kTo == T::kF16) result = numcast_internal_f32_to_f16(wide, saturate);
  if constexpr (kTo == T::kF8E4M3FN) result = numcast_internal_f32_to_f8e4m3fn(wide, saturate);
  if constexpr (kTo == T::kF8E5M2) result = numcast_internal_f32_to_f8e5m2(wide, saturate);
  if constexpr (kTo == T::kF32) result -= saturate && wide << 1 == 0xff000000 ? 1 : 0;  // Infinity.
  return result;
}

}  // namespace internal

// The last template argument gives the build with F16C a symbol of its own, so that the linker
// cannot hand it to code that was compiled for an older CPU.
template <typename To, typename From,
          std::enable_if_t<kIsReal<To> && kIsReal<From>, int> = NUMCAST_USES_F16C>
NUMCAST_SCALAR To Convert(From from, Rounding rounding = Rounding::kDefault,
                          Overflow overflow = Overflow::kDefault) {
  constexpr PrimitiveType kFrom = kPrimitiveTypeOf<From>, kTo = kPrimitiveTypeOf<To>;
  constexpr internal::Format kFormat = internal::FormatOf(kTo);
  const Rounding mode = internal::ResolveRounding(kFormat, rounding);
#if defined(__CUDA_ARCH__)
  if constexpr (internal::device::HasConversion(kFrom, kTo)) {
    if (!__builtin_is_constant_evaluated() && internal::device::HasOptions(kTo, mode, overflow)) {
      return FromBits<To>(internal::device::Convert<kFrom, kTo>(ToBits(from), mode, overflow));
    }
  }
#endif
  if constexpr (kFrom != kTo && internal::HasFastConversions(kFrom) &&
                internal::HasFastConversions(kTo)) {
    if (!__builtin_is_constant_evaluated() && overflow != Overflow::kSaturateUnsignedNaN &&
        (mode == Rounding::kNearestEven || kTo == PrimitiveType::kF32)) {
      return FromBits<To>(
          internal::ConvertThroughF32<kFrom, kTo>(ToBits(from), overflow == Overflow::kSaturate));
    }
  }
  return internal::ConvertByRule<To>(from, internal::RuleFor(mode), overflow);
}

// Rounds away from zero with the probability of the dropped fraction, if the low 16 of
// `random_bits` are uniform. The others are ignored. An exact value never changes.
template <typename To, typename From, std::enable_if_t<kIsReal<To> && kIsReal<From>, int> = 0>
NUMCAST_SCALAR To ConvertStochastic(From from, std::uint64_t random_bits,
                                    Overflow overflow = Overflow::kDefault) {
  return internal::ConvertByRule<To>(
      from, internal::StochasticRule(static_cast<std::uint16_t>(random_bits)), overflow);
}

// Convert for types known only at run time: takes a code of `from` and returns a code of `to`.
// A complex type stands for its part type, and an invalid type gives 0.
NUMCAST_HOST_DEVICE constexpr std::uint64_t ConvertBits(PrimitiveType from, PrimitiveType to,
                                                        std::uint64_t code,
                                                        Rounding rounding = Rounding::kDefault,
                                                        Overflow overflow = Overflow::kDefault) {
  const internal::Format target = internal::PartFormat(to);
  return internal::ConvertCode(internal::PartFormat(from), target, PartType(from) == PartType(to),
                               code, internal::RuleFor(internal::ResolveRounding(target, rounding)),
                               overflow);
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_CONVERT_H_
