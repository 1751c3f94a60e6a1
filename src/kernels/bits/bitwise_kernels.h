// Kernels for the bit operations. Arrays of them are indexed by the operation's enum, and then by
// Log2Width.
#ifndef NUMCAST_KERNELS_BITS_BITWISE_KERNELS_H_
#define NUMCAST_KERNELS_BITS_BITWISE_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/elementwise.h"
#include "platform/isa.h"

namespace numcast::internal {

// What a stored byte means: min(byte & mask, ceiling). That drops the high bits of a one-per-byte
// value, and turns a true pred into 1.
struct ByteRule {
  std::uint8_t mask;
  std::uint8_t ceiling;
};

// What the element-wise kernels here take, unless they say otherwise.
struct BitParameters {
  std::size_t storage_bits;  // Of an operand's element.
  ByteRule bytes;
};

// A shift of every value by one count, done on 64-bit words of values:
// (word << left & from_left) | (word >> right & from_right). An arithmetic shift has no left part,
// and spreads the bits of `signs`.
struct UniformShift {
  std::size_t storage_bits;
  int left, right;
  std::uint64_t from_left, from_right, signs;
};

enum class Logic : std::uint8_t { kAnd, kOr, kXor, kNot, kBitSelect };

inline constexpr std::size_t kIntegerWidths = 7;
constexpr int Log2Width(int bits) { return bits == 1 ? 0 : 1 + Log2Width(bits / 2); }

struct BitwiseKernels {
  // These work on plain bytes. The indices are the operation, and whether the bytes are preds.
  ElementwiseKernel logic[5][2];
  ElementwiseKernel shift[5][kIntegerWidths];
  // Indexed by whether the shift is arithmetic. These take one operand and a UniformShift.
  ElementwiseKernel uniform_shift[2];

  template <Isa kIsa>
  static const BitwiseKernels& For();
};

struct CountKernels {
  static constexpr bool kUsesVbmi = true;

  // Indexed by the kind of count, the width, and whether the counts are written as bytes.
  ElementwiseKernel count[3][kIntegerWidths][2];
  // The set bits that pass the mask in `size` bytes, a multiple of 64.
  std::uint64_t (*total)(const std::byte* in, std::size_t size, std::uint8_t mask);

  template <Isa kIsa>
  static const CountKernels& For();
};

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_BITS_BITWISE_KERNELS_H_
