#include "numcast/core.h"

// Every Abseil header defines this, so its absence shows that none was found and read.
#if defined(ABSL_BASE_CONFIG_H_)
#error "numcast::core includes Abseil"
#endif

static_assert(NUMCAST_VERSION >= 300);

int main() {
  const volatile float one = 1;
  const float third = numcast::fdiv_rd(one, 3);
  const auto rounded = numcast::Convert<numcast::BFloat16>(third, numcast::Rounding::kUp);
  return numcast::ToBits(third) == 0x3eaaaaaa && numcast::ToBits(rounded) == 0x3eab ? 0 : 1;
}
