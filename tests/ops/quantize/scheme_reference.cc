#include "ops/quantize/scheme_reference.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/format_oracle.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

double Rounded(Type type, double value, Rounding mode = Rounding::kNearestEven,
               Overflow overflow = Overflow::kDefault) {
  return ValueOf(type, CodeOf(type, value, mode, overflow));
}
double F32(double value) { return Rounded(Type::kF32, value); }
double Largest(Type type) { return ValueOf(type, MaxBits(type)); }
std::size_t Ceiling(std::size_t a, std::size_t b) { return a / b + (a % b != 0 ? 1 : 0); }

double OddSum(double a, double b) {
  const double sum = a + b, part = sum - a;
  return ToOdd(sum, (a - (sum - part)) + (b - part));
}

Type UnsignedTwin(Type type) {
  return *PrimitiveTypeFromName("u" + std::to_string(BitWidth(type)));
}

bool HasFloats(const Scheme& scheme) { return scheme.element_format || IsFloat(scheme.element); }

}  // namespace

Reference::Reference(const Scheme& scheme, Type value_type, const MatrixShape& shape,
                     const QuantizeOptions& options)
    : scheme_(scheme),
      value_type_(value_type),
      stored_element_(scheme.layout.offset_binary ? UnsignedTwin(scheme.element) : scheme.element),
      stored_zero_point_(scheme.zero_point == ZeroPoint::kOffset ? scheme.scale : stored_element_),
      shape_(shape),
      options_(options),
      rows_(scheme.layout.transposed ? shape.columns : shape.rows),
      columns_(scheme.layout.transposed ? shape.rows : shape.columns),
      height_(shape.height == 0 || scheme.layout.transposed ||
                      (scheme.tile.rows == Tile::kAll && scheme.tile.columns == Tile::kAll)
                  ? rows_
                  : shape.height),
      scale_rows_(scheme.tile.crosses_rows ? 1
                                           : rows_ / height_ * Ceiling(height_, scheme.tile.rows)),
      scale_columns_(Ceiling(scheme.tile.crosses_rows ? count() : columns_, scheme.tile.columns)),
      lowest_(ValueOf(scheme.element, LowestBits(scheme.element))),
      highest_(Largest(scheme.element)) {
  scheme_.scale_rule = options.scale_rule.value_or(scheme.scale_rule);
  scheme_.quotient = options.quotient.value_or(scheme.quotient);
  if (options.rounding == Rounding::kDefault) options_.rounding = Rounding::kNearestEven;
  if (scheme.zero_point_type != Type{}) stored_zero_point_ = scheme.zero_point_type;
  if (scheme.integer_bits != 0) {
    const int lacking = BitWidth(scheme.element) - scheme.integer_bits;
    lowest_ = std::ldexp(lowest_, -lacking);
    highest_ = std::ldexp(highest_ + 1, -lacking) - 1;
  }
  if (scheme.element_format) {
    const FormatOracle format(*scheme.element_format);
    highest_ = format.Size(format.max());
    lowest_ = -highest_;
  }
  if (scheme.layout.offset_binary) bias_ = -lowest_;
  if (scheme.codebook != nullptr) {
    lowest_ = scheme.codebook[0];
    highest_ = scheme.codebook[15];
  } else if (scheme.range.max != 0) {
    lowest_ = scheme.range.min;
    highest_ = scheme.range.max;
  } else if (lowest_ < 0 && scheme.zero_point == ZeroPoint::kNone &&
             (scheme_.scale_rule != ScaleRule::kSearch || scheme.scale == Type::kF8E8M0FNU)) {
    lowest_ = -highest_;
  }
  adds_to_quotient_ = scheme.zero_point == ZeroPoint::kElement &&
                      (IsFloat(scheme.element) || IsFloat(stored_zero_point_));
  values.resize(count());
  scales.resize(tiles());
  zero_points.resize(tiles());
}

std::size_t Reference::TileOf(std::size_t index) const {
  const Tile& tile = scheme_.tile;
  if (tile.crosses_rows) return index / tile.columns;
  const std::size_t row = index / columns_;
  const std::size_t scale_row =
      row / height_ * Ceiling(height_, tile.rows) + row % height_ / tile.rows;
  return scale_row * scale_columns_ + index % columns_ / tile.columns;
}

std::size_t Reference::PlaceOf(std::size_t index) const {
  // As an array of [row / step][column][row % step].
  const std::size_t step =
      scheme_.layout.transposed ? rows_ : std::max<std::size_t>(shape_.column_step, 1);
  const std::size_t row = index / columns_;
  return (row / step * columns_ + index % columns_) * step + row % step;
}

double Reference::Quantum(std::size_t tile) const {
  return std::ldexp(scales[tile] * options_.tensor_scale.value_or(1), -scheme_.unit_bits);
}

std::vector<Reference::Extremes> Reference::FindExtremes() const {
  std::vector<Extremes> all(tiles(), {HUGE_VAL, -HUGE_VAL});
  for (std::size_t i = 0; i < count(); ++i) {
    Extremes& tile = all[TileOf(i)];
    tile.least = std::min(tile.least, values[i]);
    tile.greatest = std::max(tile.greatest, std::isnan(values[i]) ? HUGE_VAL : values[i]);
  }
  return all;
}

double Reference::PowerOfTwoScale(double amax) const {
  if (amax == 0) return 0x1p-127;
  const double top = std::ldexp(highest_, -scheme_.unit_bits);
  const double mantissa = std::ldexp(amax, -std::ilogb(amax));
  int precision = IsFloat(scheme_.element) ? MantissaBits(scheme_.element) : std::ilogb(highest_);
  if (scheme_.element_format) precision = scheme_.element_format->mantissa_bits;
  const ScaleRule rule = scheme_.scale_rule;
  bool doubles = rule == ScaleRule::kCeil && mantissa > 1;
  if (rule == ScaleRule::kEven || rule == ScaleRule::kFiniteEven) {
    doubles = mantissa >= 2 - std::ldexp(0.5, -precision);
  }
  if (rule == ScaleRule::kRceil || rule == ScaleRule::kFiniteRceil) {
    doubles = std::ldexp(mantissa, std::ilogb(top)) > top;
  }
  double scale = std::ldexp(1, std::clamp(std::ilogb(amax) - std::ilogb(top) + doubles, -127, 127));
  if (rule == ScaleRule::kEven || rule == ScaleRule::kCeil || rule == ScaleRule::kRceil)
    return scale;
  const double farthest = std::ldexp(std::max(highest_, -lowest_), -scheme_.unit_bits);
  while (std::ilogb(farthest * scale) > std::ilogb(Largest(HomeType()))) scale /= 2;
  return scale;
}

Type Reference::HomeType() const {
  return IsFloat(value_type_) && HasSign(value_type_) && HasNaN(value_type_) ? value_type_
                                                                             : Type::kF32;
}

double Reference::SpanningScale(double length, double steps, double offset, double farthest) const {
  const double tensor_scale = options_.tensor_scale.value_or(1);
  const double least = std::max(ValueOf(scheme_.scale, 1), 0x1p-126);
  const auto quotient = [&](double a, double b, Rounding mode) {
    const bool in_f64 = scheme_.scale == Type::kF64 && mode == Rounding::kNearestEven;
    const double odd = in_f64 ? a / b : OddQuotient(a, b * tensor_scale);
    return std::max(least, Rounded(scheme_.scale, odd, mode, Overflow::kSaturate));
  };
  const double scale = quotient(length, steps, Rounding::kNearestEven);
  const Type home = HomeType();
  if (std::isfinite(Rounded(home, std::fma(farthest, scale * tensor_scale, offset)))) return scale;
  return quotient(Largest(home) - offset, farthest, Rounding::kDown);
}

void Reference::ChooseScales() {
  const std::vector<Extremes> extremes = FindExtremes();
  // f32's precision, in a range that has room for the sum of two f32.
  const auto length = [](double low, double high) {
    const double exact = std::max(0.0, OddSum(high, -low));
    const int excess = exact > 1 ? std::ilogb(exact) : 0;
    return std::ldexp(F32(std::ldexp(exact, -excess)), excess);
  };
  for (std::size_t tile = 0; tile < tiles(); ++tile) {
    const auto [least, greatest] = extremes[tile];
    const double amax = std::max(std::fabs(least), std::fabs(greatest));
    double &scale = scales[tile], &zero_point = zero_points[tile];
    zero_point = 0;
    if (std::isinf(amax)) {
      scale = NAN;
    } else if (scheme_.zero_point == ZeroPoint::kOffset) {
      zero_point =
          Rounded(stored_zero_point_, least + 0, Rounding::kNearestEven, Overflow::kSaturate);
      if (std::isinf(Rounded(HomeType(), zero_point))) {
        zero_point = Rounded(stored_zero_point_, least, Rounding::kTowardZero);
      }
      scale = SpanningScale(length(zero_point, greatest), highest_, zero_point, highest_);
    } else if (scheme_.zero_point == ZeroPoint::kElement && IsInteger(scheme_.element)) {
      const double low = std::min(least, 0.0), span = length(low, std::max(greatest, 0.0));
      scale = SpanningScale(span, highest_ - lowest_, 0, 0);
      const double below = F32(OddQuotient(low, Quantum(tile)));
      zero_point = std::nearbyint(std::clamp(F32(lowest_ - below), lowest_, highest_)) + 0;
      scale = SpanningScale(span, highest_ - lowest_, 0,
                            std::max(highest_ - zero_point, zero_point - lowest_));
    } else if (scheme_.scale == Type::kF8E8M0FNU) {
      scale = PowerOfTwoScale(amax);
    } else {
      scale = SpanningScale(amax, highest_, 0, std::max(highest_, -lowest_));
    }
    if (options_.min_scale && scale < *options_.min_scale) {
      scale = Rounded(scheme_.scale, *options_.min_scale, Rounding::kUp);
    }
    if (options_.max_scale && scale > *options_.max_scale) {
      scale = Rounded(scheme_.scale, *options_.max_scale, Rounding::kDown);
    }
  }
}

// An f64 has more than twice f32's precision, so each step may pass through it.
double Reference::Quotient(double value, std::size_t tile) const {
  const bool has_offset = scheme_.zero_point == ZeroPoint::kOffset;
  const bool in_f32 = scheme_.quotient != QuotientRule::kExact;
  const auto step = [in_f32](double x) { return in_f32 ? F32(x) : x; };
  const double zero_point = step(zero_points[tile]), divisor = step(Quantum(tile));
  const double dividend = has_offset ? step(step(value) - zero_point) : step(value);
  double quotient = step(dividend / divisor);
  if (scheme_.quotient == QuotientRule::kReciprocal) quotient = F32(dividend * F32(1 / divisor));
  if (!in_f32 && !has_offset && !adds_to_quotient_) quotient = OddQuotient(dividend, divisor);
  if (std::isnan(quotient) && !HasFloats(scheme_) && scheme_.codebook == nullptr) quotient = 0;
  return adds_to_quotient_ && zero_point != 0 ? step(quotient + zero_point) : quotient;
}

std::uint64_t Reference::ElementCode(double value, std::size_t tile, std::size_t index) const {
  double quotient = Quotient(value, tile);
  if (const float* entries = scheme_.codebook) {
    std::uint64_t code = 0;
    while (code < 15 && quotient > F32((double{entries[code]} + entries[code + 1]) / 2)) ++code;
    return code;
  }
  const std::uint16_t random = SpecifiedRandomBits(options_.seed, options_.first_index + index);
  if (scheme_.element_format) {
    if (std::isnan(scales[tile])) return 0;
    return FormatOracle(*scheme_.element_format)
        .Code(quotient, {options_.rounding, Overflow::kDefault, Saturation::kFinite}, random);
  }
  if (IsFloat(scheme_.element)) {
    if (std::isnan(scales[tile]) || (std::isnan(quotient) && !HasNaN(scheme_.element))) return 0;
    if (!std::isnan(quotient)) quotient = std::clamp(quotient, lowest_, highest_);
    return CodeOf(scheme_.element, quotient, options_.rounding, Overflow::kSaturate, random);
  }
  double whole = ValueOf(
      Type::kS32, CodeOf(Type::kS32, quotient, options_.rounding, Overflow::kSaturate, random));
  if (scheme_.zero_point == ZeroPoint::kElement && !adds_to_quotient_) whole += zero_points[tile];
  return CodeOf(stored_element_, std::clamp(whole, lowest_, highest_) + bias_);
}

void Reference::ChooseElements() {
  elements.resize(count());
  for (std::size_t i = 0; i < count(); ++i) elements[i] = ElementCode(values[i], TileOf(i), i);
}

void Reference::AimAtTies(unsigned seed) {
  const std::vector<Extremes> extremes = FindExtremes();
  const Type grid = IsFloat(scheme_.element) ? scheme_.element : Type::kS32;
  std::mt19937 random(seed);
  for (std::size_t i = 0; i < count(); ++i) {
    const std::size_t tile = TileOf(i);
    const auto is_inside = [&](double x) {
      return extremes[tile].least < x && x < extremes[tile].greatest;
    };
    if (random() % 16 != 0 || !is_inside(values[i])) continue;
    const double offset = scheme_.zero_point == ZeroPoint::kOffset ? zero_points[tile] : 0;
    const double quotient = (values[i] - offset) / Quantum(tile);
    double middle = (Rounded(grid, quotient, Rounding::kDown, Overflow::kSaturate) +
                     Rounded(grid, quotient, Rounding::kUp, Overflow::kSaturate)) /
                    2;
    if (const float* entries = scheme_.codebook) {
      const std::size_t below = random() % 15;
      middle = (double{entries[below]} + entries[below + 1]) / 2;
    }
    const std::uint64_t code = CodeOf(value_type_, middle * Quantum(tile) + offset);
    const double aimed = ValueOf(value_type_, code < 2 ? code : code - (code & 1) + random() % 2);
    if (is_inside(aimed)) values[i] = aimed;
  }
}

double Reference::Decoded(std::size_t index, bool to_odd) const {
  const std::size_t tile = TileOf(index);
  double element = scheme_.codebook != nullptr ? scheme_.codebook[elements[index]]
                                               : ValueOf(stored_element_, elements[index]) - bias_;
  if (scheme_.element_format)
    element = FormatOracle(*scheme_.element_format).Value(elements[index]);
  if (scheme_.zero_point == ZeroPoint::kOffset) {
    // The tests give offsets to no scale of f64, so the product is exact.
    const double product = element * Quantum(tile);
    return to_odd ? OddSum(product, zero_points[tile]) : product + zero_points[tile];
  }
  const double steps = zero_points[tile] == 0 ? element : element - zero_points[tile];
  return to_odd ? OddProduct(steps, Quantum(tile)) : steps * Quantum(tile);
}

double Reference::SquaredError(std::size_t tile) const {
  double sum = 0;
  for (std::size_t i = 0; i < count(); ++i) {
    if (TileOf(i) == tile) sum += std::pow(Decoded(i, false) - values[i], 2);
  }
  return sum;
}

namespace {

// Rows that lie `stride` codes apart. The rest of a row's last byte is clear.
Array WithGaps(Encoding encoding, const Codes& codes, std::size_t columns, std::size_t stride) {
  if (stride == 0) return {encoding, codes};
  const auto bits = static_cast<std::size_t>(StorageBits(encoding));
  Codes spread;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const std::size_t place = i / columns * stride + i % columns;
    while (spread.size() < place && spread.size() * bits % 8 != 0) spread.push_back(0);
    spread.resize(place, ~std::uint64_t{0} >> (64 - BitWidth(encoding.type)));
    spread.push_back(codes[i]);
  }
  return {encoding, spread};
}

}  // namespace

Array Reference::LayOut(Type type, const Codes& codes) const {
  Codes original = codes;
  for (std::size_t i = 0; i < count(); ++i) original[PlaceOf(i)] = codes[i];
  return WithGaps(type, original, shape_.columns, shape_.value_stride);
}

Array Reference::ValueArray() const {
  Codes codes;
  for (const double value : values) codes.push_back(CodeOf(value_type_, value));
  return LayOut(value_type_, codes);
}

Array Reference::DecodedArray(Type type, const CastOptions& options) const {
  // Only scales of f64 make a product that f64 does not hold, and those are rounded to nearest.
  Codes codes;
  for (std::size_t i = 0; i < count(); ++i) {
    codes.push_back(CodeOf(type, Decoded(i, type != Type::kF64), options.rounding, options.overflow,
                           SpecifiedRandomBits(options.seed, options.first_index + i)));
  }
  return LayOut(type, codes);
}

Array Reference::ElementArray() const {
  return WithGaps({stored_element_, ByteOrder::kNative, scheme_.layout.packing}, elements, columns_,
                  shape_.element_stride);
}

Array Reference::ScaleArray() const {
  // Each order is an array of [row / down][column / across][row % down][column % across]. In
  // 128x4, the third axis is [row % 32][row / 32 % 4].
  const ScaleOrder order = scheme_.layout.scale_order;
  const bool is_128x4 = order == ScaleOrder::k128x4;
  const std::size_t down = is_128x4                            ? 128
                           : order == ScaleOrder::kRowMajor    ? 1
                           : order == ScaleOrder::kColumnMajor ? scale_rows_
                                                               : 4 * Ceiling(scale_rows_, 4);
  if (tiles() == 0) return {scheme_.scale, Codes()};
  const std::size_t across = is_128x4 || order == ScaleOrder::kPackedColumns ? 4 : 1;
  const std::size_t patches = Ceiling(scale_columns_, across);
  Codes codes(Ceiling(scale_rows_, down) * patches * down * across);
  for (std::size_t i = 0; i < tiles(); ++i) {
    const std::size_t row = i / scale_columns_, column = i % scale_columns_;
    const std::size_t patch = row / down * patches + column / across;
    const std::size_t line = is_128x4 ? row % 32 * 4 + row / 32 % 4 : row % down;
    codes[(patch * down + line) * across + column % across] = CodeOf(scheme_.scale, scales[i]);
  }
  return {scheme_.scale, codes};
}

Array Reference::ZeroPointArray() const {
  const Encoding encoding(stored_zero_point_, ByteOrder::kNative, scheme_.layout.packing);
  const auto bits = static_cast<std::size_t>(StorageBits(encoding));
  const double bias = scheme_.zero_point_type == Type{} ? bias_ : 0;
  Codes codes;
  for (std::size_t i = 0; scheme_.zero_point != ZeroPoint::kNone && i < tiles(); ++i) {
    codes.push_back(CodeOf(encoding.type, bias == 0 ? zero_points[i] : zero_points[i] + bias));
    const bool ends_row = scheme_.layout.pads_zero_point_rows && (i + 1) % scale_columns_ == 0;
    while (ends_row && codes.size() * bits % 8 != 0) codes.push_back(0);
  }
  return {encoding, codes};
}

}  // namespace numcast::test
