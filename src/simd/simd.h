// The vector layer. Only the kernels include it; start at vector.h. The scalar back end has a part
// of it with one lane.
#ifndef NUMCAST_SIMD_SIMD_H_
#define NUMCAST_SIMD_SIMD_H_

#if defined(NUMCAST_SIMD)
#include "simd/convert.h"
#include "simd/doubles.h"
#include "simd/float_math.h"
#include "simd/integer.h"
#include "simd/memory.h"
#include "simd/nibbles.h"
#include "simd/reduce.h"
#include "simd/resize.h"
#include "simd/table.h"
#include "simd/vector.h"
#include "simd/whole_numbers.h"
#else
#include "simd/one_lane.h"
#endif

#endif  // NUMCAST_SIMD_SIMD_H_
