// Q2_K. Each group of 16 has a scale and an offset, as 4-bit factors of the block's.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_Q2_K_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_Q2_K_CODEC_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/unsigned_factors.h"

namespace numcast::internal::ggml {
namespace {

template <int kCode>
struct TwoBitK : TwoLevelLines<kCode, TwoBitK<kCode>> {
  static constexpr std::size_t kGroups = 16;
  using Factors = Multiples<kGroups, 15>;
  static constexpr std::size_t kPairsAt = 16, kUnitsAt = 80;
  static constexpr NaNMark kNaN = {kUnitsAt, 2, {0x00, 0x7e}};
  static constexpr LineSearch kSearch = {3, -0.5f, 0.1f, 16};
  static constexpr Error kError = Error::kAbsolute;
  static constexpr Variance kVariance = Variance::kOfBlock;

  NUMCAST_LANES static StoredLine LineOf(const Units& units, std::byte factors) {
    return units.Times(static_cast<int>(factors) & 15, static_cast<int>(factors) >> 4);
  }

  NUMCAST_LANES static void WriteBlock(const std::byte* in, const Lines& lines, std::size_t first,
                                       const Factors* factors, bool /*weighs*/, std::byte* out) {
    Write16(factors[0].unit, out + kUnitsAt);
    Write16(factors[1].unit, out + kUnitsAt + 2);
    for (std::size_t i = 0; i < kGroups; ++i) {
      out[i] = static_cast<std::byte>(factors[0].of[i] | factors[1].of[i] << 4);
    }
    const Units units(out + kUnitsAt);
    Codes codes[kGroups / 2];
    for (std::size_t run = 0; run < kGroups / 2; ++run, in += kCodeCount * sizeof(float)) {
      const StoredLine pair[] = {LineOf(units, out[2 * run]), LineOf(units, out[2 * run + 1])};
      codes[run] = ToCodes(in, [&](Floats x, std::size_t i) NUMCAST_LANES_LAMBDA {
        return pair[i / 16].Elements(x, kSearch.top, lines, first + 2 * run + i / 16);
      });
    }
    StorePairs(codes, 0, out + kPairsAt);
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!Units::AreFinite(in + kUnitsAt)) return false;
    const Units units(in + kUnitsAt);
    NUMCAST_LANES_UNROLL(8)
    for (std::size_t run = 0; run < kGroups / 2; ++run, out += kCodeCount * sizeof(float)) {
      const StoredLine low = LineOf(units, in[2 * run]), high = LineOf(units, in[2 * run + 1]);
      ToValues(LoadPairs(in + kPairsAt, run), out,
               [=](Floats q, std::size_t i)
                   NUMCAST_LANES_LAMBDA { return i < 16 ? low.Value(q) : high.Value(q); });
    }
    return true;
  }
};

template <>
struct CodecFor<10> : TwoBitK<10> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_Q2_K_CODEC_H_
