// Times numcast::cuda on 256 Mi values, beside a copy on the device, and on the few rows of
// inference in a graph. Bytes that are read or written count once. The output has tabs between its
// fields, and gpu_peers.py adds PyTorch's to it.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "numcast/cuda.h"
#include "numcast/internal/text.h"
#include "pairs.h"

namespace numcast::timing {
namespace {

using internal::Concat;

constexpr cuda::MatrixShape kShape = {65536, 4096};
constexpr std::size_t kCount = kShape.rows * kShape.columns;

void Require(const cuda::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message.c_str());
  std::exit(EXIT_FAILURE);
}

cuda::Status StatusOf(cudaError_t error) { return {error, cudaGetErrorString(error)}; }

void* Allocate(std::size_t bytes) {
  void* memory = nullptr;
  Require(StatusOf(cudaMalloc(&memory, bytes)));
  return memory;
}

std::size_t BytesOf(Type type) { return ByteSize(type, kCount).value_or(0); }

// `call` does the work so many times, on the default stream.
void Time(const std::string& work, std::size_t bytes, const std::function<cuda::Status()>& call,
          int times = 1) {
  constexpr int kCalls = 10, kRounds = 5;
  cudaEvent_t start = nullptr, end = nullptr;
  Require(StatusOf(cudaEventCreate(&start)));
  Require(StatusOf(cudaEventCreate(&end)));
  float best = 1e9f;
  for (int round = 0; round < kRounds; ++round) {
    Require(StatusOf(cudaEventRecord(start)));
    for (int i = 0; i < kCalls; ++i) Require(call());
    Require(StatusOf(cudaEventRecord(end)));
    Require(StatusOf(cudaEventSynchronize(end)));
    float milliseconds = 0;
    Require(StatusOf(cudaEventElapsedTime(&milliseconds, start, end)));
    best = std::min(best, milliseconds / kCalls);
  }
  cudaEventDestroy(start);
  cudaEventDestroy(end);
  std::printf("%s\t%zu\t%g\n", work.c_str(), bytes, best * 1e-3 / times);
}

// A graph of many calls leaves out the host's time. The values stay in the cache, as they do after
// the kernel that wrote them.
void TimeFewRows(const char* name, const void* values, const cuda::MutableQuantizedView& parts) {
  constexpr int kCallsInGraph = 100;
  const Scheme scheme = *SchemeFromName(name);
  cuda::QuantizeOptions options;
  options.is_tensor_scale_given = scheme.has_tensor_scale;
  cuda::QuantizePlan plan;
  Require(cuda::QuantizePlan::Create(scheme, Type::kBF16, options, plan));
  cudaStream_t stream = nullptr;
  Require(StatusOf(cudaStreamCreate(&stream)));
  for (const std::size_t rows : {1u, 16u, 256u}) {
    const cuda::MatrixShape shape = {rows, kShape.columns};
    cuda::QuantizedSize size;
    Require(cuda::QuantizedSizes(scheme, shape, size));
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    Require(StatusOf(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)));
    for (int i = 0; i < kCallsInGraph; ++i)
      Require(plan.QuantizeUnchecked(values, shape, parts, stream));
    Require(StatusOf(cudaStreamEndCapture(stream, &graph)));
    Require(StatusOf(cudaGraphInstantiateWithFlags(&ready, graph, 0)));
    Time(
        Concat("quantize ", name, " in a graph, rows: ", rows),
        2 * rows * shape.columns + size.element_bytes + size.scale_bytes,
        [&] { return StatusOf(cudaGraphLaunch(ready, nullptr)); }, kCallsInGraph);
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

void TimeAll() {
  auto* const normal = static_cast<float*>(Allocate(BytesOf(Type::kF32)));
  void *const in = Allocate(BytesOf(Type::kF64)), *const out = Allocate(BytesOf(Type::kF32));
  void* const scales = Allocate(kCount / 16);
  auto* const tensor_scale = static_cast<float*>(Allocate(sizeof(float)));
  std::vector<float> sample(kCount / 256);
  std::mt19937 random(1);
  std::normal_distribution<float> draw;
  for (float& value : sample) value = draw(random);
  for (std::size_t i = 0; i < kCount; i += sample.size()) {
    Require(StatusOf(
        cudaMemcpy(normal + i, sample.data(), sample.size() * sizeof(float), cudaMemcpyDefault)));
  }
  const auto filled = [&](Type type) {
    const cuda::MutableArrayView view(type, in, kCount);
    Require(cuda::Cast({normal, kCount}, view, nullptr));
    return view;
  };

  Time("copy", 2 * BytesOf(Type::kF32), [&] {
    return StatusOf(cudaMemcpyAsync(out, normal, BytesOf(Type::kF32), cudaMemcpyDeviceToDevice));
  });
  // These come first, since gpu_peers.py has time to compile only so many.
  const float given = 1.0f / 500;
  Require(StatusOf(cudaMemcpy(tensor_scale, &given, sizeof given, cudaMemcpyDefault)));
  for (const char* name : {"fp8-row", "fp8-g128", "nvfp4"}) {
    TimeFewRows(name, filled(Type::kBF16).data, {out, scales, tensor_scale});
  }

  const auto time_cast = [&](Type from, Type to, Rounding mode = Rounding::kDefault) {
    const cuda::ArrayView source = filled(from);
    Time(Concat("cast ", from, " ", to, mode == Rounding::kStochastic ? " stochastic" : ""),
         BytesOf(from) + BytesOf(to), [&] {
           return cuda::Cast(source, {to, out, kCount}, nullptr, {mode});
         });
  };
  for (const Pair& pair : kHotPairs) time_cast(pair.from, pair.to);
  time_cast(Type::kBF16, Type::kF8E4M3FNUZ);
  time_cast(Type::kF8E4M3FNUZ, Type::kBF16);
  time_cast(Type::kS32, Type::kS8);
  time_cast(Type::kBF16, Type::kBF16);
  time_cast(Type::kF32, Type::kBF16, Rounding::kStochastic);
  time_cast(Type::kBF16, Type::kF8E4M3FN, Rounding::kStochastic);
  const cuda::ArrayView floats = filled(Type::kF32);
  Time("divide f32 up", 3 * BytesOf(Type::kF32), [&] {
    return cuda::Divide(floats, {normal, kCount}, {Type::kF32, out, kCount}, nullptr,
                        Rounding::kUp);
  });
  Time("popcount u32 u8", BytesOf(Type::kU32) + kCount, [&] {
    return cuda::PopulationCount({Type::kU32, in, kCount}, {Type::kU8, out, kCount}, nullptr);
  });

  for (const char* name : {"fp8-tensor", "fp8-row", "fp8-g128", "fp8-128x128", "int8-row",
                           "mxfp8e4m3", "mxfp8e5m2", "mxfp4", "nvfp4"}) {
    for (const bool is_transposed : {false, true}) {
      Scheme scheme = *SchemeFromName(name);
      scheme.layout.transposed = is_transposed;
      cuda::QuantizedSize size;
      Require(cuda::QuantizedSizes(scheme, kShape, size));
      const std::size_t bytes = BytesOf(Type::kBF16) + size.element_bytes + size.scale_bytes;
      const std::string work = Concat(name, is_transposed ? " transposed" : "");
      const cuda::MutableArrayView values = filled(Type::kBF16);
      const cuda::MutableQuantizedView parts = {out, scales, tensor_scale};
      cuda::QuantizeOptions options;
      const auto quantize = [&] {
        return cuda::Quantize(scheme, values, kShape, parts, nullptr, options);
      };
      Time("quantize " + work, bytes, quantize);
      options.is_tensor_scale_given = scheme.has_tensor_scale;
      if (scheme.has_tensor_scale)
        Time("quantize " + work + " with its tensor scale given", bytes, quantize);
      options.rounding = Rounding::kStochastic;
      if (IsFloat(scheme.element)) Time("quantize " + work + " stochastic", bytes, quantize);
      Time("dequantize " + work, bytes,
           [&] { return cuda::Dequantize(scheme, parts, kShape, values, nullptr); });
    }
  }
}

}  // namespace
}  // namespace numcast::timing

int main() { numcast::timing::TimeAll(); }
