// MXFP4 and NVFP4, whose elements are e2m1.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_FP4_CODECS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_FP4_CODECS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/extremes.h"
#include "kernels/quantize/ggml/fields.h"

namespace numcast::internal::ggml {
namespace {

// Twice the value of each code. ggml has no -0.
inline constexpr std::int8_t kTwiceE2M1[16] = {0, 1,  2,  3,  4,  6,  8,  12,
                                               0, -1, -2, -3, -4, -6, -8, -12};

// The nearest e2m1 codes, with ties toward zero, of the quotients that quotient(x, i) gives.
template <typename Quotient>
NUMCAST_LANES Codes ToE2M1(const std::byte* in, const Quotient& quotient) {
  // Every midpoint is a multiple of 1/4, so it is enough to count the multiples that a quotient
  // has passed. A product with the float before 4 is the float before the product with 4.
  constexpr float kJustBelowFour = 0x1.fffffep1f;
  const Codes quarters = ToCodes(in, [&](Floats x, std::size_t i) NUMCAST_LANES_LAMBDA {
    return Truncated(quotient(x, i) * kJustBelowFour);
  });
  const auto code = [](Bytes signed_quarters) NUMCAST_LANES_LAMBDA {
    // The midpoints are at 1, 3, 5, 7, 10, 14 and 20 quarters.
    const Bytes passed = Max(signed_quarters, -signed_quarters);
    const Bytes up_to_two = MoveBits(Min(passed, BytesOf(7)) + 1, 1, 3, 0);
    const Bytes magnitude = up_to_two + OneIf(passed > 9) + OneIf(passed > 13) + OneIf(passed > 19);
    return magnitude | MoveBits(signed_quarters, 7, 1, 3);
  };
  return Map(code, Held(quarters, -127, 127));
}

template <int kCode>
struct MxFp4 : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kSimpleBatch;
  static constexpr std::int32_t kLimit = kMaxFinite;
  static constexpr NaNMark kNaN = {0, 1, {0xff}};
  static constexpr FloatUse kDecodeUse = FloatUse::kMode;
  // Under the top scale, 2^126, the elements past 3 would decode as infinity.
  static constexpr std::int32_t kTopScale = 253;
  static constexpr std::int8_t kAtMostThree[16] = {0, 1, 2,  3,  4,  5,  5,  5,
                                                   8, 9, 10, 11, 12, 13, 13, 13};

  // floor(log2(x)) + 127, where the logarithm is first rounded to f32 as in ggml. So the last few
  // values below a power of two count as that power.
  NUMCAST_LANES static Ints BiasedLogarithm(Ints x) {
    constexpr float kLogarithmOfLastPlace = 0x1.715476p-24f;  // 2^-24 / ln(2)
    const Ints exponent = x >> 23;
    const Floats next = ToFloats(exponent - 126);
    const Floats places_below_next = ToFloats((1 << 23) - (x & ((1 << 23) - 1)));
    return exponent + OneIf(next - places_below_next * kLogarithmOfLastPlace == next);
  }

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t lookahead) {
    std::int32_t scale_codes[kBatchBlocks];
    Column<kBatchBlocks> multipliers;
    for (std::size_t first = 0; first < blocks; first += kLaneCount) {
      const Ints largest = LargestMagnitudes(Groups<32>{in, blocks}.From(first));
      if (Any(largest > kLimit)) return false;
      const Ints scales = Max(BiasedLogarithm(largest) - 2, IntsOf(0));
      StoreInts(scales, scale_codes, first);
      multipliers.Set(WithBits((2 * 127 - scales) << 23), first);
    }

    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      PrefetchAhead<Block::kValueBytes>(in, lookahead);
      const Floats multiplier = multipliers[i];
      const auto quotient = [=](Floats x, std::size_t)
                                NUMCAST_LANES_LAMBDA { return x * multiplier; };
      out[0] = static_cast<std::byte>(scale_codes[i]);
      Codes codes = ToE2M1(in, quotient);
      if (scale_codes[i] == kTopScale) codes = LookUp(kAtMostThree, codes);
      StoreNibbles<16>(codes, out + 1);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    const auto scale = static_cast<std::int32_t>(in[0]);
    if (scale == 0xff) return false;
    const Floats half = WithBits(IntsOf(scale < 2 ? 1 << (21 + scale) : (scale - 1) << 23));
    ToScaledValues(LookUp(kTwiceE2M1, LoadNibbles<16>(in + 1)), half, half, out);
    return true;
  }
};

template <int kCode>
struct NvFp4 : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kGroups = 4;  // In a block, each with an e4m3 scale.
  static constexpr std::size_t kBatchBlocks = kSimpleBatch / kGroups;
  static constexpr NaNMark kNaN = {0, 4, {0x7f, 0x7f, 0x7f, 0x7f}};
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr int kDroppedBits = 23 - 3;
  static constexpr std::int32_t kRebias = (127 - 7) << 3;

  // With ties up. As in ggml, a subnormal does not round up to the least normal value.
  NUMCAST_LANES static Ints ToE4M3(Floats scale) {
    const Floats held = AtMost(scale, 448);
    const Ints subnormal = Min(Truncated(held * 0x1p9f + 0.5f), IntsOf(7));
    const Ints normal = ((BitsOf(held) + (1 << (kDroppedBits - 1))) >> kDroppedBits) - kRebias;
    return held < 0x1p-6f ? subnormal : normal;
  }
  NUMCAST_LANES static Floats FromE4M3(Ints code) {
    return code < 8 ? ToFloats(code) * 0x1p-9f : WithBits((code + kRebias) << kDroppedBits);
  }

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t lookahead) {
    const Groups<16> groups = {in, blocks * kGroups};
    std::int32_t scale_codes[kBatchBlocks * kGroups];
    Column<kBatchBlocks * kGroups> divisors;
    for (std::size_t first = 0; first < groups.count; first += kLaneCount) {
      const Ints largest = LargestMagnitudes(groups.From(first));
      if (Any(largest > Block::kLimit)) return false;
      const Ints scales = ToE4M3(WithBits(largest) / 6.0f);
      StoreInts(scales, scale_codes, first);
      // A scale of zero is that of tiny values, which then get code 0 from any large divisor.
      divisors.Set(scales == 0 ? FloatsOf(1) : FromE4M3(scales), first);
    }

    // A rounded quotient passes a midpoint just if the exact one does, since the product of the
    // midpoint and the scale is an f32.
    for (std::size_t group = 0; group < groups.count; group += 2) {
      PrefetchAhead<kCodeCount * sizeof(float)>(groups[group], lookahead);
      std::byte* const block = out + group / kGroups * Block::kBytes;
      const std::size_t place = group % kGroups;
      block[place] = static_cast<std::byte>(scale_codes[group]);
      block[place + 1] = static_cast<std::byte>(scale_codes[group + 1]);
      const auto quotient = [&](Floats x, std::size_t i)
                                NUMCAST_LANES_LAMBDA { return x / divisors[group + i / 16]; };
      StoreNibbles<8>(ToE2M1(groups[group], quotient), block + kGroups + 8 * place);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    NUMCAST_LANES_UNROLL(2)
    for (std::size_t group = 0; group < kGroups; group += 2) {
      // ggml ignores a scale's sign bit.
      const std::int32_t first = static_cast<std::int32_t>(in[group]) & 0x7f;
      const std::int32_t second = static_cast<std::int32_t>(in[group + 1]) & 0x7f;
      if (first == 0x7f || second == 0x7f) return false;
      ToScaledValues(LookUp(kTwiceE2M1, LoadNibbles<8>(in + kGroups + 8 * group)),
                     FromE4M3(IntsOf(first)) * 0.5f, FromE4M3(IntsOf(second)) * 0.5f,
                     out + 16 * group * sizeof(float));
    }
    return true;
  }
};

template <>
struct CodecFor<39> : MxFp4<39> {};
template <>
struct CodecFor<40> : NvFp4<40> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_FP4_CODECS_H_
