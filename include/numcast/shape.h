// Shapes, as tensor views and .npy headers hold them: one size per dimension, none for a scalar.
#ifndef NUMCAST_SHAPE_H_
#define NUMCAST_SHAPE_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"

namespace numcast {

inline constexpr std::size_t kMaxRank = 64;

// The product of the sizes. Returns InvalidArgument for more than kMaxRank dimensions, a negative
// size, an invalid encoding, or if the elements or their bytes number more than PTRDIFF_MAX.
NUMCAST_API absl::StatusOr<std::size_t> ElementCount(Encoding encoding,
                                                     absl::Span<const std::int64_t> shape);

}  // namespace numcast

#endif  // NUMCAST_SHAPE_H_
