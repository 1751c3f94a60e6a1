// The second level of Q3_K and Q6_K. Each group of 16 has a signed factor of the block's scale.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_SIGNED_FACTORS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_SIGNED_FACTORS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/search.h"

namespace numcast::internal::ggml {
namespace {

// The factors run from -kReach to kReach - 1.
template <int kReach>
class SignedFactors {
 public:
  static constexpr std::size_t kGroups = 16;

  // The first of the groups' scales, as f32 codes, that has the largest magnitude.
  NUMCAST_LANES static Floats PeakOf(const std::int32_t* scales) {
    const Extremes<kGroups, 1> extremes({reinterpret_cast<const std::byte*>(scales), 1});
    return WithBits(IntsOf(FirstLane(BitsOf(extremes.peaks()))));
  }

  // The block's scale is `wanted`, and `multiplier` takes the groups' scales to their factors.
  NUMCAST_LANES SignedFactors(const std::int32_t* scales, Floats wanted, Floats multiplier) {
    const Floats unit = HeldToHalf(wanted);
    const Floats to_factors = unit == wanted ? multiplier : 1.0f / unit;
    half = ToHalf(unit);
    for (std::size_t i = 0; i < kGroups; i += kLaneCount) {
      const Floats exact = LoadFloats(scales, i) * to_factors;
      const Ints factor = Nearest(AtMost(AtLeast(exact, -kReach), kReach - 1));
      StoreInts(factor, of, i);
      divisors_.Set(FromHalf(half) * ToFloats(factor), i);
    }
  }

  // The elements of the block at `in`, plus kElementReach. Under a scale of zero they mean nothing,
  // and ggml leaves those of the search. searched(group, x, i) gives them from the group's value i.
  template <int kElementReach, typename Searched>
  NUMCAST_LANES void ToElements(const std::byte* in, const Searched& searched,
                                Codes (&codes)[kGroups / 2]) const {
    for (std::size_t pair = 0; pair < kGroups / 2; ++pair, in += kCodeCount * sizeof(float)) {
      const auto element = [&](Floats x, std::size_t i) NUMCAST_LANES_LAMBDA {
        const std::size_t group = 2 * pair + i / 16;
        if ((divisors_.lanes[group] & kMagnitudeBits) == 0) return searched(group, x, i % 16);
        return Nearest(x / divisors_[group]);
      };
      codes[pair] = Held(ToCodes(in, element), -kElementReach, kElementReach - 1) + kElementReach;
    }
  }

  std::uint16_t half;
  std::int32_t of[kGroups];

 private:
  Column<kGroups> divisors_;
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_SIGNED_FACTORS_H_
