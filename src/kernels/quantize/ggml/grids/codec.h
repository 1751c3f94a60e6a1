// The codecs of the grid types. Only the last step of decoding depends on the back end.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_CODEC_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_CODEC_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/quantize/ggml/fields.h"
#include "kernels/quantize/ggml/grids/blocks.h"
#include "kernels/quantize/ggml/grids/types.h"

namespace numcast::internal::ggml {
namespace {

constexpr bool HasGrid(int code) {
  return grids::GridTypeIndex(code) < std::size(grids::kGridTypes);
}

template <int kCode>
struct GridCodec : Layout<kCode> {
  static constexpr std::size_t kIndex = grids::GridTypeIndex(kCode);
  static constexpr bool kHasSigns = !grids::kGridTypes[kIndex].has_offsets();
  static constexpr float kUnit = 1.0f / (1 << grids::kGridTypes[kIndex].scale_shift);

  static constexpr GgmlCodec Listed(GgmlKernel decode) {
    using Searcher = grids::Searcher<kIndex>;
    GgmlCodec codec = {
        {Searcher::Encode, Searcher::Encode}, {}, decode, FloatUse::kNone, FloatUse::kNone};
    codec.encode_weighted = Searcher::EncodeWeighted;
    codec.needs_importance = grids::kGridTypes[kIndex].importance == grids::Importance::kNeeded;
    return codec;
  }

  // Every product is exact and normal, whatever the floating-point environment.
  NUMCAST_LANES static bool Decode(const std::byte* in, std::byte* out) {
    grids::UnpackedBlock block;
    grids::Unpacker<kIndex>::Unpack(in, block);
    if (!IsFiniteHalf(block.d)) return false;
    const Floats unit = FromHalf(block.d) * kUnit;
    Column<grids::kBlockValues / 16> scales;
    for (std::size_t i = 0; i < grids::kBlockValues / 16; i += kLaneCount) {
      scales.Set(ToFloats(LoadInts(block.multiples, i)) * unit, i);
    }
    for (std::size_t i = 0; i < grids::kBlockValues; i += kCodeCount) {
      Codes codes = LoadCodes(reinterpret_cast<const std::byte*>(block.levels + i));
      if constexpr (kHasSigns) {
        codes =
            Map([](Bytes level, Bytes sign) NUMCAST_LANES_LAMBDA { return (level ^ sign) - sign; },
                codes, LoadCodes(reinterpret_cast<const std::byte*>(block.signs + i)));
      }
      ToScaledValues(codes, scales[i / 16], scales[i / 16 + 1], out + i * sizeof(float));
    }
    return true;
  }
};

}  // namespace
}  // namespace numcast::internal::ggml

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_CODEC_H_
