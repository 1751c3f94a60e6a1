// Reads an ONNX tensor's bytes as floats, and quantizes those to MXFP4, from C.
#include "numcast/c_api.h"

#include <stdio.h>
#include <stdlib.h>

enum { kCount = 4, kOnnxBFloat16 = 16 };

static void Check(numcast_status status) {
  if (status == NUMCAST_OK) return;
  fprintf(stderr, "numcast: %s\n", numcast_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  const unsigned char raw_data[] = {0x80, 0x3f, 0x20, 0xc0, 0x49, 0x40, 0x40, 0x41};
  numcast_dtype dtype;
  Check(numcast_dtype_from_code(NUMCAST_FRAMEWORK_ONNX, kOnnxBFloat16, &dtype));
  const numcast_array tensor = {dtype.encoding, raw_data, sizeof raw_data, kCount};

  float floats[kCount];
  const numcast_mutable_array values = {{.type = NUMCAST_TYPE_F32}, floats, sizeof floats, kCount};
  Check(numcast_cast(&tensor, &values, NULL));
  printf("%s: %g %g %g %g\n", dtype.name, floats[0], floats[1], floats[2], floats[3]);

  unsigned char packed[kCount / 2];
  unsigned char scale;
  numcast_scheme scheme;
  Check(numcast_scheme_from_name("mxfp4", &scheme));
  scheme.scale_rule = NUMCAST_SCALE_RULE_RCEIL;
  const numcast_matrix_shape shape = {.rows = 1, .columns = kCount};
  numcast_mutable_quantized parts;
  Check(numcast_quantized_sizes(&scheme, &shape, &parts));
  parts.elements.data = packed;
  parts.scales.data = &scale;
  Check(numcast_quantize(&scheme, &tensor, &shape, &parts, NULL));
  printf("mxfp4: %02x %02x, scale 2^%d\n", packed[0], packed[1], scale - 127);
  return EXIT_SUCCESS;
}
