#include "kernels/quantize/ggml/codecs.h"

namespace numcast::internal {

const GgmlCodec* FindGgmlCodec(int code, Isa isa) {
  const GgmlCodecs* family = VectorKernels<GgmlCodecs>(isa);
  if (family == nullptr) family = &GgmlCodecs::For<Isa::kScalar>();
  for (const GgmlCodec& codec : family->codecs) {
    if (codec.code == code) return &codec;
  }
  return nullptr;
}

}  // namespace numcast::internal
