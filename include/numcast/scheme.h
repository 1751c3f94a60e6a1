// A quantization scheme as a row of data. docs/quantization.md has the table and the value rules.
//
//   Scheme scheme = *SchemeFromName("int4-g128");
//   scheme.scale = PrimitiveType::kF16;
//   scheme.layout.offset_binary = true;
//
// Nothing here checks a scheme. The operations of quantize.h do, and name what makes no sense.
//
// A tile is the values that share a scale. Below, amax is a tile's largest magnitude, and max is
// the largest element. Scales of f8e8m0fnu follow a ScaleRule, and all others are rounded once to
// nearest-even:
//
//   Scheme                   Scale                                Zero point
//   no zero point            amax / (max * tensor scale)
//   integers with kElement   (greatest - least) / element range   lowest element - least / scale
//   floats with kElement     as without a zero point              0
//   kOffset                  (greatest - zero point) / max        the least value, in its type
//
// For integers with kElement, the tile's range is first widened to include 0, and the zero point is
// computed in f32, rounded to nearest-even and clamped. As in ONNX, a difference has f32's
// precision. The tensor scale is the tensor's largest finite magnitude over max times the largest
// scale.
//
// A tile of zeros, or one whose scale is too small for its type, gets the least positive scale.
// That is never below 2^-126, except in f8e8m0fnu. A scale that is too large becomes the largest
// one. If an element would overflow the values' type, the scale or offset is the nearest with which
// none does. A tile with a NaN or an infinity gets a NaN scale, and elements that stand for zero.
//
// An element is the rounded quotient plus any integer zero point, clamped. An offset is subtracted
// before the division, and any other zero point is added to the quotient; those steps are in f64
// for QuotientRule::kExact, and otherwise in f32. A NaN quotient gives an integer its zero point,
// fp8 a NaN, and fp6 and fp4 zero. A codebook gives its nearest entry, and the lower one on a tie.
#ifndef NUMCAST_SCHEME_H_
#define NUMCAST_SCHEME_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "numcast/encoding.h"
#include "numcast/float_format.h"
#include "numcast/ggml_types.h"
#include "numcast/macros.h"
#include "numcast/primitive_type.h"

namespace numcast {

// How a tile's scale follows from its largest magnitude, amax. The largest element is max, and emax
// is its exponent.
enum class ScaleRule : std::uint8_t {
  // These four are for scales that are powers of two.
  kFloor,  // 2^(floor(log2 amax) - emax), as OCP recommends. It can clip amax.
  kEven,   // kFloor, after rounding amax to the element's precision with ties going up.
  kCeil,   // 2^(ceil(log2 amax) - emax).
  kRceil,  // 2^ceil(log2(amax / max)): the least scale that clips nothing.
  // For all scales: the one with the least squared error, among those around kFloor's or
  // kNearest's. internal/scale_search.h defines the candidates. It does not work with
  // ZeroPoint::kOffset.
  kSearch,
  // For the other scales: amax / max, rounded to nearest-even.
  kNearest,
  // kEven and kRceil can round a value that has its type's largest exponent up to infinity. These
  // two take kFloor's scale for a tile with such a value.
  kFiniteEven,
  kFiniteRceil,
};

// The number that a tile has beside its scale.
enum class ZeroPoint : std::uint8_t {
  kNone,     // A value is element * scale.
  kElement,  // (element - zero point) * scale, as in ONNX.
  kOffset,   // element * scale + zero point, as in FBGEMM's embedding rows.
};

// The quotient that is rounded to an element.
enum class QuotientRule : std::uint8_t {
  kExact,       // value / scale.
  kOnnx,        // The value, the scale and their quotient are each rounded to f32.
  kReciprocal,  // value * (1 / scale), with each of the four rounded to f32.
};

enum class ScaleOrder : std::uint8_t {
  kRowMajor,
  k128x4,  // cuBLAS's order for scales of one byte: see ScaleIndex128x4.
  kColumnMajor,
  // For f32 scales, as DeepGEMM takes them on Hopper: by columns, each padded with zeros to a
  // multiple of 4 rows.
  kPaddedColumns,
  // For scales of one byte, as DeepGEMM takes them on Blackwell. Four scales of a row make a word,
  // and the words lie as in kPaddedColumns. Zeros fill up a row's last word.
  kPackedColumns,
};

constexpr bool IsValid(ScaleRule rule) { return rule <= ScaleRule::kFiniteRceil; }
constexpr bool IsValid(ZeroPoint zero_point) { return zero_point <= ZeroPoint::kOffset; }
constexpr bool IsValid(QuotientRule rule) { return rule <= QuotientRule::kReciprocal; }
constexpr bool IsValid(ScaleOrder order) { return order <= ScaleOrder::kPackedColumns; }

// "rceil", "offset" and so on; "invalid" outside the enum.
constexpr std::string_view Name(ScaleRule rule) {
  constexpr std::string_view kNames[] = {"floor",  "even",    "ceil",        "rceil",
                                         "search", "nearest", "finite-even", "finite-rceil"};
  return IsValid(rule) ? kNames[static_cast<int>(rule)] : "invalid";
}
constexpr std::string_view Name(ZeroPoint zero_point) {
  constexpr std::string_view kNames[] = {"none", "element", "offset"};
  return IsValid(zero_point) ? kNames[static_cast<int>(zero_point)] : "invalid";
}
constexpr std::string_view Name(QuotientRule rule) {
  constexpr std::string_view kNames[] = {"exact", "onnx", "reciprocal"};
  return IsValid(rule) ? kNames[static_cast<int>(rule)] : "invalid";
}
constexpr std::string_view Name(ScaleOrder order) {
  constexpr std::string_view kNames[] = {"row-major", "128x4", "column-major", "padded-columns",
                                         "packed-columns"};
  return IsValid(order) ? kNames[static_cast<int>(order)] : "invalid";
}

// The values that share a scale. Tiles at the matrix's far edges can be short.
struct Tile {
  static constexpr std::size_t kAll = SIZE_MAX;

  std::size_t rows = 1;
  std::size_t columns = kAll;
  // For tiles of one row: they run over the flattened matrix, so only the last one can be short.
  bool crosses_rows = false;
};

// The least and greatest element. The default of two zeros means the whole type, except that a
// signed integer without a zero point leaves out its lowest value. A search among scales that are
// not powers of two uses that value too.
struct ElementRange {
  std::int32_t min = 0;
  std::int32_t max = 0;
};

struct SchemeLayout {
  // Of elements and zero points of fewer than 8 bits.
  Packing packing = Packing::kDefault;
  // A signed integer of n bits is stored plus 2^(n - 1), in the unsigned type. So is a zero point.
  bool offset_binary = false;
  // Each row of packed zero points starts on a byte.
  bool pads_zero_point_rows = false;
  // The scheme applies to the transpose of the values, whose columns become rows of elements.
  bool transposed = false;
  ScaleOrder scale_order = ScaleOrder::kRowMajor;
};

inline constexpr std::size_t kCodebookSize = 16;

struct Scheme {
  PrimitiveType element = PrimitiveType{};
  Tile tile = {};
  PrimitiveType scale = PrimitiveType::kF32;  // Any float that has a NaN.
  ScaleRule scale_rule = ScaleRule::kNearest;
  ZeroPoint zero_point = ZeroPoint::kNone;
  // The default is the elements' type for kElement, and the scales' for kOffset.
  PrimitiveType zero_point_type = PrimitiveType{};
  // Every scale is multiplied by one f32. This is for scales of 8 bits.
  bool has_tensor_scale = false;
  QuotientRule quotient = QuotientRule::kExact;
  ElementRange range = {};
  // An element stands for its value times 2^-unit_bits.
  int unit_bits = 0;
  // If not null, the kCodebookSize ascending values that u4 elements stand for.
  const float* codebook = nullptr;
  SchemeLayout layout = {};
  // For a row of kGgmlTypes, its code and the size of a block. Such a scheme has only these two and
  // its tile, and no element or scale type.
  int ggml_type = 0;
  std::size_t block_bytes = 0;
  // For elements that no PrimitiveType has: the width of an integer, or a float's format. `element`
  // is then the type that stores each one. WithElements sets both members.
  int integer_bits = 0;
  std::optional<FloatFormat> element_format = {};  // Not nullopt, on which GCC 10 fails here.
};

constexpr bool HasCustomElements(const Scheme& scheme) {
  return scheme.integer_bits != 0 || scheme.element_format.has_value();
}

// The scheme with elements of a format that has 2 to 8 bits, a sign and a zero, and whose values
// lie between 2^-64 and 2^64. Their codes are stored as u4 if they fit, and otherwise as u8.
constexpr Scheme WithElements(Scheme scheme, const FloatFormat& format) {
  scheme.element = IsValid(format) && format.bits() <= 4 ? PrimitiveType::kU4 : PrimitiveType::kU8;
  scheme.integer_bits = 0;
  scheme.element_format = std::optional(format);
  return scheme;
}

// The scheme with integers of 2 to 8 bits, which are stored in the narrowest type that holds them.
constexpr Scheme WithElements(Scheme scheme, int bits, bool is_signed) {
  using T = PrimitiveType;
  scheme.element = bits <= 2   ? (is_signed ? T::kS2 : T::kU2)
                   : bits <= 4 ? (is_signed ? T::kS4 : T::kU4)
                               : (is_signed ? T::kS8 : T::kU8);
  scheme.integer_bits = bits == BitWidth(scheme.element) ? 0 : bits;
  scheme.element_format = std::optional<FloatFormat>();
  return scheme;
}

// Whether the scales are stored in an array of their own. If not, as in ggml's types, the only
// array is the bytes of blocks, each of which holds a whole tile with its scales.
constexpr bool HasScales(const Scheme& scheme) { return scheme.ggml_type == 0; }

// Whether one scale covers a whole tensor.
constexpr bool HasOneTile(const Scheme& scheme) {
  return scheme.tile.rows == Tile::kAll && scheme.tile.columns == Tile::kAll;
}

// The scheme of a row of kGgmlTypes.
constexpr Scheme SchemeOf(const GgmlType& type) {
  Scheme scheme = {PrimitiveType{}, {1, type.block_values}, PrimitiveType{}};
  scheme.ggml_type = type.code;
  scheme.block_bytes = type.block_bytes;
  return scheme;
}

namespace internal {

// Compares codebooks by their entries, since each shared library has its own copy of a constant.
constexpr bool AreAlike(const float* a, const float* b) {
  if (a == b || a == nullptr || b == nullptr) return a == b;
  for (std::size_t i = 0; i < kCodebookSize; ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

}  // namespace internal

constexpr bool operator==(const Scheme& a, const Scheme& b) {
  const SchemeLayout &x = a.layout, &y = b.layout;
  return a.element == b.element && a.tile.rows == b.tile.rows && a.tile.columns == b.tile.columns &&
         a.tile.crosses_rows == b.tile.crosses_rows && a.scale == b.scale &&
         a.scale_rule == b.scale_rule && a.zero_point == b.zero_point &&
         a.zero_point_type == b.zero_point_type && a.has_tensor_scale == b.has_tensor_scale &&
         a.quotient == b.quotient && a.range.min == b.range.min && a.range.max == b.range.max &&
         a.unit_bits == b.unit_bits && internal::AreAlike(a.codebook, b.codebook) &&
         x.packing == y.packing && x.offset_binary == y.offset_binary &&
         x.pads_zero_point_rows == y.pads_zero_point_rows && x.transposed == y.transposed &&
         x.scale_order == y.scale_order && a.ggml_type == b.ggml_type &&
         a.block_bytes == b.block_bytes && a.integer_bits == b.integer_bits &&
         a.element_format == b.element_format;
}
constexpr bool operator!=(const Scheme& a, const Scheme& b) { return !(a == b); }

// bitsandbytes' quantiles of the normal distribution.
inline constexpr float kNf4Codebook[kCodebookSize] = {
    -0x1p0f,         -0x1.647362p-1f, -0x1.0cd66p-1f,  -0x1.94654p-2f,
    -0x1.23449ap-2f, -0x1.7a6a7ep-3f, -0x1.74f0e2p-4f, 0,
    0x1.45f5fep-4f,  0x1.4995c6p-3f,  0x1.f809bap-3f,  0x1.5a0674p-2f,
    0x1.c3497p-2f,   0x1.200f56p-1f,  0x1.722766p-1f,  0x1p0f};

namespace internal {

constexpr Scheme MxScheme(PrimitiveType element, int unit_bits = 0, ElementRange range = {}) {
  Scheme scheme = {element, {1, 32}, PrimitiveType::kF8E8M0FNU, ScaleRule::kFloor};
  scheme.unit_bits = unit_bits;
  scheme.range = range;
  return scheme;
}

constexpr Scheme NvScheme(PrimitiveType scale) {
  Scheme scheme = {PrimitiveType::kF4E2M1FN, {1, 16}, scale};
  scheme.has_tensor_scale = true;
  return scheme;
}

constexpr Scheme BitsAndBytesScheme(const float* codebook) {
  Scheme scheme = {PrimitiveType::kU4, {1, 64, /*crosses_rows=*/true}};
  scheme.quotient = QuotientRule::kReciprocal;
  scheme.codebook = codebook;
  scheme.layout.packing = Packing::kHighFirst;
  return scheme;
}

constexpr PrimitiveType StoredElementType(const Scheme& scheme) {
  if (!scheme.layout.offset_binary) return scheme.element;
  for (const PrimitiveType type : kAllPrimitiveTypes) {
    if (IsUnsignedInteger(type) && BitWidth(type) == BitWidth(scheme.element)) return type;
  }
  return scheme.element;
}

constexpr PrimitiveType StoredZeroPointType(const Scheme& scheme) {
  if (scheme.zero_point_type != PrimitiveType{}) return scheme.zero_point_type;
  return scheme.zero_point == ZeroPoint::kOffset ? scheme.scale : StoredElementType(scheme);
}

}  // namespace internal

struct NamedScheme {
  std::string_view name;
  Scheme scheme;
};

namespace internal {

inline constexpr NamedScheme kScaledSchemes[] = {
    {"mxfp8e4m3", MxScheme(PrimitiveType::kF8E4M3FN)},
    {"mxfp8e5m2", MxScheme(PrimitiveType::kF8E5M2)},
    {"mxfp6e2m3", MxScheme(PrimitiveType::kF6E2M3FN)},
    {"mxfp6e3m2", MxScheme(PrimitiveType::kF6E3M2FN)},
    {"mxfp4", MxScheme(PrimitiveType::kF4E2M1FN)},
    {"mxint8", MxScheme(PrimitiveType::kS8, 6, {-127, 127})},
    {"nvfp4", NvScheme(PrimitiveType::kF8E4M3FN)},
    {"nvfp4-e5m3", NvScheme(PrimitiveType::kF8E5M3FNU)},
    {"nf4", BitsAndBytesScheme(kNf4Codebook)},
};

}  // namespace internal

// The schemes whose names are not of the form ELEMENT-TILE: the rows above, and then ggml's.
inline constexpr auto kNamedSchemes = [] {
  std::array<NamedScheme, std::size(internal::kScaledSchemes) + std::size(kGgmlTypes)> all = {};
  std::size_t next = 0;
  for (const NamedScheme& named : internal::kScaledSchemes) all[next++] = named;
  for (const GgmlType& type : kGgmlTypes) all[next++] = {type.name, SchemeOf(type)};
  return all;
}();

namespace internal {

struct NamedElement {
  std::string_view name;
  PrimitiveType type;
};
inline constexpr NamedElement kNamedElements[] = {
    {"int2", PrimitiveType::kS2},     {"int4", PrimitiveType::kS4},
    {"int8", PrimitiveType::kS8},     {"int16", PrimitiveType::kS16},
    {"uint2", PrimitiveType::kU2},    {"uint4", PrimitiveType::kU4},
    {"uint8", PrimitiveType::kU8},    {"uint16", PrimitiveType::kU16},
    {"fp8", PrimitiveType::kF8E4M3FN}};

struct NamedTile {
  std::string_view name;
  Tile tile;
};
inline constexpr NamedTile kNamedTiles[] = {
    {"tensor", {Tile::kAll, Tile::kAll}}, {"row", {1, Tile::kAll}}, {"column", {Tile::kAll, 1}}};

constexpr bool IsSmallSignedFloat(PrimitiveType type) {
  return IsFloat(type) && BitWidth(type) <= 8 && HasSign(type);
}

constexpr std::optional<PrimitiveType> ElementFromName(std::string_view name) {
  for (const NamedElement& element : kNamedElements) {
    if (element.name == name) return element.type;
  }
  if (name == "fp4") return PrimitiveType::kF4E2M1FN;
  const PrimitiveType type = PrimitiveTypeFromName(name).value_or(PrimitiveType{});
  return IsSmallSignedFloat(type) ? std::optional(type) : std::nullopt;
}

constexpr std::optional<Tile> TileFromName(std::string_view name) {
  for (const NamedTile& tile : kNamedTiles) {
    if (tile.name == name) return tile.tile;
  }
  Tile tile = {0, 0};
  if (name.substr(0, 1) == "g") {
    tile = {1, SizeFromDigits(name.substr(1))};
  } else if (const std::size_t times = name.find('x'); times != std::string_view::npos) {
    tile = {SizeFromDigits(name.substr(0, times)), SizeFromDigits(name.substr(times + 1))};
  }
  return tile.rows != 0 && tile.columns != 0 ? std::optional(tile) : std::nullopt;
}

constexpr Scheme PlainScheme(PrimitiveType element, Tile tile) {
  Scheme scheme = {element, tile};
  if (IsUnsignedInteger(element)) scheme.zero_point = ZeroPoint::kElement;
  return scheme;
}

constexpr std::optional<Scheme> SchemeOfElement(std::string_view name, Tile tile) {
  if (const std::optional<PrimitiveType> type = ElementFromName(name)) {
    return PlainScheme(*type, tile);
  }
  const bool is_signed = name.substr(0, 1) != "u";
  const std::string_view integer = name.substr(is_signed ? 0 : 1);
  if (integer.size() == 4 && integer >= "int3" && integer <= "int7") {
    return WithElements(PlainScheme(is_signed ? PrimitiveType::kS8 : PrimitiveType::kU8, tile),
                        integer.back() - '0', is_signed);
  }
  const std::optional<FloatFormat> format = P3109FormatFromName(name);
  if (!format || !IsValid(*format)) return std::nullopt;
  return WithElements({PrimitiveType{}, tile}, *format);
}

}  // namespace internal

// A name of kNamedSchemes, or ELEMENT-TILE with f32 scales. ELEMENT is int or uint with 2 to 8 or
// 16, fp8 for f8e4m3fn, fp4 for f4e2m1fn, the name of a signed float of up to 8 bits, or a name of
// P3109. An unsigned integer has zero points. TILE is tensor, row, column, gN for N values of a
// row, or RxC. Only these exact spellings are accepted.
constexpr std::optional<Scheme> SchemeFromName(std::string_view name) {
  for (const NamedScheme& named : kNamedSchemes) {
    if (named.name == name) return named.scheme;
  }
  const std::size_t dash = name.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::optional<Tile> tile = internal::TileFromName(name.substr(dash + 1));
  return tile ? internal::SchemeOfElement(name.substr(0, dash), *tile) : std::nullopt;
}

// By the value of ggml's enum ggml_type, which GGUF files hold too.
constexpr std::optional<Scheme> SchemeFromGgmlType(int type) {
  const GgmlType* row = FindGgmlType(type);
  return row != nullptr ? std::optional(SchemeOf(*row)) : std::nullopt;
}

// The inverse of SchemeFromName. For a scheme that has no name, the ELEMENT-TILE that it is a
// variant of, followed by " variant".
template <typename String = std::string>
String ToString(const Scheme& scheme) {
  for (const NamedScheme& named : kNamedSchemes) {
    if (named.scheme == scheme) return String(named.name);
  }
  if (const GgmlType* row = FindGgmlType(scheme.ggml_type)) {
    return String(row->name) + (scheme == SchemeOf(*row) ? "" : " variant");
  }
  String element(Name(scheme.element));
  for (const internal::NamedElement& named : internal::kNamedElements) {
    if (named.type == scheme.element) element = named.name;
  }
  if (scheme.integer_bits != 0) {
    element = (HasSign(scheme.element) ? "int" : "uint") + std::to_string(scheme.integer_bits);
  }
  if (scheme.element_format) element = ToString<String>(*scheme.element_format);
  const auto side = [](std::size_t size) {
    return size == Tile::kAll ? String("all") : String(std::to_string(size));
  };
  String tile =
      (scheme.tile.rows == 1 ? "g" : side(scheme.tile.rows) + "x") + side(scheme.tile.columns);
  for (const internal::NamedTile& named : internal::kNamedTiles) {
    if (named.tile.rows == scheme.tile.rows && named.tile.columns == scheme.tile.columns) {
      tile = named.name;
    }
  }
  const String name = element + "-" + tile;
  return SchemeFromName(name) == scheme ? name : name + " variant";
}

// The index at which ScaleOrder::k128x4 stores a scale. `columns` is the width of the matrix of
// scales, which is padded with zeros to a multiple of 128 rows and of 4 columns.
NUMCAST_SCALAR std::size_t ScaleIndex128x4(std::size_t row, std::size_t column,
                                           std::size_t columns) {
  const std::size_t patch = row / 128 * ((columns + 3) / 4) + column / 4;
  return 512 * patch + 16 * (row % 32) + 4 * (row % 128 / 32) + column % 4;
}

}  // namespace numcast

#endif  // NUMCAST_SCHEME_H_
