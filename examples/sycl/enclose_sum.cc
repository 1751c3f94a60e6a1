// Encloses a sum of quotients between two numbers, in a SYCL kernel.
//
//   icpx -fsycl -Iinclude examples/sycl/enclose_sum.cc
//
// The terms are 1 / (k * (k + 1)) for k from 1 to n, whose exact sum is n / (n + 1).
#include <cstddef>
#include <cstdio>
#include <sycl/sycl.hpp>

#include "numcast/scalar/arithmetic.h"

// The additions must round outward too. Their order then changes the bounds, but not that they
// hold.
template <numcast::Rounding kMode>
struct Plus {
  double operator()(double a, double b) const { return numcast::Add(a, b, kMode); }
};

int main() {
  constexpr std::size_t kCount = 100000;
  sycl::queue queue;
  double* numerators = sycl::malloc_shared<double>(kCount, queue);
  double* denominators = sycl::malloc_shared<double>(kCount, queue);
  double* bounds = sycl::malloc_shared<double>(2, queue);
  for (std::size_t k = 1; k <= kCount; ++k) {
    numerators[k - 1] = 1;
    denominators[k - 1] = static_cast<double>(k * (k + 1));
  }
  bounds[0] = bounds[1] = 0;

  queue
      .parallel_for(sycl::range(kCount),
                    sycl::reduction(&bounds[0], 0.0, Plus<numcast::Rounding::kDown>()),
                    sycl::reduction(&bounds[1], 0.0, Plus<numcast::Rounding::kUp>()),
                    [=](sycl::id<1> i, auto& lower, auto& upper) {
                      lower.combine(numcast::ddiv_rd(numerators[i], denominators[i]));
                      upper.combine(numcast::ddiv_ru(numerators[i], denominators[i]));
                    })
      .wait();

  // The exact sum lies between these two adjacent doubles.
  const bool encloses = bounds[0] <= numcast::ddiv_rd(kCount, kCount + 1) &&
                        numcast::ddiv_ru(kCount, kCount + 1) <= bounds[1];
  std::printf("%.17g <= %zu/%zu <= %.17g is %s\n", bounds[0], kCount, kCount + 1, bounds[1],
              encloses ? "true" : "false");
  for (double* memory : {numerators, denominators, bounds}) sycl::free(memory, queue);
  return encloses ? 0 : 1;
}
