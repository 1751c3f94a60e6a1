// Chooses kernels by a scheme's properties, and gives them its rules as plain numbers.
#include "ops/quantize/quantizer.h"

#include <algorithm>
#include <array>

#include "engine/checks.h"
#include "kernels/rows.h"
#include "numcast/internal/scale_search.h"
#include "numcast/scalar/traits.h"

namespace numcast::internal {
namespace {

using Type = PrimitiveType;

constexpr std::uint32_t F32Code(const Unpacked& value) {
  return static_cast<std::uint32_t>(
      PackFloat(FormatOf(Type::kF32), value, RuleFor(Rounding::kNearestEven), Overflow::kDefault));
}

float ToF32(const Unpacked& value) { return FromBits<float>(F32Code(value)); }

std::int32_t ToS32(const Unpacked& whole) {
  return FromBits<std::int32_t>(
      PackInteger(FormatOf(Type::kS32), whole, RuleFor(Rounding::kNearestEven), /*wrap=*/false));
}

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

void DescribeElements(const Quantizer& quantizer, ElementParameters& element) {
  const TileRules& rules = quantizer.rules;
  const Format format = FormatOf(rules.element);
  DescribeFactor(rules, element);
  element.kind = rules.has_codebook ? kCodebook : (rules.is_float ? kFloats : kIntegers);
  if (quantizer.element_bits == 4) {
    const bool high_first = quantizer.elements.packing == Packing::kHighFirst;
    element.nibbles = high_first ? Nibbles::kHighFirst : Nibbles::kLowFirst;
  } else if (format.bits < 8) {
    element.nibbles = Nibbles::kOnePerByte;
  }
  element.code_mask = static_cast<std::uint8_t>(LowBits(format.bits));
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
    element.mantissa_bits = format.mantissa_bits;
    element.least_normal = ToF32(Doubled(Whole(1), format.min_exponent()));
    const int quarter_step = format.min_exponent() - format.mantissa_bits - 2;
    element.origin = static_cast<std::uint16_t>(F32Code(Doubled(Whole(1), quarter_step)) >> 16);
    if (rules.element == Type::kF4E2M1FN) {
      std::transform(kFp4Values.begin(), kFp4Values.end(), element.entries,
                     [](std::uint64_t code) { return FromBits<float>(code); });
    }
  } else {
    element.min = ToS32(rules.lowest);
    element.max = ToS32(rules.highest);
    element.bias = rules.bias;
    if (quantizer.element_bits == 4)
      element.flipped_bit = static_cast<std::uint8_t>(format.sign_bit());
  }
}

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

ChooseKernel ChooserFor(const Quantizer& quantizer) {
  const TileRules& rules = quantizer.rules;
  const ChooseKernel* choose = quantizer.scale_kernels->choose;
  if (!FitsF32(rules.scale) || !FitsF32(rules.element) || rules.adds_to_quotient) return nullptr;
  if (rules.zero_point == ZeroPoint::kNone) {
    // Under elements that are all below 1, f32's subnormals have scales that the kernel cannot
    // find.
    if (quantizer.scale.max_exponent < 0 && rules.has_power_of_two_scales()) return nullptr;
    return choose[rules.has_power_of_two_scales() ? kPowerOfTwo : kSymmetric];
  }
  if (quantizer.element.has_tensor_scale || quantizer.zero_point_bits > 32) return nullptr;
  if (rules.zero_point == ZeroPoint::kElement) return choose[kWithZeroPoint];
  return rules.zero_point_type == rules.scale ? choose[kWithOffset] : nullptr;
}

// Nothing if the fused kernels cannot give the scheme's quotient.
std::optional<Division> DivisionFor(const Quantizer& quantizer) {
  const TileRules& rules = quantizer.rules;
  if (quantizer.rounding != Rounding::kNearestEven || rules.adds_to_quotient) return std::nullopt;
  if (rules.precision == Type::kF32) return rules.by_reciprocal ? kByReciprocal : kInF32;
  // Rounding a quotient of these operands to f64 makes no tie.
  const bool has_offsets = rules.zero_point == ZeroPoint::kOffset;
  if ((rules.precision != Type{} && rules.precision != Type::kF64) ||
      !FitsF32(quantizer.values.type) || !FitsF32(rules.scale) ||
      (has_offsets && !FitsF32(rules.zero_point_type))) {
    return std::nullopt;
  }
  return rules.scale == Type::kF8E8M0FNU && !has_offsets ? kByReciprocal : kExactly;
}

EncodeKernel EncoderFor(const Quantizer& quantizer) {
  const ValueLanes lanes = quantizer.lanes;
  const EncodeKernels& kernels = *quantizer.encode_kernels;
  const ElementParameters& element = quantizer.element;
  if (quantizer.element_bits != 8 && quantizer.element_bits != 4) return nullptr;
  if (element.kind == kCodebook) return kernels.codebook[lanes];
  if (element.kind == kIntegers) {
    return kernels.integers[lanes][element.division == kByReciprocal][element.has_offsets];
  }
  const std::size_t row =
      IndexOf(kFusedFloats, SmallFloat{BitWidth(quantizer.rules.element), element.mantissa_bits});
  if (row == std::size(kFusedFloats) || element.cast == nullptr) return nullptr;
  return kernels.floats[lanes][row][element.division == kExactly];
}

void PrepareMx(Quantizer& quantizer) {
  const ValueLanes lanes = quantizer.lanes;
  const TileRules& rules = quantizer.rules;
  const std::size_t row =
      IndexOf(kMxFloats, SmallFloat{BitWidth(rules.element), quantizer.element.mantissa_bits});
  if (quantizer.element.cast == nullptr || row == std::size(kMxFloats) || rules.is_narrowed ||
      rules.scale != Type::kF8E8M0FNU || quantizer.scheme.tile.columns != kMxBlockValues) {
    return;
  }
  quantizer.repack_mx = FindRoute(quantizer.isa, rules.element, quantizer.elements,
                                  Rounding::kNearestEven, Overflow::kDefault);
  if (quantizer.repack_mx == nullptr) return;
  const MxEncoders& encoders = quantizer.encode_kernels->encode_mx[row];
  quantizer.scan_mx = quantizer.encode_kernels->scan_mx[lanes];
  quantizer.encode_mx = lanes == kBF16Values ? encoders.from_bf16 : encoders.from_pack_order;
}

ElementLanes ElementLanesOf(const Quantizer& quantizer) {
  const Type type = quantizer.rules.element;
  if (quantizer.element_bits == 4) {
    if (quantizer.rules.has_codebook) return kCodebookNibbles;
    if (IsInteger(type)) return kIntegerNibbles;
    return quantizer.elements == Type::kF4E2M1FN ? kFp4Nibbles : kF32Elements;
  }
  if (type == Type::kS8) return kS8Elements;
  return type == Type::kU8 ? kU8Elements : kF32Elements;
}

// Whether the nearest f32 of each fp4 element times a scale times the tensor scale has the same
// nearest bf16 as the exact product. It has unless it is a tie of bf16 that the product is not.
bool MayRoundTwice(const Quantizer& quantizer) {
  if (quantizer.element_lanes != kFp4Nibbles || quantizer.product_lanes != kNearestBF16 ||
      !quantizer.element.has_tensor_scale) {
    return false;
  }
  const std::uint64_t tensor_scale = quantizer.rules.tensor_scale.significand >> 40;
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

// Within which the fused kernels give the right bits.
TileLimits LimitsOf(const Quantizer& quantizer) {
  constexpr std::uint32_t kMostFinite = MaxBits(Type::kF32),
                          kMostZeroPoint = F32Code(Whole(1 << 16));
  const bool may_be_tiny = quantizer.skips_rounding_to_odd ||
                           quantizer.product_lanes == kNearestF32 ||
                           quantizer.element.has_tensor_scale;
  return {may_be_tiny ? 0 : kLeastModerate,
          quantizer.has_plain_values ? kMostFinite : kMostModerate,
          quantizer.element.has_offsets ? kMostFinite : kMostZeroPoint};
}

// Whether the fused kernels take the scheme, given moderate scales and zero points.
bool CanDecodeFused(const Quantizer& quantizer) {
  const TileRules& rules = quantizer.rules;
  const ElementParameters& element = quantizer.element;
  if (!FitsF32(rules.scale) || rules.adds_to_quotient ||
      (element.has_tensor_scale && !rules.is_float) ||
      (rules.has_codebook && quantizer.element_lanes != kCodebookNibbles) ||
      (!FitsF32(rules.element) && !quantizer.rounds_elements_to_f32)) {
    return false;
  }
  if (element.has_offsets) {
    return quantizer.decode_kernels->has_fma && quantizer.values.type == Type::kF32 &&
           quantizer.has_plain_values && FitsF32(rules.zero_point_type) &&
           !element.has_tensor_scale && rules.unit_bits == 0;
  }
  if (!quantizer.has_plain_values) return quantizer.has_exact_products && quantizer.scale_bits == 8;
  return std::abs(rules.tensor_scale.exponent) < 60;
}

std::size_t BitsOf(Encoding encoding) { return static_cast<std::size_t>(StorageBits(encoding)); }

}  // namespace

bool HasExactProducts(const TileRules& rules) {
  if (F32Code(rules.tensor_scale) != F32Code(Whole(1)) || rules.has_codebook ||
      rules.adds_to_quotient)
    return false;
  int bits = rules.is_float ? MantissaBits(rules.element) + 1 : BitWidth(rules.element);
  if (rules.zero_point == ZeroPoint::kElement)
    bits = std::max(bits, BitWidth(rules.zero_point_type)) + 1;
  return rules.zero_point != ZeroPoint::kOffset && bits + MantissaBits(rules.scale) + 1 <= 24;
}

Encodings EncodingsOf(const Scheme& scheme) {
  const auto encoding = [&](Type type) {
    return Encoding(type, ByteOrder::kNative, scheme.layout.packing);
  };
  const Type element = StoredElementType(scheme);
  return {encoding(element), scheme.scale, encoding(StoredZeroPointType(scheme))};
}

Quantizer::Quantizer(const Scheme& checked, Encoding value_encoding, const Encodings& encodings,
                     float tensor_scale)
    : scheme(checked),
      rules(RulesOf(checked, value_encoding.type)),
      values(value_encoding),
      elements(encodings.elements),
      scales(encodings.scales),
      zero_points(encodings.zero_points),
      value_bits(BitsOf(values)),
      element_bits(BitsOf(elements)),
      scale_bits(BitsOf(scales)),
      zero_point_bits(BitsOf(zero_points)),
      isa(ActiveIsa()),
      has_f32_values(values.type == Type::kF32 && values.order == ByteOrder::kNative) {
  if (scheme.ggml_type != 0) {
    codec = FindGgmlCodec(scheme.ggml_type, isa);
    block_shift = 63 - LeadingZeros64(scheme.tile.columns);
    return;
  }
  rules.tensor_scale = UnpackFloat(FormatOf(Type::kF32), ToBits(tensor_scale));
  decode_kernels = VectorKernels<DecodeKernels>(isa);
  if (decode_kernels == nullptr) return;
  DescribeElements(*this, element);
  has_plain_tiles = IsSpelledAlike(scales, Type::kF32) && !scheme.layout.transposed &&
                    (!has_zero_points() || rules.zero_point_type == Type::kU8 ||
                     rules.zero_point_type == Type::kS8) &&
                    !element.has_offsets;
}

void Quantizer::PrepareToEncode() {
  if (decode_kernels == nullptr) return;
  scale_kernels = VectorKernels<ScaleKernels>(isa);
  encode_kernels = VectorKernels<EncodeKernels>(isa);
  DescribeScales(rules, scale, search);
  const bool is_native = values.order == ByteOrder::kNative;
  if (is_native && (values.type == Type::kBF16 || values.type == Type::kF16)) {
    lanes = values.type == Type::kBF16 ? kBF16Values : kF16Values;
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
  if (choose == nullptr || rules.scale_rule == ScaleRule::kSearch || scheme.layout.transposed ||
      !(has_f32_values || lanes != kF32Values)) {
    return;
  }
  has_one_pass = encode != nullptr;
  if (has_one_pass && has_plain_tiles && element.kind == kIntegers && !has_zero_points()) {
    quantize_tile = encode_kernels->integer_tile[lanes][element.division == kByReciprocal];
  }
  PrepareMx(*this);
}

void Quantizer::PrepareToDecode() {
  has_plain_values =
      IsFloat(values.type) && FitsF32(values.type) && value_overflow == Overflow::kDefault &&
      (value_rounding == Rounding::kDefault || value_rounding == Rounding::kNearestEven);
  if (decode_kernels == nullptr) return;
  element_lanes = ElementLanesOf(*this);
  has_exact_products = HasExactProducts(rules);
  if (has_plain_values && values.type != Type::kF32) {
    product_lanes = values == Type::kBF16 ? kNearestBF16 : kOddF32;
  }
  decodes_to_values = has_plain_values && (has_f32_values || product_lanes == kNearestBF16);
  skips_rounding_to_odd = has_exact_products || MayRoundTwice(*this);
  limits = LimitsOf(*this);
  if (CanDecodeFused(*this)) decode = decode_kernels->decode[element_lanes][product_lanes];
}

// NOLINTBEGIN(*-const-cast): one Matrix serves both directions.
Matrix::Matrix(const Quantizer& quantizer, const MatrixShape& shape, const void* value_data,
               const void* element_data, const void* scale_data, const void* zero_point_data)
    : rows(shape.rows),
      columns(shape.columns),
      value_stride(shape.value_stride != 0 ? shape.value_stride : shape.columns),
      value_step(1),
      scale_order(quantizer.scheme.layout.scale_order),
      values(static_cast<std::byte*>(const_cast<void*>(value_data))),
      elements(static_cast<std::byte*>(const_cast<void*>(element_data))),
      scales(static_cast<std::byte*>(const_cast<void*>(scale_data))),
      zero_points(static_cast<std::byte*>(const_cast<void*>(zero_point_data))) {
  // NOLINTEND(*-const-cast)
  const Scheme& scheme = quantizer.scheme;
  if (scheme.layout.transposed) {
    std::swap(rows, columns);
    std::swap(value_stride, value_step);
  }
  element_stride = shape.element_stride;
  if (element_stride == 0) {
    element_stride = quantizer.codec == nullptr
                         ? columns
                         : (columns >> quantizer.block_shift) * scheme.block_bytes;
  }
  const bool pads_rows = scheme.layout.pads_zero_point_rows && quantizer.zero_point_bits < 8;
  tile_rows = std::min(scheme.tile.rows, rows);
  tile_columns = std::min(scheme.tile.columns, scheme.tile.crosses_rows ? rows * columns : columns);
  if (rows > 1 && has_dense_values() && has_dense_elements() && quantizer.codec == nullptr &&
      scale_order == ScaleOrder::kRowMajor && !pads_rows) {
    const bool has_whole_rows = tile_columns == columns;
    if (has_whole_rows || scheme.tile.crosses_rows ||
        (tile_rows == 1 && columns % tile_columns == 0)) {
      if (has_whole_rows) tile_columns *= tile_rows;
      value_stride = element_stride = columns *= rows;
      rows = tile_rows = 1;
    }
  }
  slab_rows = rows;
  scale_columns = tile_columns >= columns ? 1 : (columns - 1) / tile_columns + 1;
  zero_point_stride =
      pads_rows ? PaddedRowLength(scale_columns, quantizer.zero_point_bits) : scale_columns;
}

}  // namespace numcast::internal
