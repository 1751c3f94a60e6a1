// Copies patches between a tensor of any layout and scratch rows that a flat cast can use.
#ifndef NUMCAST_OPS_TENSOR_GATHER_H_
#define NUMCAST_OPS_TENSOR_GATHER_H_

#include <cstddef>
#include <cstdint>

#include "kernels/tensor/patch_kernels.h"
#include "numcast/encoding.h"

namespace numcast::internal {

// In the scratch, a packed value has a byte.
constexpr Encoding ScratchEncoding(Encoding encoding) {
  return Canonical({encoding.type, encoding.order, Packing::kOnePerByte});
}

// The patch starts at element `first` of `tensor`. Scatter leaves every other bit as it is.
void Gather(Isa isa, Encoding encoding, const Patch& patch, const std::byte* tensor,
            std::int64_t first, std::byte* scratch);
void Scatter(Isa isa, Encoding encoding, const Patch& patch, const std::byte* scratch,
             std::byte* tensor, std::int64_t first);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_GATHER_H_
