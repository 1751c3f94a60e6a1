// Threads race to be the first to use each table and plan. scripts/test-sanitizers runs this under
// ThreadSanitizer.
#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "numcast/c_api.h"
#include "numcast/numcast.h"
#include "robustness/random.h"
#include "support/matrices.h"

namespace numcast::test {
namespace {

using Type = PrimitiveType;
constexpr std::size_t kCount = 256;

// A hash of the result of each call. `meet` is called before each group of them.
template <typename Meet>
std::vector<std::size_t> UseEverything(absl::Span<const std::byte> in, Meet meet) {
  std::vector<std::size_t> hashes;
  std::byte out[16 * kCount] = {};
  const auto note = [&](std::string_view text) {
    hashes.push_back(std::hash<std::string_view>()(text));
  };
  const auto ran = [&](const absl::Status& status) {
    EXPECT_TRUE(status.ok()) << status;
    note({reinterpret_cast<const char*>(out), sizeof out});
  };

  for (const Type from : kAllPrimitiveTypes) {
    meet();
    for (const Type to : kAllPrimitiveTypes) {
      ran(Cast({from, in, kCount}, {to, out, kCount}));
      const CastPlan plan = CastPlan::Create(from, to, Rounding::kUp).value();
      ran(plan.Run({from, in, kCount}, {to, out, kCount}));
      note(plan.Describe());
    }
  }
  meet();
  const ArrayView halves({Type::kBF16, ByteOrder::kBig}, in, kCount),
      nibbles(Type::kS4, in, kCount);
  ran(Cast(TensorView(Type::kF32, in, {16, 16}, {1, 16}),
           MutableTensorView(Type::kF16, out, {16, 16})));
  ran(Divide(halves, halves, {Type::kBF16, out, kCount}, Rounding::kDown));
  ran(ShiftLeft(nibbles, nibbles, {Type::kS4, out, kCount}));
  ran(IsNaN(halves, {Type::kPred, out, kCount}));
  ran(ReduceSum(nibbles, {Type::kS64, out, 1}));
  ran(QuantizeLinear(halves, std::array{3.0f}, std::nullopt, {Type::kS4, out, kCount}));
  for (const Scheme& format : kMxAndNvSchemes) {
    meet();
    std::byte narrow[kCount], exponents[kCount];
    const MutableArrayView elements(format.element, narrow, kCount);
    const MutableArrayView scales(format.scale, exponents, ScaleCount(format, kCount));
    ran(QuantizeFlat(format, halves, elements, scales));
    ran(DequantizeFlat(format, elements, scales, {Type::kF32, out, kCount}));
  }
  meet();
  for (const Framework framework : AllFrameworks())
    note(DtypeFor(framework, Type::kF32).value().name);
  note(ToString(ParseNumpyDescriptor("bfloat16").value()));
  EXPECT_NE(numcast_cast_plan_describe(nullptr, nullptr), NUMCAST_OK);
  note(numcast_last_error());
  return hashes;
}

TEST(FirstUse, ThreadsGetWhatALaterCallerGets) {
  constexpr std::size_t kThreads = 4;
  std::vector<std::byte> in(16 * kCount);
  Random().Fill(absl::MakeSpan(in));

  // Relaxed, so that meeting orders nothing and hides no race.
  std::atomic<std::size_t> arrivals = 0;
  std::vector<std::size_t> results[kThreads];
  std::vector<std::thread> threads;
  for (std::vector<std::size_t>& result : results) {
    threads.emplace_back([&] {
      result = UseEverything(in, [&] {
        const std::size_t round = arrivals.fetch_add(1, std::memory_order_relaxed) / kThreads;
        while (arrivals.load(std::memory_order_relaxed) < (round + 1) * kThreads)
          std::this_thread::yield();
      });
    });
  }
  for (std::thread& thread : threads) thread.join();

  const std::vector<std::size_t> later = UseEverything(in, [] {});
  for (const std::vector<std::size_t>& result : results) EXPECT_TRUE(result == later);
}

}  // namespace
}  // namespace numcast::test
