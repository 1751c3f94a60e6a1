#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_LANES)

#include "kernels/quantize/decode_kernels.h"

#include <utility>

#include "kernels/quantize/fused_decoders.h"
#include "kernels/quantize/general_decoders.h"

namespace numcast::simd {
namespace {

template <std::size_t... kRow>
constexpr internal::DecodeKernels ListKernels(std::index_sequence<kRow...>) {
  return {kDecodedBatch,
          kHasFma,
          {{Decode<ElementLanes{kRow}, kNearestF32>, Decode<ElementLanes{kRow}, internal::kOddF32>,
            Decode<ElementLanes{kRow}, kNearestBF16>, Decode<ElementLanes{kRow}, kExactF64>}...},
          MultiplyBF16,
          Prepare,
          PrepareOne,
          Repeat<u32>,
          Repeat<u64>,
          Products<float>,
          Products<double>};
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const DecodeKernels& DecodeKernels::For<simd::kIsa>() {
  static constexpr DecodeKernels kKernels =
      simd::ListKernels(std::make_index_sequence<kElementLanes>());
  return kKernels;
}

}  // namespace numcast::internal

#endif
