// As much of CUDA's runtime as numcast::cuda and its checks use, on the CPU. Work is done at once.
#ifndef NUMCAST_TESTS_CUDA_SIMULATOR_CUDA_RUNTIME_API_H_
#define NUMCAST_TESTS_CUDA_SIMULATOR_CUDA_RUNTIME_API_H_

#include <cstddef>

enum cudaError_t { cudaSuccess, cudaErrorInvalidValue, cudaErrorInvalidConfiguration };
enum cudaMemcpyKind { cudaMemcpyDefault };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeDevice };
enum cudaDeviceAttr { cudaDevAttrPageableMemoryAccess, cudaDevAttrMultiProcessorCount };
using cudaStream_t = struct SimulatedStream*;

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  void* devicePointer;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer);

// The memory is aligned to 16 bytes, and has a guard page at the end that the threads run toward.
cudaError_t cudaMalloc(void** pointer, std::size_t size);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind);
cudaError_t cudaMemsetAsync(void* to, int byte, std::size_t size, cudaStream_t stream);

#endif  // NUMCAST_TESTS_CUDA_SIMULATOR_CUDA_RUNTIME_API_H_
