// Chooses the kernels that encode a scheme, and gives them its rules as plain numbers.
#include "ops/quantize/encoder.h"

#include <algorithm>
#include <array>
#include <optional>

#include "kernels/rows.h"
#include "numcast/internal/scale_bounds.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/traits.h"
#include "ops/quantize/paths.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

// By the type's number.
constexpr auto kScaleTypes = [] {
  std::array<ScaleType32, kAllPrimitiveTypes.size() + 1> types = {};
  for (const Type type : kAllPrimitiveTypes) {
    if (!IsFloat(type) || !FitsF32(type)) continue;
    const Format format = FormatOf(type);
    const auto value = [&](std::uint64_t code) { return F32Code(Unpack(format, code)); };
    const auto word = [](std::uint64_t code) { return static_cast<std::uint32_t>(code); };
    types[static_cast<std::size_t>(type)] = {
        format.mantissa_bits,
        word(LeastScaleCode(format)),
        word(format.max_code()),
        word(format.sign_bit()),
        value(MinNormalBits(type)),
        value(MinPositiveBits(type)),
        value(LeastScaleCode(format)),
        value(format.max_code()),
        static_cast<std::uint32_t>(ExponentBias(Type::kF32) - format.bias) << 23};
  }
  return types;
}();

void DescribeScales(const TileRules& rules, ScaleParameters& scale, SearchRounds& search) {
  scale.type = kScaleTypes[static_cast<std::size_t>(rules.scale)];
  scale.increment = static_cast<std::uint32_t>(~MantissaLimit(rules) >> (64 - 23));
  scale.max_exponent = rules.highest.exponent - rules.unit_bits;
  if (rules.has_power_of_two_scales()) scale.largest_power_of_two = LargestPowerOfTwoCode(rules);
  scale.safe_limit = SafeLimitCode(rules.keeps_finite);
  if (rules.scale_rule != ScaleRule::kSearch || !FitsF32(rules.scale)) return;
  for (int i = 0; i < static_cast<int>(std::size(search.rounds)); ++i) {
    const SearchRound round = RoundOf(rules, i);
    search.rounds[i] = {round.first, round.count, static_cast<std::int32_t>(round.step)};
  }
}

void DescribeBounds(const TileRules& rules, ScaleParameters& scale) {
  ScaleType32& type = scale.type;
  const auto held = [&](std::uint64_t code) {
    return static_cast<std::uint32_t>(std::min(std::max(code, rules.min_scale), rules.max_scale));
  };
  type.least_code = held(type.least_code);
  type.least = F32Code(ValueOfCode(rules.scale, type.least_code));
  type.max = F32Code(ValueOfCode(rules.scale, held(type.max_code)));
  scale.largest_power_of_two =
      static_cast<int>(held(static_cast<std::uint64_t>(scale.largest_power_of_two)));
}

ChooseKernel ChooserFor(const Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  const ChooseKernel* choose = encoder.scale_kernels->choose[encoder.is_wide()];
  if (!FitsF32(rules.scale) || !FitsF32(rules.element) || rules.adds_to_quotient ||
      !HasModerateElements(rules)) {
    return nullptr;
  }
  if (rules.zero_point == ZeroPoint::kNone) {
    // Under elements that are all below 1, f32's subnormals have scales that the kernel cannot
    // find.
    if (encoder.scale.max_exponent < 0 && rules.has_power_of_two_scales()) return nullptr;
    return choose[rules.has_power_of_two_scales() ? kPowerOfTwo : kSymmetric];
  }
  if (encoder.element.has_tensor_scale || encoder.zero_point_bits > 32) return nullptr;
  if (rules.zero_point == ZeroPoint::kElement) return choose[kWithZeroPoint];
  return rules.zero_point_type == rules.scale ? choose[kWithOffset] : nullptr;
}

// Nothing if the kernels that take a scale for each tile cannot give the scheme's quotient.
std::optional<Division> DivisionFor(const Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  // Without a mantissa, these kernels would send every tie up.
  if (rules.adds_to_quotient || !HasUsualElements(rules) ||
      (rules.is_float && rules.mantissa_bits == 0)) {
    return std::nullopt;
  }
  if (rules.precision == Type::kF32) {
    // A 64-bit integer would be rounded twice on its way to f32.
    if (encoder.value_bits == 64 && IsInteger(encoder.values.type)) return std::nullopt;
    return rules.by_reciprocal ? kByReciprocal : kInF32;
  }
  // Rounding a quotient of these operands to f64 makes no tie.
  const bool has_offsets = rules.zero_point == ZeroPoint::kOffset;
  if ((rules.precision != Type{} && rules.precision != Type::kF64) || !FitsF32(rules.scale) ||
      (has_offsets && !FitsF32(rules.zero_point_type))) {
    return std::nullopt;
  }
  return encoder.element.has_powers_of_two && !encoder.is_wide() ? kByReciprocal : kExactly;
}

// std::size(kFusedFloats) if the elements have no row there.
std::size_t FusedRowOf(const Encoder& encoder) {
  return IndexOf(kFusedFloats,
                 SmallFloat{BitWidth(encoder.rules.element), encoder.element.mantissa_bits});
}

EncodeKernel EncoderFor(const Encoder& encoder) {
  const ValueLanes lanes = encoder.lanes;
  const EncodeKernels& kernels = *encoder.encode_kernels;
  const ElementParameters& element = encoder.element;
  if ((encoder.element_bits != 8 && encoder.element_bits != 4) || encoder.is_wide() ||
      encoder.round_kind() != kToNearest) {
    return nullptr;
  }
  if (element.kind == kCodebook) return kernels.codebook[lanes];
  if (element.kind == kIntegers) {
    return kernels.integers[lanes][element.division == kByReciprocal][element.has_offsets];
  }
  const std::size_t row = FusedRowOf(encoder);
  if (row == std::size(kFusedFloats) || element.cast == nullptr) return nullptr;
  if (encoder.rules.element == Type::kF4E2M1FN && lanes == kBF16Values &&
      !encoder.rules.is_narrowed && element.division == kExactly &&
      kernels.fp4_from_bf16 != nullptr) {
    return kernels.fp4_from_bf16;
  }
  return kernels.floats[lanes][row][element.division == kExactly];
}

// For an encoder that has the kernel for longer spans.
EncodeKernel ColumnEncoderFor(const Encoder& encoder) {
  const EncodeKernels& kernels = *encoder.encode_kernels;
  const ElementParameters& element = encoder.element;
  if (element.kind == kIntegers && !element.has_offsets) {
    return kernels.integer_columns[encoder.lanes][element.division == kByReciprocal];
  }
  // This takes in scales that are powers of two, whose reciprocals give exact quotients.
  const bool is_exact = encoder.rules.precision != Type::kF32;
  return element.kind == kFloats && is_exact
             ? kernels.float_columns[encoder.lanes][FusedRowOf(encoder)]
             : nullptr;
}

// What the fused kernels round floats with. Those for 4 bits are made for f4e2m1fn.
const CastParameters* CastFor(const Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  if (!rules.has_format) {
    const Route* route = FindRoute(encoder.isa, Type::kF32, rules.element, Rounding::kNearestEven,
                                   Overflow::kSaturate);
    return route != nullptr ? &route->parameters : nullptr;
  }
  return rules.element == Type::kU8 ? encoder.element_codecs->in_f32.small_float() : nullptr;
}

bool HoldsToRange(const TileRules& rules) {
  return rules.overflow == Overflow::kSaturate || !HasNaN(rules.element);
}

void PrepareSteps(Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  ElementParameters& element = encoder.element;
  // With a tensor scale, f64 lacks the bits to tell where an integer rounds up at random.
  if (BitWidth(rules.element) > 8 || element.has_offsets ||
      (rules.is_float && !HoldsToRange(rules)) ||
      (encoder.round_kind() == kRandom && element.has_tensor_scale && !rules.is_float)) {
    return;
  }
  if (encoder.element_bits < 8) {
    encoder.pack = FindRoute(encoder.isa, {rules.element, ByteOrder::kNative, Packing::kOnePerByte},
                             encoder.elements, Rounding::kNearestEven, Overflow::kDefault);
    if (encoder.pack == nullptr) return;
  }
  const RoundingRule rule = RuleFor(encoder.rounding);
  const auto top = [](std::uint64_t bits) { return static_cast<std::int32_t>(bits >> 48); };
  element.addends[0] = top(~rule.positive_limit);
  element.addends[1] = top(~rule.negative_limit);
  element.odd_flip = top(rule.odd_flip);
  encoder.divide = encoder.encode_kernels->divide[encoder.lanes];
  encoder.round = encoder.encode_kernels->round[element.kind][encoder.round_kind()];
}

int SignificantBits(const Unpacked& value) {
  int bits = 0;
  for (std::uint64_t rest = value.significand; rest != 0; rest <<= 1) ++bits;
  return bits;
}

// The conditions of short_quotient_encoders.h.
void PrepareShortQuotients(Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  const ElementParameters& element = encoder.element;
  if (encoder.encode == nullptr || rules.has_format || element.division != kExactly ||
      rules.scale != Type::kF32 || element.has_offsets ||
      (rules.is_float && encoder.has_zero_points())) {
    return;
  }
  const Unpacked steps =
      encoder.has_range() ? Sum(rules.highest, Negated(rules.lowest)) : rules.highest;
  const int midpoint_bits = rules.is_float ? element.mantissa_bits + 2 : steps.exponent + 2;
  const int length_bits = 20 - midpoint_bits;
  if (MantissaBits(encoder.value_lanes.type) + 1 + SignificantBits(steps) > 20) return;
  encoder.encode_short_quotients =
      encoder.encode_kernels->short_quotients[encoder.lanes][element.kind];
  if (encoder.encode_short_quotients == nullptr) return;
  encoder.scale.long_length_bits = static_cast<std::uint32_t>(LowBits(24 - length_bits));
}

void PrepareMx(Encoder& encoder) {
  const ValueLanes lanes = encoder.lanes;
  const TileRules& rules = encoder.rules;
  const std::size_t row =
      IndexOf(kMxFloats, SmallFloat{BitWidth(rules.element), encoder.element.mantissa_bits});
  if ((encoder.is_wide() && rules.precision != Type{}) || encoder.element.cast == nullptr ||
      row == std::size(kMxFloats) || rules.is_narrowed || rules.scale != Type::kF8E8M0FNU ||
      encoder.scheme.tile.columns != kMxBlockValues) {
    return;
  }
  encoder.repack_mx = FindRoute(encoder.isa, rules.element, encoder.elements,
                                Rounding::kNearestEven, Overflow::kDefault);
  if (encoder.repack_mx == nullptr) return;
  const MxEncoders& encoders = encoder.encode_kernels->encode_mx[row];
  encoder.scan_mx = encoder.encode_kernels->scan_mx[lanes];
  encoder.encode_mx = lanes == kBF16Values ? encoders.from_bf16 : encoders.from_pack_order;
}

}  // namespace

Encoder::Encoder(const FormatChoices& choices, const QuantizeOptions& options)
    : Formats(choices),
      rounding(options.rounding == Rounding::kDefault ? Rounding::kNearestEven : options.rounding),
      random{options.seed, options.first_index},
      weighs(!options.importance.empty()),
      runs_codec_alone(codec != nullptr && has_f32_values && !weighs) {
  if (codec != nullptr) {
    const auto which = static_cast<std::size_t>(options.ggml_encoder);
    // Vectors of 512 bits only add steps for so few values.
    const GgmlKernel few =
        GgmlCodecOf(*FindGgmlType(scheme.ggml_type), std::min(isa, Isa::kAvx2)).encode_few[which];
    encode_blocks = codec->encode[which];
    encode_few_blocks = few != nullptr ? few : encode_blocks;
  }
  const bool is_bounded = HasScaleBounds(options) && codec == nullptr;
  if (is_bounded) SetScaleBounds(options, rules);
  if (decode_kernels == nullptr) return;
  if (rules.has_format && element_codecs == nullptr) {
    element_codecs =
        std::make_shared<const ElementCodecs>(isa, rules.format, rounding, /*decodes=*/false);
  }
  scale_kernels = LaneKernels<ScaleKernels>(isa);
  encode_kernels = LaneKernels<EncodeKernels>(isa);
  DescribeScales(rules, scale, rounds);
  if (is_bounded && FitsF32(rules.scale)) DescribeBounds(rules, scale);
  // bf16 holds every value of 8 bits or fewer.
  const Type wider =
      value_bits <= 8 ? Type::kBF16 : (FitsF32(values.type) ? Type::kF32 : Type::kF64);
  value_lanes = LanesOf(values) ? values : Encoding(wider);
  lanes = *LanesOf(value_lanes);
  // A product with a power of two is exact unless it underflows, which only a rule can see.
  element.has_powers_of_two =
      rules.scale == Type::kF8E8M0FNU && !element.has_offsets && round_kind() != kByRule;
  scan = scale_kernels->scan[has_range() ? kRange : kMagnitude][lanes];
  choose = ChooserFor(*this);

  const std::optional<Division> division = DivisionFor(*this);
  if (!division) return;
  element.division = *division;
  if (rules.is_float && HoldsToRange(rules) && isa != Isa::kScalar && round_kind() == kToNearest) {
    element.cast = CastFor(*this);
  }
  encode = EncoderFor(*this);
  if (encode == nullptr) PrepareSteps(*this);
  if (encode != nullptr && reads_in_place()) encode_columns = ColumnEncoderFor(*this);
  if (choose == nullptr) return;
  has_one_pass = encodes_tiles() && !weighs;
  // The kernels below rely on a scale that follows from the largest magnitude alone.
  if (searches() || is_bounded) return;
  PrepareShortQuotients(*this);
  if (encode != nullptr && encode_short_quotients == nullptr && reads_in_place() &&
      has_plain_tiles && element.kind == kIntegers && !has_zero_points()) {
    quantize_tile = encode_kernels->integer_tile[lanes][element.division == kByReciprocal];
  }
  PrepareMx(*this);
}

}  // namespace numcast::internal
