// Compares the scalar functions in a CUDA or HIP kernel with the host's, and with CUDA's intrinsics
// if NUMCAST_TEST_INTRINSICS is defined. Exits with 77 if there is no GPU.
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define NUMCAST_GPU(name) hip##name
#else
#define NUMCAST_GPU(name) cuda##name
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "kernel_code/queries.h"
#if defined(NUMCAST_TEST_INTRINSICS)
#include "kernel_code/cuda_intrinsics.h"
#endif

namespace numcast::test {
namespace {

constexpr int kSkipped = 77;
constexpr unsigned kBlockSize = 128;

__global__ void AnswerAll(const Query* queries, std::uint64_t* answers, std::size_t count) {
  const std::size_t i = blockIdx.x * kBlockSize + threadIdx.x;
  if (i < count) answers[i] = Answer(queries[i]);
}

#if defined(NUMCAST_TEST_INTRINSICS)
__global__ void ReplaceWithCudas(const Query* queries, std::uint64_t* answers, std::size_t count) {
  const std::size_t i = blockIdx.x * kBlockSize + threadIdx.x;
  if (i < count) answers[i] = CudasAnswer(queries[i], answers[i]);
}
#endif

void Require(NUMCAST_GPU(Error_t) error) {
  if (error == NUMCAST_GPU(Success)) return;
  std::printf("%s\n", NUMCAST_GPU(GetErrorString)(error));
  std::exit(EXIT_FAILURE);
}

int Run() {
  int devices = 0;
  const auto error = NUMCAST_GPU(GetDeviceCount)(&devices);
  if (error != NUMCAST_GPU(Success) || devices == 0) {
    std::printf("Skipped, for lack of a GPU: %s\n", NUMCAST_GPU(GetErrorString)(error));
    return kSkipped;
  }

  const std::vector<Query> queries = AllQueries();
  Query* shared_queries = nullptr;
  std::uint64_t* answers = nullptr;
  Require(NUMCAST_GPU(MallocManaged)(&shared_queries, queries.size() * sizeof(Query)));
  Require(NUMCAST_GPU(MallocManaged)(&answers, queries.size() * sizeof(std::uint64_t)));
  std::copy(queries.begin(), queries.end(), shared_queries);

  const auto blocks = static_cast<unsigned>(queries.size() / kBlockSize + 1);
  const auto check = [&](const char* who) {
    Require(NUMCAST_GPU(GetLastError)());
    Require(NUMCAST_GPU(DeviceSynchronize)());
    return CountDifferences(who, queries, answers);
  };
  AnswerAll<<<blocks, kBlockSize>>>(shared_queries, answers, queries.size());
  int differences = check("numcast on the GPU");
#if defined(NUMCAST_TEST_INTRINSICS)
  ReplaceWithCudas<<<blocks, kBlockSize>>>(shared_queries, answers, queries.size());
  differences += check("CUDA's intrinsics");
#endif
  return differences == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace numcast::test

int main() { return numcast::test::Run(); }
