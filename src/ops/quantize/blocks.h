// What the operations on BlockFormat share. Each format is a row of kNamedSchemes.
#ifndef NUMCAST_OPS_QUANTIZE_BLOCKS_H_
#define NUMCAST_OPS_QUANTIZE_BLOCKS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "numcast/block_scaled.h"
#include "numcast/scalar/unpacked.h"
#include "ops/quantize/quantizer.h"

namespace numcast::internal {

// In the element type's own units.
constexpr Unpacked MaxElement(BlockFormat format) {
  return ValueOfCode(ElementType(format), MaxBits(ElementType(format)));
}

absl::Status CheckBlockOptions(BlockFormat format, const BlockOptions& options);
absl::Status CheckBlocks(const BlockView& blocks);

// The rest is for checked blocks.

// What an element of 1 stands for under a scale. It is exact.
Unpacked Quantum(const BlockView& blocks, std::uint64_t scale_code);

// Without its sign. Such codes order as their values do, and NaN comes last.
std::uint64_t LargestScaleCode(const BlockView& blocks);

Quantizer QuantizerOf(const BlockView& blocks, Encoding values, ScaleRule rule = ScaleRule::kFloor);
// Without elements it has one value all the same.
Matrix MatrixOf(const Quantizer& quantizer, const BlockView& blocks, const void* values);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_BLOCKS_H_
