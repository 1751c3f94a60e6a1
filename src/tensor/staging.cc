#include "tensor/staging.h"

#include <cstring>
#include <type_traits>

#include "common/isa.h"

namespace numcast::internal {
namespace {

// Calls visit(position in the tensor, position in the scratch) for each element.
template <typename Visit>
void ForEachElement(const Tile& tile, Visit visit) {
  const auto [rows, columns, row_step, column_step, pitch] = tile;
  constexpr std::ptrdiff_t kFewColumns = 8;
  if (columns < kFewColumns) {
    for (std::ptrdiff_t c = 0; c < columns; ++c) {
      for (std::ptrdiff_t r = 0; r < rows; ++r)
        visit(r * row_step + c * column_step, r * pitch + c);
    }
  } else {
    for (std::ptrdiff_t r = 0; r < rows; ++r) {
      for (std::ptrdiff_t c = 0; c < columns; ++c) {
        visit(r * row_step + c * column_step, r * pitch + c);
      }
    }
  }
}

// Calls copy(offset in the tensor, offset in the scratch, size), in bytes, to cover the tile.
template <typename Copy>
void ForEachPiece(int element_size, const Tile& tile, Copy copy) {
  const auto by_element = [&](auto size) {
    ForEachElement(tile, [copy, size](std::ptrdiff_t in_tensor, std::ptrdiff_t in_scratch) {
      copy(in_tensor * size, in_scratch * size, size);
    });
  };
  constexpr std::ptrdiff_t kWorthACall = 8;
  if (tile.column_step == 1 && tile.columns >= kWorthACall) {
    for (std::ptrdiff_t r = 0; r < tile.rows; ++r) {
      copy(r * tile.row_step * element_size, r * tile.pitch * element_size,
           tile.columns * element_size);
    }
    return;
  }
  switch (element_size) {
    case 1:
      return by_element(std::integral_constant<int, 1>());
    case 2:
      return by_element(std::integral_constant<int, 2>());
    case 4:
      return by_element(std::integral_constant<int, 4>());
    case 8:
      return by_element(std::integral_constant<int, 8>());
    default:
      return by_element(std::integral_constant<int, 16>());
  }
}

// Single values of a packed array. One lies in a window of two bytes, of which the second is
// touched only if the value reaches it.
class PackedValues {
 public:
  explicit PackedValues(Encoding encoding)
      : bits_(StorageBits(encoding)), high_first_(encoding.packing == Packing::kHighFirst) {}

  std::byte Read(const std::byte* array, std::int64_t index) const {
    const Place place = PlaceOf(index);
    const unsigned window = std::to_integer<unsigned>(array[place.first]) << FirstShift() |
                            std::to_integer<unsigned>(array[place.last]) << (8 - FirstShift());
    return static_cast<std::byte>(window >> place.shift & Mask());
  }

  void Write(std::byte value, std::byte* array, std::int64_t index) const {
    const Place place = PlaceOf(index);
    const unsigned keep = ~(Mask() << place.shift);
    const unsigned window = std::to_integer<unsigned>(value) << place.shift;
    const auto merge = [&](std::byte& byte, int shift) {
      byte =
          (byte & static_cast<std::byte>(keep >> shift)) | static_cast<std::byte>(window >> shift);
    };
    merge(array[place.first], FirstShift());
    if (place.last != place.first) merge(array[place.last], 8 - FirstShift());
  }

 private:
  struct Place {
    std::int64_t first;
    std::int64_t last;
    int shift;  // Of the value in the window.
  };

  Place PlaceOf(std::int64_t index) const {
    const std::int64_t start = index * bits_;
    const auto skipped = static_cast<int>(start & 7);
    return {start >> 3, (start + bits_ - 1) >> 3, high_first_ ? 16 - bits_ - skipped : skipped};
  }
  int FirstShift() const { return high_first_ ? 8 : 0; }
  unsigned Mask() const { return (1u << bits_) - 1; }

  int bits_;
  bool high_first_;
};

}  // namespace

void Gather(Encoding encoding, const Tile& tile, const std::byte* tensor, std::int64_t first,
            std::byte* scratch) {
  if (IsPacked(encoding)) {
    ForEachElement(tile, [=, values = PackedValues(encoding)](auto in_tensor, auto in_scratch) {
      scratch[in_scratch] = values.Read(tensor, first + in_tensor);
    });
    return;
  }
  const int element_size = StorageBits(encoding) / 8;
  tensor += first * element_size;
  const TileKernels* kernels = VectorKernels<TileKernels>(ActiveIsa());
  if (kernels != nullptr && kernels->gather(element_size, tile, tensor, scratch)) return;
  ForEachPiece(element_size, tile, [=](auto in_tensor, auto in_scratch, std::ptrdiff_t size) {
    std::memcpy(scratch + in_scratch, tensor + in_tensor, static_cast<std::size_t>(size));
  });
}

void Scatter(Encoding encoding, const Tile& tile, const std::byte* scratch, std::byte* tensor,
             std::int64_t first) {
  if (IsPacked(encoding)) {
    ForEachElement(tile, [=, values = PackedValues(encoding)](auto in_tensor, auto in_scratch) {
      values.Write(scratch[in_scratch], tensor, first + in_tensor);
    });
    return;
  }
  const int element_size = StorageBits(encoding) / 8;
  tensor += first * element_size;
  const TileKernels* kernels = VectorKernels<TileKernels>(ActiveIsa());
  if (kernels != nullptr && kernels->scatter(element_size, tile, scratch, tensor)) return;
  ForEachPiece(element_size, tile, [=](auto in_tensor, auto in_scratch, std::ptrdiff_t size) {
    std::memcpy(tensor + in_tensor, scratch + in_scratch, static_cast<std::size_t>(size));
  });
}

void ClearSpareBits(Encoding encoding, std::byte* tensor, std::int64_t count) {
  const std::int64_t end = count * StorageBits(encoding);
  const auto used = static_cast<int>(end % 8);
  if (used == 0) return;
  const unsigned spare = encoding.packing == Packing::kHighFirst ? 0xffu >> used : 0xffu << used;
  tensor[end / 8] &= static_cast<std::byte>(~spare);
}

}  // namespace numcast::internal
