#include "platform/vector_targets.h"
#if defined(NUMCAST_COMPILES_KERNELS)

#include "kernels/tensor/patch_kernels.h"

#include <cstddef>

#include "simd/groups.h"
#include "simd/vector.h"

namespace numcast::simd {
namespace {

using internal::Patch;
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

// Hides where an address came from. GCC otherwise keeps each address of a square in a register of
// its own, and spills them through the shuffle port.
template <typename Byte>
NUMCAST_ALWAYS_INLINE Byte* Step(Byte* address, Index step) {
  asm("" : "+r"(address));
  return address + step;
}

// Element (0, 0) of a patch in both places.
template <bool kGather>
struct Sides {
  std::conditional_t<kGather, const std::byte*, std::byte*> tensor;
  std::conditional_t<kGather, std::byte*, const std::byte*> scratch;
};

// For a patch whose columns are contiguous in the tensor, and which holds at least one square. The
// tensor, being farther from the CPU, is read and written in whole vectors. The last squares
// overlap the ones before them.
template <typename T, std::size_t kBytes, bool kGather>
void Transpose(const Patch& patch, Sides<kGather> sides) {
  constexpr Index kSize = sizeof(T);
  constexpr Index kColumns = kSide<T>;
  constexpr Index kRows = kBytes / kSize;
  constexpr Index kColumnsAhead = 16;
  const Index column_step = patch.column_step * kSize;
  const Index pitch = patch.pitch * kSize;
  const Index last_column = patch.columns - kColumns;
  const Index last_row = patch.rows - kRows;
  for (Index next_column = 0; next_column < last_column + kColumns; next_column += kColumns) {
    const Index column = Min(next_column, last_column);
    const Index ahead = Min(kColumnsAhead, last_column - column) * column_step + Index{kBytes} - 1;
    for (Index next_row = 0; next_row < last_row + kRows; next_row += kRows) {
      const Index row = Min(next_row, last_row);
      auto* tensor = sides.tensor + column * column_step + row * kSize;
      auto* scratch = sides.scratch + row * pitch + column * kSize;
      Vec<T, kRows> square[kColumns];
#pragma GCC unroll 16
      for (Index i = 0; i < kColumns; ++i) {
        if constexpr (kGather) {
          __builtin_prefetch(tensor + ahead, 0, 2);
          square[i] = Load<T, kRows>(tensor);
          if (i + 1 < kColumns) tensor = Step(tensor, column_step);
        } else {
          square[i] = As<T>(LoadGroups<kBytes>(scratch, kColumns * pitch));
          if (i + 1 < kColumns) scratch = Step(scratch, pitch);
        }
      }
      TransposeSquares(square);
#pragma GCC unroll 16
      for (Index i = 0; i < kColumns; ++i) {
        if constexpr (kGather) {
          StoreGroups(square[i], scratch, kColumns * pitch);
          if (i + 1 < kColumns) scratch = Step(scratch, pitch);
        } else {
          __builtin_prefetch(tensor + ahead, 0, 2);
          Store(square[i], tensor);
          if (i + 1 < kColumns) tensor = Step(tensor, column_step);
        }
      }
    }
  }
}

// The compiler turns the loops of the next two functions into shuffles, as their steps are
// constant.
template <typename T, Index kStep>
void GatherEvery(const Patch patch, const std::byte* __restrict tensor,
                 std::byte* __restrict scratch) {
  constexpr Index kSize = sizeof(T);
  for (Index r = 0; r < patch.rows; ++r) {
    for (Index c = 0; c < patch.columns; ++c) {
      __builtin_memcpy(scratch + (r * patch.pitch + c) * kSize,
                       tensor + (r * patch.row_step + c * kStep) * kSize, kSize);
    }
  }
}

// Interleaves kRows rows, as when the planes of an image become pixels.
template <typename T, Index kRows>
void Interleave(const Patch patch, const std::byte* __restrict scratch,
                std::byte* __restrict tensor) {
  constexpr Index kSize = sizeof(T);
  for (Index c = 0; c < patch.columns; ++c) {
    for (Index r = 0; r < kRows; ++r) {
      __builtin_memcpy(tensor + (c * kRows + r) * kSize, scratch + (r * patch.pitch + c) * kSize,
                       kSize);
    }
  }
}

template <typename T, Index... kSteps>
bool MoveShortSteps(const Patch& patch, Sides<true> sides) {
  return patch.columns >= kSide<T> &&
         ((patch.column_step == kSteps &&
           (GatherEvery<T, kSteps>(patch, sides.tensor, sides.scratch), true)) ||
          ...);
}
template <typename T, Index... kSteps>
bool MoveShortSteps(const Patch& patch, Sides<false> sides) {
  return patch.row_step == 1 && patch.rows == patch.column_step &&
         ((patch.rows == kSteps &&
           (Interleave<T, kSteps>(patch, sides.scratch, sides.tensor), true)) ||
          ...);
}

template <typename T, bool kGather>
bool Move(Patch patch, Sides<kGather> sides) {
  if (patch.row_step == -1) {
    sides.tensor -= (patch.rows - 1) * Index{sizeof(T)};
    sides.scratch += (patch.rows - 1) * patch.pitch * Index{sizeof(T)};
    patch.row_step = 1;
    patch.pitch = -patch.pitch;
  }
  if (patch.row_step == 1 && patch.rows >= kSide<T> && patch.columns >= kSide<T>) {
    if (patch.rows >= Index{kLanes<T>}) {
      Transpose<T, kVectorBytes>(patch, sides);
    } else {
      Transpose<T, kGroupBytes>(patch, sides);
    }
    return true;
  }
  if constexpr (sizeof(T) == 8) {
    return false;
  } else if constexpr (kGather) {
    return MoveShortSteps<T, -1, 0, 2, 3, 4>(patch, sides);
  } else {
    return MoveShortSteps<T, 2, 3, 4>(patch, sides);
  }
}

template <bool kGather>
bool MoveAny(int element_size, const Patch& patch, Sides<kGather> sides) {
  switch (element_size) {
    case 1:
      return Move<u8>(patch, sides);
    case 2:
      return Move<u16>(patch, sides);
    case 4:
      return Move<u32>(patch, sides);
    case 8:
      return Move<u64>(patch, sides);
    default:
      return false;
  }
}

// The last turn of a row may overlap the one before it.
template <Index kTurn>
NUMCAST_ALWAYS_INLINE void CopyRowsBy(const internal::Rows& given, Index size) {
  const internal::Rows rows = given;  // A store of bytes could change `given`.
  const auto copy = [](const std::byte* in, std::byte* out) NUMCAST_INLINE_LAMBDA {
    Vec<u8> vectors[kTurn / kVectorBytes];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kTurn / kVectorBytes; ++i)
      vectors[i] = Load<u8>(in, i * kVectorBytes);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kTurn / kVectorBytes; ++i) Store(vectors[i], out, i * kVectorBytes);
  };
  const Index last = size - kTurn;
  for (Index r = 0; r < rows.count; ++r) {
    const std::byte* in = rows.in + r * rows.in_step;
    std::byte* out = rows.out + r * rows.out_step;
    for (Index i = 0; i < last; i += kTurn) copy(in + i, out + i);
    copy(in + last, out + last);
  }
}

void CopyRows(const internal::Rows& rows, Index size) {
  if (size < 128) return CopyRowsBy<64>(rows, size);
  if (size < 256 || kVectorBytes == 16) return CopyRowsBy<128>(rows, size);
  CopyRowsBy<256>(rows, size);
}

bool Gather(int element_size, const Patch& patch, const std::byte* tensor, std::byte* scratch) {
  return MoveAny<true>(element_size, patch, {tensor, scratch});
}
bool Scatter(int element_size, const Patch& patch, const std::byte* scratch, std::byte* tensor) {
  return MoveAny<false>(element_size, patch, {tensor, scratch});
}

}  // namespace
}  // namespace numcast::simd

namespace numcast::internal {

template <>
const PatchKernels& PatchKernels::For<simd::kIsa>() {
  static constexpr PatchKernels kKernels = {simd::Gather, simd::Scatter, simd::CopyRows};
  return kKernels;
}

}  // namespace numcast::internal

#endif
