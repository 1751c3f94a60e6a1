#include "cast/route.h"
#include "common/element_access.h"
#include "kernels/random_bits.h"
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

  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t codes[2] = {};
    for (std::size_t part = 0; part < parts; ++part) {
      if (route.rounding == Rounding::kStochastic) {
        rule = StochasticRule(RandomBits(random.seed, (random.first_index + i) * parts + part));
      }
      codes[part] = ConvertCode(from, to, same_type, reader.Read(in, i * from_parts + part), rule,
                                route.overflow);
    }
    if (to.kind == Kind::kPred) codes[0] |= codes[1];
    for (std::size_t part = 0; part < to_parts; ++part) {
      writer.Write(out, i * to_parts + part, codes[part]);
    }
  }
}

}  // namespace numcast::internal
