// The ways into quantization. Each runs a whole case, and all must leave the same bytes.
#ifndef NUMCAST_TESTS_SWEEPS_DOORS_H_
#define NUMCAST_TESTS_SWEEPS_DOORS_H_

#include <vector>

#include "sweeps/draw.h"

namespace numcast::test {

struct Door {
  const char* name;
  // False, with the arrays untouched, for a case that the door has no way to express.
  bool (*run)(const Case& c, Arrays& arrays);
  bool uses_backend = true;
};

// The first is the checked calls, which take every case.
std::vector<Door> Doors();

bool RunOnSimulatedGpu(const Case& c, Arrays& arrays);
bool RunOnReversedGpu(const Case& c, Arrays& arrays);  // Its threads and blocks run last to first.

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_SWEEPS_DOORS_H_
