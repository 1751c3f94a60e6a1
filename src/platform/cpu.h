// What the processor and its operating system offer.
#ifndef NUMCAST_PLATFORM_CPU_H_
#define NUMCAST_PLATFORM_CPU_H_

#include "platform/isa.h"
#include "platform/tuning.h"

namespace numcast::internal {

struct Cpu {
  Isa isa = Isa::kPortable;  // The best that could run, whether or not it is built.
  Vendor vendor = Vendor::kOther;
  unsigned family = 0;
};

Cpu DetectCpu();

}  // namespace numcast::internal

#endif  // NUMCAST_PLATFORM_CPU_H_
