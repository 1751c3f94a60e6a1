// The rules of ONNX's Cast and CastLike operators, from opset 24 on.
//
//   auto to = DtypeFromCode(Framework::kOnnx, node.to);
//   auto options = OnnxCastOptions(to->encoding.type, node.saturate, node.round_mode);
//   Cast(input, {to->encoding, output, input.count}, *options);
#ifndef NUMCAST_ONNX_CAST_H_
#define NUMCAST_ONNX_CAST_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "numcast/cast.h"
#include "numcast/internal/api.h"
#include "numcast/primitive_type.h"

namespace numcast {

// The defaults are the attributes'. `saturate` counts only for the 8-bit floats, and `round_mode`
// only for f8e8m0fnu. Integers keep their low bits. Those of 4 and 2 bits are rounded to
// nearest-even, and wider ones toward zero.
//
// Returns InvalidArgument for a type that the operator does not produce, and for a `round_mode`
// other than "up", "down" and "nearest".
NUMCAST_API absl::StatusOr<CastOptions> OnnxCastOptions(PrimitiveType to, bool saturate = true,
                                                        std::string_view round_mode = "up");

}  // namespace numcast

#endif  // NUMCAST_ONNX_CAST_H_
