// Makes the weights of each expert's layers out of a tensor that stacks them.
#ifndef NUMCAST_CHECKPOINT_CONVERT_UNSTACK_H_
#define NUMCAST_CHECKPOINT_CONVERT_UNSTACK_H_

#include <deque>
#include <string>

#include "absl/status/statusor.h"
#include "checkpoint/models/family.h"

namespace numcast::checkpoint {

// The stack has plain values of whole bytes. The weights refer to its bytes in the file.
absl::StatusOr<std::deque<Tensor>> Unstack(const Tensor& stack, const Unstacking& unstacking,
                                           std::size_t tensors_so_far, const std::string& file);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_CONVERT_UNSTACK_H_
