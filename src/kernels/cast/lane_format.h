// The formats of the floats that fill a lane, and what kernels do to their codes.
#ifndef NUMCAST_KERNELS_CAST_LANE_FORMAT_H_
#define NUMCAST_KERNELS_CAST_LANE_FORMAT_H_

#include "numcast/scalar/unpacked.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

// The layout of the IEEE format that fills a lane: bf16, f32 or f64.
template <typename Lane>
struct LaneFormat {
  static constexpr internal::Format kFormat =
      internal::FormatOf(sizeof(Lane) == 2   ? PrimitiveType::kBF16
                         : sizeof(Lane) == 4 ? PrimitiveType::kF32
                                             : PrimitiveType::kF64);
  static constexpr int kMantissaBits = kFormat.mantissa_bits;
  static constexpr int kBias = kFormat.bias;
  static constexpr auto kMagnitudeMask = static_cast<Lane>(kFormat.magnitude_mask());
  static constexpr auto kMantissaMask = static_cast<Lane>(kFormat.mantissa_mask());
  static constexpr auto kInfinity = static_cast<Lane>(kFormat.infinity_code());
  static constexpr auto kQuietBit = static_cast<Lane>(kFormat.nan_code() ^ kInfinity);
};

using BF16 = LaneFormat<u16>;
using F32 = LaneFormat<u32>;

template <typename V>
NUMCAST_ALWAYS_INLINE V Abs(V v) {
  using Lane = Unsigned<LaneOf<V>>;
  return As<LaneOf<V>>(
      static_cast<decltype(AsUnsigned(v))>(AsUnsigned(v) & LaneFormat<Lane>::kMagnitudeMask));
}

// To f32 with so many bits of significand, rounded to odd, or toward zero without `sticky`. Where
// f32 has too small a range for that, the result is rounded once more.
template <int kBits>
NUMCAST_ALWAYS_INLINE Vec<float> NarrowedToOdd(const Doubles& values, bool sticky = true) {
  constexpr u64 kDropped = (u64{1} << (LaneFormat<u64>::kMantissaBits + 1 - kBits)) - 1;
  const u64 carry = sticky ? kDropped : 0;
  const auto to_odd = [carry](Vec<double> v) NUMCAST_INLINE_LAMBDA {
    const Vec<u64> codes = As<u64>(v);
    return As<double>((codes | ((codes & kDropped) + carry)) & ~kDropped);
  };
  return Narrowed(Each(to_odd, values));
}

// Rounds f32 magnitudes to a narrower float, to nearest-even and as if it had no largest value. It
// needs the processor's default mode.
class MagnitudeRounder {
 public:
  struct Result {
    Vec<float> values;
    Vec<u32> codes;
  };

  NUMCAST_ALWAYS_INLINE MagnitudeRounder(int mantissa_bits, float least_normal)
      : dropped_(F32::kMantissaBits - mantissa_bits), least_normal_(Splat<float>(least_normal)) {}

  NUMCAST_ALWAYS_INLINE Result operator()(Vec<float> sizes) const {
    // The last place of `magic` is that of the result, so adding it rounds.
    const Vec<u32> binade = As<u32>(MaxOfFloats(sizes, least_normal_)) & F32::kInfinity;
    const Vec<float> magic = As<float>(binade + (static_cast<u32>(dropped_) << F32::kMantissaBits));
    const Vec<float> sum = sizes + magic;
    return {sum - magic,
            As<u32>(sum) - As<u32>(magic) + ((binade - As<u32>(least_normal_)) >> dropped_)};
  }

 private:
  int dropped_;
  Vec<float> least_normal_;
};

// An f16 in the low half of each lane, for processors that cannot convert one.
NUMCAST_ALWAYS_INLINE Vec<u32> WidenF16(Vec<s32> codes) {
  constexpr internal::Format kHalf = internal::FormatOf(PrimitiveType::kF16);
  constexpr auto kSignBit = static_cast<s32>(kHalf.sign_bit());
  constexpr auto kInfinity = static_cast<s32>(kHalf.infinity_code());
  constexpr int kShift = F32::kMantissaBits - kHalf.mantissa_bits;
  constexpr u32 kRebias = (F32::kBias - kHalf.bias) << F32::kMantissaBits;
  const Vec<s32> magnitude = codes & ~kSignBit;
  const Vec<u32> normal = (AsUnsigned(magnitude) << kShift) + kRebias;
  const Vec<u32> subnormal = As<u32>(IntegerToFloat(magnitude) * 0x1p-24f);
  return (magnitude < 1 << kHalf.mantissa_bits ? subnormal : normal) |
         (magnitude >= kInfinity ? Splat<u32>(F32::kInfinity) : Vec<u32>{}) |
         (magnitude > kInfinity ? Splat<u32>(F32::kQuietBit) : Vec<u32>{}) |
         AsUnsigned(codes & kSignBit) << 16;
}

}  // namespace
}  // namespace numcast::simd

#endif  // NUMCAST_KERNELS_CAST_LANE_FORMAT_H_
