// The codecs of each instruction set, and those of the scalar back end.
#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_LANES)

#include "kernels/quantize/ggml/codec_list.h"
#include "kernels/quantize/ggml/codecs.h"

namespace numcast::internal {

template <>
const GgmlCodecs& GgmlCodecs::For<ggml::kIsa>() {
  return ggml::kCodecs;
}

}  // namespace numcast::internal

#endif
