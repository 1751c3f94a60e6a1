// The compiled half of numcast/dlpack.h, which works without DLPack's header. It is not public.
#ifndef NUMCAST_INTERNAL_DLPACK_FIELDS_H_
#define NUMCAST_INTERNAL_DLPACK_FIELDS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"
#include "numcast/tensor.h"

namespace numcast::internal {

inline constexpr std::uint32_t kDlpackMajorVersion = 1;

struct DlpackType {
  std::uint8_t code = 0;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 0;
};

struct DlpackFields {
  std::uint32_t major_version = kDlpackMajorVersion;
  std::uint64_t flags = 0;
  void* data = nullptr;
  int device_type = 0;
  int ndim = 0;
  DlpackType dtype;
  const std::int64_t* shape = nullptr;
  const std::int64_t* strides = nullptr;
  std::uint64_t byte_offset = 0;
};

NUMCAST_API absl::StatusOr<TensorView> ViewOf(const DlpackFields& tensor);
NUMCAST_API absl::StatusOr<MutableTensorView> MutableViewOf(const DlpackFields& tensor);
NUMCAST_API absl::StatusOr<DlpackType> ToDlpackType(Encoding encoding, std::uint64_t* flags);

}  // namespace numcast::internal

#endif  // NUMCAST_INTERNAL_DLPACK_FIELDS_H_
