// Quantizing and dequantizing.
#include <algorithm>
#include <cmath>

#include "cuda/checker.h"
#include "numcast/core.h"
#include "numcast/internal/element_access.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

constexpr Type kValueTypes[] = {Type::kF32, Type::kBF16, Type::kF16};
constexpr const char* kHotSchemes[] = {"fp8-tensor", "fp8-row",    "fp8-g128",       "fp8-128x128",
                                       "int8-row",   "mxfp8e4m3",  "mxfp4",          "nvfp4",
                                       "mxfp8e5m2",  "f8e5m2-g16", "f8e4m3fnuz-g64", "int8-g512"};

constexpr ScaleRule kPowerOfTwoRules[] = {ScaleRule::kFloor,      ScaleRule::kEven,
                                          ScaleRule::kCeil,       ScaleRule::kRceil,
                                          ScaleRule::kFiniteEven, ScaleRule::kFiniteRceil};

enum class Sizes { kUsual, kTiny, kHuge, kAny, kSpecial };

// Each square of 16 x 16 has a size of its own. Its values are whole multiples of a step, and one
// is a multiple of the largest elements, so that many quotients are ties or lie beside them.
Bytes HardValues(Encoding encoding, MatrixShape shape, Sizes sizes, std::mt19937_64& random) {
  const internal::Format format = internal::FormatOf(encoding.type);
  const int least = format.min_exponent() - format.mantissa_bits, greatest = format.max_exponent();
  const int low = sizes == Sizes::kUsual ? -2 : sizes == Sizes::kHuge ? greatest - 1 : least;
  const int high = sizes == Sizes::kUsual ? 0 : sizes == Sizes::kTiny ? least + 14 : greatest + 1;
  const std::uint64_t seed = random();
  Bytes bytes(ByteSize(encoding, shape.rows * shape.columns).value());
  for (std::size_t i = 0; i < shape.rows * shape.columns; ++i) {
    const std::size_t row = i / shape.columns, column = i % shape.columns;
    std::minstd_rand square(static_cast<unsigned>(seed + row / 16 * 1009 + column / 16 * 7919));
    square.discard(2);
    const double steps[] = {448, 127 * 2, 6 * 16, 448 * 3, 255, 6 * 28};
    const double top = steps[square() % std::size(steps)];
    const int exponent = low + static_cast<int>(square() % static_cast<unsigned>(high - low + 1));
    const double size =
        row % 16 == column % 16 ? top : static_cast<double>(random() % static_cast<unsigned>(top));
    double value = std::ldexp(random() % 2 == 0 ? size : -size, exponent - std::ilogb(top));
    if (square() % 8 == 0) value *= std::ldexp(static_cast<double>(random() % 100000), -17);
    if (square() % 16 == 0) value *= 0;
    std::uint64_t code = ConvertBits(Type::kF64, encoding.type, ToBits(value), Rounding::kDefault,
                                     Overflow::kSaturate);
    const std::uint64_t magnitude = code & format.magnitude_mask();
    if (random() % 8 == 0 && magnitude != 0 && magnitude < format.max_code())
      code += random() % 3 - 1;
    if (sizes == Sizes::kSpecial && random() % 5000 == 0)
      code = (code & format.sign_bit()) + format.infinity_code() + random() % 2;
    internal::ElementAccess(encoding).Write(bytes.data(), i, code);
  }
  return bytes;
}

std::uint64_t LargestCode(const cuda::ArrayView& values) {
  std::uint64_t largest = 0;
  for (std::size_t i = 0; i < values.count; ++i) {
    const std::uint64_t code = internal::ElementAccess(values.encoding)
                                   .Read(static_cast<const std::byte*>(values.data), i);
    largest = std::max(largest, ConvertBits(values.encoding.type, Type::kF32, code) & 0x7fffffff);
  }
  return largest > 0x7f800000 ? 0x7fc00000 : largest;
}

struct Case {
  Scheme scheme;
  Encoding values;
  MatrixShape shape;
  Sizes sizes;
  cuda::QuantizeOptions options = {};
  std::size_t offset = 0;
};

void CheckCase(Checker& checker, const Case& given) {
  const auto& [scheme, encoding, shape, sizes, options, offset] = given;
  std::mt19937_64& random = checker.random;
  const std::string name = Concat(
      ToString(scheme), " of ", scheme.element, " under ", scheme.scale,
      scheme.layout.transposed ? ", transposed, " : ", ", scheme.layout.scale_order, ", ",
      shape.rows, " x ", shape.columns, " of ", encoding, ", sizes ", static_cast<int>(sizes), ", ",
      options.rounding, ", ", options.quotient.value_or(scheme.quotient),
      options.are_scales_given ? ", given scales" : "", ", at ", offset);
  const std::size_t count = shape.rows * shape.columns;
  cuda::QuantizedSize size;
  checker.ExpectOk(cuda::QuantizedSizes(scheme, shape, size), name);
  // A given tensor scale is any at all, or one with which the largest values' scales can round up.
  const std::uint64_t largest = ConvertBits(encoding.type, Type::kF32, MaxBits(encoding.type));
  const std::uint64_t given_scale = sizes == Sizes::kHuge
                                        ? largest - (2 << 23) - random() % (12 << 23)
                                        : random() % 0x7f800000 >> random() % 2 * 12 | 1;
  Bytes any_scale(sizeof(float));
  internal::ElementAccess(Type::kF32).Write(any_scale.data(), 0, given_scale);
  Mirrored values(HardValues(encoding, shape, sizes, random), offset), tensor_scale(any_scale);

  const auto on_host = [&](Mirrored& elements, Mirrored& scales) -> cuda::MutableQuantizedView {
    return {elements.host(), scales.host(), reinterpret_cast<float*>(tensor_scale.host())};
  };
  const auto on_device = [&](Mirrored& elements, Mirrored& scales) -> cuda::MutableQuantizedView {
    return {elements.device(), scales.device(), reinterpret_cast<float*>(tensor_scale.device())};
  };
  const auto check_decoding = [&](Mirrored& elements, Mirrored& scales, const char* what) {
    const Case& own = given;
    Mirrored back(ByteSize(own.values, count).value(), own.offset);
    const bool saturates = own.options.rounding != Rounding::kDefault && random() % 2 == 0;
    const CastOptions how = {own.options.rounding,
                             saturates ? Overflow::kSaturate : Overflow::kDefault, 3, 5};
    checker.ExpectOk(cuda::Dequantize(own.scheme, on_device(elements, scales), own.shape,
                                      {own.values, back.device(), count}, nullptr, how),
                     name);
    checker.reference.Dequantize(own.scheme, on_host(elements, scales), own.shape,
                                 {own.values, back.host(), count}, how);
    checker.ExpectSame(back, name + what);
  };

  const std::size_t scale_count =
      size.scale_bytes * 8 / static_cast<std::size_t>(BitWidth(scheme.scale));
  Mirrored elements(size.element_bytes, offset);
  Mirrored scales(HardCodes(scheme.scale, scale_count, random), offset);
  Mirrored gathered((Bytes(sizeof(float))));
  const Mirrored seed(BytesOfNumber(options.seed));
  cuda::QuantizeOptions with_addresses = options;
  if (random() % 2 == 0) {
    with_addresses.seed = 0;
    with_addresses.device_seed = reinterpret_cast<const std::uint64_t*>(seed.device());
    with_addresses.largest = reinterpret_cast<float*>(gathered.device());
    internal::ElementAccess(Type::kF32)
        .Write(gathered.host(), 0, LargestCode({encoding, values.host(), count}));
  }
  checker.ExpectOk(cuda::Quantize(scheme, {encoding, values.device(), count}, shape,
                                  on_device(elements, scales), nullptr, with_addresses),
                   name);
  checker.ExpectSame(gathered, name + ", the largest magnitude");
  checker.reference.Quantize(scheme, {encoding, values.host(), count}, shape,
                             on_host(elements, scales), options);
  checker.ExpectSame(tensor_scale, name + ", the tensor scale");
  checker.ExpectSame(scales, name + ", the scales");
  checker.ExpectSame(elements, name + ", the elements");
  if (random() % 2 == 0) return check_decoding(elements, scales, ", decoded");
  Mirrored any_elements(HardCodes(Type::kU8, size.element_bytes, random), offset);
  Mirrored any_scales(HardCodes(scheme.scale, scale_count, random), offset);
  check_decoding(any_elements, any_scales, ", any bytes decoded");
}

// Chooses a layout, and where the scales come from.
void Vary(Case& own, bool is_transposed, std::mt19937_64& random) {
  own.scheme.layout.transposed = is_transposed;
  if (is_transposed) std::swap(own.shape.rows, own.shape.columns);
  if (own.scheme.element == Type::kF8E4M3FN && own.scheme.tile.columns == 128 &&
      random() % 3 == 0) {
    own.scheme.scale = Type::kF8E8M0FNU;
  }
  const bool has_f32 = own.scheme.scale == Type::kF32;
  const ScaleOrder orders[] = {ScaleOrder::kRowMajor, ScaleOrder::kColumnMajor,
                               has_f32 ? ScaleOrder::kPaddedColumns : ScaleOrder::kPackedColumns,
                               has_f32 ? ScaleOrder::kRowMajor : ScaleOrder::k128x4};
  own.scheme.layout.scale_order = orders[random() % std::size(orders)];
  own.options.are_scales_given = random() % 4 == 0;
  if (!own.options.are_scales_given && random() % 4 == 0) {
    own.options.min_scale = 0.0011f;
    own.options.max_scale = 0.07f;
  }
  if (own.scheme.scale == Type::kF8E8M0FNU)
    own.options.scale_rule = kPowerOfTwoRules[random() % std::size(kPowerOfTwoRules)];
  own.options.is_tensor_scale_given =
      own.scheme.has_tensor_scale && (own.options.are_scales_given || random() % 3 == 0);
}

}  // namespace

void CheckHotSchemes(Checker& checker) {
  constexpr MatrixShape kShapes[] = {{136, 144}, {8, 48},    {128, 128}, {24, 272},
                                     {1, 16},    {8, 16400}, {131, 32}};
  for (int trial = 0; trial < 24; ++trial) {
    Case own = {*SchemeFromName("nvfp4"), kValueTypes[trial % 3], {32, 64}, Sizes::kHuge};
    own.options.is_tensor_scale_given = true;
    CheckCase(checker, own);
  }
  // Rows that several blocks share, and rows that are too long for a block to read.
  for (const MatrixShape shape : {MatrixShape{5, 32800}, MatrixShape{2, 65552}}) {
    if (checker.ThinsOut()) continue;
    Case own = {*SchemeFromName("fp8-row"), Type::kBF16, shape, Sizes::kAny};
    own.scheme.layout.scale_order = ScaleOrder::kPaddedColumns;
    CheckCase(checker, own);
  }
  for (const char* name : kHotSchemes) {
    for (const Type type : kValueTypes) {
      for (const bool is_transposed : {false, true}) {
        std::uint64_t turn = checker.random();
        for (const Sizes sizes :
             {Sizes::kUsual, Sizes::kTiny, Sizes::kHuge, Sizes::kAny, Sizes::kSpecial}) {
          if (checker.ThinsOut()) continue;
          const bool may_be_long =
              SchemeFromName(name)->tile.columns == Tile::kAll && !is_transposed;
          MatrixShape shape = kShapes[checker.random() % std::size(kShapes)];
          if (shape.columns > 1000)
            shape = may_be_long ? MatrixShape{2, shape.columns} : kShapes[0];
          Case own = {*SchemeFromName(name), type, shape, sizes};
          Vary(own, is_transposed, checker.random);
          // Each kernel of the three roundings gets at least one kind of sizes.
          const std::uint64_t way = ++turn % 5;
          if (way == 0) own.options.quotient = QuotientRule::kOnnx;
          if (way == 1) own.options.quotient = QuotientRule::kReciprocal;
          if (way == 2) own.options.rounding = Rounding::kStochastic;
          own.options.seed = checker.random();
          own.options.first_index = (std::uint64_t{1} << 33) - 2 * (checker.random() % 300);
          CheckCase(checker, own);
        }
      }
    }
  }
}

void CheckOtherSchemes(Checker& checker) {
  std::mt19937_64& random = checker.random;
  std::vector<const char*> names = {"f8e5m2fnuz-row", "int8-column", "fp8-3x5", "f4e2m1fn-g32",
                                    "int8-g64",       "fp8-16x16",   "fp8-g256"};
  names.insert(names.end(), std::begin(kHotSchemes), std::end(kHotSchemes));
  for (const char* name : names) {
    for (int trial = 0; trial < 40; ++trial) {
      if (checker.ThinsOut()) continue;
      // Most trials differ in one way from a call that the hot kernels take.
      const int way = trial % 8;
      const MatrixShape shape = way < 3 ? MatrixShape{random() % 9, random() % 150}
                                        : MatrixShape{8, 16 * (1 + random() % 20)};
      Case own = {*SchemeFromName(name), kValueTypes[random() % 3], shape,
                  static_cast<Sizes>(random() % 5)};
      Vary(own, random() % 2 == 0, random);
      if (way == 3 || way == 0) own.offset = 1 + random() % 15;
      if (way == 4) own.options.rounding = static_cast<Rounding>(2 + random() % 5);
      if (way == 5 || way == 1) own.options.rounding = Rounding::kStochastic;
      own.options.seed = random();
      own.options.first_index = random();
      if (way == 6) own.values.order = ByteOrder::kBig;
      if (way == 7 || way == 2) own.scheme.layout.packing = static_cast<Packing>(random() % 4);
      CheckCase(checker, own);
    }
  }
}

}  // namespace numcast::test
