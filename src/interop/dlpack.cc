#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

#include "engine/checks.h"
#include "engine/errors.h"
#include "numcast/framework_dtype.h"
#include "numcast/internal/dlpack_fields.h"

namespace numcast::internal {
namespace {

using Dimensions = std::vector<std::int64_t>;

// The DLPACK_FLAG_BITMASK_ values.
constexpr std::uint64_t kReadOnly = 1;
constexpr std::uint64_t kPadded = 4;

// kDLCPU, kDLCUDAHost, kDLROCMHost, kDLCUDAManaged and kDLTPUHost.
constexpr int kHostDevices[] = {1, 3, 11, 13, 20};

absl::StatusOr<Encoding> EncodingOf(DlpackType type, std::uint64_t flags) {
  NUMCAST_ASSIGN_OR_RETURN(const FrameworkDtype dtype,
                           DtypeFromCode(Framework::kDlpack, type.code | type.bits << 8));
  if (type.lanes == 0) return InvalidArgument("the DLPack type has 0 lanes");
  if ((flags & kPadded) == 0 || !IsPacked(dtype.encoding)) return dtype.encoding;
  if (type.lanes > 1) {
    return InvalidArgument("DLPack does not define where the padding goes in ", type.lanes,
                           " lanes of ", dtype.encoding.type);
  }
  return Encoding(dtype.encoding.type, ByteOrder::kNative, Packing::kOnePerByte);
}

// Makes the shape and strides count values, where they counted vectors of them.
absl::Status SplitLanes(std::int64_t lanes, Dimensions& shape, Dimensions& strides) {
  const auto multiply = [lanes](std::int64_t& number) {
    if (number > INT64_MAX / lanes || number < INT64_MIN / lanes) {
      return InvalidArgument("a size or stride of ", number, " times ", lanes, " lanes overflows");
    }
    number *= lanes;
    return absl::OkStatus();
  };
  const bool empty = std::count(shape.begin(), shape.end(), 0) != 0;
  if (empty) strides.clear();
  const bool contiguous =
      !shape.empty() && (strides.empty() || strides.back() == 1 || shape.back() == 1);
  for (std::int64_t& stride : strides) NUMCAST_RETURN_IF_ERROR(multiply(stride));
  if (!contiguous) {
    shape.push_back(1);
    if (!strides.empty()) strides.push_back(1);
  }
  if (!strides.empty()) strides.back() = 1;
  return multiply(shape.back());
}

absl::StatusOr<MutableTensorView> AnyViewOf(const DlpackFields& tensor) {
  if (tensor.major_version != kDlpackMajorVersion) {
    return InvalidArgument("the tensor has DLPack major version ", tensor.major_version,
                           ", and numcast knows ", kDlpackMajorVersion);
  }
  if (std::count(std::begin(kHostDevices), std::end(kHostDevices), tensor.device_type) == 0) {
    return InvalidArgument("the CPU cannot read the memory of DLPack device type ",
                           tensor.device_type, "; copy the tensor to the host");
  }
  NUMCAST_ASSIGN_OR_RETURN(const Encoding encoding, EncodingOf(tensor.dtype, tensor.flags));
  if (tensor.ndim < 0 || tensor.ndim > static_cast<int>(kMaxRank)) {
    return InvalidArgument("the DLPack tensor has ", tensor.ndim, " dimensions, not 0 to ",
                           kMaxRank);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    return InvalidArgument("the DLPack tensor's shape is null");
  }
  Dimensions shape(tensor.shape, tensor.shape + tensor.ndim);
  Dimensions strides;
  if (tensor.strides != nullptr) strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  if (tensor.dtype.lanes > 1) {
    NUMCAST_RETURN_IF_ERROR(SplitLanes(tensor.dtype.lanes, shape, strides));
  }
  auto* const data = static_cast<std::byte*>(tensor.data);
  if (tensor.byte_offset > PTRDIFF_MAX) {
    return InvalidArgument("the DLPack tensor's byte_offset, ", tensor.byte_offset, ", overflows");
  }
  return MutableTensorView::FromPointer(
      encoding, data == nullptr ? nullptr : data + tensor.byte_offset, shape, strides);
}

}  // namespace

absl::StatusOr<TensorView> ViewOf(const DlpackFields& tensor) {
  NUMCAST_ASSIGN_OR_RETURN(const MutableTensorView view, AnyViewOf(tensor));
  return TensorView(view);
}

absl::StatusOr<MutableTensorView> MutableViewOf(const DlpackFields& tensor) {
  if ((tensor.flags & kReadOnly) != 0) return InvalidArgument("the DLPack tensor is read-only");
  return AnyViewOf(tensor);
}

absl::StatusOr<DlpackType> ToDlpackType(Encoding encoding, std::uint64_t* flags) {
  NUMCAST_RETURN_IF_ERROR(CheckEncoding("", encoding));
  NUMCAST_ASSIGN_OR_RETURN(const FrameworkDtype dtype, DtypeFor(Framework::kDlpack, encoding.type));
  const bool padded = IsPacked(dtype.encoding) && encoding.packing == Packing::kOnePerByte;
  if (!padded && encoding != dtype.encoding) {
    return InvalidArgument("DLPack cannot describe ", encoding, "; cast it to ", dtype.encoding);
  }
  if (flags != nullptr) {
    *flags = padded ? *flags | kPadded : *flags & ~kPadded;
  } else if (padded) {
    return InvalidArgument(encoding, " needs DLPack's padded flag; pass the tensor's flags");
  }
  const int code = dtype.code.value_or(0);
  return DlpackType{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(code >> 8), 1};
}

}  // namespace numcast::internal
