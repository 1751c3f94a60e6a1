#include "cuda/checks.h"

namespace numcast::cuda {

Status StatusOf(cudaError_t error) {
  if (error == cudaSuccess) return {};
  return {error, cudaGetErrorString(error)};
}

// A kernel that touches memory out of its reach would end all work of the process on that GPU.
Status CheckReachable(const Bytes& bytes) {
  if (bytes.size == 0) return {};
  if (bytes.data == nullptr) return Refuse(bytes.role, ": the address is null");
  cudaPointerAttributes attributes = {};
  NUMCAST_CUDA_TRY(StatusOf(cudaPointerGetAttributes(&attributes, bytes.data)));
  int device = 0, reaches_host = 0;
  NUMCAST_CUDA_TRY(StatusOf(cudaGetDevice(&device)));
  // The runtime gives no address for memory that the current device has not mapped.
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != device &&
      attributes.devicePointer == nullptr) {
    return Refuse(bytes.role, ": this memory is on GPU ", attributes.device, ", which GPU ", device,
                  " cannot reach; copy the array, or enable peer access");
  }
  if (attributes.type != cudaMemoryTypeUnregistered) return {};
  NUMCAST_CUDA_TRY(
      StatusOf(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, device)));
  if (reaches_host != 0) return {};
  return Refuse(bytes.role, ": the GPU cannot reach this memory; copy the array to the device");
}

Status CheckNumber(const Bytes& bytes) {
  if (bytes.size != 0 && !IsAligned(bytes.data, bytes.size)) {
    return Refuse(bytes.role, " is not aligned");
  }
  return CheckReachable(bytes);
}

Status CheckView(const char* role, const ArrayView& view) {
  if (!IsValid(view.encoding)) return Refuse(role, ": the encoding is not valid");
  if (view.count > kMaxCount) return Refuse(role, ": ", view.count, " elements are more than 2^38");
  return CheckReachable(BytesOf(role, view));
}

Status CheckApart(const Bytes& a, const Bytes& b) {
  const auto first = reinterpret_cast<std::uintptr_t>(a.data);
  const auto second = reinterpret_cast<std::uintptr_t>(b.data);
  if (a.size == 0 || b.size == 0 || first + a.size <= second || second + b.size <= first) return {};
  return Refuse(a.role, " and ", b.role, " overlap");
}

Status CheckInPlaceOrApart(const char* role, const ArrayView& in, const ArrayView& out) {
  if (in.data == out.data && in.count == out.count &&
      StorageBits(in.encoding) == StorageBits(out.encoding)) {
    return {};
  }
  return CheckApart(BytesOf(role, in), BytesOf("the output", out));
}

Status CheckOptions(PrimitiveType target, const CastOptions& options) {
  if (!IsValid(options.rounding)) return Refuse("the rounding mode is not valid");
  if (!IsValid(options.overflow)) return Refuse("the overflow policy is not valid");
  if (options.overflow != Overflow::kWrap || !IsFloat(PartType(target))) return {};
  return Refuse("overflow policy wrap needs an integer target, not ", target);
}

}  // namespace numcast::cuda
