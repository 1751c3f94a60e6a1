// The order in which a cast visits the elements of two tensors.
#ifndef NUMCAST_OPS_TENSOR_LOOP_NEST_H_
#define NUMCAST_OPS_TENSOR_LOOP_NEST_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "ops/tensor/layout.h"

namespace numcast::internal {

// An element's place in the source, in the target and in the random stream, or a step in them.
struct Position {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t index = 0;

  Position Plus(std::int64_t times, const Position& step) const {
    return {from + times * step.from, to + times * step.to, index + times * step.index};
  }
};

struct Loop {
  std::int64_t size = 1;
  Position step;
};

// A plane of rows and columns, repeated by the outer loops. Flat casts run along the rows.
struct LoopNest {
  Position start;
  Loop columns;
  Loop rows;
  absl::InlinedVector<Loop, kInlineRank> outer;  // The fastest first.
};

// Merges the dimensions that are contiguous in both tensors, and picks the plane in which both are
// nearest to contiguous. With `indexed`, the columns of a row have consecutive indexes.
LoopNest PlanLoops(const Layout& from, const Layout& to, bool indexed);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_LOOP_NEST_H_
