#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <iterator>
#include <map>

#include "cuda_runtime.h"

namespace {

struct Allocation {
  std::byte* mapping;
  std::size_t mapped, size;
  int device;
};

std::map<const std::byte*, Allocation> allocations;
int current_device = 0;

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "invalid configuration" : "another error";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  ++simulator::counts.queries;
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  ++simulator::counts.queries;
  *value = attribute == cudaDevAttrMultiProcessorCount ? simulator::settings.processors : 0;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto* byte = static_cast<const std::byte*>(pointer);
  const auto after = allocations.upper_bound(byte);
  const bool is_ours = after != allocations.begin() &&
                       byte < std::prev(after)->first + std::prev(after)->second.size;
  ++simulator::counts.queries;
  *attributes = {cudaMemoryTypeUnregistered, -1, nullptr};
  if (!is_ours) return cudaSuccess;
  const int device = std::prev(after)->second.device;
  const bool is_mapped = device == current_device || simulator::settings.has_peer_access;
  *attributes = {cudaMemoryTypeDevice, device, is_mapped ? const_cast<void*>(pointer) : nullptr};
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, std::size_t size) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (size / page + 1) * page, mapped = usable + 2 * page;
  void* start =
      mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  auto* const mapping = static_cast<std::byte*>(start);
  if (start == MAP_FAILED || mprotect(mapping + page, usable, PROT_READ | PROT_WRITE) != 0) {
    return cudaErrorInvalidValue;
  }
  std::byte* first =
      mapping + page + (simulator::settings.is_reversed ? 0 : (usable - size) / 16 * 16);
  allocations[first] = {mapping, mapped, size, current_device};
  *pointer = first;
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  const auto allocation = allocations.extract(static_cast<std::byte*>(pointer));
  if (!allocation) return cudaErrorInvalidValue;
  munmap(allocation.mapped().mapping, allocation.mapped().mapped);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t size, cudaMemcpyKind /*kind*/) {
  if (size != 0) std::memcpy(to, from, size);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int byte, std::size_t size, cudaStream_t /*stream*/) {
  ++simulator::counts.steps;
  std::memset(to, byte, size);
  return cudaSuccess;
}
