// Runs the checks on a real GPU, and exits with 77 if there is none. With the argument "brief" it
// keeps to what a sanitizer can finish.
#include <cstdio>
#include <exception>
#include <string_view>

#include "cuda/checker.h"
#include "cuda/gpu/instructions.h"

namespace numcast::test {
namespace {

constexpr int kSkipped = 77;

// Capture fails on any call that allocates or waits. NVFP4 has the most steps. Each replay must
// have the random bits of the seed that it finds on the device.
void CheckGraph(Checker& checker) {
  constexpr cuda::MatrixShape kShape = {40, 48};
  constexpr std::size_t kCount = kShape.rows * kShape.columns;
  Scheme scheme = *SchemeFromName("nvfp4");
  scheme.layout.scale_order = ScaleOrder::k128x4;
  Mirrored values(HardCodes(PrimitiveType::kBF16, kCount, checker.random)), elements(kCount / 2);
  Mirrored scales(512), tensor_scale(sizeof(float)), seed(sizeof(std::uint64_t));
  cuda::QuantizeOptions options;
  options.rounding = Rounding::kStochastic;
  options.device_seed = reinterpret_cast<const std::uint64_t*>(seed.device());
  const auto expect = [&](cudaError_t error) {
    checker.Expect(error == cudaSuccess, cudaGetErrorString(error));
  };
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  expect(cudaStreamCreate(&stream));
  expect(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  checker.ExpectOk(cuda::Quantize(scheme, {PrimitiveType::kBF16, values.device(), kCount}, kShape,
                                  {elements.device(), scales.device(),
                                   reinterpret_cast<float*>(tensor_scale.device())},
                                  stream, options),
                   "capture");
  expect(cudaStreamEndCapture(stream, &graph));
  checker.ExpectSame(elements, "the capture ran the work");
  expect(cudaGraphInstantiateWithFlags(&ready, graph, 0));
  for (options.seed = 1; options.seed <= 2; ++options.seed) {
    expect(cudaMemcpy(seed.device(), &options.seed, sizeof options.seed, cudaMemcpyDefault));
    expect(cudaGraphLaunch(ready, stream));
    expect(cudaStreamSynchronize(stream));
    checker.reference.Quantize(
        scheme, {PrimitiveType::kBF16, values.host(), kCount}, kShape,
        {elements.host(), scales.host(), reinterpret_cast<float*>(tensor_scale.host())}, options);
    for (const Mirrored* part : {&elements, &scales, &tensor_scale})
      checker.ExpectSame(*part, "a graph");
  }
  expect(cudaGraphExecDestroy(ready));
  expect(cudaGraphDestroy(graph));
  expect(cudaStreamDestroy(stream));
}

struct Named {
  const char* name;
  void (*check)(Checker&);
  bool is_long = false;
  int least_gpus = 1;
};

constexpr Named kChecks[] = {{"instructions", CheckInstructions, true},
                             {"every pair", CheckEveryPair},
                             {"hot casts", CheckHotCasts},
                             {"division", CheckDivision},
                             {"popcount", CheckPopulationCount},
                             {"hot schemes", CheckHotSchemes},
                             {"other schemes", CheckOtherSchemes},
                             {"errors", CheckErrors},
                             {"graph", CheckGraph},
                             {"other GPUs", CheckOtherGpus, true, 2},
                             {"past 2^32", CheckPastFourBillion, true}};

int Run(bool is_brief) {
  int devices = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&devices);
      error != cudaSuccess || devices == 0) {
    std::printf("Skipped, for lack of a GPU: %s\n", cudaGetErrorString(error));
    return kSkipped;
  }
  int status = 0;
  for (const Named& named : kChecks) {
    if (is_brief && named.is_long) continue;
    if (devices < named.least_gpus) {
      std::printf("%s: skipped, since it needs %d GPUs\n", named.name, named.least_gpus);
      continue;
    }
    Checker checker = {CoreReference(), is_brief ? 8u : 1u};
    try {
      named.check(checker);
    } catch (const std::exception& error) {
      checker.Expect(false, error.what());
    }
    std::printf("%s: %zu failures\n", named.name, checker.failures.size());
    for (std::size_t i = 0; i < checker.failures.size() && i < 10; ++i)
      std::printf("  %s\n", checker.failures[i].c_str());
    if (!checker.failures.empty()) status = 1;
  }
  return status;
}

}  // namespace
}  // namespace numcast::test

int main(int argc, char** argv) {
  return numcast::test::Run(argc > 1 && std::string_view(argv[1]) == "brief");
}
