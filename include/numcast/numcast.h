// All of numcast::numcast but dlpack.h. Each header can also be included alone.
#ifndef NUMCAST_NUMCAST_H_
#define NUMCAST_NUMCAST_H_

#include "numcast/arithmetic.h"
#include "numcast/array_view.h"
#include "numcast/backend.h"
#include "numcast/bitwise.h"
#include "numcast/buffer_format.h"
#include "numcast/cast.h"
#include "numcast/core.h"
#include "numcast/format_cast.h"
#include "numcast/framework_dtype.h"
#include "numcast/ggml_blocks.h"
#include "numcast/linear_quantization.h"
#include "numcast/loss.h"
#include "numcast/names.h"
#include "numcast/npy.h"
#include "numcast/numpy_descriptor.h"
#include "numcast/onnx_cast.h"
#include "numcast/quantize.h"
#include "numcast/reduce_precision.h"
#include "numcast/reduction.h"
#include "numcast/relational.h"
#include "numcast/shape.h"
#include "numcast/tensor.h"

#endif  // NUMCAST_NUMCAST_H_
