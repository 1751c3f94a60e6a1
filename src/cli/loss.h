// What a conversion lost.
#ifndef NUMCAST_CLI_LOSS_H_
#define NUMCAST_CLI_LOSS_H_

#include <cstddef>
#include <cstdint>

#include "numcast/array_view.h"
#include "numcast/block_scaled.h"
#include "numcast/cast.h"

namespace numcast::cli {

struct Loss {
  std::uint64_t overflowed = 0;
  std::uint64_t became_zero = 0;
  std::uint64_t clipped = 0;     // By a block's scale, though the format could hold them.
  std::uint64_t became_nan = 0;  // With their block.
  // Euclidean, over the values that are finite before and after.
  double error_norm = 0, source_norm = 0;

  double relative_error() const { return error_norm == 0 ? 0 : error_norm / source_norm; }
  Loss& operator+=(const Loss& other);
};

// Rows in a block format.
struct Blocks {
  BlockFormat format;
  ArrayView elements, scales;
  std::size_t row_length;
  float tensor_scale;
};

// Rounded toward zero.
double ValueOf(PrimitiveType type, std::uint64_t code);

// A complex array as twice as many real values. Any other stays as it is.
ArrayView RealParts(ArrayView values);

// How many of the values round to a number that `to` cannot hold. An infinity counts unless it is
// kept, and the parts of a complex number count separately. The answer is free if all of the source
// type fits, and otherwise costs about as much as the cast.
std::uint64_t CountOverflows(ArrayView values, PrimitiveType to, const CastOptions& options);

// Gives became_zero and the norms.
Loss Compare(ArrayView before, ArrayView after);

// Gives overflowed, clipped and became_nan, for the values that the blocks were made from.
Loss CountPastScales(ArrayView values, const Blocks& blocks);

// These two read only the scales. The first is false if none overflowed or became NaN.
bool NeedsWarning(const Blocks& blocks);
double UpperBound(const Blocks& blocks);  // Of the finite magnitudes.

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_LOSS_H_
