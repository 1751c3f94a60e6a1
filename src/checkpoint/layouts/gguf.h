// The tensors of GGUF files, whose blocks hold their own scales.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_GGUF_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_GGUF_H_

#include <cstdint>
#include <deque>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

const Layout& GgufLayout();

// Null if GGUF has no type for it.
const GgufType* GgufTypeOf(const Format& format);

// Whether it has one of ggml's types that numcast can only list and copy.
bool IsOpaque(const Tensor& tensor);

// Leaves the header its keys.
std::deque<Tensor> TakeTensors(GgufHeader& header);

// The reverse, for a file that is mostly of one format. It also sets all offsets.
absl::Status LayOut(std::deque<Tensor>& tensors, const Format& mostly, GgufHeader& header,
                    const std::string& file);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_GGUF_H_
