// NumPy's dtype strings, as np.dtype takes them and `dtype.str` gives them.
//
//   ParseNumpyDescriptor(">f4")                           // f32, big-endian
//   ParseNumpyDescriptor("<V1", PrimitiveType::kF8E4M3FN)  // f8e4m3fn
//   FormatNumpyDescriptor(PrimitiveType::kS16)            // "<i2" on a little-endian host
#ifndef NUMCAST_NUMPY_DESCRIPTOR_H_
#define NUMCAST_NUMPY_DESCRIPTOR_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"

namespace numcast {

// Takes a kind and size (`f4`) or a letter (`f`), after an optional `<`, `>`, `=` or `|`, or a name
// in NumPy or ml_dtypes (`float32`, `bfloat16`). `<V2` and `>V2` are bf16, `f1` is f8e5m2 and `c4`
// is c32. Sub-byte types get a byte per value.
//
// Any other void descriptor (`|V2`, `<V1`) gives only a size, and `hint` supplies the type.
// ml_dtypes writes `<V1` for all its one-byte types but f8e5m2, and `<V4` for bc32. A descriptor
// that names a type ignores the hint. The letter `l` is the host's long, and `p` and `n` are as
// wide as a pointer, whatever the prefix.
//
// Returns InvalidArgument for a hint that is missing or of another size, and for any other
// descriptor. That includes spellings that NumPy takes by accident, such as `f04` and `f+4`.
NUMCAST_API absl::StatusOr<Encoding> ParseNumpyDescriptor(std::string_view descriptor,
                                                          std::optional<PrimitiveType> hint = {});

// The type string of the array interface: "<f4", "|b1", and "<V2" or ">V2" for bf16. Returns
// InvalidArgument for the other types that NumPy lacks, and for a packed encoding.
NUMCAST_API absl::StatusOr<std::string> FormatNumpyDescriptor(Encoding encoding);

}  // namespace numcast

#endif  // NUMCAST_NUMPY_DESCRIPTOR_H_
