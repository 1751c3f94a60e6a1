// Compares the scalar functions in a SYCL kernel with the host's. Then compares the eight named
// divisions with Intel's, and lets MPFR judge both.
#include <algorithm>
#include <cstdio>
#include <sycl/ext/intel/math.hpp>
#include <sycl/sycl.hpp>

#include "kernel_code/queries.h"
#include "ops/elementwise/arithmetic/mpfr_oracle.h"

namespace numcast::test {
namespace {

template <typename Input, typename Function>
std::vector<std::uint64_t> OnDevice(sycl::queue& queue, const std::vector<Input>& inputs,
                                    Function function) {
  std::vector<std::uint64_t> results(inputs.size());
  sycl::buffer input_buffer(inputs.data(), sycl::range(inputs.size()));
  sycl::buffer result_buffer(results);
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor in(input_buffer, handler, sycl::read_only);
    const sycl::accessor out(result_buffer, handler, sycl::write_only);
    handler.parallel_for(inputs.size(), [=](sycl::id<1> i) { out[i] = function(in[i]); });
  });
  result_buffer.get_host_access();
  return results;
}

std::uint64_t CallIntelsDivision(bool is_double, Rounding mode, const Operands& x) {
  namespace intel = sycl::ext::intel::math;
  const auto fa = FromBits<float>(x.a), fb = FromBits<float>(x.b);
  const auto da = FromBits<double>(x.a), db = FromBits<double>(x.b);
  switch (mode) {
    case Rounding::kDown:
      return is_double ? ToBits(intel::ddiv_rd(da, db)) : ToBits(intel::fdiv_rd(fa, fb));
    case Rounding::kUp:
      return is_double ? ToBits(intel::ddiv_ru(da, db)) : ToBits(intel::fdiv_ru(fa, fb));
    case Rounding::kTowardZero:
      return is_double ? ToBits(intel::ddiv_rz(da, db)) : ToBits(intel::fdiv_rz(fa, fb));
    default:
      return is_double ? ToBits(intel::ddiv_rn(da, db)) : ToBits(intel::fdiv_rn(fa, fb));
  }
}

// Returns how many of numcast's results are wrong. Any NaN of Intel's counts as the right NaN.
int CompareDivisions(sycl::queue& queue, PrimitiveType type) {
  const bool is_double = type == PrimitiveType::kF64;
  const std::vector<Operands> cases = HardCases(Op::kDivide, type, 30000);
  std::vector<RightResults> right;
  for (const Operands& x : cases) right.push_back(AskMpfr(Op::kDivide, type, x));
  const auto is_nan = [type](std::uint64_t code) {
    return (code & ~(std::uint64_t{1} << (BitWidth(type) - 1))) > MaxBits(type) + 1;
  };

  int all_ours_wrong = 0;
  for (const Rounding mode :
       {Rounding::kDown, Rounding::kNearestEven, Rounding::kUp, Rounding::kTowardZero}) {
    const auto ours =
        OnDevice(queue, cases, [=](Operands x) { return CallNamedDivision(is_double, mode, x); });
    const auto intels =
        OnDevice(queue, cases, [=](Operands x) { return CallIntelsDivision(is_double, mode, x); });
    int ours_wrong = 0;
    int intels_wrong = 0;
    int zero_divisors = 0;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const std::uint64_t expected = right[i].In(mode);
      ours_wrong += ours[i] != expected;
      if (intels[i] == expected || (is_nan(intels[i]) && is_nan(expected))) continue;
      zero_divisors += cases[i].b << (65 - BitWidth(type)) == 0;
      if (++intels_wrong > 1) continue;
      std::printf("  %s: Intel %jx, numcast %jx, MPFR %jx\n",
                  Describe(Op::kDivide, type, mode, cases[i]).c_str(), std::uintmax_t{intels[i]},
                  std::uintmax_t{ours[i]}, std::uintmax_t{expected});
    }
    std::printf("%s division, %s, %zu cases: numcast has %d wrong, Intel %d (%d divide by zero)\n",
                Name(type).data(), Name(mode).data(), cases.size(), ours_wrong, intels_wrong,
                zero_divisors);
    all_ours_wrong += ours_wrong;
  }
  return all_ours_wrong;
}

int Run() {
  sycl::queue queue;
  std::printf("On %s\n", queue.get_device().get_info<sycl::info::device::name>().c_str());
  const std::vector<Query> queries = AllQueries();
  const auto answers = OnDevice(queue, queries, [](const Query& query) { return Answer(query); });
  int wrong = CountDifferences("numcast in SYCL", queries, answers.data());
  wrong += CompareDivisions(queue, PrimitiveType::kF32);
  wrong += CompareDivisions(queue, PrimitiveType::kF64);
  return wrong == 0 ? 0 : 1;
}

}  // namespace
}  // namespace numcast::test

int main() { return numcast::test::Run(); }
