// The types for models that were trained with two or three values: Q1_0, Q2_0, TQ1_0 and TQ2_0.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_LOW_BIT_CODECS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_LOW_BIT_CODECS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/extremes.h"
#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/weights.h"

namespace numcast::internal::ggml {
namespace {

// Q1_0 keeps the signs and the mean magnitude.
template <int kCode>
struct Signs : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kLaneCount;
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t /*lookahead*/) {
    const Groups<Block::kValues> groups = {in, blocks};
    if (Any(LargestMagnitudes(groups) > Block::kLimit)) return false;
    const Floats sums = AddInOrder(groups, Block::kValues, FloatsOf(0),
                                   [](Floats magnitude) NUMCAST_LANES_LAMBDA { return magnitude; });
    std::uint16_t halves[kLaneCount];
    StoreHalves(HeldToHalf(sums * (1.0f / Block::kValues)), halves);
    const auto fifth_bit = [](Floats x, std::size_t)
                               NUMCAST_LANES_LAMBDA { return x >= 0.0f ? IntsOf(16) : IntsOf(0); };
    for (std::size_t i = 0; i < blocks; ++i, out += Block::kBytes) {
      Write16(halves[i], out);
      for (std::size_t j = 0; j < Block::kValues; j += kCodeCount) {
        StoreFifthBits(ToCodes(groups[i] + j * sizeof(float), fifth_bit), out + 2 + j / 8);
      }
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in))) return false;
    const Floats scale = FromHalf(Read16(in));
    for (std::size_t i = 0; i < Block::kValues; i += kCodeCount) {
      ToScaledValues(MoveBits(LoadFifthBits(in + 2 + i / 8), 4, 1, 1) + -1, scale, scale,
                     out + i * sizeof(float));
    }
    return true;
  }
};

// Each packing stores a block's elements, from 0 to 2, and writes the values of stored ones.

// TQ2_0 has pair bytes.
struct PairPacking {
  static constexpr std::size_t kElementsAt = 0, kScaleAt = 64;

  NUMCAST_LANES static void Store(const Codes (&codes)[8], std::byte* out) {
    StorePairs(codes, 0, out);
  }
  NUMCAST_LANES static void Decode(const std::byte* in, Floats scale, std::byte* out) {
    NUMCAST_LANES_UNROLL(8)
    for (std::size_t run = 0; run < 8; ++run, out += kCodeCount * sizeof(float)) {
      ToScaledValues(LoadPairs(in, run) + -1, scale, scale, out);
    }
  }
};

// Q2_0 has four neighbours in each byte.
struct NeighbourPacking {
  static constexpr std::size_t kElementsAt = 2, kScaleAt = 0;

  NUMCAST_LANES static void Store(const Codes (&codes)[2], std::byte* out) {
    std::byte q[2 * kCodeCount];
    StoreCodes(codes[0], q);
    StoreCodes(codes[1], q + kCodeCount);
    for (std::size_t i = 0; i < sizeof q; i += 4) {
      out[i / 4] = q[i] | q[i + 1] << 2 | q[i + 2] << 4 | q[i + 3] << 6;
    }
  }
  NUMCAST_LANES static void Decode(const std::byte* in, Floats scale, std::byte* out) {
    static constexpr std::int32_t kShifts[16] = {0,  2,  4,  6,  8,  10, 12, 14,
                                                 16, 18, 20, 22, 24, 26, 28, 30};
    for (std::size_t word = 0; word < 4; ++word, in += 4, out += 16 * sizeof(float)) {
      const Ints bits = IntsOf(Read32(in));
      NUMCAST_LANES_UNROLL(16)
      for (std::size_t i = 0; i < 16; i += kLaneCount) {
        StoreFloats(ToFloats((bits >> LoadInts(kShifts, i) & 3) - 1) * scale, out, i);
      }
    }
  }
};

// TQ1_0 has five elements in a byte, as the first digits of a fraction in base 3. Its three spans
// have 32, 16 and 4 bytes. Byte m of a span has the span's elements m, m + width and so on.
struct TritPacking {
  static constexpr std::size_t kElementsAt = 0, kScaleAt = 52;

  template <std::size_t kWidth, std::size_t kDigits>
  NUMCAST_LANES static void StoreSpan(const std::byte* q, std::byte* out) {
    for (std::size_t m = 0; m < kWidth; ++m) {
      int number = 0;
      for (std::size_t n = 0; n < 5; ++n) {
        number = 3 * number + (n < kDigits ? static_cast<int>(q[n * kWidth + m]) : 0);
      }
      // Rounded up, so that a reader's truncation gives the digits back.
      out[m] = static_cast<std::byte>(static_cast<std::uint16_t>(number * 256 + 242) / 243);
    }
  }
  NUMCAST_LANES static void Store(const Codes (&codes)[8], std::byte* out) {
    std::byte q[256], bytes[kScaleAt];
    for (std::size_t run = 0; run < 8; ++run) StoreCodes(codes[run], q + run * kCodeCount);
    StoreSpan<32, 5>(q, bytes);
    StoreSpan<16, 5>(q + 160, bytes + 32);
    StoreSpan<4, 4>(q + 240, bytes + 48);
    std::memcpy(out, bytes, sizeof bytes);
  }

  // Multiplying a fraction by 3 moves its next digit above the byte.
  template <std::size_t kWidth>
  NUMCAST_LANES static void DecodeSpan(const Codes& bytes, std::size_t first, Floats scale,
                                       std::byte* out) {
    for (std::size_t m = 0; m < kWidth; m += kLaneCount) {
      Ints fraction = Widen(bytes, first + m);
      NUMCAST_LANES_UNROLL(5)
      for (std::size_t n = 0; n < 5; ++n) {
        fraction = (fraction & 0xff) * 3;
        StoreFloats(ToFloats((fraction >> 8) - 1) * scale, out, n * kWidth + m);
      }
    }
  }
  NUMCAST_LANES static void Decode(const std::byte* in, Floats scale, std::byte* out) {
    DecodeSpan<32>(LoadCodes(in), 0, scale, out);
    DecodeSpan<16>(LoadCodes(in + 16), 16, scale, out + 160 * sizeof(float));
    static constexpr std::int32_t kShifts[16] = {0, 8, 16, 24, 0, 8, 16, 24,
                                                 0, 8, 16, 24, 0, 8, 16, 24};
    static constexpr std::int32_t kPowers[16] = {1, 1, 1, 1, 3,  3,  3,  3,
                                                 9, 9, 9, 9, 27, 27, 27, 27};
    const Ints last = IntsOf(Read32(in + 48));
    NUMCAST_LANES_UNROLL(16)
    for (std::size_t i = 0; i < 16; i += kLaneCount) {
      const Ints fraction = (last >> LoadInts(kShifts, i) & 0xff) * LoadInts(kPowers, i) & 0xff;
      StoreFloats(ToFloats((fraction * 3 >> 8) - 1) * scale, out, 240 + i);
    }
  }
};

// The scale is the largest magnitude, and the elements stand for -1, 0 and 1.
template <int kCode, typename Packing>
struct Ternary : Layout<kCode> {
  using Block = Layout<kCode>;
  static constexpr std::size_t kBatchBlocks = kLaneCount < 4 ? kLaneCount : 4;
  static constexpr NaNMark kNaN = {Packing::kScaleAt, 2, {0x00, 0x7e}};
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t lookahead) {
    const Ints largest = LargestMagnitudes<kBatchBlocks>(Groups<Block::kValues>{in, blocks});
    if (Any(largest > Block::kLimit)) return false;
    HalfScales<kLaneCount> scales;
    scales.Set(WithBits(largest), 0);
    for (std::size_t i = 0; i < blocks; ++i, out += Block::kBytes) {
      const auto element = [multiplier = scales.multipliers[i]](Floats x, std::size_t)
                               NUMCAST_LANES_LAMBDA { return NearestAway(x * multiplier); };
      Codes codes[Block::kValues / kCodeCount];
      for (Codes& run : codes) {
        PrefetchAhead<kCodeCount * sizeof(float)>(in, lookahead);
        run = Held(ToCodes(in, element), -1, 1) + 1;
        in += kCodeCount * sizeof(float);
      }
      Packing::Store(codes, out + Packing::kElementsAt);
      Write16(scales.halves[i], out + Packing::kScaleAt);
    }
    return true;
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in + Packing::kScaleAt))) return false;
    Packing::Decode(in + Packing::kElementsAt, FromHalf(Read16(in + Packing::kScaleAt)), out);
    return true;
  }
};

template <>
struct CodecFor<34> : Ternary<34, TritPacking> {};
template <>
struct CodecFor<35> : Ternary<35, PairPacking> {};
template <>
struct CodecFor<41> : Signs<41> {};
template <>
struct CodecFor<42> : Ternary<42, NeighbourPacking> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_LOW_BIT_CODECS_H_
