// A scheme's arithmetic on one tile and one value, in integer code for the host and for kernels.
// This defines the results of quantizing and dequantizing.
#ifndef NUMCAST_INTERNAL_TILE_RULES_H_
#define NUMCAST_INTERNAL_TILE_RULES_H_

#include <cstddef>
#include <cstdint>

#include "numcast/internal/bit_cast.h"
#include "numcast/internal/format_rules.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"
#include "numcast/rounding.h"
#include "numcast/scalar/operations.h"
#include "numcast/scalar/round.h"
#include "numcast/scalar/unpacked.h"
#include "numcast/scheme.h"

// These take their formats at run time, so inlining them would gain nothing.
#define NUMCAST_RULE NUMCAST_HOST_DEVICE constexpr

namespace numcast::internal {

NUMCAST_RULE Unpacked ValueOfCode(PrimitiveType type, std::uint64_t code) {
  return Unpack(FormatOf(type), code);
}

// The code of `value` in a real type. An integer is clamped.
NUMCAST_RULE std::uint64_t CodeOfValue(PrimitiveType type, const Unpacked& value,
                                       const RoundingRule& rule = RuleFor(Rounding::kNearestEven),
                                       Overflow overflow = Overflow::kDefault) {
  const Format format = FormatOf(type);
  return format.is_float() ? PackFloat(format, value, rule, overflow)
                           : PackInteger(format, value, rule, /*wrap=*/false);
}

NUMCAST_RULE Unpacked RoundedTo(PrimitiveType type, const Unpacked& value,
                                Rounding mode = Rounding::kNearestEven) {
  return ValueOfCode(type, CodeOfValue(type, value, RuleFor(mode)));
}

NUMCAST_RULE Unpacked RoundedToF32(const Unpacked& value) {
  constexpr Format kF32 = FormatOf(PrimitiveType::kF32);
  return UnpackFloat(kF32,
                     PackFloat(kF32, value, RuleFor(Rounding::kNearestEven), Overflow::kDefault));
}

NUMCAST_RULE Unpacked Whole(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  return Normalize(number < 0, number < 0 ? 0 - bits : bits, 0);
}

NUMCAST_RULE Unpacked Negated(Unpacked value) {
  value.negative = !value.negative;
  return value;
}

NUMCAST_RULE Unpacked Absolute(Unpacked value) {
  value.negative = false;
  return value;
}

NUMCAST_RULE Unpacked Doubled(Unpacked value, int times) {
  value.exponent += value.category == Category::kFinite ? times : 0;
  return value;
}

// For operands of up to 53 bits, the next three functions give results that round as the exact ones
// would.
inline constexpr int kOperandBits = 53;
NUMCAST_RULE Unpacked Sum(const Unpacked& a, const Unpacked& b) {
  return UnpackedSum(a, b, Rounding::kNearestEven);
}
NUMCAST_RULE Unpacked Product(const Unpacked& a, const Unpacked& b) {
  return UnpackedProduct(a, b, kOperandBits);
}
NUMCAST_RULE Unpacked Quotient(const Unpacked& a, const Unpacked& b) {
  return UnpackedQuotient(a, b, kOperandBits);
}

NUMCAST_RULE bool IsZeroOrFinite(const Unpacked& value) {
  return value.category == Category::kZero || value.category == Category::kFinite;
}

// False if either is NaN.
NUMCAST_RULE bool IsBelow(const Unpacked& a, const Unpacked& b) {
  const Unpacked difference = Sum(a, Negated(b));
  return difference.negative &&
         (difference.category == Category::kFinite || difference.category == Category::kInfinity);
}

// A NaN stays.
NUMCAST_RULE Unpacked Clamped(const Unpacked& value, const Unpacked& min, const Unpacked& max) {
  if (IsBelow(value, min)) return min;
  return IsBelow(max, value) ? max : value;
}

inline constexpr std::size_t kShortTileValues = 128;

// What a scheme asks of each tile, with its defaults filled in.
struct TileRules {
  NUMCAST_RULE bool has_power_of_two_scales() const { return MantissaBits(scale) == 0; }
  NUMCAST_RULE bool has_integers() const { return !is_float && !has_codebook; }

  PrimitiveType element = PrimitiveType{};  // As it is stored.
  bool is_float = false;
  int width = 0, mantissa_bits = 0;  // Of the elements themselves.
  bool has_format = false;           // The stored elements are codes of `format`.
  FloatFormat format;
  Unpacked lowest, highest;  // The range of the elements' values.
  bool is_narrowed = false;  // Whether that is less than the type's.
  std::int32_t bias = 0;     // What storing adds to an integer element.
  int unit_bits = 0;
  bool has_codebook = false;
  std::uint32_t codebook[kCodebookSize] = {};  // Codes of f32.

  PrimitiveType scale = PrimitiveType{};
  ScaleRule scale_rule = ScaleRule::kNearest;
  bool has_short_tiles = false;  // Of up to kShortTileValues in one row.
  Unpacked tensor_scale = Whole(1);
  // Computed scales let no element overflow this type.
  PrimitiveType keeps_finite = PrimitiveType::kF32;
  std::uint64_t min_scale = 0, max_scale = ~std::uint64_t{0};  // Codes that bound a computed one.

  ZeroPoint zero_point = ZeroPoint::kNone;
  PrimitiveType zero_point_type = PrimitiveType{};  // As it is stored.
  std::int32_t zero_point_bias = 0;
  // The zero point is added to the quotient, and not to the integer that it rounds to.
  bool adds_to_quotient = false;

  // The type that the operands and each step of the quotient are rounded to. Invalid for none.
  PrimitiveType precision = PrimitiveType{};
  bool by_reciprocal = false;
  Overflow overflow = Overflow::kDefault;  // Of float elements.
  bool clears_nan_tiles = true;            // Float elements under a NaN scale are +0.
  bool rounds_elements_to_f32 = false;     // Before they are multiplied, as ONNX does with s32.
};

// The type that no dequantized value may overflow. It is the values' own type if that is a signed
// float with a NaN, where an overflow would give infinity or NaN. Otherwise it is f32.
constexpr PrimitiveType TypeToKeepFinite(PrimitiveType values) {
  return IsFloat(values) && HasSign(values) && HasNaN(values) ? values : PrimitiveType::kF32;
}

// For a valid scheme that HasScales, with a tensor scale of 1.
constexpr TileRules RulesOf(const Scheme& scheme, PrimitiveType values) {
  using T = PrimitiveType;
  Format format = FormatOf(scheme.element);
  if (scheme.integer_bits != 0) format.bits = scheme.integer_bits;
  TileRules rules;
  rules.element = StoredElementType(scheme);
  rules.is_float = format.is_float();
  rules.unit_bits = scheme.unit_bits;
  rules.width = format.bits;
  rules.mantissa_bits = format.mantissa_bits;
  rules.highest = Unpack(format, format.max_code());
  if (scheme.element_format) {
    rules.is_float = rules.has_format = true;
    rules.format = *scheme.element_format;
    rules.width = rules.format.bits();
    rules.mantissa_bits = rules.format.mantissa_bits;
    rules.highest = UnpackFormat(rules.format, rules.format.max_code());
  }
  rules.lowest = rules.is_float ? Negated(rules.highest) : Unpack(format, format.sign_bit());
  if (scheme.range.min != 0 || scheme.range.max != 0) {
    rules.lowest = Whole(scheme.range.min);
    rules.highest = Whole(scheme.range.max);
    rules.is_narrowed = true;
  } else if (format.kind == Kind::kSigned && scheme.zero_point == ZeroPoint::kNone &&
             (scheme.scale_rule != ScaleRule::kSearch || MantissaBits(scheme.scale) == 0)) {
    rules.lowest = Negated(rules.highest);
    rules.is_narrowed = true;
  }
  if (scheme.layout.offset_binary) rules.bias = static_cast<std::int32_t>(format.sign_bit());
  if (scheme.codebook != nullptr) {
    rules.has_codebook = true;
    for (std::size_t i = 0; i < kCodebookSize; ++i) {
      rules.codebook[i] = BitCast<std::uint32_t>(scheme.codebook[i]);
    }
    rules.lowest = ValueOfCode(T::kF32, rules.codebook[0]);
    rules.highest = ValueOfCode(T::kF32, rules.codebook[kCodebookSize - 1]);
  }

  rules.scale = scheme.scale;
  rules.scale_rule = scheme.scale_rule;
  rules.has_short_tiles = scheme.tile.rows == 1 && scheme.tile.columns <= kShortTileValues;
  rules.keeps_finite = TypeToKeepFinite(values);

  rules.zero_point = scheme.zero_point;
  if (scheme.zero_point != ZeroPoint::kNone) {
    const bool is_offset = scheme.zero_point == ZeroPoint::kOffset;
    rules.zero_point_type = StoredZeroPointType(scheme);
    if (scheme.zero_point_type == T{}) rules.zero_point_bias = rules.bias;
    rules.adds_to_quotient = !is_offset && (rules.is_float || IsFloat(rules.zero_point_type));
  }

  if (scheme.quotient != QuotientRule::kExact) {
    rules.precision = T::kF32;
  } else if (rules.adds_to_quotient || scheme.zero_point == ZeroPoint::kOffset) {
    rules.precision = T::kF64;
  }
  rules.by_reciprocal = scheme.quotient == QuotientRule::kReciprocal;
  // Without kSaturate, fp4 and fp6 saturate all the same, and NaN gives them 0.
  rules.overflow = format.has_nan() ? Overflow::kSaturate : Overflow::kDefault;
  return rules;
}

// How the quotients are rounded to elements that have a FloatFormat.
NUMCAST_RULE FormatOptions ElementOptions(Rounding mode) {
  return {mode, Overflow::kDefault, Saturation::kFinite};
}

// The code of a float element.
NUMCAST_RULE std::uint64_t CodeOfElement(const TileRules& rules, const Unpacked& value,
                                         const RoundingRule& rule) {
  if (!rules.has_format) return CodeOfValue(rules.element, value, rule, rules.overflow);
  return PackFormat(rules.format, value, rule,
                    EdgesOf(rules.format, ElementOptions(rule.mode), value.negative));
}

// What an element of 1 stands for under a scale. It is exact.
NUMCAST_RULE Unpacked QuantumOf(const TileRules& rules, std::uint64_t scale_code) {
  return Doubled(Product(ValueOfCode(rules.scale, scale_code), rules.tensor_scale),
                 -rules.unit_bits);
}

NUMCAST_RULE Unpacked ZeroPointOf(const TileRules& rules, std::uint64_t code) {
  const Unpacked stored = ValueOfCode(rules.zero_point_type, code);
  return rules.zero_point_bias == 0 ? stored : Sum(stored, Whole(-rules.zero_point_bias));
}

// No computed scale is less than this: the least positive one, or 2^-126 in a type that goes far
// below, so that its reciprocal is finite in f32.
NUMCAST_SCALAR std::uint64_t LeastScaleCode(const Format& scale) {
  constexpr int kLeastExponent = -126;
  if (!scale.has_zero()) return 0;
  if (scale.min_exponent() > kLeastExponent) return 1;
  return static_cast<std::uint64_t>(scale.bias + kLeastExponent) << scale.mantissa_bits;
}

// A rule for powers of two as one number: the scale is twice kFloor's if amax's mantissa, in units
// of 2^-64, exceeds it.
NUMCAST_RULE std::uint64_t MantissaLimit(const TileRules& rules) {
  const int mantissa_bits = rules.is_float ? rules.mantissa_bits : rules.highest.exponent;
  const ScaleRule rule = rules.scale_rule;
  if (rule == ScaleRule::kEven || rule == ScaleRule::kFiniteEven) {
    return ~(std::uint64_t{1} << (63 - mantissa_bits));
  }
  if (rule == ScaleRule::kRceil || rule == ScaleRule::kFiniteRceil) {
    return rules.highest.significand << 1;
  }
  return rule == ScaleRule::kCeil ? 0 : ~std::uint64_t{0};
}

// How far the farthest element lies from the zero point.
NUMCAST_RULE Unpacked LongestSteps(const TileRules& rules, const Unpacked& zero_point) {
  const Unpacked up = Sum(rules.highest, Negated(zero_point));
  const Unpacked down = Sum(zero_point, Negated(rules.lowest));
  return IsBelow(up, down) ? down : up;
}

// The code of the largest power of two that a rule may choose. kEven, kCeil and kRceil have no
// limit, because other tools define them so. The other rules keep the largest dequantized value
// within the exponents of the values' type.
NUMCAST_RULE int LargestPowerOfTwoCode(const TileRules& rules) {
  const auto max_code = static_cast<int>(MaxBits(rules.scale));
  const ScaleRule rule = rules.scale_rule;
  if (rule == ScaleRule::kEven || rule == ScaleRule::kCeil || rule == ScaleRule::kRceil) {
    return max_code;
  }
  const int code = FormatOf(rules.keeps_finite).max_exponent() - LongestSteps(rules, {}).exponent +
                   rules.unit_bits + ExponentBias(rules.scale);
  return code < max_code ? code : max_code;
}

// A tile's scale and zero point, as they are stored.
struct TileCodes {
  std::uint64_t scale = 0;
  std::uint64_t zero_point = 0;
};

NUMCAST_RULE std::uint64_t PowerOfTwoScale(const TileRules& rules, const Unpacked& amax) {
  if (amax.category == Category::kZero) return 0;
  const int doubles = amax.significand << 1 > MantissaLimit(rules) ? 1 : 0;
  const int emax = rules.highest.exponent - rules.unit_bits;
  const int code = amax.exponent + doubles - emax + ExponentBias(rules.scale);
  const int max_code = LargestPowerOfTwoCode(rules);
  return static_cast<std::uint64_t>(code < 0 ? 0 : (code > max_code ? max_code : code));
}

// The scale at which `steps` steps between elements cover `length`.
NUMCAST_RULE std::uint64_t SpanningScale(const TileRules& rules, const Unpacked& length,
                                         const Unpacked& steps, Rounding mode) {
  const std::uint64_t code =
      CodeOfValue(rules.scale, Quotient(length, Product(steps, rules.tensor_scale)), RuleFor(mode),
                  Overflow::kSaturate);
  const std::uint64_t least = LeastScaleCode(FormatOf(rules.scale));
  return code < least ? least : code;
}

// The scale, or a smaller one if `steps` times it plus `offset` would overflow.
NUMCAST_RULE std::uint64_t KeptFinite(const TileRules& rules, std::uint64_t scale,
                                      const Unpacked& steps, const Unpacked& offset) {
  const Unpacked top = UnpackedMultiplyAdd(steps, QuantumOf(rules, scale), offset, kOperandBits,
                                           Rounding::kNearestEven);
  if (IsZeroOrFinite(RoundedTo(rules.keeps_finite, top))) return scale;
  const Unpacked max = ValueOfCode(rules.keeps_finite, MaxBits(rules.keeps_finite));
  const Unpacked room = RoundedTo(PrimitiveType::kF64, Sum(max, Negated(offset)), Rounding::kDown);
  return SpanningScale(rules, room, steps, Rounding::kDown);
}

// high - low with f32's precision and without its overflow, or 0 if that is negative.
NUMCAST_RULE Unpacked LengthBetween(const Unpacked& low, const Unpacked& high) {
  const Unpacked length = Sum(high, Negated(low));
  if (length.negative) return {};
  const int excess = length.exponent > 0 ? length.exponent : 0;
  return Doubled(RoundedToF32(Doubled(length, -excess)), excess);
}

NUMCAST_RULE TileCodes ChooseWithOffset(const TileRules& rules, const Unpacked& least,
                                        const Unpacked& greatest) {
  const PrimitiveType type = rules.zero_point_type;
  const Unpacked low = Sum(least, Unpacked{});  // -0 becomes +0.
  std::uint64_t code = CodeOfValue(type, low, RuleFor(Rounding::kNearestEven), Overflow::kSaturate);
  if (!IsZeroOrFinite(RoundedTo(rules.keeps_finite, ValueOfCode(type, code)))) --code;
  const Unpacked offset = ValueOfCode(type, code);
  const std::uint64_t scale =
      SpanningScale(rules, LengthBetween(offset, greatest), rules.highest, Rounding::kNearestEven);
  return {KeptFinite(rules, scale, rules.highest, offset), code};
}

// As ONNX's DynamicQuantizeLinear.
NUMCAST_RULE TileCodes ChooseWithZeroPoint(const TileRules& rules, const Unpacked& least,
                                           const Unpacked& greatest) {
  const Unpacked low = least.negative ? least : Unpacked{};
  const Unpacked high = greatest.negative ? Unpacked{} : greatest;
  const std::uint64_t scale =
      SpanningScale(rules, LengthBetween(low, high), Sum(rules.highest, Negated(rules.lowest)),
                    Rounding::kNearestEven);
  const Unpacked below_zero = RoundedToF32(Quotient(low, QuantumOf(rules, scale)));
  const Unpacked zero_point = RoundedTo(
      PrimitiveType::kS32,
      Clamped(RoundedToF32(Sum(rules.lowest, Negated(below_zero))), rules.lowest, rules.highest));
  return {KeptFinite(rules, scale, LongestSteps(rules, zero_point), {}),
          CodeOfValue(rules.zero_point_type, Sum(zero_point, Whole(rules.zero_point_bias)))};
}

// For a tile with these least and greatest values, one of which is NaN if any value is. Under
// kSearch it gives the scale that the search starts from.
NUMCAST_RULE TileCodes ChooseScale(const TileRules& rules, const Unpacked& least,
                                   const Unpacked& greatest) {
  if (!IsZeroOrFinite(least) || !IsZeroOrFinite(greatest)) {
    return {FormatOf(rules.scale).nan_code(), static_cast<std::uint64_t>(rules.zero_point_bias)};
  }
  if (rules.zero_point == ZeroPoint::kOffset) return ChooseWithOffset(rules, least, greatest);
  if (rules.zero_point == ZeroPoint::kElement && !rules.is_float) {
    return ChooseWithZeroPoint(rules, least, greatest);
  }
  const Unpacked amax = Absolute(IsBelow(greatest, Negated(least)) ? least : greatest);
  const std::uint64_t scale =
      rules.has_power_of_two_scales()
          ? PowerOfTwoScale(rules, amax)
          : KeptFinite(rules, SpanningScale(rules, amax, rules.highest, Rounding::kNearestEven),
                       LongestSteps(rules, {}), {});
  if (scale < rules.min_scale) return {rules.min_scale};
  return {scale < rules.max_scale ? scale : rules.max_scale};
}

// Between entries `index` and `index + 1`, in f32.
NUMCAST_RULE Unpacked CodebookMidpoint(const TileRules& rules, std::size_t index) {
  return RoundedToF32(Doubled(Sum(ValueOfCode(PrimitiveType::kF32, rules.codebook[index]),
                                  ValueOfCode(PrimitiveType::kF32, rules.codebook[index + 1])),
                              -1));
}

// The nearest entry. A tie and NaN take the lower one.
NUMCAST_RULE std::size_t CodebookIndex(const TileRules& rules, const Unpacked& quotient) {
  std::size_t index = 0;
  for (std::size_t step = kCodebookSize / 2; step > 0; step /= 2) {
    if (IsBelow(CodebookMidpoint(rules, index + step - 1), quotient)) index += step;
  }
  return index;
}

NUMCAST_RULE Unpacked InPrecision(const TileRules& rules, const Unpacked& value) {
  return rules.precision == PrimitiveType{} ? value : RoundedTo(rules.precision, value);
}

NUMCAST_RULE Unpacked QuotientOf(const TileRules& rules, const Unpacked& value,
                                 const Unpacked& quantum, const Unpacked& zero_point) {
  Unpacked dividend = InPrecision(rules, value);
  if (rules.zero_point == ZeroPoint::kOffset) {
    dividend = InPrecision(rules, Sum(dividend, Negated(InPrecision(rules, zero_point))));
  }
  const Unpacked divisor = InPrecision(rules, quantum);
  Unpacked quotient = InPrecision(
      rules, rules.by_reciprocal ? Product(dividend, RoundedToF32(Quotient(Whole(1), divisor)))
                                 : Quotient(dividend, divisor));
  if (quotient.category == Category::kNaN && rules.has_integers()) quotient = {};
  if (!rules.adds_to_quotient) return quotient;
  const Unpacked addend = InPrecision(rules, zero_point);
  return addend.category == Category::kZero ? quotient : InPrecision(rules, Sum(quotient, addend));
}

// The stored code of the element for `value`. The zero point is 0 if the scheme has none.
NUMCAST_RULE std::uint64_t QuantizeValue(const TileRules& rules, const Unpacked& value,
                                         const Unpacked& quantum, const Unpacked& zero_point,
                                         const RoundingRule& rule) {
  Unpacked element = QuotientOf(rules, value, quantum, zero_point);
  if (rules.has_codebook) return CodebookIndex(rules, element);
  if (rules.is_float) {
    if (rules.clears_nan_tiles && quantum.category == Category::kNaN) return 0;
    if (rules.is_narrowed) element = Clamped(element, rules.lowest, rules.highest);
    return CodeOfElement(rules, element, rule);
  }
  element = ValueOfCode(PrimitiveType::kS32, CodeOfValue(PrimitiveType::kS32, element, rule));
  if (rules.zero_point == ZeroPoint::kElement && !rules.adds_to_quotient) {
    element = Sum(element, RoundedTo(PrimitiveType::kS32, zero_point));
  }
  return CodeOfValue(rules.element,
                     Sum(Clamped(element, rules.lowest, rules.highest), Whole(rules.bias)));
}

NUMCAST_RULE Unpacked ElementOfCode(const TileRules& rules, std::uint64_t code) {
  if (rules.has_codebook) {
    return ValueOfCode(PrimitiveType::kF32, rules.codebook[code % kCodebookSize]);
  }
  if (rules.has_format) return UnpackFormat(rules.format, code);
  const Unpacked stored = ValueOfCode(rules.element, code);
  return rules.bias == 0 ? stored : Sum(stored, Whole(-rules.bias));
}

// What an element stands for. It rounds as the exact value would, if f64 holds the zero point and
// the element's difference from it.
NUMCAST_RULE Unpacked DequantizeValue(const TileRules& rules, const Unpacked& element,
                                      const Unpacked& quantum, const Unpacked& zero_point) {
  if (rules.zero_point == ZeroPoint::kOffset) {
    return UnpackedMultiplyAdd(element, quantum, RoundedTo(PrimitiveType::kF64, zero_point),
                               kOperandBits, Rounding::kNearestEven);
  }
  if (zero_point.category == Category::kZero) return Product(element, quantum);
  const Unpacked steps = Sum(element, Negated(RoundedTo(PrimitiveType::kF64, zero_point)));
  return Product(RoundedTo(PrimitiveType::kF64, steps), quantum);
}

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_TILE_RULES_H_
