// The number formats that numcast knows, and what follows from each one's definition.
//
//   static_assert(BitWidth(PrimitiveType::kF4E2M1FN) == 4);
//   static_assert(PrimitiveTypeFromName("bf16") == PrimitiveType::kBF16);
//
// A value outside the enum is harmless: it has width 0, the name "invalid" and no properties.
#ifndef NUMCAST_PRIMITIVE_TYPE_H_
#define NUMCAST_PRIMITIVE_TYPE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "numcast/macros.h"

namespace numcast {

// The numbers are stable and never reused. 0 is invalid.
enum class PrimitiveType : std::uint8_t {
  kPred = 1,
  kS1 = 2,
  kS2 = 3,
  kS4 = 4,
  kS8 = 5,
  kS16 = 6,
  kS32 = 7,
  kS64 = 8,
  kU1 = 9,
  kU2 = 10,
  kU4 = 11,
  kU8 = 12,
  kU16 = 13,
  kU32 = 14,
  kU64 = 15,
  kF16 = 16,
  kBF16 = 17,
  kF32 = 18,
  kF64 = 19,
  kF8E5M2 = 20,
  kF8E4M3 = 21,
  kF8E4M3FN = 22,
  kF8E4M3B11FNUZ = 23,
  kF8E5M2FNUZ = 24,
  kF8E4M3FNUZ = 25,
  kF8E3M4 = 26,
  kF8E8M0FNU = 27,
  kF6E2M3FN = 28,
  kF6E3M2FN = 29,
  kF4E2M1FN = 30,
  kC32 = 31,
  kC64 = 32,
  kC128 = 33,
  kF8E5M3FNU = 34,
  kBC32 = 35,
};

namespace internal {

enum class Kind : std::uint8_t { kInvalid, kPred, kSigned, kUnsigned, kFloat, kComplex };

// Which codes of a float format are not finite numbers.
enum class Specials : std::uint8_t {
  kNone,
  kIeee,               // The top exponent holds the infinities and NaNs.
  kNanIsAllOnes,       // The largest magnitude is NaN.
  kNanIsNegativeZero,  // The code of -0 is the only NaN.
};

NUMCAST_SCALAR std::uint64_t LowBits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

// One type's definition. The methods give codes and exponents that follow from it.
struct Format {
  const char* name = "invalid";
  Kind kind = Kind::kInvalid;
  int bits = 0;
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::kNone;
  PrimitiveType part = PrimitiveType{};

  NUMCAST_SCALAR bool is_float() const { return kind == Kind::kFloat; }
  NUMCAST_SCALAR bool has_sign() const {
    return kind == Kind::kSigned || (is_float() && bits > exponent_bits + mantissa_bits);
  }
  NUMCAST_SCALAR bool has_infinity() const { return specials == Specials::kIeee; }
  NUMCAST_SCALAR bool has_nan() const { return specials != Specials::kNone; }
  // Without a mantissa every code is a power of two: there is no zero and no subnormal.
  NUMCAST_SCALAR bool has_zero() const { return !is_float() || mantissa_bits > 0; }
  NUMCAST_SCALAR bool has_negative_zero() const {
    return is_float() && has_sign() && specials != Specials::kNanIsNegativeZero;
  }

  NUMCAST_SCALAR std::uint64_t sign_bit() const { return has_sign() ? LowBits(bits - 1) + 1 : 0; }
  NUMCAST_SCALAR std::uint64_t magnitude_mask() const { return LowBits(bits) & ~sign_bit(); }
  NUMCAST_SCALAR std::uint64_t mantissa_mask() const { return LowBits(mantissa_bits); }
  NUMCAST_SCALAR std::uint64_t infinity_code() const { return magnitude_mask() & ~mantissa_mask(); }
  // In every format that has one, the code after this is what an overflow gives.
  NUMCAST_SCALAR std::uint64_t max_code() const {
    if (has_infinity()) return infinity_code() - 1;
    return magnitude_mask() - (specials == Specials::kNanIsAllOnes ? 1 : 0);
  }
  // The quiet NaN without sign or payload.
  NUMCAST_SCALAR std::uint64_t nan_code() const {
    return max_code() + 1 + (has_infinity() ? (mantissa_mask() + 1) / 2 : 0);
  }

  // The code has no bits set above the format's width.
  NUMCAST_SCALAR bool is_nan(std::uint64_t code) const {
    if (specials == Specials::kNanIsNegativeZero) return code == sign_bit();
    return (code & magnitude_mask()) > max_code() + (has_infinity() ? 1 : 0);
  }

  // The exponents of the smallest normal value and of the largest value.
  NUMCAST_SCALAR int min_exponent() const { return (has_zero() ? 1 : 0) - bias; }
  NUMCAST_SCALAR int max_exponent() const {
    return static_cast<int>(max_code() >> mantissa_bits) - bias;
  }
};

NUMCAST_SCALAR Format ComplexOf(const char* name, int bits, PrimitiveType part) {
  return {name, Kind::kComplex, bits, 0, 0, 0, Specials::kNone, part};
}

// The one list of types. It is a switch because kernel code cannot index a host array.
NUMCAST_HOST_DEVICE constexpr Format RowOf(PrimitiveType type) {
  using T = PrimitiveType;
  using S = Specials;
  constexpr Kind kFloat = Kind::kFloat;
  // clang-format off
  switch (type) {
    case T::kPred: return {"pred", Kind::kPred, 1};
    case T::kS1:   return {"s1",  Kind::kSigned, 1};
    case T::kS2:   return {"s2",  Kind::kSigned, 2};
    case T::kS4:   return {"s4",  Kind::kSigned, 4};
    case T::kS8:   return {"s8",  Kind::kSigned, 8};
    case T::kS16:  return {"s16", Kind::kSigned, 16};
    case T::kS32:  return {"s32", Kind::kSigned, 32};
    case T::kS64:  return {"s64", Kind::kSigned, 64};
    case T::kU1:   return {"u1",  Kind::kUnsigned, 1};
    case T::kU2:   return {"u2",  Kind::kUnsigned, 2};
    case T::kU4:   return {"u4",  Kind::kUnsigned, 4};
    case T::kU8:   return {"u8",  Kind::kUnsigned, 8};
    case T::kU16:  return {"u16", Kind::kUnsigned, 16};
    case T::kU32:  return {"u32", Kind::kUnsigned, 32};
    case T::kU64:  return {"u64", Kind::kUnsigned, 64};
    //                                                     bits, exp, man, bias
    case T::kF16:           return {"f16",           kFloat, 16,  5, 10,   15, S::kIeee};
    case T::kBF16:          return {"bf16",          kFloat, 16,  8,  7,  127, S::kIeee};
    case T::kF32:           return {"f32",           kFloat, 32,  8, 23,  127, S::kIeee};
    case T::kF64:           return {"f64",           kFloat, 64, 11, 52, 1023, S::kIeee};
    case T::kF8E5M2:        return {"f8e5m2",        kFloat,  8,  5,  2,   15, S::kIeee};
    case T::kF8E4M3:        return {"f8e4m3",        kFloat,  8,  4,  3,    7, S::kIeee};
    case T::kF8E4M3FN:      return {"f8e4m3fn",      kFloat,  8,  4,  3,    7, S::kNanIsAllOnes};
    case T::kF8E4M3B11FNUZ: return {"f8e4m3b11fnuz", kFloat,  8,  4,  3,   11, S::kNanIsNegativeZero};
    case T::kF8E5M2FNUZ:    return {"f8e5m2fnuz",    kFloat,  8,  5,  2,   16, S::kNanIsNegativeZero};
    case T::kF8E4M3FNUZ:    return {"f8e4m3fnuz",    kFloat,  8,  4,  3,    8, S::kNanIsNegativeZero};
    case T::kF8E3M4:        return {"f8e3m4",        kFloat,  8,  3,  4,    3, S::kIeee};
    case T::kF8E8M0FNU:     return {"f8e8m0fnu",     kFloat,  8,  8,  0,  127, S::kNanIsAllOnes};
    case T::kF8E5M3FNU:     return {"f8e5m3fnu",     kFloat,  8,  5,  3,   15, S::kNanIsAllOnes};
    case T::kF6E2M3FN:      return {"f6e2m3fn",      kFloat,  6,  2,  3,    1, S::kNone};
    case T::kF6E3M2FN:      return {"f6e3m2fn",      kFloat,  6,  3,  2,    3, S::kNone};
    case T::kF4E2M1FN:      return {"f4e2m1fn",      kFloat,  4,  2,  1,    1, S::kNone};
    case T::kC32:  return ComplexOf("c32",  32,  T::kF16);
    case T::kBC32: return ComplexOf("bc32", 32,  T::kBF16);
    case T::kC64:  return ComplexOf("c64",  64,  T::kF32);
    case T::kC128: return ComplexOf("c128", 128, T::kF64);
  }
  // clang-format on
  return {};
}

constexpr std::size_t CountTypes() {
  std::size_t count = 0;
  while (RowOf(static_cast<PrimitiveType>(count + 1)).kind != Kind::kInvalid) ++count;
  return count;
}

// Compilers do not inline the switch, so the host has its rows in an array. Row 0 is invalid.
inline constexpr auto kFormats = [] {
  std::array<Format, CountTypes() + 1> formats = {};
  for (std::size_t i = 0; i < formats.size(); ++i)
    formats[i] = RowOf(static_cast<PrimitiveType>(i));
  return formats;
}();

NUMCAST_SCALAR Format FormatOf(PrimitiveType type) {
#if defined(__CUDACC__) || defined(__HIP__) || defined(SYCL_LANGUAGE_VERSION)
  return RowOf(type);
#else
  const auto number = static_cast<std::size_t>(type);
  return kFormats[number < kFormats.size() ? number : 0];
#endif
}

constexpr std::array<PrimitiveType, CountTypes()> ListTypes() {
  std::array<PrimitiveType, CountTypes()> types{};
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = static_cast<PrimitiveType>(i + 1);
  return types;
}

}  // namespace internal

// Every type, in the order of their numbers. Host only, as are the two name functions.
inline constexpr auto kAllPrimitiveTypes = internal::ListTypes();

// XLA's spelling: "f8e4m3fn".
constexpr std::string_view Name(PrimitiveType type) { return internal::FormatOf(type).name; }

// The inverse of Name. Only that exact spelling is accepted.
constexpr std::optional<PrimitiveType> PrimitiveTypeFromName(std::string_view name) {
  for (const PrimitiveType type : kAllPrimitiveTypes) {
    if (Name(type) == name) return type;
  }
  return std::nullopt;
}

// The bits of a value: 1 for pred, both parts for a complex type. StorageBits in encoding.h gives
// the room that it takes in an array.
NUMCAST_SCALAR int BitWidth(PrimitiveType type) { return internal::FormatOf(type).bits; }

NUMCAST_SCALAR bool IsValid(PrimitiveType type) { return BitWidth(type) != 0; }
NUMCAST_SCALAR bool IsSignedInteger(PrimitiveType type) {
  return internal::FormatOf(type).kind == internal::Kind::kSigned;
}
NUMCAST_SCALAR bool IsUnsignedInteger(PrimitiveType type) {
  return internal::FormatOf(type).kind == internal::Kind::kUnsigned;
}
// s1 to u64. pred is not an integer.
NUMCAST_SCALAR bool IsInteger(PrimitiveType type) {
  return IsSignedInteger(type) || IsUnsignedInteger(type);
}
// A real floating-point type. A complex type is not a float.
NUMCAST_SCALAR bool IsFloat(PrimitiveType type) { return internal::FormatOf(type).is_float(); }
NUMCAST_SCALAR bool IsComplex(PrimitiveType type) {
  return internal::FormatOf(type).kind == internal::Kind::kComplex;
}

// The type of a complex type's parts. A real type is its own.
NUMCAST_SCALAR PrimitiveType PartType(PrimitiveType type) {
  return IsComplex(type) ? internal::FormatOf(type).part : type;
}

namespace internal {
NUMCAST_SCALAR Format PartFormat(PrimitiveType type) { return FormatOf(PartType(type)); }
}  // namespace internal

// These describe a real type, or the parts of a complex one. The three numbers are 0 for a type
// that is not a float, and MantissaBits does not count the implicit leading bit.
NUMCAST_SCALAR int ExponentBits(PrimitiveType type) {
  return internal::PartFormat(type).exponent_bits;
}
NUMCAST_SCALAR int MantissaBits(PrimitiveType type) {
  return internal::PartFormat(type).mantissa_bits;
}
NUMCAST_SCALAR int ExponentBias(PrimitiveType type) { return internal::PartFormat(type).bias; }
NUMCAST_SCALAR bool HasSign(PrimitiveType type) { return internal::PartFormat(type).has_sign(); }
NUMCAST_SCALAR bool HasInfinity(PrimitiveType type) {
  return internal::PartFormat(type).has_infinity();
}
NUMCAST_SCALAR bool HasNaN(PrimitiveType type) { return internal::PartFormat(type).has_nan(); }
NUMCAST_SCALAR bool HasNegativeZero(PrimitiveType type) {
  return internal::PartFormat(type).has_negative_zero();
}

// The limits of a real type, or of a complex type's parts, as codes, which are exact for every
// type. ConvertBits in scalar/convert.h turns a code into a value of another type.
NUMCAST_SCALAR std::uint64_t MaxBits(PrimitiveType type) {
  return internal::PartFormat(type).max_code();
}
NUMCAST_SCALAR std::uint64_t LowestBits(PrimitiveType type) {
  const internal::Format format = internal::PartFormat(type);
  return format.sign_bit() | (format.is_float() && format.has_sign() ? format.max_code() : 0);
}
// The smallest positive normal float, and the smallest positive float. 1 for an integer.
NUMCAST_SCALAR std::uint64_t MinNormalBits(PrimitiveType type) {
  const internal::Format format = internal::PartFormat(type);
  return format.has_zero() ? format.mantissa_mask() + 1 : 0;
}
NUMCAST_SCALAR std::uint64_t MinPositiveBits(PrimitiveType type) {
  return internal::PartFormat(type).has_zero() ? 1 : 0;
}

}  // namespace numcast

#endif  // NUMCAST_PRIMITIVE_TYPE_H_
