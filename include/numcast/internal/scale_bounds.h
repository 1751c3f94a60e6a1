// The floor and the ceiling that QuantizeOptions can put on computed scales.
#ifndef NUMCAST_INTERNAL_SCALE_BOUNDS_H_
#define NUMCAST_INTERNAL_SCALE_BOUNDS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "numcast/internal/text.h"
#include "numcast/internal/tile_rules.h"
#include "numcast/quantize_options.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {

constexpr bool HasScaleBounds(const QuantizeOptions& options) {
  return options.min_scale || options.max_scale;
}

// Rounds the bounds inward to codes of the scales' type.
inline void SetScaleBounds(const QuantizeOptions& options, TileRules& rules) {
  const auto code_of = [&](float bound, Rounding mode) {
    return CodeOfValue(rules.scale, ValueOfCode(PrimitiveType::kF32, ToBits(bound)), RuleFor(mode));
  };
  if (options.min_scale) rules.min_scale = code_of(*options.min_scale, Rounding::kUp);
  if (options.max_scale) rules.max_scale = code_of(*options.max_scale, Rounding::kDown);
}

// For a valid scheme that has the rule of the options.
inline std::optional<std::string> ScaleBoundsError(const Scheme& scheme,
                                                   const QuantizeOptions& options) {
  if (!HasScaleBounds(options)) return std::nullopt;
  if (!HasScales(scheme) || scheme.zero_point != ZeroPoint::kNone ||
      scheme.scale_rule == ScaleRule::kSearch) {
    return "min_scale and max_scale do not go with ggml's types, zero points or the search";
  }
  for (const std::optional<float>& bound : {options.min_scale, options.max_scale}) {
    // By the code, since a comparison of floats would follow the caller's flush-to-zero mode.
    const std::uint64_t code = ToBits(bound.value_or(1));
    if (code == 0 || code > MaxBits(PrimitiveType::kF32)) {
      return "min_scale and max_scale must be positive and finite";
    }
  }
  TileRules rules;
  rules.scale = scheme.scale;
  SetScaleBounds(options, rules);
  const Unpacked least = ValueOfCode(scheme.scale, LeastScaleCode(FormatOf(scheme.scale)));
  if (rules.min_scale > rules.max_scale || rules.min_scale > MaxBits(scheme.scale) ||
      (options.max_scale &&
       IsBelow(ValueOfCode(PrimitiveType::kF32, ToBits(*options.max_scale)), least))) {
    return Concat("no computed scale of ", scheme.scale, " lies between min_scale and max_scale");
  }
  return std::nullopt;
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_SCALE_BOUNDS_H_
