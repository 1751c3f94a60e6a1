#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <vector>

#include "numcast/backend.h"
#include "ops/elementwise/arithmetic/bulk_calls.h"
#include "ops/elementwise/arithmetic/hard_cases.h"
#include "ops/elementwise/arithmetic/mpfr_oracle.h"
#include "ops/elementwise/arithmetic/scalar_calls.h"
#include "support/environment.h"
#include "support/matchers.h"

namespace numcast::test {
namespace {

struct Table {
  Op op;
  PrimitiveType type;
  std::vector<Operands> cases;
  std::vector<RightResults> right;
};

const std::vector<Table>& Tables() {
  static const std::vector<Table> tables = [] {
    std::vector<Table> built;
    for (const Op op : kAllOps) {
      for (const PrimitiveType type : kArithmeticTypes) {
        Table& table = built.emplace_back(Table{op, type, HardCases(op, type, 4000), {}});
        if (BitWidth(type) == 16 && (op == Op::kSqrt || op == Op::kReciprocal)) {
          table.cases.resize(1 << 16);
          for (std::size_t code = 0; code < table.cases.size(); ++code) table.cases[code] = {code};
        }
        const auto thinned = [](const Operands&) { return ThinnedOut(16); };
        table.cases.erase(std::remove_if(table.cases.begin(), table.cases.end(), thinned),
                          table.cases.end());
        for (const Operands& x : table.cases) table.right.push_back(AskMpfr(op, type, x));
      }
    }
    return built;
  }();
  return tables;
}

// `compute` runs while the thread rounds up and flushes subnormals.
void ExpectMpfrsResults(const std::function<Codes(const Table&, Rounding)>& compute) {
  for (const Table& table : Tables()) {
    for (const Rounding mode : kDeterministicModes) {
      const HostileFloatMode hostile;
      const Codes codes = compute(table, mode);
      for (std::size_t i = 0; i < table.cases.size(); ++i) {
        if (codes.at(i) == table.right[i].In(mode)) continue;
        ADD_FAILURE() << Describe(table.op, table.type, mode, table.cases[i]) << " gives "
                      << std::hex << codes[i] << ", not " << table.right[i].In(mode);
        break;
      }
    }
  }
}

void ExpectMpfrsResultsOneByOne(decltype(&CallScalar) call) {
  ExpectMpfrsResults([call](const Table& table, Rounding mode) {
    Codes codes;
    for (const Operands& x : table.cases) codes.push_back(call(table.op, table.type, mode, x));
    return codes;
  });
}

TEST(HardCases, ReachTiesAndEdges) {
  if (std::getenv("NUMCAST_TEST_THINNING") != nullptr) GTEST_SKIP() << "needs all the cases";
  for (const Table& table : Tables()) {
    if (table.op == Op::kSqrt || table.op == Op::kReciprocal) continue;
    SCOPED_TRACE(Describe(table.op, table.type, Rounding::kDefault, {}));
    int exact = 0, ties = 0, subnormal = 0, overflows = 0;
    for (const RightResults& right : table.right) {
      const std::uint64_t inner = right.In(Rounding::kTowardZero);
      exact += right.is_exact;
      ties += right.is_tie;
      subnormal += inner != 0 && inner < MinNormalBits(table.type);
      overflows += inner == MaxBits(table.type) && !right.is_exact;
    }
    EXPECT_GE(std::min({exact, ties, subnormal, overflows}), 30)
        << exact << ' ' << ties << ' ' << subnormal << ' ' << overflows;
  }
}

TEST(Scalar, AgreesWithMpfr) { ExpectMpfrsResultsOneByOne(CallScalar); }

TEST(Scalar, AgreesWithMpfrUnderFastMath) { ExpectMpfrsResultsOneByOne(CallScalarWithFastMath); }

TEST(Bulk, AgreesWithMpfr) {
  ForEachBackend([] {
    ExpectMpfrsResults([](const Table& table, Rounding mode) {
      Column a(table.type, table.cases, &Operands::a);
      Column b(table.type, table.cases, &Operands::b);
      Column c(table.type, table.cases, &Operands::c);
      Column out = a;
      EXPECT_TRUE(IsOk(CallBulk(table.op, a.View(), b.View(), c.View(), out.View(), mode)));
      return out.Read();
    });
  });
}

// One extreme value sends its whole vector down a slower route, and would hide the faults of the
// fast one on its neighbours. Here each case fills two vectors alone.
TEST(Bulk, AgreesWithMpfrOnEachCaseAlone) {
  constexpr std::size_t kCopies = 32;
  constexpr std::size_t kMostCases = 12000;
  for (const Table& table : Tables()) {
    if (table.op != Op::kDivide && table.op != Op::kFma && BitWidth(table.type) == 16) continue;
    if (table.op == Op::kSubtract || table.op == Op::kSqrt || table.op == Op::kReciprocal) continue;
    std::vector<Operands> copies;
    for (std::size_t i = 0; i < std::min(kMostCases, table.cases.size()); ++i)
      copies.insert(copies.end(), kCopies, table.cases[i]);
    Column a(table.type, copies, &Operands::a);
    Column b(table.type, copies, &Operands::b);
    Column c(table.type, copies, &Operands::c);
    Column out = a;
    ForEachBackend([&] {
      if (ActiveBackend() == Backend::kScalar) return;
      for (const Rounding mode : kDeterministicModes) {
        ASSERT_TRUE(IsOk(CallBulk(table.op, a.View(), b.View(), c.View(), out.View(), mode)));
        for (std::size_t i = 0; i < copies.size(); i += 7) {
          if (out.At(i) == table.right[i / kCopies].In(mode)) continue;
          FAIL() << Describe(table.op, table.type, mode, copies[i]) << " gives " << std::hex
                 << out.At(i);
        }
      }
    });
  }
}

}  // namespace
}  // namespace numcast::test
