// Any bytes are refused cleanly, or are a GGUF header whose tensors lie in the file, and that can
// be written and read again.
#include <string>

#include "checkpoint/layouts/gguf.h"
#include "fuzz/padded_file.h"
#include "fuzz/properties.h"

namespace numcast::checkpoint {
namespace {

void CheckFile(const std::string& start) {
  const Source file = FileOf(start, start.size() + 4096);
  GgufHeader header;
  const absl::Status status = ReadGguf(file, header);
  std::deque<Tensor> tensors = TakeTensors(header);  // Describing lists a damaged file too.
  for (const Tensor& tensor : tensors) {
    const std::uint64_t size = InfoOf(tensor).bytes;
    REQUIRE(!status.ok() || size == 0 || tensor.storage.At(kElements).offset + size <= file.size);
  }
  const auto message = status.message();
  REQUIRE(std::none_of(message.begin(), message.end(), [](unsigned char c) { return c < ' '; }));
  if (!status.ok() || !LayOut(tensors, {TextKey("general.name", "x")}, header, "file").ok()) return;

  std::string written;
  REQUIRE(WriteGguf(header, file, [&](std::string_view text) { written += text; }).ok());
  GgufHeader read;
  REQUIRE(written.size() == header.data_offset &&
          ReadGguf(FileOf(written, header.file_size), read).ok());
  REQUIRE(read.keys.size() == header.keys.size() + 1 && read.tensors.size() == tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const GgufTensor &got = read.tensors[i], &want = header.tensors[i];
    REQUIRE(got.name == want.name && got.shape == want.shape && got.type == want.type &&
            got.offset == want.offset);
  }
}

}  // namespace
}  // namespace numcast::checkpoint

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  numcast::checkpoint::CheckFile(text);
  numcast::checkpoint::CheckFile(std::string("GGUF\3\0\0\0", 8) + text);
  return 0;
}
