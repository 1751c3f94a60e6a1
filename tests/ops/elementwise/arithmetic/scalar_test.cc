#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <limits>
#include <type_traits>

#include "numcast/scalar/arithmetic.h"
#include "numcast/scalar/value.h"

namespace numcast {
namespace {

static_assert(ToBits(fdiv_rd(1, 3)) == 0x3eaaaaaa && ToBits(fdiv_ru(1, 3)) == 0x3eaaaaab);
static_assert(ToBits(fdiv_rz(-1, 3)) == 0xbeaaaaaa && ToBits(fdiv_rn(-1, 3)) == 0xbeaaaaab);
static_assert(ToBits(ddiv_rd(-1, 3)) == 0xbfd5555555555556);
static_assert(ToBits(ddiv_rz(-1, 3)) == 0xbfd5555555555555);
static_assert(ToBits(ddiv_ru(1, 3)) == 0x3fd5555555555556);
static_assert(ToBits(ddiv_rn(0, 0)) == 0x7ff8000000000000);
static_assert(ToBits(Subtract(1.0f, 1.0f, Rounding::kDown)) == 0x80000000);
static_assert(Add(1.0, 0x1p-53, Rounding::kNearestAway) == 1 + 0x1p-52);
static_assert(Add(1.0, 0x1p-53, Rounding::kStochastic) == 1 && Add(1.0, 0x1p-53) == 1);
static_assert(Multiply(0x1p100f, 0x1p100f, Rounding::kToOdd) == std::numeric_limits<float>::max());
static_assert(FusedMultiplyAdd(1 + 0x1p-52, 1 - 0x1p-52, -1.0) == -0x1p-104);
static_assert(ToBits(Sqrt(2.0, Rounding::kDown)) == 0x3ff6a09e667f3bcc);
static_assert(Reciprocal(BFloat16(3), Rounding::kTowardZero).bits() == 0x3eaa);
static_assert((Float16(1) / Float16(3)).bits() == 0x3555);

template <typename T, typename = void>
constexpr bool kAdds = false;
template <typename T>
constexpr bool kAdds<T, std::void_t<decltype(T{} + T{})>> = true;
static_assert(kAdds<Float4E2M1FN> && !kAdds<Int4>);

// With `/` between two calls of fesetround, compilers compute one quotient and use it twice.
TEST(Scalar, DividesTheSameOperandsBothWays) {
  const volatile float stored[] = {FromBits<float>(0x3f800000), FromBits<float>(0x40400000)};
  const float a = stored[0];
  const float b = stored[1];
  std::feclearexcept(FE_ALL_EXCEPT);
  EXPECT_EQ(ToBits(fdiv_rd(a, b)), 0x3eaaaaaaU);
  EXPECT_EQ(ToBits(fdiv_ru(a, b)), 0x3eaaaaabU);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
}

// A double has more than twice the digits of these types, so rounding its results again is right.
template <typename T>
void ExpectOperatorsMatchDouble(unsigned stride) {
  const auto expected = [](double x) { return T(std::isnan(x) ? double{NAN} : x).bits(); };
  constexpr unsigned kCodes = 1U << BitWidth(kPrimitiveTypeOf<T>);
  for (unsigned i = 0; i < kCodes; i += stride) {
    const T a = FromBits<T>(i);
    const auto x = static_cast<double>(a);
    ASSERT_EQ((+a).bits(), i);
    if (!std::isnan(x)) {
      ASSERT_EQ((-a).bits(), T(-x).bits()) << i;
    }
    for (unsigned j = 0; j < kCodes; j += stride) {
      const T b = FromBits<T>(j);
      const auto y = static_cast<double>(b);
      const bool same = (a + b).bits() == expected(x + y) && (a - b).bits() == expected(x - y) &&
                        (a * b).bits() == expected(x * y) && (a / b).bits() == expected(x / y);
      ASSERT_TRUE(same) << Name(kPrimitiveTypeOf<T>) << " codes " << i << " and " << j;
    }
  }
}

TEST(Operators, RoundToNearestEvenInEveryKindOfFormat) {
  ExpectOperatorsMatchDouble<Float16>(251);
  ExpectOperatorsMatchDouble<Float8E4M3FN>(1);
  ExpectOperatorsMatchDouble<Float8E5M2FNUZ>(1);
  ExpectOperatorsMatchDouble<Float8E8M0FNU>(1);
  ExpectOperatorsMatchDouble<Float8E5M3FNU>(1);
  ExpectOperatorsMatchDouble<Float4E2M1FN>(1);
}

TEST(Operators, AssignAndNegate) {
  BFloat16 x(3);
  EXPECT_EQ((x += BFloat16(5)), BFloat16(8));
  EXPECT_EQ((x -= BFloat16(2)), BFloat16(6));
  EXPECT_EQ((x *= BFloat16(4)), BFloat16(24));
  EXPECT_EQ((x /= BFloat16(8)), BFloat16(3));
  EXPECT_EQ((-BFloat16::FromBits(0x7fc1)).bits(), 0xffc1);
  EXPECT_EQ((-Float8E4M3FNUZ::FromBits(0x80)).bits(), 0x80);
}

}  // namespace
}  // namespace numcast
