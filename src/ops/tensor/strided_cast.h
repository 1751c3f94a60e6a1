// A strided cast is flat casts along the rows of patches: rectangles cut from the plane of a loop
// nest. On a side whose rows are not contiguous, each patch passes through scratch memory.
#ifndef NUMCAST_OPS_TENSOR_STRIDED_CAST_H_
#define NUMCAST_OPS_TENSOR_STRIDED_CAST_H_

#include <cstddef>
#include <cstdint>

#include "engine/route.h"
#include "ops/tensor/layout.h"
#include "ops/tensor/loop_nest.h"

namespace numcast::internal {

// How the flat casts see one of the tensors.
struct Side {
  Side(const Layout& layout, const LoopNest& nest, std::int64_t Position::*which, bool is_target);

  std::int64_t scratch_bytes() const { return uses_scratch ? bits / 8 : 0; }
  bool is_transposed() const;
  std::ptrdiff_t BytesBefore(std::int64_t element) const {
    return static_cast<std::ptrdiff_t>(element * bits / 8);
  }

  Encoding encoding;
  Encoding flat;  // In the scratch, if it uses that.
  std::int64_t bits;
  std::int64_t row_step;
  std::int64_t column_step;
  bool uses_scratch = false;
};

struct PatchShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
  bool one_run;  // The rows of a patch follow each other, on both sides.
};

struct StridedCast {
  // For checked layouts of one shape that have elements. `route` is null if the options do not suit
  // them, or memory ran out.
  StridedCast(const Layout& source, const Layout& target, Rounding rounding, Overflow overflow);

  // The caller sets up the floating-point environment that the route's float_use asks for.
  void Run(const std::byte* source, std::byte* target, RandomStream random) const;

  LoopNest nest;
  Side from, to;
  PatchShape patch;
  const Route* route;
  bool prefetches;
  std::size_t target_end;  // The element after the last one that is written.
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_TENSOR_STRIDED_CAST_H_
