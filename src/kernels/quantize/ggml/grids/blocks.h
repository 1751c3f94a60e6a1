// The parts of the grid types' codecs that compute with integers alone. They are compiled once, and
// so give the same bytes on every back end.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_BLOCKS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_BLOCKS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/grids/types.h"

namespace numcast::internal::grids {

// Value i is d multiples[i / 16] levels[i] / 2^scale_shift, negated where signs[i] is -1 and not 0.
// The types with offsets leave the signs unset.
struct UnpackedBlock {
  alignas(32) std::int8_t levels[kBlockValues];
  std::int8_t signs[kBlockValues];
  std::int32_t multiples[kBlockValues / 16];
  std::uint16_t d;
};

// For each index of kGridTypes.
template <std::size_t kIndex>
struct Unpacker {
  static void Unpack(const std::byte* in, UnpackedBlock& block);
};

template <std::size_t kIndex>
struct Searcher {
  // A WeightedGgmlKernel. Null `weights` stand for equal ones.
  static void EncodeWeighted(const std::byte* in, const float* weights, std::byte* out,
                             std::size_t blocks);
  static void Encode(const std::byte* in, std::byte* out, std::size_t blocks);
};

}  // namespace numcast::internal::grids

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_BLOCKS_H_
