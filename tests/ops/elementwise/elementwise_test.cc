#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "numcast/backend.h"
#include "numcast/bitwise.h"
#include "numcast/relational.h"
#include "ops/elementwise/reference.h"
#include "ops/elementwise/scalar_calls.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

enum Family { kLogic, kCount, kShift, kCompare, kClass, kChoice };
using Views = std::vector<ArrayView>;
using In = ArrayView;
using Out = MutableArrayView;

struct Operation {
  BitOp op;
  std::string name;
  Family family;
  std::size_t arity;
  std::function<absl::Status(const Views&, Out)> run;
};

Operation Unary(BitOp op, const char* name, Family family, absl::Status (*f)(In, Out)) {
  return {op, name, family, 1, [f](const Views& x, Out out) { return f(x[0], out); }};
}
Operation Binary(BitOp op, const char* name, Family family, absl::Status (*f)(In, In, Out)) {
  return {op, name, family, 2, [f](const Views& x, Out out) { return f(x[0], x[1], out); }};
}
Operation Ternary(BitOp op, const char* name, Family family, absl::Status (*f)(In, In, In, Out)) {
  return {op, name, family, 3, [f](const Views& x, Out out) { return f(x[0], x[1], x[2], out); }};
}

const Operation kOperations[kBitOps] = {
    Binary(BitOp::kBitwiseAnd, "BitwiseAnd", kLogic, BitwiseAnd),
    Binary(BitOp::kBitwiseOr, "BitwiseOr", kLogic, BitwiseOr),
    Binary(BitOp::kBitwiseXor, "BitwiseXor", kLogic, BitwiseXor),
    Unary(BitOp::kBitwiseNot, "BitwiseNot", kLogic, BitwiseNot),
    Unary(BitOp::kPopulationCount, "PopulationCount", kCount, PopulationCount),
    Unary(BitOp::kCountLeadingZeros, "CountLeadingZeros", kCount, CountLeadingZeros),
    Unary(BitOp::kCountTrailingZeros, "CountTrailingZeros", kCount, CountTrailingZeros),
    Binary(BitOp::kShiftLeft, "ShiftLeft", kShift, ShiftLeft),
    Binary(BitOp::kShiftRightLogical, "ShiftRightLogical", kShift, ShiftRightLogical),
    Binary(BitOp::kShiftRightArithmetic, "ShiftRightArithmetic", kShift, ShiftRightArithmetic),
    Binary(BitOp::kRotateLeft, "RotateLeft", kShift, RotateLeft),
    Binary(BitOp::kRotateRight, "RotateRight", kShift, RotateRight),
    Binary(BitOp::kIsEqual, "IsEqual", kCompare, IsEqual),
    Binary(BitOp::kIsNotEqual, "IsNotEqual", kCompare, IsNotEqual),
    Binary(BitOp::kIsGreater, "IsGreater", kCompare, IsGreater),
    Binary(BitOp::kIsGreaterEqual, "IsGreaterEqual", kCompare, IsGreaterEqual),
    Binary(BitOp::kIsLess, "IsLess", kCompare, IsLess),
    Binary(BitOp::kIsLessEqual, "IsLessEqual", kCompare, IsLessEqual),
    Binary(BitOp::kIsLessGreater, "IsLessGreater", kCompare, IsLessGreater),
    Binary(BitOp::kIsOrdered, "IsOrdered", kCompare, IsOrdered),
    Binary(BitOp::kIsUnordered, "IsUnordered", kCompare, IsUnordered),
    Unary(BitOp::kIsFinite, "IsFinite", kClass, IsFinite),
    Unary(BitOp::kIsInf, "IsInf", kClass, IsInf),
    Unary(BitOp::kIsNaN, "IsNaN", kClass, IsNaN),
    Unary(BitOp::kIsNormal, "IsNormal", kClass, IsNormal),
    Unary(BitOp::kSignBit, "SignBit", kClass, SignBit),
    Ternary(BitOp::kSelect, "Select", kChoice, Select),
    Ternary(BitOp::kBitSelect, "BitSelect", kChoice, BitSelect),
};

bool Takes(const Operation& operation, Type type) {
  switch (operation.family) {
    case kLogic:
      return IsInteger(type) || type == Type::kPred;
    case kCount:
    case kShift:
      return IsInteger(type);
    case kCompare:
      return !IsComplex(type);
    case kClass:
      return IsFloat(type);
    default:
      return true;
  }
}

bool IsPredicate(const Operation& operation) {
  return operation.family == kCompare || operation.family == kClass;
}

bool IsMaskFor(Type mask, Type values) {
  return IsInteger(mask) &&
         (BitWidth(mask) == BitWidth(values) || (BitWidth(mask) == 8 && BitWidth(values) < 8));
}

bool Writes(const Operation& operation, Type type, Type out) {
  if (IsPredicate(operation)) {
    return out == Type::kPred || (IsSignedInteger(out) && IsMaskFor(out, type));
  }
  return out == type || (operation.family == kCount && out == Type::kU8);
}

std::vector<Type> OutputTypes(const Operation& operation, Type type) {
  return TypesWhere([&](Type out) { return Writes(operation, type, out); });
}

// Builds the result bit by bit.
u64 ReferenceShift(BitOp op, Type type, u64 code, u64 count_code) {
  const int width = BitWidth(type);
  const Wide count = IntegerValue(type, count_code);
  const bool rotates = op == BitOp::kRotateLeft || op == BitOp::kRotateRight;
  const bool left = op == BitOp::kShiftLeft || op == BitOp::kRotateLeft;
  const u64 fill = op == BitOp::kShiftRightArithmetic ? code >> (width - 1) : 0;
  u64 result = 0;
  for (int bit = 0; bit < width; ++bit) {
    Wide source = left ? bit - count : bit + count;
    if (rotates) source = (source % width + width) % width;
    const bool inside = source >= 0 && source < width && (rotates || count >= 0);
    result |= (inside ? code >> static_cast<int>(source) & 1 : fill) << bit;
  }
  return result;
}

u64 ReferenceCount(BitOp op, int width, u64 code) {
  std::string digits;
  for (int bit = 0; bit < width; ++bit) digits += (code >> bit & 1) != 0 ? '1' : '0';
  if (op == BitOp::kCountLeadingZeros) std::reverse(digits.begin(), digits.end());
  if (op != BitOp::kPopulationCount) return (digits + '1').find('1');
  return static_cast<u64>(std::count(digits.begin(), digits.end(), '1'));
}

template <typename Number>
bool ReferenceComparison(BitOp op, Number x, Number y) {
  switch (op) {
    case BitOp::kIsEqual:
      return x == y;
    case BitOp::kIsNotEqual:
      return x != y;
    case BitOp::kIsGreater:
      return x > y;
    case BitOp::kIsGreaterEqual:
      return x >= y;
    case BitOp::kIsLess:
      return x < y;
    case BitOp::kIsLessEqual:
      return x <= y;
    case BitOp::kIsLessGreater:
      return x < y || x > y;
    case BitOp::kIsOrdered:
      return x <= y || x >= y;
    default:
      return !(x <= y || x >= y);
  }
}

bool ReferenceClass(BitOp op, Type type, u64 code) {
  const double x = FloatValue(type, code);
  if (op == BitOp::kIsFinite) return std::isfinite(x);
  if (op == BitOp::kIsInf) return std::isinf(x);
  if (op == BitOp::kIsNaN) return std::isnan(x);
  if (op == BitOp::kSignBit) return std::signbit(x);
  const int least_exponent = (type == Type::kF8E8M0FNU ? 0 : 1) - ExponentBias(type);
  return std::isfinite(x) && std::abs(x) >= std::ldexp(1.0, least_exponent);
}

// For a real type. Predicates give 0 or 1, and so is Select's c.
u64 Reference(const Operation& operation, Type type, u64 a, u64 b, u64 c) {
  const BitOp op = operation.op;
  if (operation.family == kCount) return ReferenceCount(op, BitWidth(type), a);
  if (operation.family == kShift) return ReferenceShift(op, type, a, b);
  if (operation.family == kClass) return ReferenceClass(op, type, a);
  if (operation.family == kCompare) {
    return IsFloat(type) ? ReferenceComparison(op, FloatValue(type, a), FloatValue(type, b))
                         : ReferenceComparison(op, IntegerValue(type, a), IntegerValue(type, b));
  }
  switch (op) {
    case BitOp::kBitwiseAnd:
      return a & b;
    case BitOp::kBitwiseOr:
      return a | b;
    case BitOp::kBitwiseXor:
      return a ^ b;
    case BitOp::kBitwiseNot:
      return AllOnes(type) - a;
    case BitOp::kSelect:
      return c != 0 ? b : a;
    default:
      return (a & ~c) | (b & c);
  }
}

// An operand of one element is broadcast. A complex element has two codes.
struct Operand {
  Encoding encoding;
  Codes codes;

  std::size_t parts() const { return IsComplex(encoding.type) ? 2 : 1; }
  std::size_t count() const { return codes.size() / parts(); }
  u64 At(std::size_t i, std::size_t part) const {
    return codes[(count() == 1 ? 0 : i) * parts() + part % parts()];
  }
};
using Operands = std::vector<Operand>;

Codes Expected(const Operation& operation, const Operands& x, Type out, std::size_t count) {
  Codes results;
  const Type type = PartType(x[0].encoding.type);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t part = 0; part < x[0].parts(); ++part) {
      u64 c = x.back().At(i, part);
      if (operation.op == BitOp::kSelect) c >>= BitWidth(x[2].encoding.type) - 1;
      const u64 result =
          Reference(operation, type, x[0].At(i, part), x[1 % x.size()].At(i, part), c);
      results.push_back(IsPredicate(operation) ? result * AllOnes(out) : result);
    }
  }
  return results;
}

// Every value up to 16 bits, every pair up to 8, and edges beyond. A third operand is random.
Operands AllCases(const Operation& operation, Type type) {
  Operands x(operation.arity, {type, {}});
  if (operation.arity == 1) {
    x[0].codes = BitWidth(type) <= 16 ? AllCodes(type) : EdgeCodes(type);
    return x;
  }
  if (operation.op == BitOp::kSelect) x[2].encoding = Type::kPred;
  std::mt19937_64 random(1);
  const Codes values = EdgeCodes(type);
  for (const u64 a : values) {
    for (const u64 b : values) {
      x[0].codes.push_back(a);
      x[1].codes.push_back(b);
      if (operation.arity == 3) x[2].codes.push_back(random() & AllOnes(x[2].encoding.type));
    }
  }
  return x;
}

std::string Describe(const Operation& operation, const Operands& x, Encoding out) {
  std::string text = operation.name;
  for (const Operand& operand : x) {
    text += ", " + std::to_string(operand.count()) + " " + ToString(operand.encoding);
  }
  return text + ", into " + ToString(out);
}

void CheckEachOutputType(const Operation& operation, const Operands& x) {
  const std::size_t count = x[0].count();
  std::vector<Bytes> storage;
  Views views;
  for (const Operand& operand : x) {
    views.emplace_back(operand.encoding,
                       storage.emplace_back(Encode(operand.encoding, operand.codes)),
                       operand.count());
  }
  for (const Type out : OutputTypes(operation, x[0].encoding.type)) {
    SCOPED_TRACE(Describe(operation, x, out));
    const Bytes expected = Encode(out, Expected(operation, x, out, count));
    ForEachBackend([&] {
      Bytes actual(expected.size(), std::byte{0x5a});
      const HostileFloatMode hostile;
      std::feclearexcept(FE_ALL_EXCEPT);
      ASSERT_TRUE(IsOk(operation.run(views, {out, absl::MakeSpan(actual), count})));
      EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
      EXPECT_TRUE(SameBytes(actual, expected));
    });
  }
}

TEST(Elementwise, AgreesWithTheReferenceOnAllValues) {
  for (const Operation& operation : kOperations) {
    for (const Type type :
         TypesWhere([&](Type t) { return Takes(operation, t) && !IsComplex(t); })) {
      if (!ThinnedOut()) CheckEachOutputType(operation, AllCases(operation, type));
    }
  }
}

// A broadcast count has kernels of its own.
TEST(Elementwise, ShiftsAllValuesByEachSingleCount) {
  for (const Operation& operation : kOperations) {
    if (operation.family != kShift) continue;
    for (const Type type : TypesWhere([](Type t) { return IsInteger(t); })) {
      const Codes edges = EdgeCodes(type);
      for (const u64 count : edges) {
        if (!ThinnedOut()) CheckEachOutputType(operation, {{type, edges}, {type, {count}}});
      }
    }
  }
}

template <typename T>
void CheckScalarForms() {
  const Type type = kPrimitiveTypeOf<T>;
  const auto check = [&](const Operation& operation) {
    const Operands x = AllCases(operation, type);
    for (std::size_t i = 0; i < x[0].count(); ++i) {
      const u64 a = x[0].codes[i], b = x[1 % x.size()].codes[i], c = x.back().codes[i];
      ASSERT_EQ(CallBitOp<T>(operation.op, a, b, c), Reference(operation, type, a, b, c))
          << operation.name << " of " << Name(type) << " " << a << ", " << b << ", " << c;
    }
  };
  for (const Operation& operation : kOperations) {
    if (Takes(operation, type)) check(operation);
  }
}

// One type of each kind. The scalar back end runs the same code on all the others.
TEST(Elementwise, ScalarFormsAgreeWithTheReference) {
  CheckScalarForms<bool>();
  CheckScalarForms<Int1>();
  CheckScalarForms<UInt4>();
  CheckScalarForms<std::int8_t>();
  CheckScalarForms<std::uint16_t>();
  CheckScalarForms<std::int64_t>();
  CheckScalarForms<Float4E2M1FN>();
  CheckScalarForms<Float8E5M2FNUZ>();
  CheckScalarForms<Float16>();
  CheckScalarForms<double>();
}

class LayoutTrials {
 public:
  // Random lengths, byte orders, packings, alignments, broadcasts and aliasing.
  void Run(const Operation& operation, Type type, std::size_t count) {
    const Encoding common = RandomEncoding(type, random_);
    const bool mixed = random_() % 2 == 0;
    const auto encoding_of = [&](Type t) {
      return mixed ? RandomEncoding(t, random_) : Encoding(t, common.order, common.packing);
    };
    const Encoding out = encoding_of(Pick(OutputTypes(operation, type), random_));
    Operands x;
    for (std::size_t k = 0; k < operation.arity; ++k) {
      const auto is_condition = [type](Type t) { return t == Type::kPred || IsMaskFor(t, type); };
      const Type t =
          k == 2 && operation.op == BitOp::kSelect ? Pick(TypesWhere(is_condition), random_) : type;
      x.push_back({encoding_of(t), RandomCodes(t, random_() % 5 == 0 ? 1 : count, random_)});
    }
    const bool in_place = random_() % 3 == 0 && x.back().count() == count &&
                          StorageBits(x.back().encoding) == StorageBits(out);
    SCOPED_TRACE(Describe(operation, x, out) + (in_place ? " in place, " : ", ") +
                 std::to_string(count));

    std::vector<Bytes> storage;
    for (const Operand& operand : x) {
      storage.push_back(EncodeDirty(operand.encoding, operand.codes, random_));
    }
    // The output's span is longer than it needs, and the rest must stay.
    Bytes expected = Encode(out, Expected(operation, x, out.type, count));
    const std::size_t slack = random_() % 2 == 0 ? 0 : random_() % 64;
    expected.resize(expected.size() + slack, kFiller);
    const bool at_front = random_() % 4 == 0;
    ForEachBackend([&] {
      const absl::Span<std::byte> result = buffers_[3].Back(expected.size());
      std::fill(result.begin(), result.end(), kFiller);
      Views views;
      for (std::size_t k = 0; k < x.size(); ++k) {
        const std::size_t size = storage[k].size();
        auto place = at_front ? buffers_[k].Front(size) : buffers_[k].Back(size);
        if (in_place && k + 1 == x.size()) place = result;
        std::copy(storage[k].begin(), storage[k].end(), place.begin());
        views.emplace_back(x[k].encoding, place, x[k].count());
      }
      ASSERT_TRUE(IsOk(operation.run(views, {out, result, count})));
      EXPECT_TRUE(SameBytes(result, expected));
    });
  }

 private:
  static constexpr std::byte kFiller{0xa5};
  static constexpr std::size_t kCapacity = 1 << 20;

  std::mt19937_64 random_{2};
  GuardedBuffer buffers_[4] = {GuardedBuffer(kCapacity), GuardedBuffer(kCapacity),
                               GuardedBuffer(kCapacity), GuardedBuffer(kCapacity)};
};

TEST(Elementwise, TakesAnyLengthAndLayout) {
  LayoutTrials trials;
  std::mt19937_64 random(3);
  for (const Operation& operation : kOperations) {
    for (const Type type : TypesWhere([&](Type t) { return Takes(operation, t); })) {
      if (ThinnedOut()) continue;
      for (const std::size_t count : {0u, 1u, 2u, 7u, 63u, 64u, 65u, 512u}) {
        trials.Run(operation, type, count);
      }
      for (int i = 0; i < 8; ++i) trials.Run(operation, type, random() % 1100);
      // Several chunks of the driver, and enough for it to align them and to stream them.
      for (const std::size_t streams_from : {std::size_t{0}, SIZE_MAX}) {
        SetStreamingThreshold(streams_from);
        trials.Run(operation, type, CountBeyond(140000, type, random));
      }
    }
  }
}

// The widest lanes with the narrowest results have the most elements before a cache line.
TEST(Elementwise, FillsLongPackedResultsFromTwoSingleValues) {
  const double one[] = {1}, two[] = {2};
  const Encoding bits(Type::kPred, ByteOrder::kNative, Packing::kLowFirst);
  const GuardedBuffer buffer(4096);
  for (std::size_t size = 1000; size < 1064; ++size) {
    ForEachBackend([&] {
      const absl::Span<std::byte> out = buffer.Back(size);
      std::fill(out.begin(), out.end(), std::byte{0});
      ASSERT_TRUE(IsOk(IsLess(one, two, {bits, out, 8 * size})));
      EXPECT_TRUE(SameBytes(out, Bytes(size, std::byte{0xff})));
    });
  }
}

TEST(Elementwise, AcceptsExactlyTheDocumentedTypes) {
  const Bytes input(16);
  const Bytes untouched(16, std::byte{0x5a});
  for (const Operation& operation : kOperations) {
    for (const Type type : kAllPrimitiveTypes) {
      for (const Type other : kAllPrimitiveTypes) {
        // The other type goes to the last operand, and then to the output.
        for (const bool to_output : {false, true}) {
          const bool selects = operation.op == BitOp::kSelect;
          Views views(operation.arity, {type, input, 1});
          if (selects) views[2].encoding = Type::kPred;
          if (!to_output) views.back().encoding = other;
          const Type first = views[0].encoding.type, last = views.back().encoding.type;
          const Type out = to_output ? other : IsPredicate(operation) ? Type::kPred : first;
          const bool fine =
              Takes(operation, first) && Writes(operation, first, out) &&
              (selects ? last == Type::kPred || IsMaskFor(last, first) : last == first);
          Bytes output = untouched;
          const absl::Status status = operation.run(views, {out, absl::MakeSpan(output), 1});
          ASSERT_EQ(status.ok(), fine)
              << operation.name << " " << Name(type) << " " << Name(other) << " " << status;
          if (fine) continue;
          ASSERT_TRUE(IsInvalid(status, operation.name + "(" + std::string(Name(first))));
          ASSERT_TRUE(
              IsInvalid(status, std::string(Name(last)) + ") into " + std::string(Name(out))));
          ASSERT_EQ(output, untouched);
        }
      }
    }
  }
}

TEST(Elementwise, NamesTheCauseOfAnError) {
  std::vector<float> floats(4);
  std::vector<std::uint32_t> words(4, 7);
  std::vector<std::uint16_t> halves(4);
  const auto some = [&](std::size_t first, std::size_t count) {
    return absl::MakeSpan(words).subspan(first, count);
  };
  EXPECT_TRUE(IsInvalid(PopulationCount(floats, words),
                        "PopulationCount(f32) into u32: it takes integers"));
  EXPECT_TRUE(IsInvalid(PopulationCount(words, halves), "the output must be u8 or u32"));
  EXPECT_TRUE(IsInvalid(ShiftLeft(words, halves, words), "the operands need one type"));
  EXPECT_TRUE(IsInvalid(IsLess(floats, floats, words), "the output must be pred or s32"));
  const bool truth[] = {true};
  EXPECT_TRUE(IsInvalid(Select(truth, words, words, words), "the condition comes third"));
  EXPECT_TRUE(IsInvalid(Select(words, words, halves, words), "an integer as wide as the values"));
  const std::uint32_t three[3] = {};
  EXPECT_TRUE(IsInvalid(
      BitwiseOr(words, three, words),
      "BitwiseOr(u32, u32) into u32: the second operand has 3 elements, but the output has 4"));
  EXPECT_TRUE(IsInvalid(BitwiseNot(some(0, 3), some(1, 3)), "overlaps the operand"));
  EXPECT_TRUE(IsInvalid(BitwiseXor(words, some(2, 1), words), "overlaps the second operand"));
  Out bad = words;
  bad.count = 5;
  EXPECT_TRUE(
      IsInvalid(BitwiseNot(some(0, 1), bad), "the output: 5 elements of u32 need 20 bytes"));
  EXPECT_TRUE(IsInvalid(BitwiseNot(bad, words), "the operand: 5 elements of u32 need 20 bytes"));
  bad.encoding.type = static_cast<Type>(200);
  EXPECT_TRUE(IsInvalid(IsNaN(bad, words), "200 is not a valid PrimitiveType"));
  EXPECT_EQ(words, std::vector<std::uint32_t>(4, 7));
}

TEST(Elementwise, AvoidsWellKnownMistakes) {
  ForEachBackend([] {
    // Taking the count modulo 64 gives 1.
    std::uint64_t shifted[] = {1};
    const std::uint64_t width[] = {64};
    ASSERT_TRUE(IsOk(ShiftRightLogical(shifted, width, shifted)));
    EXPECT_EQ(shifted[0], 0u);

    // Counting the magnitude gives 1 for both, and extending the sign gives 8 for s4.
    std::uint8_t count[1];
    ASSERT_TRUE(IsOk(PopulationCount({Type::kS8, Hex("ff"), 1}, count)));
    EXPECT_EQ(count[0], 8);
    ASSERT_TRUE(IsOk(PopulationCount({Type::kS4, Hex("0f"), 1}, count)));
    EXPECT_EQ(count[0], 4);

    // The fnuz NaN has the code of -0.
    const Bytes codes = Hex("80 00 81");
    const In fnuz(Type::kF8E4M3FNUZ, codes, 3);
    std::array<std::int8_t, 3> mask{};
    ASSERT_TRUE(IsOk(SignBit(fnuz, mask)));
    EXPECT_EQ(mask, (std::array<std::int8_t, 3>{0, 0, -1}));
    ASSERT_TRUE(IsOk(IsEqual(fnuz, {Type::kF8E4M3FNUZ, Hex("00"), 1}, mask)));
    EXPECT_EQ(mask, (std::array<std::int8_t, 3>{0, -1, 0}));
  });
}

static_assert(ShiftRightLogical<std::uint64_t>(1, 64) == 0 && ShiftLeft(5, -1) == 0);
static_assert(ShiftRightArithmetic<std::uint8_t>(251, 8) == 255);
static_assert(RotateLeft<std::int8_t>(1, -1) == -128);
static_assert(PopulationCount<std::int8_t>(-1) == 8 && PopulationCount(Int4(-1)) == 4);
static_assert(CountLeadingZeros(UInt2(0)) == 2 && CountTrailingZeros(std::uint64_t{0}) == 64);
static_assert(IsNaN(Float8E4M3FNUZ::FromBits(0x80)) && !SignBit(Float8E4M3FNUZ::FromBits(0x80)));
static_assert(Select(1.0f, 2.0f, 1) == 1 && Select(1.0f, 2.0f, -1) == 2);
static_assert(opencl::select(1.0f, 2.0f, 1) == 2 && opencl::any(opencl::isequal(1.0, 1.0)) == 0);

constexpr opencl::Vector<BFloat16, 2> kPair = {BFloat16(1), BFloat16(-2)};
static_assert(std::is_same_v<decltype(opencl::isnan(kPair)), opencl::Vector<std::int16_t, 2>>);
static_assert(opencl::signbit(kPair)[0] == 0 && opencl::signbit(kPair)[1] == -1);
static_assert(opencl::any(opencl::signbit(kPair)) == 1 && opencl::all(opencl::signbit(kPair)) == 0);

}  // namespace
}  // namespace numcast::test
