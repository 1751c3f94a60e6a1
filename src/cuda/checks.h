// The checks of arguments that all calls share.
#ifndef NUMCAST_CUDA_CHECKS_H_
#define NUMCAST_CUDA_CHECKS_H_

#include <cstddef>
#include <cstdint>

#include "numcast/cuda.h"
#include "numcast/internal/text.h"

#define NUMCAST_CUDA_TRY(call)                               \
  do {                                                       \
    if (Status status = (call); !status.ok()) return status; \
  } while (false)

namespace numcast::cuda {

template <typename... Pieces>
Status Refuse(const Pieces&... pieces) {
  return {cudaErrorInvalidValue, internal::Concat(pieces...)};
}

Status StatusOf(cudaError_t error);

// The memory of an argument.
struct Bytes {
  const char* role;
  const void* data;
  std::size_t size;
};

// For a view that CheckView has passed.
inline Bytes BytesOf(const char* role, const ArrayView& view) {
  return {role, view.data, ByteSize(view.encoding, view.count).value_or(0)};
}

// For a number that may be left out.
template <typename T>
Bytes BytesOf(const char* role, const T* number) {
  return {role, number, number != nullptr ? sizeof *number : 0};
}

inline bool IsAligned(const void* data, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(data) % bytes == 0;
}

Status CheckReachable(const Bytes& bytes);
Status CheckNumber(const Bytes& bytes);  // It is reachable, and aligned to its size.
Status CheckView(const char* role, const ArrayView& view);
Status CheckApart(const Bytes& a, const Bytes& b);
// Fails unless the arrays do not overlap, or are the same elements at the same width.
Status CheckInPlaceOrApart(const char* role, const ArrayView& in, const ArrayView& out);
Status CheckOptions(PrimitiveType target, const CastOptions& options);

}  // namespace numcast::cuda

#endif  // NUMCAST_CUDA_CHECKS_H_
