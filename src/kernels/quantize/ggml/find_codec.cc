#include "kernels/quantize/ggml/codecs.h"

namespace numcast::internal {

const GgmlCodec& GgmlCodecOf(const GgmlType& type, Isa isa) {
  const GgmlCodecs* family = VectorKernels<GgmlCodecs>(isa);
  if (family == nullptr) family = &GgmlCodecs::For<Isa::kScalar>();
  return family->codecs[&type - kGgmlTypes];
}

}  // namespace numcast::internal
