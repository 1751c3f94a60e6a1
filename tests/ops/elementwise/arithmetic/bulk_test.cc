// The shapes of bulk calls, against the scalar functions. mpfr_test.cc judges the values of both.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <vector>

#include "ops/elementwise/arithmetic/bulk_calls.h"
#include "ops/elementwise/arithmetic/scalar_calls.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

constexpr std::uint64_t Operands::*kMembers[] = {&Operands::a, &Operands::b, &Operands::c};

struct Shape {
  std::size_t count;
  int broadcast = -1;  // These three name an operand; 3 is the output.
  int in_place = -1;
  int swapped = -1;
};

void ExpectScalarResults(Op op, PrimitiveType type, Rounding mode, std::vector<Operands> cases,
                         const Shape& shape) {
  cases.erase(cases.begin(), cases.end() - static_cast<std::ptrdiff_t>(shape.count));
  const ByteOrder other =
      ByteOrder::kNative == ByteOrder::kBig ? ByteOrder::kLittle : ByteOrder::kBig;
  std::vector<Column> columns;
  for (int i = 0; i < 4; ++i) {
    const Encoding encoding(type, i == shape.swapped ? other : ByteOrder::kNative);
    const auto member = kMembers[i % 3];
    if (i == shape.broadcast) {
      for (Operands& x : cases) x.*member = cases.back().*member;
    }
    columns.emplace_back(encoding, i == shape.broadcast ? std::vector{cases.back()} : cases,
                         member);
  }
  Column& out = columns[static_cast<std::size_t>(shape.in_place < 0 ? 3 : shape.in_place)];
  ASSERT_TRUE(IsOk(
      CallBulk(op, columns[0].View(), columns[1].View(), columns[2].View(), out.View(), mode)));
  const Codes codes = out.Read();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (codes[i] == CallScalar(op, type, mode, cases[i])) continue;
    FAIL() << Describe(op, type, mode, cases[i]) << ", element " << i << " of " << shape.count;
  }
}

TEST(Bulk, TakesAnyLengthBroadcastInPlaceAndByteOrder) {
  const Shape shapes[] = {
      {0},         {1},           {63},         {2500},          {130, 0},        {130, 1, 0},
      {130, 2, 1}, {2500, -1, 0}, {130, -1, 2}, {130, 1, -1, 1}, {130, -1, -1, 3}};
  for (const Op op : kAllOps) {
    for (const PrimitiveType type : kArithmeticTypes) {
      std::vector<Operands> cases = HardCases(op, type, 700);
      std::reverse(cases.end() - 2500, cases.end());
      cases.erase(cases.begin(), cases.end() - 2500);
      ForEachBackend([&] {
        for (const Rounding mode : kDeterministicModes) {
          for (const Shape& shape : shapes) {
            if (!ThinnedOut(8)) ExpectScalarResults(op, type, mode, cases, shape);
          }
        }
      });
    }
  }
}

TEST(Bulk, DividesDownAndUpAndLeavesModeAndFlags) {
  const std::vector<float> one = {FromBits<float>(0x3f800000)};
  const std::vector<float> three(100, FromBits<float>(0x40400000));
  ForEachBackend([&] {
    for (const auto& [mode, expected] : {std::pair{Rounding::kDown, 0x3eaaaaaaU},
                                         {Rounding::kUp, 0x3eaaaaabU},
                                         {Rounding::kToOdd, 0x3eaaaaabU},
                                         {Rounding::kDefault, 0x3eaaaaabU}}) {
      std::vector<float> out(three.size());
      std::fesetround(FE_TOWARDZERO);
      std::feclearexcept(FE_ALL_EXCEPT);
      EXPECT_TRUE(IsOk(Divide(one, three, out, mode)));
      EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
      EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
      std::fesetround(FE_TONEAREST);
      for (const float quotient : out) EXPECT_EQ(ToBits(quotient), expected);
    }
  });
}

TEST(Bulk, StaysInsideItsBuffers) {
  const GuardedBuffer buffer(1 << 15);
  ForEachBackend([&] {
    for (const std::size_t count : {1U, 64U, 65U, 4099U}) {
      for (const Rounding mode : kDeterministicModes) {
        const MutableArrayView front(PrimitiveType::kF32, buffer.Front(4 * count), count);
        const MutableArrayView back(PrimitiveType::kF32, buffer.Back(4 * count), count);
        EXPECT_TRUE(IsOk(Divide(front, front, front, mode)));
        EXPECT_TRUE(IsOk(FusedMultiplyAdd(back, back, back, back, mode)));
      }
    }
  });
}

TEST(Bulk, RefusesBadArgumentsAndLeavesTheOutput) {
  const std::vector<float> floats(4, 2), fewer(3, 2), untouched(4, 7);
  const std::vector<double> doubles(4, 2);
  std::vector<float> out = untouched;
  std::vector<std::int32_t> integers(4, 7);
  std::vector<Float8E5M2> bytes(4, Float8E5M2(7));
  const ArrayView short_buffer(PrimitiveType::kF32, ArrayView(fewer).bytes, 4);
  const ArrayView own_element = *ArrayView(out).Slice(1, 1);

  for (const Op op : kAllOps) {
    const auto call = [op](ArrayView in, MutableArrayView to, Rounding mode = Rounding::kUp) {
      return CallBulk(op, in, in, in, to, mode);
    };
    EXPECT_TRUE(IsInvalid(call(doubles, out), "the output must be f64"));
    EXPECT_TRUE(IsInvalid(call(fewer, out), "3 elements, but the output has 4"));
    EXPECT_TRUE(IsInvalid(call(integers, integers), "s32: arithmetic takes f16, bf16, f32 or f64"));
    EXPECT_TRUE(IsInvalid(call(bytes, bytes), "f8e5m2: arithmetic takes"));
    EXPECT_TRUE(IsInvalid(call(floats, out, Rounding::kStochastic), "stochastic"));
    EXPECT_TRUE(IsInvalid(call(floats, out, static_cast<Rounding>(99)), "99"));
    EXPECT_TRUE(IsInvalid(call(short_buffer, out), "12"));
    EXPECT_TRUE(IsInvalid(call(own_element, out), "overlap"));
  }
  EXPECT_TRUE(IsInvalid(Divide(floats, doubles, out), "Divide(f32, f64) into f32"));
  EXPECT_TRUE(IsInvalid(Reciprocal(doubles, out), "Reciprocal(f64) into f32"));
  EXPECT_EQ(out, untouched);
  EXPECT_EQ(integers, std::vector<std::int32_t>(4, 7));
}

}  // namespace
}  // namespace numcast::test
