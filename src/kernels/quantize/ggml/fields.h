// The parts that ggml's blocks are made of: scales and runs of 32 elements.
//
// A codec is the specialization of CodecFor for its type's code. It derives from Layout, and has
//
//   kBatchBlocks   the most blocks that Encode takes
//   kLimit         the code of the largest magnitude that Encode takes
//   kNaN           how a block says that it holds no numbers
//   kDecodeUse     what Decode needs of the floating-point environment
//   Encode(in, out, blocks, lookahead)
//                  false, with anything in `out`, if a value is past kLimit or is NaN. It may
//                  prefetch `lookahead` bytes ahead in `in`, unless that is 0.
//   Decode(in, out)
//                  one block; false, with anything in `out`, if a scale is not finite
//
// One that takes importance also has
//
//   kVariance      what goes into its weights; weights.h says how
//   EncodeWeighted(in, weighting, out, blocks)
//                  as Encode, for up to kSearchValues values
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_FIELDS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_FIELDS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/codecs.h"
#include "kernels/quantize/ggml/lanes.h"
#include "numcast/encoding.h"

namespace numcast::internal::ggml {
namespace {

// Codes of f32.
inline constexpr std::int32_t kMagnitudeBits = 0x7fffffff;
inline constexpr std::int32_t kSignBit = ~kMagnitudeBits;
inline constexpr std::int32_t kMaxFinite = 0x7f7fffff;
// No type with f16 or fp8 scales reaches 2^30. Up to there, quotients fit s32 and sums fit f32.
inline constexpr std::int32_t kBeyondAnyScale = (127 + 30) << 23;

inline constexpr float kMaxHalf = 65504;
inline constexpr float kHalfOverflow = 65520;  // The least value that rounds to infinity.

// The bytes that make a block of zero bytes NaN.
struct NaNMark {
  std::size_t offset, size;
  std::uint8_t bytes[4];
};

template <int kCode>
struct CodecFor;

// The codec whose Encode serves GgmlEncoder::kX86.
template <int kCode>
struct X86CodecFor {
  using Type = CodecFor<kCode>;
};

// The codec whose EncodeWeighted takes importance.
template <int kCode>
struct WeightedCodecFor {
  using Type = CodecFor<kCode>;
};

// kUnweighted is for a type that ignores importance. The last three name a mean square.
enum class Variance : std::uint8_t { kUnweighted, kNone, kOfBlock, kTwiceOfBlock, kOfRow };

template <int kCode>
struct Layout {
  static constexpr std::size_t kValues = FindGgmlType(kCode)->block_values;
  static constexpr std::size_t kBytes = FindGgmlType(kCode)->block_bytes;
  static constexpr std::size_t kValueBytes = kValues * sizeof(float);

  // Most types have these.
  static constexpr std::int32_t kLimit = kBeyondAnyScale;
  static constexpr NaNMark kNaN = {0, 2, {0x00, 0x7e}};
  static constexpr bool kEncodesFew = false;  // Whether it has EncodeFew, as EightBits does.
  static constexpr Variance kVariance = Variance::kUnweighted;
};

NUMCAST_LANES Floats LoadFloats(const void* base, std::size_t index) {
  return WithBits(LoadInts(base, index));
}
NUMCAST_LANES void StoreFloats(Floats v, void* base, std::size_t index) {
  StoreInts(BitsOf(v), base, index);
}

// Lanes in memory, to be taken one by one. Floats are kept as their codes.
template <std::size_t kCount>
struct Column {
  NUMCAST_LANES void Set(Floats v, std::size_t first) { StoreFloats(v, lanes, first); }
  NUMCAST_LANES Floats operator[](std::size_t i) const { return WithBits(IntsOf(lanes[i])); }

  std::int32_t lanes[kCount];
};

NUMCAST_LANES Floats Abs(Floats v) { return WithBits(BitsOf(v) & kMagnitudeBits); }
NUMCAST_LANES Floats Negated(Floats v) { return WithBits(BitsOf(v) ^ kSignBit); }
NUMCAST_LANES Floats WithSignOf(Floats v, std::int32_t magnitude) {
  return WithBits((BitsOf(v) & kSignBit) | magnitude);
}

// A multiplier that overflowed, or came from a division by zero, counts as 0.
NUMCAST_LANES Floats ZeroIfInfinite(Floats v) {
  return (BitsOf(v) & kMagnitudeBits) > kMaxFinite ? FloatsOf(0) : v;
}
NUMCAST_LANES Floats Inverse(Floats v) { return ZeroIfInfinite(1.0f / v); }

// The largest f16 in place of a value that would round to infinity.
NUMCAST_LANES Floats HeldToHalf(Floats v) {
  constexpr std::int32_t kMaxHalfBits = BitCast<std::int32_t>(kMaxHalf);
  return Abs(v) < kHalfOverflow ? v : WithSignOf(v, kMaxHalfBits);
}

NUMCAST_LANES std::uint16_t ToHalf(Floats v) {
  std::uint16_t codes[kLaneCount];
  StoreHalves(v, codes);
  return codes[0];
}
NUMCAST_LANES bool IsFiniteHalf(std::uint16_t code) { return (code & 0x7c00) != 0x7c00; }

// Fields are little-endian on every host.
inline constexpr bool kLittleEndianHost = ByteOrder::kNative == ByteOrder::kLittle;
NUMCAST_LANES std::uint16_t Read16(const std::byte* in) {
  return static_cast<std::uint16_t>(static_cast<int>(in[0]) | static_cast<int>(in[1]) << 8);
}
NUMCAST_LANES std::int32_t Read32(const std::byte* in) {
  return static_cast<std::int32_t>(Read16(in) | std::uint32_t{Read16(in + 2)} << 16);
}
NUMCAST_LANES void Write16(std::int32_t value, std::byte* out) {
  const auto bits = static_cast<std::uint16_t>(value);
  const auto little = kLittleEndianHost ? bits : static_cast<std::uint16_t>(bits << 8 | bits >> 8);
  std::memcpy(out, &little, sizeof little);
}

// The f16 scales of a batch, and the multipliers that give its elements. As in ggml, those come
// from the scales before they are rounded.
template <std::size_t kCount>
struct HalfScales {
  // Returns them as they are held.
  NUMCAST_LANES Floats Set(Floats wanted, std::size_t first) {
    const Floats scales = HeldToHalf(wanted);
    StoreHalves(scales, halves + first);
    multipliers.Set(Inverse(scales), first);
    return scales;
  }

  std::uint16_t halves[kCount];
  Column<kCount> multipliers;
};

// The divisions of one vector of scales take long, so the simple encoders start several together.
inline constexpr std::size_t kSimpleBatch = 4 * kLaneCount;

// Applies `map` to the Bytes of one or more Codes.
template <typename Function, typename... Operands>
NUMCAST_LANES Codes Map(const Function& map, const Operands&... operands) {
  Codes codes;
  NUMCAST_LANES_UNROLL(2)
  for (std::size_t i = 0; i < kCodeParts; ++i) {
    codes.parts[i] = static_cast<CodePart>(map(operands.parts[i]...));
  }
  return codes;
}

NUMCAST_LANES Codes operator|(const Codes& a, const Codes& b) {
  return Map([](Bytes x, Bytes y) NUMCAST_LANES_LAMBDA { return x | y; }, a, b);
}
NUMCAST_LANES Codes operator+(const Codes& codes, int addend) {
  return Map([=](Bytes v) NUMCAST_LANES_LAMBDA { return v + BytesOf(addend); }, codes);
}
NUMCAST_LANES Codes Held(const Codes& codes, int least, int most) {
  return Map([=](Bytes v)
                 NUMCAST_LANES_LAMBDA { return Min(Max(v, BytesOf(least)), BytesOf(most)); },
             codes);
}
NUMCAST_LANES Codes MoveBits(const Codes& codes, int from, int width, int to) {
  return Map([=](Bytes v) NUMCAST_LANES_LAMBDA { return MoveBits(v, from, width, to); }, codes);
}
NUMCAST_LANES Codes LookUp(const std::int8_t (&table)[16], const Codes& codes) {
  return Map([&](Bytes v) NUMCAST_LANES_LAMBDA { return LookUp(table, v); }, codes);
}

// The 64 pair bytes of a block of 256 hold two bits of each element, those from `bit` on. Each 32
// bytes serve four runs of 32 elements, the first in their lowest bits.
NUMCAST_LANES void StorePairs(const Codes (&runs)[8], int bit, std::byte* out) {
  for (std::size_t i = 0; i < 8; i += 4, out += kCodeCount) {
    StoreCodes(MoveBits(runs[i], bit, 2, 0) | MoveBits(runs[i + 1], bit, 2, 2) |
                   MoveBits(runs[i + 2], bit, 2, 4) | MoveBits(runs[i + 3], bit, 2, 6),
               out);
  }
}
// The pairs of one run, in the lowest bits.
NUMCAST_LANES Codes LoadPairs(const std::byte* in, std::size_t run) {
  return MoveBits(LoadCodes(in + run / 4 * kCodeCount), static_cast<int>(run % 4 * 2), 2, 0);
}

// The Codes of 32 values. element(x, i) takes those from i on, and gives Ints.
template <typename Element>
NUMCAST_LANES Codes ToCodes(const std::byte* in, const Element& element) {
  return Narrow([&](std::size_t i) NUMCAST_LANES_LAMBDA { return element(LoadFloats(in, i), i); });
}

// Writes 32 values. value(q, i) takes the elements from i on, as Floats.
template <typename Value>
NUMCAST_LANES void ToValues(const Codes& codes, std::byte* out, const Value& value) {
  NUMCAST_LANES_UNROLL(8)
  for (std::size_t i = 0; i < kCodeCount; i += kLaneCount) {
    StoreFloats(value(ToFloats(Widen(codes, i)), i), out, i);
  }
}

// The same with a scale for the first 16 elements, and one for the rest.
NUMCAST_LANES void ToScaledValues(const Codes& codes, Floats first, Floats second, std::byte* out) {
  ToValues(codes, out, [=](Floats q, std::size_t i) NUMCAST_LANES_LAMBDA {
    return q * (i < kCodeCount / 2 ? first : second);
  });
}

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_FIELDS_H_
