// The format strings of Python's buffer protocol (PEP 3118), as in Py_buffer::format.
//
//   ParseBufferFormat(">f")                  // f32, big-endian
//   FormatBufferFormat(PrimitiveType::kS64)  // "=q"
#ifndef NUMCAST_BUFFER_FORMAT_H_
#define NUMCAST_BUFFER_FORMAT_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"

namespace numcast {

inline constexpr std::size_t kMaxBufferFormatLength = std::size_t{64} << 10;

// Takes one number, as NumPy reads it, and Python 3.14's complex `F` and `D`. With no prefix, or
// after `@` or `^`, sizes are those of the host's C types. After `=`, `<`, `>` or `!` they are
// standard, so `<l` is s32. Blanks and a count of 1 are ignored. Returns InvalidArgument for a
// structure, a subarray, any other type, or more than kMaxBufferFormatLength bytes. It also refuses
// `Ze` and `Zi`, which NumPy reads as one real number.
NUMCAST_API absl::StatusOr<Encoding> ParseBufferFormat(std::string_view format);

// Standard sizes, after `=` for the host's byte order and `<` or `>` for the other; "?" for pred.
// Returns InvalidArgument for a type that has no format, such as bf16, and for a packed encoding.
NUMCAST_API absl::StatusOr<std::string> FormatBufferFormat(Encoding encoding);

}  // namespace numcast

#endif  // NUMCAST_BUFFER_FORMAT_H_
