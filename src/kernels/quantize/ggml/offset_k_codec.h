// Q4_K and Q5_K. Each group of 32 has a scale and an offset, as 6-bit factors of the block's.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_OFFSET_K_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_OFFSET_K_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/unsigned_factors.h"

namespace numcast::internal::ggml {
namespace {

template <int kCode, int kBits>
struct OffsetK : TwoLevelLines<kCode, OffsetK<kCode, kBits>> {
  static constexpr std::size_t kGroups = 8;
  using Factors = Multiples<kGroups, 63>;
  static constexpr std::size_t kFactorsAt = 4, kSharedAt = 12, kFifthBitsAt = 16;
  static constexpr std::size_t kNibblesAt = kBits == 5 ? 48 : 16;
  static constexpr LineSearch kSearch = kBits == 5 ? LineSearch{31, -0.5f, 0.1f, 16}  //
                                                   : LineSearch{15, -1, 0.1f, 21};
  static constexpr Error kError = Error::kSquared;
  static constexpr Variance kVariance = Variance::kTwiceOfBlock;

  // `which` is 0 for the scales and 1 for the depths. The first four factors each have a byte. The
  // top two bits of the others are above them, and their low four bits are in the shared bytes.
  NUMCAST_LANES static void WriteFactors(const Factors& factors, int most, std::size_t which,
                                         std::byte* out) {
    Write16(factors.unit, out + 2 * which);
    const auto of = [&](std::size_t i) { return factors.of[i] < most ? factors.of[i] : most; };
    for (std::size_t i = 0; i < 4; ++i) {
      out[kFactorsAt + 4 * which + i] = static_cast<std::byte>(of(i) | (of(i + 4) >> 4) << 6);
      out[kSharedAt + i] |= static_cast<std::byte>((of(i + 4) & 15) << 4 * which);
    }
  }
  NUMCAST_LANES static int ReadFactor(const std::byte* in, std::size_t which, std::size_t i) {
    const int own = static_cast<int>(in[kFactorsAt + 4 * which + i % 4]);
    if (i < 4) return own & 63;
    return (own >> 6) << 4 | (static_cast<int>(in[kSharedAt + i % 4]) >> 4 * which & 15);
  }

  NUMCAST_LANES static void WriteBlock(const std::byte* in, const Lines& lines, std::size_t first,
                                       const Factors* factors, bool weighs, std::byte* out) {
    // With importance, ggml lets the byte of a negative Q4_K factor spill into another factor.
    const int most = weighs && kBits == 4 ? 255 : 63;
    std::memset(out + kSharedAt, 0, 4);
    WriteFactors(factors[0], most, 0, out);
    WriteFactors(factors[1], most, 1, out);

    const Units units(out);
    Codes codes[kGroups];
    for (std::size_t i = 0; i < kGroups; ++i, in += kCodeCount * sizeof(float)) {
      const StoredLine line = units.Times(ReadFactor(out, 0, i), ReadFactor(out, 1, i));
      codes[i] = ToCodes(in, [&](Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
        return line.Elements(x, kSearch.top, lines, first + i);
      });
    }
    Codes fifth_bits = {};
    for (int i = 0; i < 8; i += 2) {
      const Codes &even = codes[i], &odd = codes[i + 1];
      StoreCodes(MoveBits(even, 0, 4, 0) | MoveBits(odd, 0, 4, 4), out + kNibblesAt + 16 * i);
      fifth_bits = fifth_bits | MoveBits(even, 4, 1, i) | MoveBits(odd, 4, 1, i + 1);
    }
    if constexpr (kBits == 5) StoreCodes(fifth_bits, out + kFifthBitsAt);
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!Units::AreFinite(in)) return false;
    const Units units(in);
    std::byte head[kFifthBitsAt];  // The compiler cannot tell that `out` leaves `in` alone.
    std::memcpy(head, in, sizeof head);
    NUMCAST_LANES_UNROLL(8)
    for (std::size_t i = 0; i < kGroups; ++i, out += kCodeCount * sizeof(float)) {
      const int group = static_cast<int>(i);
      Codes codes = MoveBits(LoadCodes(in + kNibblesAt + i / 2 * 32), group % 2 * 4, 4, 0);
      if constexpr (kBits == 5) codes = codes | MoveBits(LoadCodes(in + kFifthBitsAt), group, 1, 4);
      const StoredLine line = units.Times(ReadFactor(head, 0, i), ReadFactor(head, 1, i));
      ToValues(codes, out,
               [=](Floats q, std::size_t) NUMCAST_LANES_LAMBDA { return line.Value(q); });
    }
    return true;
  }
};

template <>
struct CodecFor<12> : OffsetK<12, 4> {};
template <>
struct CodecFor<13> : OffsetK<13, 5> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_OFFSET_K_CODEC_H_
