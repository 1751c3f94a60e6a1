// Q6_K. Each group of 16 has a signed 8-bit factor of the block's scale.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_Q6_K_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_Q6_K_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/signed_factors.h"
#include "kernels/quantize/ggml/symmetric_search.h"

namespace numcast::internal::ggml {
namespace {

template <int kCode>
struct SixBitK : Layout<kCode> {
  using Block = Layout<kCode>;
  using Factors = SignedFactors<128>;
  static constexpr std::size_t kGroups = Factors::kGroups;
  static constexpr std::size_t kBatchBlocks = kSearchValues / Block::kValues;
  static constexpr std::size_t kTopBitsAt = 128, kFactorsAt = 192, kScaleAt = 208;
  static constexpr NaNMark kNaN = {kScaleAt, 2, {0x00, 0x7e}};
  static constexpr FloatUse kDecodeUse = FloatUse::kNone;
  static constexpr Variance kVariance = Variance::kNone;

  NUMCAST_LANES static bool Encode(const std::byte* in, std::byte* out, std::size_t blocks,
                                   std::size_t /*lookahead*/) {
    return EncodeWeighted(in, {}, out, blocks);
  }

  NUMCAST_LANES_OWN_FRAME static bool EncodeWeighted(const std::byte* in,
                                                     const Weighting& weighting, std::byte* out,
                                                     std::size_t blocks) {
    Winners winners;
    if (!SearchSymmetric<32>(Groups<16>{in, blocks * kGroups}, weighting, winners)) return false;
    for (std::size_t i = 0; i < blocks; ++i, in += Block::kValueBytes, out += Block::kBytes) {
      WriteBlock(in, winners, i * kGroups, out);
    }
    return true;
  }

  NUMCAST_LANES static void WriteBlock(const std::byte* in, const Winners& winners,
                                       std::size_t first, std::byte* out) {
    const Floats peak = Factors::PeakOf(winners.scales.lanes + first);
    if (Any(Abs(peak) < kNegligible)) {
      std::memset(out, 0, Block::kBytes);
      return;
    }
    const Floats multiplier = -128.0f / peak;
    const Factors factors(winners.scales.lanes + first, 1.0f / multiplier, multiplier);
    Write16(factors.half, out + kScaleAt);
    for (std::size_t i = 0; i < kGroups; ++i) {
      out[kFactorsAt + i] = static_cast<std::byte>(factors.of[i]);
    }

    const auto searched = [&](std::size_t group, Floats x, std::size_t) NUMCAST_LANES_LAMBDA {
      return winners.Elements<32>(first + group, x);
    };
    Codes codes[kGroups / 2];
    factors.ToElements<32>(in, searched, codes);
    for (std::size_t i = 0; i < 2; ++i) {
      const Codes* const run = codes + 4 * i;
      StoreCodes(MoveBits(run[0], 0, 4, 0) | MoveBits(run[2], 0, 4, 4), out + 64 * i);
      StoreCodes(MoveBits(run[1], 0, 4, 0) | MoveBits(run[3], 0, 4, 4), out + 64 * i + 32);
    }
    StorePairs(codes, 4, out + kTopBitsAt);
  }

  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    if (!IsFiniteHalf(Read16(in + kScaleAt))) return false;
    const Floats unit = FromHalf(Read16(in + kScaleAt));
    // The factors are the second half of these 32 bytes.
    const Codes factors = LoadCodes(in + kFactorsAt - kGroups);
    Column<kGroups> scales;
    NUMCAST_LANES_UNROLL(4)
    for (std::size_t i = 0; i < kGroups; i += kLaneCount) {
      scales.Set(unit * ToFloats(Widen(factors, kGroups + i)), i);
    }
    for (std::size_t half = 0; half < 2; ++half) {
      const Codes top_bits = LoadCodes(in + kTopBitsAt + 32 * half);
      NUMCAST_LANES_UNROLL(4)
      for (std::size_t run = 0; run < 4; ++run, out += kCodeCount * sizeof(float)) {
        const int k = static_cast<int>(run);
        const Codes nibbles = MoveBits(LoadCodes(in + 64 * half + run % 2 * 32), k / 2 * 4, 4, 0);
        const std::size_t group = 8 * half + 2 * run;
        ToScaledValues((nibbles | MoveBits(top_bits, 2 * k, 2, 4)) + -32, scales[group],
                       scales[group + 1], out);
      }
    }
    return true;
  }
};

template <>
struct CodecFor<14> : SixBitK<14> {};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_Q6_K_CODEC_H_
