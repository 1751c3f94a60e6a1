// All of numcast::core: header-only, with no dependency but the standard library.
#ifndef NUMCAST_CORE_H_
#define NUMCAST_CORE_H_

#include "numcast/encoding.h"
#include "numcast/float_format.h"
#include "numcast/geometry.h"
#include "numcast/primitive_type.h"
#include "numcast/quantize_options.h"
#include "numcast/rounding.h"
#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/bitwise.h"
#include "numcast/scalar/complex.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/format_codes.h"
#include "numcast/scalar/hash.h"
#include "numcast/scalar/lossless.h"
#include "numcast/scalar/native_type.h"
#include "numcast/scalar/opencl.h"
#include "numcast/scalar/print.h"
#include "numcast/scalar/reduce_precision.h"
#include "numcast/scalar/reduction.h"
#include "numcast/scalar/relational.h"
#include "numcast/scalar/traits.h"
#include "numcast/scalar/value.h"
#include "numcast/scheme.h"
#include "numcast/version.h"

#endif  // NUMCAST_CORE_H_
