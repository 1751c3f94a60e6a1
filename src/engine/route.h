// A cast worked out into the kernels that perform it.
#ifndef NUMCAST_ENGINE_ROUTE_H_
#define NUMCAST_ENGINE_ROUTE_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/cast/layout_kernels.h"
#include "kernels/cast/stage.h"
#include "numcast/encoding.h"
#include "numcast/rounding.h"
#include "platform/isa.h"

namespace numcast::internal {

struct Step {
  Stage stage;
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
  StageParameters parameters = {};
  std::unique_ptr<LookupTable> table = nullptr;
  std::unique_ptr<BinadeTables> binades = nullptr;
};

// Fills in what follows from the first five members, which are valid. False if memory ran out.
bool PlanRoute(Route& route);

// The route for valid arguments. It is planned at first use and kept, and a later call neither
// locks nor allocates. Null if memory ran out.
const Route* FindRoute(Isa isa, Encoding from, Encoding to, Rounding rounding, Overflow overflow);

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
NUMCAST_API void SetStreamingThreshold(std::size_t bytes);

// The same as RunRoute, one element at a time through the scalar layer.
void RunScalar(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
               RandomStream random);

// What kernels need to know to convert between two real types.
StageParameters ParametersFor(PrimitiveType from, PrimitiveType to, Rounding rounding,
                              Overflow overflow);

}  // namespace numcast::internal

#endif  // NUMCAST_ENGINE_ROUTE_H_
