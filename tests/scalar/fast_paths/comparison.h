// Compares each build of the fast paths with the general routines.
#ifndef NUMCAST_TESTS_SCALAR_FAST_PATHS_COMPARISON_H_
#define NUMCAST_TESTS_SCALAR_FAST_PATHS_COMPARISON_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "loops.h"
#include "numcast/primitive_type.h"

namespace numcast::test {

// The four rounding modes, with subnormals kept and then with them flushed.
inline constexpr int kFloatModes = 8;

struct Comparison {
  PrimitiveType from() const { return *PrimitiveTypeFromName(general.from); }
  PrimitiveType to() const { return *PrimitiveTypeFromName(general.to); }
  bool is_operator() const { return from() == to(); }
  std::string name() const;

  // Describes the first result that differs in any build, or gives "". The builds run in `modes`
  // of the kFloatModes, from `first_mode` on.
  std::string FindDifference(const std::vector<std::uint32_t>& inputs, int first_mode,
                             int modes) const;

  numcast_test_loop general;
  // Those that this CPU runs, with their names.
  std::vector<std::pair<std::string, numcast_test_loop>> builds;
};

std::vector<Comparison> AllComparisons();

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SCALAR_FAST_PATHS_COMPARISON_H_
