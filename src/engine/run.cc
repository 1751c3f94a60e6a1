// Runs a route's steps: chunk by chunk through buffers that stay in the first-level cache, with a
// padded copy for the elements that do not fill a batch.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "absl/base/attributes.h"
#include "engine/element_access.h"
#include "engine/route.h"
#include "platform/float_environment.h"

namespace numcast::internal {
namespace {

constexpr std::size_t kStepBytes = 2048;
constexpr std::size_t kWidestElement = 16;
static_assert(kStepBytes % (kBatchValues * kWidestElement) == 0);
// Reading and streaming overlap only if they take short turns.
constexpr std::size_t kBurstBytes = 512;
// From this many elements on, it pays to spend one padded batch on aligning the rest.
constexpr std::size_t kAlignFrom = 4096;

// Streaming stores save reading the target. One AMD core gains from that once the result has no
// chance of staying in the cache; one Intel server core loses up to 40%.
std::atomic<std::size_t>& StreamingThreshold() {
#if defined(NUMCAST_BUILT_AVX2)
  static std::atomic<std::size_t> bytes(__builtin_cpu_is("amd") ? std::size_t{32} << 20 : SIZE_MAX);
#else
  static std::atomic<std::size_t> bytes(SIZE_MAX);
#endif
  return bytes;
}

struct Scratch {
  alignas(kLineBytes) std::byte buffers[2][kStepBytes];
  // A value that is rounded stochastically takes 2 bytes or more on its way.
  alignas(kLineBytes) std::uint16_t random_bits[kStepBytes / 2 + 2 * kBatchValues];

  // The buffer that the last step does not read.
  std::byte* Result(const Route& route) { return buffers[(route.step_count - 1) % 2]; }
};

NUMCAST_ALWAYS_INLINE void RunSteps(const Route& route, const std::byte* in, std::byte* out,
                                    std::size_t count, RandomStream random, Scratch& scratch) {
  const std::uint16_t* bits = nullptr;
  if (const std::size_t values = route.random_values_per_element; values != 0) {
    bits = route.kernels->fill_random(random.seed, random.first_index * values, count * values,
                                      scratch.random_bits);
  }
  for (std::size_t i = 0; i < route.step_count; ++i) {
    const Step& step = route.steps[i];
    std::byte* result = i + 1 == route.step_count ? out : scratch.buffers[i % 2];
    step.kernel(in, result, count * step.values_per_element, route.parameters, bits);
    in = result;
  }
}

// For up to a chunk of elements. The padding is whatever the stack held; its results are dropped.
NUMCAST_ALWAYS_INLINE void RunPadded(const Route& route, const std::byte* in, std::byte* out,
                                     std::size_t count, RandomStream random, Scratch& scratch) {
  route.kernels->copy_to_padded(in, (count * route.from_bits + 7) / 8, scratch.buffers[1]);
  RunSteps(route, scratch.buffers[1], scratch.Result(route), count, random, scratch);
  route.kernels->copy_from_padded(scratch.Result(route), (count * route.to_bits + 7) / 8, out);
}

// How many elements of `bits` lie before the next cache line, or 0 if the cast cannot split there.
std::size_t ElementsToLine(const Route& route, const std::byte* start, std::size_t bits) {
  const std::size_t gap_bits = (0 - reinterpret_cast<std::uintptr_t>(start)) % kLineBytes * 8;
  const std::size_t count = gap_bits / bits;
  const bool whole_bytes = count * route.from_bits % 8 == 0 && count * route.to_bits % 8 == 0;
  return bits >= 8 && gap_bits % bits == 0 && whole_bytes ? count : 0;
}

ABSL_ATTRIBUTE_NOINLINE void RunLong(const Route& route, const std::byte* in, std::byte* out,
                                     std::size_t count, RandomStream random, Scratch& scratch) {
  const auto advance = [&](std::size_t done) {
    in += done / 8 * route.from_bits + done % 8 * route.from_bits / 8;
    out += done / 8 * route.to_bits + done % 8 * route.to_bits / 8;
    random.first_index += done;
    count -= done;
  };
  const std::size_t chunk = kStepBytes / route.widest_bytes;

  if (count >= kAlignFrom) {
    const bool streams =
        route.to_bits >= 8 && in != out && IsWorthStreaming(count * (route.to_bits / 8));
    const std::size_t head = streams || route.to_bits >= route.from_bits
                                 ? ElementsToLine(route, out, route.to_bits)
                                 : ElementsToLine(route, in, route.from_bits);
    RunPadded(route, in, out, head, random, scratch);
    advance(head);
    if (streams && reinterpret_cast<std::uintptr_t>(out) % kLineBytes == 0) {
      const std::size_t burst = std::max(kBatchValues, kBurstBytes / route.widest_bytes);
      while (count >= burst) {
        RunSteps(route, in, scratch.Result(route), burst, random, scratch);
        route.kernels->stream(scratch.Result(route), out, burst * route.to_bits / 8);
        advance(burst);
      }
      route.kernels->stream_fence();
    }
  }

  const bool needs_scratch = route.step_count > 1 || route.random_values_per_element != 0;
  while (count >= kBatchValues) {
    const std::size_t whole = count - count % kBatchValues;
    const std::size_t now = needs_scratch ? std::min(chunk, whole) : whole;
    RunSteps(route, in, out, now, random, scratch);
    advance(now);
  }
  if (count != 0) RunPadded(route, in, out, count, random, scratch);
}

NUMCAST_ALWAYS_INLINE void RunKernels(const Route& route, const std::byte* in, std::byte* out,
                                      std::size_t count, RandomStream random) {
  Scratch scratch;
  if (count < kBatchValues) {
    RunPadded(route, in, out, count, random, scratch);
  } else {
    RunLong(route, in, out, count, random, scratch);
  }
}

// glibc's memcpy of this much is slower on Zen 4 than a loop of plain stores.
void Copy(const Route& route, const std::byte* in, std::byte* out, std::size_t size) {
  std::size_t done = 0;
  if (route.kernels != nullptr && size >= kLineBytes && IsWorthStreaming(size)) {
    const std::size_t head = (0 - reinterpret_cast<std::uintptr_t>(out)) % kLineBytes;
    const std::size_t lines = (size - head) / kLineBytes * kLineBytes;
    std::memcpy(out, in, head);
    route.kernels->stream(in + head, out + head, lines);
    route.kernels->stream_fence();
    done = head + lines;
  }
  std::memcpy(out + done, in + done, size - done);
}

}  // namespace

bool IsWorthStreaming(std::size_t bytes) {
  return bytes >= StreamingThreshold().load(std::memory_order_relaxed);
}

void SetStreamingThreshold(std::size_t bytes) {
  StreamingThreshold().store(bytes, std::memory_order_relaxed);
}

void RunRoute(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
              RandomStream random) {
  if (count == 0) return;
  if (route.uses_float_unit) {
    const FloatEnvironment environment(IsHardwareMode(route.rounding) ? route.rounding
                                                                      : Rounding::kTowardZero);
    RunKernels(route, in, out, count, random);
  } else if (route.step_count != 0) {
    RunKernels(route, in, out, count, random);
  } else if (!route.copies) {
    RunScalar(route, in, out, count, random);
  } else if (in != out) {
    Copy(route, in, out, ByteSize(route.to, count).value_or(0));
  }
  if (route.to_bits < 8) ClearSpareBits(out, count, route.to_bits, route.to.packing);
}

}  // namespace numcast::internal
