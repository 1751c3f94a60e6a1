// What a conversion lost.
#ifndef NUMCAST_CLI_LOSS_H_
#define NUMCAST_CLI_LOSS_H_

#include <cstdint>

#include "numcast/array_view.h"
#include "numcast/cast.h"

namespace numcast::cli {

struct Loss {
  std::uint64_t overflowed = 0;

  Loss& operator+=(const Loss& other);
};

// How many of the values round to a number that `to` cannot hold. An infinity counts unless it is
// kept, and the parts of a complex number count separately. The answer is free if all of the source
// type fits, and otherwise costs about as much as the cast.
std::uint64_t CountOverflows(ArrayView values, PrimitiveType to, const CastOptions& options);

}  // namespace numcast::cli

#endif  // NUMCAST_CLI_LOSS_H_
