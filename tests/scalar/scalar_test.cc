// numcast::core: the type table, encodings, Convert and the value types.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <limits>
#include <sstream>
#include <unordered_set>

#include "absl/hash/hash.h"
#include "numcast/core.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

static_assert(kAllPrimitiveTypes.size() == 35);
static_assert(Name(Type::kF8E4M3FN) == "f8e4m3fn" && PrimitiveTypeFromName("c128") == Type::kC128);
static_assert(!PrimitiveTypeFromName("invalid") && !PrimitiveTypeFromName("F32"));
static_assert(!IsValid(Type{0}) && !IsValid(Type{36}) && BitWidth(Type{200}) == 0);
static_assert(kPrimitiveTypeOf<long long> == Type::kS64 && !IsValid(kPrimitiveTypeOf<char>));
static_assert(Convert<BFloat16>(0x1.0100000000001p0).bits() == 0x3f81);
static_assert(Convert<Float8E4M3FN>(1e6f, Rounding::kUp, Overflow::kSaturate).bits() == 0x7e);
static_assert(Convert<float>(Int4(-3)) == -3.0f && static_cast<int>(UInt4(17)) == 1);
static_assert(Convert<Float16>(1e9, Rounding::kStochastic, Overflow::kWrap).bits() == 0x7c00);
static_assert(Convert<std::complex<float>>(Int2(-2)) == std::complex<float>(-2, 0));
static_assert(Convert<Complex32>(std::complex<double>(1, 2)) == Complex32(Float16(1), Float16(2)));
static_assert(Convert<BComplex32>(std::complex<double>(1, 1e9)).imag().bits() == 0x4e6e);
static_assert(Convert<bool>(std::complex<float>(0, 1)) &&
              Convert<int>(std::complex<float>(3, 1)) == 3);
static_assert(std::is_trivial_v<Float16> && sizeof(Float16) == 2 && sizeof(Int4) == 1);
static_assert(!std::is_convertible_v<float, Float16> && !std::is_convertible_v<Float16, float>);
static_assert(Float16(BFloat16(2)) == Float16(2));

TEST(Types, HaveTheirContractedNumbersAndNames) {
  std::string names;
  for (const Type type : kAllPrimitiveTypes) {
    names.append(Name(type)).append(" ");
    EXPECT_EQ(PrimitiveTypeFromName(Name(type)), type);
    EXPECT_EQ((type == Type::kPred) + IsInteger(type) + IsFloat(type) + IsComplex(type), 1);
  }
  EXPECT_EQ(names,
            "pred s1 s2 s4 s8 s16 s32 s64 u1 u2 u4 u8 u16 u32 u64 f16 bf16 f32 f64 f8e5m2 f8e4m3 "
            "f8e4m3fn f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz f8e3m4 f8e8m0fnu f6e2m3fn f6e3m2fn "
            "f4e2m1fn c32 c64 c128 f8e5m3fnu bc32 ");
}

TEST(Encodings, IgnoreWhatDoesNotApply) {
  constexpr ByteOrder kBig = ByteOrder::kBig, kLittle = ByteOrder::kLittle;
  EXPECT_EQ(Encoding(Type::kS4, kBig), Encoding(Type::kS4, kLittle, Packing::kLowFirst));
  EXPECT_EQ(Encoding(Type::kPred), Encoding(Type::kPred, kBig, Packing::kOnePerByte));
  EXPECT_EQ(Encoding(Type::kF32, kBig), Encoding(Type::kF32, kBig, Packing::kHighFirst));
  EXPECT_NE(Encoding(Type::kF32, kBig), Encoding(Type::kF32, kLittle));
  EXPECT_NE(Encoding(Type::kS4), Encoding(Type::kS4, kBig, Packing::kHighFirst));
  EXPECT_EQ(ByteSize(Type::kF6E2M3FN, 5), 4u);
  EXPECT_EQ(ByteSize(Type::kU1, SIZE_MAX), SIZE_MAX / 8 + 1);
  EXPECT_EQ(ByteSize(Type::kC128, SIZE_MAX / 16), SIZE_MAX - 15);
  EXPECT_EQ(ByteSize(Type::kC128, SIZE_MAX / 16 + 1), std::nullopt);
}

// Bulk tests cover the routine for every pair. This covers the typed way into it.
template <typename From, typename To>
void CheckConvert() {
  for (const std::uint64_t code : HardInputs(kPrimitiveTypeOf<From>, kPrimitiveTypeOf<To>)) {
    const Oracle oracle(kPrimitiveTypeOf<From>, kPrimitiveTypeOf<To>, code);
    const From from = FromBits<From>(code);
    for (int mode = 0; mode <= static_cast<int>(Rounding::kToOdd); ++mode) {
      for (const Overflow overflow : {Overflow::kDefault, Overflow::kSaturate}) {
        const auto rounding = static_cast<Rounding>(mode);
        ASSERT_EQ(ToBits(Convert<To>(from, rounding, overflow)), oracle.Result(rounding, overflow));
      }
    }
    const auto random = static_cast<std::uint16_t>(code * 40503);
    ASSERT_EQ(ToBits(ConvertStochastic<To>(from, random)),
              oracle.Result(Rounding::kStochastic, Overflow::kDefault, random));
  }
}

TEST(Convert, AgreesWithTheOracle) {
  CheckConvert<double, BFloat16>();
  CheckConvert<float, Float8E4M3FNUZ>();
  CheckConvert<float, Float16>();
  CheckConvert<float, Float8E4M3FN>();
  CheckConvert<BFloat16, float>();
  CheckConvert<std::int64_t, float>();
  CheckConvert<Float16, Int4>();
  CheckConvert<Float8E8M0FNU, double>();
  CheckConvert<double, std::uint64_t>();
}

template <typename T>
void CheckLimits(double max, double min, double least, double epsilon, int digits) {
  using Limits = std::numeric_limits<T>;
  SCOPED_TRACE(std::string(Name(kPrimitiveTypeOf<T>)));
  EXPECT_EQ(static_cast<double>(Limits::max()), max);
  EXPECT_EQ(static_cast<double>(Limits::lowest()),
            Limits::is_signed ? -max : (digits > 1 ? 0 : least));
  EXPECT_EQ(static_cast<double>(Limits::min()), min);
  EXPECT_EQ(static_cast<double>(Limits::denorm_min()), least);
  EXPECT_EQ(static_cast<double>(Limits::epsilon()), epsilon);
  EXPECT_EQ(Limits::digits, digits);
  EXPECT_EQ(Limits::max_exponent, std::ilogb(max) + 1);
  EXPECT_EQ(Limits::min_exponent, std::ilogb(min) + 1);
  EXPECT_EQ(Limits::max_exponent10, std::floor(std::log10(max)));
  EXPECT_EQ(Limits::min_exponent10, std::ceil(std::log10(min)));
  EXPECT_EQ(Limits::digits10, std::floor((digits - 1) * std::log10(2)));
  EXPECT_EQ(Limits::max_digits10, std::ceil(1 + digits * std::log10(2)));
  EXPECT_EQ(std::isinf(static_cast<double>(Limits::infinity())), Limits::has_infinity);
  EXPECT_EQ(std::isnan(static_cast<double>(Limits::quiet_NaN())), Limits::has_quiet_NaN);
}

TEST(Values, HaveThePublishedLimits) {
  CheckLimits<Float16>(65504, 0x1p-14, 0x1p-24, 0x1p-10, 11);
  CheckLimits<BFloat16>(0x1.fep127, 0x1p-126, 0x1p-133, 0x1p-7, 8);
  CheckLimits<Float8E5M2>(57344, 0x1p-14, 0x1p-16, 0.25, 3);
  CheckLimits<Float8E4M3>(240, 0x1p-6, 0x1p-9, 0.125, 4);
  CheckLimits<Float8E4M3FN>(448, 0x1p-6, 0x1p-9, 0.125, 4);
  CheckLimits<Float8E4M3B11FNUZ>(30, 0x1p-10, 0x1p-13, 0.125, 4);
  CheckLimits<Float8E5M2FNUZ>(57344, 0x1p-15, 0x1p-17, 0.25, 3);
  CheckLimits<Float8E4M3FNUZ>(240, 0x1p-7, 0x1p-10, 0.125, 4);
  CheckLimits<Float8E3M4>(15.5, 0.25, 0x1p-6, 0.0625, 5);
  CheckLimits<Float8E8M0FNU>(0x1p127, 0x1p-127, 0x1p-127, 1, 1);
  CheckLimits<Float8E5M3FNU>(114688, 0x1p-14, 0x1p-17, 0.125, 4);
  CheckLimits<Float6E2M3FN>(7.5, 1, 0.125, 0.125, 4);
  CheckLimits<Float6E3M2FN>(28, 0.25, 0.0625, 0.25, 3);
  CheckLimits<Float4E2M1FN>(6, 1, 0.5, 0.5, 2);
  static_assert(std::numeric_limits<Int4>::min() == Int4(-8));
  static_assert(std::numeric_limits<Int4>::max() == Int4(7) &&
                std::numeric_limits<Int4>::digits == 3);
  static_assert(std::numeric_limits<Int1>::min() == Int1(-1));
  static_assert(std::numeric_limits<Int1>::max() == Int1(0));
  static_assert(std::numeric_limits<UInt2>::max() == UInt2(3));
}

template <typename T>
void CheckOrderAndHash() {
  for (std::uint64_t i = 0; i < 256 * 256; ++i) {
    const T a = FromBits<T>(i % 256), b = FromBits<T>(i / 256);
    const auto x = static_cast<double>(a), y = static_cast<double>(b);
    ASSERT_TRUE((a == b) == (x == y) && (a != b) == (x != y) && (a < b) == (x < y) &&
                (a <= b) == (x <= y) && (a > b) == (x > y) && (a >= b) == (x >= y))
        << x << " and " << y;
    ASSERT_TRUE(a != b || std::hash<T>()(a) == std::hash<T>()(b));
  }
}

TEST(Values, CompareAndHashAsTheirDoublesDo) {
  CheckOrderAndHash<Float8E5M2>();
  CheckOrderAndHash<Float8E4M3FN>();
  CheckOrderAndHash<Float8E4M3FNUZ>();
  CheckOrderAndHash<Float8E8M0FNU>();
  CheckOrderAndHash<Float8E5M3FNU>();
  CheckOrderAndHash<Float4E2M1FN>();
  CheckOrderAndHash<Int4>();
  CheckOrderAndHash<UInt2>();
  const std::unordered_set<Float16, absl::Hash<Float16>> set = {Float16(0.0), Float16(-0.0),
                                                                Float16(1)};
  EXPECT_EQ(set.size(), 2u);
}

template <typename T, typename Number>
bool ComparesAsDoubles(T a, Number b) {
  const auto x = static_cast<double>(a), y = static_cast<double>(b);
  return (a == b) == (x == y) && (a != b) == (x != y) && (a < b) == (x < y) &&
         (a <= b) == (x <= y) && (a > b) == (x > y) && (a >= b) == (x >= y) &&
         (b == a) == (y == x) && (b < a) == (y < x) && (b >= a) == (y >= x);
}

template <typename T>
void CheckBesideBuiltInNumbers() {
  for (const std::uint64_t code : HardInputs(kPrimitiveTypeOf<T>, Type::kF32)) {
    const T a = FromBits<T>(code);
    const auto x = static_cast<double>(a);
    for (const double y : {x, -x, std::nextafter(x, 1e300), std::nextafter(x, -1e300), 1e300,
                           double{NAN}, double{INFINITY}}) {
      ASSERT_TRUE(ComparesAsDoubles(a, y) && ComparesAsDoubles(a, Convert<float>(y)))
          << a << ' ' << y;
    }
    for (const int step : {-1, 0, 1}) {
      ASSERT_TRUE(ComparesAsDoubles(a, std::int64_t{Convert<int>(a)} + step)) << a;
    }
    if constexpr (IsFloat(kPrimitiveTypeOf<T>)) {
      ASSERT_TRUE(isnan(a) == std::isnan(x) && isinf(a) == std::isinf(x) &&
                  isfinite(a) == std::isfinite(x) && signbit(a) == std::signbit(x) &&
                  !signbit(abs(a)))
          << code;
      ASSERT_TRUE(std::isnan(x) ? isnan(abs(a)) : abs(a) == std::abs(x)) << code;
    }
  }
}

static_assert(Float16(0.1f) != 0.1f && Float16(0.5f) == 0.5 && 0 < Int4(3) &&
              abs(BFloat16(-2)) == 2);
static_assert(BFloat16(0x1p62) < (std::int64_t{1} << 62) + 1);

TEST(Values, CompareWithBuiltInNumbersAndHaveTheFunctionsOfCmath) {
  CheckBesideBuiltInNumbers<Float16>();
  CheckBesideBuiltInNumbers<BFloat16>();
  CheckBesideBuiltInNumbers<Float8E4M3FN>();
  CheckBesideBuiltInNumbers<Float8E4M3FNUZ>();
  CheckBesideBuiltInNumbers<Float8E8M0FNU>();
  CheckBesideBuiltInNumbers<Float8E5M3FNU>();
  CheckBesideBuiltInNumbers<Float4E2M1FN>();
  CheckBesideBuiltInNumbers<Int4>();
}

TEST(Values, Print) {
  std::ostringstream text;
  text << Float8E4M3FN(0.3) << ' ' << Int4(-3) << ' ' << Float16(-1e9) << ' ' << Type::kBF16;
  EXPECT_EQ(text.str(), "0.3125 -3 -inf bf16");
}

}  // namespace
}  // namespace numcast::test
