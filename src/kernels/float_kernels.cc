#include "kernels/float_kernels.h"

#include "kernels/float_encoders.h"
#include "kernels/float_loaders.h"
#include "kernels/integer_encoders.h"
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

template <F32Source kSource, F32Sink kSink>
void Convert(const std::byte* in, std::byte* out, std::size_t count,
             [[maybe_unused]] const StageParameters& parameters,
             [[maybe_unused]] const u16* random) {
  std::size_t i = 0;
  const auto load = [in, &i](std::size_t vector) NUMCAST_INLINE_LAMBDA {
    return LoadSource<kSource, kSink>(in, i + vector * kLanes<u32>);
  };
  if constexpr (kSink == kToF32) {
#pragma GCC unroll 2
    for (; i < count; i += kLanes<u32>) Store(load(0), out, i);
  } else if constexpr (kSink == kToF64) {
    for (; i < count; i += kLanes<u32>) {
      const Vec<float> values = As<float>(load(0));
      Store(F32ToF64(HalfOf<0>(values)), out, i);
      Store(F32ToF64(HalfOf<1>(values)), out, i + kLanes<double>);
    }
  } else if constexpr (kSink == kToF16) {
#pragma GCC unroll 2
    for (; i < count; i += kLanes<u32>) Store(F32ToF16(As<float>(load(0))), out, i);
  } else if constexpr (kSink <= kToU32) {
    using Out = UnsignedOfSize<kSink == kToInt8 ? 1 : kSink == kToInt16 ? 2 : 4>;
    const HardwareIntegerEncoder<std::conditional_t<kSink == kToU32, u32, s32>, sizeof(Out) < 4>
        encode(parameters);
    const Vec<Out> mask = Splat<Out>(sizeof(Out) == 1 ? parameters.integer_target.mask : ~u64{0});
    const auto make = [&](std::size_t vector)
                          NUMCAST_INLINE_LAMBDA { return encode(load(vector)); };
    for (; i < count; i += kLanes<Out>) {
      if constexpr (sizeof(Out) == 1) {
        // The clamped values fit 16 bits, so the cheaper saturating narrowing keeps them.
        const auto pair = [&](std::size_t first) NUMCAST_INLINE_LAMBDA {
          return PackSaturated(AsSigned(make(first)), AsSigned(make(first + 1)));
        };
        Store(FromPackOrder<4>(Pack(pair(0), pair(2))) & mask, out, i);
      } else {
        Store(Narrow<Out>(make), out, i);
      }
    }
  } else if constexpr (kSink < kToSmallFloat) {
    constexpr auto kRule = static_cast<RuleKind>(kSink - kToBF16);
    const BF16Encoder<kRule> encode(parameters);
    for (; i < count; i += kLanes<u16>) {
      Store(encode(load(0), load(1), RandomAt<kRule>(random, i)), out, i);
    }
  } else {
    constexpr int kIndex = kSink - kToSmallFloat;
    const SmallFloatEncoder<kIndex / 2 + 1, static_cast<RuleKind>(kIndex % 2)> encode(parameters);
    for (; i < count; i += kLanes<u8>) {
      if constexpr (kSource == kFromBF16) {
        Store(FromPackOrder(encode(Load<u16>(in, i), Load<u16>(in, i + kLanes<u16>))), out, i);
      } else {
        Store(encode(load(0), load(1), load(2), load(3)), out, i);
      }
    }
  }
}

constexpr bool IsBuilt(F32Source source, F32Sink sink) {
  if (sink == kToF16 && !kHasHalfConversions) return false;
  if (sink == kToU32 && !kHasInt64Conversions) return false;
  if (sink == kToF32) return source != kFromF32;
  if (source == kFromF32) return true;
  if (source >= kFromS32) return false;
  if (sink == kToF16) return source != kFromF16;
  if (sink == kToBF16) return source != kFromBF16;
  if (sink == kToF64) return source < kFromS32ToOdd;
  if (sink == kToInt8) return source <= kFromBF16;
  return source == kFromBF16 && sink >= kToSmallFloat;
}

template <std::size_t kIndex>
constexpr Stage KernelAt() {
  constexpr auto kSource = static_cast<F32Source>(kIndex / kF32Sinks);
  constexpr auto kSink = static_cast<F32Sink>(kIndex % kF32Sinks);
  if constexpr (IsBuilt(kSource, kSink)) {
    return Convert<kSource, kSink>;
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
