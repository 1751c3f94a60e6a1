// The one signature of the kernels that map up to three arrays to one, element by element.
#ifndef NUMCAST_KERNELS_ELEMENTWISE_H_
#define NUMCAST_KERNELS_ELEMENTWISE_H_

#include <cstddef>

namespace numcast::internal {

// `count` is a positive multiple of kBatchValues, and the array with the widest elements is a
// multiple of 64 bytes long. Unused operands are null. Nothing is aligned, and `out` may equal an
// operand whose elements are equally wide. The results of padding are dropped.
using ElementwiseKernel = void (*)(const std::byte* a, const std::byte* b, const std::byte* c,
                                   std::byte* out, std::size_t count, const void* parameters);

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_ELEMENTWISE_H_
