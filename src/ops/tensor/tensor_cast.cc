// A strided cast is flat casts along the rows of patches. A side whose rows are not contiguous is
// uses_scratch: its patch passes through scratch memory.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "engine/element_access.h"
#include "engine/errors.h"
#include "numcast/tensor.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/layout.h"
#include "ops/tensor/loop_nest.h"
#include "ops/tensor/prefetch.h"

namespace numcast {
namespace internal {
namespace {

// A transposition needs large patches, to touch several cache lines in a row on both sides. Other
// patches fit the first-level cache.
constexpr std::int64_t kScratchBytes = 56 << 10;
constexpr std::int64_t kSmallPatchBytes = 8 << 10;
constexpr std::int64_t kTransposedRunBytes = 128;
// Tensors this small are likely in the second-level cache, where prefetching only costs time.
constexpr std::int64_t kCachedBytes = 512 << 10;
// A shorter row is cheaper to copy than to cast on its own.
constexpr std::int64_t kLongRow = 128;

// How the flat casts see one of the tensors.
struct Side {
  Side(const Layout& layout, const LoopNest& nest, std::int64_t Position::*which, bool is_target)
      : encoding(layout.encoding),
        row_step(nest.rows.step.*which),
        column_step(nest.columns.step.*which) {
    const std::int64_t columns = nest.columns.size;
    const bool one_row = nest.rows.size == 1;
    const bool on_bytes = layout.IsWholeBytes(nest.start.*which) && layout.IsWholeBytes(row_step) &&
                          (!is_target || one_row || layout.IsWholeBytes(columns)) &&
                          std::all_of(nest.outer.begin(), nest.outer.end(), [&](const Loop& loop) {
                            return layout.IsWholeBytes(loop.step.*which);
                          });
    const std::int64_t long_row = IsPacked(encoding) ? kLongRow / 8 : kLongRow;
    uses_scratch =
        column_step != 1 || !on_bytes || !(one_row || row_step == columns || columns >= long_row);
    flat = uses_scratch ? ScratchEncoding(encoding) : encoding;
    bits = StorageBits(flat);
  }

  std::int64_t scratch_bytes() const { return uses_scratch ? bits / 8 : 0; }
  bool is_transposed() const {
    return uses_scratch && row_step != 0 && std::abs(row_step) < std::abs(column_step);
  }

  template <typename Byte>
  absl::Span<Byte> Bytes(Byte* array, std::int64_t first, std::int64_t count) const {
    return {array + first * bits / 8, static_cast<std::size_t>((count * bits + 7) / 8)};
  }

  void Prefetch(const std::byte* array, std::int64_t first, std::int64_t count) const {
    if (!uses_scratch) PrefetchRow(array, first * bits / 8, count * bits / 8);
  }

  Encoding encoding;
  std::int64_t row_step;
  std::int64_t column_step;
  bool uses_scratch;
  Encoding flat = encoding;
  std::int64_t bits;
};

struct Patching {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
  bool one_run;  // The rows of a patch follow each other, on both sides.
};

Patching ChoosePatching(const LoopNest& nest, const Side& from, const Side& to, bool indexed) {
  const std::int64_t columns = nest.columns.size;
  const std::int64_t element_bytes = from.scratch_bytes() + to.scratch_bytes();
  if (element_bytes == 0) return {nest.rows.size, columns, columns, false};

  const bool transposed = from.is_transposed() || to.is_transposed();
  const std::int64_t capacity = (transposed ? kScratchBytes : kSmallPatchBytes) / element_bytes;
  const auto has_adjacent_rows = [columns](const Side& side) {
    return side.uses_scratch || side.row_step == columns;
  };
  // A round size keeps patches on cache lines, on the kernels' squares and on a packed row's bytes.
  const auto patch_size = [](std::int64_t size, std::int64_t most) {
    std::int64_t multiple = 64;
    while (multiple > most) multiple /= 2;
    return size <= most ? size : most / multiple * multiple;
  };
  // The padding keeps a column of the scratch from falling into a few cache sets.
  const std::int64_t padding = transposed ? kCacheLine / element_bytes : 0;
  const std::int64_t wanted_rows =
      transposed ? std::min(nest.rows.size, kTransposedRunBytes / element_bytes) : 1;

  Patching patching{};
  patching.columns = patch_size(columns, capacity / wanted_rows - padding);
  patching.one_run = patching.columns == columns && has_adjacent_rows(from) &&
                     has_adjacent_rows(to) && (!indexed || nest.rows.step.index == columns);
  patching.pitch = patching.columns + (patching.one_run ? 0 : padding);
  patching.rows = patch_size(nest.rows.size, capacity / patching.pitch);
  return patching;
}

class PatchCast {
 public:
  PatchCast(const LoopNest& nest, const Side& from, const Side& to, const std::byte* source,
            std::byte* target, const CastPlan& plan, const CastOptions& options)
      : nest_(nest),
        from_(from),
        to_(to),
        source_(source),
        target_(target),
        plan_(plan),
        options_(options),
        patching_(ChoosePatching(nest, from, to, options.rounding == Rounding::kStochastic)) {
    std::int64_t count = nest.rows.size * nest.columns.size;
    for (const Loop& loop : nest.outer) count *= loop.size;
    prefetches_ = count > kCachedBytes * 8 / (from.bits + to.bits);
  }

  absl::Status Run() { return RunLoops(nest_.outer.size(), nest_.start); }

 private:
  // Recurses once per outer loop.
  absl::Status RunLoops(std::size_t depth, Position start) {
    if (depth == 0) return RunPlane(start);
    const Loop& loop = nest_.outer[depth - 1];
    for (std::int64_t i = 0; i < loop.size; ++i) {
      NUMCAST_RETURN_IF_ERROR(RunLoops(depth - 1, start.Plus(i, loop.step)));
    }
    return absl::OkStatus();
  }

  absl::Status RunPlane(Position start) {
    const Loop& rows = nest_.rows;
    const Loop& columns = nest_.columns;
    for (std::int64_t r = 0; r < rows.size; r += patching_.rows) {
      for (std::int64_t c = 0; c < columns.size; c += patching_.columns) {
        NUMCAST_RETURN_IF_ERROR(RunPatch(start.Plus(r, rows.step).Plus(c, columns.step),
                                         std::min(patching_.rows, rows.size - r),
                                         std::min(patching_.columns, columns.size - c)));
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunPatch(Position corner, std::int64_t rows, std::int64_t columns) {
    const auto patch_of = [&](const Side& side) {
      const auto narrow = [](std::int64_t n) { return static_cast<std::ptrdiff_t>(n); };
      return Patch{narrow(rows), narrow(columns), narrow(side.row_step), narrow(side.column_step),
                   narrow(patching_.pitch)};
    };
    std::byte* const in = scratch_;
    std::byte* const out = scratch_ + from_.scratch_bytes() * rows * patching_.pitch;
    if (from_.uses_scratch) Gather(from_.encoding, patch_of(from_), source_, corner.from, in);

    const std::int64_t runs = patching_.one_run ? 1 : rows;
    const std::int64_t length = patching_.one_run ? rows * columns : columns;
    const auto count = static_cast<std::size_t>(length);
    const std::int64_t ahead = RowsToPrefetch(length * std::max(from_.bits, to_.bits) / 8);
    for (std::int64_t r = 0; r < runs; ++r) {
      const Position row = corner.Plus(r, nest_.rows.step);
      if (runs > 1 && prefetches_) {
        // The next patch is to the right.
        const Position next =
            r + ahead < runs
                ? row.Plus(ahead, nest_.rows.step)
                : row.Plus(ahead - runs, nest_.rows.step).Plus(columns, nest_.columns.step);
        from_.Prefetch(source_, next.from, length);
        to_.Prefetch(target_, next.to, length);
      }
      const absl::Span<const std::byte> input = from_.uses_scratch
                                                    ? from_.Bytes(in, r * patching_.pitch, length)
                                                    : from_.Bytes(source_, row.from, length);
      const absl::Span<std::byte> output = to_.uses_scratch
                                               ? to_.Bytes(out, r * patching_.pitch, length)
                                               : to_.Bytes(target_, row.to, length);
      NUMCAST_RETURN_IF_ERROR(
          plan_.Run({from_.flat, input, count}, {to_.flat, output, count}, options_.seed,
                    options_.first_index + static_cast<std::uint64_t>(row.index)));
    }
    if (to_.uses_scratch) Scatter(to_.encoding, patch_of(to_), out, target_, corner.to);
    return absl::OkStatus();
  }

  const LoopNest& nest_;
  const Side& from_;
  const Side& to_;
  const std::byte* source_;
  std::byte* target_;
  const CastPlan& plan_;
  const CastOptions& options_;
  const Patching patching_;
  bool prefetches_;
  alignas(kCacheLine) std::byte scratch_[kScratchBytes];
};

}  // namespace
}  // namespace internal

absl::Status Cast(const TensorView& from, const MutableTensorView& to, const CastOptions& options) {
  using internal::Position;
  NUMCAST_ASSIGN_OR_RETURN(const internal::Layout source, internal::CheckLayout("source", from));
  NUMCAST_ASSIGN_OR_RETURN(const internal::Layout target, internal::CheckLayout("target", to));
  if (from.shape != to.shape) {
    return internal::InvalidArgument("the source has shape [", absl::StrJoin(from.shape, ", "),
                                     "], but the target has [", absl::StrJoin(to.shape, ", "), "]");
  }
  if (target.count == 0) {
    return CastPlan::Create(from.encoding, to.encoding, options.rounding, options.overflow)
        .status();
  }
  NUMCAST_RETURN_IF_ERROR(internal::CheckTarget(source, target));

  const internal::LoopNest nest =
      internal::PlanLoops(source, target, options.rounding == Rounding::kStochastic);
  const internal::Side from_side(source, nest, &Position::from, /*is_target=*/false);
  const internal::Side to_side(target, nest, &Position::to, /*is_target=*/true);
  NUMCAST_ASSIGN_OR_RETURN(
      const CastPlan plan,
      CastPlan::Create(from_side.flat, to_side.flat, options.rounding, options.overflow));
  NUMCAST_RETURN_IF_ERROR(
      internal::PatchCast(nest, from_side, to_side, source.data, to.bytes.data(), plan, options)
          .Run());
  internal::ClearSpareBits(to.bytes.data(), static_cast<std::size_t>(target.highest + 1),
                           static_cast<std::size_t>(StorageBits(to.encoding)), to.encoding.packing);
  return absl::OkStatus();
}

}  // namespace numcast
