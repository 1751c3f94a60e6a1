// The sweep of bits for float formats. It draws a format, the arrays' encodings and the options.
// Every back end must give the codes and values of an independent oracle.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "numcast/format_cast.h"
#include "numcast/internal/text.h"
#include "ops/quantize/arrays.h"
#include "support/backends.h"
#include "support/choices.h"
#include "support/environment.h"
#include "support/format_oracle.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
using Random = std::mt19937_64;

template <typename T>
T Among(Random& random, const std::vector<T>& items) {
  return items[static_cast<std::size_t>(random() % items.size())];
}

FloatFormat DrawFormat(Random& random) {
  while (true) {
    FloatFormat format = {Among<int>(random, {0, 1, 2, 3, 4, 4, 5, 5, 6, 7, 8, 8, 9, 11}),
                          Among<int>(random, {0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 10, 15, 22, 23, 29})};
    const int to_edge = 127 - format.bias - Among<int>(random, {0, 0, 1, 2, 5, 8});
    format.bias += Among<int>(random, {0, 0, 0, 1, -9, 20, to_edge, -to_edge, -100, 1015});
    format.has_sign = random() % 5 != 0;
    format.has_subnormals = random() % 4 != 0;
    format.has_zero = format.has_subnormals || random() % 2 == 0;
    format.has_infinity = random() % 2 == 0;
    format.nans = static_cast<NanCodes>(random() % 4);
    if (IsValid(format)) return format;
  }
}

FormatOptions DrawOptions(Random& random) {
  FormatOptions options;
  if (random() % 3 != 0) options.rounding = static_cast<Rounding>(random() % 8);
  if (random() % 2 == 0) {
    options.saturation = static_cast<Saturation>(random() % 4);
  } else {
    options.overflow = Among<Overflow>(
        random, {Overflow::kDefault, Overflow::kSaturate, Overflow::kSaturateUnsignedNaN});
  }
  options.seed = random();
  options.first_index = (std::uint64_t{1} << 33) - random() % 300;
  return options;
}

// Codes of `type` on and beside the format's values, midpoints and edges. The fastest kernels take
// only arrays that are finite, and positive where the format has no sign.
Codes DrawValues(Random& random, const FloatFormat& format, Type type) {
  const FormatOracle oracle(format);
  const bool is_tame = random() % 2 == 0;
  Codes codes(Among<std::size_t>(random, {1, 63, 64, 130, 200, 200, 200, 200, 200, 2300}));
  for (std::uint64_t& code : codes) {
    const std::uint64_t max = oracle.max(), normal = std::uint64_t{1} << format.mantissa_bits;
    const auto magnitude = Among<std::uint64_t>(
        random, {0, 1, normal - 1, normal, max, max + 1, random() % (max + 1)});
    const double fraction = static_cast<double>(random() >> 40) * 0x1p-24;
    double value = oracle.Size(magnitude) +
                   oracle.Step(magnitude) * Among<double>(random, {0, 0.5, 0.5, fraction, 1e-9});
    if (random() % 16 == 0) value = std::ldexp(value, static_cast<int>(random() % 200) - 100);
    if (!is_tame && random() % 16 == 0) value = Among<double>(random, {0, HUGE_VAL, 1e300, NAN});
    if ((format.has_sign || !is_tame) && random() % 2 == 0) value = -value;
    code = CodeOf(type, value, Rounding::kNearestEven,
                  is_tame ? Overflow::kSaturate : Overflow::kDefault);
    const std::uint64_t beside = code + random() % 3 - 1;
    if (code > 1 && std::isfinite(ValueOf(type, code)) && std::isfinite(ValueOf(type, beside)) &&
        beside >> 1 >> (BitWidth(type) - 1) == 0) {
      code = beside;
    }
  }
  return codes;
}

// Unlike CodeOf, it keeps the sign of a NaN.
std::uint64_t ValueCode(Type type, double value) {
  const std::uint64_t sign = std::isnan(value) && std::signbit(value) ? 1 : 0;
  return Oracle(Type::kF64, type, CodeOf(Type::kF64, value) | sign << 63)
      .Result(Rounding::kNearestEven);
}

void CheckCase(std::uint64_t seed) {
  Random random(seed);
  const FloatFormat format = DrawFormat(random);
  const FormatOptions options = DrawOptions(random);
  const auto type = Among<Type>(random, {Type::kF32, Type::kF32, Type::kF32, Type::kF32, Type::kF64,
                                         Type::kF64, Type::kBF16, Type::kF16, Type::kS32});
  auto code_type = Among<Type>(random, {Type::kU4, Type::kU8, Type::kU8, Type::kU16, Type::kU64});
  if (BitWidth(code_type) < format.bits()) code_type = format.bits() > 16 ? Type::kU32 : Type::kU16;
  const Encoding value_layout = random() % 4 == 0 ? Among(random, EveryLayout(type)) : type;
  const Encoding code_layout = Among(random, EveryLayout(code_type));
  SCOPED_TRACE(internal::Concat("seed ", seed, ": ", ToString(format), ", bias ", format.bias, ", ",
                                Name(format.nans), ", from ", value_layout, ", ", options.rounding,
                                ", ", options.overflow, ", ", Name(options.saturation)));

  const FormatOracle oracle(format);
  const Codes given = DrawValues(random, format, type);
  Codes codes, results;
  for (std::size_t i = 0; i < given.size(); ++i) {
    codes.push_back(oracle.Code(ValueOf(type, given[i]), options,
                                SpecifiedRandomBits(options.seed, options.first_index + i)));
    results.push_back(ValueCode(type, oracle.Value(codes.back())));
  }
  const Array values(value_layout, given), expected_codes(code_layout, codes);
  const Array expected(value_layout, results);
  std::vector<Build> builds = BuildsUpTo(Build::Best());
  builds.insert(builds.begin(), kReferenceBuild);
  const HostileFloatMode mode;
  for (const Build build : builds) {
    ASSERT_TRUE(build.Activate());
    SCOPED_TRACE(build.name());
    Array actual_codes = expected_codes.Blank(), actual = expected.Blank(), in_place = values;
    ASSERT_TRUE(IsOk(ToCodes(values.In(), format, actual_codes.Out(), options)));
    ASSERT_TRUE(SameBytes(actual_codes, expected_codes));
    ASSERT_TRUE(
        IsOk(FromCodes(expected_codes.In(), format, actual.Out(), {Rounding::kNearestEven})));
    ASSERT_TRUE(SameBytes(actual, expected));
    ASSERT_TRUE(IsOk(RoundTrip(in_place.In(), format, in_place.Out(), options)));
    ASSERT_TRUE(SameBytes(in_place, expected));
  }
}

TEST(Bits, OfAnyFloatFormatAreTheOracles) {
  constexpr std::uint64_t kCases = 2500;
  for (std::uint64_t seed = 0; seed < kCases && !HasFailure(); ++seed) {
    if (!ThinnedOut(16)) CheckCase(seed);
  }
}

}  // namespace
}  // namespace numcast::test
