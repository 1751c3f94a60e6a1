// What a GGUF file records about a weight apart from the weight itself: llama.cpp's NAME.scale
// tensors, and the shapes that ComfyUI-GGUF changed to fill whole blocks.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_GGUF_RECORDS_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_GGUF_RECORDS_H_

#include <deque>
#include <string>

#include "checkpoint/containers/gguf.h"
#include "checkpoint/layouts/tensor.h"

namespace numcast::checkpoint {

// Makes them part of the weights, for an output whose readers know of neither. `file` is for
// messages.
absl::Status ApplyGgufRecords(const GgufHeader& header, std::deque<Tensor>& tensors,
                              const std::string& file);

// Whether that has left the tensor's bytes meaningless in any other file.
bool DependsOnGgufRecords(const Tensor& tensor);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_GGUF_RECORDS_H_
