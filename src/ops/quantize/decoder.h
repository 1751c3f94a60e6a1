// Takes elements to values. paths.h describes the ways in which it does so.
#ifndef NUMCAST_OPS_QUANTIZE_DECODER_H_
#define NUMCAST_OPS_QUANTIZE_DECODER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "ops/quantize/formats.h"
#include "ops/quantize/matrix.h"

namespace numcast::internal {

struct Decoder : Formats {
  Decoder(const FormatChoices& choices, const CastOptions& options);

  // Of the cast to values.
  Rounding value_rounding;
  Overflow value_overflow;
  RandomStream random;
  bool has_plain_values;  // A float of up to 32 bits, to nearest-even and not saturated.

  // All that follows is unset on a back end without kernels.
  ElementLanes element_lanes = kF32Elements;
  ProductLanes product_lanes = kNearestF32;
  DecodeKernel decode = nullptr;  // Null where no fused kernel applies.
  TileLimits limits = {};
  bool has_exact_products = false;
  bool skips_rounding_to_odd = false;  // DecodeKernel's is_exact.
  bool decodes_to_values = false;      // The kernel's results need no cast.
};

// Whether f32 holds each dequantized value that does not overflow it.
bool HasExactProducts(const TileRules& rules);

// It works on the matrix's region, and needs the processor's default mode. It fails only if there
// is no memory for a route.
absl::Status DecodeMatrix(const Decoder& decoder, const Matrix& matrix);

// The shortest way, for a matrix that IsOneTile. False if it needs the function above.
bool DecodeOneTile(const Decoder& decoder, const std::byte* elements, std::size_t count,
                   const std::byte* scale, const std::byte* zero_point, std::byte* values);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_DECODER_H_
