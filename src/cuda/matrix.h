// A quantized matrix as kernels see it, and the kernels of each path.
#ifndef NUMCAST_CUDA_MATRIX_H_
#define NUMCAST_CUDA_MATRIX_H_

#include <cstddef>
#include <cstdint>

#include "cuda/kernel.h"
#include "numcast/cuda_tiles.h"

namespace numcast::cuda {

// A call writes only the arrays that are its outputs.
struct Matrix : Geometry {
  std::byte* values;
  std::byte* elements;
  std::byte* scales;
  float* tensor_scale;  // Null if the scheme has none.
};

// What does not depend on a call's shape or arrays.
struct PlannedCall {
  Scheme scheme;  // With the rule and the quotient of the options.
  Encoding values, elements;
  internal::TileRules rules;
  CastOptions options;  // The rounding is never kDefault.
  Seed seed;
  unsigned processors;  // Of the GPU.
  // The rest is for quantizing.
  QuantizeOptions quantize_options = {};
  device::TileConstants constants = {};
};

struct MatrixCall : PlannedCall {
  Matrix matrix;
  cudaStream_t stream;
};

// general_quantize.cu: any shape, alignment and mode, by the rules of numcast::core.
Status QuantizeGenerally(const MatrixCall& call);
Status DequantizeGenerally(const MatrixCall& call);

// largest.cu. These gather the largest magnitude in the scale's place, and turn it into the scale.
Status ComputeTensorScale(const MatrixCall& call);
Status ComputeOnlyScale(const MatrixCall& call);
Status TurnLargestIntoScales(const MatrixCall& call);
Status StoreTensorScale(const MatrixCall& call, float tensor_scale);
Status ClearScales(const MatrixCall& call);   // With their padding.
Status RaiseLargest(const MatrixCall& call);  // That of the options.

// hot_quantize.cu and hot_dequantize.cu. They give nothing for a call that they cannot take.
std::optional<Status> QuantizeQuickly(const MatrixCall& call);
std::optional<Status> DequantizeQuickly(const MatrixCall& call);

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_MATRIX_H_
