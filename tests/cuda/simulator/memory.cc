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
};

std::map<const std::byte*, Allocation> allocations;

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "invalid configuration" : "another error";
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int /*device*/) {
  *value = 0;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto* byte = static_cast<const std::byte*>(pointer);
  const auto after = allocations.upper_bound(byte);
  const bool is_ours = after != allocations.begin() &&
                       byte < std::prev(after)->first + std::prev(after)->second.size;
  attributes->type = is_ours ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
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
  allocations[first] = {mapping, mapped, size};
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
  std::memset(to, byte, size);
  return cudaSuccess;
}
