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

// Whether it is one of ggml's types of under 3 bits, which may well lose half of a tensor.
bool IsCoarse(const Format& format);

// Whether it has one of ggml's types that numcast can only list and copy.
bool IsOpaque(const Tensor& tensor);

// Leaves the header its keys.
std::deque<Tensor> TakeTensors(GgufHeader& header);

// The reverse. It also sets all offsets, and gives a tensor with a factor its NAME.scale tensor.
absl::Status LayOut(std::deque<Tensor>& tensors, std::vector<GgufNewKey> new_keys,
                    GgufHeader& header, const std::string& file);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_GGUF_H_
