// The kernels that take a scale for each value; encode_kernels.h describes them.
#ifndef NUMCAST_KERNELS_QUANTIZE_GENERAL_ENCODERS_H_
#define NUMCAST_KERNELS_QUANTIZE_GENERAL_ENCODERS_H_

#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/value_lanes.h"

namespace numcast::simd {
namespace {

using internal::Operands;
using internal::QuotientParameters;

// Moves an f64 quotient of few bits one place toward the exact one, if it is not that.
NUMCAST_ALWAYS_INLINE Vec<double> TowardExact(Vec<double> quotients, Vec<double> values,
                                              Vec<double> scales) {
  constexpr u64 kLow27Bits = internal::LowBits(27);
  const Vec<double> high = As<double>(As<u64>(scales) & ~kLow27Bits);
  // Both products are exact where the quotient has at most 26 bits.
  const Vec<double> rest = (values - quotients * high) - quotients * (scales - high);
  const Vec<u64> codes = As<u64>(quotients);
  const auto moves = ((codes & kLow27Bits) == 0) & (Abs(rest) > 0);
  const Vec<u64> step = 1 - ((As<u64>(rest) ^ As<u64>(values)) >> 63 << 1);
  return As<double>(moves ? codes + step : codes);
}

// The f64 quotient of such operands has as few bits as an f32 only if it is exact.
NUMCAST_ALWAYS_INLINE Vec<float> QuotientsToOdd(Vec<float> values, Vec<float> scales,
                                                double factor) {
  if (kHasFma && factor == 1) {
    const Vec<float> quotients = QuotientToOdd(values, scales, 1 / scales);
    if (!AnyBitSet(!(IsModerate(scales) & IsNumber(quotients)))) return quotients;
  }
  const auto divide = [factor](Vec<double> value, Vec<double> scale)
                          NUMCAST_INLINE_LAMBDA { return value / (scale * factor); };
  return NarrowedToOdd<24>(Each(divide, Widened(values), Widened(scales)));
}

// kPlain is for a division without an offset, a zero point that is added to it, or a clamp.
template <typename Float, bool kPlain>
NUMCAST_ALWAYS_INLINE bool QuotientLoop(const Operands in, const QuotientParameters how,
                                        std::byte* out) {
  using V = Vec<Float>;
  using Lane = Unsigned<Float>;
  const V factor = Splat<Float>(how.factor), bias = Splat<Float>(how.zero_point_bias);
  const V min = Splat<Float>(how.min), max = Splat<Float>(how.max);
  const V nan = how.clears_nans ? V{} : WithCanonicalNaN(As<Float>(~Vec<Lane>{}));
  Vec<Signed<Float>> extreme{};
  for (std::size_t i = 0; i < in.count; i += kLanes<Float>) {
    V values = Load<Float>(in.in, i);
    const V stored = Load<Float>(in.scales, i), scales = stored * factor;
    if (!kPlain && how.has_offsets) values -= Load<Float>(in.zero_points, i);
    V quotients;
    if constexpr (sizeof(Float) == 8) {
      quotients = values / scales;
      if (how.is_exact) {
        // The midpoints of large integers have too many bits.
        extreme |= IsExtreme(values) | IsExtreme(scales) |
                   ((Abs(quotients) >= 0x1p24) & (Abs(quotients) < 0x1p33));
        quotients = TowardExact(quotients, values, scales);
      }
    } else {
      quotients = how.widens                     ? QuotientsToOdd(values, stored, how.factor)
                  : !kPlain && how.by_reciprocal ? values * (1 / scales)
                                                 : values / scales;
      if (how.is_exact) {
        // All quotients below 2^-100 round alike, as long as they are not zero.
        const V floor = Abs(stored) < kInfinite<float>
                            ? MinOfFloats(Abs(values), Splat<float>(0x1p-100f))
                            : V{};
        quotients = As<Float>(As<Lane>(MaxOfFloats(floor, Abs(quotients))) |
                              (As<Lane>(quotients) & ~F32::kMagnitudeMask));
      }
    }
    quotients = IsNumber(quotients) ? quotients : nan;
    if (!kPlain && in.zero_points != nullptr && !how.has_offsets) {
      const V addends = Load<Float>(in.zero_points, i) - bias;
      quotients = addends == 0 ? quotients : quotients + addends;
    }
    if (!kPlain) quotients = WithCanonicalNaN(MinOfFloats(max, MaxOfFloats(min, quotients)));
    if (how.clears_nan_tiles) quotients = IsNumber(scales) ? quotients : V{};
    Store(quotients, out, i);
  }
  return !AnyBitSet(extreme);
}

template <typename Float>
bool Quotients(const Operands& in, const QuotientParameters& how, std::byte* out) {
  const bool is_plain =
      in.zero_points == nullptr && !how.by_reciprocal && how.max == kInfinite<double>;
  return is_plain ? QuotientLoop<Float, true>(in, how, out)
                  : QuotientLoop<Float, false>(in, how, out);
}

inline void FinishIntegers(const std::byte* zero_points, const ElementParameters& element,
                           std::size_t count, std::byte* values) {
  const Vec<s32> min = Splat<s32>(element.min), max = Splat<s32>(element.max);
  const s32 bias = element.bias, zero_point_bias = element.zero_point_bias;
  for (std::size_t i = 0; i < count; i += kLanes<s32>) {
    Vec<s32> sums = Load<s32>(values, i);
    if (zero_points != nullptr) {
      const Vec<s32> a = sums, b = Load<s32>(zero_points, i) - zero_point_bias;
      sums = AsSigned(AsUnsigned(a) + AsUnsigned(b));
      const auto overflows = ((sums ^ a) & (sums ^ b)) < 0;
      sums = overflows ? (a < 0 ? min : max) : sums;
    }
    Store(Min(Max(sums, min), max) + bias, values, i);
  }
}

template <bool kDivides>
NUMCAST_ALWAYS_INLINE void RoundLoop(const Operands in, const ElementParameters& element,
                                     std::byte* out) {
  const Vec<s32> min = Splat<s32>(element.min), max = Splat<s32>(element.max);
  const s32 bias = element.bias, zero_point_bias = element.zero_point_bias;
  for (std::size_t i = 0; i < in.count; i += kLanes<s32>) {
    Vec<float> quotients = Load<float>(in.in, i);
    if constexpr (kDivides) {
      quotients /= Load<float>(in.scales, i);
      quotients = IsNumber(quotients) ? quotients : Vec<float>{};
    }
    Vec<s32> sums = RoundToS32AtMost(MaxOfFloats(Splat<float>(-kFarInteger), quotients),
                                     Splat<float>(kFarInteger));
    if (in.zero_points != nullptr) sums += Load<s32>(in.zero_points, i) - zero_point_bias;
    Store(Min(Max(sums, min), max) + bias, out, i);
  }
}

inline void RoundAndFinish(const std::byte* zero_points, const ElementParameters& element,
                           std::size_t count, std::byte* values) {
  RoundLoop<false>({values, nullptr, zero_points, count}, element, values);
}

inline void DivideAndFinish(const Operands& operands, const ElementParameters& element,
                            std::byte* out) {
  RoundLoop<true>(operands, element, out);
}

inline void FindAllEntries(const std::byte*, const ElementParameters& element, std::size_t count,
                           std::byte* values) {
  for (std::size_t i = 0; i < count; i += kLanes<s32>) {
    Store(FindEntries(Load<float>(values, i), element.midpoints), values, i);
  }
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_QUANTIZE_GENERAL_ENCODERS_H_
