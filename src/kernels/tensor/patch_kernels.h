// Moves a patch of elements between a strided tensor and dense scratch rows.
#ifndef NUMCAST_KERNELS_TENSOR_PATCH_KERNELS_H_
#define NUMCAST_KERNELS_TENSOR_PATCH_KERNELS_H_

#include <cstddef>

#include "platform/isa.h"

namespace numcast::internal {

// Element (r, c) is at r * row_step + c * column_step in the tensor, and at r * pitch + c in the
// scratch. All three count elements.
struct Patch {
  std::ptrdiff_t rows;
  std::ptrdiff_t columns;
  std::ptrdiff_t row_step;
  std::ptrdiff_t column_step;
  std::ptrdiff_t pitch;
};

// Rows of one length, a fixed number of bytes apart on each side.
struct Rows {
  const std::byte* in;
  std::byte* out;
  std::ptrdiff_t in_step, out_step;
  std::ptrdiff_t count;
};

// Gather and scatter return false, having done nothing, for a patch that they have no vector code
// for. `element_size` is in bytes.
struct PatchKernels {
  template <Isa kIsa>
  static const PatchKernels& For();

  bool (*gather)(int element_size, const Patch& patch, const std::byte* tensor, std::byte* scratch);
  bool (*scatter)(int element_size, const Patch& patch, const std::byte* scratch,
                  std::byte* tensor);
  // For rows of `size` bytes, at least 64. Source and target are the same or do not overlap.
  void (*copy_rows)(const Rows& rows, std::ptrdiff_t size);
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_TENSOR_PATCH_KERNELS_H_
