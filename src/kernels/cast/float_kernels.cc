#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/cast/float_kernels.h"

#include "kernels/cast/float_encoders.h"
#include "kernels/cast/float_loaders.h"
#include "kernels/cast/integer_encoders.h"
#include "kernels/loop.h"
#include "numcast/scalar/convert.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using namespace internal;  // For the rows of the sources and sinks.

// A bf16 NaN may stay signalling, unless kQuiet.
template <F32Source kSource, bool kQuiet>
NUMCAST_ALWAYS_INLINE Vec<u32> LoadSource(const std::byte* in, std::size_t i) {
  if constexpr (kSource == F32Source::kF32) return LoadF32(in, i);
  if constexpr (kSource == F32Source::kF16) return LoadF16(in, i);
  if constexpr (kSource == F32Source::kBF16) return kQuiet ? LoadQuietBF16(in, i) : LoadBF16(in, i);
  if constexpr (kSource == F32Source::kS8) return LoadInteger<u32, s8>(in, i);
  if constexpr (kSource == F32Source::kU8) return LoadInteger<u32, u8>(in, i);
  if constexpr (kSource == F32Source::kS16) return LoadInteger<u32, s16>(in, i);
  if constexpr (kSource == F32Source::kU16) return LoadInteger<u32, u16>(in, i);
  if constexpr (kSource == F32Source::kS32ToOdd) return LoadIntegerToOdd<s32>(in, i);
  if constexpr (kSource == F32Source::kU32ToOdd) return LoadIntegerToOdd<u32>(in, i);
  if constexpr (kSource == F32Source::kF64ToOdd) return LoadF64ToOdd<false>(in, i);
  if constexpr (kSource == F32Source::kF64ToOddNeverZero) return LoadF64ToOdd(in, i);
  if constexpr (kSource == F32Source::kS64ToOdd) return LoadInt64AsF32<s64, true>(in, i);
  if constexpr (kSource == F32Source::kU64ToOdd) return LoadInt64AsF32<u64, true>(in, i);
  if constexpr (kSource == F32Source::kS32) return LoadInteger<u32, s32>(in, i);
  if constexpr (kSource == F32Source::kU32) return LoadInteger<u32, u32>(in, i);
  if constexpr (kSource == F32Source::kS64) return LoadInt64AsF32<s64>(in, i);
  if constexpr (kSource == F32Source::kU64) return LoadInt64AsF32<u64>(in, i);
  if constexpr (kSource == F32Source::kF64) return LoadF64AsF32(in, i);
}

// The largest finite values, as codes of f32.
constexpr auto kMaxF32 = static_cast<u32>(MaxBits(PrimitiveType::kF32));
constexpr auto kMaxF16 = static_cast<u32>(
    ConvertBits(PrimitiveType::kF16, PrimitiveType::kF32, MaxBits(PrimitiveType::kF16)));

// A NaN stays.
NUMCAST_ALWAYS_INLINE Vec<float> Saturated(Vec<u32> codes, u32 max_code) {
  const Vec<float> max = As<float>(Splat<u32>(max_code));
  return MaxOfFloats(-max, MinOfFloats(max, As<float>(codes)));
}

// A shift does it, but for NaNs. So a piece is only shifted, and done again if it held one. From
// then on the careful way is taken at once.
template <Stores kStores>
NUMCAST_ALWAYS_INLINE void WidenBF16(const Arrays arrays) {
  using Format = LaneFormat<u16>;
  constexpr std::size_t kPiece = 1024;
  const auto part = [&](std::size_t first, std::size_t count) NUMCAST_INLINE_LAMBDA {
    return Arrays{arrays.in + 2 * first, arrays.out + 4 * first, count, arrays.lookahead};
  };
  for (std::size_t first = 0; first < arrays.count; first += kPiece) {
    const Arrays piece = part(first, Min(kPiece, arrays.count - first));
    Vec<s16> largest{};
    ForEachStep<2, 4, kLanes<u16>, kStores>(piece, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      largest = Max(largest, AsSigned(Load<u16>(piece.in, i) & Format::kMagnitudeMask));
      const Vec<u16> codes = Load<u16>(piece.in, i);
      constexpr bool kJoins = kVectorBytes == 16 && !kNeon;
      Put<kStores>(kJoins ? Join<0>(Vec<u16>{}, codes) : LoadBF16(piece.in, i), piece.out, i);
      Put<kStores>(kJoins ? Join<1>(Vec<u16>{}, codes) : LoadBF16(piece.in, i + kLanes<u32>),
                   piece.out, i + kLanes<u32>);
    });
    if (__builtin_expect(!AnyAbove(AsUnsigned(largest), Format::kInfinity), 1)) continue;
    const Arrays rest = part(first, arrays.count - first);
    return ForEachStep<2, 4, kLanes<u16>, kStores>(rest, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
      const Vec<u16> codes = MakeQuietBF16(ToPackOrder(Load<u16>(rest.in, i)));
      Put<kStores>(Join<0>(Vec<u16>{}, codes), rest.out, i);
      Put<kStores>(Join<1>(Vec<u16>{}, codes), rest.out, i + kLanes<u32>);
    });
  }
}

template <std::size_t kSourceRow, std::size_t kSinkRow, Stores kStores>
void Fused(const std::byte* in, std::byte* out, std::size_t count,
           [[maybe_unused]] const CastParameters& parameters, [[maybe_unused]] const u16* random,
           std::size_t lookahead) {
  constexpr F32Source kSource = kF32Sources[kSourceRow].source;
  constexpr std::size_t kIn = kF32Sources[kSourceRow].bytes;
  constexpr SinkResult kResult = kF32Sinks[kSinkRow].result;
  constexpr bool kSaturates = kF32Sinks[kSinkRow].saturates;
  constexpr RuleKind kRule = kF32Sinks[kSinkRow].rule;
  // The sinks that round make a NaN quiet themselves.
  const auto load = [in](std::size_t i, std::size_t vector = 0) NUMCAST_INLINE_LAMBDA {
    return LoadSource<kSource, kResult == SinkResult::kF32>(in, i + vector * kLanes<u32>);
  };

  if constexpr (kSource == F32Source::kBF16 && kResult == SinkResult::kF32 && !kSaturates) {
    WidenBF16<kStores>({in, out, count, lookahead});
  } else if constexpr (kIn == 1 && kResult == SinkResult::kF32 && kVectorBytes == 16) {
    using Byte = std::conditional_t<kSource == F32Source::kS8, s8, u8>;
    ForEachStep<1, 4, kLanes<u8>>(
        {in, out, count, lookahead}, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
          const Vec<s32> lanes[] = {LoadQuarter<Byte>(in, i, 0), LoadQuarter<Byte>(in, i, 1),
                                    LoadQuarter<Byte>(in, i, 2), LoadQuarter<Byte>(in, i, 3)};
#pragma GCC unroll 4
          for (std::size_t j = 0; j < 4; ++j)
            Store(IntegerToFloat(lanes[j]), out, i + j * kLanes<s32>);
        });
  } else if constexpr (kResult == SinkResult::kTruncatedS32) {
    ForEachStep<kIn, 4, internal::kHalfBatchValues>(
        {in, out, count, lookahead}, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
#pragma GCC unroll 4
          for (std::size_t j = 0; j * kLanes<s32> < internal::kHalfBatchValues; ++j) {
            Store(TruncateInAnyMode(As<float>(load(i, j))), out, i + j * kLanes<s32>);
          }
        });
  } else if constexpr (kResult == SinkResult::kF32) {
    MapSteps<kIn, u32, kStores>(
        {in, out, count, lookahead}, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
          return kSaturates ? As<u32>(Saturated(load(i), kMaxF32)) : load(i);
        });
  } else if constexpr (kResult == SinkResult::kF64) {
    ForEachStep<kIn, 8, kLanes<u32>>({in, out, count, lookahead},
                                     [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
                                       const Vec<float> values = As<float>(load(i));
                                       Store(F32ToF64(HalfOf<0>(values)), out, i);
                                       Store(F32ToF64(HalfOf<1>(values)), out, i + kLanes<double>);
                                     });
  } else if constexpr (kResult == SinkResult::kF16) {
    const auto values = [=](std::size_t i, std::size_t vector) NUMCAST_INLINE_LAMBDA {
      return kSaturates ? Saturated(load(i, vector), kMaxF16) : As<float>(load(i, vector));
    };
    MapSteps<kIn, u16, kStores>(
        {in, out, count, lookahead}, [=](std::size_t i) NUMCAST_INLINE_LAMBDA {
          if constexpr (kHasHalfConversions) {
            return F32ToF16<kRule == kNearestEvenRule>(values(i, 0), values(i, 1));
          } else {
            return Pack(NearestF16(As<u32>(values(i, 0))), NearestF16(As<u32>(values(i, 1))));
          }
        });
  } else if constexpr (kResult == SinkResult::kBF16) {
    const BF16Encoder<kRule, kSaturates> encode(parameters);
    MapSteps<kIn, u16, kStores>({in, out, count, lookahead},
                                [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
                                  return encode(load(i), load(i, 1), RandomAt<kRule>(random, i));
                                });
  } else if constexpr (kResult == SinkResult::kSmallFloat) {
    const SmallFloatEncoder<kF32Sinks[kSinkRow].mantissa_bits, kRule> encode(parameters);
    MapSteps<kIn, u8, kStores>(
        {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
          if constexpr (kSource == F32Source::kBF16) {
            return FromPackOrder(encode(Load<u16>(in, i), Load<u16>(in, i + kLanes<u16>)));
          } else {
            return encode(load(i), load(i, 1), load(i, 2), load(i, 3));
          }
        });
  } else if constexpr (kResult == SinkResult::kByte) {
    WithShortIntegerEncoder(parameters, [&](const auto& encode) NUMCAST_INLINE_LAMBDA {
      MapSteps<kIn, u8, kStores>({in, out, count, lookahead},
                                 [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
                                   return encode(load(i), load(i, 1), load(i, 2), load(i, 3));
                                 });
    });
  } else if constexpr (kResult == SinkResult::kInt16) {
    WithShortIntegerEncoder(parameters, [&](const auto& encode) NUMCAST_INLINE_LAMBDA {
      MapSteps<kIn, u16, kStores>(
          {in, out, count, lookahead},
          [&](std::size_t i) NUMCAST_INLINE_LAMBDA { return encode(load(i), load(i, 1)); });
    });
  } else {
    static_assert(kResult == SinkResult::kS32 || kResult == SinkResult::kU32);
    const HardwareIntegerEncoder<std::conditional_t<kResult == SinkResult::kU32, u32, s32>> encode(
        parameters);
    MapSteps<kIn, u32, kStores>({in, out, count, lookahead},
                                [&](std::size_t i)
                                    NUMCAST_INLINE_LAMBDA { return encode(load(i)); });
  }
}

constexpr Fusions FusionOf(const F32Sink& sink) {
  switch (sink.result) {
    case SinkResult::kF32:
      return kWithSaturatedF32;
    case SinkResult::kF64:
      return kWithF64;
    case SinkResult::kF16:
      if (sink.rule != kAnyRule) return kWithTheRest;
      return sink.saturates ? kWithSaturatedF16 : kWithF16;
    case SinkResult::kBF16:
      return sink.rule == kNearestEvenRule && !sink.saturates ? kWithBF16 : kWithTheRest;
    case SinkResult::kSmallFloat:
      return kWithSmallFloats;
    case SinkResult::kByte:
    case SinkResult::kInt16:
    case SinkResult::kS32:
      return kWithIntegers;
    case SinkResult::kU32:
    case SinkResult::kTruncatedS32:
      break;
  }
  return kWithTheRest;
}

constexpr bool IsBuilt(const F32SourceRow& row, const F32Sink& sink) {
  if (sink == F32Sink{SinkResult::kF32}) return row.source != F32Source::kF32;
  if (sink.result == SinkResult::kTruncatedS32 && !kHasModelessRounding) return false;
  if (sink.result == SinkResult::kF16) {
    // Where the processor's conversion follows its mode, that serves nearest-even too.
    const bool has_nearest = kHasModelessHalfConversions || !kHasHalfConversions;
    if (!(sink.rule == kAnyRule ? kHasHalfConversions : has_nearest)) return false;
  }
  return (row.fusions & FusionOf(sink)) != 0;
}

constexpr FloatUse kHalfUse = kHalfConversionsRaiseNothing  ? FloatUse::kNone
                              : kHasModelessHalfConversions ? FloatUse::kFlags
                                                            : FloatUse::kMode;

constexpr FloatUse UseOf(const F32SourceRow& row) {
  if (row.source == F32Source::kF32 || row.source == F32Source::kBF16) return FloatUse::kNone;
  if (row.source == F32Source::kF16) return kHalfUse;
  // x86 converts a short integer exactly. A compiler's own sequence could give -0 in some modes.
  return row.bytes <= 2 && kVectorBytes > 16 ? FloatUse::kNone : FloatUse::kMode;
}

constexpr FloatUse UseOf(const F32Sink& sink) {
  if (sink == F32Sink{SinkResult::kF16, false, kNearestEvenRule} ||
      sink.result == SinkResult::kTruncatedS32)
    return kHalfUse;
  const bool integer_only = sink == F32Sink{SinkResult::kF32} || sink.result == SinkResult::kBF16 ||
                            sink.result == SinkResult::kSmallFloat;
  return integer_only ? FloatUse::kNone : FloatUse::kMode;
}

constexpr bool Streams(F32Source source, const F32Sink& sink) {
  bool found = false;
  for (const StreamedPair& pair : kStreamedPairs) {
    found = found || (pair.source == source && pair.sink == sink);
  }
  return found && kBuildsStreamingKernels;
}

template <std::size_t kSource, std::size_t kSink>
constexpr FusedKernel KernelAt() {
  FusedKernel kernel;
  if constexpr (IsBuilt(kF32Sources[kSource], kF32Sinks[kSink])) {
    kernel.run = Fused<kSource, kSink, Stores::kCached>;
    kernel.float_use = Both(UseOf(kF32Sources[kSource]), UseOf(kF32Sinks[kSink]));
    if constexpr (Streams(kF32Sources[kSource].source, kF32Sinks[kSink])) {
      kernel.run_streaming = Fused<kSource, kSink, Stores::kStreamed>;
    }
  }
  return kernel;
}

template <std::size_t... kIndex>
constexpr FloatKernels MakeKernels(std::index_sequence<kIndex...>) {
  constexpr std::size_t kSinks = std::size(kF32Sinks);
  FloatKernels kernels{};
  constexpr FusedKernel kAll[] = {KernelAt<kIndex / kSinks, kIndex % kSinks>()...};
  for (std::size_t i = 0; i < sizeof...(kIndex); ++i) {
    kernels.fused[i / kSinks][i % kSinks] = kAll[i];
  }
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const FloatKernels& FloatKernels::For<simd::kIsa>() {
  static constexpr FloatKernels kKernels =
      simd::MakeKernels(std::make_index_sequence<std::size(kF32Sources) * std::size(kF32Sinks)>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
