#include "cuda/encode.h"

namespace numcast::cuda {

Encoder EncoderOfBf16(const MatrixCall& call) {
  return HotKernelFor<Encoders<Type::kBF16>::OfRow>(call);
}

}  // namespace numcast::cuda
