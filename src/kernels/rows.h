// Looks up the rows that tables of kernels are laid out by.
#ifndef NUMCAST_KERNELS_ROWS_H_
#define NUMCAST_KERNELS_ROWS_H_

#include <cstddef>

namespace numcast::internal {

// kCount if there is no such row.
template <typename Row, std::size_t kCount>
constexpr std::size_t IndexOf(const Row (&rows)[kCount], const Row& wanted) {
  std::size_t index = 0;
  while (index < kCount && !(rows[index] == wanted)) ++index;
  return index;
}

template <typename Row, std::size_t kCount>
constexpr bool Contains(const Row (&rows)[kCount], const Row& wanted) {
  return IndexOf(rows, wanted) < kCount;
}

}  // namespace numcast::internal

#endif  // NUMCAST_KERNELS_ROWS_H_
