#include <string.h>

#include "numcast/c_api.h"

int main(void) {
  const float floats[] = {1.5f};
  uint16_t halves[] = {0};
  const numcast_array from = {{NUMCAST_TYPE_F32, 0, 0}, floats, sizeof floats, 1};
  numcast_mutable_array to = {{NUMCAST_TYPE_BF16, 0, 0}, halves, sizeof halves, 1};
  if (numcast_cast(&from, &to, NULL) != NUMCAST_OK || halves[0] != 0x3fc0) return 1;
  /* An error passes through the Abseil inside. */
  to.count = 2;
  return numcast_cast(&from, &to, NULL) == NUMCAST_OK || strlen(numcast_last_error()) == 0;
}
