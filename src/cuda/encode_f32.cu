#include "cuda/encode.h"

namespace numcast::cuda {

Encoder EncoderOfF32(const MatrixCall& call) {
  return HotKernelFor<Encoders<Type::kF32>::OfRow>(call);
}

}  // namespace numcast::cuda
