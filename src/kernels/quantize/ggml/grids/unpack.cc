// Turns a block of a grid type into its levels, signs and scales.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "kernels/quantize/ggml/grids/bit_fields.h"
#include "kernels/quantize/ggml/grids/blocks.h"
#include "kernels/quantize/ggml/grids/types.h"

namespace numcast::internal::grids {
namespace {

// The levels that each byte of a packed row stands for. A type with offsets has them with the
// offset 1, and then with -1.
template <std::size_t kIndex>
struct LevelTable {
  static constexpr const GridType& kType = kGridTypes[kIndex];

  constexpr LevelTable() {
    for (std::size_t byte = 0; byte < 256; ++byte) {
      for (std::size_t i = 0; i < kType.grid->columns / 2; ++i) {
        const int level = kType.grid->levels[kType.grid->RankOf(byte, i) % 8];
        levels[0][byte][i] = static_cast<std::int8_t>(kType.has_offsets() ? level + 1 : level);
        if constexpr (kType.has_offsets()) levels[1][byte][i] = static_cast<std::int8_t>(level - 1);
      }
    }
  }

  std::int8_t levels[kType.has_offsets() ? 2 : 1][256][kType.grid->columns / 2] = {};
};
template <std::size_t kIndex>
constexpr LevelTable<kIndex> kLevelTable;

// For each sign field, a byte for each value: 0xff where the value is negated, and otherwise 0.
template <std::size_t kCount>
struct SignTable {
  std::uint8_t masks[kCount][kRunValues];
};

// With 128 entries, it adds the eighth sign.
template <std::size_t kCount>
constexpr SignTable<kCount> MakeSignTable() {
  SignTable<kCount> table{};
  for (unsigned field = 0; field < kCount; ++field) {
    const unsigned signs = kCount == 128 && HasOddBits(field) ? field + 128 : field;
    for (std::size_t i = 0; i < kRunValues; ++i) {
      table.masks[field][i] = (signs >> i & 1) != 0 ? 0xff : 0;
    }
  }
  return table;
}
template <std::size_t kCount>
constexpr SignTable<kCount> kSignTable = MakeSignTable<kCount>();

// Every field starts a word at each multiple of so many runs.
constexpr std::size_t kStretch = 8;

template <std::size_t kIndex>
NUMCAST_ALWAYS_INLINE void UnpackRun(const std::byte* in, std::size_t first, std::size_t run,
                                     UnpackedBlock& block) {
  constexpr const GridType& kType = kGridTypes[kIndex];
  constexpr std::size_t kRows = kType.run_rows(), kPerByte = kType.grid->columns / 2;
  const std::uint32_t signs = ReadNumber(kType.sign_bits, in, first, run);
  const auto& levels = kLevelTable<kIndex>.levels[kType.has_offsets() ? signs : 0];
  std::int8_t* out = block.levels + (first + run) * kRunValues;
  for (std::size_t i = 0; i < kRows; ++i) {
    const std::size_t low = ReadNumber(kType.rows_low, in, first * kRows, run * kRows + i);
    const std::size_t high = ReadNumber(kType.rows_high, in, first * kRows, run * kRows + i);
    const std::size_t row = kType.grid->rows[low | high << 8];
    std::memcpy(out + 2 * i * kPerByte, levels[row & 0xff], kPerByte);
    std::memcpy(out + (2 * i + 1) * kPerByte, levels[row >> 8], kPerByte);
  }
  if constexpr (!kType.has_offsets()) {
    std::memcpy(block.signs + (first + run) * kRunValues,
                kSignTable<std::size_t{1} << kType.sign_bits.width>.masks[signs], kRunValues);
  }
  if (run % 2 == 0) {
    const std::uint32_t factor =
        ReadNumber(kType.factors, in, first / kType.group_runs, run / kType.group_runs);
    block.multiples[(first + run) / 2] = static_cast<std::int32_t>(2 * factor + 1);
  }
}

template <std::size_t kIndex, std::size_t... kRun>
void UnpackRuns(const std::byte* in, UnpackedBlock& block, std::index_sequence<kRun...>) {
  for (std::size_t stretch = 0; stretch < kRuns / kStretch; ++stretch) {
    (UnpackRun<kIndex>(in, stretch * kStretch, kRun, block), ...);
  }
}

}  // namespace

template <std::size_t kIndex>
void Unpacker<kIndex>::Unpack(const std::byte* in, UnpackedBlock& block) {
  constexpr Field kParts = kGridTypes[kIndex].d_parts;
  std::uint32_t d = 0;
  for (std::size_t part = 0; part * kParts.width < 16; ++part) {
    d |= ReadNumber(kParts, in, 0, part) << part * kParts.width;
  }
  block.d = static_cast<std::uint16_t>(d);
  UnpackRuns<kIndex>(in, block, std::make_index_sequence<kStretch>());
}

template struct Unpacker<0>;
template struct Unpacker<1>;
template struct Unpacker<2>;
template struct Unpacker<3>;
template struct Unpacker<4>;
template struct Unpacker<5>;
template struct Unpacker<6>;

}  // namespace numcast::internal::grids
