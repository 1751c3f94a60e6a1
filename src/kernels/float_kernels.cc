#include "kernels/float_kernels.h"

#include "kernels/float_encoders.h"
#include "kernels/float_loaders.h"
#include "kernels/integer_encoders.h"
#include "kernels/loop.h"
#include "numcast/scalar/convert.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using namespace internal;  // For the enumerators of the sources and sinks.

template <F32Source kSource, F32Sink kSink>
NUMCAST_ALWAYS_INLINE Vec<u32> LoadSource(const std::byte* in, std::size_t i) {
  if constexpr (kSource == kFromF32) return LoadF32(in, i);
  if constexpr (kSource == kFromF16) return LoadF16(in, i);
  // The other sinks make a NaN quiet themselves.
  if constexpr (kSource == kFromBF16)
    return kSink == kToF32 ? LoadQuietBF16(in, i) : LoadBF16(in, i);
  if constexpr (kSource == kFromS8) return LoadInteger<u32, s8>(in, i);
  if constexpr (kSource == kFromU8) return LoadInteger<u32, u8>(in, i);
  if constexpr (kSource == kFromS16) return LoadInteger<u32, s16>(in, i);
  if constexpr (kSource == kFromU16) return LoadInteger<u32, u16>(in, i);
  if constexpr (kSource == kFromS32ToOdd) return LoadIntegerToOdd<s32>(in, i);
  if constexpr (kSource == kFromU32ToOdd) return LoadIntegerToOdd<u32>(in, i);
  if constexpr (kSource == kFromF64ToOdd) return LoadF64ToOdd(in, i);
  if constexpr (kSource == kFromS32) return LoadInteger<u32, s32>(in, i);
  if constexpr (kSource == kFromU32) return LoadInteger<u32, u32>(in, i);
  if constexpr (kSource == kFromS64) return LoadInt64AsF32<s64>(in, i);
  if constexpr (kSource == kFromU64) return LoadInt64AsF32<u64>(in, i);
  if constexpr (kSource == kFromF64) return LoadF64AsF32(in, i);
}

constexpr std::size_t SourceBytes(F32Source source) {
  if (source == kFromS8 || source == kFromU8) return 1;
  if (source == kFromF64ToOdd || source >= kFromS64) return 8;
  return source == kFromF32 || source >= kFromS32ToOdd ? 4 : 2;
}

template <F32Source kSource, F32Sink kSink>
void Fused(const std::byte* in, std::byte* out, std::size_t count,
           [[maybe_unused]] const StageParameters& parameters, [[maybe_unused]] const u16* random) {
  const auto load = [in](std::size_t i, std::size_t vector = 0) NUMCAST_INLINE_LAMBDA {
    return LoadSource<kSource, kSink>(in, i + vector * kLanes<u32>);
  };
  constexpr std::size_t kIn = SourceBytes(kSource);

  if constexpr (kSink == kToF32) {
    ForEachStep<kIn, 4, kLanes<u32>>(
        in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA { Store(load(i), out, i); });
  } else if constexpr (kSink == kToF64) {
    ForEachStep<kIn, 8, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
      const Vec<float> values = As<float>(load(i));
      Store(F32ToF64(HalfOf<0>(values)), out, i);
      Store(F32ToF64(HalfOf<1>(values)), out, i + kLanes<double>);
    });
  } else if constexpr (kSink <= kToSaturatedF16) {
    constexpr float kMax = __builtin_bit_cast(
        float, static_cast<u32>(ConvertBits(PrimitiveType::kF16, PrimitiveType::kF32,
                                            MaxBits(PrimitiveType::kF16))));
    ForEachStep<kIn, 2, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Vec<float> values = As<float>(load(i));
      if constexpr (kSink == kToSaturatedF16) {
        values = MaxOfFloats(Splat<float>(-kMax), MinOfFloats(Splat<float>(kMax), values));
      }
      Store(F32ToF16(values), out, i);
    });
  } else if constexpr (kSink <= kToUnsignedByte) {
    const ByteEncoder<kSink == kToSignedByte> encode(parameters);
    ForEachStep<kIn, 1, kLanes<u8>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(encode(load(i), load(i, 1), load(i, 2), load(i, 3)), out, i);
    });
  } else if constexpr (kSink == kToInt16) {
    const HardwareIntegerEncoder<s32, true> encode(parameters);
    ForEachStep<kIn, 2, kLanes<u16>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(FromPackOrder(Pack(encode(load(i)), encode(load(i, 1)))), out, i);
    });
  } else if constexpr (kSink <= kToU32) {
    const HardwareIntegerEncoder<std::conditional_t<kSink == kToU32, u32, s32>, false> encode(
        parameters);
    ForEachStep<kIn, 4, kLanes<u32>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(encode(load(i)), out, i);
    });
  } else if constexpr (kSink < kToSmallFloat) {
    constexpr auto kRule = static_cast<RuleKind>(kSink > kToBF16 ? kSink - kToBF16 : 0);
    const BF16Encoder<kRule, kSink == kToSaturatedBF16> encode(parameters);
    ForEachStep<kIn, 2, kLanes<u16>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(encode(load(i), load(i, 1), RandomAt<kRule>(random, i)), out, i);
    });
  } else {
    constexpr int kIndex = kSink - kToSmallFloat;
    const SmallFloatEncoder<kIndex / 2 + 1, static_cast<RuleKind>(kIndex % 2)> encode(parameters);
    ForEachStep<kIn, 1, kLanes<u8>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      if constexpr (kSource == kFromBF16) {
        Store(FromPackOrder(encode(Load<u16>(in, i), Load<u16>(in, i + kLanes<u16>))), out, i);
      } else {
        Store(encode(load(i), load(i, 1), load(i, 2), load(i, 3)), out, i);
      }
    });
  }
}

constexpr bool IsBuilt(F32Source source, F32Sink sink) {
  if ((sink == kToF16 || sink == kToSaturatedF16) && !kHasHalfConversions) return false;
  if (sink == kToU32 && !kHasInt64Conversions) return false;
  if (sink == kToF32) return source != kFromF32;
  if (source == kFromF32) return true;
  if (source >= kFromS32) return false;
  if (sink == kToF16) return source != kFromF16;
  if (sink == kToBF16) return source != kFromBF16;
  if (sink == kToF64) return source < kFromS32ToOdd;
  if (sink == kToSignedByte) return source <= kFromBF16;
  return source == kFromBF16 && sink >= kToSmallFloat;
}

template <std::size_t kIndex>
constexpr Stage KernelAt() {
  constexpr auto kSource = static_cast<F32Source>(kIndex / kF32Sinks);
  constexpr auto kSink = static_cast<F32Sink>(kIndex % kF32Sinks);
  if constexpr (IsBuilt(kSource, kSink)) {
    return Fused<kSource, kSink>;
  } else {
    return nullptr;
  }
}

template <std::size_t... kIndex>
constexpr FloatKernels MakeKernels(std::index_sequence<kIndex...>) {
  FloatKernels kernels{};
  constexpr Stage kAll[] = {KernelAt<kIndex>()...};
  for (std::size_t i = 0; i < sizeof...(kIndex); ++i) {
    kernels.fused[i / kF32Sinks][i % kF32Sinks] = kAll[i];
  }
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const FloatKernels& FloatKernels::For<simd::kIsa>() {
  static constexpr FloatKernels kKernels =
      simd::MakeKernels(std::make_index_sequence<std::size_t{kF32Sources} * kF32Sinks>());
  return kKernels;
}

}  // namespace numcast::internal
