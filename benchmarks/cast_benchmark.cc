// Casts on the back end in use. Run with --benchmark_filter=f32/bf16, or NUMCAST_ISA=avx2.
#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "numcast/numcast.h"

namespace numcast {
namespace {

using Type = PrimitiveType;
constexpr std::int64_t kInCache = 64 << 10;
constexpr std::int64_t kPastCache = 32 << 20;

class Array {
 public:
  Array(Encoding encoding, std::size_t count)
      : lines_(ByteSize(encoding, count).value_or(0) / sizeof(Line) + 1),
        view_(encoding, {lines_.data()->bytes, lines_.size() * sizeof(Line)}, count) {}
  const MutableArrayView& view() const { return view_; }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::vector<Line> lines_;
  MutableArrayView view_;
};

// Normally distributed values, times `scale`.
void Fill(const MutableArrayView& view, double scale) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal(0, scale);
  std::vector<double> values(std::min<std::size_t>(view.count, 4096));
  for (double& value : values) value = normal(random);
  for (std::size_t start = 0; start < view.count; start += values.size()) {
    Cast(values, *view.Slice(start, values.size())).IgnoreError();
  }
}

struct Case {
  Encoding from, to;
  CastOptions options = {};
  double scale = 10;
};

void Time(benchmark::State& state, const Case& c, bool planned) {
  const auto count = static_cast<std::size_t>(state.range(0));
  const Array from(c.from, count), to(c.to, count);
  Fill(from.view(), c.scale);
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
  const Case hot[] = {
      {Type::kF32, Type::kBF16},      {Type::kBF16, Type::kF32},     {Type::kF32, Type::kF16},
      {Type::kF16, Type::kF32},       {Type::kF32, Type::kS8},       {Type::kS8, Type::kF32},
      {Type::kF64, Type::kF32},       {Type::kF64, Type::kBF16},     {Type::kS64, Type::kF32},
      {Type::kBF16, Type::kF16},      {Type::kF32, Type::kF8E4M3FN}, {Type::kF32, Type::kF8E5M2},
      {Type::kBF16, Type::kF8E4M3FN}, {Type::kF8E4M3FN, Type::kF32}, {Type::kF8E4M3FN, Type::kBF16},
      {Type::kF32, Type::kF4E2M1FN},  {Type::kF4E2M1FN, Type::kBF16}};
  for (const Case& c : hot) Add("hot", c)->Arg(kInCache)->Arg(kPastCache);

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
