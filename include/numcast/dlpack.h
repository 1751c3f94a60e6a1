// Views of DLPack tensors. This header includes the caller's own <dlpack/dlpack.h>, version 0.6 or
// later, so numcast.h leaves it out.
//
//   absl::StatusOr<TensorView> from = ViewOfDlpack(*managed_input);
//   absl::StatusOr<MutableTensorView> to = MutableViewOfDlpack(*managed_output);
//   absl::Status status = Cast(*from, *to);
//
// A view borrows the tensor's data and never calls its deleter. All errors are InvalidArgument.
#ifndef NUMCAST_DLPACK_H_
#define NUMCAST_DLPACK_H_

#include <dlpack/dlpack.h>

#include <cstdint>

#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/internal/dlpack_fields.h"
#include "numcast/tensor.h"

namespace numcast {
namespace internal {

inline DlpackFields FieldsOf(const DLTensor& tensor) {
  DlpackFields fields;
  fields.data = tensor.data;
  fields.device_type = static_cast<int>(tensor.device.device_type);
  fields.ndim = tensor.ndim;
  fields.dtype = {tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes};
  fields.shape = tensor.shape;
  fields.strides = tensor.strides;
  fields.byte_offset = tensor.byte_offset;
  return fields;
}

inline DlpackFields FieldsOf(const DLManagedTensor& managed) { return FieldsOf(managed.dl_tensor); }

#if defined(DLPACK_MAJOR_VERSION) && DLPACK_MAJOR_VERSION >= 1
inline DlpackFields FieldsOf(const DLManagedTensorVersioned& managed) {
  // Another major version may lay out the rest differently.
  const bool known = managed.version.major == kDlpackMajorVersion;
  DlpackFields fields = known ? FieldsOf(managed.dl_tensor) : DlpackFields();
  fields.major_version = managed.version.major;
  fields.flags = known ? managed.flags : 0;
  return fields;
}
#endif

}  // namespace internal

// `Tensor` is DLTensor, DLManagedTensor or DLManagedTensorVersioned. Sub-byte types are packed,
// unless the padded flag gives each value a byte.
//
// The view's shape counts values. An element's lanes lengthen the last dimension, so PyTorch's fp4
// tensor of shape [2, 3] is [2, 6]; if that dimension is not contiguous, they become a new one.
//
// The device must be kDLCPU, kDLCUDAHost, kDLROCMHost, kDLCUDAManaged or kDLTPUHost, and the caller
// waits for a device's writes. Fails for any other device, a type that numcast lacks, the padded
// flag with several lanes, a major version other than 1, and whatever TensorView::FromPointer
// refuses.
template <typename Tensor>
absl::StatusOr<TensorView> ViewOfDlpack(const Tensor& tensor) {
  return internal::ViewOf(internal::FieldsOf(tensor));
}

// Also fails for a read-only tensor.
template <typename Tensor>
absl::StatusOr<MutableTensorView> MutableViewOfDlpack(const Tensor& tensor) {
  return internal::MutableViewOf(internal::FieldsOf(tensor));
}

// The type with one lane. A sub-byte type at one value per byte needs the padded flag: pass the
// tensor's `flags`, in which that bit is then set or cleared.
//
// Fails for a byte order that is not the host's, high-first packing and packed pred.
inline absl::StatusOr<DLDataType> DlpackTypeOf(Encoding encoding, std::uint64_t* flags = nullptr) {
  const absl::StatusOr<internal::DlpackType> type = internal::ToDlpackType(encoding, flags);
  if (!type.ok()) return type.status();
  return DLDataType{type->code, type->bits, type->lanes};
}

}  // namespace numcast

#endif  // NUMCAST_DLPACK_H_
