// ReducePrecision, for single values and for arrays, against a model in floating-point arithmetic.
#include "numcast/reduce_precision.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "numcast/core.h"
#include "support/environment.h"
#include "support/matchers.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
using Codes = std::vector<std::uint64_t>;

// TF32 rounds ties to even. With f16's widths, f16's subnormals are gone.
static_assert(ReducePrecision(1 + 0x1p-11f, 8, 10) == 1);
static_assert(ReducePrecision(1 + 0x3p-11f, 8, 10) == 1 + 0x1p-9f);
static_assert(ReducePrecision(65519.0f, 5, 10) == 65504);
static_assert(ToBits(ReducePrecision(-65520.0f, 5, 10)) == 0xff800000);
static_assert(ToBits(ReducePrecision(-0x1p-15f, 5, 10)) == 0x80000000);
static_assert(ReducePrecision(0x1.fffp-15, 5, 10) == 0x1p-14);
static_assert(ReducePrecision(1.75f, 8, -3) == 2 && ReducePrecision(1.75f, -3, 23) == 0);

std::uint64_t Expected(Type type, std::uint64_t code, int exponent_bits, int mantissa_bits) {
  const double x = FromBits<double>(Oracle(type, Type::kF64, code).Result());
  const std::uint64_t infinity = MaxBits(type) + 1;
  if (std::isnan(x)) return mantissa_bits > 0 ? code : infinity;
  double y = std::abs(x);
  if (mantissa_bits < MantissaBits(type) && std::isfinite(y) && y != 0) {
    const int exponent = std::max(std::ilogb(y), 1 - ExponentBias(type));
    const double places = std::ldexp(y, mantissa_bits - exponent);
    double whole = std::nearbyint(places);
    // With no mantissa, a tie goes to the even exponent field.
    if (mantissa_bits == 0 && places == 1.5) whole = (exponent + ExponentBias(type)) % 2 + 1;
    y = std::ldexp(whole, exponent - mantissa_bits);
  }
  if (exponent_bits < ExponentBits(type)) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    if (y >= std::ldexp(1.0, bias + 1)) y = INFINITY;
    if (y < std::ldexp(1.0, 1 - bias)) y = 0;
  }
  return Oracle(Type::kF64, type, ToBits(std::copysign(y, x))).Result();
}

// Around each exponent at which some width ends: codes on and beside the ties of this mantissa.
Codes Inputs(Type type, int exponent_bits, int mantissa_bits) {
  if (BitWidth(type) == 8) return HardInputs(type, type);
  const std::uint64_t binade = MinNormalBits(type), sign = LowestBits(type) - MaxBits(type);
  const auto bias = static_cast<std::uint64_t>(ExponentBias(type));
  const std::uint64_t reach = std::min(bias, (std::uint64_t{1} << (exponent_bits - 1)) - 1);
  const std::uint64_t half = binade >> std::min(mantissa_bits + 1, MantissaBits(type));
  std::mt19937_64 random;
  Codes codes;
  for (const std::uint64_t field : {std::uint64_t{0}, bias - reach, bias - reach + 1, bias,
                                    bias + reach, bias + reach + 1, 2 * bias, 2 * bias + 1}) {
    for (const std::uint64_t mantissa :
         {std::uint64_t{0}, half, 3 * half, binade - half, random()}) {
      for (const std::uint64_t near : {mantissa - 1, mantissa, mantissa + 1}) {
        codes.push_back((random() & sign) | (field * binade + near % binade));
      }
    }
  }
  return codes;
}

template <typename T>
void CheckEveryWidth() {
  constexpr Type kType = kPrimitiveTypeOf<T>;
  for (int e = 1; e <= ExponentBits(kType) + 1; ++e) {
    for (int m = 0; m <= MantissaBits(kType) + 1; ++m) {
      if (ThinnedOut(8)) continue;
      SCOPED_TRACE(testing::Message() << kType << " to e" << e << "m" << m);
      const Codes codes = Inputs(kType, e, m);
      Codes expected;
      for (const std::uint64_t code : codes) {
        expected.push_back(Expected(kType, code, e, m));
        // The x87 makes a NaN quiet when it passes as an argument.
        if (ToBits(FromBits<T>(code)) != code) continue;
        ASSERT_EQ(ToBits(ReducePrecision(FromBits<T>(code), e, m)), expected.back()) << code;
      }
      const Encoding from(kType, e % 2 == 0 ? ByteOrder::kBig : ByteOrder::kLittle);
      const Encoding to(kType, m % 2 == 0 ? ByteOrder::kBig : ByteOrder::kLittle);
      ForEachBackend([&] {
        std::vector<std::byte> bytes = Encode(from, codes);
        const MutableArrayView out(to, absl::MakeSpan(bytes), codes.size());
        ASSERT_TRUE(IsOk(ReducePrecision({from, bytes, codes.size()}, out, e, m)));
        ASSERT_EQ(bytes, Encode(to, expected));
      });
    }
  }
}

TEST(ReducePrecision, FollowsTheModelAtEveryWidth) {
  CheckEveryWidth<Float8E5M2>();
  CheckEveryWidth<Float8E3M4>();
  CheckEveryWidth<Float16>();
  CheckEveryWidth<BFloat16>();
  CheckEveryWidth<float>();
  CheckEveryWidth<double>();
}

TEST(ReducePrecision, RefusesWhatHasNoMeaning) {
  std::vector<float> floats = {1.75f};
  std::vector<double> doubles = {1.75};
  std::vector<Float8E4M3FN> finite(1);
  std::vector<std::complex<float>> pairs(1);
  EXPECT_TRUE(IsInvalid(ReducePrecision(floats, floats, 0, 1), "1 exponent bit"));
  EXPECT_TRUE(IsInvalid(ReducePrecision(floats, floats, 5, -1), "not 5 and -1"));
  EXPECT_TRUE(IsInvalid(ReducePrecision(doubles, floats, 5, 1), "the output must be f64"));
  EXPECT_TRUE(IsInvalid(ReducePrecision(finite, finite, 3, 1), "infinities"));
  EXPECT_TRUE(IsInvalid(ReducePrecision(pairs, pairs, 3, 1), "floats"));
  EXPECT_TRUE(IsOk(ReducePrecision(floats, floats, INT_MAX, INT_MAX)));
  EXPECT_EQ(floats[0], 1.75f);
}

}  // namespace
}  // namespace numcast::test
