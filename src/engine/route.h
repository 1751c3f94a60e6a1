// A cast worked out into the kernels that perform it.
#ifndef NUMCAST_ENGINE_ROUTE_H_
#define NUMCAST_ENGINE_ROUTE_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "kernels/cast/cast_kernel.h"
#include "kernels/cast/layout_kernels.h"
#include "numcast/encoding.h"
#include "numcast/rounding.h"
#include "platform/isa.h"

namespace numcast::internal {

inline constexpr std::size_t kLineBytes = 64;

// Where element `index` starts, if that is on a byte boundary, or else the next byte.
constexpr std::size_t BytesBefore(std::size_t index, std::size_t bits) {
  return index / 8 * bits + (index % 8 * bits + 7) / 8;
}

// How many elements lie before a cache line starts. 0 unless that is a multiple of `granule`.
inline std::size_t ElementsBeforeLine(const std::byte* start, std::size_t bits,
                                      std::size_t granule) {
  const std::size_t gap_bits = (0 - reinterpret_cast<std::uintptr_t>(start)) % kLineBytes * 8;
  return gap_bits % (bits * granule) == 0 ? gap_bits / bits : 0;
}

struct Step {
  CastKernel kernel;
  const char* name;
  std::size_t values_per_element;  // 2 while both parts of a complex number are in flight.
};

struct Route {
  // Swap, take real parts, widen, round, narrow, saturate, add imaginary parts, swap.
  static constexpr std::size_t kMaxSteps = 8;

  Isa isa;
  Encoding from;  // Both are canonical.
  Encoding to;
  Rounding rounding;  // Never kDefault.
  Overflow overflow;

  std::size_t from_bits = 0;
  std::size_t to_bits = 0;
  bool copies = false;                     // The bytes stay as they are.
  const LayoutKernels* kernels = nullptr;  // Null on the scalar back end, which has no steps.
  Step steps[kMaxSteps] = {};
  std::size_t step_count = 0;
  std::size_t widest_bytes = 1;               // Of an element, at any point on the way.
  std::size_t random_values_per_element = 0;  // 0 unless a step rounds stochastically.
  bool uses_float_unit = false;
  CastParameters parameters = {};
  std::unique_ptr<LookupTable> table = nullptr;
  std::unique_ptr<BinadeTables> binades = nullptr;
};

// Fills in what follows from the first five members, which are valid. False if memory ran out.
bool PlanRoute(Route& route);

// The route for valid arguments. It is planned at first use and kept, and a later call neither
// locks nor allocates. Null if memory ran out.
const Route* FindRoute(Isa isa, Encoding from, Encoding to, Rounding rounding, Overflow overflow);
absl::Status NoMemoryForRoute();

// Finds the routes that an operation needs, so that one check covers them all.
class RouteFinder {
 public:
  explicit RouteFinder(Isa isa) : isa_(isa) {}

  const Route* operator()(Encoding from, Encoding to, Rounding rounding = Rounding::kNearestEven,
                          Overflow overflow = Overflow::kDefault) {
    const Route* route = FindRoute(isa_, from, to, rounding, overflow);
    failed_ = failed_ || route == nullptr;
    return route;
  }

  absl::Status status() const { return failed_ ? NoMemoryForRoute() : absl::OkStatus(); }

 private:
  Isa isa_;
  bool failed_ = false;
};

// Where the random bits of a stochastic cast come from.
struct RandomStream {
  std::uint64_t seed = 0;
  std::uint64_t first_index = 0;
};

// Converts `count` elements. The caller has checked the buffers.
void RunRoute(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
              RandomStream random = {});

// Whether a result of this size is written past the cache. That depends on the CPU; tests set it.
bool IsWorthStreaming(std::size_t bytes);
NUMCAST_EXPORT void SetStreamingThreshold(std::size_t bytes);

// The same as RunRoute, one element at a time through the scalar layer.
void RunScalar(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
               RandomStream random);

// What kernels need to know to convert between two real types.
CastParameters ParametersFor(PrimitiveType from, PrimitiveType to, Rounding rounding,
                             Overflow overflow);

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_ROUTE_H_
