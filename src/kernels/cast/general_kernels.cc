#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/cast/general_kernels.h"

#include "kernels/cast/float_encoders.h"
#include "kernels/cast/float_loaders.h"
#include "kernels/cast/integer_encoders.h"
#include "kernels/loop.h"
#include "simd/simd.h"

namespace numcast::simd {
namespace {

using internal::GeneralKernels;

// Rounds 64-bit integers to f64 in any mode.
template <typename Integer, RuleKind kRule>
class Int64Encoder {
  using V = Vec<u64>;
  using Target = LaneFormat<u64>;

 public:
  NUMCAST_ALWAYS_INLINE explicit Int64Encoder(const CastParameters& parameters)
      : round_(parameters.rule) {}

  NUMCAST_ALWAYS_INLINE V operator()(V integers, const u16* random) const {
    const V sign = std::is_signed_v<Integer> ? integers & ~Target::kMagnitudeMask : V{};
    const V magnitude = sign != 0 ? 0 - integers : integers;
    // The bits above f64's precision convert exactly, and their number is how many to drop.
    const V excess = magnitude >> (Target::kMantissaBits + 1);
    const V dropped = (As<u64>(IntegerToFloat(excess + excess + 1)) >> Target::kMantissaBits) -
                      u64{Target::kBias};
    const FixedPoint<u64> value = ShiftToFixedPoint(magnitude, dropped);
    const V rounded = As<u64>(IntegerToFloat(round_(value, sign, random)));
    return (rounded + (dropped << Target::kMantissaBits)) | sign;
  }

 private:
  Rounder<u64, kRule> round_;
};

template <typename Lane, typename Encoder, RuleKind kRule = kAnyRule>
void Encode(const std::byte* in, std::byte* out, std::size_t count,
            const CastParameters& parameters, const u16* random, std::size_t lookahead) {
  const Encoder encode(parameters);
  ForEachStep<sizeof(Lane), sizeof(Lane), kLanes<Lane>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        Store(encode(Load<Lane>(in, i), RandomAt<kRule>(random, i)), out, i);
      });
}

template <std::size_t kInBytes, Vec<u64> (*kLoad)(const std::byte*, std::size_t)>
void ToF64(const std::byte* in, std::byte* out, std::size_t count, const CastParameters&,
           const u16*, std::size_t lookahead) {
  ForEachStep<kInBytes, 8, kLanes<u64>>({in, out, count, lookahead},
                                        [&](std::size_t i)
                                            NUMCAST_INLINE_LAMBDA { Store(kLoad(in, i), out, i); });
}

template <typename To>
void F64ThroughS32(const std::byte* in, std::byte* out, std::size_t count,
                   const CastParameters& parameters, const u16*, std::size_t lookahead) {
  const HardwareIntegerEncoder<s64> encode(parameters);
  const Vec<To> mask = Splat<To>(sizeof(To) == 1 ? parameters.integer_target.mask : ~u64{0});
  ForEachStep<8, sizeof(To), kLanes<To>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto whole = [&](std::size_t vector) NUMCAST_INLINE_LAMBDA {
          const std::size_t first = i + vector * kLanes<s32>;
          return AsUnsigned(
              encode.ToS32(Load<double>(in, first), Load<double>(in, first + kLanes<double>)));
        };
        Store(Narrow<To>(whole) & mask, out, i);
      });
}

template <RuleKind kRule>
void F32ToBytes(const std::byte* in, std::byte* out, std::size_t count,
                const CastParameters& parameters, const u16* random, std::size_t lookahead) {
  const ByteEncoder<kRule> encode(parameters);
  const Vec<u8> mask = Splat<u8>(parameters.integer_target.mask);
  ForEachStep<4, 1, kLanes<u8>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto half = [&](std::size_t which) NUMCAST_INLINE_LAMBDA {
          const std::size_t at = i + which * kLanes<u16>;
          return encode(Load<float>(in, at), Load<float>(in, at + kLanes<float>),
                        RandomAt<kRule>(random, at));
        };
        Store(Narrow<u8>(half) & mask, out, i);
      });
}

template <typename Code>
void F32ToShortFloatAtRandom(const std::byte* in, std::byte* out, std::size_t count,
                             const CastParameters& parameters, const u16* random,
                             std::size_t lookahead) {
  const ShortRandomEncoder encode(parameters);
  ForEachStep<4, sizeof(Code), kLanes<Code>>(
      {in, out, count, lookahead}, [&](std::size_t i) NUMCAST_INLINE_LAMBDA {
        const auto half = [&](std::size_t which) NUMCAST_INLINE_LAMBDA {
          const std::size_t at = i + which * kLanes<u16>;
          return encode(Load<u32>(in, at), Load<u32>(in, at + kLanes<u32>), random + at);
        };
        Store(Narrow<Code>(half), out, i);
      });
}

template <std::size_t kSide, RuleKind kRule>
constexpr void AddRule(GeneralKernels& kernels) {
  using Lane = std::conditional_t<kSide == 0, u32, u64>;
  using Integer = std::conditional_t<kSide == 0, u64, s64>;
  kernels.to_float[kSide][kRule] = Encode<Lane, FloatEncoder<Lane, kRule>, kRule>;
  kernels.to_unsigned_float[kSide][kRule] = Encode<Lane, UnsignedFloatEncoder<Lane, kRule>, kRule>;
  kernels.to_power_of_two[kSide][kRule] = Encode<Lane, PowerOfTwoEncoder<Lane, kRule>, kRule>;
  kernels.to_integer[kSide][kRule] = Encode<Lane, IntegerEncoder<Lane, kRule>, kRule>;
  kernels.int64_to_f64_by_rule[kSide][kRule] = Encode<u64, Int64Encoder<Integer, kRule>, kRule>;
}

template <std::size_t kSide>
constexpr void AddSide(GeneralKernels& kernels) {
  using Int32 = std::conditional_t<kSide == 0, u32, s32>;
  using Int64 = std::conditional_t<kSide == 0, u64, s64>;
  AddRule<kSide, kAnyRule>(kernels);
  AddRule<kSide, kStochasticRule>(kernels);
  kernels.f64_to_int64[kSide] = Encode<u64, HardwareIntegerEncoder<Int64>>;
  kernels.int32_to_f64[kSide] = ToF64<4, LoadInteger<u64, Int32>>;
  kernels.int64_to_f64[kSide] = ToF64<8, LoadInteger<u64, Int64>>;
  kernels.int64_to_odd_f64[kSide] = ToF64<8, LoadIntegerToOdd<Int64>>;
}

constexpr GeneralKernels MakeKernels() {
  GeneralKernels kernels{};
  AddSide<0>(kernels);
  AddSide<1>(kernels);
  kernels.f32_to_bytes[kAnyRule] = F32ToBytes<kAnyRule>;
  kernels.f32_to_bytes[kStochasticRule] = F32ToBytes<kStochasticRule>;
  kernels.f32_to_float_at_random[0] = F32ToShortFloatAtRandom<u8>;
  kernels.f32_to_float_at_random[1] = F32ToShortFloatAtRandom<u16>;
  kernels.f64_through_s32[0] = F64ThroughS32<u8>;
  kernels.f64_through_s32[1] = F64ThroughS32<u16>;
  kernels.f64_through_s32[2] = F64ThroughS32<u32>;
  return kernels;
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const GeneralKernels& GeneralKernels::For<simd::kIsa>() {
  static constexpr GeneralKernels kKernels = simd::MakeKernels();
  return kKernels;
}

}  // namespace numcast::internal

#endif
