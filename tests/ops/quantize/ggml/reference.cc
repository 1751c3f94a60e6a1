#include "ops/quantize/ggml/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace numcast::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Elements = std::vector<int>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                              1,    13,   25,  38,  53,  69,  89,  113};
constexpr double kE2M1[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};

// An f32 whose every operation rounds, whatever the compiler may fuse or keep wider. Rounding to
// f64 first changes no sum, product, quotient or root.
struct F {
  F(double exact = 0) {
    const volatile auto rounded = static_cast<float>(exact);
    value = rounded;
  }
  double value;
};
F operator+(F a, F b) { return a.value + b.value; }
F operator-(F a, F b) { return a.value - b.value; }
F operator*(F a, F b) { return a.value * b.value; }
F operator/(F a, F b) { return a.value / b.value; }
bool operator<(F a, F b) { return a.value < b.value; }
bool operator>(F a, F b) { return a.value > b.value; }
F Abs(F x) { return std::abs(x.value); }

using Values = std::vector<F>;

Values Part(const Values& x, std::size_t index, std::size_t size) {
  return {x.data() + index * size, x.data() + (index + 1) * size};
}

F Peak(const Values& x) {
  F peak = 0;
  for (const F value : x) peak = Abs(value) > Abs(peak) ? value : peak;
  return peak;
}

// A quotient that serves as a multiplier.
F Ratio(F a, F b) { return std::isinf((a / b).value) ? 0 : a / b; }

int Held(double whole, int least, int most) {
  return static_cast<int>(std::clamp<double>(whole, least, most));
}
int Round(F x, int least, int most) { return Held(std::nearbyint(x.value), least, most); }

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

enum class Kind { kCentred, kShifted, kEightBits, kOffsetK, kQ6K, kQ8K, kIq4Nl, kMxFp4, kNvFp4 };

struct Type {
  Kind kind;
  std::size_t values, bytes, bits;
  std::size_t elements_at;  // Their bytes, or their nibbles.

  Fields Element(std::size_t i) const {
    if (bits == 8) return Word(elements_at + i, 8);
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

const Type& TypeNamed(std::string_view name) {
  static const std::map<std::string_view, Type> types = {
      {"q4_0", {Kind::kCentred, 32, 18, 4, 2}},    {"q5_0", {Kind::kCentred, 32, 22, 5, 6}},
      {"q4_1", {Kind::kShifted, 32, 20, 4, 4}},    {"q5_1", {Kind::kShifted, 32, 24, 5, 8}},
      {"q8_0", {Kind::kEightBits, 32, 34, 8, 2}},  {"q8_1", {Kind::kEightBits, 32, 36, 8, 4}},
      {"q4_k", {Kind::kOffsetK, 256, 144, 4, 16}}, {"q5_k", {Kind::kOffsetK, 256, 176, 5, 48}},
      {"q6_k", {Kind::kQ6K, 256, 210, 6, 0}},      {"q8_k", {Kind::kQ8K, 256, 292, 8, 4}},
      {"iq4_nl", {Kind::kIq4Nl, 32, 18, 4, 2}},    {"ggml-mxfp4", {Kind::kMxFp4, 32, 17, 4, 1}},
      {"ggml-nvfp4", {Kind::kNvFp4, 64, 36, 4, 4}}};
  return types.at(name);
}

// Factor j of Q4_K and Q5_K: a for `which` 0, and b for 1.
Fields Factor(std::size_t which, std::size_t j) {
  if (j < 4) return {{4 + 4 * which + j, 0, 6}};
  return {{8 + j, 4 * which, 4}, {4 * which + j, 6, 2}};
}

template <typename Rule>
Elements Each(const Values& x, const Rule& rule) {
  Elements q;
  for (const F value : x) q.push_back(rule(value));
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

Elements EncodeEightBits(const Values& x, bool has_sum, Bytes& block) {
  const F d = HeldScale(Abs(Peak(x)) / 127);
  const Elements q =
      Each(x, [&](F v) { return Held(std::round((v * Ratio(1, d)).value), -127, 127); });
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

// The winner among the multipliers, and its scale. terms(x, t) gives a value's parts of A and B.
template <typename Terms>
std::pair<F, F> Compete(const Values& x, const Values& multipliers, const Terms& terms) {
  F winner, scale, merit;
  for (std::size_t k = 0; k < multipliers.size(); ++k) {
    F a, b;
    for (const F v : x) {
      const std::pair<F, F> parts = terms(v, multipliers[k]);
      a = a + parts.first;
      b = b + parts.second;
    }
    if (k == 0 || (b > 0 && a * a > merit * b)) {
      winner = multipliers[k];
      scale = a / b;
      merit = scale * a;
    }
  }
  return {winner, scale};
}

int NearestLevel(F v) {
  int index = 0;
  while (index < 15 && v.value >= (kLevels[index] + kLevels[index + 1]) / 2) ++index;
  return index;
}

Elements EncodeIq4Nl(const Values& x, Bytes& block) {
  const F peak = Peak(x);
  F d = 0;
  if (!(Abs(peak) < 1e-15)) {
    Values multipliers = {1 / (peak / 127)};
    for (int k = -7; k <= 7; ++k) multipliers.push_back((k - 127) / peak);
    const auto terms = [](F v, F t) {
      const F level = kLevels[NearestLevel(t * v)];
      return std::pair(v * v * level * v, v * v * level * level);
    };
    d = HeldScale(Compete(x, multipliers, terms).second);
  }
  Put(block, Word(0), ToF16(d));
  return Each(x, [&](F v) { return NearestLevel(Ratio(1, d) * v); });
}

Elements EncodeQ6K(const Values& x, Bytes& block) {
  Values scales(16);
  std::vector<Elements> searched(16, Elements(16));
  for (std::size_t g = 0; g < 16; ++g) {
    const Values group = Part(x, g, 16);
    const F peak = Peak(group);
    if (Abs(peak) < 1e-15) continue;
    Values multipliers = {-32 / peak};
    for (int k = -9; k <= 9; ++k) {
      if (k != 0) multipliers.push_back((0 - (32 + F(0.1) * k)) / peak);
    }
    const std::pair<F, F> best = Compete(group, multipliers, [](F v, F t) {
      const F q = Round(t * v, -32, 31);
      return std::pair(v * v * v * q, v * v * q * q);
    });
    scales[g] = best.second;
    searched[g] = Each(group, [&](F v) { return Round(best.first * v, -32, 31) + 32; });
  }
  if (Abs(Peak(scales)) < 1e-15) return Elements(256);

  F t = -128 / Peak(scales);
  const F d = HeldScale(1 / t);
  if (d.value != (1 / t).value) t = 1 / d;
  Put(block, Word(208), ToF16(d));
  Elements q;
  for (std::size_t g = 0; g < 16; ++g) {
    const int a = Round(t * scales[g], -128, 127);
    Put(block, Word(192 + g, 8), a);
    const F e = FromF16(ToF16(d)) * a;
    const auto rule = [&](F v) { return Round(v / e, -32, 31) + 32; };
    Append(q, e.value == 0 ? searched[g] : Each(Part(x, g, 16), rule));
  }
  return q;
}

struct Line {
  F scale, offset;
  Elements q;
};

Line SearchLine(const Values& x, int n) {
  const F most = *std::max_element(x.begin(), x.end());
  Line best = {0, std::min(F(0), *std::min_element(x.begin(), x.end())), Elements(32)};
  if (most.value == best.offset.value) return best;
  F squares, sum_w, sum_x;
  for (const F v : x) squares = squares + v * v;
  Values w;
  for (const F v : x) {
    w.push_back(std::sqrt((squares / 32).value) + Abs(v));
    sum_w = sum_w + w.back();
    sum_x = sum_x + w.back() * v;
  }
  const auto elements = [&](F steps) {
    const F t = Ratio(steps, most - best.offset);
    return Each(x, [&](F v) { return Round(t * (v - best.offset), 0, n); });
  };
  const auto error = [&](const Line& line) {
    F sum;
    for (std::size_t i = 0; i < 32; ++i) {
      const F difference = line.scale * line.q[i] + line.offset - x[i];
      sum = sum + w[i] * (difference * difference);
    }
    return sum;
  };

  best.scale = 1 / (n / (most - best.offset));
  best.q = elements(n);
  F least_error = error(best);
  for (int k = 0; k <= (n == 15 ? 20 : 15); ++k) {
    const Elements q = elements((n == 15 ? -1 : -0.5) + F(0.1) * k + n);
    F a, b, c;
    for (std::size_t i = 0; i < 32; ++i) {
      a = a + w[i] * q[i];
      b = b + w[i] * q[i] * q[i];
      c = c + w[i] * q[i] * x[i];
    }
    const F determinant = sum_w * b - a * a;
    if (!(determinant > 0)) continue;
    Line fit = {(sum_w * c - sum_x * a) / determinant, (b * sum_x - a * c) / determinant, q};
    if (fit.offset > 0) fit = {c / b, 0, q};
    if (const F fit_error = error(fit); fit_error < least_error) {
      least_error = fit_error;
      best = fit;
    }
  }
  return best;
}

// Writes d and a, or dmin and b, and returns their products.
Values PutFactors(const Values& numbers, std::size_t which, Bytes& block) {
  F largest = std::max(F(0), *std::max_element(numbers.begin(), numbers.end()));
  if (!(largest / 63 < 65520)) largest = 63 * 65504;
  const unsigned unit = ToF16(largest / 63);
  Put(block, Word(2 * which), unit);
  Values products;
  for (std::size_t j = 0; j < 8; ++j) {
    const int factor = std::min(63, Round(Ratio(63, largest) * numbers[j], -(1 << 22), 63) & 255);
    Put(block, Factor(which, j), factor);
    products.push_back(FromF16(unit) * factor);
  }
  return products;
}

Elements EncodeOffsetK(const Values& x, int n, Bytes& block) {
  std::vector<Line> lines;
  Values scales, depths;
  for (std::size_t j = 0; j < 8; ++j) {
    lines.push_back(SearchLine(Part(x, j, 32), n));
    scales.push_back(lines[j].scale);
    depths.push_back(-lines[j].offset.value);
  }
  scales = PutFactors(scales, 0, block);
  depths = PutFactors(depths, 1, block);
  Elements q;
  for (std::size_t j = 0; j < 8; ++j) {
    const auto rule = [&](F v) { return Round((v + depths[j]) / scales[j], 0, n); };
    Append(q, scales[j].value == 0 ? lines[j].q : Each(Part(x, j, 32), rule));
  }
  return q;
}

void PutNaN(const Type& type, Bytes& block) {
  if (type.kind == Kind::kMxFp4) return Put(block, Word(0, 8), 0xff);
  if (type.kind == Kind::kNvFp4) return Put(block, Word(0, 32), 0x7f7f7f7f);
  if (type.kind == Kind::kQ8K) return Put(block, Word(0, 32), 0x7fc00000);
  Put(block, Word(type.kind == Kind::kQ6K ? 208 : 0), 0x7e00);
}

Elements EncodeFinite(const Type& type, const Values& x, Bytes& block) {
  const int top = (1 << type.bits) - 1;
  switch (type.kind) {
    case Kind::kCentred:
      return EncodeCentred(x, top, block);
    case Kind::kShifted:
      return EncodeShifted(x, top, block);
    case Kind::kEightBits:
      return EncodeEightBits(x, type.elements_at == 4, block);
    case Kind::kOffsetK:
      return EncodeOffsetK(x, top, block);
    case Kind::kQ6K:
      return EncodeQ6K(x, block);
    case Kind::kQ8K:
      return EncodeQ8K(x, block);
    case Kind::kIq4Nl:
      return EncodeIq4Nl(x, block);
    case Kind::kMxFp4:
      return EncodeMxFp4(x, block);
    case Kind::kNvFp4:
      break;
  }
  return EncodeNvFp4(x, block);
}

// Exact, but for a sum that then rounds as one in f32 would. NaN if its scale is not finite.
double Value(const Type& type, const Bytes& block, std::size_t i) {
  const auto half = [&](std::size_t at) { return FromF16(Get(block, Word(at))); };
  const auto byte = [&](std::size_t at) { return static_cast<std::int8_t>(block.at(at)); };
  const auto q = static_cast<int>(Get(block, type.Element(i)));
  const double e2m1 = q > 8 ? -kE2M1[q % 8] : kE2M1[q % 8];
  switch (type.kind) {
    case Kind::kCentred:
      return half(0) * (q - (1 << (type.bits - 1)));
    case Kind::kShifted:
      return half(0) * q + half(2);
    case Kind::kEightBits:
      return half(0) * byte(type.elements_at + i);
    case Kind::kOffsetK:
      return half(0) * Get(block, Factor(0, i / 32)) * q - half(2) * Get(block, Factor(1, i / 32));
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

Bytes EncodeGgmlBlock(std::string_view name, const std::vector<float>& values) {
  const Type& type = TypeNamed(name);
  const double limit = type.kind == Kind::kQ8K || type.kind == Kind::kMxFp4 ? kInfinity : 0x1p30;
  Bytes block(type.bytes);
  Values x;
  for (const float value : values) {
    if (!std::isfinite(value)) {
      PutNaN(type, block);
      return block;
    }
    x.emplace_back(std::clamp<double>(value, -limit, limit));
  }
  const Elements q = EncodeFinite(type, x, block);
  for (std::size_t i = 0; i < type.values; ++i) Put(block, type.Element(i), q.at(i));
  return block;
}

std::vector<float> DecodeGgmlBlock(std::string_view name, const Bytes& block) {
  const Type& type = TypeNamed(name);
  std::vector<float> values(type.values);
  for (std::size_t i = 0; i < type.values; ++i) {
    values[i] = static_cast<float>(Value(type, block, i));
    if (!std::isnan(values[i])) continue;
    return std::vector<float>(type.values, std::numeric_limits<float>::quiet_NaN());
  }
  return values;
}

}  // namespace numcast::test
