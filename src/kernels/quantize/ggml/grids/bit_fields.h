// Reads and writes the numbers of a Field.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_BIT_FIELDS_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_BIT_FIELDS_H_

#include <cstddef>
#include <cstdint>

#include "kernels/quantize/ggml/grids/types.h"
#include "numcast/macros.h"

namespace numcast::internal::grids {

constexpr std::size_t WordOffset(const Field& field, std::size_t index) {
  return field.first_byte + index / field.per_word * field.word_stride;
}
constexpr std::size_t ShiftInWord(const Field& field, std::size_t index) {
  return field.first_bit + index % field.per_word * field.bit_stride;
}

// The number at first + index, where `first` starts a word. A constant index gives constant shifts.
NUMCAST_ALWAYS_INLINE std::uint32_t ReadNumber(const Field& field, const std::byte* block,
                                               std::size_t first, std::size_t index) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(block) + WordOffset(field, index) +
                      first / field.per_word * field.word_stride;
  std::uint32_t word = bytes[0];
  if (field.word_bytes > 1) word |= std::uint32_t{bytes[1]} << 8;
  if (field.word_bytes > 2) word |= std::uint32_t{bytes[2]} << 16 | std::uint32_t{bytes[3]} << 24;
  return word >> ShiftInWord(field, index) & ((1u << field.width) - 1);
}

// Takes the low bits of `number`. The block's bits must have been cleared.
NUMCAST_ALWAYS_INLINE void WriteNumber(const Field& field, std::byte* block, std::size_t index,
                                       std::uint32_t number) {
  const std::uint32_t word = (number & ((1u << field.width) - 1)) << ShiftInWord(field, index);
  for (std::size_t i = 0; i < field.word_bytes; ++i) {
    block[WordOffset(field, index) + i] |= static_cast<std::byte>(word >> 8 * i);
  }
}

}  // namespace numcast::internal::grids

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_BIT_FIELDS_H_
