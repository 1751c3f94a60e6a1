#include "cuda/encode.h"

namespace numcast::cuda {

Encoder EncoderOfF16(const MatrixCall& call) {
  return HotKernelFor<Encoders<Type::kF16>::OfRow>(call);
}

}  // namespace numcast::cuda
