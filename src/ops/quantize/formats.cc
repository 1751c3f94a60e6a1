#include "ops/quantize/formats.h"

#include <algorithm>
#include <array>

#include "engine/checks.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

float ToF32(const Unpacked& value) { return FromBits<float>(F32Code(value)); }

std::int32_t ToS32(const Unpacked& whole) {
  return FromBits<std::int32_t>(
      PackInteger(FormatOf(Type::kS32), whole, RuleFor(Rounding::kNearestEven), /*wrap=*/false));
}

constexpr auto kFp4Values = [] {
  std::array<std::uint32_t, 16> values = {};
  for (std::size_t code = 0; code < values.size(); ++code) {
    values[code] = F32Code(ValueOfCode(Type::kF4E2M1FN, code));
  }
  return values;
}();

void DescribeFactor(const TileRules& rules, ElementParameters& element) {
  constexpr std::uint32_t kOne = F32Code(Whole(1));
  constexpr std::uint64_t kTop14Bits = ~LowBits(64 - 14);
  const std::uint32_t tensor_scale = F32Code(rules.tensor_scale);
  element.has_tensor_scale = tensor_scale != kOne;
  element.factor =
      FromBits<float>(tensor_scale - (static_cast<std::uint32_t>(rules.unit_bits) << 23));
  if (!element.has_tensor_scale) return;
  Unpacked high = rules.tensor_scale;
  high.significand &= kTop14Bits;
  element.factor_high = ToF32(high);
  element.factor_low = ToF32(Sum(rules.tensor_scale, Negated(high)));
}

void DescribeElements(const Formats& formats, ElementParameters& element) {
  const TileRules& rules = formats.rules;
  const Format format = FormatOf(rules.element);
  DescribeFactor(rules, element);
  element.kind = rules.has_codebook ? kCodebook : (rules.is_float ? kFloats : kIntegers);
  if (formats.element_bits == 4) {
    const bool high_first = formats.elements.packing == Packing::kHighFirst;
    element.nibbles = high_first ? Nibbles::kHighFirst : Nibbles::kLowFirst;
  } else if (format.bits < 8) {
    element.nibbles = Nibbles::kOnePerByte;
  }
  element.code_mask = static_cast<std::uint8_t>(LowBits(format.bits));
  element.has_zero_points = formats.has_zero_points();
  element.has_offsets = rules.zero_point == ZeroPoint::kOffset;
  element.lowest = ToF32(rules.lowest);
  element.highest = ToF32(rules.highest);
  element.zero_point_bias = rules.zero_point_bias;
  if (rules.has_codebook) {
    for (std::size_t i = 0; i < kCodebookSize; ++i) {
      element.entries[i] = FromBits<float>(rules.codebook[i]);
      if (i != 0) element.midpoints[i - 1] = ToF32(CodebookMidpoint(rules, i - 1));
    }
  } else if (rules.is_float) {
    const FloatFormat own = FloatFormatOf(rules.element).value_or(rules.format);
    element.mantissa_bits = own.mantissa_bits;
    element.sign_bit = static_cast<std::uint8_t>(own.sign_bit());
    element.least_signed = own.has_negative_zero() ? 0 : 1;
    element.least_normal = ToF32(Doubled(Whole(1), own.min_exponent()));
    const int quarter_step = own.min_exponent() - own.mantissa_bits - 2;
    element.origin = static_cast<std::uint16_t>(F32Code(Doubled(Whole(1), quarter_step)) >> 16);
    for (std::size_t code = 0; rules.has_format && code < std::size(element.entries); ++code) {
      element.entries[code] = ToF32(ElementOfCode(rules, code));
    }
    if (rules.element == Type::kF4E2M1FN) {
      std::transform(kFp4Values.begin(), kFp4Values.end(), element.entries,
                     [](std::uint64_t code) { return FromBits<float>(code); });
    }
  } else {
    element.min = ToS32(rules.lowest);
    element.max = ToS32(rules.highest);
    element.bias = rules.bias;
    if (formats.element_bits == 4)
      element.flipped_bit = static_cast<std::uint8_t>(format.sign_bit());
  }
}

std::size_t BitsOf(Encoding encoding) { return static_cast<std::size_t>(StorageBits(encoding)); }

}  // namespace

Formats::Formats(const FormatChoices& choices)
    : scheme(choices.scheme),
      rules(HasScales(scheme) ? RulesOf(scheme, choices.values.type) : TileRules{}),
      values(choices.values),
      elements(choices.parts.elements),
      scales(choices.parts.scales),
      zero_points(choices.parts.zero_points),
      value_bits(BitsOf(values)),
      element_bits(BitsOf(elements)),
      scale_bits(BitsOf(scales)),
      zero_point_bits(BitsOf(zero_points)),
      has_f32_values(values.type == Type::kF32 && values.order == ByteOrder::kNative),
      isa(choices.isa),
      element_codecs(choices.element_codecs) {
  if (!HasScales(scheme)) {
    codec = &GgmlCodecOf(*FindGgmlType(scheme.ggml_type), isa);
    block_shift = 63 - LeadingZeros64(scheme.tile.columns);
    return;
  }
  rules.tensor_scale = UnpackFloat(FormatOf(Type::kF32), ToBits(choices.tensor_scale));
  if (const OnnxRules* onnx = choices.onnx) {
    rules.precision = onnx->precision;
    if (!onnx->saturates) rules.overflow = Overflow::kDefault;
    rules.rounds_elements_to_f32 = onnx->rounds_elements_to_f32;
    rules.clears_nan_tiles = false;
  }
  decode_kernels = LaneKernels<DecodeKernels>(isa);
  if (decode_kernels == nullptr) return;
  DescribeElements(*this, element);
  has_plain_tiles = IsSpelledAlike(scales, Type::kF32) && !scheme.layout.transposed &&
                    scheme.layout.scale_order == ScaleOrder::kRowMajor &&
                    (!has_zero_points() || rules.zero_point_type == Type::kU8 ||
                     rules.zero_point_type == Type::kS8) &&
                    !element.has_offsets;
}

Unpacked Formats::FirstOverflow() const {
  if (codec != nullptr) return Doubled(Whole(1), FindGgmlType(scheme.ggml_type)->reach);
  // A zero point can lie at either end.
  const Unpacked steps = has_zero_points() ? LongestSteps(rules, rules.lowest) : rules.highest;
  return Doubled(QuantumOf(rules, MaxBits(rules.scale)), steps.exponent + 1);
}

}  // namespace numcast::internal
