// The vector layer. Only the kernels include it; start at vector.h.
#ifndef NUMCAST_SIMD_SIMD_H_
#define NUMCAST_SIMD_SIMD_H_

#include "simd/convert.h"
#include "simd/integer.h"
#include "simd/memory.h"
#include "simd/resize.h"
#include "simd/table.h"
#include "simd/vector.h"

#endif  // NUMCAST_SIMD_SIMD_H_
