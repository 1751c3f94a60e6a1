// The processor's conversions between floats and integers. They round in the current mode, so
// they run under a FloatEnvironment. A NaN becomes quiet and keeps the top of its payload.
#ifndef NUMCAST_SIMD_CONVERT_H_
#define NUMCAST_SIMD_CONVERT_H_

#include "simd/integer.h"
#include "simd/reduce.h"
#include "simd/resize.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

inline constexpr bool kHasHalfConversions = NUMCAST_VECTOR_BITS > 128 || kNeon;
// On x86 no mode affects widening an f16, or narrowing to nearest-even. AVX-512 can also keep those
// from raising exceptions.
inline constexpr bool kHasModelessHalfConversions = NUMCAST_VECTOR_BITS > 128;
inline constexpr bool kHalfConversionsRaiseNothing = NUMCAST_VECTOR_BITS == 512;
inline constexpr bool kHasInt64Conversions = NUMCAST_VECTOR_BITS == 512 || kNeon;
// Whether a conversion to an integer names its own mode, saturates, and turns NaN into 0.
inline constexpr bool kHasSaturatingConversions = kNeon || kWasm;
inline constexpr bool kHasRoundingToOdd = kNeon;

using HalfOfFloats = Vec<float, kLanes<double>>;

// Min and Max for floats. Compilers that must keep NaNs and signed zeros use two instructions, or
// in WebAssembly one that loses a NaN's payload.
template <typename V>
NUMCAST_ALWAYS_INLINE V MinOfFloats(V a, V b) {
#if defined(NUMCAST_X86)
  if constexpr (sizeof(LaneOf<V>) == 4) return NUMCAST_X86(min_ps)(a, b);
  if constexpr (sizeof(LaneOf<V>) == 8) return NUMCAST_X86(min_pd)(a, b);
#elif defined(NUMCAST_WASM)
  if constexpr (sizeof(LaneOf<V>) == 4) return As<float>(wasm_f32x4_pmin(Raw(b), Raw(a)));
  if constexpr (sizeof(LaneOf<V>) == 8) return As<double>(wasm_f64x2_pmin(Raw(b), Raw(a)));
#endif
  return Min(a, b);
}
template <typename V>
NUMCAST_ALWAYS_INLINE V MaxOfFloats(V a, V b) {
#if defined(NUMCAST_X86)
  if constexpr (sizeof(LaneOf<V>) == 4) return NUMCAST_X86(max_ps)(a, b);
  if constexpr (sizeof(LaneOf<V>) == 8) return NUMCAST_X86(max_pd)(a, b);
#elif defined(NUMCAST_WASM)
  if constexpr (sizeof(LaneOf<V>) == 4) return As<float>(wasm_f32x4_pmax(Raw(b), Raw(a)));
  if constexpr (sizeof(LaneOf<V>) == 8) return As<double>(wasm_f64x2_pmax(Raw(b), Raw(a)));
#endif
  return Max(a, b);
}

template <typename V>
NUMCAST_ALWAYS_INLINE auto IsNumber(V v) {
  return v == v;  // NOLINT(misc-redundant-expression): false for NaN.
}

// Whether neither is NaN.
NUMCAST_ALWAYS_INLINE Vec<s32> AreNumbers(Vec<float> a, Vec<float> b) {
#if NUMCAST_VECTOR_BITS == 256
  return As<s32>(_mm256_cmp_ps(a, b, _CMP_ORD_Q));
#else
  return IsNumber(a) & IsNumber(b);
#endif
}

// These two exist only with kHasHalfConversions. The half vectors hold f16 codes.
template <typename Codes>
NUMCAST_ALWAYS_INLINE Vec<float> F16ToF32([[maybe_unused]] Codes codes) {
  static_assert(kHasHalfConversions && sizeof(Codes) == kVectorBytes / 2);
#if NUMCAST_VECTOR_BITS == 512
  // The intrinsic lets a compiler drop the {sae}.
  Vec<float> floats;
  asm("vcvtph2ps %{sae%}, %1, %0" : "=v"(floats) : "v"(Raw(codes)));
  return floats;
#elif NUMCAST_VECTOR_BITS == 256
  return _mm256_cvtph_ps(Raw(codes));
#elif defined(NUMCAST_NEON)
  return vcvt_f32_f16(vreinterpret_f16_u16(As<u16>(codes)));
#else
  return Vec<float>{};
#endif
}
// kToNearest needs kHasModelessHalfConversions.
template <bool kToNearest = false, typename V>
NUMCAST_ALWAYS_INLINE Vec<u16, kLanes<float>> F32ToF16([[maybe_unused]] V v) {
  static_assert(kHasHalfConversions && sizeof(V) == kVectorBytes);
#if NUMCAST_VECTOR_BITS == 512
  if (!kToNearest) return As<u16>(_mm512_maskz_cvtps_ph(0xffff, v, _MM_FROUND_CUR_DIRECTION));
  // GCC has no intrinsic that gives the {sae}.
  Vec<u16, kLanes<float>> codes;
  asm("vcvtps2ph $0, %{sae%}, %1, %0" : "=v"(codes) : "v"(v));
  return codes;
#elif NUMCAST_VECTOR_BITS == 256
  if (kToNearest) return As<u16>(_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
  return As<u16>(_mm256_cvtps_ph(v, _MM_FROUND_CUR_DIRECTION));
#elif defined(NUMCAST_NEON)
  return vreinterpret_u16_f16(vcvt_f16_f32(v));
#else
  return Vec<u16, kLanes<float>>{};
#endif
}

// The same for two vectors.
template <bool kToNearest = false, typename V>
NUMCAST_ALWAYS_INLINE Vec<u16> F32ToF16(V a, V b) {
#if defined(NUMCAST_NEON)
  return vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(a), b));
#else
  return Concatenate(F32ToF16<kToNearest>(a), F32ToF16<kToNearest>(b));
#endif
}

#if defined(NUMCAST_WASM)
// Converts the codes of NaNs by hand, since a WebAssembly engine need not keep their payloads.
NUMCAST_ALWAYS_INLINE Vec<u64> WidenedNaNs(Vec<u64> codes) {
  return codes >> 31 << 63 | codes << 29 | 0x7ff8000000000000;
}
NUMCAST_ALWAYS_INLINE Vec<u32> NarrowedNaNs(Vec<u64> a, Vec<u64> b) {
  const Halves<Vec<u32>> halves = PackHalves(a, b);
  return (halves.high & 0x80000000) | ((halves.high << 3 | halves.low >> 29) & 0x3fffff) |
         0x7fc00000;
}
#endif

NUMCAST_ALWAYS_INLINE Vec<double> F32ToF64(HalfOfFloats v) {
#if NUMCAST_VECTOR_BITS > 128
  return NUMCAST_X86(cvtps_pd)(v);
#elif defined(NUMCAST_X86)
  return _mm_cvtps_pd(Concatenate(v, v));
#elif defined(NUMCAST_NEON)
  return vcvt_f64_f32(v);
#elif defined(NUMCAST_WASM)
  const Vec<u32> codes = As<u32>(Concatenate(v, v));
  const Vec<double> wide = As<double>(wasm_f64x2_promote_low_f32x4(Raw(codes)));
  if (__builtin_expect(!AnyBitSet(~IsNumber(wide)), 1)) return wide;
  return As<double>(IsNumber(wide) ? As<u64>(wide) : WidenedNaNs(ExtendFirstHalf<false>(codes)));
#else
  return __builtin_convertvector(v, Vec<double>);
#endif
}

NUMCAST_ALWAYS_INLINE Vec<float> F64ToF32(Vec<double> a, Vec<double> b) {
#if NUMCAST_VECTOR_BITS == 512
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
#elif NUMCAST_VECTOR_BITS == 256
  return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
#elif defined(NUMCAST_X86)
  return _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b));
#elif defined(NUMCAST_NEON)
  return vcvt_high_f32_f64(vcvt_f32_f64(a), b);
#elif defined(NUMCAST_WASM)
  const Vec<float> narrow =
      As<float>(PickLanes<0, 2>(As<u64>(wasm_f32x4_demote_f64x2_zero(Raw(a))),
                                As<u64>(wasm_f32x4_demote_f64x2_zero(Raw(b)))));
  if (__builtin_expect(!AnyBitSet(~IsNumber(narrow)), 1)) return narrow;
  return As<float>(IsNumber(narrow) ? As<u32>(narrow) : NarrowedNaNs(As<u64>(a), As<u64>(b)));
#else
  return Concatenate(__builtin_convertvector(a, HalfOfFloats),
                     __builtin_convertvector(b, HalfOfFloats));
#endif
}

// The same, rounded to odd. Only with kHasRoundingToOdd.
template <typename V>
NUMCAST_ALWAYS_INLINE Vec<float> F64ToOddF32([[maybe_unused]] V a, [[maybe_unused]] V b) {
  static_assert(kHasRoundingToOdd && sizeof(V) == kVectorBytes);
#if defined(NUMCAST_NEON)
  return vcvtx_high_f32_f64(vcvtx_f32_f64(a), b);
#else
  return Vec<float>{};
#endif
}

// Integer lanes of 32 or 64 bits to floats of the same width, rounded once.
template <typename V>
NUMCAST_ALWAYS_INLINE auto IntegerToFloat(V v) {
  using T = LaneOf<V>;
  using Float = std::conditional_t<sizeof(T) == 4, float, double>;
#if defined(NUMCAST_X86) && NUMCAST_VECTOR_BITS < 512
  // Convert the halves exactly, and let their sum round.
  if constexpr (std::is_same_v<T, u32>) {
    return IntegerToFloat(AsSigned(v >> 16)) * 0x1p16f + IntegerToFloat(AsSigned(v & 0xffff));
  } else if constexpr (sizeof(T) == 8) {
    // The last place of 2^52 is worth 1 and that of 2^84 is worth 2^32, so an or adds a half to
    // them. Flipping the top bit makes a signed value unsigned, by adding 2^63.
    constexpr u64 kTopBit = u64{1} << 63;
    constexpr double kOffset = 0x1p84 + 0x1p52 + (std::is_signed_v<T> ? 0x1p63 : 0);
    const Vec<u64> bits = AsUnsigned(v);
    const Vec<u64> biased = std::is_signed_v<T> ? bits ^ kTopBit : bits;
    const auto high = As<double>(biased >> 32 | As<u64>(Splat<double>(0x1p84)));
    const auto low = As<double>((biased & ~0u) | As<u64>(Splat<double>(0x1p52)));
    // A sum of zero is -0 when rounding down, so take the sign from the integer.
    const Vec<u64> sum = As<u64>((high - kOffset) + low);
    return As<double>(std::is_signed_v<T> ? sum & (bits | ~kTopBit) : sum & ~kTopBit);
  } else {
    return __builtin_convertvector(v, Vec<Float>);
  }
#else
  return __builtin_convertvector(v, Vec<Float>);
#endif
}

// Two vectors of 64-bit integers to floats, rounded once. Only with kHasInt64Conversions.
template <typename V>
NUMCAST_ALWAYS_INLINE Vec<float> Int64ToF32(V a, V b) {
#if defined(NUMCAST_NEON)
  // Clang converts a vector of them through f64, which rounds twice.
  const auto one = [](LaneOf<V> integer) NUMCAST_INLINE_LAMBDA {
    float result;
    if constexpr (std::is_signed_v<LaneOf<V>>) {
      asm("scvtf %s0, %x1" : "=w"(result) : "r"(integer));
    } else {
      asm("ucvtf %s0, %x1" : "=w"(result) : "r"(integer));
    }
    return result;
  };
  return Vec<float>{one(a[0]), one(a[1]), one(b[0]), one(b[1])};
#else
  return Concatenate(__builtin_convertvector(a, HalfOfFloats),
                     __builtin_convertvector(b, HalfOfFloats));
#endif
}

// Rounds to whole numbers on targets where no FloatEnvironment can set `mode`, which IsCommonMode
// must accept. On other targets it does nothing, and the conversion that follows rounds.
template <typename V>
NUMCAST_ALWAYS_INLINE V WholeIn([[maybe_unused]] Rounding mode, V v) {
#if defined(NUMCAST_WASM)
#define NUMCAST_ROUND(name) \
  As<LaneOf<V>>(sizeof(LaneOf<V>) == 4 ? wasm_f32x4_##name(Raw(v)) : wasm_f64x2_##name(Raw(v)))
  return mode == Rounding::kTowardZero    ? NUMCAST_ROUND(trunc)
         : mode == Rounding::kNearestEven ? NUMCAST_ROUND(nearest)
         : mode == Rounding::kUp          ? NUMCAST_ROUND(ceil)
                                          : NUMCAST_ROUND(floor);
#undef NUMCAST_ROUND
#else
  return v;
#endif
}

// To s32 in a common mode. Only with kHasSaturatingConversions.
template <Rounding kMode, typename V>
NUMCAST_ALWAYS_INLINE Vec<s32> RoundSaturated([[maybe_unused]] V v) {
  static_assert(kHasSaturatingConversions && sizeof(V) == kVectorBytes);
#if defined(NUMCAST_NEON)
  return kMode == Rounding::kTowardZero    ? vcvtq_s32_f32(v)
         : kMode == Rounding::kNearestEven ? vcvtnq_s32_f32(v)
         : kMode == Rounding::kUp          ? vcvtpq_s32_f32(v)
                                           : vcvtmq_s32_f32(v);
#elif defined(NUMCAST_WASM)
  return wasm_i32x4_trunc_sat_f32x4(Raw(kMode == Rounding::kTowardZero ? v : WholeIn(kMode, v)));
#else
  return Vec<s32>{};
#endif
}

// Floats to integer lanes of the same width. A lane that does not fit gives anything.
template <typename To, typename V>
NUMCAST_ALWAYS_INLINE Vec<To> RoundToInteger(V v) {
  using Float = LaneOf<V>;
  static_assert(sizeof(To) == sizeof(Float));
#if NUMCAST_VECTOR_BITS == 512
  if constexpr (std::is_same_v<To, s64>) return As<To>(_mm512_cvtpd_epi64(v));
  if constexpr (std::is_same_v<To, u64>) return As<To>(_mm512_cvtpd_epu64(v));
  if constexpr (std::is_same_v<To, u32>) return As<To>(_mm512_cvtps_epu32(v));
#endif
#if defined(NUMCAST_X86)
  if constexpr (std::is_same_v<To, s32>) return As<To>(NUMCAST_X86(cvtps_epi32)(v));
  if constexpr (std::is_same_v<To, u32>) {
    // From 2^31 on the conversion gives just the top bit, and the rest converts exactly.
    const Vec<s32> low = RoundToInteger<s32>(v);
    return As<To>(low | (low >> 31 & RoundToInteger<s32>(v - 0x1p31f)));
  }
#elif defined(NUMCAST_NEON)
  // Its conversions have fixed modes, so round to a whole float first.
  if constexpr (std::is_same_v<To, s32>) return vcvtq_s32_f32(vrndiq_f32(v));
  if constexpr (std::is_same_v<To, s64>) return vcvtq_s64_f64(vrndiq_f64(v));
  if constexpr (std::is_same_v<To, u64>) return vcvtq_u64_f64(vrndiq_f64(v));
#elif defined(NUMCAST_WASM)
  if constexpr (std::is_same_v<To, s32>) return RoundSaturated<Rounding::kNearestEven>(v);
#endif
  // Adding a power of two whose last place is worth 1 rounds the fraction away. It takes the sign
  // of v, so that toward zero means the same for the sum.
  using Bits = Unsigned<Float>;
  const auto unit = Splat<Float>(sizeof(Float) == 4 ? 0x1p23 : 0x1p52);
  const Vec<Bits> sign = As<Bits>(v) & ~(~Bits{0} >> 1);
  const V magnitude = As<Float>(As<Bits>(v) ^ sign);
  const Vec<Bits> small = As<Bits>(v + As<Float>(As<Bits>(unit) | sign)) - As<Bits>(unit) - sign;
  // A larger value is whole already, and its exponent says how far to shift its significand.
  constexpr int kMantissaBits = sizeof(Float) == 4 ? 23 : 52;
  constexpr Bits kLeadingBit = Bits{1} << kMantissaBits;
  const Vec<Bits> significand = (As<Bits>(v) & (kLeadingBit - 1)) | kLeadingBit;
  const Vec<Bits> shift = (As<Bits>(magnitude) - As<Bits>(unit)) >> kMantissaBits;
  const Vec<Bits> rounded = magnitude < unit ? small : ShiftLeftEach(significand, shift);
  const Vec<Bits> negative = Vec<Bits>{} - (sign >> (kWidth<Bits> - 1));
  return As<To>((rounded ^ negative) - negative);
}

// RoundToInteger under nearest-even. NaN and a lane that does not fit give the lowest s32, except
// with kHasSaturatingConversions.
NUMCAST_ALWAYS_INLINE Vec<s32> NearestS32(Vec<float> v) {
#if defined(NUMCAST_NEON) || defined(NUMCAST_WASM)
  return RoundSaturated<Rounding::kNearestEven>(v);
#elif defined(NUMCAST_X86)
  return RoundToInteger<s32>(v);
#else
  return RoundToInteger<s32>(((v < 0x1p31f) & (v > -0x1p31f)) ? v : Splat<float>(-0x1p31f));
#endif
}

// RoundToInteger for doubles whose results fit s32, which is much less work on AVX2.
NUMCAST_ALWAYS_INLINE Vec<s64> RoundSmallToS64(Vec<double> v) {
#if NUMCAST_VECTOR_BITS == 256
  return As<s64>(_mm256_cvtepi32_epi64(_mm256_cvtpd_epi32(v)));
#else
  return RoundToInteger<s64>(v);
#endif
}

// The same for two vectors of doubles whose results fit s32.
NUMCAST_ALWAYS_INLINE Vec<s32> RoundToS32(Vec<double> a, Vec<double> b) {
#if NUMCAST_VECTOR_BITS == 512
  return Concatenate(As<s32>(_mm512_cvtpd_epi32(a)), As<s32>(_mm512_cvtpd_epi32(b)));
#elif NUMCAST_VECTOR_BITS == 256
  return As<s32>(_mm256_set_m128i(_mm256_cvtpd_epi32(b), _mm256_cvtpd_epi32(a)));
#elif defined(NUMCAST_X86)
  return As<s32>(_mm_unpacklo_epi64(_mm_cvtpd_epi32(a), _mm_cvtpd_epi32(b)));
#else
  return As<s32>(Pack(As<u64>(RoundToInteger<s64>(a)), As<u64>(RoundToInteger<s64>(b))));
#endif
}

// Min(v, max) rounded to s32, for a `max` that fits. NaN gives 0, and a value below the range its
// lower end.
NUMCAST_ALWAYS_INLINE Vec<s32> RoundToS32AtMost(Vec<float> v, Vec<float> max) {
#if !defined(NUMCAST_X86)
  v = IsNumber(v) ? MaxOfFloats(v, Splat<float>(-0x1p31f)) : v;
#endif
  return RoundToInteger<s32>(IsNumber(v) ? MinOfFloats(v, max) : Vec<float>{});
}

// Clamps to a range within s32's, and rounds. NaN gives a result whose low 31 bits are 0.
NUMCAST_ALWAYS_INLINE Vec<s32> RoundClamped(Vec<float> v, Vec<float> min, Vec<float> max) {
#if !defined(NUMCAST_X86)
  v = IsNumber(v) ? v : Vec<float>{};
#endif
  // On x86 a NaN passes both bounds, and converts to 0x80000000.
  return RoundToInteger<s32>(MinOfFloats(max, MaxOfFloats(min, v)));
}

// RoundClamped with s32's own lower bound, and 0 for NaN. AVX-512's masks make it faster.
NUMCAST_ALWAYS_INLINE Vec<s32> RoundCapped(Vec<float> v, Vec<float> max) {
#if NUMCAST_VECTOR_BITS == 512
  const auto numbers = _mm512_cmp_ps_mask(v, v, _CMP_ORD_Q);
  return As<s32>(_mm512_maskz_cvtps_epi32(numbers, MinOfFloats(v, max)));
#else
  return RoundClamped(IsNumber(v) ? v : Vec<float>{}, Splat<float>(-0x1p31f), max);
#endif
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_SIMD_CONVERT_H_
