// Two kinds of cast between tensors that StridedCast is too slow for, or cannot do.
#ifndef NUMCAST_OPS_TENSOR_SPECIAL_CASTS_H_
#define NUMCAST_OPS_TENSOR_SPECIAL_CASTS_H_

#include <cstddef>

#include "engine/route.h"
#include "numcast/tensor.h"
#include "ops/tensor/layout.h"

namespace numcast::internal {

// The whole of Cast for a small tensor with long, contiguous rows, whose checks and planning would
// take longer than its values. False, with nothing written, for any other and for all that fail.
bool CastSmallTensor(const TensorView& from, const MutableTensorView& to,
                     const CastOptions& options);

// For checked layouts of whole bytes that have no shape in common. The values pass through dense
// buffers. The caller sets up the environment that the route asks for.
void CastInRuns(const Route& route, const Layout& from, const std::byte* source, const Layout& to,
                std::byte* target, RandomStream random);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_SPECIAL_CASTS_H_
