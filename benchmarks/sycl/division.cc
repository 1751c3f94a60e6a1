// Times two named divisions beside Intel's in SYCL kernels. scripts/check-kernel-code runs it.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <random>
#include <sycl/ext/intel/math.hpp>
#include <sycl/sycl.hpp>

#include "numcast/scalar/arithmetic.h"

namespace {

constexpr std::size_t kCount = 1 << 18;

template <typename T, typename Division>
double NanosecondsPerCall(sycl::queue& queue, const T* a, const T* b, T* out, Division divide) {
  const auto start = std::chrono::steady_clock::now();
  queue.parallel_for(kCount, [=](sycl::id<1> i) { out[i] = divide(a[i], b[i]); }).wait();
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / kCount;
}

template <typename T, typename Ours, typename Intels>
bool Compare(sycl::queue& queue, const char* name, Ours ours, Intels intels) {
  T* a = sycl::malloc_shared<T>(4 * kCount, queue);
  T* b = a + kCount;
  T* our_out = b + kCount;
  T* intels_out = our_out + kCount;
  std::mt19937 random;
  std::normal_distribution<T> normal;
  std::generate(a, our_out, [&] { return normal(random); });

  double our_time = 1e9;
  double intels_time = 1e9;
  for (int round = 0; round < 10; ++round) {
    our_time = std::min(our_time, NanosecondsPerCall(queue, a, b, our_out, ours));
    intels_time = std::min(intels_time, NanosecondsPerCall(queue, a, b, intels_out, intels));
  }
  const bool same = std::equal(our_out, intels_out, intels_out);
  std::printf("| %s | %.3g | %.3g | %.3g |%s\n", name, our_time, intels_time,
              intels_time / our_time, same ? "" : " The results differ.");
  sycl::free(a, queue);
  return same;
}

}  // namespace

int main() {
  namespace intel = sycl::ext::intel::math;
  sycl::queue queue;
  std::printf("| Function | numcast, ns a call | Intel | Speed-up |\n| --- | --- | --- | --- |\n");
  const bool floats = Compare<float>(
      queue, "fdiv_rd", [](float a, float b) { return numcast::fdiv_rd(a, b); },
      [](float a, float b) { return intel::fdiv_rd(a, b); });
  const bool doubles = Compare<double>(
      queue, "ddiv_rz", [](double a, double b) { return numcast::ddiv_rz(a, b); },
      [](double a, double b) { return intel::ddiv_rz(a, b); });
  return floats && doubles ? 0 : 1;
}
