// The scalar layer's rounding routine in vector lanes.
#ifndef NUMCAST_KERNELS_CAST_ROUNDING_H_
#define NUMCAST_KERNELS_CAST_ROUNDING_H_

#include "kernels/cast/cast_kernel.h"
#include "kernels/cast/lane_format.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::CastParameters;
using internal::kAnyRule;
using internal::kNearestEvenRule;
using internal::kStochasticRule;
using internal::RoundingRule;
using internal::RuleKind;

// A magnitude's integer part, and its fraction aligned to the top of the lane.
template <typename Lane>
struct FixedPoint {
  Vec<Lane> kept;
  Vec<Lane> fraction;
};

// significand / 2^shift. A negative shift gives 0.
template <typename V>
NUMCAST_ALWAYS_INLINE FixedPoint<LaneOf<V>> ShiftToFixedPoint(V significand, V shift) {
  constexpr int kBits = kWidth<LaneOf<V>>;
  const V tiny = ShiftRightEach(significand, shift - kBits) | (significand != 0 ? V{} + 1 : V{});
  return {ShiftRightEach(significand, shift),
          AsSigned(shift) > kBits ? tiny : ShiftLeftEach(significand, kBits - shift)};
}

// The random bits from value `index` on. Only a stochastic kernel is given any.
template <RuleKind kRule>
NUMCAST_ALWAYS_INLINE const u16* RandomAt(const u16* random, std::size_t index) {
  return kRule == kStochasticRule ? random + index : nullptr;
}

template <typename Lane, RuleKind kRule>
class Rounder {
  using V = Vec<Lane>;

 public:
  NUMCAST_ALWAYS_INLINE explicit Rounder(const RoundingRule& rule)
      : positive_limit_(Top(rule.positive_limit)),
        negative_limit_(Top(rule.negative_limit)),
        odd_flip_(Top(rule.odd_flip)) {}

  // The top bit of `sign` is the value's. `random` points to these lanes' bits.
  NUMCAST_ALWAYS_INLINE V operator()(FixedPoint<Lane> value, V sign,
                                     [[maybe_unused]] const u16* random = nullptr) const {
    V limit;
    if constexpr (kRule == kNearestEvenRule && sizeof(Lane) == 2 && kVectorBytes < 64) {
      // An instruction less where there are no masks: lower an even value's tie below one half.
      return value.kept + (SubtractSaturated(value.fraction, ~value.kept & 1) >> 15);
    } else if constexpr (kRule == kNearestEvenRule) {
      // Setting the fraction's lowest bit lifts a tie over the limit, and nothing below it.
      value.fraction |= value.kept & 1;
      limit = Top(u64{1} << 63);
    } else if constexpr (kRule == kAnyRule) {
      limit = AsSigned(sign) < 0 ? negative_limit_ : positive_limit_;
      limit ^= odd_flip_ & (0 - (value.kept & 1));
    } else {
      limit = ~(LoadWidened<Lane, u16>(random) << (kWidth<Lane> - 16));
    }
    return IncrementIfAbove(value.kept, value.fraction, limit);
  }

 private:
  NUMCAST_ALWAYS_INLINE static V Top(u64 bits) { return Splat<Lane>(bits >> (64 - kWidth<Lane>)); }

  V positive_limit_, negative_limit_, odd_flip_;
};

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_ROUNDING_H_
