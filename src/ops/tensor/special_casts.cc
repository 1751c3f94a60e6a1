#include "ops/tensor/special_casts.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "engine/checks.h"
#include "engine/route_cache.h"
#include "kernels/tensor/patch_kernels.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

// Within these limits nothing overflows, and the tensors are likely in the cache.
constexpr std::size_t kSmallRank = 4;
constexpr std::uint64_t kSmallSize = 1 << 15, kSmallStride = 1 << 30, kSmallCount = 1 << 15;
constexpr std::ptrdiff_t kLongestCopiedRow = 8192;  // In bytes. memcpy is better for more.

struct SmallLoop {
  std::uint64_t size = 1, from = 0, to = 0;
};

// loops[0] is a row, and the steps of the others count bytes.
NUMCAST_ALWAYS_INLINE void RunSmallLoops(const Route& route, const SmallLoop (&loops)[kSmallRank],
                                         const std::byte* in, std::byte* out) {
  const auto length = static_cast<std::size_t>(loops[0].size);
  const auto size = static_cast<std::ptrdiff_t>(length * route.to_bits / 8);
  const PatchKernels* copier = route.copies && size >= 64 && size <= kLongestCopiedRow
                                   ? VectorKernels<PatchKernels>(route.isa)
                                   : nullptr;
  const auto step = [](std::uint64_t bytes) { return static_cast<std::ptrdiff_t>(bytes); };
  for (std::uint64_t i = 0; i < loops[3].size; ++i) {
    for (std::uint64_t j = 0; j < loops[2].size; ++j) {
      const Rows rows = {in + i * loops[3].from + j * loops[2].from,
                         out + i * loops[3].to + j * loops[2].to, step(loops[1].from),
                         step(loops[1].to), step(loops[1].size)};
      if (copier != nullptr) {
        copier->copy_rows(rows, size);
        continue;
      }
      for (std::ptrdiff_t row = 0; row < rows.count; ++row) {
        RunRow(route, rows.in + row * rows.in_step, rows.out + row * rows.out_step, length, {}, 0);
      }
    }
  }
}

// Steps through a layout in row-major order.
class Cursor {
 public:
  explicit Cursor(const Layout& layout)
      : dimensions_(MergedDimensions(layout)),
        turns_(dimensions_.size(), 0),
        bytes_(layout.bits / 8),
        element_(layout.offset) {}

  std::int64_t left_in_row() const { return dimensions_[0].size - turns_[0]; }
  bool has_gaps() const { return dimensions_[0].stride != 1; }
  std::ptrdiff_t ByteOf(std::int64_t ahead) const {
    return static_cast<std::ptrdiff_t>((element_ + ahead * dimensions_[0].stride) * bytes_);
  }

  // By no more than is left in the row.
  void Advance(std::int64_t count) {
    for (std::size_t i = 0; i < dimensions_.size(); ++i, count = 1) {
      element_ += count * dimensions_[i].stride;
      turns_[i] += count;
      if (turns_[i] < dimensions_[i].size) return;
      element_ -= turns_[i] * dimensions_[i].stride;
      turns_[i] = 0;
    }
  }

 private:
  Dimensions dimensions_;
  TensorSizes turns_;
  std::int64_t bytes_, element_;
};

// Calls copy(byte in the tensor, byte in a dense buffer, size) for the next `count` elements.
template <typename Copy>
void ForEachRun(Cursor& cursor, std::int64_t count, std::size_t bytes, const Copy& copy) {
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t length = std::min(count - done, cursor.left_in_row());
    const std::int64_t run = cursor.has_gaps() ? 1 : length;
    for (std::int64_t i = 0; i < length; i += run) {
      copy(cursor.ByteOf(i), static_cast<std::size_t>(done + i) * bytes,
           static_cast<std::size_t>(run) * bytes);
    }
    cursor.Advance(length);
    done += length;
  }
}

}  // namespace

bool CastSmallTensor(const TensorView& from, const MutableTensorView& to,
                     const CastOptions& options) {
  const std::size_t rank = from.shape.size();
  const std::int64_t *const shape = from.shape.data(), *const to_shape = to.shape.data();
  const std::int64_t* const from_strides =
      from.strides.size() == rank ? from.strides.data() : nullptr;
  const std::int64_t* const to_strides = to.strides.size() == rank ? to.strides.data() : nullptr;
  const Route* route =
      CachedRouteOf(RouteKey(active_isa_if_known.load(std::memory_order_relaxed), from.encoding,
                             to.encoding, options.rounding, options.overflow));
  if (rank > kSmallRank || to.shape.size() != rank ||
      (from_strides == nullptr && !from.strides.empty()) ||
      (to_strides == nullptr && !to.strides.empty()) || route == nullptr || route->from_bits < 8 ||
      route->to_bits < 8 || options.rounding == Rounding::kStochastic ||
      (from.offset | to.offset) >= kSmallStride) {
    return false;
  }

  SmallLoop loops[kSmallRank] = {{1, 1, 1}};
  std::size_t last = 0;
  std::uint64_t count = 1, from_end = 1, to_end = 1;
  for (std::size_t i = rank; i-- > 0;) {
    const auto size = static_cast<std::uint64_t>(shape[i]);
    if (shape[i] != to_shape[i] || size - 1 >= kSmallSize) return false;
    if (size == 1) continue;
    const auto stride = [&](const std::int64_t* given) {
      return given != nullptr ? static_cast<std::uint64_t>(given[i]) : count;
    };
    const SmallLoop loop = {size, stride(from_strides), stride(to_strides)};
    if ((loop.from | loop.to) >= kSmallStride || loop.to < to_end) return false;
    SmallLoop& inner = loops[last];
    if (loop.from == inner.size * inner.from && loop.to == inner.size * inner.to) {
      inner.size *= size;
    } else if (loops[0].size >= kHalfBatchValues) {
      loops[++last] = loop;
    } else {
      return false;
    }
    count *= size;
    from_end += (size - 1) * loop.from;
    to_end += (size - 1) * loop.to;
  }

  const std::size_t in_bytes = route->from_bits / 8, out_bytes = route->to_bits / 8;
  if (count > kSmallCount || (from.offset + from_end) * in_bytes > from.bytes.size() ||
      (to.offset + to_end) * out_bytes > to.bytes.size() || from.bytes.data() == nullptr ||
      to.bytes.data() == nullptr) {
    return false;
  }
  const std::byte* const in = from.bytes.data() + from.offset * in_bytes;
  std::byte* const out = to.bytes.data() + to.offset * out_bytes;
  if (Overlap(in, static_cast<std::size_t>(from_end * in_bytes), out,
              static_cast<std::size_t>(to_end * out_bytes))) {
    return false;
  }
  for (SmallLoop& loop : loops) loop = {loop.size, loop.from * in_bytes, loop.to * out_bytes};
  if (route->float_use == FloatUse::kNone) {
    RunSmallLoops(*route, loops, in, out);
  } else {
    const FloatEnvironment environment(route->processor_mode());
    RunSmallLoops(*route, loops, in, out);
  }
  return true;
}

void CastInRuns(const Route& route, const Layout& from, const std::byte* source, const Layout& to,
                std::byte* target, RandomStream random) {
  constexpr std::int64_t kBufferBits = std::int64_t{4096} * 8;
  alignas(kLineBytes) std::byte in[kBufferBits / 8];
  alignas(kLineBytes) std::byte out[kBufferBits / 8];
  const std::int64_t chunk = kBufferBits / std::max(from.bits, to.bits);
  Cursor reader(from), writer(to);
  for (std::int64_t first = 0; first < from.count; first += chunk) {
    const std::int64_t count = std::min(chunk, from.count - first);
    ForEachRun(reader, count, route.from_bits / 8,
               [&](std::ptrdiff_t own, std::size_t dense, std::size_t size) {
                 std::memcpy(in + dense, source + own, size);
               });
    RunRouteInMode(route, in, out, static_cast<std::size_t>(count),
                   {random.seed, random.first_index + static_cast<std::uint64_t>(first)});
    ForEachRun(writer, count, route.to_bits / 8,
               [&](std::ptrdiff_t own, std::size_t dense, std::size_t size) {
                 std::memcpy(target + own, out + dense, size);
               });
  }
}

}  // namespace numcast::internal
