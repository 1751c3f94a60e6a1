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
#include "numcast/scalar/unpacked.h"
#include "platform/float_environment.h"
#include "platform/isa.h"
#include "platform/tuning.h"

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

// The fewest elements of this size that are whole batches and fill whole cache lines.
constexpr std::size_t BatchElements(std::size_t bits) {
  return bits >= 8 ? kBatchValues : 8 * kLineBytes / (bits & (0 - bits));
}

// Beyond this many elements it pays to align the arrays, and to ask whether to stream.
inline constexpr std::size_t kLongestRow = 4096;

struct Step {
  KernelPair kernel;
  const char* name;
  std::size_t values_per_element;  // 2 while both parts of a complex number are in flight.
};

struct Route {
  // Swap, take real parts, widen, round, narrow, saturate, clear NaNs' signs, add imaginary parts,
  // swap.
  static constexpr std::size_t kMaxSteps = 9;

  // Whether the first step's kernel does the whole of such a cast.
  bool is_one_call(std::size_t count) const {
    return count - 1 < longest_call && (count & (batch - 1)) == 0;
  }
  // How many elements fit a buffer of this size at every point on the way.
  std::size_t chunk_of(std::size_t bytes) const { return bytes >> widest_log2; }
  bool clears_nan_signs() const {
    const Format format = PartFormat(to.type);
    return overflow == Overflow::kSaturateUnsignedNaN && format.has_nan() &&
           format.has_negative_zero();
  }
  // What the steps need unless float_use is kNone.
  Rounding processor_mode() const {
    return IsHardwareMode(rounding) ? rounding : Rounding::kTowardZero;
  }

  Isa isa;
  Encoding from;  // Both are canonical.
  Encoding to;
  Rounding rounding;  // Never kDefault.
  Overflow overflow;

  FloatUse float_use = FloatUse::kNone;
  bool copies = false;  // The bytes stay as they are.
  int widest_log2 = 0;  // Of an element's bytes, at any point on the way.
  std::size_t from_bits = 0;
  std::size_t to_bits = 0;
  std::size_t batch = kBatchValues;  // Every step takes any multiple of this power of two.
  std::size_t longest_call = 0;
  Step steps[kMaxSteps] = {};
  std::size_t step_count = 0;
  const LayoutKernels* kernels = nullptr;     // Null without vector kernels.
  std::size_t random_values_per_element = 0;  // 0 unless a step rounds stochastically.
  CastParameters parameters = {};
  std::unique_ptr<LookupTable> table = nullptr;
  std::unique_ptr<BinadeTables> binades = nullptr;
};

// Fills in what follows from the first five members, which are valid. False if memory ran out.
bool PlanRoute(Route& route);
// Its part for Isa::kScalar. It leaves some routes without steps.
void PlanPlainRoute(Route& route);

// The route is planned at first use and kept, and a later call neither locks nor allocates. Null if
// an enum is out of range, for kWrap with a float target, and if memory ran out.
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

// These two are the parts of RunRoute that are not inline.
void RunRouteInMode(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
                    RandomStream random);
void RunRouteInItsEnvironment(const Route& route, const std::byte* in, std::byte* out,
                              std::size_t count, std::size_t lookahead, RandomStream random);

// RunRoute for a caller that sees to what the route's float_use asks for. A row that has no
// neighbour in memory is better off with a `lookahead` of 0.
NUMCAST_ALWAYS_INLINE void RunRow(const Route& route, const std::byte* in, std::byte* out,
                                  std::size_t count, RandomStream random, std::size_t lookahead) {
  if (!route.is_one_call(count)) return RunRouteInMode(route, in, out, count, random);
  route.steps[0].kernel.run(in, out, count, route.parameters, nullptr, lookahead);
}

// Converts `count` elements, and leaves the floating-point mode and flags as they were. The caller
// has checked the buffers.
NUMCAST_ALWAYS_INLINE void RunRoute(const Route& route, const std::byte* in, std::byte* out,
                                    std::size_t count, RandomStream random = {},
                                    std::size_t lookahead = tuning.prefetch_distance) {
  if (route.float_use == FloatUse::kNone) {
    return RunRow(route, in, out, count, random, lookahead);
  }
  RunRouteInItsEnvironment(route, in, out, count, lookahead, random);
}

// The same as RunRoute, one element at a time through the scalar layer.
void RunScalar(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
               RandomStream random);

// The same for a route of PlanPlainRoute that has steps.
void RunPlainSteps(const Route& route, const std::byte* in, std::byte* out, std::size_t count);

// The random bits of `count` values, somewhere in `room`, which has 2 * kBatchValues more than
// that. `isa` has kernels.
const std::uint16_t* FillRandom(Isa isa, RandomStream random, std::size_t count,
                                std::uint16_t* room);

// Gives the route the table from each byte of `from` to `result`. False if memory ran out.
bool AddLookupTable(Route& route, PrimitiveType from, PrimitiveType result);
CastKernel PackingKernel(const PackingKernels& kernels, Encoding encoding);

// What kernels need to know to convert between two real types.
CastParameters ParametersFor(PrimitiveType from, PrimitiveType to, Rounding rounding,
                             Overflow overflow);

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_ROUTE_H_
