#include <algorithm>

#include "engine/element_access.h"
#include "engine/route.h"
#include "kernels/cast/random_bits.h"
#include "numcast/scalar/convert.h"

namespace numcast::internal {

void RunScalar(const Route& route, const std::byte* in, std::byte* out, std::size_t count,
               RandomStream random) {
  const Format from = PartFormat(route.from.type);
  const Format to = PartFormat(route.to.type);
  const bool same_type = PartType(route.from.type) == PartType(route.to.type);
  const std::size_t from_parts = IsComplex(route.from.type) ? 2 : 1;
  const std::size_t to_parts = IsComplex(route.to.type) ? 2 : 1;
  const bool both_parts = from_parts == 2 && (to_parts == 2 || to.kind == Kind::kPred);
  const std::size_t parts = both_parts ? 2 : 1;
  const ElementAccess reader(route.from);
  const ElementAccess writer(route.to);
  RoundingRule rule = RuleFor(route.rounding);

  // Eight elements fill whole bytes. Reading them all before writing any lets a cast in place
  // change the packing.
  constexpr std::size_t kGroup = 8;
  for (std::size_t first = 0; first < count; first += kGroup) {
    const std::size_t end = std::min(first + kGroup, count);
    std::uint64_t codes[kGroup][2] = {};
    for (std::size_t i = first; i < end; ++i) {
      for (std::size_t part = 0; part < parts; ++part) {
        if (route.rounding == Rounding::kStochastic) {
          rule = StochasticRule(RandomBits(random.seed, (random.first_index + i) * parts + part));
        }
        codes[i % kGroup][part & (to_parts - 1)] |= ConvertCode(
            from, to, same_type, reader.Read(in, i * from_parts + part), rule, route.overflow);
      }
    }
    for (std::size_t i = first; i < end; ++i) {
      for (std::size_t part = 0; part < to_parts; ++part) {
        writer.Write(out, i * to_parts + part, codes[i % kGroup][part]);
      }
    }
  }
}

}  // namespace numcast::internal
