// GGUF files, which are built here from ggml's description of the format.
#ifndef NUMCAST_TESTS_CLI_GGUF_FILES_H_
#define NUMCAST_TESTS_CLI_GGUF_FILES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "checkpoint/files.h"

namespace numcast::test {

enum TypeCode : std::uint64_t { kF32 = 0, kF16 = 1, kQ4_0 = 2, kQ8_0 = 8, kIq1S = 19, kNvfp4 = 40 };
inline constexpr std::uint64_t kU16 = 2, kU32 = 4, kS32 = 5, kString = 8, kArray = 9;

struct Weights {
  std::string name;
  std::vector<std::uint64_t> sizes;  // The fastest first.
  std::uint64_t type;
  std::string data;
};

inline std::string Text(const std::string& text) { return LittleEndian(text.size(), 8) + text; }
inline std::string Key(const std::string& name, std::uint64_t type, const std::string& value) {
  return Text(name) + LittleEndian(type, 4) + value;
}
inline std::string Number(const std::string& name, std::uint64_t value) {
  return Key(name, kU32, LittleEndian(value, 4));
}
inline std::string Start(std::uint64_t tensors, std::uint64_t keys) {
  return "GGUF" + LittleEndian(3, 4) + LittleEndian(tensors, 8) + LittleEndian(keys, 8);
}

inline std::string Gguf(const std::vector<std::string>& keys, const std::vector<Weights>& tensors,
                        std::size_t alignment = 32) {
  const auto pad = [&](std::string& bytes) {
    bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
  };
  std::string header = Start(tensors.size(), keys.size()), data;
  for (const std::string& key : keys) header += key;
  for (const Weights& tensor : tensors) {
    header += Text(tensor.name) + LittleEndian(tensor.sizes.size(), 4);
    for (const std::uint64_t size : tensor.sizes) header += LittleEndian(size, 8);
    header += LittleEndian(tensor.type, 4) + LittleEndian(data.size(), 8);
    pad(data += tensor.data);
  }
  pad(header);
  return header + data;
}

inline std::string Words(const std::string& name, const std::string& text) {
  return Key(name, kString, Text(text));
}

// An importance matrix, whose tensors are NAME.in_sum2 and NAME.counts.
inline std::string Imatrix(const std::vector<Weights>& tensors) {
  return Gguf({Key("imatrix.datasets", kArray,
                   LittleEndian(kString, 4) + LittleEndian(1, 8) + Text("texts/wiki.txt")),
               Number("imatrix.chunk_count", 7), Number("imatrix.chunk_size", 512)},
              tensors);
}

// An entry of the older format. The file starts with their number.
inline std::string OldEntry(const std::string& name, std::uint64_t calls,
                            const std::vector<float>& sums) {
  return LittleEndian(name.size(), 4) + name + LittleEndian(calls, 4) +
         LittleEndian(sums.size(), 4) + LittleEndian(sums);
}

}  // namespace numcast::test

#endif  // NUMCAST_TESTS_CLI_GGUF_FILES_H_
