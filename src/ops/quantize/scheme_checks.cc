#include "ops/quantize/scheme_checks.h"

#include <cstdlib>
#include <optional>

#include "engine/errors.h"
#include "numcast/format_cast.h"
#include "numcast/internal/shape_error.h"
#include "numcast/internal/tile_rules.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

template <typename... Pieces>
absl::Status Refuse(const Pieces&... pieces) {
  return InvalidArgument("scheme: ", pieces...);
}

bool Holds(Type type, const Unpacked& value) {
  const Unpacked rounded = RoundedTo(type, value);
  return IsZeroOrFinite(rounded) && !IsBelow(rounded, value) && !IsBelow(value, rounded);
}

absl::Status CheckEnums(const Scheme& scheme) {
  const auto refuse = [](auto value, const char* name) {
    return Refuse(static_cast<int>(value), " is not a valid ", name);
  };
  if (!IsValid(scheme.scale_rule)) return refuse(scheme.scale_rule, "ScaleRule");
  if (!IsValid(scheme.zero_point)) return refuse(scheme.zero_point, "ZeroPoint");
  if (!IsValid(scheme.quotient)) return refuse(scheme.quotient, "QuotientRule");
  if (!IsValid(scheme.layout.packing)) return refuse(scheme.layout.packing, "Packing");
  if (!IsValid(scheme.layout.scale_order)) return refuse(scheme.layout.scale_order, "ScaleOrder");
  return absl::OkStatus();
}

absl::Status CheckCodebook(const Scheme& scheme) {
  if (scheme.element != Type::kU4)
    return Refuse("a codebook needs u4 elements, not ", scheme.element);
  if (scheme.zero_point != ZeroPoint::kNone || scheme.has_tensor_scale || scheme.unit_bits != 0 ||
      scheme.range.min != 0 || scheme.range.max != 0) {
    return Refuse("a codebook takes no zero point, tensor scale, unit or range");
  }
  if (scheme.quotient == QuotientRule::kExact) {
    return Refuse("a codebook is searched in f32, so its quotient is onnx or reciprocal");
  }
  Unpacked last = Negated({Category::kInfinity});
  for (std::size_t i = 0; i < kCodebookSize; ++i) {
    const Unpacked entry = ValueOfCode(Type::kF32, ToBits(scheme.codebook[i]));
    if (!IsZeroOrFinite(entry) || std::abs(entry.exponent) > 16 || !IsBelow(last, entry)) {
      return Refuse("a codebook ascends, with sizes of 0 or from 2^-16 to 2^16; entry ", i,
                    " does not");
    }
    last = entry;
  }
  if (IsBelow({}, last)) return absl::OkStatus();
  return Refuse("a codebook needs a positive entry");
}

absl::Status CheckElementFormat(const Scheme& scheme, const FloatFormat& format) {
  NUMCAST_RETURN_IF_ERROR(CheckFloatFormat(format));
  constexpr int kFarthestExponent = 64;
  if (format.bits() > 8 || !format.has_sign || !format.has_zero ||
      format.min_exponent() - format.mantissa_bits < -kFarthestExponent ||
      UnpackFormat(format, format.max_code()).exponent >= kFarthestExponent) {
    return Refuse("elements of ", ToString(format),
                  " need up to 8 bits, a sign, a zero, and values between 2^-64 and 2^64");
  }
  if (scheme.element != WithElements(scheme, format).element || scheme.integer_bits != 0) {
    return Refuse("elements of ", ToString(format), " are stored as ",
                  WithElements(scheme, format).element, " and have no integer_bits");
  }
  if (scheme.zero_point != ZeroPoint::kNone || scheme.unit_bits != 0 || scheme.range.min != 0 ||
      scheme.range.max != 0 || scheme.layout.offset_binary) {
    return Refuse("elements of ", ToString(format),
                  " take no zero point, unit, range or offset binary");
  }
  return absl::OkStatus();
}

absl::Status CheckIntegerBits(const Scheme& scheme) {
  const int bits = scheme.integer_bits;
  const bool is_signed = HasSign(scheme.element);
  if (bits < 2 || bits >= BitWidth(scheme.element) ||
      scheme.element != WithElements(scheme, bits, is_signed).element) {
    return Refuse("integer_bits is 3 in s4 or u4, or 5 to 7 in s8 or u8, not ", bits, " in ",
                  scheme.element);
  }
  const int end = 1 << (is_signed ? bits - 1 : bits);
  if (scheme.range.min >= -end && scheme.range.max < end) return absl::OkStatus();
  return Refuse("the range ", scheme.range.min, " to ", scheme.range.max, " needs more than ", bits,
                " bits");
}

absl::Status CheckElements(const Scheme& scheme) {
  if (HasCustomElements(scheme) && scheme.codebook != nullptr) {
    return Refuse("a codebook needs u4 elements, not custom ones");
  }
  if (scheme.element_format) return CheckElementFormat(scheme, *scheme.element_format);
  if (scheme.integer_bits != 0) NUMCAST_RETURN_IF_ERROR(CheckIntegerBits(scheme));
  const Type type = scheme.element;
  const bool is_integer = IsInteger(type);
  if (is_integer ? BitWidth(type) > 16 && type != Type::kS32 : !IsSmallSignedFloat(type)) {
    return Refuse("elements of ", type,
                  " are not integers of up to 16 bits, s32, or signed floats of up to 8");
  }
  if (scheme.codebook != nullptr) NUMCAST_RETURN_IF_ERROR(CheckCodebook(scheme));
  if (scheme.layout.offset_binary && (!IsSignedInteger(type) || type == Type::kS32)) {
    return Refuse("offset binary is for signed integers of up to 16 bits, not ", type);
  }
  if (scheme.unit_bits != 0 && (scheme.unit_bits < 0 || scheme.unit_bits > 8 || !is_integer ||
                                scheme.scale != Type::kF8E8M0FNU)) {
    return Refuse("unit_bits is at most 8, and for integers with scales of f8e8m0fnu");
  }
  const auto [min, max] = scheme.range;
  if ((min != 0 || max != 0) && (min > 0 || max <= 0 || (!is_integer && min != -max) ||
                                 !Holds(type, Whole(min)) || !Holds(type, Whole(max)))) {
    return Refuse("the range ", min, " to ", max, " must be values of ", type,
                  is_integer ? " that span 0 and 1" : " that lie evenly around 0");
  }
  return absl::OkStatus();
}

absl::Status CheckScales(const Scheme& scheme) {
  const Type type = scheme.scale;
  if (!IsFloat(type) || !HasNaN(type))
    return Refuse("scales of ", type, " are not floats that have a NaN");
  const bool is_byte = BitWidth(type) == 8;
  if (scheme.has_tensor_scale && (!is_byte || MantissaBits(type) == 0 || MantissaBits(type) > 3)) {
    return Refuse("a tensor scale is for scales of 8 bits with 1 to 3 of mantissa, not ", type);
  }
  if (const auto error = ScaleOrderError(scheme)) return Refuse(*error);
  return absl::OkStatus();
}

absl::Status CheckZeroPoints(const Scheme& scheme) {
  const Type type = scheme.zero_point_type;
  if (type != Type{} && !IsInteger(type) && !IsFloat(type)) {
    return Refuse("zero points of ", type, " are neither integers nor floats");
  }
  if (scheme.zero_point == ZeroPoint::kOffset && !IsUnsignedInteger(scheme.element)) {
    return Refuse("offsets are for unsigned elements, not ", scheme.element);
  }
  if (scheme.layout.pads_zero_point_rows && scheme.tile.crosses_rows) {
    return Refuse("tiles that cross rows have no rows of zero points to pad");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckScheme(const Scheme& scheme) {
  if (!HasScales(scheme)) {
    const std::optional<Scheme> row = SchemeFromGgmlType(scheme.ggml_type);
    if (!row) return Refuse("ggml's type ", scheme.ggml_type, " is not one that numcast has");
    if (scheme == *row) return absl::OkStatus();
    return Refuse("ggml defines all of ", ToString(*row),
                  ", so its rule, quotient and layout cannot be changed");
  }
  NUMCAST_RETURN_IF_ERROR(CheckEnums(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckElements(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckScales(scheme));
  NUMCAST_RETURN_IF_ERROR(CheckZeroPoints(scheme));
  if (scheme.tile.rows == 0 || scheme.tile.columns == 0) return Refuse("the tile has no values");
  if (scheme.tile.crosses_rows && scheme.tile.rows != 1) {
    return Refuse("only a tile of one row can cross rows");
  }
  return absl::OkStatus();
}

absl::Status CheckComputable(const Scheme& scheme) {
  if (!HasScales(scheme)) return absl::OkStatus();
  if (BitWidth(scheme.element) > 16 || MaxBits(scheme.element) == 0) {
    return Refuse("the scales of ", scheme.element, " elements cannot be computed; give them");
  }
  const bool is_power_of_two = MantissaBits(scheme.scale) == 0;
  if (scheme.scale_rule != ScaleRule::kSearch &&
      is_power_of_two == (scheme.scale_rule == ScaleRule::kNearest)) {
    return Refuse(
        "the scale rule ", scheme.scale_rule, " is not for scales of ", scheme.scale, "; use ",
        is_power_of_two ? "floor, even, ceil, rceil, finite-even, finite-rceil" : "nearest",
        " or search");
  }
  if (is_power_of_two && (scheme.zero_point != ZeroPoint::kNone || scheme.codebook != nullptr)) {
    return Refuse("scales of ", scheme.scale, " cannot be computed with zero points or a codebook");
  }
  const Type type = StoredZeroPointType(scheme);
  if (scheme.zero_point == ZeroPoint::kOffset) {
    if (scheme.scale_rule == ScaleRule::kSearch) return Refuse("there is no search with offsets");
    if (IsFloat(type) && BitWidth(type) >= 16) return absl::OkStatus();
    return Refuse("computed offsets are floats of 16 bits or more, not ", type);
  }
  if (scheme.zero_point == ZeroPoint::kNone || scheme.zero_point_type == Type{}) {
    return absl::OkStatus();
  }
  const TileRules rules = RulesOf(scheme, Type::kF32);
  const bool holds_all = rules.is_float
                             ? FormatOf(type).has_zero()
                             : Holds(type, rules.lowest) && Holds(type, rules.highest) &&
                                   (IsInteger(type) || MantissaBits(type) + 1 >= rules.width);
  if (holds_all) return absl::OkStatus();
  return Refuse(type, " cannot hold every computed zero point of ", scheme.element, " elements");
}

}  // namespace numcast::internal
