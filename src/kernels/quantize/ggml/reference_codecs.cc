// The codecs that compute with integers, which serve wherever no others do.
#define NUMCAST_INTEGER_LANES
#include "kernels/quantize/ggml/codec_list.h"

namespace numcast::internal {

const GgmlCodec& GgmlCodecOf(const GgmlType& type, Isa isa) {
  const GgmlCodecs* family = LaneKernels<GgmlCodecs>(isa);
  return (family != nullptr ? *family : ggml::kCodecs).codecs[&type - kGgmlTypes];
}

}  // namespace numcast::internal
