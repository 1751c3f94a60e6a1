// Which schemes and options a GPU takes, and the constants that its kernels need for them.
#ifndef NUMCAST_INTERNAL_DEVICE_SCHEMES_H_
#define NUMCAST_INTERNAL_DEVICE_SCHEMES_H_

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "numcast/internal/scale_bounds.h"
#include "numcast/internal/shape_error.h"
#include "numcast/internal/text.h"
#include "numcast/internal/tile_rules.h"
#include "numcast/quantize_options.h"

namespace numcast::internal::device {

inline std::optional<std::string> SchemeError(const Scheme& scheme) {
  using Type = PrimitiveType;
  const SchemeLayout& layout = scheme.layout;
  if (!IsValid(scheme.scale_rule) || !IsValid(scheme.quotient) || !IsValid(layout.packing) ||
      !IsValid(layout.scale_order)) {
    return "scheme: its scale rule, quotient, packing or scale order is not valid";
  }
  Scheme plain = {
      scheme.element, {scheme.tile.rows, scheme.tile.columns}, scheme.scale, scheme.scale_rule};
  plain.has_tensor_scale = scheme.scale == Type::kF8E4M3FN;
  plain.quotient = scheme.quotient;
  plain.layout = {layout.packing, false, false, layout.transposed, layout.scale_order};
  const auto is_among = [](Type type, std::initializer_list<Type> types) {
    return std::count(types.begin(), types.end(), type) != 0;
  };
  if (scheme != plain ||
      !is_among(scheme.element, {Type::kS8, Type::kF8E4M3FN, Type::kF8E5M2, Type::kF8E4M3FNUZ,
                                 Type::kF8E5M2FNUZ, Type::kF4E2M1FN}) ||
      !is_among(scheme.scale, {Type::kF32, Type::kF8E8M0FNU, Type::kF8E4M3FN})) {
    return ToString(scheme) +
           " is not for the GPU, which has int8, fp8 and fp4 in tiles under f32 scales, mxfp8, "
           "mxfp4 and nvfp4";
  }
  if (scheme.tile.rows == 0 || scheme.tile.columns == 0) return "scheme: the tile has no values";
  if (const auto error = ScaleOrderError(scheme)) return "scheme: " + *error;
  return std::nullopt;
}

// The scheme with the rule and the quotient of the options.
constexpr Scheme Resolved(Scheme scheme, const QuantizeOptions& options) {
  scheme.scale_rule = ScaleRuleOf(scheme, options);
  scheme.quotient = options.quotient.value_or(scheme.quotient);
  return scheme;
}

// For a resolved scheme that has no SchemeError.
inline std::optional<std::string> ComputingError(const Scheme& scheme,
                                                 const QuantizeOptions& options) {
  if (scheme.scale_rule == ScaleRule::kSearch || !options.importance.empty()) {
    return "the GPU has no search for scales";
  }
  if ((MantissaBits(scheme.scale) == 0) == (scheme.scale_rule == ScaleRule::kNearest)) {
    return Concat("the scale rule ", scheme.scale_rule, " is not for scales of ", scheme.scale);
  }
  return ScaleBoundsError(scheme, options);
}

struct TileConstants {
  TileConstants() = default;
  explicit TileConstants(const TileRules& rules)
      : carry(static_cast<std::uint32_t>(~MantissaLimit(rules) >> 41)),
        by_reciprocal(rules.by_reciprocal) {
    const auto held = [&](std::uint64_t code) {
      return static_cast<std::uint32_t>(std::min(std::max(code, rules.min_scale), rules.max_scale));
    };
    const Unpacked max = ValueOfCode(rules.keeps_finite, MaxBits(rules.keeps_finite));
    least_scale = held(LeastScaleCode(FormatOf(rules.scale)));
    // Under a tensor scale, only the kernel knows which scales keep the values finite.
    const bool has_tensor_scale = rules.scale == PrimitiveType::kF8E4M3FN;
    largest_scale =
        held(has_tensor_scale ? MaxBits(rules.scale) : ChooseScale(rules, max, max).scale);
  }

  std::uint32_t least_scale = 0, largest_scale = 0;  // Codes.
  // Added to amax, it reaches the exponent where the rule doubles the scale.
  std::uint32_t carry = 0;
  bool by_reciprocal = false;
};

}  // namespace numcast::internal::device

#endif  // NUMCAST_INTERNAL_DEVICE_SCHEMES_H_
