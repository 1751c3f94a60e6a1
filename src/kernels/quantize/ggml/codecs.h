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

// For the types whose weights also depend on the mean square of a value's whole row.
struct RowWeightedKernels {
  static constexpr std::size_t kPieceValues = 256;

  // Adds the squares of the first `length` values of each piece, in order, to that piece's sum. The
  // pieces are kPieceValues apart, and `length` is whole blocks.
  void (*add_squares)(const std::byte* in, std::size_t pieces, std::size_t length, float* sums);
  // As a WeightedGgmlKernel, with the mean square of each block's row.
  void (*encode)(const std::byte* in, const float* weights, const float* mean_squares,
                 std::byte* out, std::size_t blocks);
};

inline constexpr std::size_t kFewBlocks = 4;

struct GgmlCodec {
  GgmlKernel encode[2];      // By GgmlEncoder.
  GgmlKernel encode_few[2];  // For 1 to kFewBlocks blocks, where that is quicker. Otherwise null.
  GgmlKernel decode;
  FloatUse encode_use, decode_use;  // kMode asks for a FloatEnvironment that rounds to nearest.
  // A type that takes importance has this or `by_rows`.
  WeightedGgmlKernel encode_weighted = nullptr;
  // Whether checked calls refuse to quantize without importance. Unchecked ones run `encode`.
  bool needs_importance = false;
  RowWeightedKernels by_rows = {};

  constexpr bool takes_importance() const {
    return encode_weighted != nullptr || by_rows.encode != nullptr;
  }
};

struct GgmlCodecs {
  GgmlCodec codecs[std::size(kGgmlTypes)];

  template <Isa kIsa>
  static const GgmlCodecs& For();
};

// For a row of kGgmlTypes. `isa` is at most BestIsa().
const GgmlCodec& GgmlCodecOf(const GgmlType& type, Isa isa);

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_
