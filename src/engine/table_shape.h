// Finds the regularity in a table that lets a kernel look at less of it.
#ifndef NUMCAST_ENGINE_TABLE_SHAPE_H_
#define NUMCAST_ENGINE_TABLE_SHAPE_H_

#include <cstdint>

#include "kernels/cast/lookup_kernels.h"

namespace numcast::internal {

// `top_bit` is that of an entry. For kNearlyLinear it also fills in the table's line.
TableShape ShapeOf(LookupTable& table, std::uint16_t top_bit);

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_TABLE_SHAPE_H_
