// Tabulates the scalar layer's rounding from bf16 to a float of 8 bits or fewer.
#ifndef NUMCAST_ENGINE_BINADE_TABLES_H_
#define NUMCAST_ENGINE_BINADE_TABLES_H_

#include "kernels/cast/cast_kernel.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"

namespace numcast::internal {

// For a target that has a zero, and a deterministic mode. False if the results do not fit.
bool FillBinadeTables(PrimitiveType type, Rounding rounding, Overflow overflow,
                      BinadeTables& tables);

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_BINADE_TABLES_H_
