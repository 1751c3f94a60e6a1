// Runs the routes that have no vector kernels.
#include <algorithm>

#include "engine/route.h"
#include "numcast/internal/cast_rules.h"

namespace numcast::internal {

void RunScalar(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
               RandomStream random) {
  const CastRules rules(route.from, route.to,
                        {route.rounding, route.overflow, random.seed, random.first_index});
  for (std::size_t first = 0; first < count; first += kGroupElements) {
    rules.CastGroup(in, out, first, std::min(kGroupElements, count - first));
  }
}

void RunPlainSteps(const Route& route, const std::byte* in, std::byte* out, std::size_t count) {
  constexpr std::size_t kChunk = 384;
  alignas(kLineBytes) std::byte buffers[2][kChunk * sizeof(float)];
  const std::size_t whole =
      route.from_bits < 8 || route.to_bits < 8 ? count - count % kGroupElements : count;
  for (std::size_t first = 0; first < whole; first += kChunk) {
    const std::byte* from = in + BytesBefore(first, route.from_bits);
    for (std::size_t i = 0; i < route.step_count; ++i) {
      std::byte* to =
          i + 1 == route.step_count ? out + BytesBefore(first, route.to_bits) : buffers[i % 2];
      route.steps[i].kernel.run(from, to, std::min(kChunk, whole - first), route.parameters,
                                nullptr, 0);
      from = to;
    }
  }
  if (whole == count) return;
  RunScalar(route, in + BytesBefore(whole, route.from_bits),
            out + BytesBefore(whole, route.to_bits), count - whole, {});
}

}  // namespace numcast::internal
