// Read the wide formats as f32 or f64 codes. A load is exact unless its name or comment says how
// it rounds. Those that use the processor's conversions need a FloatEnvironment.
#ifndef NUMCAST_KERNELS_CAST_FLOAT_LOADERS_H_
#define NUMCAST_KERNELS_CAST_FLOAT_LOADERS_H_

#include "kernels/cast/rounding.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

NUMCAST_ALWAYS_INLINE Vec<u32> MakeQuiet(Vec<u32> codes) {
  return IsNumber(As<float>(codes)) ? codes : codes | LaneFormat<u32>::kQuietBit;
}

NUMCAST_ALWAYS_INLINE Vec<u16> MakeQuietBF16(Vec<u16> codes) {
  using Format = LaneFormat<u16>;
  const auto is_nan = AsSigned(codes & Format::kMagnitudeMask) > s16{Format::kInfinity};
  return codes | (AsUnsigned(is_nan) & Format::kQuietBit);
}

NUMCAST_ALWAYS_INLINE Vec<u32> LoadF32(const std::byte* in, std::size_t index) {
  return Load<u32>(in, index);
}

// A signalling NaN stays one.
NUMCAST_ALWAYS_INLINE Vec<u32> LoadBF16(const std::byte* in, std::size_t index) {
  return LoadIntoHighHalves(in, index);
}

NUMCAST_ALWAYS_INLINE Vec<u32> LoadQuietBF16(const std::byte* in, std::size_t index) {
  return MakeQuiet(LoadBF16(in, index));
}

template <typename Code = u16>
NUMCAST_ALWAYS_INLINE Vec<u32> LoadF16(const std::byte* in, std::size_t index) {
  if constexpr (kHasHalfConversions) {
    return As<u32>(F16ToF32(Load<Code, kLanes<float>>(in, index)));
  } else {
    return WidenF16(LoadWidened<s32, Code>(in, index));
  }
}

// Rounds integers that a float of their width may not hold to odd, dropping as many bits as that
// float lacks. At least 17 of 32 bits, or 43 of 64, remain.
template <typename V>
NUMCAST_ALWAYS_INLINE V ToOddInteger(V v) {
  using Lane = Unsigned<LaneOf<V>>;
  constexpr int kPrecision = LaneFormat<Lane>::kMantissaBits + 1;
  constexpr Lane kDropped = (Lane{1} << (kWidth<Lane> - kPrecision)) - 1;
  constexpr Lane kOffset = std::is_signed_v<LaneOf<V>> ? Lane{1} << kPrecision : 0;
  const Vec<Lane> bits = AsUnsigned(v);
  const Vec<Lane> odd = (bits | ((bits & kDropped) + kDropped)) & ~kDropped;
  return As<LaneOf<V>>(bits + kOffset < (Lane{1} << kPrecision) + kOffset ? bits : odd);
}

// As f32 or f64, by Lane. An integer as wide as the lane rounds in the processor's mode.
template <typename Lane, typename Integer>
NUMCAST_ALWAYS_INLINE Vec<Lane> LoadInteger(const std::byte* in, std::size_t index) {
  using Wide = std::conditional_t<sizeof(Integer) < sizeof(Lane), Signed<Lane>, Integer>;
  return As<Lane>(IntegerToFloat(LoadWidened<Wide, Integer>(in, index)));
}

template <typename Integer>
NUMCAST_ALWAYS_INLINE Vec<Unsigned<Integer>> LoadIntegerToOdd(const std::byte* in,
                                                              std::size_t index) {
  return AsUnsigned(IntegerToFloat(ToOddInteger(Load<Integer>(in, index))));
}

// Rounds in the processor's mode.
NUMCAST_ALWAYS_INLINE Vec<u32> LoadF64AsF32(const std::byte* in, std::size_t index) {
  return As<u32>(F64ToF32(Load<double>(in, index), Load<double>(in, index + kLanes<double>)));
}

// For targets of 16 bits or fewer. It rounds to odd at 16 bits of significand, which f32 holds down
// to 2^-134, half of bf16's least value. Outside that range the processor rounds too, so it must be
// in the final mode or toward zero. kNeverZero is for the roundings that tell the tiniest value
// from zero and that the processor lacks.
template <bool kNeverZero, typename V>
NUMCAST_ALWAYS_INLINE Vec<u32> ToOddF32(V first, V second) {
  constexpr u64 kDropped = (u64{1} << (LaneFormat<u64>::kMantissaBits - 15)) - 1;
  constexpr u64 kMagnitude = LaneFormat<u64>::kMagnitudeMask;
  const auto to_odd = [](V codes) NUMCAST_INLINE_LAMBDA {
    const V odd = (codes | ((codes & kDropped) + kDropped)) & ~kDropped;
    if (!kNeverZero && internal::kHasRoundingModes) return As<double>(odd);
    const Vec<double> least = Splat<double>(0x1p-149);
    const V floor = As<double>(codes) != 0 ? As<u64>(least) : V{};
    Vec<double> size = As<double>(odd & kMagnitude);
    if constexpr (internal::kHasRoundingModes) {
      size = MaxOfFloats(As<double>(floor), size);
    } else {
      // Both ends stay where rounding to nearest moves nothing.
      size = size < 0x1p-134 ? As<double>(floor) : size;
      size = ((size > double{__FLT_MAX__}) & (size <= __DBL_MAX__)) ? Splat<double>(__FLT_MAX__)
                                                                    : size;
    }
    return As<double>(As<u64>(size) | (codes & ~kMagnitude));
  };
  if constexpr (kHasRoundingToOdd) {
    return As<u32>(F64ToOddF32(As<double>(first), As<double>(second)));
  } else {
    return As<u32>(F64ToF32(to_odd(first), to_odd(second)));
  }
}

template <bool kNeverZero = true>
NUMCAST_ALWAYS_INLINE Vec<u32> LoadF64ToOdd(const std::byte* in, std::size_t index) {
  return ToOddF32<kNeverZero>(Load<u64>(in, index), Load<u64>(in, index + kLanes<u64>));
}

// Rounds as ToOddF32 does, or in the processor's mode.
template <typename Integer, bool kToOdd = false>
NUMCAST_ALWAYS_INLINE Vec<u32> LoadInt64AsF32(const std::byte* in, std::size_t index) {
  const Vec<Integer> a = Load<Integer>(in, index);
  const Vec<Integer> b = Load<Integer>(in, index + kLanes<Integer>);
  if constexpr (kHasInt64Conversions && !kToOdd) {
    return As<u32>(Int64ToF32(a, b));
  } else {
    // Most 64-bit data are counts and indices, whose low halves convert in one instruction.
    constexpr u64 kSmall = u64{1} << (kToOdd ? LaneFormat<u32>::kMantissaBits + 1 : 31);
    constexpr u64 kOffset = std::is_signed_v<Integer> ? kSmall : 0;
    const Vec<u64> both = (AsUnsigned(a) + kOffset) | (AsUnsigned(b) + kOffset);
    if (__builtin_expect(!AnyBitSet(both & (0 - kSmall - kOffset)), 1)) {
      return As<u32>(IntegerToFloat(AsSigned(FromPackOrder(Pack(AsUnsigned(a), AsUnsigned(b))))));
    }
    const Vec<double> first = IntegerToFloat(ToOddInteger(a));
    const Vec<double> second = IntegerToFloat(ToOddInteger(b));
    return kToOdd ? ToOddF32<false>(As<u64>(first), As<u64>(second))
                  : As<u32>(F64ToF32(first, second));
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_FLOAT_LOADERS_H_
