// The elements and scales that have hot kernels.
#ifndef NUMCAST_CUDA_HOT_SCHEMES_H_
#define NUMCAST_CUDA_HOT_SCHEMES_H_

#include <cstddef>
#include <iterator>

#include "cuda/matrix.h"

namespace numcast::cuda {

struct HotScheme {
  Type element, scale;
  unsigned most_lanes;  // That hold one tile. With more than two, a block can hold one too.
  bool has_stochastic;
};

inline constexpr HotScheme kHotSchemes[] = {
    {Type::kF8E4M3FN, Type::kF32, 32, true},       {Type::kF8E5M2, Type::kF32, 32, true},
    {Type::kF8E4M3FNUZ, Type::kF32, 32, false},    {Type::kS8, Type::kF32, 32, false},
    {Type::kF8E4M3FN, Type::kF8E8M0FNU, 32, true}, {Type::kF8E5M2, Type::kF8E8M0FNU, 32, true},
    {Type::kF4E2M1FN, Type::kF8E8M0FNU, 2, true},  {Type::kF4E2M1FN, Type::kF8E4M3FN, 1, true}};

// Returns Kernels<the call's row of kHotSchemes>::For(call), or a null result if there is no row.
template <template <std::size_t> typename Kernels, std::size_t kRow = 0>
auto HotKernelFor(const MatrixCall& call) -> decltype(Kernels<0>::For(call)) {
  if constexpr (kRow == std::size(kHotSchemes)) {
    return {};
  } else {
    const bool matches = kHotSchemes[kRow].element == call.elements.type &&
                         kHotSchemes[kRow].scale == call.rules.scale;
    return matches ? Kernels<kRow>::For(call) : HotKernelFor<Kernels, kRow + 1>(call);
  }
}

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_HOT_SCHEMES_H_
