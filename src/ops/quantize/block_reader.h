// Reads the exact values of checked blocks, from any index and across the ends of rows.
#ifndef NUMCAST_OPS_QUANTIZE_BLOCK_READER_H_
#define NUMCAST_OPS_QUANTIZE_BLOCK_READER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "engine/chunks.h"
#include "kernels/quantize/scaled_kernels.h"
#include "numcast/block_scaled.h"
#include "numcast/scalar/unpacked.h"
#include "ops/quantize/blocks.h"

namespace numcast::internal {

class BlockReader {
 public:
  static constexpr std::size_t kCapacity = kChunkBytes / kLaneBytes;

  // Both are f32. A value is its element times its scale, times the tensor scale.
  struct Lanes {
    const std::byte* elements;
    const std::byte* scales;
  };

  explicit BlockReader(const BlockView& blocks)
      : blocks_(blocks), grid_(blocks.format, blocks.elements.count, blocks.row_length) {}

  // What an element of 1 stands for at this index, and what the element there does.
  Unpacked QuantumAt(std::size_t index) const;
  Unpacked ValueAt(std::size_t index) const;

  // These two are for the vector back ends, and work as those of a ChunkReader.
  absl::Status Open();
  Lanes Read(std::size_t first, std::size_t count, std::size_t padded);

 private:
  ChunkReader elements_;
  alignas(kLineBytes) std::byte scales_[(kCapacity + kMxBlockValues) * kLaneBytes];
  const BlockView& blocks_;
  BlockGrid grid_;
  const ScaledKernels* kernels_ = nullptr;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_BLOCK_READER_H_
