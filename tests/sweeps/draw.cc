#include "sweeps/draw.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <random>

#include "numcast/internal/element_access.h"
#include "numcast/internal/text.h"
#include "numcast/scalar/convert.h"
#include "numcast/scalar/traits.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using internal::Concat;
using Type = PrimitiveType;

// The standard's distributions differ between libraries, and its engine does not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t Bits() { return engine_(); }
  std::size_t Below(std::size_t end) { return static_cast<std::size_t>(engine_() % end); }
  int Between(int low, int high) {
    return low + static_cast<int>(Below(static_cast<std::size_t>(high - low) + 1));
  }
  bool OneIn(std::size_t count) { return Below(count) == 0; }
  template <typename T>
  T Among(std::initializer_list<T> items) {
    return items.begin()[Below(items.size())];
  }
  template <typename Enum>
  Enum Any() {
    std::size_t count = 0;
    while (IsValid(static_cast<Enum>(count))) ++count;
    return static_cast<Enum>(Below(count));
  }
  template <typename Accept>
  Type TypeThat(const Accept& accept) {
    while (true) {
      const Type type = kAllPrimitiveTypes[Below(kAllPrimitiveTypes.size())];
      if (accept(type)) return type;
    }
  }
  // A sum of four uniform numbers, which lies between -2 and 2.
  double Bell() {
    double sum = -2;
    for (int i = 0; i < 4; ++i) sum += static_cast<double>(engine_() >> 14) * 0x1p-50;
    return sum;
  }

 private:
  std::mt19937_64 engine_;
};

bool IsReal(Type type) { return IsFloat(type) || IsInteger(type); }

Tile DrawTile(Dice& dice) {
  constexpr std::size_t kAll = Tile::kAll;
  const auto rows = dice.Among<std::size_t>({1, 1, 1, 1, 1, 1, 2, 3, 16, 128, kAll, kAll});
  const auto columns =
      dice.Among<std::size_t>({1,  2,   7,   8,   16,  16,  24,   32,   32,   32,  48,
                               64, 100, 128, 128, 256, 300, 2048, kAll, kAll, kAll});
  return {rows, columns, rows == 1 && dice.OneIn(8)};
}

void ChangeOneMember(Dice& dice, Scheme& scheme) {
  SchemeLayout& layout = scheme.layout;
  switch (dice.Below(15)) {
    case 0:
      scheme.tile = DrawTile(dice);
      break;
    case 1:
    case 2:
      scheme.scale = dice.OneIn(3) ? dice.TypeThat([](Type type) { return IsFloat(type); })
                                   : dice.Among({Type::kF16, Type::kBF16, Type::kF8E8M0FNU});
      scheme.has_tensor_scale = MantissaBits(scheme.scale) == 3 && dice.OneIn(2);
      scheme.scale_rule = MantissaBits(scheme.scale) == 0 ? ScaleRule::kFloor : ScaleRule::kNearest;
      break;
    case 3:
      scheme.zero_point = dice.Any<ZeroPoint>();
      break;
    case 4:
      scheme.zero_point_type = dice.TypeThat(IsReal);
      break;
    case 5:
      scheme.range = dice.Among<ElementRange>(
          {{-128, 127}, {-8, 7}, {-6, 6}, {-4, 4}, {0, 127}, {0, 7}, {-240, 240}, {-100, 3}});
      break;
    case 6:
    case 7:
      layout.packing = dice.Any<Packing>();
      break;
    case 8:
      layout.offset_binary = true;
      break;
    case 9:
      layout.pads_zero_point_rows = true;
      break;
    case 10:
    case 11:
      layout.transposed = true;
      break;
    default:
      layout.scale_order = dice.Any<ScaleOrder>();
  }
}

// The result may make no sense.
Scheme WithCustomElements(Dice& dice, Scheme scheme) {
  scheme.codebook = nullptr;
  scheme.range = {};
  scheme.unit_bits = 0;
  if (dice.OneIn(3)) return WithElements(scheme, dice.Among({3, 3, 5, 6, 7}), dice.OneIn(2));
  FloatFormat format = {dice.Between(0, 7), 0};
  format.mantissa_bits = dice.Between(0, 7 - format.exponent_bits);
  format.bias += dice.Among({0, 0, 0, 1, -3, 9, 30, -30});
  format.has_subnormals = !dice.OneIn(5);
  format.has_infinity = dice.OneIn(2);
  format.nans = dice.Any<NanCodes>();
  scheme.zero_point = ZeroPoint::kNone;
  return WithElements(scheme, format);
}

Scheme DrawScheme(Dice& dice) {
  Scheme scheme = kNamedSchemes[dice.Below(std::size(kNamedSchemes))].scheme;
  if (dice.OneIn(4)) {
    scheme = *SchemeFromName(dice.Among({"mxfp8e4m3", "mxfp6e2m3", "mxfp4", "nvfp4", "nf4"}));
  } else if (!dice.OneIn(3)) {
    scheme = {dice.OneIn(4) ? dice.TypeThat(IsReal)
                            : dice.Among({Type::kS8, Type::kS8, Type::kU8, Type::kS4, Type::kU4,
                                          Type::kF8E4M3FN, Type::kF8E4M3FN, Type::kF4E2M1FN}),
              DrawTile(dice)};
    if (IsUnsignedInteger(scheme.element)) scheme.zero_point = ZeroPoint::kElement;
  }
  if (HasScales(scheme) && dice.OneIn(4)) {
    const Scheme custom = WithCustomElements(dice, scheme);
    if (QuantizedSizes(custom, {}).ok()) scheme = custom;
  }
  if (HasScales(scheme) && dice.OneIn(10)) {
    Scheme along_columns = scheme;
    std::swap(along_columns.tile.rows, along_columns.tile.columns);
    if (QuantizedSizes(along_columns, {}).ok()) scheme = along_columns;
  }
  for (int changes = dice.Among({0, 0, 1, 1, 2, 4}); changes > 0; --changes) {
    Scheme changed = scheme;
    ChangeOneMember(dice, changed);
    if (QuantizedSizes(changed, {}).ok()) scheme = changed;
  }
  return scheme;
}

// On or beside a multiple of a vector, a batch, a tile, a chunk, or the tiles that a kernel takes
// at once.
std::size_t DrawSide(Dice& dice, std::size_t tile, std::size_t most) {
  if (tile > most) tile = 1;
  std::size_t side = dice.Among<std::size_t>({1,    4,     8,    16,   16,        32,        32,
                                              64,   100,   128,  256,  512,       1024,      2048,
                                              4096, 16384, tile, tile, 16 * tile, 128 * tile});
  side *= dice.Among<std::size_t>({1, 1, 1, 2, 3, 5});
  if (dice.OneIn(3)) side = side + dice.Among<std::size_t>({0, 2, 3, 17}) - 1;
  return side >= 1 && side <= most ? side : 1 + dice.Below(std::min<std::size_t>(most, 200));
}

MatrixShape DrawShape(Dice& dice, const Scheme& scheme, bool searches) {
  // The definition takes a microsecond for each value of a search.
  const std::size_t most = (dice.OneIn(12) ? 40000 : 5000) / (searches ? 2 : 1);
  std::size_t columns = DrawSide(dice, scheme.tile.columns, most);
  if (!QuantizedSizes(scheme, {1, columns}).ok()) {
    columns = (columns / scheme.tile.columns + 1) * scheme.tile.columns;
  }
  const std::size_t rows = DrawSide(dice, scheme.tile.rows, most / columns + 1);
  MatrixShape shape = {rows, columns};
  if (scheme.layout.transposed) {
    std::swap(shape.rows, shape.columns);
  } else if (dice.OneIn(4)) {
    const std::size_t matrices = 1 + dice.Below(3);
    shape.height = (rows + matrices - 1) / matrices;
    shape.rows = matrices * shape.height;
    shape.column_step = dice.Among<std::size_t>({0, 0, 0, shape.height, shape.rows});
  }
  const auto stride = [&](std::size_t length) {
    return dice.OneIn(2) ? length + dice.Below(3) : (length / 8 + 1 + dice.Below(9)) * 8;
  };
  if (dice.OneIn(6)) shape.value_stride = stride(shape.columns);
  if (dice.OneIn(6)) shape.element_stride = stride(columns * dice.Among<std::size_t>({1, 1, 2}));
  return shape;
}

Encoding DrawEncoding(Dice& dice, Encoding own) {
  if (dice.OneIn(3)) own.order = dice.Among({ByteOrder::kLittle, ByteOrder::kBig});
  if (own.packing == Packing::kDefault && dice.OneIn(2)) own.packing = dice.Any<Packing>();
  return own;
}

Type DrawValueType(Dice& dice) {
  if (dice.OneIn(5)) return dice.TypeThat(IsReal);
  return dice.Among({Type::kF32, Type::kF32, Type::kBF16, Type::kBF16, Type::kF16, Type::kF64,
                     Type::kF64, Type::kS32});
}

std::uint64_t CodeFor(Type type, double value, Overflow overflow = Overflow::kSaturate) {
  return ConvertBits(Type::kF64, type, ToBits(value), Rounding::kNearestEven, overflow);
}

// Runs of values, each with a size of its own. Whole multiples of a step make many quotients ties.
void FillValues(Dice& dice, Buffer& values) {
  const Type type = values.In().encoding.type;
  const int top = IsInteger(type) ? BitWidth(type) : std::min(ExponentBias(type) + 1, 140);
  const int usual = IsInteger(type) ? top - 2 : 0;
  const bool is_wild = dice.OneIn(3), has_specials = is_wild && IsFloat(type) && dice.OneIn(2);
  for (std::size_t i = 0; i < values.In().count;) {
    const std::size_t end = i + dice.Among<std::size_t>({16, 32, 100, 256, 1024, 100000});
    const int size = !is_wild        ? usual + dice.Between(-6, 1)
                     : dice.OneIn(3) ? top - dice.Between(0, 2)
                                     : dice.Between(-top - 24, top);
    const double steps = dice.Among({0.0, 0.0, 0.0, 448.0, 254.0, 96.0, 14.0, 30.0, 510.0});
    const double shift = dice.Among({0.0, 0.0, 0.0, 0.0, 2.0, -2.0});
    const double factor = is_wild && dice.OneIn(8) ? 0 : 1;
    for (; i < std::min(end, values.In().count); ++i) {
      double value = dice.Bell() + shift;
      if (steps != 0) {
        value = std::clamp(std::floor(value * steps), -steps, steps);
        value = std::ldexp(value, -std::ilogb(steps));
      }
      values.Set(i, CodeFor(type, std::ldexp(value * factor, size)));
      if (has_specials && dice.OneIn(300)) {
        const auto special = dice.Among<double>({NAN, HUGE_VAL, -HUGE_VAL});
        values.Set(i, CodeFor(type, special, Overflow::kDefault));
      }
    }
  }
}

void FillScales(Dice& dice, Buffer& scales) {
  const Type type = scales.In().encoding.type;
  const bool is_wild = dice.OneIn(3);
  for (std::size_t i = 0; i < scales.In().count; ++i) {
    const double usual = std::ldexp(dice.OneIn(4) ? 1 : dice.Bell() + 3, -dice.Between(3, 9));
    const auto odd = dice.Among<double>({0, -0.37, HUGE_VAL, NAN, 0x1p-140, 0x1.8p120, 0x1p-90});
    scales.Set(i, CodeFor(type, is_wild && dice.OneIn(20) ? odd : usual, Overflow::kDefault));
  }
}

void FillZeroPoints(Dice& dice, Buffer& zero_points) {
  const Type type = zero_points.In().encoding.type;
  for (std::size_t i = 0; i < zero_points.In().count; ++i) {
    zero_points.Set(i, CodeFor(type, dice.OneIn(50) ? -1000 : 3 * dice.Bell() + 6));
  }
}

QuantizeOptions DrawOptions(Dice& dice, const Scheme& scheme) {
  QuantizeOptions options;
  if (dice.OneIn(3))
    options.scale_rule = dice.OneIn(2) ? ScaleRule::kSearch : dice.Any<ScaleRule>();
  if (dice.OneIn(4)) options.quotient = dice.Any<QuotientRule>();
  if (dice.OneIn(4))
    options.rounding = dice.OneIn(2) ? Rounding::kStochastic : dice.Any<Rounding>();
  if (scheme.has_tensor_scale && dice.OneIn(2)) {
    options.tensor_scale = dice.Among({1.0f, 0.0123f, 0x1.01p-9f / 3, 0x1p-140f, 3e30f});
  }
  if (!HasScales(scheme) && dice.OneIn(2)) options.ggml_encoder = GgmlEncoder::kX86;
  if (dice.OneIn(6)) {
    options.min_scale = dice.Among({1e-10f / 448, 0.001f, 0x1p-6f, 0.3f, 0x1p-140f, 1e30f});
  }
  if (dice.OneIn(8)) options.max_scale = dice.Among({1e-30f, 0.002f, 0x1p-5f, 100.0f, 1e38f});
  options.seed = dice.Bits();
  options.first_index = dice.OneIn(2) ? 0 : (std::uint64_t{1} << 33) - dice.Below(3000);
  return options;
}

// Weights of very different sizes, as in a model, with runs of zeros and at times extreme ones.
void DrawImportance(Dice& dice, Case& c) {
  std::size_t count = c.scheme.layout.transposed ? c.shape.rows : c.shape.columns;
  if (c.shape.height != 0 && dice.OneIn(2)) count *= c.shape.rows / c.shape.height;
  c.weights = std::make_shared<std::vector<float>>(count);
  const int size = dice.OneIn(6) ? dice.Among({-140, -70, 70, 118}) : 0;
  for (std::size_t i = 0; i < count;) {
    const std::size_t end = std::min(count, i + dice.Among<std::size_t>({1, 16, 32, 256, 100000}));
    const double factor = dice.OneIn(8) ? 0 : 1;
    for (; i < end; ++i) {
      const double weight = std::ldexp(factor * (dice.Bell() + 2), size + dice.Between(-7, 7));
      (*c.weights)[i] = FromBits<float>(CodeFor(Type::kF32, weight));
    }
  }
  c.options.importance = *c.weights;
}

// Few calls of the whole space reach the GPU's fast kernels, and most of these do.
void DrawRuntimeCall(Dice& dice, Case& c) {
  c.scheme = *SchemeFromName(dice.Among({"mxfp8e4m3", "mxfp8e5m2", "mxfp4", "nvfp4", "nvfp4"}));
  if (dice.OneIn(2)) {
    constexpr std::size_t kAll = Tile::kAll;
    c.scheme = {dice.Among({Type::kF8E4M3FN, Type::kS8, Type::kF8E5M2, Type::kF8E4M3FNUZ}),
                dice.Among<Tile>(
                    {{1, 16}, {1, 128}, {1, 256}, {1, kAll}, {1, kAll}, {128, 128}, {kAll, kAll}})};
    if (dice.OneIn(5)) {
      c.scheme.scale = Type::kF8E8M0FNU;
      c.scheme.scale_rule = ScaleRule::kRceil;
    }
  }
  c.scheme.layout.scale_order = dice.Any<ScaleOrder>();
  c.options = DrawOptions(dice, c.scheme);
  if (dice.OneIn(4)) c.options.rounding = Rounding::kStochastic;
  const std::size_t columns = 16 * (1 + dice.Below(dice.Among<std::size_t>({2, 20, 20, 200})));
  c.shape = {1 + dice.Below(4000 / columns), columns};
  c.scheme.layout.transposed = dice.OneIn(3);
  if (c.scheme.layout.transposed) c.shape = {columns, (c.shape.rows + 7) / 8 * 8};
  c.is_plain = true;
}

// Nothing if what was drawn makes no sense together.
std::optional<Case> TryToDraw(Dice& dice, bool is_runtime_call) {
  Case c;
  c.scheme = DrawScheme(dice);
  c.options = DrawOptions(dice, c.scheme);
  c.shape = DrawShape(dice, c.scheme, c.options.scale_rule == ScaleRule::kSearch);
  c.start =
      dice.OneIn(3) ? dice.Among({Start::kValuesAndScales, Start::kAnyElements}) : Start::kValues;
  c.is_plain = !dice.OneIn(3);
  if (is_runtime_call) DrawRuntimeCall(dice, c);
  if (c.start != Start::kValues) c.options.min_scale = c.options.max_scale = std::nullopt;
  if (c.start != Start::kValues && c.scheme.has_tensor_scale && !c.options.tensor_scale) {
    c.options.tensor_scale = 0.3f;
  }
  const absl::StatusOr<QuantizedSize> size = QuantizedSizes(c.scheme, c.shape);
  if (!size.ok()) return std::nullopt;
  const bool can_weigh = c.options.scale_rule == ScaleRule::kSearch || !HasScales(c.scheme);
  const bool must_weigh = NeedsImportance(c.scheme);
  if (must_weigh && c.start == Start::kValuesAndScales) c.start = Start::kValues;
  if (can_weigh && c.start == Start::kValues && (must_weigh || dice.OneIn(2))) {
    DrawImportance(dice, c);
  }

  const std::size_t offset = dice.OneIn(4) && !is_runtime_call ? dice.Below(16) : 0;
  const auto view_of = [&](Encoding own) { return c.is_plain ? own : DrawEncoding(dice, own); };
  const auto part = [&](const ArraySize& array) {
    return Buffer(view_of(array.encoding), array.count, offset);
  };
  // Rows with padding have another count in another packing.
  const Buffer zero_points =
      c.scheme.layout.pads_zero_point_rows
          ? Buffer(size->zero_points.encoding, size->zero_points.count, offset)
          : part(size->zero_points);
  const std::size_t count =
      (c.shape.rows - 1) * std::max(c.shape.value_stride, c.shape.columns) + c.shape.columns;
  const Encoding values = is_runtime_call ? dice.Among({Type::kF32, Type::kBF16, Type::kF16})
                                          : view_of(DrawValueType(dice));
  const Encoding decoded = c.is_plain ? values : view_of(DrawValueType(dice));
  c.values = Buffer(values, count, offset);
  c.given = {part(size->elements), part(size->scales), zero_points, Buffer(decoded, count, offset),
             c.options.tensor_scale.value_or(1)};
  c.cast = {Rounding::kNearestEven};
  if (!c.is_plain && dice.OneIn(2)) {
    c.cast = {dice.Any<Rounding>(), dice.Any<Overflow>(), dice.Bits(), dice.Bits()};
  }

  // The library is asked only whether it takes the arguments, while the values are zeros.
  Arrays& a = c.given;
  float tensor_scale = 1;
  const absl::Status encodes =
      c.start == Start::kValuesAndScales
          ? Quantize(c.scheme, c.values.In(), c.shape, a.scales.In(), a.zero_points.In(),
                     a.elements.Out(), c.options)
          : Quantize(c.scheme, c.values.In(), c.shape,
                     {a.elements.Out(), a.scales.Out(), a.zero_points.Out(), &tensor_scale},
                     c.options);
  const QuantizedView view = {a.elements.In(), a.scales.In(), a.zero_points.In(), a.tensor_scale};
  if (!encodes.ok() || !Dequantize(c.scheme, view, c.shape, a.decoded.Out(), c.cast).ok()) {
    return std::nullopt;
  }
  FillValues(dice, c.values);
  FillScales(dice, a.scales);
  FillZeroPoints(dice, a.zero_points);
  for (std::byte& byte : a.elements.Out().bytes) byte = static_cast<std::byte>(dice.Bits());
  return c;
}

// The bytes between rows get one value in every run, so that a call must leave them as they are.
void Poison(Buffer& buffer, std::byte poison, std::size_t rows, std::size_t stride) {
  const MutableArrayView view = buffer.Out();
  std::fill(view.bytes.begin(), view.bytes.end(), poison);
  if (stride == 0) return;
  const std::size_t length = view.count - (rows - 1) * stride;
  for (std::size_t row = 0; row + 1 < rows; ++row) {
    std::fill(view.bytes.begin() + *ByteSize(view.encoding, row * stride + length),
              view.bytes.begin() + *ByteSize(view.encoding, (row + 1) * stride), std::byte{0xff});
  }
}

}  // namespace

Buffer::Buffer(Encoding encoding, std::size_t count, std::size_t offset)
    : encoding_(encoding),
      count_(count),
      offset_(offset),
      bytes_(offset + ByteSize(encoding, count).value_or(0)) {}

std::uint64_t Buffer::Get(std::size_t index) const {
  return internal::ElementAccess(encoding_).Read(bytes_.data() + offset_, index);
}

void Buffer::Set(std::size_t index, std::uint64_t code) {
  internal::ElementAccess(encoding_).Write(bytes_.data() + offset_, index,
                                           code & internal::LowBits(BitWidth(encoding_.type)));
}

Arrays Case::Poisoned(std::byte poison) const {
  Arrays arrays = given;
  Poison(arrays.decoded, poison, shape.rows, shape.value_stride);
  if (start == Start::kAnyElements) return arrays;
  Poison(arrays.elements, poison, scheme.layout.transposed ? shape.columns : shape.rows,
         shape.element_stride);
  if (start == Start::kValuesAndScales) return arrays;
  Poison(arrays.scales, poison, 1, 0);
  Poison(arrays.zero_points, poison, 1, 0);
  return arrays;
}

std::string Case::Describe() const {
  constexpr const char* kStarts[] = {"computed scales", "given scales", "any elements"};
  const SchemeLayout& layout = scheme.layout;
  return Concat(
      ToString(scheme), " (bias ", scheme.element_format.value_or(FloatFormat()).bias, ", ",
      given.elements.In().encoding, " under ", given.scales.In().encoding, ", zero points ",
      scheme.zero_point, " of ", given.zero_points.In().encoding, ", range ", scheme.range.min,
      " to ", scheme.range.max, layout.transposed ? ", transposed" : "",
      scheme.tile.crosses_rows ? ", across rows" : "", ", ", layout.scale_order, "), ", shape.rows,
      " x ", shape.columns, ", height ", shape.height, ", step ", shape.column_step, ", strides ",
      shape.value_stride, " and ", shape.element_stride, ", ", kStarts[static_cast<int>(start)],
      ", ", options.scale_rule.value_or(scheme.scale_rule), ", ",
      options.quotient.value_or(scheme.quotient), ", ", options.rounding, ", tensor scale ",
      options.tensor_scale.value_or(0), ", ", "scales from ", options.min_scale.value_or(0), " to ",
      options.max_scale.value_or(0), ", ", options.importance.count, " weights, from ",
      values.In().encoding, " to ", given.decoded.In().encoding, ", ", cast.rounding, ", ",
      cast.overflow);
}

Case Draw(std::uint64_t seed) {
  Dice dice(seed);
  while (true) {
    if (std::optional<Case> c = TryToDraw(dice, seed % 5 == 4)) return *std::move(c);
  }
}

}  // namespace numcast::test
