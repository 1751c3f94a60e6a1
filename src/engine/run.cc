// Runs a route's steps. Kernels take whole batches, so the elements after the last one are cast
// again with those before them or, where that cannot be, through a padded copy. Between two steps
// the values pass through buffers that stay in the first-level cache.
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "absl/base/attributes.h"
#include "engine/route.h"
#include "kernels/cast/plain_kernels.h"
#include "numcast/internal/element_access.h"
#include "platform/float_environment.h"
#include "platform/tuning.h"

namespace numcast::internal {
namespace {

constexpr std::size_t kStepBytes = 2048;
constexpr std::size_t kWidestElement = 16;
static_assert(kStepBytes % (kBatchValues * kWidestElement) == 0);
// Reading and streaming overlap only if they take short turns.
constexpr std::size_t kBurstBytes = 512;

struct Scratch {
  alignas(kLineBytes) std::byte buffers[2][kStepBytes];
  // A value that is rounded stochastically takes 2 bytes or more on its way.
  alignas(kLineBytes) std::uint16_t random_bits[kStepBytes / 2 + 2 * kBatchValues];

  // The buffer that the last step does not read.
  std::byte* Result(const Route& route) { return buffers[(route.step_count - 1) % 2]; }
};

// The part of a cast that is still to do.
class Runner {
 public:
  Runner(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
         RandomStream random)
      : route_(route), in_(in), out_(out), count_(count), random_(random) {}

  NUMCAST_ALWAYS_INLINE void Run() {
    if (count_ < route_.batch) return RunPadded(count_);
    if (count_ > kLongestRow) RunLongStart();
    const bool needs_scratch = route_.step_count > 1 || route_.random_values_per_element != 0;
    const std::size_t chunk = needs_scratch ? route_.chunk_of(kStepBytes) : SIZE_MAX;
    while (const std::size_t now = std::min(chunk, count_ & ~(route_.batch - 1))) {
      RunSteps(in_, out_, now, random_.first_index);
      Advance(now);
    }
    if (count_ == 0) return;
    const std::size_t back = route_.batch - count_;
    if (!CanRepeat(back)) return RunPadded(count_);
    RunSteps(in_ - back * route_.from_bits / 8, out_ - back * route_.to_bits / 8, route_.batch,
             random_.first_index - back);
  }

 private:
  // Whether this many elements can be cast twice. They fill whole bytes, and are not overwritten.
  bool CanRepeat(std::size_t count) const { return in_ != out_ && FillsBytes(count); }
  bool FillsBytes(std::size_t count) const {
    return (count * route_.from_bits | count * route_.to_bits) % 8 == 0;
  }

  // `count` fills whole bytes.
  void Advance(std::size_t count) {
    in_ += BytesBefore(count, route_.from_bits);
    out_ += BytesBefore(count, route_.to_bits);
    random_.first_index += count;
    count_ -= count;
  }

  // With `streams`, the last step writes past the cache.
  NUMCAST_ALWAYS_INLINE void RunSteps(const std::byte* in, std::byte* out, std::size_t count,
                                      std::uint64_t index, bool streams = false) {
    const std::uint16_t* bits = nullptr;
    if (const std::size_t values = route_.random_values_per_element; values != 0) {
      bits = route_.kernels->fill_random(random_.seed, index * values, count * values,
                                         scratch_.random_bits);
    }
    for (std::size_t i = 0; i < route_.step_count; ++i) {
      const Step& step = route_.steps[i];
      const bool is_last = i + 1 == route_.step_count;
      std::byte* result = is_last ? out : scratch_.buffers[i % 2];
      const CastKernel kernel = is_last && streams ? step.kernel.run_streaming : step.kernel.run;
      kernel(in, result, count * step.values_per_element, route_.parameters, bits, lookahead_);
      in = result;
    }
  }

  // For up to a chunk. The padding's results are dropped. It is zeros, so that no kernel branches
  // on uninitialized memory.
  void RunPadded(std::size_t count) {
    std::byte* const result = scratch_.Result(route_);
    const std::size_t size = (count * route_.from_bits + 7) / 8;
    const std::size_t padded =
        ((count + route_.batch - 1) & ~(route_.batch - 1)) * route_.from_bits / 8;
    for (std::size_t line = size / kLineBytes; line * kLineBytes < padded; ++line) {
      std::memset(scratch_.buffers[1] + line * kLineBytes, 0, kLineBytes);
    }
    route_.kernels->copy_to_padded(in_, size, scratch_.buffers[1]);
    RunSteps(scratch_.buffers[1], result, count, random_.first_index);
    route_.kernels->copy_from_padded(result, (count * route_.to_bits + 7) / 8, out_);
  }

  // Aligns the wider side to a cache line, and streams a result that the cache could not keep.
  ABSL_ATTRIBUTE_NOINLINE void RunLongStart() {
    const bool mostly_moves = route_.from_bits >= 64 || route_.to_bits >= route_.from_bits;
    const std::size_t least_bytes =
        mostly_moves ? tuning.least_bytes_to_prefetch : tuning.least_bytes_to_prefetch_for_any;
    if (count_ / 8 < least_bytes / (route_.from_bits + route_.to_bits)) {
      lookahead_ = 0;
    }
    const bool streams =
        in_ != out_ && BytesBefore(count_, route_.to_bits) >= tuning.streaming_threshold;
    const bool of_output = streams || route_.to_bits >= route_.from_bits;
    const std::size_t head = of_output ? ElementsBeforeLine(out_, route_.to_bits, 1)
                                       : ElementsBeforeLine(in_, route_.from_bits, 1);
    if (head != 0 && head <= route_.chunk_of(kStepBytes) && FillsBytes(head)) {
      RunPadded(head);
      Advance(head);
    }
    if (streams && reinterpret_cast<std::uintptr_t>(out_) % kLineBytes == 0) Stream();
  }

  void Stream() {
    const std::size_t whole_lines = BatchElements(route_.to_bits);
    const std::size_t burst = std::max(whole_lines, route_.chunk_of(kBurstBytes));
    if (burst > route_.chunk_of(kStepBytes)) return;
    const bool has_kernel = route_.steps[route_.step_count - 1].kernel.run_streaming != nullptr;
    if (has_kernel && route_.step_count == 1 && route_.random_values_per_element == 0) {
      const std::size_t count = count_ - count_ % whole_lines;
      RunSteps(in_, out_, count, random_.first_index, /*streams=*/true);
      Advance(count);
    }
    for (; count_ >= burst; Advance(burst)) {
      std::byte* const result = has_kernel ? out_ : scratch_.Result(route_);
      RunSteps(in_, result, burst, random_.first_index, has_kernel);
      if (!has_kernel) route_.kernels->stream(result, out_, burst * route_.to_bits / 8);
    }
    route_.kernels->stream_fence();
  }

  const Route& route_;
  const std::byte* in_;
  std::byte* out_;
  std::size_t count_;
  RandomStream random_;
  std::size_t lookahead_ = tuning.prefetch_distance;
  Scratch scratch_;
};

// glibc's memcpy of this much is slower on Zen 4 than a loop of plain stores.
void Copy(const Route& route, const std::byte* in, std::byte* out, std::size_t size) {
  std::size_t done = 0;
  if (route.kernels != nullptr && size >= kLineBytes && size >= tuning.streaming_threshold) {
    const std::size_t head = (0 - reinterpret_cast<std::uintptr_t>(out)) % kLineBytes;
    const std::size_t lines = (size - head) / kLineBytes * kLineBytes;
    std::memcpy(out, in, head);
    route.kernels->stream(in + head, out + head, lines);
    route.kernels->stream_fence();
    done = head + lines;
  }
  std::memcpy(out + done, in + done, size - done);
}

// Not inlined, so that the other ways to run a route do not have its buffers on their stack too.
ABSL_ATTRIBUTE_NOINLINE void RunVectorSteps(const Route& route, const std::byte* in, std::byte* out,
                                            std::size_t count, RandomStream random) {
  Runner(route, in, out, count, random).Run();
}

}  // namespace

const std::uint16_t* FillRandom(Isa isa, RandomStream random, std::size_t count,
                                std::uint16_t* room) {
  const LayoutKernels* vector = VectorKernels<LayoutKernels>(isa);
  const auto fill = vector != nullptr ? vector->fill_random : PlainKernels::Find()->fill_random;
  return fill(random.seed, random.first_index, count, room);
}

void RunRouteInMode(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
                    RandomStream random) {
  if (count == 0) return;
  if (route.step_count != 0 && route.kernels == nullptr) {
    RunPlainSteps(route, in, out, count);
  } else if (route.step_count != 0) {
    RunVectorSteps(route, in, out, count, random);
  } else if (!route.copies) {
    RunScalar(route, in, out, count, random);
  } else if (in != out) {
    Copy(route, in, out, BytesBefore(count, route.to_bits));
  }
  if (route.to_bits < 8) ClearSpareBits(out, count, route.to_bits, route.to.packing);
}

void RunRouteInItsEnvironment(const Route& route, const std::byte* in, std::byte* out,
                              std::size_t count, std::size_t lookahead, RandomStream random) {
  const FloatEnvironment environment(route.processor_mode());
  RunRow(route, in, out, count, random, lookahead);
}

}  // namespace numcast::internal
