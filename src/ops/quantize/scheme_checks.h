// Says what is wrong with a scheme, or with the shape that it is given.
#ifndef NUMCAST_OPS_QUANTIZE_SCHEME_CHECKS_H_
#define NUMCAST_OPS_QUANTIZE_SCHEME_CHECKS_H_

#include <cstddef>

#include "absl/status/status.h"
#include "numcast/quantize.h"
#include "ops/quantize/quantizer.h"

namespace numcast::internal {

absl::Status CheckScheme(const Scheme& scheme);
// For a valid scheme: its rule suits its scales, and its zero points' type holds the computed ones.
absl::Status CheckComputable(const Scheme& scheme);
absl::Status CheckTensorScale(float tensor_scale);

// How many items each array has, with its gaps and padding.
struct Counts {
  std::size_t values = 0, elements = 0, scales = 0, zero_points = 0;
  std::size_t scale_rows = 0, scale_columns = 0;
};

// For a valid scheme, and arrays with so many bits an item.
absl::Status CountItems(const Scheme& scheme, const MatrixShape& shape, std::size_t value_bits,
                        std::size_t element_bits, std::size_t zero_point_bits, Counts& counts);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_SCHEME_CHECKS_H_
