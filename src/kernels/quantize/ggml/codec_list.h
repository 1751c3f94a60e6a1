// Runs the codecs over arrays, and deals with the values and scales that they refuse.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_CODEC_LIST_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_CODEC_LIST_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "kernels/quantize/ggml/codecs.h"
#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/fp4_codecs.h"
#include "kernels/quantize/ggml/grids/codec.h"
#include "kernels/quantize/ggml/integer_codecs.h"
#include "kernels/quantize/ggml/iq4_nl_codec.h"
#include "kernels/quantize/ggml/iq4_xs_codec.h"
#include "kernels/quantize/ggml/low_bit_codecs.h"
#include "kernels/quantize/ggml/offset_k_codec.h"
#include "kernels/quantize/ggml/q2_k_codec.h"
#include "kernels/quantize/ggml/q3_k_codec.h"
#include "kernels/quantize/ggml/q6_k_codec.h"
#include "kernels/quantize/ggml/row_weighted_encoders.h"
#include "kernels/quantize/ggml/weights.h"

namespace numcast::internal::ggml {
namespace {

inline constexpr std::size_t kMostBlockValues = 256;
inline constexpr std::int32_t kQuietNaN = 0x7fc00000;

struct UnusualRules {
  std::size_t values, bytes;
  std::int32_t limit;
  NaNMark nan;
  GgmlKernel encode;
};

// A block with NaN or infinity becomes NaN, and gives false. Any other is held to the limit.
inline bool HoldBlock(const UnusualRules& rules, const std::byte* in, std::int32_t* held,
                      std::byte* out) {
  Ints largest = IntsOf(0);
  for (std::size_t i = 0; i < rules.values; i += kLaneCount) {
    const Ints bits = LoadInts(in, i), magnitude = bits & kMagnitudeBits;
    largest = Max(largest, magnitude);
    StoreInts((bits & kSignBit) | Min(magnitude, IntsOf(rules.limit)), held, i);
  }
  if (!Any(largest > kMaxFinite)) return true;
  std::memset(out, 0, rules.bytes);
  std::memcpy(out + rules.nan.offset, rules.nan.bytes, rules.nan.size);
  return false;
}

inline void EncodeUnusual(const UnusualRules& rules, const std::byte* in, std::byte* out,
                          std::size_t blocks) {
  for (; blocks > 0; --blocks, in += rules.values * sizeof(float), out += rules.bytes) {
    std::int32_t held[kMostBlockValues];
    if (HoldBlock(rules, in, held, out))
      rules.encode(reinterpret_cast<const std::byte*>(held), out, 1);
  }
}

template <typename Codec>
NUMCAST_LANES_OWN_FRAME void Encode(const std::byte* in, std::byte* out, std::size_t blocks) {
  static_assert(Codec::kValues <= kMostBlockValues);
  static constexpr UnusualRules kRules = {Codec::kValues, Codec::kBytes, Codec::kLimit, Codec::kNaN,
                                          Encode<Codec>};
  while (blocks > 0) {
    const std::size_t batch = blocks < Codec::kBatchBlocks ? blocks : Codec::kBatchBlocks;
    // A batch reads its values in a burst, so the work on it is the time to fetch the next.
    const std::size_t lookahead = blocks > batch ? batch * Codec::kValueBytes : 0;
    if (!Codec::Encode(in, out, batch, lookahead)) EncodeUnusual(kRules, in, out, batch);
    in += batch * Codec::kValueBytes;
    out += batch * Codec::kBytes;
    blocks -= batch;
  }
}

// `mean_squares` are those of each block's row, and only Variance::kOfRow has them.
template <typename Codec>
void EncodeWithImportance(const std::byte* in, const float* importance, const float* mean_squares,
                          std::byte* out, std::size_t blocks) {
  static constexpr UnusualRules kRules = {Codec::kValues, Codec::kBytes, Codec::kLimit, Codec::kNaN,
                                          nullptr};
  constexpr std::size_t kBatch = kSearchValues / Codec::kValues;
  for (std::size_t first = 0; first < blocks; first += kBatch) {
    const std::size_t batch = blocks - first < kBatch ? blocks - first : kBatch;
    const Groups<Codec::kValues> values = {in + first * Codec::kValueBytes, batch};
    Weighting weighting = {importance + first * Codec::kValues, nullptr, Codec::kValues};
    [[maybe_unused]] float variances[kBatch] = {};
    if constexpr (Codec::kVariance == Variance::kOfRow) {
      weighting.variances = mean_squares + first;
    } else if constexpr (Codec::kVariance != Variance::kNone) {
      constexpr float kMultiple = Codec::kVariance == Variance::kTwiceOfBlock ? 2 : 1;
      AddSquares(values, Codec::kValues, kMultiple / Codec::kValues, variances);
      weighting.variances = variances;
    }
    if (Codec::EncodeWeighted(values.in, weighting, out + first * Codec::kBytes, batch)) continue;
    for (std::size_t i = 0; i < batch; ++i) {
      std::int32_t held[Codec::kValues];
      std::byte* const block = out + (first + i) * Codec::kBytes;
      if (HoldBlock(kRules, values[i], held, block)) {
        Codec::EncodeWeighted(reinterpret_cast<const std::byte*>(held), weighting.From(i), block,
                              1);
      }
    }
  }
}

template <typename Codec>
constexpr GgmlCodec WithImportance(GgmlCodec codec) {
  if constexpr (Codec::kVariance == Variance::kOfRow) {
    codec.by_rows = {AddSquaresOfRows, EncodeWithImportance<Codec>};
  } else if constexpr (Codec::kVariance != Variance::kUnweighted) {
    codec.encode_weighted = [](const std::byte* in, const float* importance, std::byte* out,
                               std::size_t blocks) {
      EncodeWithImportance<Codec>(in, importance, nullptr, out, blocks);
    };
  }
  return codec;
}

template <typename Codec>
void EncodeFew(const std::byte* in, std::byte* out, std::size_t blocks) {
  const bool is_done = blocks == 1   ? Codec::template EncodeFew<1>(in, out, 1)
                       : blocks == 2 ? Codec::template EncodeFew<2>(in, out, 2)
                       : blocks == 3 ? Codec::template EncodeFew<4>(in, out, 3)
                                     : Codec::template EncodeFew<4>(in, out, 4);
  if (!is_done) Encode<Codec>(in, out, blocks);
}

template <typename Codec>
constexpr GgmlKernel FewEncoderOf() {
  if constexpr (Codec::kEncodesFew) return EncodeFew<Codec>;
  return nullptr;
}

template <typename Codec>
void Decode(const std::byte* in, std::byte* out, std::size_t blocks) {
  for (; blocks > 0; --blocks, in += Codec::kBytes, out += Codec::kValueBytes) {
    if (Codec::Decode(in, out)) continue;
    for (std::size_t i = 0; i < Codec::kValues; i += kLaneCount) {
      StoreInts(IntsOf(kQuietNaN), out, i);
    }
  }
}

template <std::size_t kRow>
constexpr GgmlCodec CodecOfRow() {
  if constexpr (HasGrid(kGgmlTypes[kRow].code)) {
    using Codec = GridCodec<kGgmlTypes[kRow].code>;
    return Codec::Listed(Decode<Codec>);
  } else {
    using Codec = CodecFor<kGgmlTypes[kRow].code>;
    constexpr bool kUsesFloatUnit = kIsa != Isa::kReference;
    using X86Codec = typename X86CodecFor<kGgmlTypes[kRow].code>::Type;
    using WeightedCodec = typename WeightedCodecFor<kGgmlTypes[kRow].code>::Type;
    return WithImportance<WeightedCodec>({{Encode<Codec>, Encode<X86Codec>},
                                          {FewEncoderOf<Codec>(), FewEncoderOf<X86Codec>()},
                                          Decode<Codec>,
                                          kUsesFloatUnit ? FloatUse::kMode : FloatUse::kNone,
                                          kUsesFloatUnit ? Codec::kDecodeUse : FloatUse::kNone});
  }
}

template <std::size_t... kRow>
constexpr GgmlCodecs ListCodecs(std::index_sequence<kRow...>) {
  return {{CodecOfRow<kRow>()...}};
}

inline constexpr GgmlCodecs kCodecs = ListCodecs(std::make_index_sequence<std::size(kGgmlTypes)>());

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_CODEC_LIST_H_
