// f16 and bf16 are computed in f32 lanes and rounded again. That is exact: directed roundings
// compose, and with more than twice their digits f32 lands on one of their ties only if the exact
// result does. Only a fused multiply-add to nearest has to round to odd first.
#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/arithmetic/arithmetic_kernels.h"

#include "kernels/arithmetic/exact_arithmetic.h"
#include "kernels/cast/float_encoders.h"
#include "kernels/cast/float_loaders.h"
#include "simd/estimated_division.h"
#include "simd/float_math.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using namespace internal;  // For the kernels' enumerators and parameters.

// A codec reads one vector of floats, and writes two.
template <typename Float>
struct PlainCodec {
  using Element = Float;
  NUMCAST_ALWAYS_INLINE explicit PlainCodec(const CastParameters&) {}
  NUMCAST_ALWAYS_INLINE static Vec<Float> Read(const std::byte* in, std::size_t index) {
    return Load<Float>(in, index);
  }
  NUMCAST_ALWAYS_INLINE void Write(Vec<Float> first, Vec<Float> second, std::byte* out,
                                   std::size_t index) const {
    Store(first, out, index);
    Store(second, out, index + kLanes<Float>);
  }
};

template <bool kTiesGoAway>
struct F16Codec {
  using Element = u16;
  NUMCAST_ALWAYS_INLINE explicit F16Codec(const CastParameters& parameters) : encode(parameters) {}
  NUMCAST_ALWAYS_INLINE static Vec<float> Read(const std::byte* in, std::size_t index) {
    return As<float>(LoadF16(in, index));
  }
  template <typename V>
  NUMCAST_ALWAYS_INLINE void Write(V first, V second, std::byte* out, std::size_t index) const {
    if constexpr (kHasHalfConversions) {
      Store(F32ToF16(BreakTie(first)), out, index);
      Store(F32ToF16(BreakTie(second)), out, index + kLanes<float>);
    } else {
      Store(FromPackOrder(Pack(encode(As<u32>(first)), encode(As<u32>(second)))), out, index);
    }
  }
  // Setting the lowest bit moves a tie away from zero, and moves no other value past a tie.
  NUMCAST_ALWAYS_INLINE static Vec<float> BreakTie(Vec<float> v) {
    if constexpr (kTiesGoAway) v = IsFinite(v) ? As<float>(As<u32>(v) | 1) : v;
    return v;
  }
  FloatEncoder<u32, kAnyRule> encode;
};

template <RuleKind kRule>
struct BF16Codec {
  using Element = u16;
  NUMCAST_ALWAYS_INLINE explicit BF16Codec(const CastParameters& parameters) : encode(parameters) {}
  NUMCAST_ALWAYS_INLINE static Vec<float> Read(const std::byte* in, std::size_t index) {
    return As<float>(LoadBF16(in, index));
  }
  NUMCAST_ALWAYS_INLINE void Write(Vec<float> first, Vec<float> second, std::byte* out,
                                   std::size_t index) const {
    Store(encode(As<u32>(first), As<u32>(second)), out, index);
  }
  BF16Encoder<kRule> encode;
};

template <PrimitiveType kType, ModeClass kMode>
using CodecFor = std::conditional_t<
    kType == PrimitiveType::kF16, F16Codec<kHasHalfConversions && kMode == kTiesAway>,
    std::conditional_t<
        kType == PrimitiveType::kBF16,
        BF16Codec<kMode == kTiesToEven ? kNearestEvenRule : kAnyRule>,
        PlainCodec<std::conditional_t<kType == PrimitiveType::kF32, float, double>>>>;

// How a kernel gets the result in its lanes.
enum Method : std::uint8_t {
  kInstruction,          // One instruction, in the processor's mode.
  kDirectedInstruction,  // The same, where the mode is known to be directed.
  kFromError,            // See exact_arithmetic.h.
};

constexpr Method MethodFor(FloatOp op, bool is_short, ModeClass mode) {
  if (op == FloatOp::kFusedMultiplyAdd && (!kHasFma || (is_short && mode != kDirected))) {
    return kFromError;
  }
  if (mode == kTiesAway && !is_short && op != FloatOp::kSqrt) return kFromError;  // No root ties.
  const bool gains = kHasEstimatedDivision && op == FloatOp::kDivide && mode == kDirected;
  return gains ? kDirectedInstruction : kInstruction;
}

template <typename V>
NUMCAST_ALWAYS_INLINE V WithPlainNaN(V v) {
  constexpr auto kNaN = FormatFor<V>::kInfinity | FormatFor<V>::kQuietBit;
  return IsNumber(v) ? v : As<LaneOf<V>>(Splat<BitsFor<V>>(kNaN));
}

template <FloatOp kOp, Method kMethod, bool kShort, typename V>
NUMCAST_ALWAYS_INLINE Attempt<V> Try(V a, V b, [[maybe_unused]] V c,
                                     [[maybe_unused]] Rounding mode) {
  constexpr bool kPlain = kMethod != kFromError;
  if constexpr (kOp == FloatOp::kAdd) {
    return kPlain ? Certain(a + b) : AddTiesAway(a, b);
  } else if constexpr (kOp == FloatOp::kSubtract) {
    return kPlain ? Certain(a - b) : AddTiesAway(a, -b);
  } else if constexpr (kOp == FloatOp::kMultiply) {
    return kPlain ? Certain(a * b) : MultiplyTiesAway(a, b);
  } else if constexpr (kOp == FloatOp::kDivide) {
    return Certain(a / b);
  } else if constexpr (kOp == FloatOp::kFusedMultiplyAdd) {
    return kPlain ? Certain(Fma(a, b, c)) : MultiplyAddInSteps<kShort>(a, b, c, mode);
  } else {
    return Certain(SquareRoot(a));
  }
}

template <FloatOp kOp, typename Codec, Method kMethod>
void Compute(const std::byte* a, const std::byte* b, const std::byte* c, std::byte* out,
             std::size_t count, const void* given) {
  using V = decltype(Codec::Read(a, 0));
  constexpr std::size_t kStep = kLanes<LaneOf<V>>;
  constexpr std::size_t kSize = sizeof(typename Codec::Element);
  const auto& parameters = *static_cast<const ArithmeticParameters*>(given);
  const Rounding mode = parameters.rounding->rule.mode;
  const bool spares_the_divider = parameters.spares_the_divider;
  const Codec codec(*parameters.rounding);
  if constexpr (kOp == FloatOp::kSqrt) b = a;
  if constexpr (kOp != FloatOp::kFusedMultiplyAdd) c = a;

  const auto compute = [=](std::size_t at,
                           [[maybe_unused]] bool spare_the_divider) NUMCAST_INLINE_LAMBDA {
    const V x = Codec::Read(a, at);
    const V y = Codec::Read(b, at);
    Attempt<V> attempt = Certain(V{});
    bool done = false;
    if constexpr (kOp == FloatOp::kDivide && kHasEstimatedDivision) {
      done = spare_the_divider &&
             __builtin_expect(
                 DivideByEstimate<kMethod == kDirectedInstruction>(x, y, attempt.result), true);
    }
    if (!done) {
      attempt = Try<kOp, kMethod, kSize == 2>(x, y, Codec::Read(c, at), mode);
      attempt.result = WithPlainNaN(attempt.result);
    }
    if constexpr (kOp == FloatOp::kDivide) attempt.doubtful = QuotientMayTie(x, attempt.result);
    return attempt;
  };

  for (std::size_t i = 0; i < count; i += 2 * kStep) {
    const Attempt<V> first = compute(i, false);
    const Attempt<V> second = compute(i + kStep, spares_the_divider);
    if (kMethod == kFromError &&
        __builtin_expect(AnyLane(As<s32>(first.doubtful) | As<s32>(second.doubtful)), false)) {
      parameters.scalar(a + i * kSize, b + i * kSize, c + i * kSize, out + i * kSize, 2 * kStep,
                        &parameters.rounding->rule);
    } else {
      codec.Write(first.result, second.result, out, i);
    }
  }
}

template <typename Code>
void ChooseOdd(const std::byte* a, const std::byte* b, const std::byte*, std::byte* out,
               std::size_t count, const void*) {
  for (std::size_t i = 0; i < count; i += kLanes<Code>) {
    const Vec<Code> first = Load<Code>(a, i);
    const Vec<Code> odd = 0 - (first & 1);  // SSE2 cannot compare 64-bit lanes.
    Store((first & odd) | (Load<Code>(b, i) & ~odd), out, i);
  }
}

template <std::size_t kIndex>
constexpr void Register(ArithmeticKernels& kernels) {
  constexpr std::size_t kOpIndex = kIndex / kModeClasses / kArithmeticTypeCount;
  constexpr std::size_t kTypeIndex = kIndex / kModeClasses % kArithmeticTypeCount;
  constexpr auto kOp = static_cast<FloatOp>(kOpIndex);
  constexpr auto kMode = static_cast<ModeClass>(kIndex % kModeClasses);
  using Codec = CodecFor<kArithmeticTypes[kTypeIndex], kMode>;
  using Code = Unsigned<typename Codec::Element>;
  constexpr Method kMethod = MethodFor(kOp, sizeof(Code) == 2, kMode);
  kernels.compute[kOpIndex][kTypeIndex][kMode] = {Compute<kOp, Codec, kMethod>,
                                                  kMethod == kFromError};
  kernels.choose_odd[kTypeIndex] = ChooseOdd<Code>;
}

template <std::size_t... kIndex>
constexpr ArithmeticKernels MakeKernels(std::index_sequence<kIndex...>) {
  ArithmeticKernels kernels{};
  (Register<kIndex>(kernels), ...);
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const ArithmeticKernels& ArithmeticKernels::For<simd::kIsa>() {
  static constexpr ArithmeticKernels kKernels = simd::MakeKernels(
      std::make_index_sequence<kFloatOpCount * kArithmeticTypeCount * kModeClasses>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
