// ggml's grid types as data. numcast/ggml_types.h describes their layouts.
//
// A block has 32 runs of 8 values. A run is one or two rows of a grid, times the scale of its
// group. That scale is d (2 factor + 1) / 2^scale_shift.
#ifndef NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_TYPES_H_
#define NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_TYPES_H_

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/quantize/ggml/grids/rows.h"
#include "numcast/ggml_types.h"

namespace numcast::internal::grids {

inline constexpr std::size_t kBlockValues = 256;
inline constexpr std::size_t kRunValues = 8;
inline constexpr std::size_t kRuns = kBlockValues / kRunValues;

struct Grid {
  constexpr std::size_t rank_bits() const { return 16 / columns; }
  constexpr std::size_t RankOf(std::size_t packed_row, std::size_t column) const {
    return packed_row >> column * rank_bits() & ((std::size_t{1} << rank_bits()) - 1);
  }

  const std::uint16_t* rows;
  std::size_t row_count, columns, level_count;
  int levels[8];  // By rank.
};

// The levels of iq1_s and iq1_m are in eighths, so that their offset is 1 or -1.
inline constexpr Grid kIq1Grid = {kIq1Rows, std::size(kIq1Rows), 8, 3, {-8, 0, 8}};
inline constexpr Grid kIq2XxsGrid = {kIq2XxsRows, std::size(kIq2XxsRows), 8, 3, {8, 25, 43}};
inline constexpr Grid kIq2XsGrid = {kIq2XsRows, std::size(kIq2XsRows), 8, 3, {8, 25, 43}};
inline constexpr Grid kIq2SGrid = {kIq2SRows, std::size(kIq2SRows), 8, 3, {8, 25, 43}};
inline constexpr Grid kIq3XxsGrid = {
    kIq3XxsRows, std::size(kIq3XxsRows), 4, 8, {4, 12, 20, 28, 36, 44, 52, 62}};
inline constexpr Grid kIq3SGrid = {
    kIq3SRows, std::size(kIq3SRows), 4, 8, {1, 3, 5, 7, 9, 11, 13, 15}};

// What the sign field of a run holds.
enum class Signs {
  kEight,        // A bit for each value, which negates it.
  kSeven,        // The first seven of those. The eighth makes the number of set bits even.
  kRunOffset,    // One bit, which makes the offset of the levels -1 and not 1.
  kGroupOffset,  // The same bit, which the runs of a group share.
};

// As ggml_quantize_requires_imatrix has it.
enum class Importance { kOptional, kNeeded };

// A series of numbers in a block. They lie in little-endian words, `per_word` in each.
struct Field {
  std::size_t first_byte, word_bytes, word_stride;
  std::size_t per_word, first_bit, bit_stride, width;
};

constexpr Field BytesFrom(std::size_t first) { return {first, 1, 1, 1, 0, 0, 8}; }
constexpr Field PackedFrom(std::size_t first, std::size_t width) {
  return {first, 1, 1, 8 / width, 0, width, width};
}
inline constexpr Field kNoField = {0, 1, 0, 1, 0, 0, 0};
inline constexpr Field kLeadingHalf = {0, 2, 2, 1, 0, 0, 16};

struct GridType {
  constexpr std::size_t groups() const { return kRuns / group_runs; }
  constexpr std::size_t run_rows() const { return kRunValues / grid->columns; }
  constexpr bool has_offsets() const {
    return signs == Signs::kRunOffset || signs == Signs::kGroupOffset;
  }
  constexpr int top_level() const {
    return grid->levels[grid->level_count - 1] + (has_offsets() ? 1 : 0);
  }
  constexpr int top_factor() const { return (1 << factors.width) - 1; }

  int code;  // As in GgmlType.
  const Grid* grid;
  std::size_t group_runs;
  int scale_shift;
  Signs signs;
  Importance importance;
  // The parts of d, its lowest first; the low and the high bits of the rows' numbers; and the rest.
  Field d_parts, rows_low, rows_high, sign_bits, factors;
};

// clang-format off
inline constexpr GridType kGridTypes[] = {
    {16, &kIq2XxsGrid, 4, 3, Signs::kSeven, Importance::kNeeded, kLeadingHalf,  // iq2_xxs
     {2, 4, 8, 4, 0, 8, 8}, kNoField, {6, 4, 8, 4, 0, 7, 7}, {6, 4, 8, 1, 28, 0, 4}},
    {17, &kIq2XsGrid, 2, 3, Signs::kSeven, Importance::kNeeded, kLeadingHalf,  // iq2_xs
     {2, 2, 2, 1, 0, 0, 9}, kNoField, {2, 2, 2, 1, 9, 0, 7}, PackedFrom(66, 4)},
    {18, &kIq3XxsGrid, 4, 2, Signs::kSeven, Importance::kOptional, kLeadingHalf,  // iq3_xxs
     BytesFrom(2), kNoField, {66, 4, 4, 4, 0, 7, 7}, {66, 4, 4, 1, 28, 0, 4}},
    {19, &kIq1Grid, 4, 3, Signs::kGroupOffset, Importance::kNeeded, kLeadingHalf,  // iq1_s
     BytesFrom(2), {34, 2, 2, 4, 0, 3, 3}, {34, 2, 2, 4, 15, 0, 1}, {34, 2, 2, 1, 12, 0, 3}},
    {21, &kIq3SGrid, 4, 0, Signs::kEight, Importance::kOptional, kLeadingHalf,  // iq3_s
     BytesFrom(2), PackedFrom(66, 1), BytesFrom(74), PackedFrom(106, 4)},
    {22, &kIq2SGrid, 2, 3, Signs::kEight, Importance::kOptional, kLeadingHalf,  // iq2_s
     BytesFrom(2), PackedFrom(66, 2), BytesFrom(34), PackedFrom(74, 4)},
    {29, &kIq1Grid, 2, 3, Signs::kRunOffset, Importance::kOptional, {48, 2, 2, 1, 12, 0, 4},  // iq1_m
     BytesFrom(0), {32, 2, 2, 4, 0, 4, 3}, {32, 2, 2, 4, 3, 4, 1}, {48, 2, 2, 4, 0, 3, 3}},
};
// clang-format on

// The place in kGridTypes, or its size for a type without a grid.
constexpr std::size_t GridTypeIndex(int code) {
  std::size_t index = 0;
  while (index < std::size(kGridTypes) && kGridTypes[index].code != code) ++index;
  return index;
}

// Bit n says whether the nibble n has an odd number of set bits.
inline constexpr unsigned kNibbleParities = 0x6996;
constexpr bool HasOddBits(unsigned byte) {
  return (kNibbleParities >> ((byte ^ byte >> 4) & 15) & 1) != 0;
}

}  // namespace numcast::internal::grids

#endif  // NUMCAST_KERNELS_QUANTIZE_GGML_GRIDS_TYPES_H_
