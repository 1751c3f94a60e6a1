#ifndef NUMCAST_TESTS_PEERS_MODEL_WEIGHTS_H_
#define NUMCAST_TESTS_PEERS_MODEL_WEIGHTS_H_

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <vector>

#include "numcast/internal/bit_cast.h"

namespace numcast::test {

// Runs of 4,096 weights from all over a safetensors file of bf16, or none if it cannot be read.
inline std::vector<float> ReadWeights(const char* path, std::size_t runs) {
  constexpr std::size_t kRun = 4096;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const auto size = static_cast<std::uint64_t>(file.tellg());
  std::uint64_t header = 0;
  file.seekg(0).read(reinterpret_cast<char*>(&header), sizeof header);
  const std::uint64_t start = sizeof header + header;
  const std::uint64_t step = (size - start) / runs / (2 * kRun) * (2 * kRun);
  std::vector<float> weights;
  for (std::size_t run = 0; run < runs; ++run) {
    std::uint16_t codes[kRun];
    file.seekg(static_cast<std::streamoff>(start + run * step));
    if (!file.read(reinterpret_cast<char*>(codes), sizeof codes)) return {};
    for (const std::uint32_t code : codes) weights.push_back(internal::BitCast<float>(code << 16));
  }
  return weights;
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_PEERS_MODEL_WEIGHTS_H_
