// Dequantizes integers whose columns each name their own group, as after activation ordering.
#ifndef NUMCAST_CHECKPOINT_CONVERT_UNGROUP_H_
#define NUMCAST_CHECKPOINT_CONVERT_UNGROUP_H_

#include <cstdint>
#include <vector>

#include "checkpoint/convert/part_reader.h"
#include "numcast/quantize.h"

namespace numcast::checkpoint {

// The matrix has the scales and zero points of all groups of its rows, and `groups` has a valid
// index for each of its columns. The values are exact.
absl::StatusOr<ArrayView> DequantizeByGroups(const QuantizedMatrix& matrix,
                                             const std::vector<std::uint32_t>& groups,
                                             Buffer& buffer);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_UNGROUP_H_
