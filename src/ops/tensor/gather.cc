#include "ops/tensor/gather.h"

#include <cstring>
#include <type_traits>

#include "numcast/internal/element_access.h"
#include "ops/tensor/prefetch.h"
#include "platform/isa.h"

namespace numcast::internal {
namespace {

// Calls visit(position in the tensor, position in the scratch) for each element.
template <typename Visit>
void ForEachElement(const Patch& patch, Visit visit) {
  const auto [rows, columns, row_step, column_step, pitch] = patch;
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

// Calls copy(offset in the tensor, offset in the scratch, size), in bytes, to cover the patch.
template <typename Copy>
void ForEachPiece(int element_size, const Patch& patch, const std::byte* tensor, Copy copy) {
  const auto by_element = [&](auto size) {
    ForEachElement(patch, [copy, size](std::ptrdiff_t in_tensor, std::ptrdiff_t in_scratch) {
      copy(in_tensor * size, in_scratch * size, size);
    });
  };
  constexpr std::ptrdiff_t kWorthACall = 8;
  if (patch.column_step == 1 && patch.columns >= kWorthACall) {
    const std::ptrdiff_t size = patch.columns * element_size;
    const std::ptrdiff_t step = patch.row_step * element_size;
    const std::int64_t ahead = RowsToPrefetch(size);
    for (std::ptrdiff_t r = 0; r < patch.rows; ++r) {
      PrefetchRow(tensor, (r + ahead) * step, size);
      copy(r * step, r * patch.pitch * element_size, size);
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

}  // namespace

void Gather(Isa isa, Encoding encoding, const Patch& patch, const std::byte* tensor,
            std::int64_t first, std::byte* scratch) {
  if (IsPacked(encoding)) {
    ForEachElement(patch, [=, values = ElementAccess(encoding)](auto in_tensor, auto in_scratch) {
      scratch[in_scratch] =
          static_cast<std::byte>(values.Read(tensor, static_cast<std::size_t>(first + in_tensor)));
    });
    return;
  }
  const int element_size = StorageBits(encoding) / 8;
  tensor += first * element_size;
  const PatchKernels* kernels = VectorKernels<PatchKernels>(isa);
  if (kernels != nullptr && kernels->gather(element_size, patch, tensor, scratch)) return;
  ForEachPiece(
      element_size, patch, tensor, [=](auto in_tensor, auto in_scratch, std::ptrdiff_t size) {
        std::memcpy(scratch + in_scratch, tensor + in_tensor, static_cast<std::size_t>(size));
      });
}

void Scatter(Isa isa, Encoding encoding, const Patch& patch, const std::byte* scratch,
             std::byte* tensor, std::int64_t first) {
  if (IsPacked(encoding)) {
    ForEachElement(patch, [=, values = ElementAccess(encoding)](auto in_tensor, auto in_scratch) {
      values.Write(tensor, static_cast<std::size_t>(first + in_tensor),
                   std::to_integer<std::uint64_t>(scratch[in_scratch]));
    });
    return;
  }
  const int element_size = StorageBits(encoding) / 8;
  tensor += first * element_size;
  const PatchKernels* kernels = VectorKernels<PatchKernels>(isa);
  if (kernels != nullptr && kernels->scatter(element_size, patch, scratch, tensor)) return;
  ForEachPiece(
      element_size, patch, tensor, [=](auto in_tensor, auto in_scratch, std::ptrdiff_t size) {
        std::memcpy(tensor + in_tensor, scratch + in_scratch, static_cast<std::size_t>(size));
      });
}

}  // namespace numcast::internal
