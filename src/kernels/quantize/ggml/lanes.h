// What the codecs are written over. A vector back end takes it from src/simd. The scalar and the
// reference back end have the same names for one lane; scalar_lanes.h says what each does.
//
// Floats and Ints have kLaneCount lanes. Codes holds 32 elements of 8 bits, in parts of type Bytes.
// Operators work lane by lane, and `comparison ? a : b` selects.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_LANES_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_LANES_H_

#if defined(NUMCAST_SIMD)
#include "kernels/quantize/ggml/vector_lanes.h"
#else
#include "kernels/quantize/ggml/scalar_lanes.h"
#endif

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_LANES_H_
