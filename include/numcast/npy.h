// Reads and writes the headers of NumPy's .npy files. The caller does the I/O:
//
//   bytes = the file's first kNpyPrefixSize bytes;
//   absl::StatusOr<std::size_t> size = NpyHeaderSize(bytes);
//   bytes = the file's first *size bytes;
//   absl::StatusOr<NpyHeader> header = ParseNpyHeader(bytes);
//
// The data starts at offset *size and holds ElementCount(header->encoding, header->shape) elements.
// All errors are InvalidArgument.
#ifndef NUMCAST_NPY_H_
#define NUMCAST_NPY_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"
#include "numcast/shape.h"

namespace numcast {

inline constexpr std::size_t kNpyPrefixSize = 12;
// The most that a header's length field may say.
inline constexpr std::size_t kMaxNpyHeaderLength = std::size_t{64} << 10;

struct NpyHeader {
  Encoding encoding;  // Never packed: .npy gives a sub-byte value a byte.
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
};

// Whether the bytes start with the six that mark a .npy file.
NUMCAST_API bool HasNpyMagic(absl::Span<const std::byte> bytes);

// The offset of the data, which is at least kNpyPrefixSize. Fails for fewer bytes than that,
// another kind of file, a version other than 1.0, 2.0 and 3.0, or a header over the limit.
NUMCAST_API absl::StatusOr<std::size_t> NpyHeaderSize(absl::Span<const std::byte> bytes);

// `bytes` starts at the start of the file and may run past the header. `descr` and `hint` are read
// as by ParseNumpyDescriptor, except that `bfloat16`, `complex32` and `bcomplex32` are
// little-endian on any host.
//
// Fails as NpyHeaderSize and ElementCount do, and for a header that is cut short or malformed, or
// whose dtype is not one number: a structure, an object, a string.
NUMCAST_API absl::StatusOr<NpyHeader> ParseNpyHeader(absl::Span<const std::byte> bytes,
                                                     std::optional<PrimitiveType> hint = {});

// The bytes that np.save puts before the data. A type that NumPy lacks gets its name in ml_dtypes,
// such as 'bfloat16', so that np.load keeps the type. A name has no byte order, so big-endian bf16,
// c32 and bc32 get `>V2`, `>c4` and `>V4`, from which np.load cannot restore the type.
//
// Fails as ElementCount does, and for a packed encoding.
NUMCAST_API absl::StatusOr<std::vector<std::byte>> FormatNpyHeader(const NpyHeader& header);

}  // namespace numcast

#endif  // NUMCAST_NPY_H_
