// Any bytes are refused cleanly, or are importance whose weights the file had room for.
#include <string>

#include "checkpoint/containers/importance_file.h"
#include "fuzz/padded_file.h"
#include "fuzz/properties.h"

namespace numcast::checkpoint {
namespace {

std::string Number(std::uint64_t number, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(number >> 8 * bytes.size());
  return bytes;
}

std::string Text(const std::string& text) { return Number(text.size(), 8) + text; }

// All of a GGUF matrix that comes before its two tensors.
std::string GgufStart() {
  return "GGUF" + Number(3, 4) + Number(2, 8) + Number(2, 8) + Text("imatrix.datasets") +
         Number(9, 4) + Number(8, 4) + Number(0, 8) + Text("imatrix.chunk_count") + Number(4, 4) +
         Number(1, 4);
}

// A tensor of f32 that has one dimension.
std::string Vector(const std::string& name, std::uint8_t count, std::uint64_t offset) {
  return Text(name) + Number(1, 4) + Number(count, 8) + Number(0, 4) + Number(offset, 8);
}

void CheckFile(const std::string& start, std::uint64_t padding) {
  const Source file = FileOf(start, start.size() + padding);
  const absl::StatusOr<ImportanceFile> importance = ReadImportance(file);
  if (!importance.ok()) {
    const auto message = importance.status().message();
    REQUIRE(absl::IsDataLoss(importance.status()));
    REQUIRE(std::none_of(message.begin(), message.end(), [](unsigned char c) { return c < ' '; }));
    return;
  }
  std::uint64_t count = 0;
  for (const auto& [name, entry] : importance->entries) {
    REQUIRE(!entry.weights.empty() && entry.weights.size() % entry.matrices == 0);
    count += entry.weights.size();
  }
  REQUIRE(2 * count <= file.size);
}

void CheckInEachFormat(const std::string& text) {
  CheckFile(text, 0);
  CheckFile(GgufStart() + text, 4096);
  if (text.size() < 2) return;
  const auto count = [&](std::size_t i) { return static_cast<std::uint8_t>(text[i]); };
  CheckFile(GgufStart() + Vector("w.counts", count(0), 0) + Vector("w.in_sum2", count(1), 64) +
                text.substr(2),
            4096);
  CheckFile(Number(text.size() - 1, 8) + text.substr(1), count(0));
}

}  // namespace
}  // namespace numcast::checkpoint

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  numcast::checkpoint::CheckInEachFormat({reinterpret_cast<const char*>(data), size});
  return 0;
}
