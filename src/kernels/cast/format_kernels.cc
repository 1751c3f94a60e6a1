#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/cast/format_kernels.h"

#include "kernels/cast/rounding.h"
#include "kernels/loop.h"
#include "simd/reduce.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::EdgeCodes;
using internal::FormatKernels;
using internal::FormatParameters;
using internal::kBatchValues;

template <typename Lane>
NUMCAST_ALWAYS_INLINE Lane PowerOfTwoCode(int exponent) {
  return static_cast<Lane>(exponent + LaneFormat<Lane>::kBias) << LaneFormat<Lane>::kMantissaBits;
}

// PackFormat in lanes.
template <typename Lane, RuleKind kRule>
class FormatEncoder {
  using V = Vec<Lane>;
  using Source = LaneFormat<Lane>;

 public:
  NUMCAST_ALWAYS_INLINE explicit FormatEncoder(const FormatParameters& format)
      : round_(format.rule),
        positive_(format.edges[0]),
        negative_(format.edges[1]),
        least_normal_(Splat<Lane>(PowerOfTwoCode<Lane>(format.min_exponent))),
        dropped_bits_(Splat<Lane>(Source::kMantissaBits - format.mantissa_bits)),
        missing_bits_(Splat<Lane>(format.has_subnormals ? 0 : format.mantissa_bits)),
        first_code_(Splat<Lane>(format.has_zero ? 0 : u64{1} << format.mantissa_bits)),
        sign_bit_(Splat<Lane>(format.sign_bit)),
        payload_mask_(Splat<Lane>(format.payload_mask)),
        has_subnormals_(format.has_subnormals) {}

  NUMCAST_ALWAYS_INLINE V operator()(V values, const u16* random) const {
    constexpr Lane kBinade = Source::kMantissaMask + 1;
    const V size = values & Source::kMagnitudeMask;
    // As in FloatEncoder, a value below the normals keeps its bare significand, which is shifted
    // further for each binade that it falls short.
    const V binade = AsUnsigned(Min(Max(AsSigned(size), Splat<Signed<Lane>>(kBinade)),
                                    AsSigned(least_normal_))) &
                     Source::kInfinity;
    V shift = dropped_bits_ + ((least_normal_ - binade) >> Source::kMantissaBits);
    V missing{};
    if (!has_subnormals_) {
      missing = AsSigned(size) < AsSigned(least_normal_) ? missing_bits_ : V{};
      shift += missing;
    }
    const FixedPoint<Lane> value = ShiftToFixedPoint(size - binade + kBinade, shift);
    V magnitude = round_(value, values, random);
    if (!has_subnormals_) {
      magnitude = Max(ShiftLeftEach(magnitude, missing), first_code_) - first_code_;
    }

    const auto is_negative = AsSigned(values) < 0;
    const auto edge = [&](u32 EdgeCodes::*code) NUMCAST_INLINE_LAMBDA {
      return is_negative ? Splat<Lane>(negative_.*code) : Splat<Lane>(positive_.*code);
    };
    V codes = is_negative ? magnitude | sign_bit_ : magnitude;
    codes = magnitude == 0 ? edge(&EdgeCodes::underflow) : codes;
    codes = magnitude > edge(&EdgeCodes::most) ? edge(&EdgeCodes::overflow) : codes;
    codes = size == 0 ? edge(&EdgeCodes::zero) : codes;
    if (__builtin_expect(!AnyLane(AsSigned(size) >= Splat<Signed<Lane>>(Source::kInfinity)), 1)) {
      return codes;
    }
    codes = size == Source::kInfinity ? edge(&EdgeCodes::infinity) : codes;
    return size > Source::kInfinity ? edge(&EdgeCodes::nan) | (value.kept & payload_mask_) : codes;
  }

 private:
  Rounder<Lane, kRule> round_;
  EdgeCodes positive_, negative_;
  V least_normal_, dropped_bits_, missing_bits_, first_code_, sign_bit_, payload_mask_;
  bool has_subnormals_;
};

template <typename Lane, typename Code, RuleKind kRule>
void Encode(const std::byte* in, std::byte* out, std::size_t count, const FormatParameters& format,
            const u16* random) {
  const FormatEncoder<Lane, kRule> encode(format);
  for (std::size_t i = 0; i < count; i += kLanes<Code>) {
    PrefetchAhead<kLanes<Code> * sizeof(Lane)>(in + i * sizeof(Lane));
    const auto vector = [&](std::size_t j) NUMCAST_INLINE_LAMBDA {
      const std::size_t at = i + j * kLanes<Lane>;
      return encode(Load<Lane>(in, at), RandomAt<kRule>(random, at));
    };
    Store(Narrow<Code>(vector), out, i);
  }
}

// An integer sum rounds a normal value. A float sum rounds a subnormal one, since the last place of
// `magic` is the format's least value.
template <typename Code, bool kIsDirected>
bool EncodeBySums(const std::byte* in, std::byte* out, std::size_t count,
                  const FormatParameters& format) {
  using V = Vec<u32>;
  const int dropped_bits = F32::kMantissaBits - format.mantissa_bits;
  const V dropped = Splat<u32>(dropped_bits), last_place = Splat<u32>(1u << dropped_bits);
  const V least_normal = Splat<u32>(PowerOfTwoCode<u32>(format.min_exponent));
  const V rebias = least_normal - (F32::kMantissaMask + 1);
  const V positive_addend = Splat<u32>(~format.rule.positive_limit >> (64 - dropped_bits));
  const V negative_addend = Splat<u32>(~format.rule.negative_limit >> (64 - dropped_bits));
  const int missing_bits = format.has_subnormals ? 0 : format.mantissa_bits;
  const V magic =
      Splat<u32>(PowerOfTwoCode<u32>(format.min_exponent + dropped_bits + missing_bits));
  // The overflow of a format whose NaN is -0 has the sign bit, and is also the next magnitude.
  const auto ceiling = [&](u32 code) NUMCAST_INLINE_LAMBDA {
    return Splat<u32>(code == format.sign_bit ? code : code & format.magnitude_mask);
  };
  const V positive_ceiling = ceiling(format.edges[0].overflow);
  const V negative_ceiling = ceiling(format.edges[1].overflow);
  const V sign_bit = Splat<u32>(format.sign_bit);
  const V least_signed = Splat<u32>(format.has_nan_for_negative_zero ? 1 : 0);
  const V size_mask = Splat<u32>(format.sign_bit != 0 ? F32::kMagnitudeMask : ~0u);
  V largest{};
  const auto encode = [&](V values) NUMCAST_INLINE_LAMBDA {
    const V size = values & size_mask, rebiased = size - rebias;
    const auto is_negative = AsSigned(values) < 0;
    largest = Max(largest, size);
    V sum, subnormal, most = positive_ceiling;
    if constexpr (kIsDirected) {
      sum = rebiased + (is_negative ? negative_addend : positive_addend);
      const V shifter = magic | (values & ~F32::kMagnitudeMask);
      subnormal = As<u32>(As<float>(values) + As<float>(shifter)) - shifter;
      most = is_negative ? negative_ceiling : most;
    } else {
      sum = rebiased + positive_addend;
      sum = (rebiased & last_place) != 0 ? sum + 1 : sum;
      subnormal = As<u32>(As<float>(size) + As<float>(magic)) - magic;
    }
    const V normal = kVectorBytes > 16 ? ShiftRightEach(sum, dropped) : sum >> dropped_bits;
    if (missing_bits != 0) subnormal <<= missing_bits;
    const V magnitude = Min(AsSigned(size) < AsSigned(least_normal) ? subnormal : normal, most);
    return (is_negative & (AsSigned(magnitude) >= AsSigned(least_signed))) ? magnitude | sign_bit
                                                                           : magnitude;
  };
  for (std::size_t i = 0; i < count; i += kLanes<Code>) {
    PrefetchAhead<kLanes<Code> * sizeof(u32)>(in + i * sizeof(u32));
    Store(Narrow<Code>([&](std::size_t j) NUMCAST_INLINE_LAMBDA {
            return encode(Load<u32>(in, i + j * kLanes<u32>));
          }),
          out, i);
  }
  return !AnyLane(largest >= F32::kInfinity);
}

// As in EncodeBySums, an integer sum rounds a normal value and a float sum rounds a smaller one.
template <typename Lane, bool kIsDirected>
std::size_t Round(const std::byte* in, std::byte* out, std::size_t count,
                  const internal::RoundParameters& format) {
  using V = Vec<Lane>;
  using Source = LaneFormat<Lane>;
  using Float = std::conditional_t<sizeof(Lane) == 4, float, double>;
  const u64 last_place = u64{1} << format.dropped_bits;
  const auto addend = [&](u64 limit) NUMCAST_INLINE_LAMBDA {
    return Splat<Lane>(~limit >> (64 - format.dropped_bits));
  };
  const V positive_addend = addend(format.rule.positive_limit);
  const V negative_addend = addend(format.rule.negative_limit);
  const V odd_bit = Splat<Lane>(last_place), kept_bits = Splat<Lane>(0 - last_place);
  // Without a mantissa, the last kept bit is the exponent's, whose bias differs from the format's.
  const V even = Splat<Lane>(format.has_parity_of_lanes ? 0 : last_place);
  const V least_normal = Splat<Lane>(format.least_normal), max = Splat<Lane>(format.max);
  const V magic = Splat<Lane>(format.magic);
  const V positive_overflow = Splat<Lane>(format.overflow[0]);
  const V negative_overflow = Splat<Lane>(format.overflow[1]);
  const V size_mask = Splat<Lane>(format.has_sign ? Source::kMagnitudeMask : ~u64{0});
  const bool has_negative_zero = format.has_negative_zero;
  for (std::size_t first = 0; first < count; first += kBatchValues) {
    PrefetchAhead<kBatchValues * sizeof(Lane)>(in + first * sizeof(Lane));
    PrefetchAhead<kBatchValues * sizeof(Lane)>(out + first * sizeof(Lane));
    V largest{};
    for (std::size_t i = 0; i < kBatchValues; i += kLanes<Lane>) {
      largest = Max(largest, Load<Lane>(in, first + i) & size_mask);
    }
    if (AnyLane(largest >= Source::kInfinity)) return first;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBatchValues; i += kLanes<Lane>) {
      const V values = Load<Lane>(in, first + i);
      const V size = values & Source::kMagnitudeMask, sign = values ^ size;
      const auto is_negative = AsSigned(values) < 0;
      V sum = size +
              (kIsDirected ? (is_negative ? negative_addend : positive_addend) : positive_addend);
      if constexpr (!kIsDirected) sum = ((size ^ even) & odd_bit) != 0 ? sum + 1 : sum;
      const Vec<Float> shifter = As<Float>(kIsDirected ? magic | sign : magic);
      V small = As<Lane>((As<Float>(kIsDirected ? values : size) + shifter) - shifter);
      if constexpr (kIsDirected) small &= Source::kMagnitudeMask;
      const V rounded = AsSigned(size) < AsSigned(least_normal) ? small : sum & kept_bits;
      V result = rounded | sign;
      if (!has_negative_zero) result = rounded == 0 ? V{} : result;
      const V overflow = is_negative ? negative_overflow : positive_overflow;
      Store(AsSigned(rounded) > AsSigned(max) ? overflow : result, out, first + i);
    }
  }
  return count;
}

// UnpackFormat in lanes. A batch is first taken for numbers, and mended if it has other codes.
template <typename Lane, typename Code>
void Decode(const std::byte* in, std::byte* out, std::size_t count,
            const FormatParameters& format) {
  using V = Vec<Lane>;
  using Target = LaneFormat<Lane>;
  using Float = std::conditional_t<sizeof(Lane) == 4, float, double>;
  constexpr Lane kBinade = Target::kMantissaMask + 1;
  const int shift = Target::kMantissaBits - format.mantissa_bits;
  const V shifts = Splat<Lane>(shift);
  const V least_normal = Splat<Lane>(PowerOfTwoCode<Lane>(format.min_exponent));
  const V rebias = least_normal - (format.has_zero ? kBinade : 0);
  const V first_normal = Splat<Lane>(format.has_zero ? kBinade : 0);
  const V subnormal_mask = Splat<Lane>(format.has_subnormals ? ~u64{0} : 0);
  const V mask = Splat<Lane>(format.magnitude_mask), sign_bit = Splat<Lane>(format.sign_bit);
  const V max = Splat<Lane>(format.edges[0].most);
  const V infinity = format.has_infinity ? max + 1 : V{};
  const V payload_mask = Splat<Lane>(format.read_payload_mask);
  constexpr Lane kNaN = Target::kInfinity | Target::kQuietBit, kSign = ~Target::kMagnitudeMask;
  const bool has_lone_nan = format.has_nan_for_negative_zero;
  const Vec<Code> narrow_mask = Splat<Code>(format.magnitude_mask);
  const Vec<Code> narrow_sign = Splat<Code>(format.sign_bit);
  const Vec<Code> narrow_max = Splat<Code>(format.edges[0].most);
  for (std::size_t first = 0; first < count; first += kBatchValues) {
    PrefetchAhead<kBatchValues * sizeof(Lane)>(out + first * sizeof(Lane));
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBatchValues; i += kLanes<Lane>) {
      const V codes = LoadWidened<Lane, Code>(in, first + i), magnitude = codes & mask;
      const V placed = kVectorBytes > 16 ? ShiftLeftEach(magnitude, shifts) : magnitude << shift;
      const V subnormal =
          As<Lane>(As<Float>((placed & subnormal_mask) | least_normal) - As<Float>(least_normal));
      const V size = AsSigned(placed) < AsSigned(first_normal) ? subnormal : placed + rebias;
      Store((codes & sign_bit) != 0 ? size | kSign : size, out, first + i);
    }
    Vec<Code> special{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBatchValues; i += kLanes<Code>) {
      const Vec<Code> codes = Load<Code>(in, first + i);
      special |= Max(codes & narrow_mask, narrow_max) ^ narrow_max;
      if (has_lone_nan) special |= AsUnsigned((codes & (narrow_mask | narrow_sign)) == narrow_sign);
    }
    if (__builtin_expect(!AnyBitSet(special), 1)) continue;
    for (std::size_t i = first; i < first + kBatchValues; i += kLanes<Lane>) {
      const V codes = LoadWidened<Lane, Code>(in, i) & (mask | sign_bit), magnitude = codes & mask;
      const V nan = (codes & payload_mask) << shift | kNaN;
      V values = Load<Lane>(out, i);
      const V sign = codes != magnitude ? Splat<Lane>(kSign) : V{};
      const V other = (magnitude == infinity ? Splat<Lane>(Target::kInfinity) : nan) | sign;
      values = AsSigned(magnitude) > AsSigned(max) ? other : values;
      if (has_lone_nan) values = codes == sign_bit ? Splat<Lane>(kNaN) : values;
      Store(values, out, i);
    }
  }
}

template <typename Code>
constexpr void AddWidth(FormatKernels& kernels) {
  constexpr int kIndex = internal::WidthIndex(kWidth<Code>);
  kernels.from_f32[kIndex][0] = Encode<u32, Code, kAnyRule>;
  kernels.from_f32[kIndex][1] = Encode<u32, Code, kStochasticRule>;
  kernels.by_sums[kIndex][0] = EncodeBySums<Code, false>;
  kernels.by_sums[kIndex][1] = EncodeBySums<Code, true>;
  kernels.to_f32[kIndex] = Decode<u32, Code>;
}

constexpr FormatKernels MakeKernels() {
  FormatKernels kernels{};
  AddWidth<u8>(kernels);
  AddWidth<u16>(kernels);
  AddWidth<u32>(kernels);
  kernels.from_f64[0] = Encode<u64, u32, kAnyRule>;
  kernels.from_f64[1] = Encode<u64, u32, kStochasticRule>;
  kernels.to_f64 = Decode<u64, u32>;
  kernels.round[0][0] = Round<u32, false>;
  kernels.round[0][1] = Round<u32, true>;
  kernels.round[1][0] = Round<u64, false>;
  kernels.round[1][1] = Round<u64, true>;
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const FormatKernels& FormatKernels::For<simd::kIsa>() {
  static constexpr FormatKernels kKernels = simd::MakeKernels();
  return kKernels;
}

}  // namespace numcast::internal

#endif
