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

}  // namespace numcast::internal
