// The encoders and decoders of the rows of kGgmlTypes. numcast/ggml_types.h has the layouts.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_

#include <cstddef>
#include <iterator>

#include "kernels/cast/cast_kernel.h"
#include "numcast/ggml_types.h"
#include "platform/isa.h"

namespace numcast::internal {

// Converts any number of whole blocks, from or to f32 values in the host's byte order. It touches
// no byte outside them. The arrays need no alignment, and must not overlap.
using GgmlKernel = void (*)(const std::byte* in, std::byte* out, std::size_t blocks);
// The same encoding with importance. `weights` has a finite weight of at least 0 for each value.
using WeightedGgmlKernel = void (*)(const std::byte* in, const float* weights, std::byte* out,
                                    std::size_t blocks);

inline constexpr std::size_t kFewBlocks = 4;

struct GgmlCodec {
  GgmlKernel encode[2];      // By GgmlEncoder.
  GgmlKernel encode_few[2];  // For 1 to kFewBlocks blocks, where that is quicker. Otherwise null.
  GgmlKernel decode;
  FloatUse encode_use, decode_use;  // kMode asks for a FloatEnvironment that rounds to nearest.
  WeightedGgmlKernel encode_weighted = nullptr;  // Null if the type ignores importance.
  // Whether checked calls refuse to quantize without importance. Unchecked ones run `encode`.
  bool needs_importance = false;
};

struct GgmlCodecs {
  GgmlCodec codecs[std::size(kGgmlTypes)];  // A row without a codec has null kernels.

  template <Isa kIsa>
  static const GgmlCodecs& For();
};

// For a row of kGgmlTypes that has one. `isa` is at most BestIsa().
const GgmlCodec& GgmlCodecOf(const GgmlType& type, Isa isa);

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_
