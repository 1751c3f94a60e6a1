// The input is tried as a safetensors file, as the JSON of a header, and as an index. What is
// accepted must be consistent, and must come back the same once it is converted and written.
#include <algorithm>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cli/checkpoint/block_scheme.h"
#include "cli/checkpoint/index.h"
#include "cli/checkpoint/safetensors.h"
#include "fuzz/properties.h"

namespace numcast::cli {
namespace {

// Whether the call succeeded. If not, its message must be one short line.
template <typename Call>
bool Succeeds(Call call) {
  try {
    call();
    return true;
  } catch (const std::runtime_error& error) {
    const std::string_view message = error.what();
    REQUIRE(!message.empty() && message.size() < 4000);
    REQUIRE(std::none_of(message.begin(), message.end(), [](unsigned char c) { return c < ' '; }));
    return false;
  }
}

// The data is only a size: the header's reader has no reason to touch it.
Source FileOf(const std::string& start, std::uint64_t data_size) {
  return {"file", start.size() + data_size, [&](std::uint64_t offset, absl::Span<char> bytes) {
            REQUIRE(offset + bytes.size() <= start.size());
            start.copy(bytes.data(), bytes.size(), offset);
          }};
}

void RequireTiling(const Header& header, std::uint64_t file_size) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const Tensor& tensor : header.tensors) {
    for (const Part& part : PartsOf(tensor)) {
      ranges.emplace_back(tensor.storage.*part.offset, part.size());
    }
  }
  std::sort(ranges.begin(), ranges.end());
  std::uint64_t end = header.data_offset;
  for (const auto& [offset, size] : ranges) {
    REQUIRE(offset == end);
    end += size;
  }
  REQUIRE(end == file_size);
}

void RequireRoundTrip(Header& header) {
  if (!Succeeds([&] { LayOut(header, "file"); })) return;
  std::string start;
  WriteHeader(header, [&](std::string_view text) { start += text; });
  REQUIRE(start.size() == header.data_offset && start.size() % 8 == 0);
  const Header read = ReadHeader(FileOf(start, header.data_size));
  RequireTiling(read, start.size() + header.data_size);
  REQUIRE(read.metadata == header.metadata && read.tensors.size() == header.tensors.size());
  for (std::size_t i = 0; i < read.tensors.size(); ++i) {
    const Tensor &got = read.tensors[i], &want = header.tensors[i];
    REQUIRE(got.name == want.name && got.shape == want.shape && got.record == want.record);
    REQUIRE(got.storage.name() == want.storage.name() && got.storage.offset == want.storage.offset);
  }
}

void CheckFile(const std::string& start, std::uint64_t data_size) {
  const Source file = FileOf(start, data_size);
  Header header;
  if (!Succeeds([&] { header = ReadHeader(file); })) return;
  RequireTiling(header, file.size);
  RequireRoundTrip(header);
  const BlockFormat format = kAllBlockFormats[start.size() % kAllBlockFormats.size()];
  for (Tensor& tensor : header.tensors) {
    if (CanQuantize(tensor)) StoreAsBlocks(tensor, format, ScaleRule::kFloor);
  }
  RequireRoundTrip(header);
}

void CheckIndex(std::string_view text) {
  Index index;
  if (!Succeeds([&] { index = ReadIndex(SourceOf("index", text)); })) return;
  for (const Index::Shard& shard : index.shards) {
    const std::string path = (std::filesystem::path("/folder") / shard.name).lexically_normal();
    REQUIRE(path == "/folder/" + shard.name && path.find('\0') == std::string::npos);
  }
  std::string written;
  IndexWriter writer("index", [&](std::string_view piece) { written += piece; });
  for (const auto& [name, shard] : index.tensors) writer.Add(name, index.shards.at(shard).name);
  writer.Finish(index, 0);
  const Index read = ReadIndex(SourceOf("index", written));
  REQUIRE(read.tensors == index.tensors && read.metadata == index.metadata &&
          read.others == index.others);
}

// The number before the last "]}". As the data's size, it lets a mutation move the last offset.
std::uint64_t LastOffset(const std::string& json) {
  const std::size_t start = json.find_last_of(",[", json.rfind("]}"));
  if (start == std::string::npos) return 0;
  return std::strtoull(json.c_str() + start + 1, nullptr, 10) % (std::uint64_t{1} << 63);
}

}  // namespace
}  // namespace numcast::cli

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace cli = numcast::cli;
  const std::string text(reinterpret_cast<const char*>(data), size);
  std::string length;
  while (length.size() < cli::kLengthSize) {
    length += static_cast<char>(std::uint64_t{size} >> 8 * length.size());
  }
  cli::CheckFile(text, 0);
  cli::CheckFile(length + text, cli::LastOffset(text));
  cli::CheckIndex(text);
  return 0;
}
