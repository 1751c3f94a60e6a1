// The types whose scale follows from a block's extremes, and whose elements are integers. The
// scales are found for a vector of blocks at a time.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_INTEGER_CODECS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_INTEGER_CODECS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/extremes.h"
#include "kernels/quantize/ggml/fields.h"

namespace numcast::internal::ggml {
namespace {

// Q8_0, and with kHasSum Q8_1. ggml's x86 code takes its multiplier straight from the largest
// magnitude, and sends ties to even.
template <int kCode, bool kHasSum, bool kLikeX86 = false>
struct EightBits : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kSimpleBatch;
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr bool kEncodesFew = kLaneCount >= kFewBlocks;
  static constexpr std::size_t kSumAt = 2, kElementsAt = kHasSum ? 4 : 2;

  // Up to kFewBlocks, as the row of an attention head has, with all in registers. False unless each
  // scale is 0 or far from f16's limits.
  template <std::size_t kRows>
  NUMCAST_LANES static bool EncodeFew(const std::byte* in, std::byte* out, std::size_t blocks) {
    constexpr std::int32_t kLeast = (127 - 100) << 23, kMost = (127 + 22) << 23;
    const Ints largest = LargestMagnitudes<kRows>(Groups<32>{in, blocks});
    const auto is_zero = largest == 0;
    const Ints size = is_zero ? IntsOf(kMost) : largest;
    if (Any((size < kLeast) | (size > kMost))) return false;
    const Floats scales = WithBits(largest) / 127.0f;
    Column<kLaneCount> multipliers;
    multipliers.Set(kLikeX86 ? 127.0f / WithBits(size) : 1.0f / (is_zero ? FloatsOf(1) : scales),
                    0);
    std::uint16_t halves[kLaneCount];
    StoreHalves(scales, halves);
    Ints sums[kRows] = {};
    NUMCAST_LANES_UNROLL(4)
    for (std::size_t i = 0; i < kRows; ++i) {
      if (i >= blocks) break;
      const auto element = [&, multiplier = multipliers[i]](Floats x, std::size_t)
                               NUMCAST_LANES_LAMBDA {
                                 const Ints q = ToElements(x * multiplier);
                                 sums[i] += q;
                                 return q;
                               };
      Write16(halves[i], out + i * Block::kBytes);
      StoreCodes(ToCodes(in + i * Block::kValueBytes, element),
                 out + i * Block::kBytes + kElementsAt);
    }
    if constexpr (kHasSum) {
      StoreHalves(ToFloats(CombineEach<kRows>(sums, Sum())) * scales, halves);
      for (std::size_t i = 0; i < blocks; ++i) Write16(halves[i], out + i * Block::kBytes + kSumAt);
    }
    return true;
  }

  NUMCAST_LANES static Ints ToElements(Floats products) {
    return kLikeX86 ? Nearest(products) : NearestAway(products);
  }

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t lookahead) {
    HalfScales<kBatchBlocks> scales;
    [[maybe_unused]] Column<kBatchBlocks> unrounded;
    for (std::size_t first = 0; first < blocks; first += kLaneCount) {
      const Ints largest = LargestMagnitudes(Groups<32>{in, blocks}.From(first));
      if (Any(largest > Block::kLimit)) return false;
      const Floats wanted = WithBits(largest) / 127.0f;
      unrounded.Set(scales.Set(wanted, first), first);
      if constexpr (kLikeX86) {
        const Floats own = ZeroIfInfinite(127.0f / WithBits(largest));
        scales.multipliers.Set(
            wanted < kHalfOverflow ? own : LoadFloats(scales.multipliers.lanes, first), first);
      }
    }
    std::byte* block = out;
    NUMCAST_LANES_UNROLL(2)
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, block += Block::kBytes) {
      PrefetchAhead<Block::kValueBytes>(in, lookahead);
      const Floats multiplier = scales.multipliers[i];
      const auto element = [=](Floats x, std::size_t)
                               NUMCAST_LANES_LAMBDA { return ToElements(x * multiplier); };
      const Codes codes = Map([](Bytes v) NUMCAST_LANES_LAMBDA { return Max(v, BytesOf(-127)); },
                              ToCodes(in, element));
      Write16(scales.halves[i], block);
      StoreCodes(codes, block + kElementsAt);
    }
    if constexpr (kHasSum) WriteSums(unrounded, out, blocks);
    return true;
  }

  NUMCAST_LANES static void WriteSums(const Column<kBatchBlocks>& scales, std::byte* out,
                                      std::size_t blocks) {
    std::uint16_t halves[kBatchBlocks];
    for (std::size_t first = 0; first < blocks; first += kLaneCount) {
      Ints sums[kLaneCount] = {};
      NUMCAST_LANES_UNROLL(16)
      for (std::size_t i = 0; i < kLaneCount; ++i) {
        if (first + i >= blocks) break;
        const Codes codes = LoadCodes(out + (first + i) * Block::kBytes + kElementsAt);
        NUMCAST_LANES_UNROLL(8)
        for (std::size_t j = 0; j < kCodeCount; j += kLaneCount) sums[i] += Widen(codes, j);
      }
      const Floats totals = ToFloats(CombineEach(sums, Sum()));
      StoreHalves(totals * LoadFloats(scales.lanes, first), halves + first);
    }
    for (std::size_t i = 0; i < blocks; ++i) Write16(halves[i], out + i * Block::kBytes + kSumAt);
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in))) return false;
    const Floats scale = FromHalf(Read16(in));
    ToScaledValues(LoadCodes(in + kElementsAt), scale, scale, out);
    return true;
  }
};

// The 32 elements of Q4_0 to Q5_1.
template <int kBits>
NUMCAST_LANES void StoreElements(const Codes& unheld, std::byte* out) {
  const Codes codes = Held(unheld, 0, (1 << kBits) - 1);
  if constexpr (kBits == 5) StoreFifthBits(codes, out);
  StoreNibbles<16>(codes, out + (kBits == 5 ? 4 : 0));
}
template <int kBits>
NUMCAST_LANES Codes LoadElements(const std::byte* in) {
  if constexpr (kBits == 5) return LoadFifthBits(in) | LoadNibbles<16>(in + 4);
  return LoadNibbles<16>(in);
}

// Q4_0 and Q5_0. The peak gets the lowest element.
template <int kCode, int kBits>
struct Centred : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kSimpleBatch;
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr int kZero = 1 << (kBits - 1);

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t lookahead) {
    constexpr float kStepOfPeak = -1.0f / kZero, kZeroAndHalf = kZero + 0.5f;
    HalfScales<kBatchBlocks> scales;
    for (std::size_t first = 0; first < blocks; first += kLaneCount) {
      const Extremes<32> extremes(Groups<32>{in, blocks}.From(first));
      if (Any(extremes.magnitudes() > Block::kLimit)) return false;
      scales.Set(extremes.peaks() * kStepOfPeak, first);
    }

    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      PrefetchAhead<Block::kValueBytes>(in, lookahead);
      const Floats multiplier = scales.multipliers[i];
      const auto element = [=](Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        return Truncated(x * multiplier + kZeroAndHalf);
      };
      Write16(scales.halves[i], out);
      StoreElements<kBits>(ToCodes(in, element), out + 2);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in))) return false;
    const Floats scale = FromHalf(Read16(in));
    ToScaledValues(LoadElements<kBits>(in + 2) + -kZero, scale, scale, out);
    return true;
  }
};

// Q4_1 and Q5_1. The least value is the offset.
template <int kCode, int kBits>
struct Shifted : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kSimpleBatch;
  static constexpr FloatUse kDecodeUse = FloatUse::kMode;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t lookahead) {
    constexpr float kSteps = (1 << kBits) - 1;
    HalfScales<kBatchBlocks> scales;
    std::uint16_t offset_halves[kBatchBlocks];
    Column<kBatchBlocks> offsets;
    for (std::size_t first = 0; first < blocks; first += kLaneCount) {
      const Extremes<32> extremes(Groups<32>{in, blocks}.From(first));
      if (Any(extremes.magnitudes() > Block::kLimit)) return false;
      const auto range = extremes.ranges();
      const Floats least = HeldToHalf(range.least);
      scales.Set(AtLeast(range.most - least, 0) / kSteps, first);
      StoreHalves(least, offset_halves + first);
      offsets.Set(least, first);
    }

    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      PrefetchAhead<Block::kValueBytes>(in, lookahead);
      const Floats multiplier = scales.multipliers[i], offset = offsets[i];
      const auto element = [=](Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        return Truncated(AtLeast(x - offset, 0) * multiplier + 0.5f);
      };
      Write16(scales.halves[i], out);
      Write16(offset_halves[i], out + 2);
      StoreElements<kBits>(ToCodes(in, element), out + 4);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in)) || !IsFiniteHalf(Read16(in + 2))) return false;
    const Floats scale = FromHalf(Read16(in)), offset = FromHalf(Read16(in + 2));
    ToValues(LoadElements<kBits>(in + 4), out,
             [=](Floats q, std::size_t) NUMCAST_LANES_LAMBDA { return q * scale + offset; });
    return true;
  }
};

// Q8_K. Its scale is an f32.
template <int kCode>
struct EightBitsWithSums : Layout<kCode> {
  static constexpr std::size_t kBatchBlocks = 1;
  static constexpr std::int32_t kLimit = kMaxFinite;
  static constexpr NaNMark kNaN = {0, 4, {0x00, 0x00, 0xc0, 0x7f}};
  static constexpr FloatUse kDecodeUse = FloatUse::kMode;
  static constexpr std::size_t kElementsAt = 4, kSumsAt = 260, kSums = 16, kSummed = 16;
  // 8454659 * 2^98, the last f32 whose product with 127 is finite.
  static constexpr std::int32_t kMaxScale = 0x7c010203;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t /*blocks*/,
                                   std::size_t lookahead) {
    const Extremes<256, 1> extremes({in, 1});
    if (FirstLane(extremes.magnitudes()) > kLimit) return false;
    const Floats peak = WithBits(IntsOf(FirstLane(BitsOf(extremes.peaks()))));
    const Floats multiplier = ZeroIfInfinite(-127.0f / peak);
    const Floats scale = Inverse(multiplier);
    const std::int32_t magnitude = FirstLane(Min(BitsOf(Abs(scale)), IntsOf(kMaxScale)));
    const std::int32_t scale_bits = FirstLane(BitsOf(WithSignOf(scale, magnitude)));
    Write16(scale_bits, out);
    Write16(scale_bits >> 16, out + 2);

    Ints sums[kSums];
    for (std::size_t first = 0; first < 256; first += kCodeCount) {
      PrefetchAhead<kCodeCount * sizeof(float)>(in + first * sizeof(float), lookahead);
      Ints q[kCodeCount / kLaneCount];
      const auto element = [&](Floats x, std::size_t i) NUMCAST_LANES_LAMBDA {
        return q[i / kLaneCount] = Nearest(x * multiplier);
      };
      StoreCodes(ToCodes(in + first * sizeof(float), element), out + kElementsAt + first);
      for (std::size_t half = 0; half < kCodeCount; half += kSummed) {
        Ints sum = IntsOf(0);
        for (std::size_t i = 0; i < kSummed; i += kLaneCount) sum += q[(half + i) / kLaneCount];
        sums[(first + half) / kSummed] = sum;
      }
    }
    std::int32_t totals[kSums];
    for (std::size_t i = 0; i < kSums; i += kLaneCount) {
      StoreInts(CombineEach(sums + i, Sum()), totals, i);
    }
    for (std::size_t i = 0; i < kSums; ++i) Write16(totals[i], out + kSumsAt + 2 * i);
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    const std::int32_t bits = Read32(in);
    if ((bits & kMagnitudeBits) > kMaxFinite) return false;
    const Floats scale = WithBits(IntsOf(bits));
    for (std::size_t i = 0; i < 256; i += kCodeCount) {
      ToScaledValues(LoadCodes(in + kElementsAt + i), scale, scale, out + i * sizeof(float));
    }
    return true;
  }
};

template <>
struct CodecFor<2> : Centred<2, 4> {};
template <>
struct CodecFor<3> : Shifted<3, 4> {};
template <>
struct CodecFor<6> : Centred<6, 5> {};
template <>
struct CodecFor<7> : Shifted<7, 5> {};
template <>
struct CodecFor<8> : EightBits<8, false> {};
template <>
struct CodecFor<9> : EightBits<9, true> {};
template <>
struct X86CodecFor<8> {
  using Type = EightBits<8, false, true>;
};
template <>
struct X86CodecFor<9> {
  using Type = EightBits<9, true, true>;
};
template <>
struct CodecFor<15> : EightBitsWithSums<15> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_INTEGER_CODECS_H_
