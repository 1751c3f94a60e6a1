// Loops over the single-value functions, as a caller writes them. loops.cc and c_loops.c are each
// compiled under several sets of flags, and each time define the array NUMCAST_TEST_LOOPS.
#ifndef NUMCAST_TESTS_SCALAR_FAST_PATHS_LOOPS_H_
#define NUMCAST_TESTS_SCALAR_FAST_PATHS_LOOPS_H_

#include <stddef.h>
#include <stdint.h>

// An input is a code of `from`, or an operator's two codes, the first one in the low half. An array
// of loops ends with a null `run`.
struct numcast_test_loop {
  const char* action;  // "convert", "saturate", "round trip", or an operator.
  const char* from;
  const char* to;
  void (*run)(const uint32_t* in, uint32_t* out, size_t count);
};

#endif  // NUMCAST_TESTS_SCALAR_FAST_PATHS_LOOPS_H_
