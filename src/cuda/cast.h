// A cast whose arguments have been checked, and the kernels of each path.
#ifndef NUMCAST_CUDA_CAST_H_
#define NUMCAST_CUDA_CAST_H_

#include <cstddef>
#include <optional>

#include "cuda/kernel.h"

namespace numcast::cuda {

struct CastCall {
  ArrayView from;
  MutableArrayView to;
  cudaStream_t stream;
  CastOptions options;
  Seed seed;
};

// cast.cu: any encodings, alignment and mode, by the rules of numcast::core.
Status CastGenerally(const CastCall& call, std::size_t first, std::size_t count);

// hot_casts.cu. It gives nothing for a call that it cannot take.
std::optional<Status> CastQuickly(const CastCall& call);

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_CAST_H_
