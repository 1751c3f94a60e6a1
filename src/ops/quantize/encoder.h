// Takes values to scales and elements. paths.h describes the ways in which it does so.
#ifndef NUMCAST_OPS_QUANTIZE_ENCODER_H_
#define NUMCAST_OPS_QUANTIZE_ENCODER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "kernels/quantize/encode_kernels.h"
#include "kernels/quantize/scale_kernels.h"
#include "ops/quantize/formats.h"
#include "ops/quantize/matrix.h"

namespace numcast::internal {

struct Encoder : Formats {
  Encoder(const FormatChoices& choices, Rounding element_rounding, RandomStream stream);

  Rounding rounding;  // To elements. Never kDefault.
  RandomStream random;

  // All that follows is null on the scalar back end, and each kernel where it does not apply.
  const ScaleKernels* scale_kernels = nullptr;
  const EncodeKernels* encode_kernels = nullptr;
  ScaleParameters scale = {};
  SearchParameters search = {};

  // What the kernels read: the values' own encoding, or else f32.
  Encoding value_lanes = PrimitiveType::kF32;
  ValueLanes lanes = kF32Values;
  ScanKernel scan = nullptr;
  ChooseKernel choose = nullptr;
  EncodeKernel encode = nullptr;
  // Whether those three make the scales and the elements from the values where they lie.
  bool has_one_pass = false;
  TileKernel quantize_tile = nullptr;  // All three in one, for a single tile.

  ScanMxChunk scan_mx = nullptr;
  EncodeMxChunk encode_mx = nullptr;
  const Route* repack_mx = nullptr;
};

// These work on the matrix's region, and need the processor's default mode. The first fails only if
// there is no memory for a route.
absl::Status QuantizeMatrix(const Encoder& encoder, const Matrix& matrix);
void ComputeMatrixScales(const Encoder& encoder, const Matrix& matrix);
// With the scales that the matrix has.
void EncodeRegion(const Encoder& encoder, const Matrix& matrix, const Region& region);

// The shortest ways, for a matrix that IsOneTile. False if it needs the functions above.
bool QuantizeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                     std::byte* elements, std::byte* scale, std::byte* zero_point);
bool EncodeOneTile(const Encoder& encoder, const std::byte* values, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* elements);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_ENCODER_H_
