// Runs a route's steps: chunk by chunk through buffers that stay in the first-level cache, with a
// padded copy for the elements that do not fill a block.
#include <algorithm>
#include <cstring>

#include "cast/route.h"
#include "common/element_access.h"
#include "simd/float_environment.h"

namespace numcast::internal {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kChunkBytes = 2048;
constexpr std::size_t kWidestElement = 16;
// From this many elements on, it pays to spend one padded block on aligning the rest.
constexpr std::size_t kAlignFrom = 4096;

class Runner {
 public:
  Runner(const Route& route, const std::byte* in, std::byte* out, RandomStream random)
      : route_(route), in_(in), out_(out), random_(random) {}

  void Run(std::size_t count) {
    if (count >= kAlignFrom) count -= RunPadded(ElementsBeforeAlignment());
    const std::size_t whole = count - count % kBlockValues;
    if (whole != 0) {
      const bool direct = route_.step_count == 1 && route_.random_values_per_element == 0;
      const std::size_t chunk = direct ? whole : kChunkBytes / route_.widest_bytes;
      for (std::size_t left = whole; left != 0;) {
        const std::size_t now = std::min(chunk, left);
        RunSteps(in_, out_, now);
        Advance(now);
        left -= now;
      }
    }
    RunPadded(count - whole);
  }

 private:
  // How many elements lie before a cache line starts on the wider side, or 0 if none ever does.
  std::size_t ElementsBeforeAlignment() const {
    const std::size_t bits = std::max(route_.from_bits, route_.to_bits);
    const auto address = reinterpret_cast<std::uintptr_t>(bits == route_.to_bits ? out_ : in_);
    const std::size_t gap_bits = (0 - address) % kCacheLine * 8;
    const std::size_t count = gap_bits / bits;
    const bool whole_bytes = count * route_.from_bits % 8 == 0 && count * route_.to_bits % 8 == 0;
    return bits >= 8 && gap_bits % bits == 0 && whole_bytes ? count : 0;
  }

  void Advance(std::size_t count) {
    in_ += count * route_.from_bits / 8;
    out_ += count * route_.to_bits / 8;
    random_.first_index += count;
  }

  // Fewer elements than a block.
  std::size_t RunPadded(std::size_t count) {
    if (count == 0) return 0;
    // The first step reads the one buffer that it does not write.
    std::byte* padded_in = buffers_[1];
    std::byte* padded_out = buffers_[(route_.step_count - 1) % 2];
    std::memset(padded_in, 0, kBlockValues / 8 * route_.from_bits);
    std::memcpy(padded_in, in_, (count * route_.from_bits + 7) / 8);
    RunSteps(padded_in, padded_out, kBlockValues);
    std::memcpy(out_, padded_out, (count * route_.to_bits + 7) / 8);
    Advance(count);
    return count;
  }

  void RunSteps(const std::byte* in, std::byte* out, std::size_t count) {
    const std::uint16_t* random = nullptr;
    if (const std::size_t values = route_.random_values_per_element; values != 0) {
      random = route_.kernels->fill_random(random_.seed, random_.first_index * values,
                                           count * values, random_bits_);
    }
    for (std::size_t i = 0; i < route_.step_count; ++i) {
      const Step& step = route_.steps[i];
      std::byte* result = i + 1 == route_.step_count ? out : buffers_[i % 2];
      step.stage(in, result, count * step.values_per_element, route_.parameters, random);
      in = result;
    }
  }

  static_assert(kChunkBytes % (kBlockValues * kWidestElement) == 0);

  const Route& route_;
  const std::byte* in_;
  std::byte* out_;
  RandomStream random_;
  alignas(kCacheLine) std::byte buffers_[2][kChunkBytes];
  // A value that is rounded stochastically takes 2 bytes or more on its way.
  alignas(kCacheLine) std::uint16_t random_bits_[kChunkBytes / 2 + kBlockValues];
};

}  // namespace

void RunRoute(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
              RandomStream random) {
  if (count == 0) return;
  if (route.copies) {
    if (in != out) std::memcpy(out, in, ByteSize(route.to, count).value_or(0));
  } else if (route.kernels == nullptr) {
    RunScalar(route, in, out, count, random);
  } else if (route.uses_float_unit) {
    const FloatEnvironment environment(IsHardwareMode(route.rounding) ? route.rounding
                                                                      : Rounding::kTowardZero);
    Runner(route, in, out, random).Run(count);
  } else {
    Runner(route, in, out, random).Run(count);
  }
  ClearSpareBits(out, count, route.to_bits, route.to.packing);
}

}  // namespace numcast::internal
