// Chooses the kernels that encode a scheme, and gives them its rules as plain numbers.
#include "ops/quantize/encoder.h"

#include <array>
#include <optional>

#include "kernels/rows.h"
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

void DescribeScales(const TileRules& rules, ScaleParameters& scale, SearchParameters& search) {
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

ChooseKernel ChooserFor(const Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  const ChooseKernel* choose = encoder.scale_kernels->choose;
  if (!FitsF32(rules.scale) || !FitsF32(rules.element) || rules.adds_to_quotient) return nullptr;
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

// Nothing if the fused kernels cannot give the scheme's quotient.
std::optional<Division> DivisionFor(const Encoder& encoder) {
  const TileRules& rules = encoder.rules;
  if (encoder.rounding != Rounding::kNearestEven || rules.adds_to_quotient) return std::nullopt;
  if (rules.precision == Type::kF32) return rules.by_reciprocal ? kByReciprocal : kInF32;
  // Rounding a quotient of these operands to f64 makes no tie.
  const bool has_offsets = rules.zero_point == ZeroPoint::kOffset;
  if ((rules.precision != Type{} && rules.precision != Type::kF64) ||
      !FitsF32(encoder.values.type) || !FitsF32(rules.scale) ||
      (has_offsets && !FitsF32(rules.zero_point_type))) {
    return std::nullopt;
  }
  return rules.scale == Type::kF8E8M0FNU && !has_offsets ? kByReciprocal : kExactly;
}

EncodeKernel EncoderFor(const Encoder& encoder) {
  const ValueLanes lanes = encoder.lanes;
  const EncodeKernels& kernels = *encoder.encode_kernels;
  const ElementParameters& element = encoder.element;
  if (encoder.element_bits != 8 && encoder.element_bits != 4) return nullptr;
  if (element.kind == kCodebook) return kernels.codebook[lanes];
  if (element.kind == kIntegers) {
    return kernels.integers[lanes][element.division == kByReciprocal][element.has_offsets];
  }
  const std::size_t row =
      IndexOf(kFusedFloats, SmallFloat{BitWidth(encoder.rules.element), element.mantissa_bits});
  if (row == std::size(kFusedFloats) || element.cast == nullptr) return nullptr;
  return kernels.floats[lanes][row][element.division == kExactly];
}

void PrepareMx(Encoder& encoder) {
  const ValueLanes lanes = encoder.lanes;
  const TileRules& rules = encoder.rules;
  const std::size_t row =
      IndexOf(kMxFloats, SmallFloat{BitWidth(rules.element), encoder.element.mantissa_bits});
  if (encoder.element.cast == nullptr || row == std::size(kMxFloats) || rules.is_narrowed ||
      rules.scale != Type::kF8E8M0FNU || encoder.scheme.tile.columns != kMxBlockValues) {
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

Encoder::Encoder(const FormatChoices& choices, Rounding element_rounding, RandomStream stream)
    : Formats(choices),
      rounding(element_rounding == Rounding::kDefault ? Rounding::kNearestEven : element_rounding),
      random(stream) {
  if (decode_kernels == nullptr) return;
  scale_kernels = VectorKernels<ScaleKernels>(isa);
  encode_kernels = VectorKernels<EncodeKernels>(isa);
  DescribeScales(rules, scale, search);
  const std::optional<ValueLanes> own_lanes = LanesOf(values);
  if (own_lanes) {
    lanes = *own_lanes;
    value_lanes = values;
  }
  if (FitsF32(values.type)) {
    const bool needs_range = has_zero_points() && !rules.is_float;
    scan = scale_kernels->scan[needs_range ? kRange : kMagnitude][lanes];
    choose = ChooserFor(*this);
  }

  const std::optional<Division> division = DivisionFor(*this);
  if (!division) return;
  element.division = *division;
  if (rules.is_float && (rules.overflow == Overflow::kSaturate || !HasNaN(rules.element))) {
    const Route* cast =
        FindRoute(isa, Type::kF32, rules.element, Rounding::kNearestEven, Overflow::kSaturate);
    if (cast != nullptr) element.cast = &cast->parameters;
  }
  encode = EncoderFor(*this);
  if (choose == nullptr || rules.scale_rule == ScaleRule::kSearch || !own_lanes) {
    return;
  }
  has_one_pass = encode != nullptr;
  if (has_one_pass && has_plain_tiles && element.kind == kIntegers && !has_zero_points()) {
    quantize_tile = encode_kernels->integer_tile[lanes][element.division == kByReciprocal];
  }
  PrepareMx(*this);
}

}  // namespace numcast::internal
