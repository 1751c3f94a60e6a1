#include "ops/quantize/ggml/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>

#include "ops/quantize/ggml/reference_searches.h"

namespace numcast::test {
namespace {

using namespace ggml;
using Bytes = std::vector<std::uint8_t>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kE2M1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

F HeldScale(F d) { return Abs(d) < 65520 ? d : std::copysign(65504, d.value); }

double FromF16(unsigned code) {
  const auto exponent = static_cast<int>(code >> 10 & 31), mantissa = static_cast<int>(code & 1023);
  const double magnitude = exponent == 31  ? kNaN
                           : exponent == 0 ? std::ldexp(mantissa, -24)
                                           : std::ldexp(1024 + mantissa, exponent - 25);
  return code & 0x8000 ? -magnitude : magnitude;
}

unsigned ToF16(F x) {
  const double magnitude = std::abs(x.value);
  const int exponent = magnitude < 0x1p-14 ? -14 : std::ilogb(magnitude);
  const double code = (exponent + 14) * 1024 + std::nearbyint(std::ldexp(magnitude, 10 - exponent));
  return static_cast<unsigned>(std::min<double>(code, 0x7c00)) |
         (std::signbit(x.value) ? 0x8000 : 0);
}

double FromE4M3(int code) {
  return code == 127 ? kNaN : code < 8 ? code / 512.0 : std::ldexp(8 + code % 8, code / 8 - 10);
}

// Some bits of a little-endian block.
struct Field {
  std::size_t byte, shift, width;
};
using Fields = std::vector<Field>;  // Of one number, its lowest bits first.

void Put(Bytes& block, const Fields& fields, std::int64_t number) {
  for (const Field& field : fields) {
    for (std::size_t bit = field.shift; bit < field.shift + field.width; ++bit, number >>= 1) {
      block.at(field.byte + bit / 8) |= static_cast<std::uint8_t>((number & 1) << bit % 8);
    }
  }
}

unsigned Get(const Bytes& block, const Fields& fields) {
  unsigned number = 0, place = 0;
  for (const Field& field : fields) {
    for (std::size_t bit = field.shift; bit < field.shift + field.width; ++bit, ++place) {
      number |= (unsigned{block.at(field.byte + bit / 8)} >> bit % 8 & 1) << place;
    }
  }
  return number;
}

Fields Word(std::size_t byte, std::size_t width = 16) { return {{byte, 0, width}}; }

enum class Kind {
  kCentred,
  kShifted,
  kEightBits,
  kOffsetK,
  kQ6K,
  kQ8K,
  kIq4Nl,
  kMxFp4,
  kNvFp4,
  kQ2K,
  kQ3K,
  kIq4Xs,
  kTernary,
  kSigns
};

struct Type {
  Kind kind;
  std::size_t values, bytes, bits;
  std::size_t elements_at;  // Their bytes, or their nibbles.
  std::size_t scale_at = 0;

  Fields Element(std::size_t i) const {
    if (bits == 8) return Word(elements_at + i, 8);
    if (values < 256 && bits <= 2) return {{elements_at, bits * i, bits}};
    const Field pair = {elements_at + i / 128 * 32 + i % 32, i / 32 % 4 * 2, 2};
    if (bits == 2) return {pair};
    if (bits == 3) return {pair, {i % 32, i / 32, 1}};
    if (kind == Kind::kIq4Xs) return {{elements_at + i / 32 * 16 + i % 16, i / 16 % 2 * 4, 4}};
    if (kind == Kind::kNvFp4) return {{elements_at + i / 16 * 8 + i % 8, i % 16 / 8 * 4, 4}};
    if (kind == Kind::kQ6K) {
      const std::size_t u = i / 128, k = i % 128 / 32, l = i % 32;
      return {{64 * u + 32 * (k % 2) + l, k / 2 * 4, 4}, {128 + 32 * u + l, 2 * k, 2}};
    }
    const bool k_quant = kind == Kind::kOffsetK;
    Fields fields = {k_quant ? Field{elements_at + i / 64 * 32 + i % 32, i / 32 % 2 * 4, 4}
                             : Field{elements_at + i % 16, i / 16 * 4, 4}};
    if (bits == 5) {
      fields.push_back(k_quant ? Field{16 + i % 32, i / 32, 1} : Field{elements_at - 4, i, 1});
    }
    return fields;
  }
};

// The elements of a type with 0 bits are digits in base 3.
const std::map<std::string_view, Type>& Types() {
  static const std::map<std::string_view, Type> types = {
      {"q4_0", {Kind::kCentred, 32, 18, 4, 2}},
      {"q5_0", {Kind::kCentred, 32, 22, 5, 6}},
      {"q4_1", {Kind::kShifted, 32, 20, 4, 4}},
      {"q5_1", {Kind::kShifted, 32, 24, 5, 8}},
      {"q8_0", {Kind::kEightBits, 32, 34, 8, 2}},
      {"q8_1", {Kind::kEightBits, 32, 36, 8, 4}},
      {"q4_k", {Kind::kOffsetK, 256, 144, 4, 16}},
      {"q5_k", {Kind::kOffsetK, 256, 176, 5, 48}},
      {"q6_k", {Kind::kQ6K, 256, 210, 6, 0, 208}},
      {"q8_k", {Kind::kQ8K, 256, 292, 8, 4}},
      {"iq4_nl", {Kind::kIq4Nl, 32, 18, 4, 2}},
      {"ggml-mxfp4", {Kind::kMxFp4, 32, 17, 4, 1}},
      {"ggml-nvfp4", {Kind::kNvFp4, 64, 36, 4, 4}},
      {"q2_k", {Kind::kQ2K, 256, 84, 2, 16, 80}},
      {"q3_k", {Kind::kQ3K, 256, 110, 3, 32, 108}},
      {"iq4_xs", {Kind::kIq4Xs, 256, 136, 4, 8}},
      {"tq1_0", {Kind::kTernary, 256, 54, 0, 0, 52}},
      {"tq2_0", {Kind::kTernary, 256, 66, 2, 0, 64}},
      {"q1_0", {Kind::kSigns, 128, 18, 1, 2}},
      {"q2_0", {Kind::kTernary, 64, 18, 2, 2}}};
  return types;
}

// Element i of TQ1_0 is a digit of one byte, which is a fraction of 256.
struct Trit {
  explicit Trit(std::size_t i) {
    const std::size_t first = i < 160 ? 0 : i < 240 ? 160 : 240;
    const std::size_t width = i < 160 ? 32 : i < 240 ? 16 : 4;
    byte = first / 5 + (i - first) % width;
    for (std::size_t n = 0; n < (i - first) / width; ++n) power *= 3;
  }

  std::size_t byte;
  int power = 1;  // 3 to the number of digits before it.
};

void PutElements(const Type& type, const Elements& q, Bytes& block) {
  if (type.bits != 0) {
    for (std::size_t i = 0; i < type.values; ++i) Put(block, type.Element(i), q.at(i));
    return;
  }
  std::vector<int> numbers(type.scale_at);
  for (std::size_t i = 0; i < type.values; ++i)
    numbers[Trit(i).byte] += q.at(i) * 81 / Trit(i).power;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    block[i] = static_cast<std::uint8_t>(std::ceil(numbers[i] * 256 / 243.0));
  }
}

int GetElement(const Type& type, const Bytes& block, std::size_t i) {
  if (type.bits == 0) return block[Trit(i).byte] * Trit(i).power % 256 * 3 / 256;
  return static_cast<int>(Get(block, type.Element(i)));
}

// Factor j of a block of 256: a for `which` 0, and b for 1.
Fields Factor(const Type& type, std::size_t which, std::size_t j) {
  if (type.kind == Kind::kQ2K) return {{j, 4 * which, 4}};
  if (type.kind == Kind::kQ3K) return {{96 + j % 8, j / 8 * 4, 4}, {104 + j % 4, j / 4 * 2, 2}};
  if (type.kind == Kind::kIq4Xs) return {{4, 4 * j, 4}, {2, 2 * j, 2}};
  if (type.kind == Kind::kQ6K) return Word(192 + j, 8);
  if (j < 4) return {{4 + 4 * which + j, 0, 6}};
  return {{8 + j, 4 * which, 4}, {4 * which + j, 6, 2}};
}

Elements Plus(Elements q, int addend) {
  for (int& element : q) element += addend;
  return q;
}
void Append(Elements& all, const Elements& q) { all.insert(all.end(), q.begin(), q.end()); }

// Each encoder writes its scales, and returns the elements.

Elements EncodeCentred(const Values& x, int top, Bytes& block) {
  const double zero = (top + 1) / 2.0;
  const F d = HeldScale(Peak(x) / -zero);
  Put(block, Word(0), ToF16(d));
  return Each(
      x, [&](F v) { return Held(std::trunc((v * Ratio(1, d) + (zero + 0.5)).value), 0, top); });
}

Elements EncodeShifted(const Values& x, int top, Bytes& block) {
  const F m = HeldScale(*std::min_element(x.begin(), x.end()));
  const F most = *std::max_element(x.begin(), x.end());
  const F d = most > m ? HeldScale((most - m) / top) : 0;
  Put(block, Word(0), ToF16(d));
  Put(block, Word(2), ToF16(m));
  return Each(x,
              [&](F v) { return Held(std::trunc(((v - m) * Ratio(1, d) + 0.5).value), 0, top); });
}

Elements EncodeEightBits(const Values& x, bool has_sum, bool like_x86, Bytes& block) {
  const F wanted = Abs(Peak(x)) / 127, d = HeldScale(wanted);
  const F t = like_x86 && wanted < 65520 ? Ratio(127, Abs(Peak(x))) : Ratio(1, d);
  const Elements q = Each(
      x, [&](F v) { return like_x86 ? Round(v * t, -127, 127) : RoundAway(v * t, -127, 127); });
  Put(block, Word(0), ToF16(d));
  if (has_sum) Put(block, Word(2), ToF16(d * std::accumulate(q.begin(), q.end(), 0)));
  return q;
}

Elements EncodeQ8K(const Values& x, Bytes& block) {
  const F t = Ratio(-127, Peak(x));
  auto d = static_cast<float>(Ratio(1, t).value);
  while (std::isinf((F(d) * 127).value)) d = std::nextafter(d, 0.0f);
  std::uint32_t bits;
  std::memcpy(&bits, &d, sizeof bits);
  Put(block, Word(0, 32), bits);
  const Elements q = Each(x, [&](F v) { return Round(t * v, -128, 127); });
  for (std::size_t g = 0; g < 16; ++g) {
    Put(block, Word(260 + 2 * g), std::accumulate(&q[16 * g], &q[16 * g] + 16, 0));
  }
  return q;
}

Elements NearestE2M1(const Values& x, double scale) {
  return Each(x, [&](F v) {
    int code = 0;
    while (code < 7 && scale > 0 && Abs(v).value > scale * (kE2M1[code] + kE2M1[code + 1]) / 2 &&
           scale * kE2M1[code + 1] < 0x1p128) {
      ++code;
    }
    return code != 0 && v < 0 ? code + 8 : code;
  });
}

Elements EncodeMxFp4(const Values& x, Bytes& block) {
  const int e = Held(std::floor(F(std::log2(Abs(Peak(x)).value)).value) + 125, 0, 255);
  Put(block, Word(0, 8), e);
  return NearestE2M1(x, std::ldexp(1, e - 127));
}

Elements EncodeNvFp4(const Values& x, Bytes& block) {
  Elements q;
  for (std::size_t g = 0; g < 4; ++g) {
    const F wanted = Abs(Peak(Part(x, g, 16))) / 6;
    int code = 8;
    while (code < 126 && wanted.value >= (FromE4M3(code) + FromE4M3(code + 1)) / 2) ++code;
    if (wanted < 0x1p-6) code = Held(std::trunc((wanted * 512 + 0.5).value), 0, 7);
    Put(block, Word(g, 8), code);
    Append(q, NearestE2M1(Part(x, g, 16), FromE4M3(code)));
  }
  return q;
}

Elements EncodeTernary(const Type& type, const Values& x, Bytes& block) {
  const F d = HeldScale(Abs(Peak(x)));
  Put(block, Word(type.scale_at), ToF16(d));
  return Each(x, [&](F v) { return RoundAway(v * Ratio(1, d), -1, 1) + 1; });
}

Values Magnitudes(Values x, F base = 0) {
  for (F& value : x) value = base + Abs(value);
  return x;
}

Elements EncodeSigns(const Values& x, Bytes& block) {
  Put(block, Word(0), ToF16(HeldScale(Total(Magnitudes(x)) / 128)));
  return Each(x, [](F v) { return v < 0 ? 0 : 1; });
}

// In the encoders below, w is empty without importance.

LineRule WeightedRule(int n) { return {n, -0.9, 0.05, 36}; }

Elements SearchCentred(const Values& x, const Values& w, int n, Bytes& block) {
  const Fit fit = SearchSymmetric(x, w, n);
  const F d = HeldScale(fit.scale);
  Put(block, Word(0), ToF16(d));
  if (d.value == fit.scale.value) return Plus(fit.q, n);
  return Each(x, [&](F v) { return Round(1 / d * v, -n, n - 1) + n; });
}

Elements SearchShifted(const Values& x, const Values& w, int n, Bytes& block) {
  const Fit fit = SearchLine(x, w, WeightedRule(n));
  const F d = HeldScale(fit.scale), m = HeldScale(fit.offset);
  Put(block, Word(0), ToF16(d));
  Put(block, Word(2), ToF16(m));
  if (d.value == fit.scale.value && m.value == fit.offset.value) return fit.q;
  return Each(x, [&](F v) { return Round((v - m) * Ratio(1, d), 0, n); });
}

Elements NearestLevels(const Values& x, F t) {
  return Each(x, [&](F v) { return NearestLevel(t * v); });
}

Elements EncodeIq4Nl(const Values& x, const Values& w, bool like_x86, Bytes& block) {
  const F t = Abs(Peak(x)) < 1e-15 ? 0 : 1 / (Peak(x) / -127);
  const F wanted = !like_x86      ? SearchLevels(x, w.empty() ? Squares(x) : w)
                   : t.value == 0 ? 0
                                  : SumsOfLevels(x, Squares(x), t).scale();
  const F d = HeldScale(wanted);
  Put(block, Word(0), ToF16(d));
  return NearestLevels(x, like_x86 && d.value == wanted.value ? t : Ratio(1, d));
}

Elements EncodeIq4Xs(const Type& type, const Values& x, const Values& w, Bytes& block) {
  Values scales;
  for (std::size_t j = 0; j < 8; ++j) {
    scales.push_back(SearchLevels(Part(x, j, 32), Part(w.empty() ? Squares(x) : w, j, 32)));
  }
  const F d = HeldScale(Peak(scales) / -32);
  Put(block, Word(0), ToF16(d));
  Elements q;
  for (std::size_t j = 0; j < 8; ++j) {
    const int factor = Round(Ratio(1, d) * scales[j], -32, 31);
    Put(block, Factor(type, 0, j), factor + 32);
    Append(q, NearestLevels(Part(x, j, 32), Ratio(1, d * factor)));
  }
  return q;
}

// Q3_K and Q6_K.
Elements EncodeSignedK(const Type& type, const Values& x, const Values& w, Bytes& block) {
  const bool is_q3 = type.kind == Kind::kQ3K;
  const int n = 1 << (type.bits - 1), reach = is_q3 ? 32 : 128;
  std::vector<Fit> fits;
  Values scales, weights;
  for (std::size_t j = 0; j < 16; ++j) {
    const Values group = Part(x, j, 16),
                 group_weights = w.empty() ? Squares(group) : Part(w, j, 16);
    fits.push_back(is_q3 && w.empty() ? RefineThreeBits(group)
                                      : SearchSymmetric(group, group_weights, n));
    scales.push_back(fits[j].scale);
    weights.push_back(HeldWeight(Total(group_weights)));
  }
  if (!is_q3 && Abs(Peak(scales)) < 1e-15) return Elements(256);

  F t = Ratio(-reach, Peak(scales)), wanted = Ratio(1, t);
  if (is_q3 && !w.empty()) {
    const Fit fit = SearchSymmetric(scales, weights, reach);
    t = fit.multiplier;
    wanted = fit.scale;
  }
  const F d = HeldScale(wanted);
  if (d.value != wanted.value) t = 1 / d;
  Put(block, Word(type.scale_at), ToF16(d));
  Elements q;
  for (std::size_t j = 0; j < 16; ++j) {
    const int a = t.value == 0 ? -reach : Round(t * scales[j], -reach, reach - 1);
    Put(block, Factor(type, 0, j), is_q3 ? a + reach : a);
    const F e = FromF16(ToF16(d)) * a;
    const auto rule = [&](F v) { return Round(v / e, -n, n - 1); };
    Append(q, Plus(e.value == 0 ? fits[j].q : Each(Part(x, j, 16), rule), n));
  }
  return q;
}

// d a for `which` 0, and dmin b for 1.
double Product(const Type& type, const Bytes& block, std::size_t which, std::size_t j) {
  return FromF16(Get(block, Word(type.scale_at + 2 * which))) * Get(block, Factor(type, which, j));
}

// The byte of a negative factor spills into the rest of the byte where its field starts.
void PutFactors(const Type& type, const Fit& fit, int most, std::size_t which, Bytes& block) {
  Put(block, Word(type.scale_at + 2 * which), ToF16(HeldScale(fit.scale)));
  for (std::size_t j = 0; j < fit.q.size(); ++j) {
    Fields fields = Factor(type, which, j);
    if (fields.size() == 1) fields[0].width = 8 - fields[0].shift;
    Put(block, fields, std::min(fit.q[j], most));
  }
}

// Q2_K, Q4_K and Q5_K.
Elements EncodeOffsetK(const Type& type, const Values& x, const Values& w, Bytes& block) {
  const int n = (1 << type.bits) - 1, top = n == 3 ? 15 : 63;
  const std::size_t size = n == 3 ? 16 : 32;
  const LineRule plain = {n, n == 15 ? -1 : -0.5, 0.1, n == 15 ? 20 : 15, n == 3};
  std::vector<Fit> lines;
  Values numbers[2], weights;
  for (std::size_t j = 0; j < 256 / size; ++j) {
    const Values group = Part(x, j, size);
    const F base = n == 3 ? 0 : std::sqrt((Total(Squares(group)) / 32).value);
    const Values group_weights = w.empty() ? Magnitudes(group, base) : Part(w, j, size);
    lines.push_back(SearchLine(group, group_weights, w.empty() ? plain : WeightedRule(n)));
    numbers[0].push_back(lines[j].scale);
    numbers[1].emplace_back(-lines[j].offset.value);
    weights.push_back(Total(group_weights));
  }
  const bool spills = n == 3 || (n == 15 && !w.empty());
  for (std::size_t which = 0; which < 2; ++which) {
    const Values& list = numbers[which];
    PutFactors(type, w.empty() ? RoundFactors(list, top) : SearchFactors(list, weights, top),
               spills ? 255 : top, which, block);
  }
  Elements q;
  for (std::size_t j = 0; j < lines.size(); ++j) {
    const F scale = Product(type, block, 0, j), depth = Product(type, block, 1, j);
    const auto rule = [&](F v) { return Round((v + depth) / scale, 0, n); };
    Append(q, scale.value == 0 ? lines[j].q : Each(Part(x, j, size), rule));
  }
  return q;
}

void PutNaN(const Type& type, Bytes& block) {
  if (type.kind == Kind::kMxFp4) return Put(block, Word(0, 8), 0xff);
  if (type.kind == Kind::kNvFp4) return Put(block, Word(0, 32), 0x7f7f7f7f);
  if (type.kind == Kind::kQ8K) return Put(block, Word(0, 32), 0x7fc00000);
  Put(block, Word(type.scale_at), 0x7e00);
}

Elements EncodeFinite(const Type& type, const Values& x, const Values& w, bool like_x86,
                      Bytes& block) {
  const int top = (1 << type.bits) - 1;
  switch (type.kind) {
    case Kind::kCentred:
      return w.empty() ? EncodeCentred(x, top, block) : SearchCentred(x, w, (top + 1) / 2, block);
    case Kind::kShifted:
      return w.empty() ? EncodeShifted(x, top, block) : SearchShifted(x, w, top, block);
    case Kind::kEightBits:
      return EncodeEightBits(x, type.elements_at == 4, like_x86, block);
    case Kind::kQ2K:
    case Kind::kOffsetK:
      return EncodeOffsetK(type, x, w, block);
    case Kind::kQ3K:
    case Kind::kQ6K:
      return EncodeSignedK(type, x, w, block);
    case Kind::kQ8K:
      return EncodeQ8K(x, block);
    case Kind::kIq4Nl:
      return EncodeIq4Nl(x, w, like_x86, block);
    case Kind::kIq4Xs:
      return EncodeIq4Xs(type, x, w, block);
    case Kind::kTernary:
      return EncodeTernary(type, x, block);
    case Kind::kSigns:
      return EncodeSigns(x, block);
    case Kind::kMxFp4:
      return EncodeMxFp4(x, block);
    case Kind::kNvFp4:
      break;
  }
  return EncodeNvFp4(x, block);
}

Values WeightsOf(const Type& type, const Values& row, const std::vector<float>& importance) {
  const bool is_by_row = type.kind == Kind::kCentred || type.kind == Kind::kShifted;
  const std::size_t span = is_by_row ? row.size() : type.values;
  const double multiple = is_by_row || type.kind == Kind::kQ2K ? 1 : 2;
  Values w;
  F variance;
  for (std::size_t i = 0; i < importance.size(); ++i) {
    if (i % span == 0) {
      variance = multiple * Total(Squares(Part(row, i / span, span))) / static_cast<double>(span);
    }
    const F size = type.kind == Kind::kQ6K ? 1 : std::sqrt((variance + row[i] * row[i]).value);
    w.push_back(HeldWeight(importance[i] * size));
  }
  return w;
}

// Exact, but for a sum that then rounds as one in f32 would. NaN if its scale is not finite.
double Value(const Type& type, const Bytes& block, std::size_t i) {
  const auto half = [&](std::size_t at) { return FromF16(Get(block, Word(at))); };
  const auto byte = [&](std::size_t at) { return static_cast<std::int8_t>(block.at(at)); };
  const auto factor = [&](std::size_t j) {
    return static_cast<int>(Get(block, Factor(type, 0, j)));
  };
  const int q = GetElement(type, block, i);
  const double e2m1 = q > 8 ? -kE2M1[q % 8] : kE2M1[q % 8];
  switch (type.kind) {
    case Kind::kCentred:
      return half(0) * (q - (1 << (type.bits - 1)));
    case Kind::kShifted:
      return half(0) * q + half(2);
    case Kind::kEightBits:
      return half(0) * byte(type.elements_at + i);
    case Kind::kOffsetK:
      return Product(type, block, 0, i / 32) * q - Product(type, block, 1, i / 32);
    case Kind::kQ2K:
      return Product(type, block, 0, i / 16) * q - Product(type, block, 1, i / 16);
    case Kind::kQ3K:
      return half(108) * (factor(i / 16) - 32) * (q - 4);
    case Kind::kIq4Xs:
      return half(0) * (factor(i / 32) - 32) * kLevels[q];
    case Kind::kTernary:
      return half(type.scale_at) * (q - 1);
    case Kind::kSigns:
      return q == 1 ? half(0) : -half(0);
    case Kind::kQ6K:
      return half(208) * byte(192 + i / 16) * (q - 32);
    case Kind::kQ8K: {
      const std::uint32_t bits = Get(block, Word(0, 32));
      float d;
      std::memcpy(&d, &bits, sizeof d);
      return std::isfinite(d) ? double{d} * byte(4 + i) : kNaN;
    }
    case Kind::kIq4Nl:
      return half(0) * kLevels[q];
    case Kind::kMxFp4:
      return block[0] == 255 ? kNaN : std::ldexp(e2m1, block[0] - 127);
    case Kind::kNvFp4:
      break;
  }
  return FromE4M3(block[i / 16] & 127) * e2m1;
}

}  // namespace

bool HasGgmlReference(std::string_view name) { return Types().count(name) != 0; }

Bytes EncodeGgmlRow(std::string_view name, const std::vector<float>& values,
                    const std::vector<float>& importance, bool like_x86) {
  const Type& type = Types().at(name);
  const double limit = type.kind == Kind::kQ8K || type.kind == Kind::kMxFp4 ? kInfinity : 0x1p30;
  Values row;
  for (const float value : values) {
    row.emplace_back(std::isnan(value) ? limit : std::clamp<double>(value, -limit, limit));
  }
  const Values w = WeightsOf(type, row, importance);
  Bytes all;
  for (std::size_t i = 0; i < values.size() / type.values; ++i) {
    Bytes block(type.bytes);
    const float* const first = &values[i * type.values];
    if (std::all_of(first, first + type.values, [](float v) { return std::isfinite(v); })) {
      const Values own = w.empty() ? w : Part(w, i, type.values);
      PutElements(type, EncodeFinite(type, Part(row, i, type.values), own, like_x86, block), block);
    } else {
      PutNaN(type, block);
    }
    all.insert(all.end(), block.begin(), block.end());
  }
  return all;
}

std::vector<float> DecodeGgmlBlock(std::string_view name, const Bytes& block) {
  const Type& type = Types().at(name);
  std::vector<float> values(type.values);
  for (std::size_t i = 0; i < type.values; ++i) {
    values[i] = static_cast<float>(Value(type, block, i));
    if (!std::isnan(values[i])) continue;
    return std::vector<float>(type.values, std::numeric_limits<float>::quiet_NaN());
  }
  return values;
}

}  // namespace numcast::test
