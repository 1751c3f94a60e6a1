// What the CPU gives. Every view is of the host's memory, and outputs start as the GPU's do.
#ifndef NUMCAST_TESTS_CUDA_REFERENCE_H_
#define NUMCAST_TESTS_CUDA_REFERENCE_H_

#include "numcast/cuda.h"

namespace numcast::test {

struct Reference {
  using In = const cuda::ArrayView&;
  using Out = const cuda::MutableArrayView&;

  virtual ~Reference() = default;
  virtual void Cast(In from, Out to, const CastOptions& options) const = 0;
  virtual void Divide(In a, In b, Out out, Rounding mode) const = 0;
  virtual void PopulationCount(In x, Out out) const = 0;
  virtual void Quantize(const Scheme& scheme, In values, cuda::MatrixShape shape,
                        const cuda::MutableQuantizedView& out,
                        const cuda::QuantizeOptions& options) const = 0;
  virtual void Dequantize(const Scheme& scheme, const cuda::QuantizedView& in,
                          cuda::MatrixShape shape, Out values,
                          const CastOptions& options) const = 0;
};

// The CPU library, which needs Abseil.
const Reference& LibraryReference();

// Plain loops over the rules of numcast::core, for a machine without Abseil.
const Reference& CoreReference();

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CUDA_REFERENCE_H_
