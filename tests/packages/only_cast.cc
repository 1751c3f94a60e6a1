// Built with and without CALL_CAST, to measure what the library adds to a program.
#include "numcast/cast.h"
#include "numcast/core.h"

int main() {
#if defined(CALL_CAST)
  const float floats[] = {1.5f};
  numcast::BFloat16 halves[1] = {};
  return numcast::Cast(floats, halves).ok() && numcast::ToBits(halves[0]) == 0x3fc0 ? 0 : 1;
#endif
}
