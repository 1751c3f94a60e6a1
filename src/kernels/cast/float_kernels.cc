#include "kernels/cast/float_kernels.h"

#include "kernels/cast/float_encoders.h"
#include "kernels/cast/float_loaders.h"
#include "kernels/cast/integer_encoders.h"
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
    return kSink <= kToSaturatedF32 ? LoadQuietBF16(in, i) : LoadBF16(in, i);
  if constexpr (kSource == kFromS8) return LoadInteger<u32, s8>(in, i);
  if constexpr (kSource == kFromU8) return LoadInteger<u32, u8>(in, i);
  if constexpr (kSource == kFromS16) return LoadInteger<u32, s16>(in, i);
  if constexpr (kSource == kFromU16) return LoadInteger<u32, u16>(in, i);
  if constexpr (kSource == kFromS32ToOdd) return LoadIntegerToOdd<s32>(in, i);
  if constexpr (kSource == kFromU32ToOdd) return LoadIntegerToOdd<u32>(in, i);
  if constexpr (kSource == kFromF64ToOdd) return LoadF64ToOdd<false>(in, i);
  if constexpr (kSource == kFromF64ToOddNeverZero) return LoadF64ToOdd(in, i);
  if constexpr (kSource == kFromS64ToOdd) return LoadInt64AsF32<s64, true>(in, i);
  if constexpr (kSource == kFromU64ToOdd) return LoadInt64AsF32<u64, true>(in, i);
  if constexpr (kSource == kFromS32) return LoadInteger<u32, s32>(in, i);
  if constexpr (kSource == kFromU32) return LoadInteger<u32, u32>(in, i);
  if constexpr (kSource == kFromS64) return LoadInt64AsF32<s64>(in, i);
  if constexpr (kSource == kFromU64) return LoadInt64AsF32<u64>(in, i);
  if constexpr (kSource == kFromF64) return LoadF64AsF32(in, i);
}

constexpr std::size_t SourceBytes(F32Source source) {
  if (source == kFromS8 || source == kFromU8) return 1;
  if ((source >= kFromS64ToOdd && source < kFromS32) || source >= kFromS64) return 8;
  return source == kFromF32 || source >= kFromS32ToOdd ? 4 : 2;
}

// Clamps to the finite range of kType. A NaN stays.
template <PrimitiveType kType>
NUMCAST_ALWAYS_INLINE Vec<float> Saturated(Vec<u32> codes) {
  constexpr auto kMax = static_cast<u32>(ConvertBits(kType, PrimitiveType::kF32, MaxBits(kType)));
  const Vec<float> max = As<float>(Splat<u32>(kMax));
  return MaxOfFloats(-max, MinOfFloats(max, As<float>(codes)));
}

template <F32Source kSource, F32Sink kSink>
void Fused(const std::byte* in, std::byte* out, std::size_t count,
           [[maybe_unused]] const CastParameters& parameters, [[maybe_unused]] const u16* random) {
  const auto load = [in](std::size_t i, std::size_t vector = 0) NUMCAST_INLINE_LAMBDA {
    return LoadSource<kSource, kSink>(in, i + vector * kLanes<u32>);
  };
  constexpr std::size_t kIn = SourceBytes(kSource);

  if constexpr (kSink == kToF32) {
    ForEachStep<kIn, 4, kLanes<u32>>(
        in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA { Store(load(i), out, i); });
  } else if constexpr (kSink == kToSaturatedF32) {
    ForEachStep<kIn, 4, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(Saturated<PrimitiveType::kF32>(load(i)), out, i);
    });
  } else if constexpr (kSink == kToF64) {
    ForEachStep<kIn, 8, kLanes<u32>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
      const Vec<float> values = As<float>(load(i));
      Store(F32ToF64(HalfOf<0>(values)), out, i);
      Store(F32ToF64(HalfOf<1>(values)), out, i + kLanes<double>);
    });
  } else if constexpr (kSink <= kToSaturatedF16) {
    const auto encode = [](Vec<u32> codes) NUMCAST_INLINE_LAMBDA {
      return F32ToF16(kSink == kToF16 ? As<float>(codes) : Saturated<PrimitiveType::kF16>(codes));
    };
    ForEachStep<kIn, 2, kLanes<u16>>(in, out, count, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(Concatenate(encode(load(i)), encode(load(i, 1))), out, i);
    });
  } else if constexpr (kSink == kToByte) {
    const ShortIntegerEncoder encode(parameters);
    ForEachStep<kIn, 1, kLanes<u8>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(encode(load(i), load(i, 1), load(i, 2), load(i, 3)), out, i);
    });
  } else if constexpr (kSink == kToInt16) {
    const ShortIntegerEncoder encode(parameters);
    ForEachStep<kIn, 2, kLanes<u16>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(encode(load(i), load(i, 1)), out, i);
    });
  } else if constexpr (kSink <= kToU32) {
    const HardwareIntegerEncoder<std::conditional_t<kSink == kToU32, u32, s32>> encode(parameters);
    ForEachStep<kIn, 4, kLanes<u32>>(in, out, count, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      Store(encode(load(i)), out, i);
    });
  } else if constexpr (kSink < kToSmallFloat) {
    constexpr auto kRule = static_cast<RuleKind>((kSink - kToBF16) % kRuleKinds);
    const BF16Encoder<kRule, kSink >= kToSaturatedBF16> encode(parameters);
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
  if (sink == kToF32) return source != kFromF32;
  if (source == kFromF32) return true;
  if (sink == kToSaturatedF32) return source <= kFromBF16 || source == kFromF64;
  if (source >= kFromF64ToOddNeverZero) return false;
  if (sink == kToF16) return source != kFromF16;
  if (sink == kToBF16) return source != kFromBF16;
  if (sink == kToF64) return source < kFromS32ToOdd;
  if (sink == kToSaturatedF16) return source == kFromBF16;
  if (sink >= kToByte && sink <= kToS32) return source <= kFromBF16;
  return source == kFromBF16 && sink >= kToSmallFloat;
}

template <std::size_t kIndex>
constexpr CastKernel KernelAt() {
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
  constexpr CastKernel kAll[] = {KernelAt<kIndex>()...};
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
