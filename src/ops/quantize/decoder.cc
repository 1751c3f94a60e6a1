// Chooses the kernels that decode a scheme.
#include "ops/quantize/decoder.h"

#include <algorithm>
#include <cstdlib>

#include "numcast/scalar/traits.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

ElementLanes ElementLanesOf(const Decoder& decoder) {
  const Type type = decoder.rules.element;
  if (decoder.rules.has_format) {
    // The kernel for a codebook knows only finite entries, under a single scale.
    const FloatFormat& format = decoder.rules.format;
    const bool is_like_codebook = decoder.element_bits == 4 && !format.has_nan() &&
                                  !format.has_infinity && !decoder.element.has_tensor_scale;
    return is_like_codebook ? kCodebookNibbles : kF32Elements;
  }
  if (decoder.element_bits == 4) {
    if (decoder.rules.has_codebook) return kCodebookNibbles;
    if (IsInteger(type)) return kIntegerNibbles;
    return decoder.elements == Type::kF4E2M1FN ? kFp4Nibbles : kF32Elements;
  }
  if (type == Type::kS8) return kS8Elements;
  return type == Type::kU8 ? kU8Elements : kF32Elements;
}

// Whether each product of an fp4 element, a scale and the tensor scale may be rounded to f32 on its
// way to bf16. That gives a wrong result only if the product lies just beside a tie of bf16 and
// rounds onto the tie. An element's significand is 1 or 3, and a scale's lies between 8 and 15.
bool IsDoubleRoundingSafe(const Decoder& decoder) {
  if (decoder.element_lanes != kFp4Nibbles || decoder.product_lanes != kNearestBF16 ||
      !decoder.element.has_tensor_scale) {
    return false;
  }
  const std::uint64_t tensor_scale = decoder.rules.tensor_scale.significand >> 40;
  for (std::uint64_t scale = 8; scale < 16; ++scale) {
    for (const std::uint64_t product : {tensor_scale * scale, tensor_scale * scale * 3}) {
      constexpr std::uint64_t kHalf = std::uint64_t{1} << 63, kHalfPlaceOfF32 = kHalf >> 16;
      const std::uint64_t dropped = product << (LeadingZeros64(product) + 8);
      if (dropped != kHalf && dropped - (kHalf - kHalfPlaceOfF32) <= 2 * kHalfPlaceOfF32)
        return false;
    }
  }
  return true;
}

// The scales and zero points with which the fused kernels give the right bits.
TileLimits LimitsOf(const Decoder& decoder) {
  constexpr std::uint32_t kMostFinite = MaxBits(Type::kF32),
                          kMostZeroPoint = F32Code(Whole(1 << 16));
  const bool may_be_tiny = decoder.skips_rounding_to_odd || decoder.product_lanes == kNearestF32 ||
                           decoder.element.has_tensor_scale;
  return {may_be_tiny ? 0 : kLeastModerate, decoder.has_plain_values ? kMostFinite : kMostModerate,
          decoder.element.has_offsets ? kMostFinite : kMostZeroPoint};
}

// Whether the fused kernels take the scheme, given moderate scales and zero points.
bool CanDecodeFused(const Decoder& decoder) {
  const TileRules& rules = decoder.rules;
  const ElementParameters& element = decoder.element;
  if (!FitsF32(rules.scale) || rules.adds_to_quotient || !HasModerateElements(rules) ||
      (element.has_tensor_scale && !rules.is_float) ||
      (rules.has_codebook && decoder.element_lanes != kCodebookNibbles) ||
      (!FitsF32(rules.element) && !rules.rounds_elements_to_f32)) {
    return false;
  }
  if (element.has_offsets) {
    return decoder.decode_kernels->has_fma && decoder.values.type == Type::kF32 &&
           decoder.has_plain_values && FitsF32(rules.zero_point_type) &&
           !element.has_tensor_scale && rules.unit_bits == 0;
  }
  if (decoder.product_lanes != kExactF64 && !decoder.has_plain_values)
    return decoder.has_exact_products && decoder.scale_bits == 8;
  return std::abs(rules.tensor_scale.exponent) < 60;
}

}  // namespace

bool HasExactProducts(const TileRules& rules) {
  if (F32Code(rules.tensor_scale) != F32Code(Whole(1)) || rules.has_codebook ||
      rules.adds_to_quotient || !HasModerateElements(rules))
    return false;
  int bits = rules.is_float ? rules.mantissa_bits + 1 : BitWidth(rules.element);
  if (rules.zero_point == ZeroPoint::kElement)
    bits = std::max(bits, BitWidth(rules.zero_point_type)) + 1;
  return rules.zero_point != ZeroPoint::kOffset && bits + MantissaBits(rules.scale) + 1 <= 24;
}

Decoder::Decoder(const FormatChoices& choices, const CastOptions& options)
    : Formats(choices),
      value_rounding(options.rounding),
      value_overflow(options.overflow),
      random{options.seed, options.first_index},
      has_plain_values(
          IsFloat(values.type) && FitsF32(values.type) && value_overflow == Overflow::kDefault &&
          (value_rounding == Rounding::kDefault || value_rounding == Rounding::kNearestEven)) {
  if (rules.has_format && element_codecs == nullptr) {
    element_codecs = std::make_shared<const ElementCodecs>(isa, rules.format, Rounding::kDefault,
                                                           /*decodes=*/true);
  }
  if (decode_kernels == nullptr) return;
  element_lanes = ElementLanesOf(*this);
  has_exact_products = HasExactProducts(rules);
  if (has_plain_values && values.type != Type::kF32) {
    product_lanes = values == Type::kBF16 ? kNearestBF16 : kOddF32;
  }
  // f64 holds each product of two f32s, whatever the mode.
  if (values == Type::kF64 && value_overflow == Overflow::kDefault) product_lanes = kExactF64;
  decodes_to_values = product_lanes == kExactF64 ||
                      (has_plain_values && (has_f32_values || product_lanes == kNearestBF16));
  skips_rounding_to_odd = has_exact_products || IsDoubleRoundingSafe(*this);
  limits = LimitsOf(*this);
  if (CanDecodeFused(*this)) decode = decode_kernels->decode[element_lanes][product_lanes];
}

}  // namespace numcast::internal
