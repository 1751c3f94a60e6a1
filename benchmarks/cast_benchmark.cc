// Casts on the back end in use. Run with --benchmark_filter=f32/bf16, or NUMCAST_ISA=avx2.
#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "arrays.h"
#include "numcast/numcast.h"

namespace numcast {
namespace {

using timing::Array;
using Type = PrimitiveType;
constexpr std::int64_t kInCache = 64 << 10;
constexpr std::int64_t kPastCache = 32 << 20;

struct Case {
  Encoding from, to;
  CastOptions options = {};
  double scale = 10;
};

void Time(benchmark::State& state, const Case& c, bool planned) {
  const auto count = static_cast<std::size_t>(state.range(0));
  const Array from(c.from, count), to(c.to, count);
  from.Fill(c.scale);
  const CastPlan plan = *CastPlan::Create(c.from, c.to, c.options.rounding, c.options.overflow);
  for ([[maybe_unused]] auto iteration : state) {
    const absl::Status status =
        planned ? plan.Run(from.view(), to.view()) : Cast(from.view(), to.view(), c.options);
    if (!status.ok()) state.SkipWithError("the cast failed");
  }
  state.counters["per_element"] = {
      static_cast<double>(count),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

benchmark::internal::Benchmark* Add(const std::string& group, const Case& c, bool planned = false) {
  std::string name = group + "/" + ToString(c.from) + "/" + ToString(c.to);
  if (c.options.rounding != Rounding::kDefault) name.append("/").append(Name(c.options.rounding));
  if (c.options.overflow != Overflow::kDefault) name.append("/").append(Name(c.options.overflow));
  return benchmark::RegisterBenchmark(name.c_str(), Time, c, planned);
}

void AddAll() {
  for (const auto& [from, to] : timing::kHotPairs) {
    Add("hot", {from, to})->Arg(kInCache)->Arg(kPastCache);
  }

  for (const Type to : {Type::kBF16, Type::kF16, Type::kF8E4M3FN, Type::kS8}) {
    for (int mode = 1; IsValid(static_cast<Rounding>(mode)); ++mode) {
      Add("mode", {Type::kF32, to, {static_cast<Rounding>(mode)}})->Arg(kInCache);
    }
    Add("mode", {Type::kF32, to, {Rounding::kDefault, Overflow::kSaturate}})->Arg(kInCache);
    Add("subnormal", {Type::kF32, to, {}, 1e-40})->Arg(kInCache);
  }
  const ByteOrder foreign =
      ByteOrder::kNative == ByteOrder::kBig ? ByteOrder::kLittle : ByteOrder::kBig;
  Add("foreign", {{Type::kF32, foreign}, Type::kBF16})->Arg(kInCache)->Arg(kPastCache);
  Add("small", {Type::kF32, Type::kBF16})->Arg(16);
  Add("small-planned", {Type::kF32, Type::kBF16}, true)->Arg(16);

  for (const Type from : kAllPrimitiveTypes) {
    for (const Type to : kAllPrimitiveTypes) Add("pair", {from, to})->Arg(kInCache);
  }
}

}  // namespace
}  // namespace numcast

int main(int argc, char** argv) {
  numcast::AddAll();
  benchmark::AddCustomContext("numcast_back_end", std::string(Name(numcast::ActiveBackend())));
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
