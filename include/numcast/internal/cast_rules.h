// A cast of arrays in any two encodings, one value at a time. The scalar back end and the GPU's
// general kernel both run this.
#ifndef NUMCAST_INTERNAL_CAST_RULES_H_
#define NUMCAST_INTERNAL_CAST_RULES_H_

#include <cstddef>
#include <cstdint>

#include "numcast/encoding.h"
#include "numcast/internal/element_access.h"
#include "numcast/internal/random_bits.h"
#include "numcast/rounding.h"
#include "numcast/scalar/convert.h"

namespace numcast::internal {

// This many elements fill whole bytes in every encoding.
inline constexpr std::size_t kGroupElements = 8;

// The rule for the value with this index in the random stream.
NUMCAST_HOST_DEVICE inline RoundingRule RuleAt(Rounding mode, std::uint64_t seed,
                                               std::uint64_t index) {
  return mode == Rounding::kStochastic ? StochasticRule(RandomBits(seed, index)) : RuleFor(mode);
}

class CastRules {
 public:
  CastRules(Encoding from, Encoding to, const CastOptions& options)
      : from_(PartFormat(from.type)),
        to_(PartFormat(to.type)),
        same_type_(PartType(from.type) == PartType(to.type)),
        from_parts_(IsComplex(from.type) ? 2 : 1),
        to_parts_(IsComplex(to.type) ? 2 : 1),
        parts_(from_parts_ == 2 && (to_parts_ == 2 || to_.kind == Kind::kPred) ? 2 : 1),
        reader_(from),
        writer_(to),
        rule_(RuleFor(ResolveRounding(to_, options.rounding))),
        options_(options) {}

  // Casts up to kGroupElements. Reading them all before writing any lets a cast in place change the
  // packing. A seed that is not null replaces that of the options.
  NUMCAST_HOST_DEVICE void CastGroup(const std::byte* in, std::byte* out, std::size_t first,
                                     std::size_t count, const std::uint64_t* seed = nullptr) const {
    std::uint64_t codes[kGroupElements][2] = {};
    RoundingRule rule = rule_;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t part = 0; part < parts_; ++part) {
        if (options_.rounding == Rounding::kStochastic) {
          rule = StochasticRule(RandomBits(seed != nullptr ? *seed : options_.seed,
                                           (options_.first_index + first + i) * parts_ + part));
        }
        const std::uint64_t code = reader_.Read(in, (first + i) * from_parts_ + part);
        codes[i][part & (to_parts_ - 1)] |=
            ConvertCode(from_, to_, same_type_, code, rule, options_.overflow);
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t part = 0; part < to_parts_; ++part) {
        writer_.Write(out, (first + i) * to_parts_ + part, codes[i][part]);
      }
    }
  }

 private:
  Format from_, to_;
  bool same_type_;
  std::size_t from_parts_, to_parts_, parts_;
  ElementAccess reader_, writer_;
  RoundingRule rule_;
  CastOptions options_;
};

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_CAST_RULES_H_
