// What the back ends of the block formats share. Their arguments have been checked, and are not
// empty.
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
  std::size_t row_blocks() const { return row_blocks_; }
  std::size_t block_size() const { return block_size_; }

  // The index of a block's first value. For the block after the last, the count.
  std::size_t Start(std::size_t block) const {
    if (is_one_row()) return block < row_blocks_ ? block * block_size_ : count_;
    return block / row_blocks_ * row_length_ + block % row_blocks_ * block_size_;
  }

 private:
  std::size_t block_size_, count_, row_length_, row_blocks_;
};

void QuantizeBlocksScalar(BlockFormat format, const ArrayView& values,
                          const MutableArrayView& elements, const MutableArrayView& scales,
                          const BlockOptions& options);
void DequantizeBlocksScalar(BlockFormat format, const ArrayView& elements, const ArrayView& scales,
                            const MutableArrayView& values, const BlockOptions& options);
// The code of an f64.
std::uint64_t MaxFiniteScalar(const ArrayView& values);

// For a vector back end, and values that f32 holds. They fail only if memory runs out.
absl::Status QuantizeBlocksVector(Isa isa, BlockFormat format, const ArrayView& values,
                                  const MutableArrayView& elements, const MutableArrayView& scales,
                                  const BlockOptions& options);
absl::Status DequantizeBlocksVector(Isa isa, BlockFormat format, const ArrayView& elements,
                                    const ArrayView& scales, const MutableArrayView& values,
                                    const BlockOptions& options);
absl::StatusOr<std::uint64_t> MaxFiniteVector(Isa isa, const ArrayView& values);

}  // namespace numcast::internal

#endif  // NUMCAST_OPS_QUANTIZE_BLOCKS_H_
