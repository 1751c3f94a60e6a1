#ifndef NUMCAST_TESTS_CUDA_GPU_INSTRUCTIONS_H_
#define NUMCAST_TESTS_CUDA_GPU_INSTRUCTIONS_H_

#include "cuda/checker.h"

namespace numcast::test {

// Each function of device_instructions.h and device_pairs.h beside its twin: on every input of up
// to 32 bits, and else on 2^32 scattered ones.
void CheckInstructions(Checker& checker);

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CUDA_GPU_INSTRUCTIONS_H_
