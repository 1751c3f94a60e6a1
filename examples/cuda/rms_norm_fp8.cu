// One kernel that applies an RMS norm to each token and quantizes it to fp8, with a scale for each
// token. The normalized values never go to memory. It needs only numcast's headers:
//
//   nvcc -std=c++17 -arch=sm_90 -Iinclude examples/cuda/rms_norm_fp8.cu
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "numcast/cuda_tiles.h"

namespace {

namespace cuda = numcast::cuda;
using numcast::BFloat16;
using numcast::Convert;
using numcast::Float8E4M3FN;
using Type = numcast::PrimitiveType;

// A block takes a token, and each thread keeps 16 of its values in registers.
constexpr int kOwn = 16;
constexpr unsigned kThreads = 256;
constexpr std::size_t kColumns = std::size_t{kThreads} * kOwn, kTokens = 3;
constexpr float kEpsilon = 1e-6f;

using Quantizer = cuda::TileQuantizer<Type::kBF16, Type::kF8E4M3FN, Type::kF32>;
using Values = cuda::Packed<Type::kBF16, kOwn>;

struct Arguments {
  Quantizer quantizer;
  const BFloat16 *in, *weights;
  Float8E4M3FN* elements;
  float* scales;
};

__device__ float SumInBlock(float own) {
  __shared__ float of_warps[kThreads / 32];
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0u, own, distance);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = own;
  __syncthreads();
  float sum = 0;
  for (const float part : of_warps) sum += part;
  return sum;
}

__global__ void RmsNormToFp8(const Arguments arguments) {
  const std::size_t column = std::size_t{threadIdx.x} * kOwn;
  const std::size_t first = blockIdx.x * kColumns + column;
  const Values in = Values::Load(arguments.in + first);
  const Values weights = Values::Load(arguments.weights + column);

  float squares = 0;
  for (int i = 0; i < kOwn; ++i) squares += Convert<float>(in[i]) * Convert<float>(in[i]);
  const float factor = 1 / sqrtf(SumInBlock(squares) / float{kColumns} + kEpsilon);
  BFloat16 normalized[kOwn];
  for (int i = 0; i < kOwn; ++i) {
    normalized[i] = Convert<BFloat16>(Convert<float>(in[i]) * factor * Convert<float>(weights[i]));
  }

  // These lines give the bytes that numcast::Quantize gives for the normalized values.
  const Values values = Values::Of(normalized);
  const float largest = cuda::LargestInBlock(cuda::LargestMagnitude(values));
  const float scale = arguments.quantizer.ScaleFor(largest);
  arguments.quantizer.Elements(values, largest, scale).Store(arguments.elements + first);
  if (threadIdx.x == 0) arguments.scales[blockIdx.x] = scale;
}

void Require(bool holds, const char* message) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", message);
  std::exit(EXIT_FAILURE);
}
void Require(cudaError_t error) { Require(error == cudaSuccess, cudaGetErrorString(error)); }

template <typename T>
T* ToDevice(const std::vector<T>& items) {
  void* memory = nullptr;
  Require(cudaMalloc(&memory, items.size() * sizeof(T)));
  Require(cudaMemcpy(memory, items.data(), items.size() * sizeof(T), cudaMemcpyDefault));
  return static_cast<T*>(memory);
}

template <typename T>
void FromDevice(const T* memory, std::vector<T>& items) {
  Require(cudaMemcpy(items.data(), memory, items.size() * sizeof(T), cudaMemcpyDefault));
}

}  // namespace

int main() {
  std::vector<BFloat16> in(kTokens * kColumns), weights(kColumns);
  for (std::size_t i = 0; i < in.size(); ++i) {
    in[i] = Convert<BFloat16>(3 * std::sin(static_cast<double>(i * i)));
    weights[i % kColumns] = Convert<BFloat16>(1 + static_cast<double>(i % 8) / 4);
  }
  std::vector<Float8E4M3FN> elements(in.size());
  std::vector<float> scales(kTokens);
  Arguments arguments = {{}, ToDevice(in), ToDevice(weights), ToDevice(elements), ToDevice(scales)};

  numcast::QuantizeOptions options;
  options.min_scale = 1.0f / (448 * 512);
  const cuda::Status status =
      Quantizer::Create(*numcast::SchemeFromName("fp8-row"), options, arguments.quantizer);
  Require(status.ok(), status.message.c_str());
  void* addresses[] = {&arguments};
  Require(cudaLaunchKernel(RmsNormToFp8, dim3(kTokens), dim3(kThreads), addresses, 0, nullptr));
  FromDevice(arguments.elements, elements);
  FromDevice(arguments.scales, scales);

  // Beside the norm in f64, the error is that of fp8's four significant bits.
  for (std::size_t token = 0; token < kTokens; ++token) {
    const std::size_t first = token * kColumns;
    double squares = 0, errors = 0, sizes = 0;
    for (std::size_t i = 0; i < kColumns; ++i)
      squares += std::pow(Convert<double>(in[first + i]), 2);
    for (std::size_t i = 0; i < kColumns; ++i) {
      const double right = Convert<double>(in[first + i]) * Convert<double>(weights[i]) /
                           std::sqrt(squares / kColumns + kEpsilon);
      errors += std::pow(Convert<double>(elements[first + i]) * scales[token] - right, 2);
      sizes += right * right;
    }
    const double error = std::sqrt(errors / sizes);
    std::printf("token %zu: scale %.3g, relative error %.3f\n", token, scales[token], error);
    Require(error < 0.03, "the error is too large");
  }
}
