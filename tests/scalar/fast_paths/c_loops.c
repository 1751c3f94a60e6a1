// This also shows that c_scalar.h is plain C99.
#include <string.h>

#include "loops.h"
#include "numcast/c_scalar.h"

#define DEFINE_LOOP(function, From, To)                                          \
  static void loop_##function(const uint32_t* in, uint32_t* out, size_t count) { \
    for (size_t i = 0; i < count; ++i) {                                         \
      out[i] = To##_code(numcast_##function(From##_from(in[i])));                \
    }                                                                            \
  }

#define DEFINE_LOOPS(type, Code)                          \
  DEFINE_LOOP(f32_to_##type, float, integer)              \
  DEFINE_LOOP(f32_to_##type##_saturating, float, integer) \
  DEFINE_LOOP(type##_to_f32, Code, float)

static float float_from(uint32_t code) {
  float value;
  memcpy(&value, &code, sizeof value);
  return value;
}
static uint32_t float_code(float value) {
  uint32_t code;
  memcpy(&code, &value, sizeof code);
  return code;
}
static uint8_t byte_from(uint32_t code) { return (uint8_t)code; }
static uint16_t half_from(uint32_t code) { return (uint16_t)code; }
static uint32_t integer_code(uint32_t code) { return code; }

DEFINE_LOOPS(bf16, half)
DEFINE_LOOPS(f16, half)
DEFINE_LOOPS(f8e4m3fn, byte)
DEFINE_LOOPS(f8e5m2, byte)
DEFINE_LOOPS(f8e8m0fnu, byte)
DEFINE_LOOPS(f8e5m3fnu, byte)

// clang-format off
#define LIST_LOOPS(type)                                     \
  {"convert", "f32", #type, loop_f32_to_##type},               \
  {"saturate", "f32", #type, loop_f32_to_##type##_saturating}, \
  {"convert", #type, "f32", loop_##type##_to_f32}
// clang-format on

const struct numcast_test_loop NUMCAST_TEST_LOOPS[] = {
    LIST_LOOPS(bf16),      LIST_LOOPS(f16),       LIST_LOOPS(f8e4m3fn),    LIST_LOOPS(f8e5m2),
    LIST_LOOPS(f8e8m0fnu), LIST_LOOPS(f8e5m3fnu), {NULL, NULL, NULL, NULL}};
