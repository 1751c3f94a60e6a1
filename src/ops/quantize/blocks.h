// What the operations on block formats share.
#ifndef NUMCAST_OPS_QUANTIZE_BLOCKS_H_
#define NUMCAST_OPS_QUANTIZE_BLOCKS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "numcast/array_view.h"
#include "numcast/block_scaled.h"
#include "numcast/scalar/unpacked.h"
#include "platform/isa.h"

namespace numcast::internal {

// An element stands for its type's value times 2^-UnitBits.
constexpr int UnitBits(BlockFormat format) { return format == BlockFormat::kMxInt8 ? 6 : 0; }

// In the element type's own units.
constexpr Unpacked MaxElement(BlockFormat format) {
  return Unpack(FormatOf(ElementType(format)), MaxBits(ElementType(format)));
}

constexpr int MaxExponent(BlockFormat format) {
  return MaxElement(format).exponent - UnitBits(format);
}

// A rule as one number: the scale is twice kFloor's if the maximum's mantissa, in units of 2^-64,
// exceeds it.
constexpr std::uint64_t MantissaLimit(BlockFormat format, ScaleRule rule) {
  const int mantissa_bits = MantissaBits(ElementType(format)) + UnitBits(format);
  if (rule == ScaleRule::kEven) return ~(std::uint64_t{1} << (63 - mantissa_bits));
  if (rule == ScaleRule::kRceil) return MaxElement(format).significand << 1;
  return rule == ScaleRule::kCeil ? 0 : ~std::uint64_t{0};
}

absl::Status CheckBlockOptions(BlockFormat format, const BlockOptions& options);
absl::Status CheckBlocks(const BlockView& blocks);

// What an element of 1 stands for under a scale. It is exact.
Unpacked Quantum(BlockFormat format, std::uint64_t scale_code, float tensor_scale);
inline Unpacked Quantum(const BlockView& blocks, std::uint64_t scale_code) {
  return Quantum(blocks.format, scale_code, blocks.tensor_scale);
}

// The f32 code of each scale code's Quantum, without the tensor scale.
const std::uint32_t* ScaleValues(BlockFormat format);

// Without its sign. Such codes order as their values do, and NaN comes last.
std::uint64_t LargestScaleCode(const BlockView& blocks);

// Where the blocks of an array lie.
class BlockGrid {
 public:
  BlockGrid(BlockFormat format, std::size_t count, std::size_t row_length)
      : block_size_(BlockSize(format)),
        count_(count),
        row_length_(row_length % block_size_ == 0 ? count : row_length),
        row_blocks_(ScaleCount(format, row_length_)) {}

  // Rows of whole blocks count as one.
  bool is_one_row() const { return row_length_ == count_; }
  std::size_t row_length() const { return row_length_; }
  std::size_t row_blocks() const { return row_blocks_; }
  std::size_t block_size() const { return block_size_; }

  // The index of a block's first value. For the block after the last, the count.
  std::size_t Start(std::size_t block) const {
    if (is_one_row()) return block < row_blocks_ ? block * block_size_ : count_;
    return block / row_blocks_ * row_length_ + block % row_blocks_ * block_size_;
  }

  // The block that holds a value.
  std::size_t Block(std::size_t index) const {
    return index / row_length_ * row_blocks_ + index % row_length_ / block_size_;
  }

 private:
  std::size_t block_size_, count_, row_length_, row_blocks_;
};

// The arguments of the rest have been checked.
absl::Status DequantizeChecked(const BlockView& blocks, const MutableArrayView& values,
                               const CastOptions& options);

// The back ends take no empty array.
void QuantizeBlocksScalar(BlockFormat format, const ArrayView& values,
                          const MutableArrayView& elements, const MutableArrayView& scales,
                          const BlockOptions& options);
// The code of an f64.
std::uint64_t MaxFiniteScalar(const ArrayView& values);

// For a vector back end, and values that f32 holds. They fail only if memory runs out.
absl::Status QuantizeBlocksVector(Isa isa, BlockFormat format, const ArrayView& values,
                                  const MutableArrayView& elements, const MutableArrayView& scales,
                                  const BlockOptions& options);
// A product that f32 does not hold is right only for a float of up to 32 bits, with default
// options.
absl::Status DequantizeThroughF32(Isa isa, const BlockView& blocks, const MutableArrayView& values,
                                  const CastOptions& options);
absl::StatusOr<std::uint64_t> MaxFiniteVector(Isa isa, const ArrayView& values);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_BLOCKS_H_
