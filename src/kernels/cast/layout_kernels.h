// Kernels that move bits and round nothing. Arrays of them are indexed by WidthIndex.
#ifndef NUMCAST_KERNELS_CAST_LAYOUT_KERNELS_H_
#define NUMCAST_KERNELS_CAST_LAYOUT_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/cast/cast_kernel.h"
#include "platform/isa.h"

namespace numcast::internal {

// The widths of the values that can share bytes.
inline constexpr int kPackedBits[] = {1, 2, 4, 6};
// By that row, and by whether the stream starts at the highest bit.
using PackingKernels = CastKernel[std::size(kPackedBits)][2];

struct LayoutKernels {
  std::size_t vector_bytes;

  // Between a stream of bits and one value a byte.
  // Packing ignores a byte's high bits. Like swap_bytes, these read no parameter.
  PackingKernels unpack;
  PackingKernels pack;
  CastKernel swap_bytes[4];

  // [source is signed][source][target][clamps]. Byte results are masked to the target's width.
  CastKernel resize_integer[2][4][4][2];
  CastKernel to_pred[4];
  CastKernel saturate_infinity[4];  // For a float target with an infinity.
  CastKernel clear_nan_signs[4];    // After saturating.
  CastKernel take_real_parts[4];    // `count` is of results.
  CastKernel add_imaginary_parts[4];

  // The bits of `count` values, the first of which has this index. It writes up to kBatchValues
  // more, and returns where the first one is.
  const std::uint16_t* (*fill_random)(std::uint64_t seed, std::uint64_t first_index,
                                      std::size_t count, std::uint16_t* buffer);

  // For the elements that do not fill a batch. A padded buffer is a multiple of 64 bytes long.
  void (*copy_to_padded)(const std::byte* in, std::size_t size, std::byte* out);
  void (*copy_from_padded)(const std::byte* in, std::size_t size, std::byte* out);

  // Copies past the cache. `out` and `size` are multiples of 64. Finish with stream_fence.
  void (*stream)(const std::byte* in, std::byte* out, std::size_t size);
  void (*stream_fence)();

  template <Isa kIsa>
  static const LayoutKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_CAST_LAYOUT_KERNELS_H_
