// Kernels that compare, classify and select. Arrays of them are indexed by WidthIndex. Predicates
// write a byte for each element.
#ifndef NUMCAST_KERNELS_RELATIONAL_RELATIONAL_KERNELS_H_
#define NUMCAST_KERNELS_RELATIONAL_RELATIONAL_KERNELS_H_

#include <cstdint>

#include "kernels/bits/bitwise_kernels.h"
#include "kernels/elementwise.h"
#include "numcast/scalar/relational.h"
#include "platform/isa.h"

namespace numcast::internal {

struct Truth {
  std::uint8_t yes;
  std::uint8_t no;
};

// The codes for which (code & mask) - first is at most `span`, in unsigned lanes.
struct CodeRange {
  std::uint64_t mask;
  std::uint64_t first;
  std::uint64_t span;
};

struct CompareParameters {
  std::uint64_t mask;  // An integer's bits, or those of a float's magnitude.
  std::uint64_t sign_bit;
  CodeRange nans;
  std::uint8_t ceiling;  // Of a narrow integer, as in ByteRule.
  bool swaps;            // Asks whether b stands in the relation to a.
  Truth truth;
};

struct ClassParameters {
  CodeRange range;
  Truth truth;
};

struct SelectParameters {
  std::uint64_t true_bits;  // A condition is true if it has one of these.
  ByteRule bytes;
};

struct RelationalKernels {
  // [width][relation]. Integers have kLess and kEqual. Floats also have kLessEqual, kLessGreater
  // and kOrdered, and need a FloatEnvironment.
  ElementwiseKernel integers[4][kEqual + 1];
  ElementwiseKernel narrow_integers[kEqual + 1];  // Under 8 bits, and pred.
  ElementwiseKernel floats[4][kOrdered + 1];
  ElementwiseKernel classify[4];
  // Indexed by the width, and by whether the condition is as wide as the values or a byte.
  ElementwiseKernel select[4][2];

  template <Isa kIsa>
  static const RelationalKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_RELATIONAL_RELATIONAL_KERNELS_H_
