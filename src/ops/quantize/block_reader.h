// Reads the exact values of checked blocks, from any index and across the ends of rows.
#ifndef NUMCAST_OPS_QUANTIZE_BLOCK_READER_H_
#define NUMCAST_OPS_QUANTIZE_BLOCK_READER_H_

#include <cstddef>

#include "absl/status/status.h"
#include "engine/chunks.h"
#include "numcast/block_scaled.h"
#include "numcast/scalar/unpacked.h"
#include "ops/quantize/blocks.h"
#include "ops/quantize/readers.h"

namespace numcast::internal {

class BlockReader {
 public:
  static constexpr std::size_t kCapacity = kChunkBytes / kLaneBytes;

  // Both are f32. A value is its element times its scale, times factor().
  struct Lanes {
    const std::byte* elements;
    const std::byte* scales;
  };

  explicit BlockReader(const BlockView& blocks);

  Unpacked factor() const;

  // What an element of 1 stands for at this index, and what the element there does.
  Unpacked QuantumAt(std::size_t index) const;
  Unpacked ValueAt(std::size_t index) const;

  // These two are for the vector back ends, and work as those of a ChunkReader.
  absl::Status Open();
  Lanes Read(std::size_t first, std::size_t count, std::size_t padded);

 private:
  ChunkReader elements_;
  alignas(kLineBytes) std::byte spread_[(kCapacity + kBatchValues) * kLaneBytes];
  TileReader scales_;
  const BlockView& blocks_;
  Quantizer quantizer_;
  Matrix matrix_;
};

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_BLOCK_READER_H_
