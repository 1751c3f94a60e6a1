// What the checks of every kernel language ask: the host and the device run Answer on the same
// queries, and must get the same bits.
#ifndef NUMCAST_TESTS_KERNEL_CODE_QUERIES_H_
#define NUMCAST_TESTS_KERNEL_CODE_QUERIES_H_

#include <cstdint>
#include <cstdio>
#include <limits>
#include <vector>

#include "numcast/core.h"
#include "ops/elementwise/arithmetic/hard_cases.h"
#include "ops/elementwise/arithmetic/scalar_calls.h"
#include "ops/elementwise/scalar_calls.h"

namespace numcast::test {

enum class Topic : std::uint8_t { kArithmetic, kConvert, kValueTypes, kBitOperations };

struct Query {
  Topic topic;
  Op op;
  PrimitiveType type;
  PrimitiveType target;  // For kConvert.
  Rounding mode;
  Operands operands;
};

// Uses each thing that a value type offers, and mixes the results.
template <typename T>
NUMCAST_HOST_DEVICE static std::uint64_t ExerciseValueType(Rounding mode, const Operands& x) {
  const auto source = FromBits<float>(x.a);
  const T a = Convert<T>(source, mode, Overflow::kSaturate);
  T b = ConvertStochastic<T>(FromBits<float>(x.b), x.c);
  if constexpr (IsFloat(kPrimitiveTypeOf<T>)) b += -a * b / (a - T(source));
  const std::uint64_t results[] = {a.bits(),
                                   b.bits(),
                                   ToBits(static_cast<double>(a)),
                                   ToBits(Convert<std::int64_t>(b, mode)),
                                   ToBits(Convert<float>(b)),
                                   ToBits(ReducePrecision(source, 5, static_cast<int>(x.c % 24))),
                                   a < b,
                                   a < source,
                                   a == std::numeric_limits<T>::max()};
  std::uint64_t mixed = 0;
  for (const std::uint64_t result : results) mixed = mixed * 1000003 + result;
  return mixed;
}

// The same for the bitwise, relational and reduction functions.
template <typename T>
NUMCAST_HOST_DEVICE static std::uint64_t ExerciseBitOperations(const Operands& x) {
  using Pair = opencl::Vector<T, 2>;
  const T values[] = {FromBits<T>(x.a), FromBits<T>(x.b), FromBits<T>(x.c)};
  const Pair a = {values[0], values[1]}, b = {values[1], values[2]};
  std::uint64_t mixed = ToBits(opencl::select(a, b, opencl::isless(a, b))[1]);
  for (int op = 0; op < kBitOps; ++op) {
    mixed = mixed * 1000003 + CallBitOp<T>(static_cast<BitOp>(op), x.a, x.b, x.c);
  }
  for (int op = 0; op < kReductions; ++op) {
    mixed = mixed * 1000003 + CallReduction(static_cast<Reduction>(op), values, 3);
  }
  return mixed;
}

NUMCAST_HOST_DEVICE static std::uint64_t Answer(const Query& query) {
  const Operands& x = query.operands;
  if (query.topic == Topic::kArithmetic) return CallScalar(query.op, query.type, query.mode, x);
  if (query.topic == Topic::kConvert) return ConvertBits(query.type, query.target, x.a, query.mode);
  if (query.topic == Topic::kBitOperations) {
    return ExerciseBitOperations<Int4>(x) ^ ExerciseBitOperations<Float8E4M3FNUZ>(x) << 1 ^
           ExerciseBitOperations<std::uint64_t>({x.a, x.b % 71, x.c}) << 2 ^
           ExerciseBitOperations<float>(x) << 3;
  }
  return ExerciseValueType<BFloat16>(query.mode, x) ^
         ExerciseValueType<Float16>(query.mode, x) << 3 ^
         ExerciseValueType<Float8E4M3FN>(query.mode, x) << 1 ^
         ExerciseValueType<Int4>(query.mode, x) << 2;
}

inline std::vector<Query> AllQueries() {
  std::vector<Query> queries;
  const auto add = [&](Topic topic, Op op, PrimitiveType type, PrimitiveType target,
                       const std::vector<Operands>& cases) {
    for (const Rounding mode : kDeterministicModes) {
      for (const Operands& x : cases) queries.push_back({topic, op, type, target, mode, x});
    }
  };
  for (const PrimitiveType type : kArithmeticTypes) {
    for (const Op op : kAllOps) add(Topic::kArithmetic, op, type, type, HardCases(op, type, 1000));
  }
  // Numbers with few digits, and their neighbours, are the ties of conversions.
  const auto singles = HardCases(Op::kReciprocal, PrimitiveType::kF32, 200);
  const auto doubles = HardCases(Op::kReciprocal, PrimitiveType::kF64, 200);
  for (const PrimitiveType type : kAllPrimitiveTypes) {
    add(Topic::kConvert, Op{}, PrimitiveType::kF32, type, singles);
    add(Topic::kConvert, Op{}, PrimitiveType::kF64, type, doubles);
    add(Topic::kConvert, Op{}, type, PrimitiveType::kF32, doubles);
  }
  for (const Topic topic : {Topic::kValueTypes, Topic::kBitOperations}) {
    add(topic, Op{}, PrimitiveType::kF32, PrimitiveType::kF32,
        HardCases(Op::kFma, PrimitiveType::kF32, 1000));
  }
  return queries;
}

// Counts the answers that differ from the host's, and prints the first few.
inline int CountDifferences(const char* who, const std::vector<Query>& queries,
                            const std::uint64_t* answers) {
  int differences = 0;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const Query& query = queries[i];
    const std::uint64_t expected = Answer(query);
    if (answers[i] == expected || ++differences > 10) continue;
    std::printf("topic %d, to %s, %s gives %jx; the host has %jx\n", static_cast<int>(query.topic),
                Name(query.target).data(),
                Describe(query.op, query.type, query.mode, query.operands).c_str(),
                std::uintmax_t{answers[i]}, std::uintmax_t{expected});
  }
  std::printf("%s: %d of %zu answers differ from the host's\n", who, differences, queries.size());
  return differences;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_KERNEL_CODE_QUERIES_H_
