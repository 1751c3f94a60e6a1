// Reads compressed-tensors. The writer and the tool's row are in compressed_tensors.cc.
#ifndef NUMCAST_CHECKPOINT_LAYOUTS_COMPRESSED_TENSORS_READ_H_
#define NUMCAST_CHECKPOINT_LAYOUTS_COMPRESSED_TENSORS_READ_H_

#include "checkpoint/layouts/weight_finder.h"

namespace numcast::checkpoint {

void SeeCompressedTensorsConfig(const Json& config, Declaration& declared);
absl::StatusOr<bool> ReadCompressedTensors(const Stored& elements, WeightFinder& finder);

}  // namespace numcast::checkpoint

#endif  // NUMCAST_CHECKPOINT_LAYOUTS_COMPRESSED_TENSORS_READ_H_
