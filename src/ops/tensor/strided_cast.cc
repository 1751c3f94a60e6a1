#include "ops/tensor/strided_cast.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "absl/base/attributes.h"
#include "numcast/internal/element_access.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/prefetch.h"

namespace numcast::internal {
namespace {

// A transposition needs large patches, to touch several cache lines in a row on both sides. With a
// flat cast's own buffers, this is what 32 KiB of stack allow. Other patches are smaller, to stay
// in the first-level cache.
constexpr std::int64_t kScratchBytes = 20 << 10;
constexpr std::int64_t kSmallPatchBytes = 8 << 10;
constexpr std::int64_t kTransposedRunBytes = 128;
// Tensors this small are likely in the second-level cache, where prefetching only costs time.
constexpr std::int64_t kCachedBytes = 512 << 10;
// A shorter row is cheaper to copy than to cast on its own.
constexpr std::int64_t kLongRow = kHalfBatchValues;
constexpr std::int64_t kLongPackedRow = 16;
// In bytes. A longer row is worth a call of memcpy.
constexpr std::int64_t kLongestCopiedRow = 2048;

PatchShape ChoosePatch(const LoopNest& nest, const Side& from, const Side& to, bool indexed) {
  const std::int64_t columns = nest.columns.size;
  const std::int64_t element_bytes = from.scratch_bytes() + to.scratch_bytes();
  if (element_bytes == 0) return {nest.rows.size, columns, columns, false};

  const bool transposed = from.is_transposed() || to.is_transposed();
  const std::int64_t capacity = (transposed ? kScratchBytes : kSmallPatchBytes) / element_bytes;
  const auto has_adjacent_rows = [columns](const Side& side) {
    return side.uses_scratch || side.row_step == columns;
  };
  // A round size keeps patches on cache lines, on the kernels' batches and on a packed row's bytes.
  const auto round_size = [](std::int64_t size, std::int64_t most) {
    std::int64_t multiple = 64;
    while (multiple > most) multiple /= 2;
    return size <= most ? size : most / multiple * multiple;
  };
  // The padding keeps a column of the scratch from falling into a few cache sets.
  const std::int64_t padding = transposed ? kCacheLine / element_bytes : 0;
  const std::int64_t wanted_rows =
      transposed ? std::min(nest.rows.size, kTransposedRunBytes / element_bytes) : 1;

  PatchShape patch{};
  patch.columns = round_size(columns, capacity / wanted_rows - padding);
  patch.one_run = patch.columns == columns && has_adjacent_rows(from) && has_adjacent_rows(to) &&
                  (!indexed || nest.rows.step.index == columns);
  patch.pitch = patch.columns + (patch.one_run ? 0 : padding);
  patch.rows = round_size(nest.rows.size, capacity / patch.pitch);
  return patch;
}

class Walk {
 public:
  Walk(const StridedCast& cast, const std::byte* source, std::byte* target, RandomStream random)
      : cast_(cast), nest_(cast.nest), source_(source), target_(target), random_(random) {}

  // Calls run_plane(start) for each turn of the outer loops.
  template <typename RunPlane>
  void ForEachPlane(const RunPlane& run_plane) const {
    const std::size_t depth = nest_.outer.size();
    std::int64_t turns[kMaxRank];
    std::fill_n(turns, depth, 0);
    for (Position start = nest_.start;;) {
      run_plane(start);
      std::size_t level = 0;
      for (; level < depth && ++turns[level] == nest_.outer[level].size; ++level) {
        start = start.Plus(1 - turns[level], nest_.outer[level].step);
        turns[level] = 0;
      }
      if (level == depth) return;
      start = start.Plus(1, nest_.outer[level].step);
    }
  }

  void RunDirectly() const {
    const Side& from = cast_.from;
    const Side& to = cast_.to;
    Rows rows = {nullptr, nullptr, from.BytesBefore(from.row_step), to.BytesBefore(to.row_step),
                 static_cast<std::ptrdiff_t>(nest_.rows.size)};
    const auto rows_at = [&](Position start) -> const Rows& {
      rows.in = source_ + from.BytesBefore(start.from);
      rows.out = target_ + to.BytesBefore(start.to);
      return rows;
    };
    const Route& route = *cast_.route;
    const std::ptrdiff_t size = to.BytesBefore(nest_.columns.size);
    if (route.copies && route.kernels != nullptr && route.to_bits >= 8 && size >= kCacheLine &&
        size <= kLongestCopiedRow) {
      const auto copy_rows = VectorKernels<PatchKernels>(route.isa)->copy_rows;
      return ForEachPlane([&](Position start) { copy_rows(rows_at(start), size); });
    }
    // One more turn of the fastest outer loop leads to the next plane.
    const Position next = nest_.outer.empty() ? Position{} : nest_.outer[0].step;
    ForEachPlane(
        [&](Position start) { CastRows(rows_at(start), nest_.columns.size, start.index, next); });
  }

  ABSL_ATTRIBUTE_NOINLINE void RunThroughScratch() const {
    alignas(kCacheLine) std::byte scratch[kScratchBytes];
    const Loop& rows = nest_.rows;
    const Loop& columns = nest_.columns;
    const PatchShape& patch = cast_.patch;
    ForEachPlane([&](Position start) {
      for (std::int64_t r = 0; r < rows.size; r += patch.rows) {
        for (std::int64_t c = 0; c < columns.size; c += patch.columns) {
          RunPatch(start.Plus(r, rows.step).Plus(c, columns.step),
                   std::min(patch.rows, rows.size - r), std::min(patch.columns, columns.size - c),
                   scratch);
        }
      }
    });
  }

 private:
  void RunPatch(Position corner, std::int64_t rows, std::int64_t columns,
                std::byte* scratch) const {
    const Side& from = cast_.from;
    const Side& to = cast_.to;
    const std::int64_t pitch = cast_.patch.pitch;
    const auto patch_of = [&](const Side& side) {
      return Patch{static_cast<std::ptrdiff_t>(rows), static_cast<std::ptrdiff_t>(columns),
                   static_cast<std::ptrdiff_t>(side.row_step),
                   static_cast<std::ptrdiff_t>(side.column_step),
                   static_cast<std::ptrdiff_t>(pitch)};
    };
    const auto step_of = [&](const Side& side) {
      return side.BytesBefore(side.uses_scratch ? pitch : side.row_step);
    };
    const Isa isa = cast_.route->isa;
    std::byte* const results = scratch + from.scratch_bytes() * rows * pitch;
    if (from.uses_scratch)
      Gather(isa, from.encoding, patch_of(from), source_, corner.from, scratch);
    const bool one_run = cast_.patch.one_run;
    // The next patch is to the right.
    CastRows({from.uses_scratch ? scratch : source_ + from.BytesBefore(corner.from),
              to.uses_scratch ? results : target_ + to.BytesBefore(corner.to), step_of(from),
              step_of(to), static_cast<std::ptrdiff_t>(one_run ? 1 : rows)},
             one_run ? rows * columns : columns, corner.index,
             Position{}.Plus(columns, nest_.columns.step));
    if (to.uses_scratch) Scatter(isa, to.encoding, patch_of(to), results, target_, corner.to);
  }

  // `next` leads from these rows to the ones that the next call gets.
  void CastRows(const Rows& rows, std::int64_t columns, std::int64_t index, Position next) const {
    const Route& route = *cast_.route;
    const auto length = static_cast<std::size_t>(columns);
    if (route.is_one_call(length)) {
      const std::size_t lookahead =
          cast_.prefetches && rows.count == 1 ? tuning.prefetch_distance : 0;
      const CastKernel kernel = route.steps[0].kernel.run;
      ForEachRow(rows, columns, next, [&](const std::byte* in, std::byte* out, std::int64_t) {
        kernel(in, out, length, route.parameters, nullptr, lookahead);
      });
    } else {
      ForEachRow(rows, columns, next, [&](const std::byte* in, std::byte* out, std::int64_t row) {
        const auto first = static_cast<std::uint64_t>(index + row * nest_.rows.step.index);
        RunRouteInMode(route, in, out, length, {random_.seed, random_.first_index + first});
      });
    }
  }

  template <typename Visit>
  NUMCAST_ALWAYS_INLINE void ForEachRow(const Rows rows, std::int64_t columns, Position next,
                                        const Visit& visit) const {
    if (!cast_.prefetches || rows.count == 1) {
      for (std::int64_t r = 0; r < rows.count; ++r) {
        visit(rows.in + r * rows.in_step, rows.out + r * rows.out_step, r);
      }
      return;
    }
    const Side& from = cast_.from;
    const Side& to = cast_.to;
    const std::int64_t in_size = from.uses_scratch ? 0 : from.BytesBefore(columns);
    const std::int64_t out_size = to.uses_scratch ? 0 : to.BytesBefore(columns);
    // The processor prefetches adjacent rows by itself.
    const bool fetches_in = in_size != 0 && rows.in_step != in_size;
    const bool fetches_out = out_size != 0 && rows.out_step != out_size;
    const std::int64_t ahead =
        std::min<std::int64_t>(rows.count, RowsToPrefetch(std::max(in_size, out_size)));
    for (std::int64_t r = 0; r < rows.count; ++r) {
      const bool wraps = r + ahead >= rows.count;
      const std::int64_t row = r + ahead - (wraps ? rows.count : 0);
      if (fetches_in) {
        PrefetchRow(rows.in, row * rows.in_step + (wraps ? from.BytesBefore(next.from) : 0),
                    in_size);
      }
      if (fetches_out) {
        PrefetchRow(rows.out, row * rows.out_step + (wraps ? to.BytesBefore(next.to) : 0),
                    out_size);
      }
      visit(rows.in + r * rows.in_step, rows.out + r * rows.out_step, r);
    }
  }

  const StridedCast& cast_;
  const LoopNest& nest_;
  const std::byte* source_;
  std::byte* target_;
  RandomStream random_;
};

}  // namespace

Side::Side(const Layout& layout, const LoopNest& nest, std::int64_t Position::*which,
           bool is_target)
    : encoding(layout.encoding),
      flat(encoding),
      bits(layout.bits),
      row_step(nest.rows.step.*which),
      column_step(nest.columns.step.*which) {
  const std::int64_t columns = nest.columns.size;
  const bool one_row = nest.rows.size == 1;
  const bool on_bytes =
      bits >= 8 || (layout.IsWholeBytes(nest.start.*which) && layout.IsWholeBytes(row_step) &&
                    (!is_target || one_row || layout.IsWholeBytes(columns)) &&
                    std::all_of(nest.outer.begin(), nest.outer.end(), [&](const Loop& loop) {
                      return layout.IsWholeBytes(loop.step.*which);
                    }));
  const bool has_long_rows =
      one_row || row_step == columns || columns >= (bits < 8 ? kLongPackedRow : kLongRow);
  uses_scratch = column_step != 1 || !on_bytes || !has_long_rows;
  if (uses_scratch && bits < 8) {
    flat = ScratchEncoding(encoding);
    bits = 8;
  }
}

bool Side::is_transposed() const {
  return uses_scratch && row_step != 0 && std::abs(row_step) < std::abs(column_step);
}

StridedCast::StridedCast(const Layout& source, const Layout& target, Rounding rounding,
                         Overflow overflow)
    : nest(PlanLoops(source, target, rounding == Rounding::kStochastic)),
      from(source, nest, &Position::from, /*is_target=*/false),
      to(target, nest, &Position::to, /*is_target=*/true),
      patch(ChoosePatch(nest, from, to, rounding == Rounding::kStochastic)),
      route(FindRoute(ActiveIsa(), from.flat, to.flat, rounding, overflow)),
      prefetches(std::min(target.count, 8 * kCachedBytes) * (from.bits + to.bits) >
                 8 * kCachedBytes),
      target_end(static_cast<std::size_t>(target.highest + 1)) {}

void StridedCast::Run(const std::byte* source, std::byte* target, RandomStream random) const {
  const Walk walk(*this, source, target, random);
  if (from.uses_scratch || to.uses_scratch) {
    walk.RunThroughScratch();
  } else {
    walk.RunDirectly();
  }
  if (to.bits <= 8) {
    ClearSpareBits(target, target_end, static_cast<std::size_t>(StorageBits(to.encoding)),
                   to.encoding.packing);
  }
}

}  // namespace numcast::internal
