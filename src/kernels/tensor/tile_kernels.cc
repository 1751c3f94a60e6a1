#include "kernels/tensor/tile_kernels.h"

#include <cstddef>

#include "simd/groups.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

using internal::Tile;
using Index = std::ptrdiff_t;

// A vector is transposed as one square per group.
template <typename T>
constexpr Index kSide = kGroupBytes / sizeof(T);

// Alternates the lanes of the low or the high half of each group: abcd, ABCD gives aAbB or cCdD.
template <typename V, int kHalf>
struct ZipGroups {
  static constexpr int Source(std::size_t lane) {
    constexpr std::size_t kGroup = kSide<LaneOf<V>>;
    return static_cast<int>(lane / kGroup * kGroup + kHalf * kGroup / 2 + lane % kGroup / 2 +
                            lane % 2 * sizeof(V) / sizeof(LaneOf<V>));
  }
};

// Each round moves one bit of a lane's row number into its column number, and one the other way.
template <typename V, std::size_t kRows>
NUMCAST_ALWAYS_INLINE void TransposeSquares(V (&rows)[kRows]) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < kRows; round *= 2) {
    V zipped[kRows];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kRows / 2; ++i) {
      zipped[2 * i] = Shuffle<ZipGroups<V, 0>>(rows[i], rows[i + kRows / 2]);
      zipped[2 * i + 1] = Shuffle<ZipGroups<V, 1>>(rows[i], rows[i + kRows / 2]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < kRows; ++i) rows[i] = zipped[i];
  }
}

// Hides where an address came from. GCC otherwise keeps each address of a block in a register of
// its own, and spills them through the shuffle port.
template <typename Byte>
NUMCAST_ALWAYS_INLINE Byte* Step(Byte* address, Index step) {
  asm("" : "+r"(address));
  return address + step;
}

// Element (0, 0) of a tile in both places.
template <bool kGather>
struct Sides {
  std::conditional_t<kGather, const std::byte*, std::byte*> tensor;
  std::conditional_t<kGather, std::byte*, const std::byte*> scratch;
};

// For a tile whose columns are contiguous in the tensor, and which holds at least one block. The
// tensor, being farther from the CPU, is read and written in whole vectors. The last blocks
// overlap the ones before them.
template <typename T, std::size_t kBytes, bool kGather>
void Transpose(const Tile& tile, Sides<kGather> sides) {
  constexpr Index kSize = sizeof(T);
  constexpr Index kColumns = kSide<T>;
  constexpr Index kRows = kBytes / kSize;
  constexpr Index kColumnsAhead = 16;
  const Index column_step = tile.column_step * kSize;
  const Index pitch = tile.pitch * kSize;
  const Index last_column = tile.columns - kColumns;
  const Index last_row = tile.rows - kRows;
  for (Index next_column = 0; next_column < last_column + kColumns; next_column += kColumns) {
    const Index column = Min(next_column, last_column);
    const Index ahead = Min(kColumnsAhead, last_column - column) * column_step + Index{kBytes} - 1;
    for (Index next_row = 0; next_row < last_row + kRows; next_row += kRows) {
      const Index row = Min(next_row, last_row);
      auto* tensor = sides.tensor + column * column_step + row * kSize;
      auto* scratch = sides.scratch + row * pitch + column * kSize;
      Vec<T, kRows> block[kColumns];
#pragma GCC unroll 16
      for (Index i = 0; i < kColumns; ++i) {
        if constexpr (kGather) {
          __builtin_prefetch(tensor + ahead, 0, 2);
          block[i] = Load<T, kRows>(tensor);
          if (i + 1 < kColumns) tensor = Step(tensor, column_step);
        } else {
          block[i] = As<T>(LoadGroups<kBytes>(scratch, kColumns * pitch));
          if (i + 1 < kColumns) scratch = Step(scratch, pitch);
        }
      }
      TransposeSquares(block);
#pragma GCC unroll 16
      for (Index i = 0; i < kColumns; ++i) {
        if constexpr (kGather) {
          StoreGroups(block[i], scratch, kColumns * pitch);
          if (i + 1 < kColumns) scratch = Step(scratch, pitch);
        } else {
          __builtin_prefetch(tensor + ahead, 0, 2);
          Store(block[i], tensor);
          if (i + 1 < kColumns) tensor = Step(tensor, column_step);
        }
      }
    }
  }
}

// The compiler turns the loops of the next two functions into shuffles, as their steps are
// constant.
template <typename T, Index kStep>
void GatherEvery(const Tile tile, const std::byte* __restrict tensor,
                 std::byte* __restrict scratch) {
  constexpr Index kSize = sizeof(T);
  for (Index r = 0; r < tile.rows; ++r) {
    for (Index c = 0; c < tile.columns; ++c) {
      __builtin_memcpy(scratch + (r * tile.pitch + c) * kSize,
                       tensor + (r * tile.row_step + c * kStep) * kSize, kSize);
    }
  }
}

// Planes to pixels.
template <typename T, Index kRows>
void Interleave(const Tile tile, const std::byte* __restrict scratch,
                std::byte* __restrict tensor) {
  constexpr Index kSize = sizeof(T);
  for (Index c = 0; c < tile.columns; ++c) {
    for (Index r = 0; r < kRows; ++r) {
      __builtin_memcpy(tensor + (c * kRows + r) * kSize, scratch + (r * tile.pitch + c) * kSize,
                       kSize);
    }
  }
}

template <typename T, Index... kSteps>
bool MoveShortSteps(const Tile& tile, Sides<true> sides) {
  return tile.columns >= kSide<T> &&
         ((tile.column_step == kSteps &&
           (GatherEvery<T, kSteps>(tile, sides.tensor, sides.scratch), true)) ||
          ...);
}
template <typename T, Index... kSteps>
bool MoveShortSteps(const Tile& tile, Sides<false> sides) {
  return tile.row_step == 1 && tile.rows == tile.column_step &&
         ((tile.rows == kSteps &&
           (Interleave<T, kSteps>(tile, sides.scratch, sides.tensor), true)) ||
          ...);
}

template <typename T, bool kGather>
bool Move(Tile tile, Sides<kGather> sides) {
  if (tile.row_step == -1) {
    sides.tensor -= (tile.rows - 1) * Index{sizeof(T)};
    sides.scratch += (tile.rows - 1) * tile.pitch * Index{sizeof(T)};
    tile.row_step = 1;
    tile.pitch = -tile.pitch;
  }
  if (tile.row_step == 1 && tile.rows >= kSide<T> && tile.columns >= kSide<T>) {
    if (tile.rows >= Index{kLanes<T>}) {
      Transpose<T, kVectorBytes>(tile, sides);
    } else {
      Transpose<T, kGroupBytes>(tile, sides);
    }
    return true;
  }
  if constexpr (sizeof(T) == 8) {
    return false;
  } else if constexpr (kGather) {
    return MoveShortSteps<T, -1, 0, 2, 3, 4>(tile, sides);
  } else {
    return MoveShortSteps<T, 2, 3, 4>(tile, sides);
  }
}

template <bool kGather>
bool MoveAny(int element_size, const Tile& tile, Sides<kGather> sides) {
  switch (element_size) {
    case 1:
      return Move<u8>(tile, sides);
    case 2:
      return Move<u16>(tile, sides);
    case 4:
      return Move<u32>(tile, sides);
    case 8:
      return Move<u64>(tile, sides);
    default:
      return false;
  }
}

bool Gather(int element_size, const Tile& tile, const std::byte* tensor, std::byte* scratch) {
  return MoveAny<true>(element_size, tile, {tensor, scratch});
}
bool Scatter(int element_size, const Tile& tile, const std::byte* scratch, std::byte* tensor) {
  return MoveAny<false>(element_size, tile, {tensor, scratch});
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const TileKernels& TileKernels::For<simd::kIsa>() {
  static constexpr TileKernels kKernels = {simd::Gather, simd::Scatter};
  return kKernels;
}

}  // namespace numcast::internal
