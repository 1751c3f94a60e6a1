// Times the bulk operations, and division beside a loop that the compiler vectorizes for the same
// back end and that runs under fesetround. NUMCAST_ISA chooses the back end.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "numcast/numcast.h"

namespace numcast {
namespace {

// The arrays start on cache lines. Their values are positive, so that each has a root.
class Arrays {
 public:
  Arrays(PrimitiveType type, std::size_t count)
      : type_(type),
        count_(count),
        lines_each_(*ByteSize(type, count) / sizeof(Line) + kGap),
        lines_(4 * lines_each_) {
    std::mt19937 random;
    std::lognormal_distribution<double> distribution;
    std::vector<double> values(count);
    for (std::size_t i = 0; i < 3; ++i) {
      for (double& value : values) value = distribution(random);
      Cast(values, (*this)[i]).IgnoreError();
    }
  }

  MutableArrayView operator[](std::size_t i) {
    return {type_, {lines_[i * lines_each_].bytes, lines_each_ * sizeof(Line)}, count_};
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  // Arrays that lie a multiple of 4 KiB apart make loads wait for unrelated stores.
  static constexpr std::size_t kGap = 5;

  PrimitiveType type_;
  std::size_t count_;
  std::size_t lines_each_;
  std::vector<Line> lines_;
};

template <typename T>
NUMCAST_ALWAYS_INLINE void DivideLoop(const T* a, const T* b, T* __restrict out,
                                      std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = a[i] / b[i];
}

#if defined(__x86_64__)
template <typename T>
__attribute__((target("avx2"))) void Avx2Loop(const T* a, const T* b, T* out, std::size_t count) {
  DivideLoop(a, b, out, count);
}
template <typename T>
__attribute__((target("avx512f"))) void Avx512Loop(const T* a, const T* b, T* out,
                                                   std::size_t count) {
  DivideLoop(a, b, out, count);
}
#endif

template <typename T>
absl::Status DivideUnderFesetround(Arrays& x, Rounding) {
  auto* loop = +[](const T* a, const T* b, T* out, std::size_t n) { DivideLoop(a, b, out, n); };
#if defined(__x86_64__)
  if (ActiveBackend() == Backend::kAvx2) loop = Avx2Loop<T>;
  if (ActiveBackend() == Backend::kAvx512) loop = Avx512Loop<T>;
#endif
  benchmark::DoNotOptimize(loop);
  const auto data = [&x](std::size_t i) { return reinterpret_cast<T*>(x[i].bytes.data()); };
  std::fesetround(FE_UPWARD);
  loop(data(0), data(1), data(3), x[3].count);
  std::fesetround(FE_TONEAREST);
  return absl::OkStatus();
}

using Call = absl::Status (*)(Arrays&, Rounding);

double Least(const std::vector<double>& times) {
  return *std::min_element(times.begin(), times.end());
}

void Register(const char* name, Call call, PrimitiveType type, Rounding mode) {
  const std::string title =
      std::string(name) + '/' + std::string(Name(type)) + '/' + std::string(Name(mode));
  const auto run = [=](benchmark::State& state) {
    const auto count = static_cast<std::size_t>(state.range(0));
    Arrays arrays(type, count);
    for ([[maybe_unused]] const auto iteration : state) {
      if (!call(arrays, mode).ok()) return state.SkipWithError("the call failed");
    }
    state.counters["element"] = {
        static_cast<double>(count),
        benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
  };
  benchmark::RegisterBenchmark(title.c_str(), run)
      ->ComputeStatistics("best", Least)
      ->Arg(64)
      ->Arg(2 << 10)
      ->Arg(16 << 10)
      ->Arg(8 << 20);
}

void RegisterAll() {
  using T = PrimitiveType;
  using R = Rounding;
  const std::pair<const char*, Call> calls[] = {
      {"divide", [](Arrays& x, R mode) { return Divide(x[0], x[1], x[3], mode); }},
      {"add", [](Arrays& x, R mode) { return Add(x[0], x[1], x[3], mode); }},
      {"multiply", [](Arrays& x, R mode) { return Multiply(x[0], x[1], x[3], mode); }},
      {"fma", [](Arrays& x, R mode) { return FusedMultiplyAdd(x[0], x[1], x[2], x[3], mode); }},
      {"sqrt", [](Arrays& x, R mode) { return Sqrt(x[0], x[3], mode); }},
      {"reciprocal", [](Arrays& x, R mode) { return Reciprocal(x[0], x[3], mode); }}};
  Register("divide-loop", DivideUnderFesetround<float>, T::kF32, R::kUp);
  Register("divide-loop", DivideUnderFesetround<double>, T::kF64, R::kUp);
  for (const auto& [name, call] : calls) {
    for (const T type : {T::kF32, T::kF64, T::kF16, T::kBF16}) {
      for (const R mode :
           {R::kUp, R::kDown, R::kTowardZero, R::kNearestEven, R::kNearestAway, R::kToOdd}) {
        Register(name, call, type, mode);
      }
    }
  }
}

}  // namespace
}  // namespace numcast

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("back end", std::string(Name(numcast::ActiveBackend())));
  numcast::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
}
