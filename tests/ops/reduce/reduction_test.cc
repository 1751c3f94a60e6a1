#include "numcast/reduction.h"

#include <gtest/gtest.h>

#include <bitset>
#include <cmath>
#include <limits>
#include <string>

#include "numcast/backend.h"
#include "numcast/relational.h"
#include "ops/elementwise/reference.h"
#include "ops/elementwise/scalar_calls.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

using R = Reduction;

struct Reducer {
  R reduction;
  std::string name;
  absl::Status (*run)(ArrayView, MutableArrayView);
};

// Gives the functions that return their result the shape of the others.
template <typename T, absl::StatusOr<T> (*kFunction)(ArrayView)>
absl::Status Stored(ArrayView x, MutableArrayView out) {
  const absl::StatusOr<T> result = kFunction(x);
  if (!result.ok()) return result.status();
  const Bytes bytes = Encode(out.encoding, {*result});
  std::copy(bytes.begin(), bytes.end(), out.bytes.begin());
  return absl::OkStatus();
}

const Reducer kReducers[kReductions] = {
    {R::kMin, "ReduceMin", ReduceMin},
    {R::kMax, "ReduceMax", ReduceMax},
    {R::kMaxMagnitude, "ReduceMaxMagnitude", ReduceMaxMagnitude},
    {R::kSum, "ReduceSum", ReduceSum},
    {R::kAnd, "ReduceAnd", ReduceAnd},
    {R::kOr, "ReduceOr", ReduceOr},
    {R::kXor, "ReduceXor", ReduceXor},
    {R::kCountSetBits, "CountSetBits", Stored<u64, CountSetBits>},
    {R::kAny, "Any", Stored<bool, Any>},
    {R::kAll, "All", Stored<bool, All>},
};

bool Takes(R reduction, Type type) {
  if (IsComplex(type)) return reduction == R::kSum;
  return !IsFloat(type) || reduction <= R::kSum;
}

Type ResultType(R reduction, Type type) {
  if (reduction >= R::kAny) return Type::kPred;
  if (reduction == R::kMaxMagnitude && IsSignedInteger(type)) {
    return PrimitiveTypeFromName("u" + std::to_string(BitWidth(type))).value_or(Type{});
  }
  if (reduction != R::kSum && reduction != R::kCountSetBits) return type;
  if (IsFloat(PartType(type))) return IsComplex(type) ? Type::kC128 : Type::kF64;
  return reduction == R::kSum && IsSignedInteger(type) ? Type::kS64 : Type::kU64;
}

u64 CodeOf(Type type, double value) {
  const u64 code = std::isnan(value) ? 0x7ff8000000000000 : __builtin_bit_cast(u64, value);
  return type == Type::kF64 ? code : Oracle(Type::kF64, type, code).Result();
}

Codes ReferenceFloatSum(Type type, const Codes& codes) {
  std::vector<double> sums(32, codes.empty() ? 0.0 : -0.0);
  for (std::size_t i = 0; i < codes.size(); ++i)
    sums[i % 32] += FloatValue(PartType(type), codes[i]);
  while (sums.size() > (IsComplex(type) ? 2 : 1)) {
    const std::size_t half = sums.size() / 2;
    for (std::size_t i = 0; i < half; ++i) sums[i] += sums[half + i];
    sums.resize(half);
  }
  Codes results;
  for (const double sum : sums) results.push_back(CodeOf(Type::kF64, sum));
  return results;
}

u64 ReferenceFloatExtreme(R reduction, Type type, const Codes& codes) {
  if (codes.empty()) {
    if (reduction == R::kMaxMagnitude || (reduction == R::kMax && !HasSign(type))) return 0;
    const double infinity = reduction == R::kMin ? HUGE_VAL : -HUGE_VAL;
    return Oracle(Type::kF64, type, __builtin_bit_cast(u64, infinity))
        .Result(Rounding::kDefault, HasInfinity(type) ? Overflow::kDefault : Overflow::kSaturate);
  }
  const auto order = [&](u64 code) {
    const double x = FloatValue(type, code);
    return std::pair(reduction == R::kMaxMagnitude ? std::abs(x) : x, !std::signbit(x));
  };
  u64 best = codes[0];
  for (const u64 code : codes) {
    if (std::isnan(order(code).first)) return CodeOf(type, NAN);
    if (reduction == R::kMin ? order(code) < order(best) : order(code) > order(best)) best = code;
  }
  return reduction == R::kMaxMagnitude && HasSign(type) ? best & AllOnes(type) / 2 : best;
}

u64 ReferenceOfIntegers(R reduction, Type type, const Codes& codes) {
  const u64 all = AllOnes(type);
  const Wide lowest = IsSignedInteger(type) ? -Wide{all / 2} - 1 : 0;
  Wide result = 0;
  if (reduction == R::kMin) result = lowest + all;
  if (reduction == R::kMax) result = lowest;
  if (reduction == R::kAnd || reduction == R::kAll) result = -1;
  for (const u64 code : codes) {
    const Wide x = IntegerValue(type, code);
    switch (reduction) {
      case R::kMin:
        result = std::min(result, x);
        break;
      case R::kMax:
        result = std::max(result, x);
        break;
      case R::kMaxMagnitude:
        result = std::max({result, x, -x});
        break;
      case R::kSum:
        result += x;
        break;
      case R::kAnd:
        result &= x;
        break;
      case R::kOr:
        result |= x;
        break;
      case R::kXor:
        result ^= x;
        break;
      case R::kCountSetBits:
        result += std::bitset<64>(code).count();
        break;
      case R::kAny:
        result = result != 0 || code > all / 2;
        break;
      case R::kAll:
        result = result != 0 && code > all / 2;
        break;
    }
  }
  return static_cast<u64>(result) & AllOnes(ResultType(reduction, type));
}

Codes Reference(R reduction, Type type, const Codes& codes) {
  if (!IsFloat(PartType(type))) return {ReferenceOfIntegers(reduction, type, codes)};
  if (reduction == R::kSum) return ReferenceFloatSum(type, codes);
  return {ReferenceFloatExtreme(reduction, type, codes)};
}

// Every reduction of these codes, in a random layout that ends at a guard page.
void CheckAll(Type type, const Codes& codes, std::mt19937_64& random) {
  static const GuardedBuffer buffer(1 << 20);
  const Encoding encoding = RandomEncoding(type, random);
  const Bytes bytes = EncodeDirty(encoding, codes, random);
  const absl::Span<std::byte> place = buffer.Back(bytes.size() + (random() % 4 == 0 ? 1 : 0));
  std::copy(bytes.begin(), bytes.end(), place.begin());
  const ArrayView x(encoding, place, codes.size() / (IsComplex(type) ? 2 : 1));
  for (const Reducer& reducer : kReducers) {
    if (!Takes(reducer.reduction, type)) continue;
    const Encoding out = RandomEncoding(ResultType(reducer.reduction, type), random);
    const Bytes expected = Encode(out, Reference(reducer.reduction, type, codes));
    ForEachBackend([&] {
      Bytes actual(expected.size(), std::byte{0xff});
      const HostileFloatMode hostile;
      ASSERT_TRUE(IsOk(reducer.run(x, {out, absl::MakeSpan(actual), 1})));
      EXPECT_TRUE(SameBytes(actual, expected))
          << reducer.name << " of " << x.count << " " << ToString(encoding);
    });
  }
}

TEST(Reduction, FindsOneValueAnywhereAmongOthers) {
  std::mt19937_64 random(1);
  for (const Type type : kAllPrimitiveTypes) {
    CheckAll(type, {}, random);
    for (int trial = 0; trial < 150; ++trial) {
      if (ThinnedOut()) continue;
      // The long ones have several pieces, and a head that is split off to align them.
      const std::size_t count = trial < 4 ? CountBeyond(1100000, type, random)
                                          : 1 + random() % (trial % 2 == 0 ? 70 : 1200);
      const Codes two = RandomCodes(type, 2, random);
      Codes codes(count * two.size() / 2, two[0]);
      const std::size_t from_edge = random() % std::min<std::size_t>(codes.size(), 5);
      codes[Pick<std::size_t>({from_edge, codes.size() - 1 - from_edge, random() % codes.size()},
                              random)] = two[1];
      CheckAll(type, codes, random);
    }
  }
}

TEST(Reduction, AgreesWithTheReferenceOnMixedValues) {
  std::mt19937_64 random(2);
  for (const Type type : kAllPrimitiveTypes) {
    for (const std::size_t count : {1u, 2u, 31u, 33u, 64u, 255u, 700u, 1031u, 5000u, 9001u}) {
      Codes codes = RandomCodes(type, count, random);
      CheckAll(type, codes, random);
      if (!IsFloat(PartType(type))) continue;
      // Finite values of similar size, whose sum depends on the order if they are precise enough.
      for (u64& code : codes) {
        const double value =
            std::ldexp(static_cast<double>(random()), -63 - static_cast<int>(random() % 32));
        code = CodeOf(PartType(type), random() % 2 == 0 && HasSign(type) ? -value : value);
      }
      CheckAll(type, codes, random);
    }
  }
}

// Reduces one batch for each pair. The scalar back end has no batches, and gets just the pair.
void CheckPairs(const Reducer& reducer, Type type, const std::vector<std::pair<u64, u64>>& pairs) {
  const Encoding encoding(type, ByteOrder::kLittle, Packing::kOnePerByte);
  const auto size = static_cast<std::size_t>(StorageBits(encoding)) / 8;
  const Encoding out(ResultType(reducer.reduction, type), ByteOrder::kLittle, Packing::kOnePerByte);
  Codes results;
  for (const auto& [a, b] : pairs) results.push_back(Reference(reducer.reduction, type, {a, b})[0]);
  const Bytes expected = Encode(out, results);
  const std::size_t out_size = expected.size() / pairs.size();
  // The batch's other places repeat a value, or hold zeros where a repeat would count.
  const bool counts = reducer.reduction == R::kSum || reducer.reduction == R::kXor ||
                      reducer.reduction == R::kCountSetBits;
  const u64 neutral = IsFloat(type) && HasNegativeZero(type) ? AllOnes(type) / 2 + 1 : 0;
  ForEachBackend([&] {
    const std::size_t count = ActiveBackend() == Backend::kScalar ? 2 : 64;
    Bytes actual(expected.size());
    std::byte batch[128];
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto put = [&](std::size_t place, u64 code) {
        batch[place * size + size - 1] = static_cast<std::byte>(code >> 8);
        batch[place * size] = static_cast<std::byte>(code);
      };
      for (std::size_t k = 0; k < count; ++k) put(k, counts ? neutral : pairs[i].first);
      put(i % count, pairs[i].first);
      put((i + 1) % count, pairs[i].second);
      const absl::Span<std::byte> result(&actual[i * out_size], out_size);
      ASSERT_TRUE(reducer.run({encoding, batch, count}, {out, result, 1}).ok());
    }
    EXPECT_TRUE(SameBytes(actual, expected)) << reducer.name << " of " << Name(type);
  });
}

TEST(Reduction, AgreesWithTheReferenceOnAllPairsOfBytesAndAll16BitValues) {
  for (const Type type : TypesWhere([](Type t) { return BitWidth(t) <= 16; })) {
    std::vector<std::pair<u64, u64>> pairs;
    for (const u64 a : AllCodes(type)) {
      if (BitWidth(type) == 16) pairs.emplace_back(a, a);
      for (u64 b = 0; b <= a && BitWidth(type) <= 8; ++b) pairs.emplace_back(a, b);
    }
    for (const Reducer& reducer : kReducers) {
      // e8m0 has no zero to pad a sum with.
      const bool can_pad = type != Type::kF8E8M0FNU || reducer.reduction != R::kSum;
      if (Takes(reducer.reduction, type) && can_pad && !ThinnedOut())
        CheckPairs(reducer, type, pairs);
    }
  }
}

// The processor's minimum and maximum treat these by their order, so each takes every place.
TEST(Reduction, FindsZerosSubnormalsAndNansInEveryPlace) {
  std::mt19937_64 random(4);
  for (const Type type : {Type::kF32, Type::kF64}) {
    const u64 sign = AllOnes(type) / 2 + 1;
    const Codes specials = {0, sign, 1, sign + 1, CodeOf(type, HUGE_VAL) + 1, AllOnes(type)};
    for (const u64 common : specials) {
      for (const u64 single : specials) {
        for (std::size_t place = 0; place < 64; ++place) {
          if (ThinnedOut()) continue;
          Codes codes(64, common);
          codes[place] = single;
          CheckAll(type, codes, random);
        }
      }
    }
  }
}

TEST(Reduction, AddsFloatsInTheDocumentedOrder) {
  // Left to right the first 1 is lost and the last kept. Here 2^53 cancels before either meets it.
  std::vector<double> values(64);
  values[0] = 0x1p53;
  values[1] = values[33] = 1;
  values[16] = -0x1p53;
  ForEachBackend([&] {
    double sum[1];
    ASSERT_TRUE(IsOk(ReduceSum(values, sum)));
    EXPECT_EQ(sum[0], 2);
  });
}

TEST(Reduction, OutputMayLieInTheInput) {
  std::vector<std::int32_t> values(1000, 3);
  values[700] = -9;
  ASSERT_TRUE(IsOk(ReduceMin(values, absl::MakeSpan(values).first(1))));
  EXPECT_EQ(values[0], -9);
}

template <typename T>
void CheckScalarForms() {
  const Type type = kPrimitiveTypeOf<T>;
  std::mt19937_64 random(3);
  for (std::size_t trial = 0; trial < 400; ++trial) {
    Codes codes = RandomCodes(type, trial < 100 ? trial : 2, random);
    const auto is_special = [&](u64 code) {
      return IsFloat(type) && !std::isfinite(FloatValue(type, code));
    };
    if (trial < 100)
      codes.erase(std::remove_if(codes.begin(), codes.end(), is_special), codes.end());
    T values[100] = {};
    for (std::size_t i = 0; i < codes.size(); ++i) values[i] = FromBits<T>(codes[i]);
    for (const Reducer& reducer : kReducers) {
      if (!Takes(reducer.reduction, type)) continue;
      EXPECT_EQ(CallReduction(reducer.reduction, values, codes.size()),
                Reference(reducer.reduction, type, codes)[0])
          << reducer.name << " of " << codes.size() << " " << Name(type);
    }
    if (codes.size() != 2) continue;
    EXPECT_EQ(ToBits(Minimum(values[0], values[1])), Reference(R::kMin, type, codes)[0]);
    EXPECT_EQ(ToBits(Maximum(values[0], values[1])), Reference(R::kMax, type, codes)[0]);
  }
}

TEST(Reduction, ScalarFormsAgreeWithTheReference) {
  CheckScalarForms<bool>();
  CheckScalarForms<Int4>();
  CheckScalarForms<std::int64_t>();
  CheckScalarForms<Float8E4M3FNUZ>();
  CheckScalarForms<double>();
}

constexpr float kBlock[] = {1, -3, 2};
constexpr std::int8_t kLowest[] = {-128};
static_assert(ReduceMaxMagnitude(kBlock, 3) == 3 && ReduceSum(kBlock, 3) == 0);
static_assert(ReduceMin(kBlock, 0) == std::numeric_limits<float>::infinity());
static_assert(ReduceMaxMagnitude(kLowest, 1) == 128 && ReduceSum(kLowest, 1) == -128);
static_assert(SignBit(Minimum(0.0, -0.0)) && !SignBit(Maximum(-0.0, 0.0)));

TEST(Reduction, AcceptsExactlyTheDocumentedTypes) {
  const Bytes input(16);
  const Bytes untouched(16, std::byte{0x5a});
  for (const Reducer& reducer : kReducers) {
    for (const Type type : kAllPrimitiveTypes) {
      const Type result = ResultType(reducer.reduction, type);
      for (const Type out : kAllPrimitiveTypes) {
        if (reducer.reduction >= R::kCountSetBits && out != result) continue;
        Bytes output = untouched;
        const absl::Status status = reducer.run({type, input, 1}, {out, absl::MakeSpan(output), 1});
        ASSERT_EQ(status.ok(), Takes(reducer.reduction, type) && out == result) << status;
        if (status.ok()) continue;
        ASSERT_TRUE(IsInvalid(status, reducer.name + "(" + std::string(Name(type)) + ")"));
        ASSERT_EQ(output, untouched);
      }
    }
  }
}

TEST(Reduction, NamesTheCauseOfAnError) {
  std::vector<float> floats(2, 7);
  float one[1];
  EXPECT_TRUE(IsInvalid(ReduceSum(floats, one), "ReduceSum(f32) into f32: the output must be f64"));
  EXPECT_TRUE(IsInvalid(ReduceMax(floats, floats), "the output must have 1 element, not 2"));
  EXPECT_TRUE(IsInvalid(ReduceMax(floats, {Type::kF32, {}, 1}),
                        "the output: 1 elements of f32 need 4 bytes"));
  EXPECT_TRUE(IsInvalid(Any(floats), "Any(f32): it takes integers and pred"));
  EXPECT_TRUE(IsInvalid(CountSetBits({Type::kU4, Hex("00"), 3}), "need 2 bytes"));
}

}  // namespace
}  // namespace numcast::test
