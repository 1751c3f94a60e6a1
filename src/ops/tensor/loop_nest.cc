#include "ops/tensor/loop_nest.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

namespace numcast::internal {
namespace {

using Loops = decltype(LoopNest::outer);

// A loop of fewer turns than this costs more to start than to run.
constexpr std::int64_t kShortLoop = 32;

bool Continues(const Loop& inner, const Loop& outer) {
  const Position end = Position{}.Plus(inner.size, inner.step);
  return end.from == outer.step.from && end.to == outer.step.to && end.index == outer.step.index;
}

// The dimensions in the target's order, the fastest first. Moves `start` to where they begin.
void MergeLoops(const Layout& from, const Layout& to, bool indexed, Position& start, Loops& loops) {
  std::int64_t index_step = indexed ? 1 : 0;
  for (std::size_t i = to.shape.size(); i-- > 0; index_step *= to.shape[i]) {
    if (to.shape[i] == 1) continue;
    Loop loop{to.shape[i], {from.stride_of[i], to.stride_of[i], index_step}};
    if (loop.step.to < 0 && !indexed) {
      start = start.Plus(loop.size - 1, loop.step);
      loop.step = Position{}.Plus(-1, loop.step);
    }
    loops.push_back(loop);
  }
  const auto is_faster = [](const Loop& a, const Loop& b) {
    return std::abs(a.step.to) < std::abs(b.step.to);
  };
  if (!to.is_dense) std::sort(loops.begin(), loops.end(), is_faster);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (kept != 0 && Continues(loops[kept - 1], loops[i])) {
      loops[kept - 1].size *= loops[i].size;
    } else {
      loops[kept++] = loops[i];
    }
  }
  while (loops.size() > kept) loops.pop_back();
}

// The loop with the source's shortest step. A broadcast counts only if the target runs along it.
std::size_t SourceLoop(const Loops& loops) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < loops.size(); ++i) {
    const std::int64_t step = std::abs(loops[i].step.from);
    if (step != 0 && step < std::abs(loops[best].step.from)) best = i;
  }
  return best;
}

// In a transposition, one side is cast where it lies and the other is transposed. That should be
// the narrower one, unless it is packed.
bool CastsAlongSource(Encoding from, Encoding to) {
  return !IsPacked(to) && (IsPacked(from) || StorageBits(to) <= StorageBits(from));
}

}  // namespace

LoopNest PlanLoops(const Layout& from, const Layout& to, bool indexed) {
  LoopNest nest;
  nest.start = {from.offset, to.offset, 0};
  Loops& loops = nest.outer;
  MergeLoops(from, to, indexed, nest.start, loops);
  if (loops.size() < 2) {
    nest.columns = loops.empty() ? Loop{1, {1, 1, 1}} : loops[0];
    loops.clear();
    return nest;
  }

  const std::size_t source_loop = SourceLoop(loops);
  std::size_t columns = 0;
  std::size_t rows = std::max<std::size_t>(source_loop, 1);
  const auto run_along_first = [&](auto wanted) {
    const auto found = std::find_if(loops.begin(), loops.end(), wanted);
    const auto i = static_cast<std::size_t>(found - loops.begin());
    if (found != loops.end() && i != columns) rows = std::exchange(columns, i);
  };
  if (indexed) {
    run_along_first([](const Loop& loop) { return loop.step.index == 1; });
  } else if (loops[columns].size * loops[rows].size < kShortLoop) {
    run_along_first([](const Loop& loop) { return loop.size >= kShortLoop; });
  } else if (source_loop != 0) {
    if (CastsAlongSource(from.encoding, to.encoding)) std::swap(columns, rows);
    if (loops[columns].size < std::min(kShortLoop, loops[rows].size)) std::swap(columns, rows);
  }

  nest.columns = loops[columns];
  nest.rows = loops[rows];
  std::size_t kept = 0;
  for (std::size_t i = 0; i < loops.size(); ++i) {
    if (i != columns && i != rows) loops[kept++] = loops[i];
  }
  loops.pop_back();
  loops.pop_back();
  return nest;
}

}  // namespace numcast::internal
