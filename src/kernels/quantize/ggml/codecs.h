// ggml's block types: a row for each, and their encoders and decoders. docs/ggml.md has the rules.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_

#include <cstddef>

#include "kernels/cast/cast_kernel.h"
#include "platform/isa.h"

namespace numcast::internal {

struct GgmlFormat {
  const char* name;
  int code;  // Its value in ggml's enum ggml_type, and in GGUF files.
  std::size_t block_values;
  std::size_t block_bytes;
  int reach;  // No block holds a value of 2^reach or more.
};

inline constexpr GgmlFormat kGgmlFormats[] = {
    {"q4_0", 2, 32, 18, 19},          //
    {"q4_1", 3, 32, 20, 20},          //
    {"q5_0", 6, 32, 22, 20},          //
    {"q5_1", 7, 32, 24, 21},          //
    {"q8_0", 8, 32, 34, 23},          //
    {"q8_1", 9, 32, 36, 23},          //
    {"q4_k", 12, 256, 144, 26},       //
    {"q5_k", 13, 256, 176, 27},       //
    {"q6_k", 14, 256, 210, 28},       //
    {"q8_k", 15, 256, 292, 128},      //
    {"iq4_nl", 20, 32, 18, 23},       //
    {"ggml-mxfp4", 39, 32, 17, 128},  //
    {"ggml-nvfp4", 40, 64, 36, 12},   //
};
inline constexpr std::size_t kGgmlFormatCount = sizeof(kGgmlFormats) / sizeof(GgmlFormat);

// Null for any other code.
constexpr const GgmlFormat* FindGgmlFormat(int code) {
  for (const GgmlFormat& format : kGgmlFormats) {
    if (format.code == code) return &format;
  }
  return nullptr;
}

// Converts any number of whole blocks, from or to f32 values in the host's byte order. It touches
// no byte outside them. The arrays need no alignment, and must not overlap.
using GgmlKernel = void (*)(const std::byte* in, std::byte* out, std::size_t blocks);

struct GgmlCodec {
  int code;
  GgmlKernel encode, decode;
  FloatUse encode_use, decode_use;  // kMode asks for a FloatEnvironment that rounds to nearest.
};

struct GgmlCodecs {
  GgmlCodec codecs[kGgmlFormatCount];

  // Also for Isa::kScalar.
  template <Isa kIsa>
  static const GgmlCodecs& For();
};

// Null for a code that kGgmlFormats lacks. `isa` is at most BestIsa(), and may be Isa::kScalar.
const GgmlCodec* FindGgmlCodec(int code, Isa isa);

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_CODECS_H_
