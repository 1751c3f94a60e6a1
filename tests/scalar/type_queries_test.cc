// NativeType, VisitType, KeepsEveryValue and CommonType.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <memory>
#include <type_traits>
#include <utility>

#include "numcast/core.h"
#include "support/oracle.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;

static_assert(std::is_same_v<NativeType<Type::kPred>, bool>);
static_assert(std::is_same_v<NativeType<Type::kS64>, std::int64_t>);
static_assert(std::is_same_v<NativeType<Type::kU8>, std::uint8_t>);
static_assert(std::is_same_v<NativeType<Type::kU4>, UInt4>);
static_assert(std::is_same_v<NativeType<Type::kBF16>, BFloat16>);
static_assert(std::is_same_v<NativeType<Type::kC32>, Complex32>);
static_assert(std::is_same_v<NativeType<Type::kC128>, std::complex<double>>);
static_assert(VisitType(Type::kC64, [](auto type) { return sizeof(NativeType<type>); }) == 8u);

TEST(VisitType, CallsOnceWithTheTypeThatItIsGiven) {
  int calls = 0;
  const auto count = [&calls](auto) { ++calls; };
  const auto stored = [](auto type) { return kPrimitiveTypeOf<NativeType<type>>; };
  for (const Type type : kAllPrimitiveTypes) {
    EXPECT_EQ(VisitType(type, stored), type);
    EXPECT_TRUE(VisitType(type, count));
  }
  for (const Type invalid : {Type{0}, Type{kAllPrimitiveTypes.size() + 1}, Type{255}}) {
    EXPECT_EQ(VisitType(invalid, stored), std::nullopt);
    EXPECT_FALSE(VisitType(invalid, count));
  }
  EXPECT_EQ(calls, static_cast<int>(kAllPrimitiveTypes.size()));
  EXPECT_EQ(**VisitType(Type::kS4, [](auto type) { return std::make_unique<int>(BitWidth(type)); }),
            4);
}

// By the oracle. A value is the same if it lies between the same two doubles, which tells zeros of
// two signs apart, and if it comes back, which tells wide integers apart.
bool KeepsByOracle(Type from, Type to, std::uint64_t code) {
  const auto as_double = [](Type type, std::uint64_t bits, Rounding mode) {
    return Oracle(type, Type::kF64, bits).Result(mode);
  };
  const std::uint64_t result = Oracle(from, to, code).Result();
  const std::uint64_t before = as_double(from, code, Rounding::kToOdd);
  const std::uint64_t after = as_double(to, result, Rounding::kToOdd);
  if (std::isnan(FromBits<double>(before))) return std::isnan(FromBits<double>(after));
  return before == after && Oracle(to, from, result).Result() == Oracle(from, from, code).Result();
}

// Every code of a source of up to 16 bits, and the hard ones of a wider source.
bool KeepsByExhaustion(Type from, Type to) {
  if (IsComplex(from) && !IsComplex(to)) return false;
  static std::map<std::pair<Type, Type>, bool> known;
  const auto [entry, is_new] = known.try_emplace({PartType(from), PartType(to)});
  if (is_new) {
    std::vector<std::uint64_t> codes = HardInputs(PartType(from), PartType(to));
    // These stay when the others are thinned out.
    codes.insert(codes.end(), {1, MaxBits(from), MaxBits(from) - 1, LowestBits(from)});
    entry->second = std::all_of(codes.begin(), codes.end(), [&](std::uint64_t code) {
      return KeepsByOracle(PartType(from), PartType(to), code);
    });
  }
  return entry->second;
}

TEST(KeepsEveryValue, AgreesWithExhaustion) {
  for (const Type from : kAllPrimitiveTypes) {
    for (const Type to : kAllPrimitiveTypes) {
      EXPECT_EQ(KeepsEveryValue(from, to), KeepsByExhaustion(from, to)) << from << " to " << to;
    }
    EXPECT_FALSE(KeepsEveryValue(from, Type{0}) || KeepsEveryValue(Type{200}, from));
  }
}

TEST(CommonType, IsTheNarrowestThatHoldsBoth) {
  for (const Type a : kAllPrimitiveTypes) {
    for (const Type b : kAllPrimitiveTypes) {
      const auto holds = [&](Type type) {
        return KeepsByExhaustion(a, type) && KeepsByExhaustion(b, type);
      };
      const std::optional<Type> common = CommonType(a, b);
      EXPECT_TRUE(common == CommonType(b, a) && (!common || holds(*common))) << a << " and " << b;
      for (const Type other : kAllPrimitiveTypes) {
        EXPECT_FALSE((!common || BitWidth(other) < BitWidth(*common)) && holds(other))
            << a << " and " << b << " fit " << other;
      }
    }
    EXPECT_EQ(CommonType(a, a), a);
  }
}

static_assert(KeepsEveryValue(Type::kU8, Type::kBF16) && !KeepsEveryValue(Type::kS16, Type::kF16));
static_assert(CommonType(Type::kF16, Type::kBF16) == Type::kF32);

TEST(CommonType, BreaksTiesAsDocumented) {
  EXPECT_EQ(CommonType(Type::kS8, Type::kU8), Type::kS16);
  EXPECT_EQ(CommonType(Type::kPred, Type::kU1), Type::kU1);
  EXPECT_EQ(CommonType(Type::kF8E4M3FN, Type::kF8E5M2), Type::kF16);
  EXPECT_EQ(CommonType(Type::kF6E2M3FN, Type::kF6E3M2FN), Type::kF8E4M3FN);
  EXPECT_EQ(CommonType(Type::kC32, Type::kS32), Type::kC128);
  EXPECT_EQ(CommonType(Type::kC32, Type::kBC32), Type::kC64);
  EXPECT_EQ(CommonType(Type::kF8E5M3FNU, Type::kS2), Type::kBF16);
  EXPECT_EQ(CommonType(Type::kS64, Type::kU64), std::nullopt);
  EXPECT_EQ(CommonType(Type{0}, Type{0}), std::nullopt);
}

}  // namespace
}  // namespace numcast::test
