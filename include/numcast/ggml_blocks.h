// Moves MXFP4 data to and from the layout of ggml and GGUF files, code for code. Dequantizing and
// quantizing again would choose new scales.
//
// A ggml block is the scale, then 16 bytes, of which byte j has element j in its low half and
// element j + 16 in its high half. gpt-oss's checkpoints need no move: their `blocks` are elements
// packed low-first, and their `scales` are f8e8m0fnu.
#ifndef NUMCAST_GGML_BLOCKS_H_
#define NUMCAST_GGML_BLOCKS_H_

#include <cstddef>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "numcast/array_view.h"
#include "numcast/internal/api.h"
#include "numcast/scheme.h"

namespace numcast {

inline constexpr std::size_t kGgmlMxFp4BlockBytes = SchemeFromName("ggml-mxfp4")->block_bytes;

// `elements` and `scales` are the parts of the scheme mxfp4, and `blocks` has room for
// one block per scale. Every code is kept, though ggml reads the NaN scale as 2^128.
//
// They return InvalidArgument, with the outputs untouched, for any other type or count, a count of
// elements that is not a multiple of 32, a buffer that is too short, or any overlap.
NUMCAST_API absl::Status ToGgmlMxFp4(ArrayView elements, ArrayView scales,
                                     absl::Span<std::byte> blocks);
NUMCAST_API absl::Status FromGgmlMxFp4(absl::Span<const std::byte> blocks,
                                       MutableArrayView elements, MutableArrayView scales);

}  // namespace numcast

#endif  // NUMCAST_GGML_BLOCKS_H_
