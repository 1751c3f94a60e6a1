// The input is tried as a safetensors file, as the JSON of a header, and as an index. What is
// accepted must be consistent, and must come back the same once it is converted and written.
#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/containers/folder.h"
#include "checkpoint/containers/index.h"
#include "checkpoint/containers/safetensors.h"
#include "checkpoint/layouts/tensor.h"
#include "fuzz/properties.h"

namespace numcast::checkpoint {
namespace {

// An error's message must be one short line.
bool Succeeded(const absl::Status& status) {
  const auto message = status.message();
  REQUIRE(status.ok() || (!message.empty() && message.size() < 4000));
  REQUIRE(std::none_of(message.begin(), message.end(), [](unsigned char c) { return c < ' '; }));
  return status.ok();
}

struct Parsed {
  Header header;
  std::deque<Tensor> tensors;
};

// The data is only a size: the header's reader has no reason to touch it.
std::optional<Parsed> Parse(const std::string& start, std::uint64_t data_size) {
  const Source file = {"file", start.size() + data_size,
                       [&](std::uint64_t offset, absl::Span<char> bytes) {
                         REQUIRE(offset + bytes.size() <= start.size());
                         start.copy(bytes.data(), bytes.size(), offset);
                         return absl::OkStatus();
                       }};
  Header header;
  const bool is_whole = Succeeded(ReadHeader(file, header));
  const auto tensors = JoinParts(header, "file");  // Describing joins a damaged header too.
  if (!Succeeded(tensors.status()) || !is_whole) return std::nullopt;

  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const Tensor& tensor : *tensors) {
    for (const Part& part : PartsOf(tensor)) {
      ranges.emplace_back(tensor.storage.At(part.role).offset, part.size());
    }
  }
  std::sort(ranges.begin(), ranges.end());
  std::uint64_t end = header.data_offset;
  for (const auto& [offset, size] : ranges) {
    REQUIRE(offset == end);
    end += size;
  }
  REQUIRE(end == file.size);
  return Parsed{header, *tensors};
}

void RequireRoundTrip(Parsed file) {
  const Metadata metadata = file.header.metadata;
  if (!Succeeded(SplitIntoParts(file.tensors, file.header, "file")) ||
      !Succeeded(LayOut(file.header, "file"))) {
    return;
  }
  CopyOffsets(file.header, file.tensors);
  std::string start;
  REQUIRE(WriteHeader(file.header, [&](std::string_view text) { start += text; }).ok());
  REQUIRE(start.size() == file.header.data_offset && start.size() % 8 == 0);
  const std::optional<Parsed> read = Parse(start, file.header.data_size);
  REQUIRE(read && read->header.metadata == metadata && read->tensors.size() == file.tensors.size());
  for (std::size_t i = 0; i < file.tensors.size(); ++i) {
    const Tensor &got = read->tensors[i], &want = file.tensors[i];
    REQUIRE(got.name == want.name && got.shape == want.shape && got.record == want.record);
    REQUIRE(got.storage.format().name() == want.storage.format().name());
    for (const Part& part : PartsOf(want))
      REQUIRE(got.storage.At(part.role).offset == want.storage.At(part.role).offset);
  }
}

void CheckFile(const std::string& start, std::uint64_t data_size) {
  std::optional<Parsed> file = Parse(start, data_size);
  if (!file) return;
  RequireRoundTrip(*file);
  const char* const names[] = {"mxfp6e2m3", "nvfp4", "nf4", "uint4-g3", "fp8-2x5", "int8-tensor"};
  const Scheme scheme = SchemeFromName(names[start.size() % std::size(names)]).value_or(Scheme{});
  for (Tensor& tensor : file->tensors) {
    if (tensor.shape.empty() || tensor.count == 0) continue;
    MakeQuantized(tensor, NumcastLayout(),
                  std::make_shared<Coding>(NumcastLayout().CodingOf(scheme, {})));
  }
  RequireRoundTrip(*file);
}

std::string Written(const Index& index) {
  std::string text;
  IndexWriter writer("index", [&](std::string_view piece) { text += piece; });
  for (const auto& [name, shard] : index.tensors) writer.Add(name, index.shards.at(shard).name);
  REQUIRE(writer.Finish(index, 0).ok());
  return text;
}

void CheckIndex(std::string_view text) {
  const absl::StatusOr<Index> index = ReadIndex(SourceOf("index", text));
  if (!Succeeded(index.status())) return;
  for (const Index::Shard& shard : index->shards) {
    const std::string path = (std::filesystem::path("/folder") / shard.name).lexically_normal();
    REQUIRE(path == "/folder/" + shard.name && path.find('\0') == std::string::npos);
    if (const auto name = ParseWeightsName(shard.name)) {
      REQUIRE(name->stem.size() + name->variant.size() < shard.name.size());
    }
  }
  const std::string written = Written(*index);
  const absl::StatusOr<Index> read = ReadIndex(SourceOf("index", written));
  REQUIRE(read.ok() && read->tensors == index->tensors && Written(*read) == written);
}

// The number before the last "]}". As the data's size, it lets a mutation move the last offset.
std::uint64_t LastOffset(const std::string& json) {
  const std::size_t start = json.find_last_of(",[", json.rfind("]}"));
  if (start == std::string::npos) return 0;
  return std::strtoull(json.c_str() + start + 1, nullptr, 10) % (std::uint64_t{1} << 63);
}

}  // namespace
}  // namespace numcast::checkpoint

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace checkpoint = numcast::checkpoint;
  const std::string text(reinterpret_cast<const char*>(data), size);
  std::string length;
  while (length.size() < checkpoint::kLengthSize) {
    length += static_cast<char>(std::uint64_t{size} >> 8 * length.size());
  }
  checkpoint::CheckFile(text, 0);
  checkpoint::CheckFile(length + text, checkpoint::LastOffset(text));
  checkpoint::CheckIndex(text);
  return 0;
}
