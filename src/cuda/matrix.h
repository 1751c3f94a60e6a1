// A quantized matrix as kernels see it, and the kernels of each path.
#ifndef NUMCAST_CUDA_MATRIX_H_
#define NUMCAST_CUDA_MATRIX_H_

#include <cstddef>
#include <cstdint>

#include "numcast/cuda.h"
#include "numcast/internal/tile_rules.h"

namespace numcast::cuda {

// Rows and columns are those of the elements. A call writes only the arrays that are its to write.
struct Matrix {
  NUMCAST_HOST_DEVICE std::size_t count() const { return rows * columns; }
  NUMCAST_HOST_DEVICE std::size_t ValueIndex(std::size_t row, std::size_t column) const {
    return is_transposed ? column * rows + row : row * columns + column;
  }
  NUMCAST_HOST_DEVICE std::size_t ScaleIndex(std::size_t scale_row,
                                             std::size_t scale_column) const {
    return is_128x4 ? ScaleIndex128x4(scale_row, scale_column, scale_columns)
                    : scale_row * scale_columns + scale_column;
  }

  std::byte* values;
  std::byte* elements;
  std::byte* scales;
  float* tensor_scale;  // Null if the scheme has none.
  std::size_t rows, columns;
  std::size_t tile_rows, tile_columns;  // No more than the matrix has.
  std::size_t scale_rows, scale_columns;
  bool is_transposed, is_128x4;
};

struct MatrixCall {
  Matrix matrix;
  Encoding values, elements;
  internal::TileRules rules;
  CastOptions options;  // The rounding is never kDefault.
  cudaStream_t stream;
};

// general_quantize.cu: any shape, alignment and mode, by the rules of numcast::core.
Status QuantizeGenerally(const MatrixCall& call);
Status DequantizeGenerally(const MatrixCall& call);

// largest.cu. These gather the largest magnitude where the scale will be, and then make it one.
Status ComputeTensorScale(const MatrixCall& call);
Status ComputeOnlyScale(const MatrixCall& call);
Status TurnLargestIntoScales(const MatrixCall& call);

// hot_quantize.cu and hot_dequantize.cu. They give nothing for a call that they cannot take.
std::optional<Status> QuantizeQuickly(const MatrixCall& call);
std::optional<Status> DequantizeQuickly(const MatrixCall& call);

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_MATRIX_H_
