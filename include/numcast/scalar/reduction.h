// Reductions as plain loops: in constant expressions, on the host, and in CUDA, HIP and SYCL
// kernels. They give the same bits as their fast twins in numcast/reduction.h, which has the rules.
//
//   constexpr float block[] = {1, -3, 2};
//   static_assert(ReduceMaxMagnitude(block, 3) == 3 && ReduceSum(block, 3) == 0);
#ifndef NUMCAST_SCALAR_REDUCTION_H_
#define NUMCAST_SCALAR_REDUCTION_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/bitwise.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/relational.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/value.h"

namespace numcast {
namespace internal {

// The reductions whose result does not depend on the order. kSum is for integers and pred.
enum class Fold : std::uint8_t { kMin, kMax, kMaxMagnitude, kAnd, kOr, kXor, kSum, kSetBits };

// Element i of a float sum is added to partial sum i % kPartialSums.
inline constexpr std::size_t kPartialSums = 32;

// The result for no elements.
NUMCAST_SCALAR std::uint64_t FoldStart(Fold fold, const Format& format) {
  const std::uint64_t top = format.max_code() + (format.has_infinity() ? 1 : 0);
  if (fold == Fold::kMin) return top;
  if (fold == Fold::kMax && format.has_sign()) {
    return format.sign_bit() | (format.is_float() ? top : 0);
  }
  return fold == Fold::kAnd ? LowBits(format.bits) : 0;
}

// Takes one more code, which has no bits set above the format's width, into the result.
NUMCAST_SCALAR std::uint64_t FoldCode(Fold fold, const Format& format, std::uint64_t result,
                                      std::uint64_t code) {
  const std::uint64_t sign = format.sign_bit();
  const std::uint64_t extended = (code ^ sign) - sign;
  if (fold == Fold::kAnd) return result & code;
  if (fold == Fold::kOr) return result | code;
  if (fold == Fold::kXor) return result ^ code;
  if (fold == Fold::kSum) return result + extended;
  if (fold == Fold::kSetBits) return result + static_cast<std::uint64_t>(PopulationCount64(code));
  if (format.is_nan(result) || format.is_nan(code)) return format.nan_code();
  if (fold == Fold::kMaxMagnitude) {
    if ((code & sign) != 0) code = format.is_float() ? code ^ sign : 0 - extended;
    return code > result ? code : result;
  }
  const std::uint64_t old_rank = RankOf(format, result);
  const std::uint64_t new_rank = RankOf(format, code);
  // Only the two zeros are different codes of one rank.
  if (old_rank == new_rank) return fold == Fold::kMin ? result | code : result & code;
  return (new_rank < old_rank) == (fold == Fold::kMin) ? code : result;
}

template <typename T>
NUMCAST_SCALAR std::uint64_t FoldValues(Fold fold, const T* values, std::size_t count) {
  constexpr Format kFormat = FormatOf(kPrimitiveTypeOf<T>);
  std::uint64_t result = FoldStart(fold, kFormat);
  for (std::size_t i = 0; i < count; ++i)
    result = FoldCode(fold, kFormat, result, ToBits(values[i]));
  return result;
}

NUMCAST_SCALAR PrimitiveType MagnitudeType(PrimitiveType type) {
  using T = PrimitiveType;
  // clang-format off
  switch (type) {
    case T::kS1:  return T::kU1;
    case T::kS2:  return T::kU2;
    case T::kS4:  return T::kU4;
    case T::kS8:  return T::kU8;
    case T::kS16: return T::kU16;
    case T::kS32: return T::kU32;
    case T::kS64: return T::kU64;
    default:      return type;
  }
  // clang-format on
}

template <typename T, bool kIsSigned = IsSignedInteger(kPrimitiveTypeOf<T>)>
struct MagnitudeOf {
  using Type = T;
};
template <typename T>
struct MagnitudeOf<T, true> {
  using Type =
      std::conditional_t<(kWidthOf<T> < 8), Value<MagnitudeType(kPrimitiveTypeOf<T>)>, BitsOf<T>>;
};

}  // namespace internal

// IEEE 754's minimum and maximum: a NaN operand gives NaN, and -0 is below +0.
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr T Minimum(T a, T b) {
  const T both[] = {a, b};
  return FromBits<T>(internal::FoldValues(internal::Fold::kMin, both, 2));
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr T Maximum(T a, T b) {
  const T both[] = {a, b};
  return FromBits<T>(internal::FoldValues(internal::Fold::kMax, both, 2));
}

template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ReduceMin(const T* values, std::size_t count) {
  return FromBits<T>(internal::FoldValues(internal::Fold::kMin, values, count));
}
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ReduceMax(const T* values, std::size_t count) {
  return FromBits<T>(internal::FoldValues(internal::Fold::kMax, values, count));
}

// Returns a T, or for a signed integer the unsigned one of its width.
template <typename T, internal::RequireReal<T> = 0>
NUMCAST_HOST_DEVICE constexpr auto ReduceMaxMagnitude(const T* values, std::size_t count) {
  return FromBits<typename internal::MagnitudeOf<T>::Type>(
      internal::FoldValues(internal::Fold::kMaxMagnitude, values, count));
}

// Returns a std::int64_t for signed integers, and otherwise a std::uint64_t.
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr auto ReduceSum(const T* values, std::size_t count) {
  using Sum = std::conditional_t<HasSign(kPrimitiveTypeOf<T>), std::int64_t, std::uint64_t>;
  return static_cast<Sum>(internal::FoldValues(internal::Fold::kSum, values, count));
}
template <typename T, internal::RequireFloat<T> = 0>
NUMCAST_HOST_DEVICE constexpr double ReduceSum(const T* values, std::size_t count) {
  using internal::kPartialSums;
  // The sums stay codes, since -ffast-math lets a compiler take one zero for the other.
  constexpr std::uint64_t kNegativeZero = std::uint64_t{1} << 63;
  std::uint64_t sums[kPartialSums] = {};
  for (std::uint64_t& sum : sums) sum = count == 0 ? 0 : kNegativeZero;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t& sum = sums[i % kPartialSums];
    sum = ToBits(Add(FromBits<double>(sum), Convert<double>(values[i])));
  }
  for (std::size_t half = kPartialSums / 2; half != 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) {
      sums[i] = ToBits(Add(FromBits<double>(sums[i]), FromBits<double>(sums[i + half])));
    }
  }
  return FromBits<double>(sums[0]);
}

template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ReduceAnd(const T* values, std::size_t count) {
  return FromBits<T>(internal::FoldValues(internal::Fold::kAnd, values, count));
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ReduceOr(const T* values, std::size_t count) {
  return FromBits<T>(internal::FoldValues(internal::Fold::kOr, values, count));
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr T ReduceXor(const T* values, std::size_t count) {
  return FromBits<T>(internal::FoldValues(internal::Fold::kXor, values, count));
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr std::uint64_t CountSetBits(const T* values, std::size_t count) {
  return internal::FoldValues(internal::Fold::kSetBits, values, count);
}

// An integer is true if its top bit is set.
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool Any(const T* mask, std::size_t count) {
  return ToBits(ReduceOr(mask, count)) >> (internal::kWidthOf<T> - 1) != 0;
}
template <typename T, internal::RequireIntegerOrPred<T> = 0>
NUMCAST_HOST_DEVICE constexpr bool All(const T* mask, std::size_t count) {
  return ToBits(ReduceAnd(mask, count)) >> (internal::kWidthOf<T> - 1) != 0;
}

}  // namespace numcast

#endif  // NUMCAST_SCALAR_REDUCTION_H_
